"""heapprofd's allocation profiles, and snapshots of memory mappings."""

import pytest
from shell import SqlError, query
from traces.heap import allocation_profile, coarse_clock
from traces.proto import message, packed, packet, trace
from traces.sample_memory import allocations

CHANGES = "SELECT ts, heap_name, count, size FROM heap_profile_allocation"


def continuous():
    return trace(
        coarse_clock(),
        allocation_profile(100, {"main;malloc": (2, 200)}, start_15=40),
        allocation_profile(200, {"main;malloc": (5, 500, 4, 400)}, 1),
    )


def test_continuous_dumps_give_differences():
    assert query(continuous(), CHANGES) == [
        (100, "libc.malloc", 2, 200),
        (200, "libc.malloc", 3, 300),
        (200, "libc.malloc", -4, -400),
    ]
    assert query(continuous(), "SELECT ts, ts_end, dur FROM heap_profile") == [
        (40, 100, 60),
        (200, 200, 0),
    ]
    assert query(
        continuous(),
        "SELECT ts, dur, retained, allocated, delta FROM _android_heap_profile_intervals",
    ) == [(40, 60, 200, 200, 200), (101, 99, 0, 300, -100)]


def test_dump_at_the_peak():
    peak = {"main;malloc": message(size_8=900, count_9=3)}
    data = trace(coarse_clock(), allocation_profile(100, peak, first_interval_13=1))
    assert query(data, CHANGES) == [(100, "libc.malloc", 3, 900)]


def test_java_has_no_frees():
    java = allocation_profile(100, {"Main.run": (5, 50, 1, 10)}, heap="com.android.art")
    assert query(trace(coarse_clock(), java), CHANGES) == [(100, "com.android.art", 5, 50)]


def test_faults_are_counted():
    data = trace(
        coarse_clock(),
        allocation_profile(100, {"main": (5, 500)}, overran_7=1),
        allocation_profile(200, {"main": (1, 100)}, 2),
    )
    assert (
        query(
            data,
            """SELECT name, value FROM stats
        WHERE name GLOB 'heapprofd*' AND severity != 'info' AND value ORDER BY 1""",
        )
        == [
            (f"heapprofd_{name}", 1)
            for name in ("buffer_overran", "malformed_packet", "missing_packet")
        ]
    )


def test_summary_tree():
    assert (
        query(
            allocations(),
            """SELECT name, self_size, cumulative_size, self_alloc_size, cumulative_alloc_size
        FROM android_heap_profile_summary_tree WHERE name GLOB 'ma*' ORDER BY 1, 2""",
        )
        == [
            ("main", 0, 7000, 0, 17000),
            ("malloc", 0, 0, 9000, 9000),
            ("malloc", 7000, 7000, 8000, 8000),
        ]
    )


def test_top_stacks_name_the_caller_of_the_allocator():
    assert (
        query(
            allocations(),
            """SELECT heap_name, rank, churn_rank, unreleased_size, allocated_count, caller, stack
        FROM heap_top_allocations WHERE process_name = 'com.example' ORDER BY 1, 2""",
        )
        == [
            ("com.android.art", 1, 1, 12000, 500, "Parser.parse", "Parser.parse\nMain.run"),
            (
                "libc.malloc",
                1,
                2,
                7000,
                8,
                "decode",
                "malloc\noperator new(unsigned long)\ndecode\nmain",
            ),
            ("libc.malloc", 2, 1, 0, 90, "log", "malloc\nlog\nmain"),
        ]
    )


def test_flamegraph_table_of_allocations():
    select = """SELECT name, map_name, cumulative_size, cumulative_alloc_size, count
        FROM experimental_flamegraph('native', {}, NULL, 1, NULL, NULL)"""
    assert query(continuous(), select.format(100))[1] == ("malloc", "/libapp.so", 200, 200, 2)
    assert query(continuous(), select.format(200))[0] == ("main", "/libapp.so", 100, 500, 0)
    with pytest.raises(SqlError, match="nothing"):
        query(continuous(), select.format(99))


def test_flamegraph_table_of_samples():
    samples = "".join(
        f"app 7/7 [000] 1.00000{i}: 1 cycles:\n\t1 {leaf} (/app)\n\t2 main (/app)\n\n"
        for i, leaf in enumerate(["read", "read", "write"])
    )
    select = """SELECT name, cumulative_count FROM experimental_flamegraph(
        'perf', NULL, '{}', NULL, (SELECT '99,' || upid FROM process WHERE pid = 7), NULL)"""
    assert query(samples, select.format(">=0")) == [("main", 3), ("read", 2), ("write", 1)]
    window = ">1000000000,<1000002000"
    assert query(samples, select.format(window)) == [("main", 1), ("read", 1), ("write", 0)]
    with pytest.raises(SqlError, match="ts_constraint"):
        query(samples, select.format("soon"))


def test_smaps_in_both_forms():
    entry = message(path_1="/a.so (deleted)", size_2=8, swap_4=2)
    columns = message(paths_1=["[heap]", "/b.so"], index_2=packed([1, 0]), size_4=packed([4, 12]))
    data = trace(
        packet(10, smaps_68=message(pid_1=7, entries_2=entry)),
        packet(20, smaps_68=message(pid_1=7, packed_3=columns)),
    )
    assert query(data, "SELECT ts, path_trimmed, is_deleted, size_kb FROM profiler_smaps") == [
        (10, "/a.so", 1, 8),
        (20, "/b.so", 0, 4),
        (20, "[heap]", 0, 12),
    ]
