"""Where the extension is, and how a connection gets it."""

import sqlite3
import sys
from pathlib import Path

# What the build makes: the extension, the command and the description of the metrics.
BUILT = Path(__file__).parent / "lib"
COMMAND = BUILT / ("perfetto-sql.exe" if sys.platform == "win32" else "perfetto-sql")
SUFFIX = {"darwin": "dylib", "win32": "dll"}.get(sys.platform, "so")


def loadable_path() -> str:
    """The extension's file, for any tool that takes a path."""
    return str(BUILT / f"perfetto_ext.{SUFFIX}")


def load(connection: sqlite3.Connection) -> None:
    """Loads the extension, and leaves the loading of extensions turned off."""
    if not hasattr(connection, "enable_load_extension"):
        raise sqlite3.NotSupportedError(
            f"{sys.executable} was built without support for SQLite extensions. Use a Python that "
            "has it, such as Debian's, Homebrew's or conda-forge's."
        )
    connection.enable_load_extension(True)
    try:
        connection.load_extension(loadable_path())
    finally:
        connection.enable_load_extension(False)
