"""A Datasette plugin that attaches the trace named by TRACE to every connection."""

import os
import sqlite3

import perfetto_ext
from datasette import hookimpl  # type: ignore[import]


@hookimpl  # type: ignore[misc]
def prepare_connection(conn: sqlite3.Connection) -> None:
    perfetto_ext.load(conn)
    conn.execute("SELECT perfetto_load(?)", [os.environ["TRACE"]])
    # Visitors may query the trace, but not open other files.
    conn.execute("SELECT perfetto_setting('locked', TRUE)")
