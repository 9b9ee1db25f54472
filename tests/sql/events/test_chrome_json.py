"""Chrome's JSON trace events: the file's forms, each phase, and args."""

import gzip
import json

import pytest
from shell import SqlError, query
from traces.chrome_json import complete, document, event, thread_name

SLICES = "SELECT name, ts, dur, depth FROM slice ORDER BY id"
ARGS = (
    "SELECT key, flat_key, value_type, display_value FROM args WHERE key GLOB 'args.*' ORDER BY id"
)
FLOWS = "SELECT a.name, b.name FROM flow, slice a, slice b ON a.id = slice_out AND b.id = slice_in"
A, B = (json.dumps(e, ensure_ascii=False) for e in (complete("a", 1, 5), complete("名前", 2, 1)))
BOTH = [("a", 1000, 5000, 0), ("名前", 2000, 1000, 1)]


def problems(recording):
    select = "SELECT name, value FROM stats WHERE severity != 'info' AND value"
    return dict(query(recording, select))


def with_args(text):
    return '[{"ph":"i","name":"n","ts":1,"pid":1,"tid":1,"args":%s}]' % text


@pytest.mark.parametrize(
    "recording",
    [
        f"[{A},{B}]",
        f"[{A},{B},]",
        f"[{A},{B}",
        f"[{A},\n{B},\n",
        f"[{A},{B},{{}}]",
        f"[{A}]\n[{B}]",
        f"[info] tracing...\ndone\n[{A},{B}]",
        f"{A}\n{B}\n",
        f"```json\n[{A},{B}]\n```\n",
        f"\ufeff\r\n\r\n[\r\n{A},\r\n\r\n{B}\r\n]\r\n",
        f"[{A},{B}]".encode("utf-16"),
        gzip.compress(f"[{A},{B}]".encode(), mtime=0),
        f'{{"other": [{{"a": "]}}"}}], "traceEvents": [{B}, {A}], "displayTimeUnit": "ns"}}',
    ],
    ids=range(13),
)
def test_forms_of_file(recording):
    assert query(recording, SLICES) == BOTH
    assert problems(recording) == {}


def test_a_cut_event_is_reported():
    recording = f"[{A},{B},{A[:20]}"
    assert query(recording, SLICES) == BOTH
    assert problems(recording) == {"trace_truncated": 1}


@pytest.mark.parametrize(
    "bad",
    ['{"ph": "X" "ts": 1}', '{"ph": "X", "ts": "x"}', '{"ph": "i", "ts": 1e99}', '{"ts": 1}', "7"],
)
def test_a_bad_event_is_skipped_and_counted(bad):
    recording = f"[{A},{bad},{B}]"
    assert query(recording, SLICES) == BOTH
    assert problems(recording) == {"json_tokenizer_failure": 1}


def test_json_that_is_no_trace_is_refused():
    with pytest.raises(SqlError, match="traceEvents"):
        query('{"name": "package"}', SLICES)


def test_events_longer_than_one_read():
    texts = [str(n) * 150_000 for n in range(3)]
    recording = document(*(complete("s", n, 1, args={"text": t}) for n, t in enumerate(texts)))
    assert query(recording, "SELECT extract_arg(arg_set_id, 'args.text') FROM slice") == [
        (text,) for text in texts
    ]


@pytest.mark.parametrize(
    "written, ns",
    [("1.5", 1500), ("1.2e3", 1_200_000), ('"7.25"', 7250), (str(1 << 53), 1000 << 53)],
)
def test_timestamps(written, ns):
    recording = '[{"ph": "X", "name": "a", "dur": 1, "ts": %s}]' % written
    assert query(recording, "SELECT ts FROM slice") == [(ns,)]


def test_pids_may_be_text_or_wide():
    recording = document(
        complete("a", 1, 1, pid="worker", tid="io"),
        complete("b", 2, 1, pid=1 << 40, tid=5),
        complete("c", 3, 1, pid=1 << 41, tid=5),
    )
    found = query(
        recording,
        "SELECT process.name, thread.name, pid FROM slice JOIN thread_track t ON t.id = track_id "
        "JOIN thread USING (utid) JOIN process USING (upid) ORDER BY ts",
    )
    assert found[0][:2] == ("worker", "io")
    assert found[1:] == [(None, None, 1 << 40), (None, None, 1 << 41)]


def test_invalid_utf8_is_mended():
    recording = b'[{"ph": "i", "ts": 1, "tid": 1, "name": "a\xff\\u00e9\\ud83d\\ude00"}]'
    assert query(recording, "SELECT hex(name) FROM slice") == [("61EFBFBDC3A9F09F9880",)]


def test_begins_and_ends_merge_their_args():
    recording = document(
        event("B", "a", 1, tts=10, args={"x": 1, "y": 1}),
        event("E", None, 4, tts=12, args={"y": 2}),
        event("B", None, 5),
    )
    assert query(
        recording,
        "SELECT name, dur, thread_dur, extract_arg(arg_set_id, 'args.x'), "
        "extract_arg(arg_set_id, 'args.y') FROM slice",
    ) == [("a", 3000, 2000, 1, 2), ("[No name]", -1, None, None, None)]


def test_the_longer_of_two_that_begin_together_is_the_parent():
    assert query(document(complete("inner", 1, 1), complete("outer", 1, 9)), SLICES) == [
        ("outer", 1000, 9000, 0),
        ("inner", 1000, 1000, 1),
    ]


def test_a_slice_that_straddles_another_goes_on_an_overflow_track():
    recording = document(complete("a", 0, 10), complete("b", 5, 10))
    assert query(
        recording, "SELECT s.name, type FROM slice s JOIN thread_track t ON t.id = track_id"
    ) == [("a", "thread_execution"), ("b", "thread_overlapping_slice")]
    assert problems(recording) == {"slice_spill_overlapping_complete_event": 1}


def test_instants_by_scope():
    recording = document(event("i", "t", 1), event("I", "p", 2, s="p"), event("R", "g", 3, s="g"))
    assert query(
        recording, "SELECT type FROM slice JOIN track t ON t.id = track_id ORDER BY ts"
    ) == [
        ("thread_execution",),
        ("chrome_process_instant",),
        ("legacy_chrome_global_instants",),
    ]


def test_async_events_pair_by_id():
    recording = document(
        event("b", "load", 1, id="0x1"),
        event("b", "load", 2, id2={"local": 2}),
        event("n", "step", 3, id="0x1"),
        event("e", "load", 4, id="0x1", tid=9),
        event("e", "load", 8, id2={"local": 2}),
    )
    assert query(recording, SLICES) == [
        ("load", 1000, 3000, 0),
        ("load", 2000, 6000, 0),
        ("step", 3000, 0, 1),
    ]


def test_flow_events():
    recording = document(
        complete("a", 0, 5),
        event("s", "f", 1, id=1),
        complete("b", 10, 5, tid=3),
        event("t", "f", 11, tid=3, id=1),
        event("f", "f", 19, id=1),
        complete("c", 20, 5),
        complete("d", 30, 1, bind_id="0xa", flow_out=True),
        complete("e", 40, 1, bind_id="0xa", flow_in=True),
    )
    assert query(recording, FLOWS + " ORDER BY 1") == [("a", "b"), ("b", "c"), ("d", "e")]


def test_counters():
    recording = document(
        event("C", "mem", 1, args={"used": 5, "free": "2.5"}),
        event("C", "mem", 2, id="7", args={"used": 6, "bad": []}),
    )
    assert query(
        recording,
        "SELECT name, "
        "value FROM counter JOIN process_counter_track t ON t.id = track_id ORDER BY 1",
    ) == [("mem free", 2.5), ("mem id: 7 used", 6.0), ("mem used", 5.0)]
    assert problems(recording) == {"json_parser_failure": 1}


def test_metadata():
    recording = document(
        thread_name("io", 1, 2),
        event("M", "process_name", None, args={"name": "app"}),
        event("M", "thread_sort_index", None, args={"sort_index": -3}),
        metadata={"os": "Linux", "cpus": 8},
    )
    assert query(
        recording,
        "SELECT process.name, thread.name, extract_arg(thread.arg_set_id, "
        "'thread_sort_index_hint'), "
        "extract_metadata('json_metadata.os'), extract_metadata('json_metadata.cpus') "
        "FROM thread JOIN process USING (upid) WHERE tid = 2",
    ) == [("app", "io", -3, "Linux", 8)]


def test_other_phases_are_kept():
    recording = document(event("O", "Layer", 1, id="0x9", args={"snapshot": {"w": 4}}))
    assert query(
        recording,
        "SELECT phase, name, source_id, extract_arg(arg_set_id, 'args.snapshot.w') "
        "FROM json_other_event",
    ) == [("O", "Layer", "0x9", 4)]


def test_thread_states():
    recording = document(event("T", "Running", 1, dur=2, args={"cpu": 3}))
    assert query(recording, "SELECT state, dur FROM thread_state") == [("Running", 2000)]
    assert query(recording, "SELECT cpu, dur FROM sched") == [(3, 2000)]


def test_system_trace_events_share_threads_with_the_json():
    lines = ["# tracer: nop"] + [
        f"  app-2 (    1) [000] .... {ts}: tracing_mark_write: {mark}"
        for ts, mark in [("0.000002", "B|1|kernel side"), ("0.000003", "E|1")]
    ]
    recording = document(complete("a", 1, 5), systemTraceEvents="\n".join(lines))
    assert query(recording, SLICES) == [("a", 1000, 5000, 0), ("kernel side", 2000, 1000, 1)]


def test_nested_args():
    text = '{"a": [{"b": -1}, null, [2.5]], "s\\n": "x1\\t", "t":true, "big":18446744073709551616}'
    assert query(with_args(text), ARGS) == [
        ("args.a[0].b", "args.a.b", "int", "-1"),
        ("args.a[2][0]", "args.a", "real", "2.5"),
        ("args.s\n", "args.s\n", "string", "x1\t"),
        ("args.t", "args.t", "bool", "true"),
        ("args.big", "args.big", "real", "1.84467440737096e+19"),
    ]


def test_args_without_values_make_no_set():
    assert query(with_args('{"a": [], "b": null}'), "SELECT arg_set_id FROM slice") == [(None,)]


def test_deeply_nested_args_are_left_out():
    recording = with_args('{"a": 1, "b": %s}' % ("[" * 5000 + "]" * 5000))
    assert query(recording, "SELECT extract_arg(arg_set_id, 'args.a') FROM slice") == [(1,)]


@pytest.mark.parametrize("width", [3, 200, 300])
def test_events_that_differ_only_in_numbers_keep_their_own(width):
    """Their args share their text; only so many numbers are taken out of it."""
    lists = [[n * 0.5, -n, *range(width), n * 10**12] for n in range(12)]
    recording = document(*(event("i", "n", 1, args={"s": "v2", "list": row}) for row in lists))
    assert query(
        recording,
        "SELECT coalesce(int_value, real_value, string_value) FROM slice "
        "JOIN args USING (arg_set_id) ORDER BY slice.id, args.id",
    ) == [(value,) for row in lists for value in ["v2", *row]]
    assert query(recording, "SELECT extract_arg(arg_set_id, 'args.list[1]') FROM slice") == [
        (row[1],) for row in lists
    ]
