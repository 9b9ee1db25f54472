"""The profiles of V8 and Firefox, pprof and folded stacks."""

import gzip
import json

import pytest
from shell import SqlError, query
from traces.profiles import pprof
from traces.proto import message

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


def warnings(recording):
    return [name for (name,) in query(recording, "SELECT name FROM trace_warnings")]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("memcpy 10\nstrlen 5\n", [("memcpy", 10), ("strlen", 5)]),
        ("a;grow 5\na;shrink -2\n", [("a > grow", 5), ("a > shrink", -2)]),
        ("# by a tool; version 2\n#run;step 3\n", [("#run > step", 3)]),
        ("a;worker 1 30\na;b 2\n", [("a > worker 1", 30), ("a > b", 2)]),
        ("a;b 1\n 4\n", [("a > b", 1), (None, 4)]),
    ],
)
def test_lines_of_folded_stacks(text, expected):
    assert [row[2:] for row in query(text, TOTALS)] == expected
    assert warnings(text) == []


def test_folded_stacks_with_two_counts():
    assert query("a;b 10 30\na;c 0 7\n", TOTALS) == [
        ("before", "count", "a > b", 10),
        ("after", "count", "a > b", 30),
        ("after", "count", "a > c", 7),
    ]


def test_a_very_long_folded_line():
    text = "recurse;" * 20_000 + "leaf 3\n"
    assert query(text, "SELECT max(depth) FROM stack_profile_callsite") == [(20_000,)]
    assert query(text, "SELECT folded_stacks(callsite_id) FROM aggregate_sample") == [(text,)]


def test_pprof_labels_system_names_and_samples_with_no_location():
    labels = [message(key_1=3, str_2=4), message(key_1=5, num_3=64, unit_4=5)]
    profile = message(
        sample_type_1=message(type_1=1, unit_2=5),
        sample_2=[message(location_1=1, value_2=3, label_3=labels), message(value_2=1)],
        location_4=message(id_1=1, line_4=message(function_1=1)),
        function_5=message(id_1=1, system_name_3=2),
        string_table_6=["", "space", "_Z4growv", "route", "/home", "bytes"],
        comment_13=4,
    )
    top = "SELECT name, self_pct FROM cpu_profile_top_functions"
    assert query(profile, top) == [("grow()", 75)]
    select = """SELECT value, extract_arg(arg_set_id, 'route'), extract_arg(arg_set_id, 'bytes')
                FROM aggregate_sample"""
    assert query(profile, select) == [(3, "/home", 64), (1, None, None)]
    assert query(profile, "SELECT extract_metadata('pprof_comment')") == [("/home",)]
    assert warnings(profile) == []
    assert warnings(profile + message(drop_frames_7=2)) == ["profile_part_not_read:drop_frames"]


def test_a_cut_pprof_keeps_its_samples():
    profile = pprof([("cpu", "nanoseconds")], {"main;parse": (20,), "main": (10,)})
    cut = profile[: profile.index(b"/bin/app")]
    assert query(cut, "SELECT sum(value) FROM aggregate_sample") == [(30,)]
    assert "trace_truncated" in warnings(cut)


@pytest.mark.parametrize(
    "profile",
    [
        pprof([("cpu", "nanoseconds")], {}),
        "main;idle 0\n",
        json.dumps({"nodes": V8_NODES, "samples": [], "timeDeltas": []}),
        json.dumps({"meta": META, "threads": []}),
    ],
)
def test_a_profile_without_samples_says_so(profile):
    assert "profile_without_samples" in warnings(profile)


def test_v8_functions_are_told_apart_by_where_they_are():
    def node(number, name, url, line, column):
        frame = {"functionName": name, "url": url, "lineNumber": line, "columnNumber": column}
        return {"id": number, "parent": 1, "callFrame": frame}

    nodes = [v8_node(1, "(root)"), node(2, "run", "a.js", 3, 0), node(3, "run", "b.js", 3, 0)]
    nodes += [node(4, "", "b.js", 0, 5), node(5, "", "b.js", 0, 9)]
    samples = [2] * 4 + [3] * 3 + [4] * 2 + [5]
    text = json.dumps({"nodes": nodes, "samples": samples, "timeDeltas": [1] * 10})
    top = "SELECT name, source_file, line_number, self FROM cpu_profile_top_functions WHERE self"
    assert query(text, top) == [
        ("run", "a.js", 4, 4),
        ("run", "b.js", 4, 3),
        ("(anonymous) b.js:1", "b.js", 1, 2),
        ("(anonymous) b.js:1", "b.js", 1, 1),
    ]


def test_v8_time_that_runs_backwards_is_counted_once():
    nodes = [v8_node(1, "run"), v8_node(2, "(idle)")]
    profile = {"nodes": nodes, "samples": [1, 1, 1, 2], "timeDeltas": [20, -10, 20, 10]}
    assert query(json.dumps(profile), "SELECT cpu_pct FROM cpu_profile_by_thread") == [(75,)]


def test_v8_chunks_belong_to_the_thread_that_began_the_profile():
    common = dict(ph="P", id="0x1", pid=1, ts=10)
    chunk = {"cpuProfile": {"nodes": V8_NODES, "samples": [2]}, "timeDeltas": [1]}
    events = [
        dict(common, name="Profile", tid=2, args={"data": {"startTime": 10}}),
        dict(common, name="ProfileChunk", tid=9, args={"data": chunk}),
    ]
    assert query(json.dumps(events), "SELECT tid FROM cpu_profiling_samples") == [(2,)]


def test_a_cut_cpuprofile_loads_up_to_the_cut():
    text = json.dumps({"nodes": V8_NODES, "startTime": 10, "samples": [2, 3], "timeDeltas": [1, 2]})
    assert query(text[:-3], SAMPLES) == V8_SAMPLES[:1]
    assert "trace_truncated" in warnings(text[:-3])
    before_times = text[: text.index("timeDeltas")]
    assert query(before_times, "SELECT sum(value) FROM aggregate_sample") == [(2,)]


@pytest.mark.parametrize(
    "other", [{"meta": {"page": 1}, "rows": []}, {"nodes": [{"functionName": "a lambda"}]}]
)
def test_other_json_is_not_taken_for_a_profile(other):
    try:
        kind = query(json.dumps(other), "SELECT extract_metadata('trace_type')")
    except SqlError as error:
        assert "Firefox" not in str(error) and "V8" not in str(error)
    else:
        assert kind == [("json",)]


def firefox(meta=(), libs=(), **thread):
    thread = {**THREAD, **TABLES, "stringArray": STRINGS, **thread}
    return json.dumps({"meta": {**META, **dict(meta)}, "libs": libs, "threads": [thread]})


def test_firefox_prefix_offsets_and_process_names():
    text = firefox(stackTable={"frame": [0, 1], "prefixOffset": [0, 1]}, processName="browser")
    assert query(text, SAMPLES) == [(1_000_000, "main"), (3_500_000, "main > paint")]
    assert query(text, "SELECT process_name FROM cpu_profile_by_process") == [("browser",)]
    assert warnings(text) == []


def test_firefox_weights():
    samples = {"stack": [0, 1], "time": [1, 10], "weight": [1, 9], "weightType": "samples"}
    text = firefox(samples=samples)
    top = "SELECT measure, name, self, unit FROM cpu_profile_top_functions LIMIT 1"
    assert query(text, top) == [("wall-clock", "paint", 9, "samples")]
    assert query(text, "SELECT samples, cpu_pct FROM cpu_profile_by_thread") == [(10, 100)]
    assert query(text, "SELECT self_count FROM cpu_profiling_summary_tree") == [(1,), (9,)]
    traced = firefox(samples={**samples, "weight": [0.25, 1.5], "weightType": "tracing-ms"})
    assert query(traced, top) == [("tracing-ms", "paint", 1.5, "ms")]
    allocated = firefox(nativeAllocations={"stack": [1, 1], "time": [1, 2], "weight": [64, -16]})
    assert query(allocated, TOTALS) == [
        ("native_allocations", "bytes", "main > paint", 64),
        ("native_allocations", "bytes", "main > paint", -16),
    ]


def test_firefox_idle_samples_use_no_cpu():
    categories = [{"name": "Idle", "color": "transparent"}]
    text = firefox(
        {"categories": categories},
        frameTable={"func": [1, 0], "category": [None, 0]},
        samples={"stack": [0, 1, 1, 1], "time": [1, 2, 3, 4]},
    )
    assert query(text, "SELECT cpu_pct FROM cpu_profile_by_thread") == [(25,)]


FRAMES = """SELECT f.name, m.name, build_id, rel_pc FROM stack_profile_frame f
            JOIN stack_profile_mapping m ON m.id = f.mapping ORDER BY f.id"""
LIBS = [{"name": "a.so", "path": "/lib/a.so", "codeId": "aa"}, {"name": "b.so", "breakpadId": "B0"}]


@pytest.mark.parametrize(
    "tables",
    [
        {"funcTable": {"name": [0, 0], "resource": [1, 0]}, "resourceTable": {"lib": [0, 1]}},
        {"funcTable": {"name": [0, 0]}, "frameTable": {"func": [1, 0], "lib": [0, 1]}},
    ],
)
def test_firefox_frames_are_in_their_libraries(tables):
    text = firefox(libs=LIBS, stringArray=["0x10", "", "Reflow"], **tables)
    assert query(text, FRAMES) == [("0x10", "/lib/a.so", "aa", 16), ("0x10", "b.so", "B0", 16)]


def test_firefox_locations_in_the_browsers_own_layout():
    thread = {**RAW_THREAD, "stringTable": ["0x7010", "draw (https://a.test/b.js:12:5)[3]", "m"]}
    libs = [{**LIBS[0], "start": 0x7000, "end": 0x8000, "offset": 0x100}]
    text = json.dumps({"meta": META, "libs": libs, "threads": [thread]})
    assert query(text, FRAMES)[0] == ("0x110", "/lib/a.so", "aa", 0x110)
    draw = "SELECT source_file, line_number FROM cpu_profile_top_functions WHERE name = 'draw'"
    assert query(text, draw) == [("https://a.test/b.js", 12)]


def test_firefox_markers_spell_out_their_strings_and_may_overlap():
    schema = [{"name": "Text", "fields": [{"key": "name", "format": "unique-string"}]}]
    data = [{"type": "Text", "name": 1, "n": 1}, {"type": "Other", "name": 1, "n": 2}]
    markers = {"name": [2, 2], "startTime": [1, 2], "endTime": [3, 4], "phase": [1, 1]}
    text = firefox({"markerSchema": schema}, markers={**markers, "data": data})
    select = "SELECT extract_arg(arg_set_id, 'data.name'), extract_arg(arg_set_id, 'data.n')"
    assert query(text, select + " FROM slice") == [("paint", 1), (1, 2)]


def test_firefox_counters_are_running_totals():
    counter = {"name": "malloc", "pid": "7", "samples": {"time": [1, 2], "count": [100, -30]}}
    text = json.dumps({**json.loads(firefox()), "counters": [counter]})
    select = """SELECT pid, t.name, value FROM counter
                JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)"""
    assert query(text, select) == [(7, "malloc", 100), (7, "malloc", 70)]


def test_firefox_ids_that_are_reused_or_are_not_numbers_stay_apart():
    profile = json.loads(firefox())
    ids = [("7", 7), ("7.1", "7.1"), ("gpu", "queue a"), ("gpu", "queue b")]
    profile["threads"] = [{**profile["threads"][0], "pid": p, "tid": t} for p, t in ids]
    select = "SELECT count(DISTINCT upid), count(*) FROM cpu_profile_by_thread"
    assert query(json.dumps(profile), select) == [(3, 4)]


def test_a_cut_or_damaged_firefox_profile_is_never_silent():
    text = firefox()
    cut = text[: text.index('"paint"')]
    assert query(cut, SAMPLES) == [(1_000_000, "main"), (3_500_000, "main > [gecko]")]
    assert "trace_truncated" in warnings(cut)
    for damaged in (text.replace("[1, 2, 3.5]", "[1, \0\0\0\0]"), text.replace("Reflow", "\0\0")):
        assert "trace_corrupt" in warnings(damaged)
    orphan = firefox(stackTable={"frame": [0, 1], "prefixOffset": [0, 5]})
    assert query(orphan, SAMPLES) == [(1_000_000, "main"), (3_500_000, None)]
    assert warnings(orphan) == ["profile_malformed_entry"]
