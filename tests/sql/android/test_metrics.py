"""The metrics other than android_boot and android_startup, their formats, and RUN_METRIC."""

import json
import subprocess

import pytest
from shell import ROOT, SqlError, query, script
from traces.android import APP_LATE, DISPLAY_LATE, MS, SYSTEM_SERVER, Device
from traces.proto import message, packet
from traces.sample_android import APP, PACKAGE, WORKER, launch, phone_with_app


def metric(trace, name):
    [(text,)] = query(trace, f"SELECT perfetto_metric('{name}')")
    return json.loads(text)


def busy_pixel():
    """The main thread is on CPU 0 and the worker on CPU 1."""
    phone = phone_with_app(unit=MS)
    build = message(android_build_fingerprint_2="google/oriole/oriole:14/A/1:user/release-keys")
    phone.packets.append(packet(system_info_45=build))
    phone.states(APP, {10: "Running", 40: "S"})
    phone.states(WORKER, {10: "Running", 20: "S"})
    for ts, cpu, khz in (0, 0, 1_000_000), (30, 0, 4_000_000), (15, 1, 1_000_000):
        phone.event(ts, APP, "cpu_frequency", state=khz, cpu_id=cpu)
    return phone.trace()


def test_cpu():
    [app] = metric(busy_pixel(), "android_cpu")["process_info"]
    total = dict(
        mcycles=65,
        runtime_ns=40 * MS,
        min_freq_khz=1_000_000,
        max_freq_khz=4_000_000,
        avg_freq_khz=round(65e6 / 35),
    )
    assert (app["name"], app["process"]["pid"], app["metrics"]) == (PACKAGE, APP, total)
    assert app["core_type"] == [{"type": "little", "metrics": total}]
    assert [(core["id"], core["metrics"]["mcycles"]) for core in app["core"]] == [(0, 60), (1, 5)]
    assert {t["name"]: t.get("metrics", {}).get("runtime_ns") for t in app["threads"]} == {
        PACKAGE: 30 * MS,
        "RenderThread": None,
        "worker": 10 * MS,
    }


def growing_app():
    phone = phone_with_app()
    for ts, anon_kb in (10, 4), (20, 1), (30, 3):
        phone.memory(ts, APP, anon_kb, 8, swap_kb=1)
    phone.counter(APP, "Heap size (KB)", {10: 2})
    phone.oom_scores(APP, {10: 0, 30: 950})
    phone.instant(APP, 49, "last")
    return phone.trace()


def test_memory():
    [app] = metric(growing_app(), "android_mem")["process_metrics"]
    assert app["process_name"] == PACKAGE
    assert app["total_counters"] == {
        "anon_rss": dict(min=1024, max=4096, avg=2816, delta=2048),
        "file_rss": dict(min=8192, max=8192, avg=8192, delta=0),
        "swap": dict(min=1024, max=1024, avg=1024, delta=0),
        "anon_and_swap": dict(min=2048, max=5120, avg=3840, delta=2048),
        "java_heap": dict(min=2048, max=2048, avg=2048, delta=0),
    }
    parts = app["priority_breakdown"]
    assert {part["priority"]: part["counters"]["anon_rss"] for part in parts} == {
        "foreground": dict(min=1024, max=4096, avg=2560),
        "cached": dict(min=3072, max=3072, avg=3072),
    }


def resting_phone():
    """Times are in seconds. It uses 1 mWh in 36 s."""
    phone = Device(unit=1000 * MS)
    phone.counter(SYSTEM_SERVER, "ScreenState", {0: 2, 10: 1})
    phone.counter(SYSTEM_SERVER, "batt.energy_counter_uwh", {0: 5000, 36: 4000})
    phone.counter(SYSTEM_SERVER, "batt.capacity_pct", {0: 80})
    for start, end in (1, 5), (3, 8), (12, 13):
        phone.span(SYSTEM_SERVER, start, end, f"WakeLock (a{start})")
    phone.span(SYSTEM_SERVER, 20, 30, "Suspended", track="Suspend/Resume Minimal")
    return phone.trace()


def test_battery():
    second = 1000 * MS
    result = metric(resting_phone(), "android_batt")
    assert result["battery_counters"][0] == dict(timestamp_ns=0, capacity_percent=80)
    assert result["suspend_period"] == [dict(timestamp_ns=20 * second, duration_ns=10 * second)]
    assert result["battery_aggregates"] == dict(
        total_screen_on_ns=10 * second,
        total_screen_off_ns=26 * second,
        total_screen_doze_ns=0,
        total_wakelock_ns=8 * second,
        sleep_ns=10 * second,
        sleep_screen_off_ns=10 * second,
        sleep_screen_on_ns=0,
        sleep_screen_doze_ns=0,
        avg_power_from_charge_diff_mw=100,
    )


def test_binder():
    result = metric(launch(), "android_binder")
    assert dict(process_name=PACKAGE, pid=APP, slice_name="binder transaction", count=1) in (
        result["process_breakdown"]
    )
    [call] = result["unaggregated_txn_breakdown"]
    assert (call["client_dur"], call["server_dur"], call["is_sync"]) == (40 * MS, 30 * MS, True)
    assert call["blocked_functions"] == [
        dict(
            thread_state_type="binder_reply",
            blocked_function="wait_on_page_bit",
            blocked_function_dur=10 * MS,
            blocked_function_count=1,
        )
    ]
    assert sum(state["thread_state_dur"] for state in call["thread_states"]) == 70 * MS
    assert sum(reason["reason_dur"] for reason in call["logical_reasons"]) == 70 * MS


def janky_app():
    phone = phone_with_app(unit=MS)
    phone.app_frame(APP, 1, (0, 16), (0, 10))
    phone.app_frame(APP, 2, (20, 36), (20, 50), APP_LATE | DISPLAY_LATE)
    phone.app_frame(APP, 2, (20, 36), (20, 40), APP_LATE, layer="Other#6")
    return phone.trace()


def test_frame_timeline():
    result = metric(janky_app(), "android_frame_timeline_metric")
    assert (result["total_frames"], result["missed_app_frames"]) == (2, 1)
    [app] = result["process"]
    wanted = dict(
        missed_frames=1,
        missed_sf_frames=1,
        dropped_frames=0,
        frame_dur_max=30 * MS,
        frame_dur_avg=20 * MS,
        frame_dur_p50=20 * MS,
        frame_dur_ms_p90=28,
    )
    assert {key: app[key] for key in wanted} == wanted
    assert app["jank_types"] == result["jank_types"]
    assert [(kind["type"], kind["present_on_time_count"]) for kind in app["jank_types"]] == [
        ("App Deadline Missed", 1),
        ("Display HAL", 1),
        ("None", 1),
    ]


def test_every_metric_of_a_trace_with_no_data():
    [(text,)] = query(
        Device().trace(),
        "SELECT perfetto_metrics(group_concat(name))"
        " FROM trace_metrics WHERE name != 'android_boot'",
    )
    assert list(json.loads(text).values()) == [{}] * 6


def test_protoc_reads_the_text_format_as_the_wire_format():
    phone = phone_with_app()
    phone.process(400, 'a"b\\c\n\x01é')
    phone.states(400, {1: "Running", 5: "S"})
    for trace in phone.trace(), launch():
        [(text, packed)] = query(
            trace,
            "SELECT perfetto_metrics(names, 'text'), hex(perfetto_metrics(names, 'proto'))"
            " FROM (SELECT 'android_startup, android_cpu,android_binder' AS names)",
        )
        encoded = subprocess.run(
            ["protoc", "--encode=perfetto.protos.TraceMetrics"]
            + ["sql_stdlib/metrics/trace_metrics.proto"],
            cwd=ROOT,
            input=text.encode(),
            capture_output=True,
            check=True,
        ).stdout
        assert encoded == bytes.fromhex(packed)


def test_unknown_metric_among_several():
    with pytest.raises(SqlError, match="no metric is called 'cpu'"):
        query(launch(), "SELECT perfetto_metrics('android_mem,cpu')")


@pytest.mark.parametrize(
    "trace, file, select, expected",
    [
        (busy_pixel, "cpu_info", "core_type FROM core_type_per_cpu WHERE cpu = 7", "bigger"),
        (busy_pixel, "android_cpu_agg", "max(freq_khz) FROM cpu_freq_view", 4_000_000),
        (
            busy_pixel,
            "android_cpu_agg",
            "dur FROM cpu_freq_sched_per_thread WHERE freq_khz = 4000000 AND utid",
            10 * MS,
        ),
        (busy_pixel, "android_cpu", "sum(mcycles) FROM raw_metrics_per_core", 65),
        (growing_app, "process_oom_score", "max(oom_score_val) FROM oom_score_span", 950),
        (growing_app, "process_mem", "min(anon_rss_val) FROM anon_rss_span", 1024),
        (growing_app, "process_mem", "min(file_rss_val) FROM file_rss_span", 8192),
        (growing_app, "process_mem", "count(*) FROM shmem_rss_span", 0),
        (growing_app, "process_mem", "sum(dur) FROM swap_span", 40),
        (growing_app, "process_mem", "max(anon_and_swap_val) FROM anon_and_swap_span", 5120),
        (growing_app, "process_mem", "java_heap_val FROM java_heap_span", 2048),
        (growing_app, "process_mem", "max(rss_and_swap_val) FROM rss_and_swap_span", 13 * 1024),
        (resting_phone, "android_batt", "max(capacity_percent) FROM battery_view", 80),
        (resting_phone, "android_batt", "count(*) FROM android_batt_wakelocks_merged", 2),
        (resting_phone, "android_batt", "dur / 1e9 FROM suspend_slice_", 10),
        (resting_phone, "android_batt", "dur / 1e9 FROM screen_state_span WHERE value = 2", 10),
        (launch, "android_binder", "sum(event_count) FROM binder_metrics_by_process", 2),
        (launch, "android_binder", "sum(reason_dur) FROM logical_binder_breakdown", 70 * MS),
        (launch, "process_metadata", "max(version_code) FROM process_metadata_table", 7),
        (
            janky_app,
            "android_frame_timeline_metric",
            "count(*) FROM splitted_jank_type_timeline",
            4,
        ),
        (
            janky_app,
            "android_frame_timeline_metric",
            "total_frames FROM android_frame_timeline_metric_per_process",
            2,
        ),
        (launch, "startup/launches", "launch_type FROM launches", "cold"),
        (launch, "startup/launches", "pid FROM launch_processes WHERE launch_id = 1", APP),
        (launch, "startup/launches", "count(*) FROM launch_threads", 3),
        (launch, "startup/launches", "count(*) FROM launching_events", 0),
        (
            launch,
            "android_startup",
            "slice_dur FROM thread_slices_for_all_launches WHERE slice_name = 'inflate'",
            30 * MS,
        ),
        (
            launch,
            "android_startup",
            "sum(dur) FROM launch_threads_by_thread_state WHERE io_wait",
            90 * MS,
        ),
    ],
)
def test_tables_that_metrics_leave(trace, file, select, expected):
    assert script(trace(), f"SELECT RUN_METRIC('android/{file}.sql'); SELECT {select}") == [
        (expected,)
    ]


def test_a_script_may_use_those_names_for_itself():
    assert script(
        launch(), "CREATE PERFETTO TABLE launches AS SELECT 5; SELECT * FROM launches"
    ) == [(5,)]


def test_run_metric_names_what_it_has():
    with pytest.raises(SqlError, match="android/android_startup.sql"):
        script(launch(), "SELECT RUN_METRIC('android/span_view_stats.sql', 'table_name', 'x')")


@pytest.mark.parametrize(
    "trace, select, expected",
    [
        (resting_phone, "total_wakelock_ns / 1e9 FROM android_batt_battery_aggregates", 8),
        (resting_phone, "count(*) FROM android_batt_battery_counters", 2),
        (resting_phone, "duration_ns / 1e9 FROM android_batt_suspend_period", 10),
        (launch, "sum(count) FROM android_binder_process_breakdown", 2),
        (launch, "method_name FROM android_binder_unaggregated_txn_breakdown", "getPackageInfo"),
        (busy_pixel, "metrics ->> 'mcycles' FROM android_cpu_process_info", 65),
        (janky_app, "sum(total_count) FROM android_frame_timeline_metric_jank_types", 3),
        (janky_app, "process ->> 'pid' FROM android_frame_timeline_metric_process", APP),
        (growing_app, "total_counters ->> '$.swap.max' FROM android_mem_process_metrics", 1024),
        (launch, "to_first_frame ->> 'dur_ms' FROM android_startup_startup", 500),
    ],
)
def test_parts_as_tables(trace, select, expected):
    assert query(trace(), f"SELECT {select}") == [(expected,)]
