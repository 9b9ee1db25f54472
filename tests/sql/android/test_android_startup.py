"""App launches, process starts and slice_breakdown."""

import pytest
from shell import SqlError, load, query, rows, script
from traces.android import MS, Device
from traces.sample_android import APP, MANAGER, PACKAGE, RENDER, boot, launch, phone_with_app

LIFECYCLE = {
    "cold": ["bindApplication", "activityStart", "activityResume"],
    "warm": ["activityStart", "activityResume"],
    "hot": ["activityResume"],
}
OBSERVER = "MetricsLogger:launchObserverNotify"
STARTUPS = "SELECT ts, dur, package, startup_type FROM android_startups"


def phone_after(kind, sdk):
    phone = phone_with_app(sdk)
    for step, name in enumerate(LIFECYCLE[kind]):
        phone.slice(APP, 120 + 10 * step, 125 + 10 * step, name)
    return phone


@pytest.mark.parametrize("kind", LIFECYCLE)
@pytest.mark.parametrize("sdk", [28, None])
def test_launch_up_to_android_9(kind, sdk):
    phone = phone_after(kind, sdk)
    phone.span(MANAGER, 110, 200, f"launching: {PACKAGE}")
    assert query(phone.trace(), STARTUPS) == [(110, 90, PACKAGE, kind)]


def test_hot_launch_with_no_mark_ends_at_the_next_frame():
    phone = phone_after("hot", 28)
    phone.slice(APP, 130, 140, "Choreographer#doFrame")
    phone.slice(RENDER, 135, 150, "DrawFrame")
    assert query(phone.trace(), STARTUPS) == [(120, 30, PACKAGE, "hot")]


@pytest.mark.parametrize("kind", LIFECYCLE)
@pytest.mark.parametrize("sdk", [30, None])
def test_launch_from_android_10(kind, sdk):
    phone = phone_after(kind, sdk)
    phone.slice(MANAGER, 100, 101, OBSERVER + "IntentStarted")
    phone.span(MANAGER, 110, 200, f"launching: {PACKAGE}")
    phone.slice(MANAGER, 201, 202, OBSERVER + "ActivityLaunchFinished")
    phone.slice(MANAGER, 300, 301, OBSERVER + "IntentStarted")
    phone.span(MANAGER, 310, 320, "launching: never.finished")
    assert query(phone.trace(), STARTUPS) == [(100, 100, PACKAGE, kind)]


@pytest.mark.parametrize("outcome, kind", [("completed", "warm"), ("completed-hot", "hot")])
def test_launch_from_android_13(outcome, kind):
    phone = phone_after("warm", None)
    phone.span(MANAGER, 100, 200, "launchingActivity#4")
    phone.instant(MANAGER, 201, f"launchingActivity#4:{outcome}:{PACKAGE}")
    phone.span(MANAGER, 300, 310, "launchingActivity#5")
    phone.instant(MANAGER, 311, "launchingActivity#5:canceled")
    assert query(phone.trace(), STARTUPS) == [(100, 100, PACKAGE, kind)]


def test_who_takes_part():
    assert query(
        launch(), "SELECT startup_id, pid, startup_type FROM android_startup_processes"
    ) == [(1, APP, "cold")]
    assert query(
        launch(), "SELECT tid, is_main_thread FROM android_startup_threads ORDER BY 1"
    ) == [
        (200, 1),
        (201, 0),
        (202, 0),
    ]
    assert query(
        launch(),
        "SELECT tid, count(*) FROM android_thread_slices_for_all_startups GROUP BY 1 ORDER BY 1",
    ) == [(200, 11), (201, 1), (202, 1)]
    assert query(
        launch(), "SELECT slice_name, slice_dur FROM android_class_loading_for_startup"
    ) == [("Lcom/example/Main;", 4 * MS)]


def test_slices_of_one_launch():
    assert query(
        launch(), "SELECT slice_name FROM android_slices_for_startup_and_slice_name(1, 'Draw*')"
    ) == [("DrawFrames 7",)]
    calls = "SELECT slice_dur, process FROM android_binder_transaction_slices_for_startup(1, {})"
    assert query(launch(), calls.format(1e6)) == [(40 * MS, "system_server")]
    assert query(launch(), calls.format(40e6)) == []
    assert query(
        launch(),
        "SELECT android_sum_dur_for_startup_and_slice(1, '* 7'),"
        " android_sum_dur_on_main_thread_for_startup_and_slice(1, '* 7')",
    ) == [(90 * MS, 40 * MS)]


def test_time_to_display():
    assert query(
        launch(),
        "SELECT time_to_initial_display, time_to_full_display, ttid_frame_id, ttfd_frame_id"
        " FROM android_startup_time_to_display",
    ) == [(460 * MS, 618 * MS, 7, 8)]


def test_opinionated_breakdown():
    totals = query(
        launch(),
        "SELECT reason, sum(dur) / 1000000 FROM android_startup_opinionated_breakdown GROUP BY 1",
    )
    assert dict(totals) == {
        "launch_delay": 20,
        "Running": 50,
        "S": 70,
        "io": 30,
        "open_dex_files_from_oat": 20,
        "bind_application": 50,
        "monitor_contention": 100,
        "activity_start": 30,
        "inflate": 30,
        "binder": 40,
        "activity_resume": 20,
        "choreographer_do_frame": 40,
    }


def test_profiling_manager():
    assert query(launch(), "SELECT * FROM android_profiling_manager_cold_startup ORDER BY dur") == [
        (130 * MS, "app_startup_ttff", 390 * MS, "TTFF"),
        (130 * MS, "app_startup_tti", 571 * MS, "TTI"),
    ]


def test_process_starts():
    assert query(
        boot(),
        "SELECT pid, intent, reason, proc_start_ts, bind_app_dur, total_dur"
        " FROM android_app_process_starts ORDER BY 1",
    ) == [
        (400, "Shade", "activity", 100 * MS, 20 * MS, 40 * MS),
        (500, "BOOT_COMPLETED", "broadcast", 600 * MS, 20 * MS, 40 * MS),
    ]


def test_user_switch():
    phone = Device()
    phone.process(200, "old.app", uid=1010123)
    phone.slice(100, 10, 11, "UserController.startUser-11-fg-start-mode-1")
    phone.states(200, {20: "Running", 25: "S"})
    phone.memory(20, 200, 100, 0)
    phone.memory(30, 200, 350, 0)
    phone.slice(100, 40, 50, "finishUserStopped-10-[stopUser]")
    assert query(
        phone.trace(), "SELECT event_start_user_id, duration FROM android_auto_multiuser_timing"
    ) == [("11", 40)]
    assert query(
        phone.trace(),
        "SELECT user_id, total_cpu_time, total_memory_usage_kb"
        " FROM android_auto_multiuser_timing_with_previous_user_resource_usage",
    ) == [(10, 5, 256)]


def test_slice_breakdown_of_a_launch():
    assert query(
        launch(),
        "SELECT b.stack_name, b.state, b.dur_sum, b.count"
        " FROM android_startups s, slice_breakdown(s.ts, s.ts_end, s.package, TRUE) b LIMIT 3",
    ) == [
        (
            "bindApplication > Database.open > monitor contention with <...>",
            "Interruptible sleep",
            94,
            1,
        ),
        ("[No slice]", "Interruptible sleep", 70, 1),
        ("[No slice]", "Running", 50, 5),
    ]


def test_slice_breakdown_statistics():
    phone = Device()
    phone.states(100, {0: "Running", 100 * MS: "S"})
    for start, length in (10, 1), (20, 2), (30, 3), (40, 4), (50, 10):
        phone.slice(100, start * MS, (start + length) * MS, f"job {start}")
    [row] = query(
        phone.trace(),
        "SELECT dur_sum, dur_min, dur_max, dur_mean, dur_median, dur_25_percentile,"
        " dur_75_percentile, dur_95_percentile, dur_99_percentile, count"
        " FROM slice_breakdown(NULL, NULL) WHERE stack_name = 'job <num>'",
    )
    assert row == pytest.approx((20, 1, 10, 4, 3, 2, 4, 8.8, 9.76, 5))


def test_slice_breakdown_keeps_namesake_threads_apart():
    phone = Device()
    for pid in 200, 400:
        phone.process(pid, f"app{pid}", threads={pid + 1: "RenderThread"})
        phone.states(pid + 1, {0: "Running", 9 * MS: "S"})
        phone.slice(pid + 1, MS, MS + pid * 10_000, "draw")
    draws = "SELECT process_name, dur_sum FROM slice_breakdown({}) WHERE stack_name = 'draw'"
    assert query(phone.trace(), draws.format("NULL, NULL")) == [("app400", 4), ("app200", 2)]
    assert query(phone.trace(), draws.format("NULL, 2e6, '*200'")) == [("app200", 1)]
    assert query(phone.trace(), draws.format("NULL, NULL, NULL, TRUE")) == []
    assert query(phone.trace(), draws.format("5e6, 1e6")) == []


@pytest.mark.parametrize("start, end", [(0, 800), (100, 600), (205, 400)])
def test_slice_breakdown_has_the_totals_of_a_span_join(start, end):
    window = f"{start * MS}, {end * MS}"
    joined = script(
        launch(),
        f"""
        CREATE VIEW flat AS
        SELECT DISTINCT {start * MS} AS ts, {(end - start) * MS} AS dur, utid
        FROM thread_slice s
        WHERE s.dur > 0 AND s.ts < {end * MS} AND s.ts + s.dur > {start * MS};
        CREATE VIRTUAL TABLE cut USING SPAN_JOIN(
          flat PARTITIONED utid, thread_state PARTITIONED utid
        );
        SELECT utid, sum(dur) / 1e6 FROM cut WHERE dur > 0 GROUP BY 1 ORDER BY 1
        """,
    )
    assert joined == query(
        launch(),
        f"SELECT utid, sum(dur_sum) FROM slice_breakdown({window})"
        " WHERE state != 'Unknown' GROUP BY 1 ORDER BY 1",
    )


def test_slice_breakdown_of_a_named_trace():
    both = load(boot(), "a") + load(launch(), "b")
    assert rows("SELECT count(*) > 0 FROM b.slice_breakdown(NULL, NULL, '*.app')", both) == [(1,)]
    assert rows("SELECT count(*) FROM slice_breakdown(NULL, NULL, '*.app')", both) == [(0,)]


def test_slice_breakdown_wants_timestamps():
    with pytest.raises(SqlError, match="start must be a timestamp"):
        query(launch(), "SELECT * FROM slice_breakdown('com.example.app', 5)")
