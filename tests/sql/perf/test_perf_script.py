"""The text that `perf script` prints."""

import pytest
from shell import query

SCRIPT = """\
web content 812/815 [002] 5.250000:    1000 cpu-clock:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t             6f1 operator+(int)+0x21 (/usr/bin/web (deleted))

dd 9 [000] 5.500000123:       7 page-faults:
\t             abc [unknown] (/bin/dd)
"""
TEXT_SAMPLES = """SELECT ts, tid, name, cpu, timebase, callsite_text(callsite_id)
                  FROM _sample JOIN thread USING (utid)"""


@pytest.mark.parametrize(
    "text",
    [
        SCRIPT,
        SCRIPT.rstrip(),
        SCRIPT.replace("\t", "    "),
        SCRIPT.replace("\n\n", "\n"),
        "\ufeff" + SCRIPT.replace("\n", "\r\n"),
        "# ========\n# captured on: Monday\n# ========\n#\n" + SCRIPT,
        "$ perf script\n" + SCRIPT,
    ],
    ids=range(7),
)
def test_perf_script_text(text):
    assert query(text, TEXT_SAMPLES) == [
        (5_250_000_000, 815, "web content", 2, "cpu-clock", "operator+(int) > vfs_read"),
        (5_500_000_123, 9, "dd", 0, "page-faults", "[dd]"),
    ]
    assert query(text, "SELECT name FROM stack_profile_mapping ORDER BY name DESC") == [
        ("[kernel.kallsyms]",),
        ("/usr/bin/web (deleted)",),
        ("/bin/dd",),
    ]


def test_perf_script_text_without_call_graphs_or_times():
    flat = "      dd  9  1.500000:  250000 cycles:u:   7f01 memcpy+0x3 (/lib/libc.so)\n"
    assert query(flat, TEXT_SAMPLES) == [(1_500_000_000, 9, "dd", None, "cycles:u", "memcpy")]
    untimed = "node 5/6 100 cpu-clock:\n\t7f01 run (/bin/node)\n"
    assert query(untimed, TEXT_SAMPLES) == [(0, 6, "node", None, "cpu-clock", "run")]


@pytest.mark.parametrize(
    "heading, expected",
    [
        ("a b 4/5 [001] U 2024-03-01 00:00:01.5 7.25: 9 cycles:", (7_250_000_000, 5, "a b", 1, 9)),
        ("a 5 2024-03-01 00:00:01.5 9 cycles:", (1709251201_500_000_000, 5, "a", None, 9)),
        ("a 5 5021.377019: 9 cycles:", (5021_377_019_000, 5, "a", None, 9)),
        ("a 5 7.1234567891234: 9 cycles:", (7_123_456_789, 5, "a", None, 9)),
        ("a 5 7: 9 cycles:", (7_000_000_000, 5, "a", None, 9)),
        ("    5 [-01]     7.000000:          9 ", (7_000_000_000, 5, None, None, 9)),
        ("dd     5          9 ", (0, 5, "dd", None, 9)),
        ("a:b 4/5 [002] ", (0, 5, "a:b", 2, None)),
        (":5 5 1.0: cycles:", (10**9, 5, None, None, None)),
    ],
)
def test_any_columns(heading, expected):
    select = """SELECT ts, tid, name, cpu, weight, callsite_text(callsite_id)
                FROM _sample JOIN thread USING (utid)"""
    stack = "\n\t            4011 work+0x1 (/opt/app)\n\t            4022 main (/opt/app)\n\n"
    assert query((heading + stack) * 2, select) == [(*expected, "main > work")] * 2
    flat = f"{heading:>30}              4011 work+0x1 (/opt/app+0x11) ABI:2    AX:0x1\n"
    assert query(flat * 2, select) == [(*expected, "work")] * 2


def test_stacks_with_no_headings():
    text = "\n\t            4011 work\n\t            4022 main\n\n\n\t            4022 main\n\n"
    select = "SELECT callsite_text(callsite_id) FROM cpu_profiling_samples"
    assert query(text, select) == [("main > work",), ("main",)]


def test_source_lines_and_inlined_calls():
    text = """\
app 5 1.0: 1 cycles:
\t            4011 step+0x1
  step.h:3 (inlined)
\t            4011 work+0x1 (/opt/app)
  app.c:9
\t            4022 _start+0x1 (/opt/app)
  ??:0
"""
    assert (
        query(
            text,
            """SELECT s.name, m.name, source_file, line_number FROM stack_profile_frame f
           JOIN stack_profile_symbol s USING (symbol_set_id)
           JOIN stack_profile_mapping m ON m.id = mapping ORDER BY f.id""",
        )
        == [
            ("_start", "/opt/app", None, None),
            ("work", "/opt/app", "app.c", 9),
            ("step", "/opt/app", "step.h", 3),
        ]
    )


def test_an_unnamed_kernel_address_is_in_the_kernel():
    kernel, user = "\tffffffffa1234560 [unknown] ([unknown])\n", "\t7f00 [unknown] ([unknown])\n"
    text = f"a 5 1.0: 1 cpu-clock:\n{kernel}{user}\na 5 2.0: 3 cpu-clock:\n{user}{kernel}"
    assert query(text, "SELECT kernel_pct FROM cpu_profile_by_thread") == [(25,)]


def test_a_sample_with_an_empty_stack_still_counts():
    text = "a 5 1.0: 3 cycles:\n\na 5 2.0: 1 cycles:\n\t4011 work (/a)\n"
    select = "SELECT name, self_pct FROM cpu_profile_top_functions"
    assert query(text, select) == [("[unknown]", 75), ("work", 25)]


def test_tracepoints():
    switch = "prev_comm={0} prev_pid={1} prev_prio=120 prev_state=D ==> next_comm={2} next_pid={3}"
    first, second = switch.format("swapper/1", 0, "b", 11), switch.format("b", 11, "c", 12)
    text = f"""\
 swapper     0 [001]     1.000000: sched:sched_switch: {first} next_prio=9
       b    11 [001]     1.250000:       my:own_event: size=7
       b    11 [001]     1.500000: sched:sched_switch: {second} next_prio=9
\tffffffff81000010 __schedule+0x10 ([kernel.kallsyms])

       c    12     1.750000:       my:own_event: size=8
"""
    assert query(
        text, "SELECT dur, tid, end_state FROM sched JOIN thread USING (utid) ORDER BY ts"
    ) == [
        (500_000_000, 11, "D"),
        (-1, 12, None),
    ]
    own = "SELECT extract_arg(arg_set_id, 'size') FROM ftrace_event WHERE name = 'own_event'"
    assert query(text, own) == [(7,)]
    assert query(text, TEXT_SAMPLES) == [
        (1_500_000_000, 11, "b", 1, "sched:sched_switch", "__schedule")
    ]
    assert query(text, "SELECT name FROM trace_warnings") == [("perf_script_tracepoint_unplaced",)]


def test_lost_records():
    text = "a 5 [002] 1.0: PERF_RECORD_LOST lost 12\na 5 [002] 2.0: 1 cycles:\n\t4011 work (/a)\n"
    assert query(text, "SELECT name, amount, idx FROM trace_warnings") == [
        ("perf_cpu_lost_records", 12, 2)
    ]
    assert query(text, "SELECT count(*) FROM cpu_profiling_samples") == [(1,)]
