"""trace_overview."""

import pytest
from shell import query
from traces.android import Device
from traces.heap import Heap
from traces import sample_android, sample_cpu_profiles, sample_gpu, sample_memory

SAMPLES = {
    **sample_android.FILES,
    **sample_cpu_profiles.FILES,
    **sample_gpu.FILES,
    **sample_memory.FILES,
}


def test_the_busiest_processes_come_first():
    device = Device()
    device.process(10, "light")
    device.process(20, "heavy", threads={21: "helper"})
    device.states(10, {0: "Running", 100: "S"})
    device.states(20, {110: "Running", 200: "S"})
    device.states(21, {210: "Running", 280: "S"})
    assert query(
        device.trace(), "SELECT name, detail FROM trace_overview WHERE topic = 'busy process'"
    ) == [("heavy", "160 ns of CPU"), ("light", "100 ns of CPU")]


def test_a_cut_heap_dump():
    heap = Heap()
    heap.root(heap.new("app.Cache"))
    rows = query(heap.hprof()[:-3], "SELECT topic, name, detail FROM trace_overview")
    assert [row for row in rows if row[0] != "kind"] == [
        ("heap dump", "pid 0", "1 dump"),
        ("warning", "trace_truncated", "1 time"),
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_query_gives_rows(name):
    trace = SAMPLES[name]()
    queries = [select for (select,) in query(trace, "SELECT query FROM trace_overview")]
    checks = " UNION ALL ".join(f"SELECT EXISTS ({select})" for select in queries)
    assert list(zip(queries, query(trace, checks))) == [(select, (1,)) for select in queries]
