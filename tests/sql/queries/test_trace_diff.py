"""trace_diff, trace_totals and flamegraph_diff_svg."""

import json
import re

import pytest
from shell import SqlError, load, rows
from traces.ftrace import bundle, event, mark, process_tree
from traces.heap import Heap, allocation_profile, coarse_clock
from traces.profiles import CPU_CLOCK, Profiler, pprof
from traces.proto import trace
from traces.sample_android import PACKAGE, launch


def compare(before, after, select):
    return rows(select, load(before, "before") + load(after, 'the "after"'))


def diff(before, after, kind, columns="name, before, after, delta, change"):
    select = f"""SELECT {columns} FROM trace_diff('before', 'the "after"') WHERE kind = '{kind}'"""
    return compare(before, after, select)


def run(pid, frame, step, step_dur):
    def switch(ts, prev, next):
        names = dict(prev_comm=f"binder:{prev}_1", next_comm=f"binder:{next}_1")
        return event(ts, prev, "sched_switch", prev_pid=prev, next_pid=next, **names)

    return trace(
        process_tree(1, [(pid, 1, "app")], []),
        bundle(
            0,
            switch(100, 0, pid),
            mark(100, pid, f"B|{pid}|Choreographer#doFrame {frame}"),
            mark(110, pid, f"B|{pid}|{step}"),
            mark(110 + step_dur, pid, f"E|{pid}"),
            mark(120 + step_dur, pid, f"E|{pid}"),
            switch(120 + step_dur, pid, 0),
            switch(900, 0, 0),
        ),
    )


OLD, NEW = run(10, 111, "layout", 30), run(50, 222, "inflate", 80)


def test_slices_are_matched_by_name_without_their_ids():
    assert diff(OLD, NEW, "slice") == [
        ("inflate", None, 80, 80, "new"),
        ("Choreographer#doFrame <num>", 50, 100, 50, "more"),
        ("layout", 30, None, -30, "gone"),
    ]
    columns = "name, delta, delta_pct, change, unit, before_count, after_count"
    assert diff(OLD, NEW, "slice_self", columns)[1:] == [
        ("layout", -30, -100, "gone", "ns", 1, None),
        ("Choreographer#doFrame <num>", 0, 0, "same", "ns", 1, 1),
    ]


def test_cpu_is_matched_by_name_not_by_pid():
    assert diff(OLD, NEW, "process_cpu") == [("app", 50, 100, 50, "more")]
    assert diff(OLD, NEW, "thread_cpu") == [("app / binder", 50, 100, 50, "more")]


def sampled(period, *stacks):
    perf = Profiler()
    start = perf.start_perf(counter_4=CPU_CLOCK, period_1=period)
    return trace(start, *(perf.sample(period * i, stack) for i, stack in enumerate(stacks, 1)))


SLOW_RATE = sampled(20, "main;parse", "main;old")
FAST_RATE = sampled(10, *["main;parse"] * 3, "main;new")


def test_functions_are_compared_by_period_whatever_the_rate():
    assert diff(SLOW_RATE, FAST_RATE, "function", "name, delta, unit, measure") == [
        ("old", -20, "ns", "cpu-clock"),
        ("new", 10, "ns", "cpu-clock"),
        ("parse", 10, "ns", "cpu-clock"),
    ]
    assert ("main", 40, 40, 0, "same") in diff(SLOW_RATE, FAST_RATE, "function_total")
    assert diff(SLOW_RATE, FAST_RATE, "process_cpu") == [("[unnamed]", 40, 40, 0, "same")]


def test_gpu_kernels():
    def kernels(*durations):
        common = dict(ph="X", cat="kernel", name="gemm", pid=0, tid=7, args={"stream": 7})
        return json.dumps([dict(common, ts=100 * i, dur=dur) for i, dur in enumerate(durations)])

    assert diff(kernels(5, 6), kernels(4), "gpu_kernel") == [("gemm", 11000, 4000, -7000, "less")]


def test_startups():
    assert diff(launch(), OLD, "startup", "name, measure, before, change") == [
        (PACKAGE, "cold", 500_000_000, "gone")
    ]


def test_java_heaps_by_reachable_class():
    def dump(kept):
        heap = Heap()
        heap.new("Bitmap", 100)
        for _ in range(kept):
            heap.root(heap.new("Bitmap", 100))
        return trace(*heap.packets())

    columns = "name, delta, before_count, after_count"
    assert diff(dump(1), dump(3), "heap_class", columns)[0] == ("Bitmap", 200, 1, 3)


def test_native_memory_by_caller():
    def leaked(size):
        return trace(coarse_clock(), allocation_profile(9, {"main;load;malloc": (3, size, 1, 50)}))

    assert diff(leaked(150), leaked(450), "allocation") == [("load", 100, 400, 300, "more")]
    assert tooltips(leaked(150), leaked(450))[0][0] == "all (100 → 400 bytes, +300%)"


def test_one_traces_totals():
    select = "SELECT name, value, count FROM before.trace_totals WHERE kind = 'slice' ORDER BY 2"
    assert compare(OLD, NEW, select)[0] == ("layout", 30, 1)


def test_only_ids_are_taken_out_of_names():
    names = ["conv2d", "conv3d", "Step#5", "Step#6", "pass 1", "due in 12.5ms at 0x7f3a"]
    events = json.dumps([dict(ph="X", name=name, ts=i, dur=1) for i, name in enumerate(names)])
    assert sorted(diff(events, events, "slice", "name, after_count")) == [
        ("Step#<num>", 2),
        ("conv2d", 1),
        ("conv3d", 1),
        ("due in <num>ms at <num>", 1),
        ("pass 1", 1),
    ]


def tooltips(before, after, more=""):
    select = f"""SELECT flamegraph_diff_svg('before', 'the "after"'{more})"""
    [(svg,)] = compare(before, after, select)
    return re.findall(r'<title>(.*?)</title><rect [^>]* fill="(.*?)"', svg)


def test_differential_flame_graph():
    assert tooltips(SLOW_RATE, FAST_RATE) == [
        ("all (40 → 40 ns, 0%)", "#d7dade"),
        ("main (40 → 40 ns, 0%)", "#d7dade"),
        ("new (0 → 10 ns, new)", "#fa695f"),
        ("old (20 → 0 ns, gone)", "#5fa0fa"),
        ("parse (20 → 30 ns, +50%)", "#e2b4b3"),
    ]
    measures = [("objects", "count"), ("space", "bytes")]
    first, second = pprof(measures, {"a": (1, 8)}), pprof(measures, {"a": (1, 6)})
    assert tooltips(first, second, ", 'space'")[1][0] == "a (8 → 6 bytes, -25%)"
    with pytest.raises(SqlError, match="no measure in common"):
        tooltips(first, SLOW_RATE)


@pytest.mark.parametrize("select", ["* FROM trace_diff({})", "flamegraph_diff_svg({})"])
def test_both_traces_must_be_attached(select):
    with pytest.raises(SqlError, match="typo"):
        compare(OLD, NEW, "SELECT " + select.format("'before', 'typo'"))
    with pytest.raises(SqlError, match="names of two traces"):
        compare(OLD, NEW, "SELECT " + select.format("NULL, 'before'"))
