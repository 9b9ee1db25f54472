"""Java Flight Recorder's .jfr."""

import struct

import pytest
from shell import error, load, query
from traces.other_profiles import EVENT, JFR_START_NS, Chunk, utf8, utf16, varint
from traces.sample_formats import recording

WARNINGS = "SELECT name, amount FROM trace_warnings ORDER BY 1"
TOP = "SELECT measure, name, self, total, unit FROM cpu_profile_top_functions ORDER BY 1, 2"
MAIN, ADD = "shop.Server.main(String[])", "shop.Cart.add(int, long[][], Item)"


def test_samples():
    assert query(recording(), TOP) == [
        ("jdk.ExecutionSample", ADD, 2, 2, "samples"),
        ("jdk.ExecutionSample", MAIN, 1, 3, "samples"),
        ("jdk.ObjectAllocationSample", "new byte[]", 4096, 4096, "bytes"),
        ("jdk.ObjectAllocationSample", "new shop.Item", 512, 512, "bytes"),
        ("jdk.ObjectAllocationSample", ADD, 0, 4608, "bytes"),
        ("jdk.ObjectAllocationSample", MAIN, 0, 4608, "bytes"),
    ]
    select = f"""SELECT ts - {JFR_START_NS}, t.tid, t.name, p.pid, p.name FROM cpu_profiling_samples
                 JOIN thread t USING (utid) JOIN process p ON p.upid = t.upid ORDER BY 1"""
    assert query(recording(), select) == [
        (ms * 10**6, 71, "main", 70, "shop.Server") for ms in (1, 2, 3)
    ]
    assert query(recording(), WARNINGS) == []


def test_other_events_are_slices():
    select = f"""SELECT ts - {JFR_START_NS}, dur, tid, extract_arg(arg_set_id, 'monitorClass'),
                        callsite_text(extract_arg(arg_set_id, 'callsite_id')) GLOB '*Cart.add*'
                 FROM thread_slice WHERE name = 'jdk.JavaMonitorEnter'"""
    assert query(recording(), select) == [(5_000_000, 250_000, 71, "shop.Cart", 1)]


def test_fields_are_args():
    text = "java.lang.String"
    chunk = Chunk(
        Space="long used, long size",
        Cause=f"{text} cause",
        Mine=f"{EVENT}, int low, float load, double share, long pause@TICKS, long wait@SECONDS, "
        f"long none, Space heap, *Cause why, {text} pooled, {text} old, []int list, boolean last",
    )
    cause, pooled = chunk.constant("Cause", utf8("full")), chunk.constant(text, utf16("a😀\ud800"))
    chunk.event("Mine", 1000, 0, 0, 2**32 - 5, struct.pack(">fd", 0.5, 0.25), 7, 2, -(2**63), 3, 4,
                cause, b"\2" + varint(pooled), b"\5\1\xe9", varint(2, 8, 9), b"\1")
    select = "SELECT key, display_value FROM slice JOIN args USING (arg_set_id)"
    assert dict(query(bytes(chunk), select)) == {
        "low": "-5", "load": "0.5", "share": "0.25", "pause": "7000", "wait": "2000000000",
        "heap.used": "3", "heap.size": "4", "why": "full", "pooled": "a😀\ufffd", "old": "é",
        "last": "true",
    }
    assert query(bytes(chunk), WARNINGS) == [("jfr_field_not_read:Mine", 1)]


def test_each_chunk_has_its_own_constants_and_clock():
    later = Chunk(JFR_START_NS + 10**9)
    stack = later.stack("Task run ()V 3", truncated=True)
    later.event("jdk.ExecutionSample", 1000, later.thread(0, "virtual", 33), stack)
    later.event("jdk.ExecutionSample", 1001, 0, 999)
    trace = recording() + bytes(later)
    select = f"""SELECT ts - {JFR_START_NS}, tid, function_name FROM cpu_profile_sample_context
                 LEFT JOIN (SELECT utid, tid FROM thread) USING (utid)
                 WHERE ts >= {later.start_ns} ORDER BY 1"""
    assert query(trace, select) == [
        (10**9, 1_000_000_033, "Task.run()"),
        (10**9 + 1000, None, "[java]"),
    ]
    assert query(trace, WARNINGS) == [("jfr_stack_truncated", 1)]


def test_what_precedes_a_cut_or_damage_is_kept():
    count = "SELECT count(*) FROM stack_sample"
    for tail, warning in [(recording()[:100], "trace_truncated"), (b"x" * 99, "trace_corrupt")]:
        assert query(recording() + tail, count) == [(5,)]
        assert query(recording() + tail, WARNINGS) == [(warning, 1)]
    assert query(recording()[:-1], count) == [(5,)]


@pytest.mark.parametrize("fields", ["Bad inner", "[]Empty items"])
def test_types_that_never_end(fields):
    chunk = Chunk(Empty="", Bad=fields)
    chunk.constant("Bad", varint(2**62))
    assert ("trace_corrupt", 1) in query(bytes(chunk), WARNINGS)


def test_refusals():
    data = recording()
    assert "version 0" in error(load(data[:4] + b"\0\0" + data[6:]))
    assert "4 GiB" in error(load(data[:8] + struct.pack(">q", 2**40) + data[16:]))
