"""strace's output and Ninja's log."""

import pytest
from shell import query

SLICES = "SELECT tid, name, ts / 1000, dur / 1000 FROM thread_slice ORDER BY ts, tid"


@pytest.mark.parametrize(
    "first, second, start",
    [
        ("1700000000.000001", "1700000000.000011", 1700000000_000001),
        ("23:59:59.999995", "00:00:00.000005", 86399_999995),
        ("     0.000000", "     0.000010", 0),
        ("00:00:01.000000000 (+     0.000000) [  3]", "00:00:01.000010000 [00007f12]", 1_000_000),
    ],
)
def test_times(first, second, start):
    text = f"7 {first} close(3) = 0 <0.000004>\n7<cat> {second} close(4) = 0 <0.000002>\n"
    assert query(text, SLICES) == [(7, "close", start, 4), (7, "close", start + 10, 2)]
    assert query(text, "SELECT name FROM trace_warnings") == []


def test_args_and_errors():
    text = r'write(1, "f(x) = <1>", 10)   = -1 EBADF (Bad file descriptor)' + "\nclose(1) = 0\n"
    assert query(text, "SELECT key, string_value FROM args WHERE arg_set_id = "
                       "(SELECT arg_set_id FROM slice WHERE name = 'write')") == [
        ("args", '1, "f(x) = <1>", 10'),
        ("ret", "-1 EBADF (Bad file descriptor)"),
        ("errno", "EBADF"),
    ]
    assert query(text, "SELECT depth FROM slice") == [(0,), (0,)]
    assert query(text, "SELECT name FROM trace_warnings") == [("strace_untimed_call",)]


def test_standard_error_names_threads_only_while_there_are_several():
    text = """\
00:00:00.000000 execve("/bin/sh", ["sh"], 0x7f) = 0 <0.000001>
00:00:00.000010 clone(flags=SIGCHLDstrace: Process 9 attached
, child_tidptr=0x7f) = 9 <0.000002>
[pid     8] 00:00:00.000020 wait4(-1,  <unfinished ...>
[pid     9] 00:00:00.000021 execve("/bin/true", ["true"], 0x7f) = 0 <0.000003>
[pid     9] 00:00:00.000030 +++ exited with 0 +++
00:00:00.000031 <... wait4 resumed>NULL, 0) = 9 <0.000010>
00:00:00.000032 --- SIGCHLD {si_signo=SIGCHLD} ---
00:00:00.000040 read(0,  <detached ...>
"""
    assert query(text, SLICES) == [
        (8, "execve", 0, 1),
        (8, "clone", 10, 2),
        (8, "wait4", 20, 10),
        (9, "execve", 21, 3),
        (9, "exited with 0", 30, 0),
        (8, "SIGCHLD", 32, 0),
        (8, "read", 40, 0),
    ]
    assert query(
        text, "SELECT c.name, p.name FROM process c JOIN process p ON p.upid = c.parent_upid"
    ) == [("/bin/true", "/bin/sh")]


def test_ninja():
    lines = ["0 10 1 a.o aa", "2 12 1 b.h bb", "2 12 1 b.c bb", "12 20 1 app cc", "1 5 2 a.o aa"]
    text = "# ninja log v6\r\n" + "\r\n".join(line.replace(" ", "\t") for line in [*lines, "x"])
    assert query(
        text,
        """SELECT pid, name, ts / 1000000, dur / 1000000,
                  dense_rank() OVER (PARTITION BY pid ORDER BY track_id)
           FROM process_slice ORDER BY pid, ts""",
    ) == [(1, "a.o", 0, 10, 1), (1, "b.h b.c", 2, 10, 2), (1, "app", 12, 8, 1), (2, "a.o", 1, 4, 1)]
    assert query(text, "SELECT name FROM trace_warnings") == [("ninja_parse_errors",)]
