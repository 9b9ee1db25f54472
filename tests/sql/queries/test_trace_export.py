"""trace_export: a window loads again as the rows that it came from."""

import json

import pytest
from shell import SqlError, load, query
from traces.ftrace import bundle, event, mark, process_tree, switch
from traces.proto import trace

SYSTEM = trace(
    process_tree(1, [(10, 1, "server"), (20, 1, "cron")], [(11, 10, "worker")]),
    bundle(
        0,
        event(50, 0, "cpu_frequency", state=300, cpu_id=0),
        event(90, 0, "cpu_frequency", state=500, cpu_id=0),
        switch(100, 0, 11),
        mark(101, 11, "B|10|early"),
        mark(102, 11, "E|10"),
        mark(103, 11, "C|10|queue|4"),
        mark(110, 11, "B|10|request"),
        mark(205, 11, "S|10|upload|1"),
        mark(210, 11, "B|10|parse"),
        event(215, 11, "sched_waking", comm="cron", pid=20, prio=120),
        mark(220, 11, "E|10"),
        mark(220, 11, "C|10|queue|5"),
        switch(230, 11, 20),
        switch(350, 20, 11),
        mark(360, 11, "E|10"),
        mark(370, 11, "B|10|late"),
        switch(400, 11, 0),
    ),
)
SLICES = """SELECT ts, dur, s.name, category, depth, tid, thread.name, pid, process.name
            FROM slice s JOIN track ON track.id = track_id LEFT JOIN thread ON utid = _utid
            LEFT JOIN process ON process.upid = coalesce(thread.upid, _upid)"""
SCHED = "SELECT ts, dur, cpu, tid, end_state, priority FROM sched JOIN thread USING (utid)"
STATES = """SELECT ts, iif(dur < 0, 300, min(ts + dur, 300)), state, t.tid, w.tid
            FROM thread_state s JOIN thread t USING (utid)
            LEFT JOIN thread w ON w.utid = waker_utid"""
IN_WINDOW = " WHERE ts < 300 AND (ts + dur > 200 OR dur = -1) ORDER BY ts"


def exported(recording, arguments="200, 100", setup=""):
    [(digits,)] = query(recording, f"SELECT hex(trace_export({arguments}))", setup)
    return bytes.fromhex(digits)


@pytest.mark.parametrize("select, count", [(SLICES, 3), (SCHED, 2), (STATES, 4)])
def test_what_overlaps_the_window_is_whole(select, count):
    original = query(SYSTEM, select + IN_WINDOW)
    assert len(original) == count
    assert query(exported(SYSTEM), select + IN_WINDOW) == original


def test_counters_start_with_the_value_that_held():
    cut = exported(SYSTEM)
    select = "SELECT ts, name, value FROM counter JOIN track ON track.id = track_id ORDER BY ts"
    assert query(cut, select) == [(90, "cpufreq", 500), (103, "queue", 4), (220, "queue", 5)]
    assert query(cut, "SELECT count(*) FROM slice") == [(3,)]
    assert query(cut, "SELECT * FROM trace_warnings") == []


def test_args_and_flows_of_a_json_trace():
    args = {"n": 1, "at": {"x": 0.5, "why": "é" * 200}, "ok": True}
    events = [
        dict(ph="X", name="wait", ts=4, dur=6, pid=1, tid=2),
        dict(ph="X", name="send", cat="net", ts=2, dur=2, pid=1, tid=1, args=args),
        dict(ph="X", name="take", ts=20, dur=1, pid=1, tid=2),
    ]
    for number, ts in enumerate([5, 20]):
        events.append(dict(ph="s", name="f", cat="c", id=number, ts=3, pid=1, tid=1))
        events.append(dict(ph="f", name="f", cat="c", id=number, ts=ts, pid=1, tid=2, bp="e"))
    cut = exported(None, "0, -1, 'b'", load(SYSTEM) + load(json.dumps(events), "b"))
    flows = """SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
               JOIN slice b ON b.id = slice_in ORDER BY b.ts"""
    assert query(cut, flows) == [("send", "wait"), ("send", "take")]
    values = "SELECT key, display_value FROM slice JOIN args USING (arg_set_id) ORDER BY key"
    assert query(cut, values) == [
        ("debug.args.at.why", "é" * 200),
        ("debug.args.at.x", "0.5"),
        ("debug.args.n", "1"),
        ("debug.args.ok", "true"),
    ]


@pytest.mark.parametrize(
    "arguments, reason",
    [("NULL, 1", "must be numbers"), ("1, -2", "negative"), ("1, 1", "holds no slices")],
)
def test_bad_windows_are_named(arguments, reason):
    with pytest.raises(SqlError, match=reason):
        exported(SYSTEM, arguments)
