"""perfetto-sql's server and its prompt."""

import fcntl
import os
import pty
import select
import subprocess
import tempfile
import termios
import time
from pathlib import Path

import pytest
from command import failure, output, words
from shell import needs_libraries, needs_posix
from traces import track_events as sdk
from traces.proto import trace

pytestmark = needs_posix
TRACE = trace(sdk.track(1, "track"), sdk.event(5, sdk.INSTANT, 1, "\x1b]0;title\x07"))
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n;"
PATIENCE_S = 30


@pytest.fixture
def folder(monkeypatch):
    """Where the servers of one test are. pytest's own folders are too long for a socket's path."""
    with tempfile.TemporaryDirectory() as parent:
        monkeypatch.setenv("XDG_RUNTIME_DIR", parent)
        yield Path(parent) / f"perfetto-sql-{os.geteuid()}"
        subprocess.run(words("server", "kill", "s"), capture_output=True)


def start(*options):
    output("server", "unix", "--name", "s", "--daemonize", TRACE, *options)


def ask(sql):
    return output("query", "--remote", "s", sql)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_what_a_query_defines_stays(folder):
    start()
    assert folder.stat().st_mode & 0o777 == 0o700
    assert ask("CREATE PERFETTO TABLE kept AS SELECT ts FROM slice") == ""
    assert "line 1, column 8" in failure("query", "--remote", "s", "SELECT nope")
    assert ask("SELECT * FROM kept; SELECT 2 AS b") == '"ts"\n5\n\n"b"\n2\n'
    assert "is running" in failure("server", "unix", "--name", "s", "--daemonize", TRACE)
    assert "--set does not go" in failure("query", "--remote", "s", "--set", "a=1", "SELECT 1")
    output("server", "kill", "s")
    assert not (folder / "s.sock").exists()
    assert "no server 's'" in failure("query", "--remote", "s", "SELECT 1")
    assert "no server 's'" in failure("server", "kill", "s")


def test_a_trace_that_does_not_load_fails_the_start(folder):
    assert "/no/trace" in failure("server", "unix", "--name", "s", "--daemonize", "/no/trace")
    assert not (folder / "s.sock").exists()


def test_a_client_that_goes_away_interrupts_its_query(folder):
    start()
    begun = folder / "begun"
    client = subprocess.Popen(
        words("query", "--remote", "s", f"SELECT writefile('{begun}', ''); {ENDLESS}")
    )
    wait_until(begun.exists)
    client.kill()
    client.wait()
    assert ask("SELECT 1 AS a") == '"a"\n1\n'


def test_an_idle_server_ends(folder):
    start("--idle-timeout", "50ms")
    wait_until(lambda: not (folder / "s.sock").exists())


def test_a_stale_socket_is_replaced(folder):
    server = subprocess.Popen(words("server", "unix", "--name", "s", TRACE), stderr=subprocess.PIPE)
    assert server.stderr.readline().startswith(b"Ready")
    server.kill()
    server.communicate()
    assert (folder / "s.sock").exists()
    start()
    assert ask("SELECT 1 AS a") == '"a"\n1\n'


def test_only_a_private_folder_and_a_plain_name_will_do(folder):
    assert "not a server's name" in failure("server", "unix", "--name", "../s", TRACE)
    folder.mkdir()
    folder.chmod(0o755)
    assert "mode 0700" in failure("server", "unix", "--name", "s", TRACE)
    assert "mode 0700" in failure("query", "--remote", "s", "SELECT 1")
    folder.rmdir()
    folder.symlink_to(folder.parent)
    assert "mode 0700" in failure("server", "unix", "--name", "s", TRACE)


class Terminal:
    def __init__(self, folder):
        self.keys, screen = pty.openpty()
        self.process = subprocess.Popen(
            words(TRACE),
            stdin=screen,
            stdout=screen,
            stderr=screen,
            # libedit never frees the name of a function that it is given.
            env={
                **os.environ,
                "HOME": str(folder),
                "TERM": "dumb",
                "ASAN_OPTIONS": "detect_leaks=0",
            },
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(screen)
        self.type("", "> ")

    def type(self, keys, *awaited):
        """What the screen shows until it has shown each awaited text in turn."""
        os.write(self.keys, keys.encode())
        shown, start = "", 0
        for text in awaited:
            while text not in shown[start:]:
                assert select.select([self.keys], [], [], PATIENCE_S)[0], shown
                shown += os.read(self.keys, 4096).decode()
            start = shown.index(text, start) + len(text)
        return shown


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.keys)


@needs_libraries
def test_the_prompt_runs_statements_and_remembers_them(terminal, tmp_path):
    terminal.type("SELECT name\n", "... ")
    shown = terminal.type("FROM slice;\n", r"\x1b]0;title\x07", " s)", "> ")
    assert "\x1b" not in shown and "\x07" not in shown
    terminal.type(".format csv\n", "\n", "> ")
    assert "\x1b" not in terminal.type("SELECT name FROM slice;\n", '"name"', " s)", "> ")
    terminal.type("SELECT 6 * 7\n", "... ")
    terminal.type("\n", "42", "> ")
    terminal.type("\x10\n", "... ")
    terminal.type(";\n", "42", "> ")
    terminal.type("SELECT nope;\n", "no such column", "> ")
    terminal.type(".schema slice\n", '"track_id"', "> ")
    terminal.type(".quit\n")
    assert terminal.process.wait(PATIENCE_S) == 0
    assert "nope" in (tmp_path / ".perfetto_sql_history").read_text()


@needs_libraries
def test_tab_completes_tables_columns_and_modules(terminal):
    terminal.type("INCLUDE PERFETTO MODULE slices.with_c\t", "with_context")
    terminal.type("; SELECT 1 FROM heap_leak_su\t", "suspects")
    terminal.type(" AS s WHERE s.retained_\t", "retained_count  retained_size")
    terminal.type("c\t;\n", " s)")


@needs_libraries
def test_ctrl_c_stops_a_query_or_drops_a_line(terminal, tmp_path):
    terminal.type(f"SELECT writefile('{tmp_path}/begun', ''); {ENDLESS}\n")
    wait_until((tmp_path / "begun").exists)
    terminal.type("\x03", "interrupted", "> ")
    terminal.type("SELECT 'half\n", "... ")
    terminal.type("\x03", "> ")
    terminal.type("SELECT 6 * 7;\n", "42")
