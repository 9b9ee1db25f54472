"""Why a GPU was not busy: overlap, operators, queues, memory, critical paths and stragglers."""

import random

import pytest
from shell import execute, query, quote, rows
from traces.chrome_json import HOST_PID, complete, device_work, document, event, host_op, launch

PATH = "SELECT ts / 1000, dur / 1000, kind, name FROM gpu_critical_path({}, {})"
NCCL = "ncclDevKernel_AllReduce"


def work(name, launch_ts, ts, dur, stream=7, tid=HOST_PID):
    correlation = 1000 * launch_ts + stream
    call = launch(launch_ts, correlation, tid=tid)
    return [call, device_work(name, ts, dur, 0, stream, correlation)]


def step(number, ts, dur, cat="user_annotation"):
    return host_op(f"ProfilerStep#{number}", ts, dur, cat=cat)


def test_overlap_against_counting_each_microsecond():
    dice, events, busy = random.Random(1), [], {"k": set(), NCCL: set()}
    for stream in range(60):
        name, ts, dur = dice.choice(list(busy)), dice.randrange(1000), dice.randrange(1, 40)
        events.append(device_work(name, ts, dur, stream=stream))
        busy[name] |= set(range(ts, ts + dur))
    events.append(device_work("Memcpy", 0, 1000, cat="gpu_memcpy", stream=99))
    total, both = len(busy[NCCL]), len(busy[NCCL] & busy["k"])
    assert query(document(*events), "SELECT * FROM gpu_communication_overlap") == [
        (0, total * 1000, both * 1000, pytest.approx(100 * both / total), 0)
    ]


def test_a_gpu_that_waits_in_collectives_is_not_gpu_bound():
    recording = document(device_work("k", 0, 10), device_work(NCCL, 10, 90))
    assert query(recording, "SELECT verdict FROM gpu_occupancy") == [("communication-bound",)]


def test_the_share_of_the_trace_is_of_the_recording():
    span = complete("PyTorch Profiler (0)", 1000, 100, cat="Trace", pid="Spans")
    recording = document(span, host_op("old frame", 0, 2000), device_work("k", 1010, 25))
    assert query(recording, "SELECT busy_pct_of_trace FROM gpu_occupancy") == [(25,)]


def test_time_by_operator():
    recording = document(
        step(1, 0, 100, cat="Operator"),
        host_op("linear", 1, 30),
        host_op("mm", 2, 10),
        host_op("mm", 3, 5),
        *work("gemm", 4, 40, 6),
        *work("bias", 20, 50, 3),
        *work("loose", 60, 70, 1),
    )
    assert query(recording, "SELECT * FROM gpu_operator_summary") == [
        ("mm", 1, 6000, 6000, 60),
        ("linear", 1, 3000, 9000, 30),
        (None, 1, 1000, 1000, 10),
    ]
    assert query(recording, "SELECT step, dur FROM gpu_steps") == [(1, 100_000)]


QUEUE = document(
    *work("a", 0, 10, 10), *work("b", 2, 25, 5), *work("c", 4, 130, 10), *work("d", 150, 160, 1)
)


def test_idle_causes():
    assert query(QUEUE, "SELECT ts / 1000, dur / 1000, cause FROM gpu_queue_gaps") == [
        (20, 5, "kernel_wait"),
        (30, 100, "other"),
        (140, 20, "host_wait"),
    ]
    assert query(QUEUE, "SELECT cause, share_pct FROM gpu_queue_idle_summary") == [
        ("other", 80),
        ("host_wait", 16),
        ("kernel_wait", 4),
    ]


def test_launch_delay_and_queue_depth():
    assert query(QUEUE, "SELECT delay_ns / 1000 FROM gpu_launches") == [(9,), (22,), (125,), (9,)]
    assert query(QUEUE, "SELECT ts / 1000, depth FROM gpu_queue_depth") == list(
        zip([0, 2, 4, 10, 25, 130, 150, 160], [1, 2, 3, 2, 1, 0, 1, 0])
    )


@pytest.mark.parametrize("totals, found", [((108, 100), (108, 100)), ((None, None), (8, 0))])
def test_memory(totals, found):
    def memory(ts, size, total, kind=1):
        args = {"Device Type": kind, "Device Id": 2, "Bytes": size, "Total Allocated": total}
        return event("i", "[memory]", ts, HOST_PID, HOST_PID, args=args)

    events = [memory(1, 8, totals[0]), memory(2, 99, 99, kind=0), memory(4, -8, totals[1])]
    assert query(
        document(host_op("empty", 0, 10), *events),
        "SELECT dur / 1000, gpu, allocated_bytes, parent_name FROM gpu_memory_timeline",
    ) == [(3, 2, found[0], "empty"), (6, 2, found[1], "empty")]


def test_a_path_goes_through_queues_and_back_to_the_host():
    recording = document(
        host_op("forward", 5, 15),
        *work("a", 10, 15, 100),
        *work("b", 12, 118, 100),
        *work("off the path", 13, 20, 50, stream=9),
        *work(NCCL, 14, 220, 80, stream=20),
        host_op("item", 30, 280),
        host_op("cudaStreamSynchronize", 31, 275, cat="cuda_runtime"),
        host_op("backward", 320, 30, tid=9),
        *work("c", 340, 345, 200, tid=9),
    )
    assert query(recording, PATH.format(0, 400_000)) == [
        (0, 5, "host", None),
        (5, 5, "host", "forward"),
        (10, 5, "launch", "a"),
        (15, 100, "compute", "a"),
        (115, 3, "kernel_wait", "b"),
        (118, 100, "compute", "b"),
        (218, 2, "queue_wait", NCCL),
        (220, 80, "communication", NCCL),
        (300, 10, "host", "item"),
        (310, 10, "host", None),
        (320, 20, "host", "backward"),
        (340, 5, "launch", "c"),
        (345, 200, "compute", "c"),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_path_covers_its_window_whatever_the_clocks_say(seed):
    dice, events = random.Random(seed), []
    for n in range(100):
        start, stream = 10 * n + dice.randrange(-20, 90), dice.randrange(3)
        events += work("k", 10 * n + 20, start + 20, dice.randrange(30), stream, 1 + n % 2)
        events.append(host_op("cudaDeviceSynchronize", 10 * n + 22, 7, 1, "cuda_runtime"))
    path = query(document(*events), PATH.format(100_000, 700_000))
    assert [row[0] for row in path] == [100] + [row[0] + row[1] for row in path[:-1]]
    assert sum(path[-1][:2]) >= 800


def test_stragglers(tmp_path):
    for rank, lates in enumerate([(0, 30), (20, 0), (5, 40)]):
        events = [step(n, 1000 * n, 900) for n in range(2)]
        for n, late in enumerate(lates):
            events += work(NCCL, 1000 * n + 1, 1000 * n + 100 + late, 100 - late)
        (tmp_path / f"{rank}.json").write_bytes(document(*events, distributedInfo={"rank": rank}))
    setup = f"""CREATE VIRTUAL TABLE temp.ranks USING perfetto_batch({quote(tmp_path / "*.json")},
                'SELECT * FROM gpu_collectives');"""
    assert rows(
        "SELECT rank, collectives, times_last, late_ns FROM perfetto_result",
        setup + execute("SELECT * FROM gpu_stragglers!(ranks)"),
    ) == [(2, 2, 1, 45000), (0, 2, 0, 30000), (1, 2, 1, 20000)]
