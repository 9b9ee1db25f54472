"""The perfetto-sql command of the wheel, which is also `python -m perfetto_ext`."""

import os
import signal
import subprocess
import sys

from .extension import COMMAND


def main() -> None:
    if sys.platform == "win32":
        # There is no exec here, so this process waits, and leaves Ctrl-C to the other.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call([str(COMMAND), *sys.argv[1:]]))
    # Python ignores this signal, and a program that it starts would too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(COMMAND, ["perfetto-sql", *sys.argv[1:]])


if __name__ == "__main__":
    main()
