"""The perfetto-sql command of the wheel, which is also `python -m perfetto_ext`."""

import os
import signal
import sys

from .extension import BUILT


def main() -> None:
    # Python ignores this signal, and a program that it starts would too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(BUILT / "perfetto-sql", ["perfetto-sql", *sys.argv[1:]])


if __name__ == "__main__":
    main()
