"""Traces that lack names, slices or ends: no row is lost, and no share is diluted."""

import pytest
from shell import query
from traces.android import APP_LATE, MS, SYSTEM_SERVER, Device

APP, WORKER, OTHER = 200, 201, 400
WANTED = "waiters=0 blocking from void a.B.wanted()(B.java:20)"


def nameless(sdk=None):
    """A device whose trace has no process tree."""
    phone = Device(sdk)
    phone.process(APP, "", threads={WORKER: ""})
    phone.process(OTHER, "")
    phone.tree = b""
    return phone


def test_lock_wait_whose_owner_has_no_method():
    phone = nameless()
    phone.slice(APP, 10, 50, f"monitor contention with owner pool (1) ({WORKER}) {WANTED}")
    phone.slice(WORKER, 1, 2, "work")
    phone.states(WORKER, {5: "Running", 30: "D", 60: "R"})
    assert query(
        phone.trace(),
        "SELECT dur, blocking_method, blocking_src, short_blocked_method, blocked_src,"
        " blocking_thread_name, blocking_thread_tid FROM android_monitor_contention",
    ) == [(40, None, None, "a.B.wanted", "B.java:20", "pool (1)", WORKER)]
    assert query(
        phone.trace(), "SELECT state, dur FROM android_monitor_contention_chain_thread_state"
    ) == [("Running", 20), ("D", 20)]


def test_lock_wait_that_never_ends():
    phone = nameless()
    phone.mark(10, APP, "B", f"monitor contention with owner pool ({WORKER}) {WANTED}")
    phone.slice(WORKER, 80, 90, "work")
    assert query(phone.trace(), "SELECT dur FROM android_monitor_contention") == [(80,)]


def test_frames_from_the_timeline_alone():
    phone = nameless()
    phone.app_frame(APP, 7, (0, 16), (1, 40), APP_LATE)
    phone.app_frame(APP, 8, (48, 64), (48, 60))
    phone.display_frame(1007, 40, 48)
    assert query(phone.trace(), "SELECT frame_id, ts, dur, do_frame_id FROM android_frames") == [
        (7, 1, 39, None),
        (8, 48, 12, None),
    ]
    assert query(
        phone.trace(), "SELECT frame_id, overrun, was_jank, cpu_time FROM android_frame_stats"
    ) == [(7, 24, 1, None), (8, -4, None, None)]
    assert query(
        phone.trace(), "SELECT app_vsync, sf_vsync FROM android_app_to_sf_frame_timeline_match"
    ) == [(7, 1007)]


def test_frames_from_slices_alone():
    phone = nameless()
    phone.slice(APP, 10, 20, "Choreographer#doFrame 7")
    phone.slice(WORKER, 18, 25, "DrawFrames 7")
    assert query(
        phone.trace(), "SELECT frame_id, ts, dur, pid FROM android_frames JOIN process USING (upid)"
    ) == [(7, 10, 15, APP)]


def test_processes_that_share_a_vsync_keep_their_own_timings():
    phone = nameless()
    for pid, took in (APP, 5), (OTHER, 30):
        phone.slice(pid, 0, took, "Choreographer#doFrame 7")
        phone.slice(pid, took, took + 2, "DrawFrames 7")
        phone.app_frame(pid, 7, (0, 16), (0, took + 2))
    assert query(
        phone.trace(), "SELECT overrun, cpu_time, ui_time FROM android_frame_stats ORDER BY 1"
    ) == [(-9, 7, 5), (16, 32, 30)]
    assert query(phone.trace(), "SELECT * FROM android_frames_overrun") == [(7, 16)]
    assert query(phone.trace(), "SELECT cpu_time FROM android_cpu_time_per_frame") == [(32,)]


def test_breakdown_without_states():
    phone = nameless()
    phone.slice(APP, 1 * MS, 9 * MS, "outer")
    phone.slice(APP, 2 * MS, 5 * MS, "inner")
    assert query(
        phone.trace(), "SELECT stack_name, state, dur_sum FROM slice_breakdown(3e6, NULL, '*')"
    ) == [("outer", "Unknown", 4), ("outer > inner", "Unknown", 2)]


def test_breakdown_of_a_thread_that_hangs():
    phone = nameless()
    phone.states(APP, {0: "Running", 2 * MS: "D"})
    phone.mark(1 * MS, APP, "B", "read")
    phone.instant(OTHER, 9 * MS, "last")
    assert query(
        phone.trace(), "SELECT stack_name, dur_sum FROM slice_breakdown(NULL, NULL) LIMIT 1"
    ) == [("read", 7)]


def test_launch_without_names():
    phone = nameless(sdk=28)
    phone.span(SYSTEM_SERVER, 10, 90, "launching: com.example.app")
    for start, name in (20, "bindApplication"), (40, "activityStart"), (60, "activityResume"):
        phone.slice(APP, start, start + 10, name)
    assert query(phone.trace(), "SELECT pid, startup_type FROM android_startup_processes") == [
        (APP, "cold")
    ]
    assert query(
        phone.trace(), "SELECT pid, bind_app_dur, total_dur FROM android_app_process_starts"
    ) == [(APP, 10, None)]


def test_system_server_without_its_name():
    phone = nameless()
    phone.span(SYSTEM_SERVER, 10, 30, "*job*<10001>a.b/a.Job#4", track="JobScheduler")
    phone.counter(SYSTEM_SERVER, f"ErrorId:a.b {APP}#e1", {40: 1})
    phone.slice(SYSTEM_SERVER, 50, 55, "updateOomAdj_activity")
    phone.oom_scores(APP, {52: 900})
    phone.span(APP, 60, 60 + 5 * MS, "J<SCROLL>")
    assert query(
        phone.trace(),
        """SELECT (SELECT job_id FROM android_job_scheduler_events), (SELECT pid FROM android_anrs),
          (SELECT oom_adj_reason FROM android_oom_adj_intervals),
          (SELECT cuj_name FROM android_jank_cuj)""",
    ) == [(4, APP, "activity", "SCROLL")]


def test_binder_call_between_threads_of_no_known_process():
    phone = nameless()
    phone.call(WORKER, 10, 30, OTHER, 12, 28)
    assert query(
        phone.trace(), "SELECT client_tid, client_dur, server_tid FROM android_binder_txns"
    ) == [(WORKER, 20, OTHER)]


def late_recording():
    """A slice at 0, and then a scheduler that is recorded from 1000 to 1300."""
    phone = nameless()
    phone.instant(APP, 0, "early")
    phone.states(APP, {1000: "Running", 1250: "S", 1300: "Running"})
    phone.event(1200, APP, "cpu_frequency", state=2_000_000, cpu_id=0)
    return phone.trace()


def test_a_run_is_shared_among_its_periods():
    assert query(
        late_recording(), "SELECT ts, unnormalized_utilization FROM cpu_utilization_per_period(100)"
    ) == [(1000, 1), (1100, 1), (1200, 0.5)]


def test_utilization_is_of_the_recorded_time():
    [(share,)] = query(
        late_recording(),
        "SELECT awake_unnormalized_utilization"
        " FROM cpu_utilization_in_interval(trace_start(), trace_dur())",
    )
    assert share == pytest.approx(100 * 250 / 300, abs=0.01)


@pytest.mark.parametrize("table", ["", "_per_cpu", "_per_thread", "_per_thread_per_cpu"])
def test_mean_frequency_is_of_the_time_with_a_frequency(table):
    assert query(late_recording(), f"SELECT runtime, avg_freq FROM cpu_cycles{table}") == [
        (250, 2_000_000)
    ]


def test_self_time_of_a_slice_that_never_ended_is_unknown():
    phone = nameless()
    phone.mark(10, APP, "B", "outer")
    phone.slice(APP, 20, 50, "inner")
    assert query(phone.trace(), "SELECT self_dur FROM slice_self_dur") == [(-1,), (30,)]


def test_latency_journey_belongs_to_the_main_thread():
    phone = nameless()
    phone.slice(WORKER, 1, 2, "first")
    phone.span(APP, 10, 20, "L<UNLOCK>")
    assert query(
        phone.trace(), "SELECT tid FROM android_jank_latency_cujs JOIN thread ON utid = ui_thread"
    ) == [(APP,)]
