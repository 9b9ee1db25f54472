"""What a trace-event file holds besides slices, and what becomes of one that is damaged."""

import gzip
import json
import os

import pytest
from shell import needs_posix, query, quote, rows, save
from traces.chrome_json import complete, document, event, thread_name

WARNINGS = "SELECT name, value FROM stats WHERE value AND name IN (SELECT name FROM trace_warnings)"
STACKS = "SELECT ts, tid, callsite_text(callsite_id) FROM cpu_profiling_samples ORDER BY ts"
FRAMES = {
    "1": {"name": "top"},
    "2": {"name": "draw", "category": "js", "parent": 1},
    "loop": {"name": "loop", "parent": "loop"},
}


def test_times_are_exact_and_may_be_negative():
    recording = """[{"ph": "X", "name": "a", "ts": 1715000000123456.130, "dur": 1.2},
                    {"ph": "X", "name": "b", "ts": -1891000, "dur": 5, "tts": NaN}]"""
    assert query(recording, "SELECT ts, dur FROM slice") == [
        (-1891000000, 5000),
        (1715000000123456130, 1200),
    ]


@pytest.mark.parametrize("ts", ["NaN", "null", '"soon"'])
def test_an_event_without_a_time_is_kept(ts):
    recording = '[{"ph": "X", "name": "a", "dur": 1, "args": {"n": 4}, "ts": %s}]' % ts
    assert query(
        recording, "SELECT ts, name, extract_arg(arg_set_id, 'args.n') FROM json_other_event"
    ) == [(None, "a", 4)]
    assert query(recording, WARNINGS) == [("json_tokenizer_failure", 1)]


@pytest.mark.parametrize("separator", [",", ",\n"])
@pytest.mark.parametrize("where", ["name", "args"])
@pytest.mark.parametrize("bad", [{0}, {4}, {1, 3}, {1, 2}], ids=str)
def test_a_stray_quote_costs_one_event(bad, where, separator):
    events = [complete("op", n, 1, args={"text": "x"}) for n in range(5)]
    for n in bad:
        events[n][where] = "7@ panel" if where == "name" else {"text": "7@ panel"}
    text = separator.join(map(json.dumps, events)).replace("@", '"')
    recording = '{"traceEvents": [%s], "rank": 3}' % text
    assert query(recording, "SELECT ts / 1000 FROM slice") == [
        (n,) for n in range(5) if n not in bad
    ]
    assert query(recording, WARNINGS) == [("json_tokenizer_failure", len(bad))]
    assert query(recording, "SELECT extract_metadata('json.rank')") == [(3,)]


def test_bad_args_cost_only_themselves():
    recording = '[{"ph": "X", "ts": 1, "dur": 1, "args": {"a": 1, "b": undefined}}]'
    assert query(recording, "SELECT extract_arg(arg_set_id, 'args.a') FROM slice") == [(1,)]
    assert query(recording, WARNINGS) == [("json_args_failure", 1)]


@needs_posix
def test_any_number_of_threads_gives_the_same_rows():
    """Args that look like events mislead the guess of where a thread may start."""
    decoys = [{"ph": "X", "ts": 0, "dur": 1}] * 20
    lines = [
        json.dumps(complete(f"n{n % 50}", n, 1, args={"n": n, "list": decoys * (n % 2)}))
        for n in range(5000)
    ]
    lines[1234] = '{"ph": "X", "name": "7" panel"}'
    recording = '{"traceEvents": [%s], "later": [%s]}' % (",\n".join(lines), ",\n".join(lines[:99]))
    select = "SELECT id, name, extract_arg(arg_set_id, 'args.n') FROM slice"
    kept = [n for n in range(5000) if n != 1234]
    cores = os.sched_getaffinity(0)
    for allowed in ({min(cores)}, cores):
        os.sched_setaffinity(0, allowed)
        try:
            assert query(recording, select) == [(i, f"n{n % 50}", n) for i, n in enumerate(kept)]
        finally:
            os.sched_setaffinity(0, cores)


def test_a_long_array_reads_alike_from_a_file_a_blob_and_a_compressed_file():
    events = [complete("n", n, 1, args={"text": "x" * (n % 400)}) for n in range(4000)]
    recording = document(*events).rstrip(b"}") + b', "rank": 3}'
    select = "SELECT count(*), sum(ts), extract_metadata('json.rank') FROM slice"
    for source in (recording, gzip.compress(recording, 1, mtime=0)):
        blob = f"SELECT perfetto_load(readfile({quote(save(source))}));"
        assert query(source, select) == rows(select, blob) == [(4000, 7998000000, 3)]


def test_counter_ids():
    ids = [{"id": 1}, {"id": "1b"}, {"id2": {"local": "0x3"}}]
    recording = document(*(event("C", "n", 1, args={"v": 1}, **id) for id in ids))
    assert query(recording, "SELECT name FROM counter_track") == [
        ("n id: 1 v",),
        ("n id: 1b v",),
        ("n id: 0x3 v",),
    ]


def test_thread_0_is_not_the_main_thread_if_both_have_slices():
    recording = document(complete("a", 0, 5, tid=0), complete("b", 1, 1, tid=1))
    assert query(recording, "SELECT tid, pid, depth FROM thread_slice") == [(0, 1, 0), (1, 1, 0)]


def test_metadata_as_bazel_and_clang_write_it():
    recording = document(
        thread_name("", 1, 2), event("M", "thread_sort_index", None, args={"sort_index": "4"})
    )
    assert query(recording, "SELECT value FROM stats WHERE name = 'json_parser_failure'") == [(0,)]
    select = "SELECT extract_arg(arg_set_id, 'thread_sort_index_hint') FROM thread WHERE tid = 2"
    assert query(recording, select) == [(4,)]


def test_other_members_are_metadata():
    recording = document(
        complete("a", 2, 1),
        distributedInfo={"rank": 3, "pg_config": [{"size": 8}]},
        baseTimeNanoseconds=1735689600_000_000_000,
    )
    assert query(
        recording,
        """SELECT extract_metadata('json.distributedInfo.rank'), abs_time_str(ts),
                  extract_metadata('json.distributedInfo.pg_config') ->> '$[0].size' FROM slice""",
    ) == [(3, "2025-01-01T00:00:00.000002000", 8)]


@pytest.mark.parametrize(
    "recording, warning",
    [
        (document(), "trace_has_no_events"),
        (
            document(complete("a", 1, 1), systemTraceEvents={"name": "ETW"}),
            "json_member_unread:systemTraceEvents",
        ),
        (document(complete("a", 1, 1, sf=2)), "json_event_stack_unread"),
    ],
    ids=range(3),
)
def test_what_is_not_read_is_reported(recording, warning):
    assert query(recording, WARNINGS) == [(warning, 1)]


def test_samples():
    recording = document(
        complete("a", 0, 9),
        event("P", "", 3, sf="loop"),
        event("P", "", 4, stack=["0x1", "0x2"]),
        samples=[{"ts": "2", "tid": "2", "sf": "2"}, {"ts": 1, "tid": 2, "sf": 1}],
        stackFrames=FRAMES,
    )
    assert query(recording, STACKS) == [
        (1000, 2, "top"),
        (2000, 2, "top > draw"),
        (3000, 2, "loop"),
        (4000, 2, "0x1 > 0x2"),
    ]


def test_a_sample_counts_for_its_weight():
    samples = [
        {"ts": n, "tid": 2, "sf": n, "name": "cycles", "weight": weight}
        for n, weight in [(1, "10"), (2, 30)]
    ]
    assert query(
        document(samples=samples, stackFrames=FRAMES),
        "SELECT name, self_pct FROM cpu_profile_top_functions ORDER BY 1",
    ) == [("draw", 75), ("top", 25)]


def test_an_array_or_object_reads_as_json():
    """Args of one shape are stored otherwise once they prove common."""
    for count in (1, 12):
        values = [{"dims": [[n, -2.5], [], None, "0"], "none": []} for n in range(count)]
        recording = document(*(event("i", "n", 1, args={"id": 9, "in": v}) for v in values))
        found = query(
            recording,
            """SELECT extract_arg(arg_set_id, 'args.in'), extract_arg(arg_set_id, 'args.in.none'),
                      extract_arg(arg_set_id, 'args.in.dims[0]') FROM slice""",
        )
        assert [tuple(map(json.loads, row)) for row in found] == [
            (value, [], value["dims"][0]) for value in values
        ]


def test_args_with_a_stray_backslash_keep_what_came_before():
    text = '[{"ph":"i","ts":1,"tid":1,"name":"n","args":{"a":1,\\" 5 }}]'
    assert query(text, "SELECT name, extract_arg(arg_set_id, 'args.a') FROM slice") == [("n", 1)]
