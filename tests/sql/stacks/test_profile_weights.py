"""What a sample counts for, and what its CPU use is a share of."""

import gzip

import pytest
from shell import SqlError, query
from traces.ftrace import bundle, mark, switch
from traces.profiles import CPU_CLOCK, Profiler, pprof
from traces.proto import trace


def perf_script(*samples):
    """From (tid, period, event, stack), a millisecond apart."""
    text = ""
    for i, (tid, period, event, stack) in enumerate(samples, 1):
        text += f"app 10/{tid} [000] 1.{i:03}000: {period} {event}:\n"
        text += "".join(f"\t10 {name} (/app)\n" for name in stack.split(";")[::-1]) + "\n"
    return text


CYCLES = [(10, 10, "cycles", "main;warm"), (10, 30, "cycles", "main;warm")]
CYCLES += [(11, 960, "cycles", "main;hot")]
FAULTS = [(10, 1, "page-faults", "main;hot"), (10, 3, "page-faults", "main;touch")]
FOLDED = "SELECT folded_stacks(callsite_id) FROM cpu_profile_sample_context"


def test_tables_weigh_samples_by_period():
    text = perf_script(*CYCLES)
    assert query(text, "SELECT name, self, self_pct, unit FROM cpu_profile_top_functions") == [
        ("hot", 960, 96, "cycles"),
        ("warm", 40, 4, "cycles"),
        ("main", 0, 0, "cycles"),
    ]
    assert query(text, "SELECT stack, weight, pct FROM cpu_profile_top_stacks") == [
        ("main > hot", 960, 96),
        ("main > warm", 40, 4),
    ]
    assert query(text, "SELECT tid, samples, sample_pct FROM cpu_profile_by_thread") == [
        (11, 1, 96),
        (10, 2, 4),
    ]
    assert query(text, "SELECT id, parent_id, depth, name, total FROM cpu_profile_call_tree") == [
        (0, None, 0, "main", 1000),
        (1, 0, 1, "hot", 960),
        (2, 0, 1, "warm", 40),
    ]
    assert query(text, "SELECT weight FROM cpu_profile_sample_context") == [(10,), (30,), (960,)]


def test_samples_of_one_period_are_counted():
    text = perf_script(*[(10, 500, "cycles", "main")] * 3)
    assert query(text, "SELECT self, unit FROM cpu_profile_top_functions") == [(3, "samples")]


def test_aggregates_weigh_samples_without_being_told():
    text = perf_script(*CYCLES)
    assert query(text, FOLDED) == [("main;hot 960\nmain;warm 40\n",)]
    assert query(text, FOLDED + " WHERE weight < 100") == [("main;warm 40\n",)]
    [(svg,)] = query(text, "SELECT flamegraph_svg(callsite_id) FROM cpu_profile_stack_sample")
    assert "<title>hot (960 cycles, 96%)</title>" in svg
    [(digits,)] = query(text, "SELECT hex(pprof_profile(callsite_id)) FROM stack_sample")
    top = "SELECT name, self, unit FROM cpu_profile_top_functions LIMIT 1"
    assert query(gzip.decompress(bytes.fromhex(digits)), top) == [("hot", 960, "cycles")]
    assert query("a;b 7\n", "SELECT folded_stacks(callsite_id) FROM aggregate_sample") == [
        ("a;b 7\n",)
    ]


def test_events_are_never_added_up():
    text = perf_script(*CYCLES, *FAULTS)
    hot = "SELECT measure, self_pct FROM cpu_profile_top_functions WHERE name = 'hot'"
    assert query(text, hot) == [("cycles", 96), ("page-faults", 25)]
    assert query(text, FOLDED + " WHERE timebase = 'page-faults'") == [
        ("main;hot 1\nmain;touch 3\n",)
    ]
    [(mixed,)] = query(text, FOLDED)
    assert mixed.splitlines() == [
        "cycles;main;hot 2.88",
        "cycles;main;warm 0.12",
        "page-faults;main;hot 0.5",
        "page-faults;main;touch 1.5",
    ]
    with pytest.raises(SqlError, match="could be of cycles or of page-faults"):
        query(text, FOLDED + " WHERE weight = 960")


def test_negative_values():
    profile = pprof([("space", "bytes")], {"main;grow": (300,), "main;shrink": (-700,)})
    assert query(profile, "SELECT name, total, total_pct FROM cpu_profile_top_functions") == [
        ("shrink", -700, -70),
        ("grow", 300, 30),
        ("main", -400, -40),
    ]
    [(svg,)] = query(profile, "SELECT flamegraph_svg(callsite_id, value) FROM aggregate_sample")
    assert 'width="826" height="17"><title>shrink (-700, -70%)' in svg


def cpu_use(samples, *events):
    perf = Profiler()
    recording = trace(
        bundle(0, *events),
        perf.start_perf(counter_4=CPU_CLOCK, period_1=10),
        *(perf.sample(ts, "main") for ts in samples),
    )
    return query(recording, "SELECT cpu_pct, sched_cpu_pct FROM cpu_profile_by_process")


def test_cpu_use_is_a_share_of_the_time_recorded():
    early = mark(1, 5, "C|5|n|1")
    half = [switch(1000, 0, 10), switch(1100, 10, 0), switch(1200, 0, 5)]
    assert cpu_use(range(1010, 1101, 10), early, *half) == [(50, 50)]
    assert cpu_use(range(1010, 1101, 10), early) == [(100, None)]


def test_cpu_use_of_a_profiler_that_started_late():
    busy = [switch(1000, 0, 10), switch(2000, 10, 0)]
    assert cpu_use(range(1510, 2001, 10), *busy) == [(100, 100)]


def test_samples_with_no_timestamps_have_no_cpu_use():
    text = "app 10 250000 cpu-clock:\n\t10 main (/app)\n\n" * 3
    assert query(text, "SELECT samples, cpu_pct FROM cpu_profile_by_thread") == [(3, None)]
