"""The sched.* and linux.* modules. tests/traces/sample_intervals.py draws the main trace."""

import pytest
from shell import query, rows
from traces.ftrace import bundle, event, process_tree
from traces.proto import message, packet, trace
from traces.sample_intervals import two_threads

MAIN = "(SELECT utid FROM thread WHERE tid = 10)"
APP = "(SELECT upid FROM process WHERE pid = 10)"
CYCLES = "millicycles / 1000000.0, runtime, min_freq, max_freq"


def check(source, select, expected):
    assert query(source, f"SELECT {select}") == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize(
    "select, expected",
    [
        (
            "ts, process_name FROM sched_with_thread_process WHERE thread_name = 't11'",
            [(5000, "app"), (9000, "app")],
        ),
        ("* FROM sched_runnable_thread_count", [(6000, 1), (7000, 0), (8000, 1), (9000, 0)]),
        ("* FROM sched_uninterruptible_sleep_thread_count", [(4000, 1), (6000, 0)]),
        (
            "* FROM sched_active_cpu_count WHERE ts <= 8000",
            [(1000, 1), (4000, 0), (5000, 1), (7000, 2), (8000, 1)],
        ),
        (
            "ts, latency_dur FROM sched_latency_for_running_interval JOIN sched ON id = sched_id",
            [(7000, 1000), (9000, 1000)],
        ),
        (
            """ts, prev_wakeup_runnable_id IS prev_runnable_id FROM
               sched_previous_runnable_on_thread
        JOIN thread_state ON thread_state.id = prev_runnable_id""",
            [(6000, 1), (8000, 0)],
        ),
        (
            f"""state, time_in_state, percentage_in_state FROM sched_time_in_state_for_thread
         WHERE utid = {MAIN} AND state != 'S'""",
            [("D", 2000, 20), ("R", 1000, 10), ("Running", 7000, 70)],
        ),
        (
            f"""running, runnable, uninterruptible_sleep FROM sched_percentage_of_time_in_state
         WHERE utid = {MAIN}""",
            [(70, 10, 20)],
        ),
        (
            f"state, dur FROM sched_time_in_state_for_thread_in_interval(3500, 3250, {MAIN})",
            [("D", 2000), ("R", 750), ("Running", 500)],
        ),
        (
            "state, cpu, dur FROM"
            f" sched_time_in_state_and_cpu_for_thread_in_interval(0, 4500, {MAIN})",
            [("Running", 0, 3000), ("D", None, 500)],
        ),
        (
            "* FROM sched_time_in_state_for_cpu_in_interval(0, 3000, 5000)",
            [("D", 1000), ("R", 3000), ("S", 1000)],
        ),
    ],
)
def test_sched(select, expected):
    check(two_threads(), select, expected)


def test_state_names():
    assert (
        rows(
            """
        SELECT sched_state_to_human_readable_string('R+'),
          sched_state_to_human_readable_string('?'),
          sched_state_io_to_human_readable_string('D', 1),
          sched_state_io_to_human_readable_string('S', NULL)
    """
        )
        == [("Runnable (Preempted)", "?", "Uninterruptible Sleep (IO)", "Sleeping")]
    )


@pytest.mark.parametrize(
    "select, expected",
    [
        (
            "ts, dur, freq FROM cpu_frequency_counters WHERE cpu = 0",
            [(1000, 7000, 1000000), (8000, 4000, 2000000)],
        ),
        (
            "ts, dur, idle FROM cpu_idle_counters",
            [(1000, 3000, -1), (4000, 3000, 1), (7000, 5000, -1)],
        ),
        ("* FROM cpu_idle_stats", [(0, 2, 1, 3000, 3000, 300 / 11)]),
        (f"{CYCLES}, avg_freq FROM cpu_cycles", [(13, 13000, 500000, 2000000, 1000000)]),
        (
            f"cpu, {CYCLES} FROM cpu_cycles_per_cpu",
            [(0, 10, 7000, 1000000, 2000000), (1, 3, 6000, 500000, 500000)],
        ),
        (f"{CYCLES} FROM cpu_cycles_per_process", [(13, 13000, 500000, 2000000)]),
        (
            f"{CYCLES} FROM cpu_cycles_per_thread WHERE utid = {MAIN}",
            [(10, 7000, 1000000, 2000000)],
        ),
        ("cpu, runtime FROM cpu_cycles_per_thread_per_cpu", [(0, 7000), (1, 6000)]),
        # Only a slice that was on a CPU throughout has cycles.
        ("name, millicycles FROM cpu_cycles_per_thread_slice", [("outer", None), ("inner", None)]),
        (
            "name, millicycles FROM cpu_cycles_per_thread_slice_in_interval(7000, 3000)",
            [("outer", 5000000), ("inner", 3000000)],
        ),
        (f"{CYCLES} FROM cpu_cycles_in_interval(7000, 2000)", [(3.5, 3000, 500000, 2000000)]),
        ("cpu, runtime FROM cpu_cycles_per_cpu_in_interval(7000, 2000)", [(0, 2000), (1, 1000)]),
        ("runtime FROM cpu_cycles_per_process_in_interval(7000, 2000)", [(3000,)]),
        ("avg_freq FROM cpu_cycles_per_thread_in_interval(7000, 2000)", [(1500000,), (500000,)]),
        (
            "cpu, runtime FROM cpu_cycles_per_thread_per_cpu_in_interval(0, 6000)",
            [(0, 3000), (1, 1000)],
        ),
        (
            "name, millicycles FROM cpu_cycles_per_thread_slice_in_interval(8000, 4000)",
            [("outer", 4000000), ("inner", 2000000)],
        ),
        # The scheduler was recorded from 1000 to 12000.
        ("* FROM cpu_utilization_per_second", [(0, 13 / 22, 13 / 11)]),
        ("* FROM cpu_utilization_per_period(100000)", [(0, 13 / 22, 13 / 11)]),
        (f"* FROM cpu_process_utilization_per_period(100000, {APP})", [(0, 13 / 22, 13 / 11)]),
        (f"* FROM cpu_process_utilization_per_second({APP})", [(0, 13 / 22, 13 / 11)]),
        (f"* FROM cpu_thread_utilization_per_period(100000, {MAIN})", [(0, 7 / 22, 7 / 11)]),
        (f"* FROM cpu_thread_utilization_per_second({MAIN})", [(0, 7 / 22, 7 / 11)]),
    ],
)
def test_cpu(select, expected):
    check(two_threads(), select, expected)


def test_utilization_while_awake():
    monotonic, boottime = 3, 6
    clocks = [message(clock_id_1=clock, timestamp_2=0) for clock in (monotonic, boottime)]
    source = trace(packet(clock_snapshot_6=message(clocks_1=clocks))) + two_threads()
    columns = "awake_dur, awake_utilization, awake_unnormalized_utilization"
    check(source, f"{columns} FROM cpu_utilization_in_interval(7000, 2000)", [(3000, 75, 150)])
    check(
        source, f"{columns} FROM cpu_process_utilization_in_interval(7000, 2000)", [(3000, 75, 150)]
    )
    check(
        source,
        f"thread_name, {columns} FROM cpu_thread_utilization_in_interval(7000, 2000)",
        [("t10", 2000, 50, 100), ("t11", 1000, 25, 50)],
    )


def test_polled_idle_time():
    def poll(ts, *spent):
        return packet(
            ts,
            sys_stats_7=message(
                cpuidle_state_16=[
                    message(cpu_id_1=cpu, entry_2=message(state_1="C1", duration_us_2=us))
                    for cpu, us in enumerate(spent)
                ]
            ),
        )

    polls = trace(poll(1000000, 0, 0), poll(2000000, 100, 500))
    check(
        polls,
        "state, cpu, idle_percentage FROM linux_per_cpu_idle_time_in_state_counters",
        [("C1", 0, 10), ("C1", 1, 50), ("C0", 0, 90), ("C0", 1, 50)],
    )
    check(
        polls,
        "state, idle_percentage, time_slice FROM linux_cpu_idle_time_in_state_counters",
        [("C0", 70, 2000), ("C1", 30, 2000)],
    )


def test_process_memory():
    file, anon, swap = 0, 1, 2
    sizes = [(10, anon, 100), (10, file, 50), (20, swap, 7), (30, anon, 40), (40, file, 200)]
    source = trace(
        process_tree(10, [(10, 1, "app")]),
        bundle(0, *(event(ts, 10, "rss_stat", member=kind, size=size) for ts, kind, size in sizes)),
    )
    check(
        source,
        "ts, rss, anon_rss_and_swap, rss_and_swap FROM memory_rss_and_swap_per_process",
        [(10, 150, 100, 150), (20, 150, 107, 157), (30, 90, 47, 97), (40, 240, 47, 247)],
    )
    check(
        source,
        "ts, rss_high_watermark FROM memory_rss_high_watermark_per_process",
        [(10, 150), (20, 150), (30, 150), (40, 240)],
    )


DISK = 8 << 20 | 1
KERNEL = trace(
    process_tree(1, [(2, 0, "kthreadd"), (30, 2, "kworker"), (40, 1, "app")]),
    packet(interrupt_info_130=message(irq_mapping_1=message(irq_id_1=5, name_2="touch"))),
    packet(
        5,
        journald_event_132=message(
            pid_1=40,
            uid_3=1000,
            prio_5=6,
            tag_6="app",
            message_7="started",
            unit_10="app.service",
        ),
    ),
    bundle(
        0,
        event(10, 0, "irq_handler_entry", irq=5, name="touch"),
        event(12, 0, "irq_handler_exit", irq=5, ret=1),
        event(20, 0, "softirq_entry", vec=1),
        event(25, 0, "softirq_exit", vec=1),
        event(30, 0, "devfreq_frequency", dev_name="17000090.devfreq_dsu", freq=600),
        event(40, 40, "block_io_start", dev=DISK, sector=1),
        event(45, 40, "block_io_start", dev=DISK, sector=2),
        event(50, 40, "block_io_done", dev=DISK, sector=1),
        event(60, 40, "block_io_done", dev=DISK, sector=2),
    ),
)


@pytest.mark.parametrize(
    "select, expected",
    [
        ("pid FROM linux_kernel_threads ORDER BY pid", [(2,), (30,)]),
        ("ts, dur, name FROM linux_hard_irqs", [(10, 2, "IRQ (touch)")]),
        ("ts, dur, name FROM linux_soft_irqs", [(20, 5, "TIMER")]),
        ("ts, is_soft_irq FROM linux_irqs", [(10, 0), (20, 1)]),
        ("irq_id, name FROM linux_interrupt_mapping", [(5, "touch")]),
        ("ts, dur, dsu_freq FROM linux_devfreq_dsu_counter", [(30, 30, 600)]),
        (
            "ts, ops_in_queue_or_device FROM linux_active_block_io_operations_by_device",
            [(40, 1), (45, 2), (50, 1), (60, 0)],
        ),
        ("linux_device_major_id(0x801), linux_device_minor_id(0x801)", [(8, 1)]),
        (
            "prio, msg, uid, systemd_unit FROM linux_systemd_journald_logs",
            [(6, "started", 1000, "app.service")],
        ),
    ],
)
def test_kernel(select, expected):
    check(KERNEL, select, expected)
