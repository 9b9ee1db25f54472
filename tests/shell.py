"""Runs SQL in the stock sqlite3 shell, with the extension loaded. Rows come back as tuples."""

import hashlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
EXTENSION = (ROOT / os.environ.get("PERFETTO_EXT", "perfetto_ext.so")).as_posix()
# The target of a release that is under test, and the folder of what runs it (release/host.sh).
TARGET = os.environ.get("PERFETTO_EXT_TARGET", "")
HOST = os.environ.get("PERFETTO_EXT_HOST")
IS_WINDOWS = TARGET.startswith("windows")
SQLITE3 = f"{HOST}/sqlite3" if HOST else os.environ.get("SQLITE3", "sqlite3")
PYTHON = f"{HOST}/python" if HOST and TARGET != "linux-x86_64" else sys.executable
# Every trace that a test writes is kept here, where the fuzzers and sweeps start from.
CORPUS = ROOT / "build" / "corpus"
TIMEOUT_S = 300

needs_posix = pytest.mark.skipif(IS_WINDOWS, reason="it needs what Windows lacks")
HAS_LIBRARIES = TARGET in ("", "linux-aarch64")
needs_libraries = pytest.mark.skipif(not HAS_LIBRARIES, reason="there is no libdw or libedit")
needs_this_machine = pytest.mark.skipif(
    TARGET not in ("", "linux-x86_64"), reason="it needs this machine's tools or its /proc"
)


class SqlError(Exception):
    """The shell stopped at an SQL error. A crash or a sanitizer's report is not one."""


def quote(text):
    return "'" + str(text).replace("'", "''") + "'"


def save(trace):
    """The path of a file that holds the trace."""
    if isinstance(trace, Path):
        return trace
    data = trace.encode() if isinstance(trace, str) else trace
    path = CORPUS / hashlib.sha256(data).hexdigest()[:16]
    if not path.exists():
        CORPUS.mkdir(parents=True, exist_ok=True)
        partial = CORPUS.parent / f"trace-{os.getpid()}"
        partial.write_bytes(data)
        partial.rename(path)
    return path


def environment(find_leaks=True):
    """That of a host process. A sanitizer's runtime has to be loaded before the extension."""
    return {
        **os.environ,
        "LD_PRELOAD": os.environ.get("PERFETTO_EXT_PRELOAD", ""),
        "ASAN_OPTIONS": f"exitcode=99:handle_sigill=1:detect_leaks={int(find_leaks)}",
    }


def target_python():
    if not os.path.exists(PYTHON):
        pytest.skip("no Python is to be had for this target")
    return PYTHON


def python(code):
    """What `code` prints in another Python, where connect() opens a database with the extension."""
    prologue = f"""
import sqlite3, threading, time
def connect(*arguments, **options):
    db = sqlite3.connect(*arguments or [":memory:"], isolation_level=None, **options)
    db.enable_load_extension(True)
    db.load_extension({EXTENSION!r})
    return db
"""
    done = subprocess.run(
        [target_python(), "-c", prologue + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=environment(find_leaks=False),
        timeout=TIMEOUT_S,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def run(script, database=":memory:", bail=True, options=(), folder=None):
    """The finished shell, after it has read `script`."""
    done = subprocess.run(
        [SQLITE3, "-batch", "-init", os.devnull, *["-bail"] * bail, *options, str(database)],
        input=f'.load "{EXTENSION}"\n{script}\n'.encode(),
        capture_output=True,
        env=environment(),
        timeout=TIMEOUT_S,
        cwd=folder,
    )
    done.stdout, done.stderr = (
        text.decode(errors="replace").replace("\r\n" if IS_WINDOWS else "\n", "\n")
        for text in (done.stdout, done.stderr)
    )
    assert done.returncode in (0, 1), done.stderr
    return done


def rows(select, setup="", database=":memory:"):
    """The rows of `select`, after running the statements in `setup`."""
    done = run(f".output {os.devnull}\n{setup}\n.output\n.mode json\n{select};", database)
    if done.returncode:
        raise SqlError(done.stderr)
    return json.loads(
        done.stdout.strip() or "[]",
        object_pairs_hook=lambda pairs: tuple(value for _, value in pairs),
        strict=False,
    )


def load(trace, name="trace"):
    """The statement that loads a trace: bytes, text or a Path."""
    return f"SELECT perfetto_load({quote(save(trace))}, {quote(name)});\n"


def query(trace, select, setup=""):
    """The rows of plain SQL on a trace, or on none."""
    return rows(select, ("" if trace is None else load(trace)) + setup)


def script(trace, text):
    """The result of a PerfettoSQL script on a trace, or on none."""
    return query(trace, "SELECT * FROM perfetto_result", execute(text))


def error(statements, database=":memory:"):
    """The message of the SQL error that the statements must end in."""
    done = run(statements, database)
    assert done.returncode, done.stdout
    return done.stderr


def execute(text):
    """The statement that runs a PerfettoSQL script."""
    return f"SELECT perfetto_exec({quote(text)});\n"
