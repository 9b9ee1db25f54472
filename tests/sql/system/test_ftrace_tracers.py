"""The other layouts of ftrace text, as kernel/trace prints them."""

import pytest
from shell import query

WARNINGS = "SELECT name FROM trace_warnings"
SLICES = "SELECT name, ts, dur, depth FROM slice ORDER BY id"
ARGS = """SELECT name, key, display_value FROM ftrace_event JOIN args USING (arg_set_id)
          ORDER BY args.id"""


def lines(*events):
    head = "  app-10 [001] ..... 1.00000{}: {}\n"
    return "# tracer: nop\n" + "".join(head.format(n, text) for n, text in enumerate(events))


@pytest.mark.parametrize(
    "head, ts",
    [
        ("app-10 [001] .... 1.000001:", 1_000_001_000),
        ("app-10 [001] 1715000000.123456789:", 1_715_000_000_123_456_789),
        ("app-10 [001] d..2. 5500000000:", 5_500_000_000),
        ("     app-10        1d.h2.  731us+:", 731_000),
        ("     app-10        1....    5us :", 5000),
        ("     app-10        1dN.2.   12.000003:", 12_000_003_000),
    ],
)
def test_heads(head, ts):
    text = f"{head} tracing_mark_write: B|10|draw\n"
    assert query(
        text, "SELECT ts, cpu, tid, thread.name FROM ftrace_event JOIN thread USING (utid)"
    ) == [(ts, 1, 10, "app")]
    assert query(text, WARNINGS) == [("systrace_clock_has_no_unit",)] * (ts == 5_500_000_000)


def test_a_name_that_the_latency_format_cut_yields_to_a_whole_one():
    text = """\
  <idle>-0   0d..2   1us : sched_waking: comm=RenderThread pid=7 prio=120 target_cpu=000
RenderTh-7   0....   9us : do_close <-sys_close
"""
    assert query(text, "SELECT name FROM thread WHERE tid = 7") == [("RenderThread",)]


def test_the_function_tracer_and_stacks():
    text = lines("do_close <-sys_close", "<stack trace>\n => inner\n => outer", "filp_close")
    assert query(text, ARGS) == [
        ("function", "ip", "do_close"),
        ("function", "parent_ip", "sys_close"),
        ("kernel_stack", "caller", "inner;outer"),
        ("function", "ip", "filp_close"),
    ]
    assert query(text, WARNINGS) == []


@pytest.mark.parametrize(
    "enter, exit, name, key",
    [
        ("sys_read(fd: 3, count: 10)", "sys_read -> 0xfffffffffffffff5", "sys_read", "count"),
        ("sys_enter_read: count: 0x010", "sys_exit_read: 0xfffffffffffffff5", "sys_read", "count"),
        ("sys_enter: NR 0 (3, 7f, 10, 0, 0, 0)", "sys_exit: NR 0 = -11", "sys_0", "args[2]"),
    ],
)
def test_syscalls(enter, exit, name, key):
    assert query(
        lines(enter, exit),
        f"""SELECT name, dur, extract_arg(arg_set_id, '{key}'), extract_arg(arg_set_id, 'ret')
            FROM slice""",
    ) == [(name, 1000, 16, -11)]


def test_a_mark_ends_the_write_that_made_it():
    write = ["sys_write(fd: 3)", "tracing_mark_write: {}", "sys_write -> 0x9"]
    text = lines(*(text.format(mark) for mark in ("B|10|draw", "E|10") for text in write))
    assert query(text, "SELECT name, dur, depth FROM slice") == [
        ("sys_write", 1000, 0),
        ("draw", 3000, 0),
        ("sys_write", 1000, 1),
    ]


GRAPH = """\
 1)               |  sys_open() {
 1)   0.700 us    |    getname();
 ------------------------------------------
 1)    bash-12     =>    cat-13
 ------------------------------------------

 1)   0.100 us    |  kfree();
 1)   0.300 us    |  } /* schedule */
 1)    cat-13     =>    bash-12
 1)   ==========> |
 1)   0.200 us    |    fput [ext4]();
 1) + 12.345 us   |  }
 1)               |  sys_exit() {
"""


@pytest.mark.parametrize("header", ["", "# tracer: function_graph\n"])
def test_function_graph_without_times(header):
    assert query(
        header + GRAPH, "SELECT tid, name, ts, dur, depth FROM thread_slice ORDER BY 1, 3, 5"
    ) == [
        (12, "sys_open", 0, 12345, 0),
        (12, "getname", 0, 700, 1),
        (12, "fput [ext4]", 700, 200, 1),
        (12, "sys_exit", 12345, -1, 0),
        (13, "kfree", 0, 100, 0),
    ]
    assert sorted(query(header + GRAPH, WARNINGS)) == [
        ("function_graph_line_unread",),
        ("function_graph_without_time",),
    ]


@pytest.mark.parametrize(
    "layout",
    [
        "   {ts} |   0)    sh-48    |  d..1. | {dur:12} |  {call}",
        "  sh-48 [000] {ts}: funcgraph_entry: {dur:12} |  {call}",
    ],
    ids=["kernel", "trace-cmd"],
)
def test_function_graph_keeps_durations_that_are_finer_than_its_times(layout):
    calls = [(0, "", "a() {"), (0, "0.200 us", "  b();"), (1, "0.500 us", "  c();")]
    calls.append((1, "0.900 us", "}"))
    text = "\n".join(layout.format(ts=f"0.00000{5 + n}", dur=d, call=c) for n, d, c in calls)
    assert query(text, SLICES) == [("a", 5000, 900, 0), ("b", 5000, 200, 1), ("c", 5400, 500, 1)]
    assert query(text, WARNINGS) == []


def test_function_graph_prints_events_as_comments():
    text = "# tracer: function_graph\n 2.000001 | 0) sh-48 |   |  /* cpu_idle: state=1 cpu_id=0 */"
    assert query(text, "SELECT ts, value FROM counter") == [(2_000_001_000, 1)]


def test_a_file_of_which_no_line_is_read_says_so():
    text = "# tracer: mmiotrace\nW 4 1.0 1 0xfb 0x1 0x0 0\n"
    assert ("systrace_parse_failure",) in query(text, WARNINGS)
