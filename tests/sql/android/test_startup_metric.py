"""perfetto_metric('android_startup'), with each of its reasons for a slow start."""

import json

import pytest
from shell import query
from traces.android import MS, SYSTEM_SERVER
from traces.sample_android import APP, BINDER, MANAGER, PACKAGE, WORKER, launch, phone_with_app


def startups(trace):
    [(text,)] = query(trace, "SELECT perfetto_metric('android_startup')")
    return json.loads(text)["startup"]


def took(ms):
    return dict(dur_ns=ms * MS, dur_ms=ms)


def test_cold_start():
    [startup] = startups(launch())
    assert startup.pop("to_first_frame") == dict(
        **took(500),
        main_thread_by_task_state=dict(
            running_dur_ns=243 * MS,
            runnable_dur_ns=6 * MS,
            interruptible_sleep_dur_ns=201 * MS,
            uninterruptible_sleep_dur_ns=30 * MS,
            uninterruptible_io_sleep_dur_ns=30 * MS,
            uninterruptible_non_io_sleep_dur_ns=0,
        ),
        other_processes_spawned_count=0,
        class_initialization_count=1,
        time_before_start_process=took(5),
        time_during_start_process=took(10),
        time_to_running_state=took(20),
        to_bind_application=took(30),
        time_bind_application=took(200),
        time_activity_start=took(100),
        time_activity_resume=took(20),
        time_choreographer=took(40),
        time_inflate=took(30),
        time_class_initialization=took(4),
        time_dex_open=took(50),
        time_dex_open_thread_main=took(50),
    )
    wanted = dict(
        startup_type="cold",
        package_name=PACKAGE,
        zygote_new_process=True,
        activity_hosting_process_count=1,
        time_to_initial_display=460 * MS,
        report_fully_drawn=took(600),
        event_timestamps=dict(intent_received=100 * MS, first_frame=600 * MS),
        activities=[dict(name=f"{PACKAGE}.Main", method="performCreate", ts_method_start=345 * MS)],
        slow_start_reason=["App in debuggable mode", "Main Thread - Binder transactions blocked"],
    )
    assert {key: startup[key] for key in wanted} == wanted
    assert startup["process"]["package"]["apk_version_code"] == 7
    assert startup["system_state"]["most_active_non_launch_processes"] == ["system_server"]
    [call] = startup["long_binder_transactions"]
    assert (call["duration"], call["destination_process"]) == (took(40), "system_server")


def slow_launch(package=PACKAGE):
    """It lasts from 1 s to 11 s."""
    phone = phone_with_app(sdk=33, unit=MS)
    phone.process(APP, package)
    phone.span(MANAGER, 1000, 11000, "launchingActivity#1")
    phone.instant(MANAGER, 11000, f"launchingActivity#1:completed-cold:{package}")
    phone.slice(APP, 1001, 1002, "activityResume")
    return phone


def repeat(phone, tid, name, times):
    for n in range(times):
        phone.slice(tid, 2000 + 2 * n, 2001 + 2 * n, name)


def run_process(phone, name):
    phone.process(400, name)
    phone.states(400, {2000: "Running", 2010: "S"})


def jit(phone):
    phone.thread(210, APP, "Jit thread pool")
    return phone


def second_launch(phone):
    phone.span(MANAGER, 5000, 12000, "launchingActivity#2")
    phone.instant(MANAGER, 12000, "launchingActivity#2:completed-hot:other")


def state(name, ms):
    return lambda phone: phone.states(
        APP, {1000: "Running", 2000: name, 2000 + ms: "Running", 11000: "S"}
    )


def named(name, ms=1, tid=APP):
    return lambda phone: phone.slice(tid, 2000, 2000 + ms, name)


ODEX = f"location=/data/app/~~a==/{PACKAGE}-b==/oat/arm64/base.odex status=up-to-date"
REASONS = {
    "NO_BASELINE_OR_CLOUD_PROFILES": (named(f"{ODEX} filter=verify reason=install"), 1),
    "RUN_FROM_APK": (named(f"{ODEX} filter=run-from-apk reason=unknown"), 1),
    "UNLOCK_RUNNING": (named("KeyguardUpdateMonitor#onAuthenticationSucceeded", tid=MANAGER), 1),
    "GC_ACTIVITY": (named("Background concurrent mark compact GC", tid=WORKER), 1),
    "DEX2OAT_RUNNING": (lambda phone: run_process(phone, "/bin/dex2oat32"), 1),
    "INSTALLD_RUNNING": (lambda phone: run_process(phone, "/bin/installd"), 1),
    "MAIN_THREAD_TIME_SPENT_IN_RUNNABLE": (state("R", 1600), 16),
    "MAIN_THREAD_TIME_SPENT_IN_INTERRUPTIBLE_SLEEP": (state("S", 3000), 3000 * MS),
    "MAIN_THREAD_TIME_SPENT_IN_BLOCKING_IO": (state("IO", 500), 500 * MS),
    "MAIN_THREAD_TIME_SPENT_IN_OPEN_DEX_FILES_FROM_OAT": (named("OpenDexFilesFromOat", 2100), 21),
    "TIME_SPENT_IN_BIND_APPLICATION": (named("bindApplication", 1300), 1300 * MS),
    "TIME_SPENT_IN_VIEW_INFLATION": (named("inflate", 500), 500 * MS),
    "TIME_SPENT_IN_RESOURCES_MANAGER_GET_RESOURCES": (
        named("ResourcesManager#getResources", 140),
        140 * MS,
    ),
    "TIME_SPENT_VERIFYING_CLASSES": (named("VerifyClass a.B", 1600), 16),
    "POTENTIAL_CPU_CONTENTION_WITH_ANOTHER_PROCESS": (
        lambda phone: (state("R", 200)(phone), run_process(phone, "rival")),
        200 * MS,
    ),
    "JIT_ACTIVITY": (lambda phone: jit(phone).states(210, {2000: "Running", 2200: "S"}), 200 * MS),
    "MAIN_THREAD_LOCK_CONTENTION": (named("Lock contention on thread list lock", 2100), 21),
    "MAIN_THREAD_MONITOR_CONTENTION": (named("Lock contention on a monitor lock", 1600), 16),
    "JIT_COMPILED_METHODS": (lambda phone: repeat(jit(phone), 210, "JIT compiling a", 66), 66),
    "BROADCAST_DISPATCHED_COUNT": (lambda p: repeat(p, MANAGER, "Broadcast dispatched a", 16), 16),
    "BROADCAST_RECEIVED_COUNT": (lambda p: repeat(p, SYSTEM_SERVER, "broadcastReceiveReg", 51), 51),
    "STARTUP_RUNNING_CONCURRENT": (second_launch, 1),
    "MAIN_THREAD_BINDER_TRANSCATIONS_BLOCKED": (
        lambda phone: phone.call(APP, 2000, 2040, BINDER, 2001, 2039),
        1,
    ),
}


@pytest.mark.parametrize("reason", REASONS)
def test_reason_for_a_slow_start(reason):
    cause, value = REASONS[reason]
    phone = slow_launch()
    cause(phone)
    [found] = startups(phone.trace())[0]["slow_start_reason_with_details"]
    assert (found["reason_id"], found["actual_value"]["value"]) == (reason, value)


def test_no_reason_at_the_threshold():
    phone = slow_launch()
    named("inflate", 450)(phone)
    assert "slow_start_reason" not in startups(phone.trace())[0]


def test_evidence_is_the_three_longest_slices():
    phone = slow_launch()
    for n in 1, 2, 3, 4:
        phone.slice(APP, 2000 * n, 2000 * n + 200 * n, f"VerifyClass c{n}")
    [startup] = startups(phone.trace())
    evidence = startup["slow_start_reason_with_details"][0]["trace_slice_sections"]
    assert (evidence["start_timestamp"], evidence["end_timestamp"]) == (4000 * MS, 8800 * MS)
    assert [part["slice_name"][-2:] for part in evidence["slice_section"]] == ["c4", "c3", "c2"]
    assert startup["verify_class"][0] == dict(name="c4", dur_ns=800 * MS)


def test_compilation_libraries_and_cycles():
    phone = slow_launch()
    named(f"{ODEX} filter=speed-profile reason=install")(phone)
    phone.slice(APP, 3000, 3005, "dlopen: liba.so")
    phone.states(APP, {500: "Running", 1100: "S"})
    phone.event(0, MANAGER, "cpu_frequency", state=1_000_000, cpu_id=1)
    [startup] = startups(phone.trace())
    assert startup["optimization_status"][0]["summary"] == (
        f"{PACKAGE}/.../base.odex: up-to-date/speed-profile/install"
    )
    assert startup["dlopen_file"] == ["liba.so"]
    assert startup["to_first_frame"]["mcycles_by_core_type"] == dict(unknown=100)
    assert query(phone.trace(), "SELECT * FROM mcycles_per_core_type_per_launch") == [
        (1, "unknown", 100)
    ]


@pytest.mark.parametrize(
    "package, ms",
    [
        ("com.android.contacts", 3100),
        ("com.google.android.dialer", 4100),
        ("com.twitter.android", 2100),
        ("com.netflix.mediaclient", 2100),
    ],
)
def test_well_known_apps_are_ready_at_a_later_frame(package, ms):
    phone = slow_launch(package)
    for n in range(2, 7):
        phone.slice(APP, 1000 * n, 1000 * n + 100, f"Choreographer#doFrame {n}")
    phone.span(APP, 3050, 4050, "animator:alpha")
    assert startups(phone.trace())[0]["hsc"] == dict(full_startup=took(ms))
    assert query(phone.trace(), "SELECT ts_total FROM hsc_based_startup_times") == [(ms * MS,)]
