"""The profiles of V8 and Firefox, pprof and folded stacks."""

import gzip
import json

import pytest
from shell import SqlError, query
from traces.profiles import pprof

SAMPLES = "SELECT ts, callsite_text(callsite_id) FROM cpu_profile_stack_sample"
TOTALS = """SELECT sample_type_type, sample_type_unit, callsite_text(callsite_id), value
            FROM aggregate_sample s JOIN aggregate_profile p ON p.id = aggregate_profile_id
            ORDER BY s.id"""


def v8_node(number, name, **links):
    return {"id": number, "callFrame": {"functionName": name, "url": "/src/app.js"}, **links}


V8_NODES = [v8_node(1, "(root)", children=[2]), v8_node(2, "run", children=[3]), v8_node(3, "")]
V8_SAMPLES = [(11_000, "(root) > run"), (13_000, "(root) > run > (anonymous) app.js")]


def test_cpuprofile_with_a_list_of_nodes():
    profile = {"nodes": V8_NODES, "startTime": 10, "samples": [2, 3], "timeDeltas": [1, 2]}
    assert query(json.dumps(profile), SAMPLES) == V8_SAMPLES


def test_cpuprofile_with_nested_nodes():
    leaf = {"functionName": "", "url": "/src/app.js", "children": [], "id": 3}
    run = {"functionName": "run", "children": [leaf], "id": 2}
    head = {"functionName": "(root)", "children": [run], "id": 1}
    profile = {"head": head, "startTime": 0, "samples": [2, 3], "timestamps": [11, 13]}
    assert query(json.dumps(profile), SAMPLES) == V8_SAMPLES


def test_cpuprofile_with_only_hit_counts():
    profile = {"nodes": [v8_node(1, "(root)", children=[2]), v8_node(2, "run", hitCount=4)]}
    assert query(json.dumps(profile), TOTALS) == [("samples", "count", "(root) > run", 4)]


def test_cpuprofile_whose_nodes_form_a_cycle():
    nodes = [v8_node(1, "ok"), v8_node(2, "a", parent=3), v8_node(3, "b", parent=2)]
    profile = {"nodes": nodes, "startTime": 0, "samples": [2, 1], "timeDeltas": [1, 1]}
    assert query(json.dumps(profile), SAMPLES) == [(2000, "ok")]


def test_profile_chunks_in_a_json_trace():
    def event(name, **data):
        return dict(name=name, ph="P", id="0x1", pid=1, tid=2, ts=10, args={"data": data})

    first = {"nodes": [v8_node(1, "(root)"), v8_node(2, "run", parent=1)], "samples": [2]}
    second = {"nodes": [v8_node(3, "", parent=2)], "samples": [3]}
    events = [
        event("Profile", startTime=10),
        event("ProfileChunk", cpuProfile=first, timeDeltas=[1]),
        event("ProfileChunk", cpuProfile=second, timeDeltas=[2]),
    ]
    assert query(json.dumps({"traceEvents": events}), SAMPLES) == V8_SAMPLES


STRINGS = ["main (in firefox)", "paint", "Reflow"]
META = {"interval": 1, "startTime": 100, "categories": [{"name": "Layout"}]}
STACKS = {"prefix": [None, 0], "frame": [0, 1]}
TABLES = {"frameTable": {"func": [1, 0]}, "funcTable": {"name": [1, 0]}, "stackTable": STACKS}
THREAD = {
    "name": "GeckoMain",
    "pid": "7",
    "tid": 8,
    "samples": {"stack": [0, None, 1], "time": [1, 2, 3.5]},
    "markers": {
        "name": [2, 2, 2],
        "startTime": [1, 4, None],
        "endTime": [3, None, 6],
        "phase": [1, 2, 3],
        "category": [0, 0, 0],
        "data": [{"nodes": 12}, None, None],
    },
}


def as_rows(columns):
    schema = {name: i for i, name in enumerate(columns)}
    return {"schema": schema, "data": list(zip(*columns.values()))}


RAW_THREAD = {
    **THREAD,
    "stringTable": STRINGS,
    "frameTable": as_rows({"line": [0, 0], "location": [0, 1]}),
    "stackTable": as_rows(STACKS),
    "samples": as_rows(THREAD["samples"]),
    "markers": as_rows(THREAD["markers"]),
}
DELTAS = {"samples": {"stack": [0, None, 1], "timeDeltas": [1, 1, 1.5]}}


@pytest.mark.parametrize(
    "profile",
    [
        {"threads": [RAW_THREAD]},
        {"threads": [{**THREAD, **TABLES, "stringArray": STRINGS}]},
        {"shared": {"stringArray": STRINGS}, "threads": [{**THREAD, **TABLES}]},
        {"threads": [{**THREAD, **DELTAS}], "shared": {"stringArray": STRINGS, **TABLES}},
    ],
)
def test_firefox_layouts(profile):
    text = json.dumps({"meta": META, **profile})
    assert query(text, SAMPLES) == [(1_000_000, "main"), (3_500_000, "main > paint")]
    assert query(text, "SELECT name FROM stack_profile_mapping") == [("firefox",), ("gecko",)]
    assert query(text, "SELECT pid, tid, thread_name FROM cpu_profile_by_thread") == [
        (7, 8, "GeckoMain")
    ]
    markers = "SELECT ts, dur, category, name, extract_arg(arg_set_id, 'data.nodes') FROM slice"
    assert query(text, markers) == [
        (1_000_000, 2_000_000, "Layout", "Reflow", 12),
        (4_000_000, 2_000_000, "Layout", "Reflow", None),
    ]


def test_firefox_child_processes_are_on_the_parents_clock():
    child = {"meta": {**META, "startTime": 110}, "threads": [RAW_THREAD]}
    text = json.dumps({"meta": META, "threads": [], "processes": [child]})
    assert query(text, SAMPLES) == [(11_000_000, "main"), (13_500_000, "main > paint")]


def test_firefox_cpu_time_is_used_where_it_was_measured():
    samples = {"stack": [0, 1], "time": [0, 10], "threadCPUDelta": [0, 2500]}
    thread = {"tid": 8, "stringArray": STRINGS, "samples": samples, **TABLES}
    profile = {"meta": {**META, "sampleUnits": {"threadCPUDelta": "µs"}}, "threads": [thread]}
    assert query(json.dumps(profile), "SELECT cpu_pct FROM cpu_profile_by_thread") == [(25,)]


@pytest.mark.parametrize("profile", [{"meta": META, "threads": [RAW_THREAD]}, {"nodes": V8_NODES}])
def test_json_profiles_that_are_cut_short_are_refused(profile):
    with pytest.raises(SqlError, match="at byte"):
        query(json.dumps(profile)[:-20], "SELECT 1")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pprof(pack):
    measures = [("samples", "count"), ("cpu", "nanoseconds")]
    profile = pack(pprof(measures, {"main;parse+peek": (2, 20), "main": (1, 10)}))
    assert query(profile, TOTALS) == [
        ("samples", "count", "main > parse > peek", 2),
        ("cpu", "nanoseconds", "main > parse > peek", 20),
        ("samples", "count", "main", 1),
        ("cpu", "nanoseconds", "main", 10),
    ]
    symbols = "SELECT name, source_file, line_number, inlined FROM stack_profile_symbol"
    assert query(profile, symbols) == [
        ("main", "app.go", 10, 0),
        ("peek", "app.go", 20, 1),
        ("parse", "app.go", 20, 0),
    ]
    top = "SELECT name, self, total FROM cpu_profile_top_functions WHERE measure = 'cpu'"
    assert query(profile, top) == [("peek", 20, 20), ("main", 10, 30), ("parse", 0, 20)]


FOLDED = "main;read file;vfs_read_[k] 3\nmain 2\n"


@pytest.mark.parametrize(
    "text",
    [
        FOLDED,
        FOLDED.rstrip(),
        "\ufeff" + FOLDED.replace("\n", "\r\n"),
        "# a comment\n\n" + FOLDED.replace(" 3", "\t3"),
        "Profile of the server\n" + FOLDED + "main;idle 0\n",
    ],
)
def test_folded_stacks(text):
    assert query(text, TOTALS) == [
        ("samples", "count", "main > read file > vfs_read_[k]", 3),
        ("samples", "count", "main", 2),
    ]
    kernel = "SELECT name FROM cpu_profile_top_functions WHERE in_kernel"
    assert query(text, kernel) == [("vfs_read_[k]",)]


def test_prose_is_not_folded_stacks():
    with pytest.raises(SqlError, match="not a trace in a known format"):
        query("Dear all; see page 3\nof the notes,\nand reply.\n", "SELECT 1")
