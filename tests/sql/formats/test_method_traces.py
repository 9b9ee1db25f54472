"""ART's method traces."""

import pytest
from shell import SqlError, query
from traces import art
from traces.art import CALL, RETURN, START_US
from traces.sample_art import EVENTS

SLICES = f"""SELECT tid, thread_name, name, depth, ts / 1000 - {START_US}, dur
             FROM thread_slice ORDER BY ts"""
EXPECTED = [
    (4100, "main", "com.example.Main.onCreate: (Landroid/os/Bundle;)V", 0, 1000, 51_000_000),
    (4107, "Render Thread", "com/example/Feed.load: ()I", 0, 1500, -1),
    (4100, "main", "com/example/Feed.load: ()I", 1, 2000, 48_000_000),
    (4100, "main", "org.json.JSONObject.<init>: (Ljava/lang/String;)V", 2, 3000, 6_000_000),
]
WARNINGS = "SELECT name FROM trace_warnings ORDER BY name"
LAYOUTS = {
    "buffered": (art.buffered(EVENTS), True),
    "buffered, one clock": (art.buffered(EVENTS, 2, clock="wall"), False),
    "streamed": (art.streamed(EVENTS), True),
    "streamed, one clock": (art.streamed(EVENTS, 2), False),
    "earlier blocks": (art.in_blocks(EVENTS), True),
    "later blocks": (art.in_blocks(EVENTS, 24), False),
}


@pytest.mark.parametrize("trace, has_cpu_time", LAYOUTS.values(), ids=LAYOUTS)
def test_calls_are_slices(trace, has_cpu_time):
    assert query(trace, SLICES) == EXPECTED
    assert (
        query(
            trace,
            """SELECT pid, is_main_thread, thread_dur, extract_arg(arg_set_id, 'pathname'),
                  extract_arg(arg_set_id, 'line_number'), extract_metadata('vm')
           FROM thread_slice WHERE depth = 1""",
        )
        == [(4100, 1, 6_500_000 if has_cpu_time else None, "com/example/Feed.java", 42, "art")]
    )
    assert query(trace, WARNINGS) == []


@pytest.mark.parametrize("layout", ["buffered", "streamed", "later blocks"])
def test_a_cut_file_keeps_its_calls(layout):
    trace = LAYOUTS[layout][0][:-9]
    assert [row[2] for row in query(trace, SLICES)] == [row[2] for row in EXPECTED]
    assert query(trace, WARNINGS) == [("trace_truncated",)]


def test_times_go_on_past_32_bits():
    events = [
        (4100, us, 0, 0, action) for us, action in ((2**32 - 5, CALL), (2**32 + 5, RETURN))
    ]
    assert [row[4:] for row in query(art.buffered(events), SLICES)] == [(2**32 - 5, 10_000)]


def test_ticks_of_a_long_trace():
    events = [(4100, 10**10, 0, 0, CALL), (4100, 10**10 + 1, 0, 0, RETURN)]
    assert [row[4:] for row in query(art.in_blocks(events, 3000), SLICES)] == [(10**10, 1000)]


def test_losses_are_warnings():
    trace = art.buffered([(4100, 1, 1, 99, CALL)], overflow="true")
    assert query(trace, WARNINGS) == [("art_method_buffer_full",), ("art_method_unnamed",)]


@pytest.mark.parametrize(
    "trace, reason",
    [
        (art.buffered(EVENTS, 2, clock="thread-cpu"), "record with the wall or the dual clock"),
        (art.text(), "cut short"),
        (art.buffered([], 9), "its version, 9,"),
        (b"SLOW\5\0", "cut short"),
    ],
    ids=range(4),
)
def test_an_unreadable_file_says_why(trace, reason):
    with pytest.raises(SqlError, match=reason):
        query(trace, "SELECT 1")
