"""Runs the perfetto-sql that was built with the extension under test."""

import os
import subprocess
from pathlib import Path

from shell import EXTENSION, HOST, ROOT, TIMEOUT_S, save

COMMAND = Path(HOST or Path(EXTENSION).resolve().parent, "perfetto-sql")
COMMAND = ROOT / os.environ.get("PERFETTO_SQL", COMMAND)


def words(*arguments):
    """An argument in bytes is a trace."""
    return [str(COMMAND), *(str(save(a) if isinstance(a, bytes) else a) for a in arguments)]


def run(*arguments, stdin=""):
    environment = {**os.environ, "ASAN_OPTIONS": "exitcode=99:handle_sigill=1"}
    done = subprocess.run(
        words(*arguments),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment,
        timeout=TIMEOUT_S,
    )
    assert done.returncode in (0, 1, 2), done.stderr
    return done


def output(*arguments, stdin=""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return done.stdout


def failure(*arguments, stdin=""):
    done = run(*arguments, stdin=stdin)
    assert done.returncode, done.stdout
    return done.stderr
