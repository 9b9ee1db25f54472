"""gpu_inventory, gpu_activity and the tables over them, for PyTorch and for Perfetto traces."""

import random

import pytest
from shell import query
from traces.chrome_json import (
    HOST_PID,
    complete,
    device_properties,
    device_work,
    document,
    host_op,
    launch,
    thread_name,
)
from traces.gpu import (
    COMPUTE,
    GRAPHICS,
    gpu_info,
    host_slice,
    host_thread,
    queue_submit,
    specifications,
    stage,
)
from traces.proto import message, trace

TABLES = ["gpu_inventory", "gpu_activity", "gpu_occupancy", "gpu_idle_gaps", "gpu_kernel_summary"]
US = 1000

TWO_DEVICES = document(
    thread_name("main", HOST_PID, HOST_PID),
    complete("PyTorch Profiler (0)", 0, 1000, cat="Trace", pid="Spans", tid="PyTorch Profiler"),
    host_op("step", 0, 900),
    launch(90, 1),
    launch(95, 2),
    host_op("load", 260, 200),
    host_op("decode", 270, 50),
    host_op("poll", 250, 150, tid=501),
    launch(490, 3, "cudaMemcpyAsync"),
    device_work("gemm", 100, 100, correlation=1),
    device_work("ncclKernel_Sum", 150, 100, stream=20, correlation=2),
    device_work("Memcpy HtoD", 500, 100, correlation=3, cat="gpu_memcpy"),
    device_work("forward", 100, 500, cat="gpu_user_annotation"),
    device_work("gemm", 100, 450, device=1, correlation=4),
    device_work("Memset", 600, 100, device=1, cat="gpu_memset"),
    device_work("gemm", 700, 400, device=1),
    deviceProperties=[
        device_properties(0, "NVIDIA H100", 9, 0),
        device_properties(1, "AMD Instinct MI250", 9, 0, gcnArchName="gfx90a"),
        device_properties(2, "Prototype", 1, 0),
    ],
)


def test_inventory_of_pytorch_devices():
    assert query(TWO_DEVICES, "SELECT * FROM gpu_inventory") == [
        (0, 0, 0, None, "NVIDIA H100", "NVIDIA", "NVIDIA H100", "sm_90", 1 << 34),
        (1, 1, 0, None, "AMD Instinct MI250", "AMD", "AMD Instinct MI250", "gfx90a", 1 << 34),
        (2, 2, 0, None, "Prototype", None, "Prototype", None, 1 << 34),
    ]


def test_pytorch_work_stays_out_of_perfettos_tables():
    counts = "SELECT (SELECT count(*) FROM gpu), (SELECT count(*) FROM gpu_slice), count(*)"
    assert query(TWO_DEVICES, counts + " FROM slice") == [(0, 0, 15)]


def test_activity_has_queue_kind_and_launch():
    assert query(
        TWO_DEVICES,
        "SELECT gpu, queue, a.name, kind, launch_name, launch_ts, thread.name "
        "FROM gpu_activity a LEFT JOIN thread ON utid = launch_utid ORDER BY gpu, ts",
    ) == [
        (0, "stream 7", "gemm", "compute", "cudaLaunchKernel", 90 * US, "main"),
        (0, "stream 20", "ncclKernel_Sum", "communication", "cudaLaunchKernel", 95 * US, "main"),
        (0, "stream 7", "Memcpy HtoD", "copy", "cudaMemcpyAsync", 490 * US, "main"),
        (1, "stream 7", "gemm", "compute", None, None, None),
        (1, "stream 7", "Memset", "copy", None, None, None),
        (1, "stream 7", "gemm", "compute", None, None, None),
    ]


def test_occupancy_is_the_union_of_queues():
    assert query(
        TWO_DEVICES,
        "SELECT gpu, active_span_ns, busy_ns, compute_busy_ns, idle_ns, busy_pct_of_active, "
        "round(busy_pct_of_trace, 1), verdict FROM gpu_occupancy",
    ) == [
        (0, 500 * US, 250 * US, 100 * US, 250 * US, 50.0, 22.7, "host-bound"),
        (1, 1000 * US, 950 * US, 850 * US, 50 * US, 95.0, 86.4, "GPU-bound"),
    ]


@pytest.mark.parametrize(
    "window, expected",
    [
        ("150000, 100000", (100 * US, 100 * US, 50 * US, 0, 100.0, "communication-bound")),
        ("200000, 400000", (400 * US, 150 * US, 0, 250 * US, 37.5, "host-bound")),
        ("300000, 100000", (0, 0, 0, 100 * US, 0.0, "host-bound")),
        ("100000, -1", (500 * US, 250 * US, 100 * US, 750 * US, 25.0, "host-bound")),
        ("150000, 0", (0, 0, 0, 0, None, None)),
    ],
)
def test_occupancy_in_a_window(window, expected):
    assert query(
        TWO_DEVICES,
        "SELECT active_span_ns, busy_ns, compute_busy_ns, idle_ns, busy_pct_of_window, verdict "
        f"FROM gpu_occupancy_in_interval({window}) WHERE gpu = 0",
    ) == [expected]


def test_a_gap_goes_to_the_innermost_slice_of_the_launching_thread():
    assert query(
        TWO_DEVICES,
        "SELECT gpu, ts, dur, host_slice_name, host_overlap_ns, "
        "host_thread_name FROM gpu_idle_gaps",
    ) == [
        (0, 250 * US, 250 * US, "load", 200 * US, "main"),
        (1, 550 * US, 50 * US, "step", 50 * US, "main"),
    ]


def test_a_gap_that_nothing_mostly_covers():
    kernels = [device_work("k", ts, 10) for ts in (0, 110, 220)]
    recording = document(*kernels, host_op("short", 20, 10), host_op("longer", 40, 30))
    assert query(recording, "SELECT host_slice_name, host_overlap_ns FROM gpu_idle_gaps") == [
        ("longer", 30 * US),
        (None, None),
    ]


def test_kernel_summary():
    assert query(
        TWO_DEVICES,
        "SELECT name, kind, count, total_ns, round(mean_ns), max_ns, share_pct "
        "FROM gpu_kernel_summary LIMIT 2",
    ) == [
        ("gemm", "compute", 3, 950 * US, 316667.0, 450 * US, 76.0),
        ("Memcpy HtoD", "copy", 1, 100 * US, 100000.0, 100 * US, 8.0),
    ]


def test_an_old_file_without_device_properties():
    recording = document(
        launch(1, 9, cat="Runtime", tid="500"),
        device_work("k", 5, 2, 3, correlation=9, cat="Kernel", tid="stream 7"),
        device_work("Memcpy DtoH", 8, 2, 3, cat="Memcpy", tid="stream 7"),
    )
    assert query(recording, "SELECT * FROM gpu_inventory") == [(3, 3, 0, *[None] * 6)]
    assert query(recording, "SELECT ugpu, queue, kind, launch_name FROM gpu_activity") == [
        (3, "stream 7", "compute", "cudaLaunchKernel"),
        (3, "stream 7", "copy", None),
    ]


def test_a_repeated_correlation_id_means_the_nearest_call():
    recording = document(
        launch(0, 1),
        device_work("k", 5, 1, correlation=1),
        launch(100, 1),
        device_work("k", 105, 1, correlation=1),
    )
    assert query(recording, "SELECT launch_ts FROM gpu_activity") == [(0,), (100 * US,)]


def test_busy_time_of_random_work_on_several_devices():
    rng = random.Random(1)
    work = [
        (rng.randrange(4000), rng.randrange(30), rng.randrange(3), rng.randrange(2))
        for _ in range(400)
    ]
    busy = [
        {t for ts, dur, on, _ in work if on == gpu for t in range(ts, ts + dur)} for gpu in range(3)
    ]
    recording = document(*(device_work("k", *row) for row in work))
    assert query(
        recording,
        "SELECT busy_ns, idle_ns - (SELECT sum(dur) FROM gpu_idle_gaps g WHERE g.gpu = o.gpu) "
        "FROM gpu_occupancy o",
    ) == [(len(times) * US, 0) for times in busy]
    assert query(recording, "SELECT busy_ns FROM gpu_occupancy_in_interval(777000, 1500000)") == [
        (len(times & set(range(777, 2277))) * US,) for times in busy
    ]


@pytest.mark.parametrize(
    "recording",
    [
        document(complete("sys_read", 0, 5, cat="kernel")),
        trace(host_thread(7, "main"), *host_slice(0, 5, 7, "work")),
    ],
    ids=["json", "perfetto"],
)
def test_no_gpu_work_gives_empty_tables(recording):
    tables = [*TABLES, "gpu_occupancy_in_interval(0, 100)"]
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in tables)
    assert query(recording, f"SELECT {counts}") == [(0,) * len(tables)]


SPECS = [("queue", 0), ("Dispatch", COMPUTE), ("Draw", GRAPHICS), ("Blit", 0), ("Other", 0)]
KERNEL = message(kernels_1000=message(iid_1=1, name_2="_Z3addv", demangled_name_3="add()"))
TWO_MACHINES = trace(
    gpu_info(("Local", "Acme", "One")),
    gpu_info(("Remote", "Acme", "Two"), sequence=2, machine_id_98=9),
    specifications(*SPECS, interned=KERNEL),
    specifications(*SPECS, sequence=2, machine_id_98=9),
    host_thread(7, "render"),
    *host_slice(50, 10, 7, "cuLaunchKernel", submits=1),
    stage(100, 100, 1, 2, event_id=1, kernel_iid_19=1),
    *host_slice(210, 80, 7, "upload"),
    queue_submit(290, 7, 42),
    stage(300, 50, 1, 3, event_id=2, submission_id_10=42),
    stage(350, 50, 1, 4, event_id=3),
    stage(100, 100, 1, 5, sequence=2, machine=9),
    stage(300, 100, 1, 5, sequence=2, machine=9),
)


def test_render_stages_on_two_machines():
    assert query(
        TWO_MACHINES, "SELECT ugpu, gpu, machine_id, name, architecture FROM gpu_inventory"
    ) == [
        (0, 0, 0, "Local", "One"),
        (1, 0, 1, "Remote", "Two"),
    ]
    assert query(
        TWO_MACHINES,
        "SELECT ugpu, queue, a.name, kind, launch_name, tid "
        "FROM gpu_activity a LEFT JOIN thread ON utid = launch_utid ORDER BY ugpu, ts",
    ) == [
        (0, "queue", "add()", "compute", "cuLaunchKernel", 7),
        (0, "queue", "Draw", "graphics", "vkQueueSubmit", 7),
        (0, "queue", "Blit", "copy", None, None),
        (1, "queue", "Other", None, None, None),
        (1, "queue", "Other", None, None, None),
    ]
    assert query(TWO_MACHINES, "SELECT name, busy_ns, compute_busy_ns FROM gpu_occupancy") == [
        ("Local", 200, 100),
        ("Remote", 200, 0),
    ]


def test_a_gap_is_not_blamed_on_another_machine():
    assert query(TWO_MACHINES, "SELECT ugpu, ts, dur, host_slice_name FROM gpu_idle_gaps") == [
        (0, 200, 100, "upload"),
        (1, 200, 100, None),
    ]
