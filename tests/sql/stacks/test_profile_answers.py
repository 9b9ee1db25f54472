"""The cpu_profile_* tables, and the aggregates that draw and export call stacks."""

import gzip
from xml.etree import ElementTree

import pytest
from shell import SqlError, load, query
from traces.ftrace import bundle, event, mark, process_tree, switch
from traces.profiles import CPU_CLOCK, Profiler, perf_samples
from traces.proto import message, trace

SVG = "{http://www.w3.org/2000/svg}"


def scheduled(**timebase):
    """From 1000 to 1100: thread 11 runs for 30, and then thread 20 for 10."""
    perf = Profiler()
    return trace(
        process_tree(1000, [(10, 1, "server"), (20, 1, "cron")], [(11, 10, "worker")]),
        bundle(
            0,
            event(1000, 0, "cpu_frequency", state=500, cpu_id=0),
            switch(1000, 0, 11),
            mark(1001, 11, "B|10|request"),
            mark(1010, 11, "B|10|parse"),
            mark(1020, 11, "E|10"),
            event(1020, 0, "cpu_frequency", state=900, cpu_id=0),
            mark(1029, 11, "E|10"),
            switch(1030, 11, 20),
            switch(1040, 20, 0),
            switch(1100, 0, 11),
        ),
        perf.start_perf(**timebase),
        perf.sample(1005, "main;walk;walk", 10, 11),
        perf.sample(1015, "main;walk;walk", 10, 11),
        perf.sample(1025, "main;walk;read@/kernel", 10, 11),
        perf.sample(1035, "main", 20, 20),
    )


BY_TIME = scheduled(counter_4=CPU_CLOCK, period_1=10)
USAGE = "timebase, samples, sample_pct, kernel_pct, user_pct, cpu_pct, sched_cpu_pct"


def test_cpu_use_by_process_and_thread():
    assert query(BY_TIME, f"SELECT process_name, {USAGE} FROM cpu_profile_by_process") == [
        ("server", "cpu-clock", 3, 75, 25, 50, 30, 30),
        ("cron", "cpu-clock", 1, 25, 0, 25, 10, 10),
    ]
    assert query(BY_TIME, f"SELECT tid, {USAGE} FROM cpu_profile_by_thread(1020, 40)") == [
        (11, "cpu-clock", 1, 50, 50, 0, 25, 25),
        (20, "cpu-clock", 1, 50, 0, 50, 25, 25),
    ]


def test_cpu_percent_needs_sampling_by_time():
    by_switch = scheduled(tracepoint_3=message(name_1="sched:sched_switch"), period_1=1)
    assert query(by_switch, f"SELECT {USAGE} FROM cpu_profile_by_process LIMIT 1") == [
        ("sched:sched_switch", 3, 75, 25, 50, None, 30)
    ]


def test_top_functions_count_recursion_once():
    columns = "name, in_kernel, self, total, self_pct, total_pct"
    assert query(BY_TIME, f"SELECT {columns} FROM cpu_profile_top_functions") == [
        ("walk", 0, 2, 3, 50, 75),
        ("main", 0, 1, 4, 25, 100),
        ("read", 1, 1, 1, 25, 25),
    ]
    assert (
        query(
            BY_TIME,
            """SELECT f.name, total FROM process p, cpu_profile_top_functions(NULL, NULL, p.upid) f
           WHERE pid = 20""",
        )
        == [("main", 1)]
    )


def test_top_stacks():
    assert query(BY_TIME, "SELECT stack, weight, pct FROM cpu_profile_top_stacks") == [
        ("main > walk > walk", 2, 50),
        ("main", 1, 25),
        ("main > walk > read", 1, 25),
    ]
    assert query(BY_TIME, "SELECT stack FROM cpu_profile_top_stacks(1035)") == [("main",)]
    assert query(BY_TIME, "SELECT stack FROM cpu_profile_top_stacks(1030, 5)") == []


def test_each_sample_with_its_state_frequency_and_slice():
    columns = "ts, function_name, state, freq_khz, slice_name"
    assert query(BY_TIME, f"SELECT {columns} FROM cpu_profile_sample_context") == [
        (1005, "walk", "Running", 500, "request"),
        (1015, "walk", "Running", 500, "parse"),
        (1025, "read", "Running", 900, "request"),
        (1035, "main", "Running", 900, None),
    ]


@pytest.mark.parametrize(
    "select, reason",
    [
        ("* FROM cpu_profile_by_thread('soon')", "ts must be a number"),
        ("* FROM cpu_profile_top_stacks(0, -5)", "dur must not be negative"),
        ("callsite_text(99)", "99 is not an id in stack_profile_callsite"),
        ("flamegraph_svg(0, 'heavy')", "the weight must be a number"),
        ("tree_flamegraph_svg(1, 1, 'loop', 1)", "cycle"),
    ],
)
def test_bad_arguments_are_named(select, reason):
    with pytest.raises(SqlError, match=reason):
        query(BY_TIME, f"SELECT {select}")


def test_callsite_text_of_another_trace():
    other = load(trace(*perf_samples("start;loop")), "b")
    select = "SELECT callsite_text(callsite_id, '/', 'b'), callsite_text(NULL) FROM b.perf_sample"
    assert query(BY_TIME, select, other) == [("start/loop", None)]


def boxes(recording, select):
    """Each frame's tooltip, with its left edge, its width, and whether it is blue."""
    [(svg,)] = query(recording, select)
    found = {}
    for box in ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}svg"):
        red, _, blue = bytes.fromhex(box.find(f"{SVG}rect").get("fill")[1:])
        found[box.findtext(f"{SVG}title")] = (box.get("x"), box.get("width"), blue > red + 50)
    return found


def test_flamegraph():
    assert boxes(BY_TIME, "SELECT flamegraph_svg(callsite_id) FROM perf_sample") == {
        "all (4 samples, 100%)": ("0", "1180", False),
        "main (4 samples, 100%)": ("0", "1180", False),
        "walk (3 samples, 75%)": ("0", "885", False),
        "read (1 samples, 25%)": ("0", "295", True),
        "walk (2 samples, 50%)": ("295", "590", False),
    }
    weighted = "SELECT flamegraph_svg(callsite_id, 1.5, 'ms') FROM perf_sample WHERE ts > 1030"
    assert list(boxes(BY_TIME, weighted)) == ["all (1.5 ms, 100%)", "main (1.5 ms, 100%)"]
    assert len(boxes(BY_TIME, "SELECT flamegraph_svg(callsite_id) FROM perf_sample WHERE 0")) == 1


def test_a_deep_stack_does_not_move_the_root_of_a_flamegraph():
    recording = trace(*perf_samples("main" + ";walk" * 99))
    [(svg,)] = query(recording, "SELECT flamegraph_svg(callsite_id) FROM perf_sample")
    tops = [int(box.get("y")) for box in ElementTree.fromstring(svg).iterfind(f"{SVG}g/{SVG}svg")]
    assert tops == [17 * row for row in range(101)]


def test_names_stay_text_in_a_flamegraph():
    name = '</title><script>f("&")</script>]]>'
    recording = trace(*perf_samples(name + "\x01"))
    assert list(boxes(recording, "SELECT flamegraph_svg(callsite_id) FROM perf_sample")) == [
        "all (1 samples, 100%)",
        name + "\ufffd (1 samples, 100%)",
    ]


def test_flamegraph_of_any_tree():
    select = """SELECT tree_flamegraph_svg(column1, column2, column3, column4, 'bytes')
                FROM (VALUES (2, 1, 'leaf', 1), (1, NULL, 'root', 3))"""
    assert list(boxes(None, select))[1:] == ["root (4 bytes, 100%)", "leaf (1 bytes, 25%)"]


def test_folded_stacks():
    assert query(BY_TIME, "SELECT folded_stacks(callsite_id, 2) FROM perf_sample") == [
        ("main 2\nmain;walk;read_[k] 2\nmain;walk;walk 4\n",)
    ]


def test_a_pprof_profile_loads_again():
    [(digits,)] = query(BY_TIME, "SELECT hex(pprof_profile(callsite_id, 5, 'ms')) FROM perf_sample")
    profile = gzip.decompress(bytes.fromhex(digits))
    assert query(profile, "SELECT sample_type_unit FROM aggregate_profile") == [("ms",)]
    assert query(profile, "SELECT stack, weight FROM cpu_profile_top_stacks") == [
        ("main > walk > walk", 10),
        ("main", 5),
        ("main > walk > read", 5),
    ]


def test_stacks_built_in_sql_become_a_profile():
    def profile(stack, measures=""):
        select = f"SELECT hex(experimental_profile({stack}{measures})) FROM perf_sample"
        [(digits,)] = query(BY_TIME, select + " WHERE ts < 1020")
        top = "SELECT measure, stack, weight FROM cpu_profile_top_stacks"
        return query(bytes.fromhex(digits), top)

    callsite = "cat_stacks('server', NULL, stack_from_stack_profile_callsite(callsite_id))"
    assert profile(callsite) == [("samples", "server > main > walk > walk", 2)]
    frame = "cat_stacks(stack_from_stack_profile_frame(0), 'leaf')"
    assert profile(frame, ", 'late', 'ns', ts - 1000") == [("late", "main > leaf", 20)]


def test_a_window_of_one_thread():
    select = """SELECT samples, cpu_pct, sched_cpu_pct
                FROM thread t, cpu_profile_by_thread(1012, 4, NULL, t.utid) WHERE t.tid = 11"""
    assert query(BY_TIME, select) == [(1, 100, 100)]
    assert query(BY_TIME, "SELECT slice_name FROM cpu_profile_sample_context(1012, 4)") == [
        ("parse",)
    ]


def test_stacks_keep_the_trace_that_they_are_given():
    other = load(trace(*perf_samples("start;loop")), "b")
    stack = "stack_from_stack_profile_callsite(callsite_id, 'b')"
    select = f"SELECT hex(experimental_profile({stack})) FROM b.perf_sample, trace.trace_bounds"
    [(digits,)] = query(BY_TIME, select, other)
    top = "SELECT stack FROM cpu_profile_top_stacks"
    assert query(bytes.fromhex(digits), top) == [("start > loop",)]
    mixed = "SELECT folded_stacks(0, 1, column1) FROM (VALUES ('trace'), ('b'))"
    with pytest.raises(SqlError, match="several traces"):
        query(BY_TIME, mixed, other)
