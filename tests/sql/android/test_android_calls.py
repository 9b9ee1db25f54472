"""What apps wait for: binder calls, Java monitors, services and jobs; and ANRs."""

from shell import query
from traces.android import MS, SYSTEM_SERVER, Device
from traces.proto import message
from traces.sample_android import (
    APP,
    BINDER,
    MANAGER,
    PACKAGE,
    RENDER,
    WORKER,
    contention,
    launch,
    phone_with_app,
)


def test_synchronous_call():
    assert query(
        launch(),
        "SELECT interface, method_name, aidl_dur, client_process, is_main_thread, client_dur,"
        " client_monotonic_dur, server_tid, server_dur, client_oom_score,"
        " server_oom_score, is_sync,"
        " client_package_version_code FROM android_binder_txns",
    ) == [
        (
            "IPackageManager",
            "getPackageInfo",
            26 * MS,
            PACKAGE,
            1,
            40 * MS,
            40 * MS,
            BINDER,
            30 * MS,
            0,
            -900,
            1,
            7,
        )
    ]
    assert query(launch(), "SELECT * FROM android_binder_metrics_by_process ORDER BY 1") == [
        (PACKAGE, APP, "binder transaction", 1),
        ("system_server", SYSTEM_SERVER, "binder reply", 1),
    ]


def test_one_way_call():
    phone = phone_with_app()
    phone.send(APP, 10, BINDER, 20)
    phone.slice(BINDER, 21, 30, "AIDL::cpp::IListener::onDone::cppServer")
    assert query(
        phone.trace(), "SELECT method_name, client_ts, server_ts, is_sync FROM android_binder_txns"
    ) == [("onDone", 10, 20, 0)]


def test_states_during_a_call():
    assert query(
        launch(),
        "SELECT thread_state_type, thread_state, thread_state_dur / 1000000, thread_state_count"
        " FROM android_sync_binder_thread_state_by_txn ORDER BY 1, 2",
    ) == [
        ("binder_reply", "D", 10, 1),
        ("binder_reply", "R", 2, 1),
        ("binder_reply", "Running", 18, 2),
        ("binder_txn", "R", 1, 1),
        ("binder_txn", "Running", 2, 2),
        ("binder_txn", "S", 37, 1),
    ]
    assert query(
        launch(),
        "SELECT thread_state_type, blocked_function, blocked_function_dur"
        " FROM android_sync_binder_blocked_functions_by_txn",
    ) == [("binder_reply", "wait_on_page_bit", 10 * MS)]


def test_breakdown_of_a_call():
    def totals(table, key="reason"):
        return dict(query(launch(), f"SELECT {key}, sum(dur) / 1000000 FROM {table} GROUP BY 1"))

    assert totals("android_binder_server_breakdown") == {"D": 10, "R": 2, "Running": 18}
    assert totals("android_binder_client_breakdown") == {"R": 1, "Running": 2, "S": 37}
    assert totals("android_binder_client_server_breakdown", "reason_type || ' ' || reason") == {
        "client R": 1,
        "client Running": 2,
        "client S": 7,
        "server D": 10,
        "server R": 2,
        "server Running": 18,
    }


def test_profiles():
    def mentions(call, name):
        return query(launch(), f"SELECT instr(pprof, CAST('{name}' AS BLOB)) > 0 FROM {call}")[0][0]

    app = f"(SELECT upid FROM process WHERE pid = {APP})"
    assert mentions(f"android_binder_outgoing_graph({app})", "getPackageInfo")
    assert not mentions(f"android_binder_incoming_graph({app})", "getPackageInfo")
    assert mentions("android_binder_incoming_graph(NULL)", PACKAGE)
    assert mentions("android_binder_graph(0, 0, -1000, 0)", "system_server")
    assert not mentions("android_binder_graph(1, 1000, -1000, 0)", "system_server")
    assert mentions(f"android_monitor_contention_graph({app})", "a.Store.load")


def test_parts_of_a_contention_slice():
    parts = {
        "android_extract_android_monitor_contention_blocking_thread": "worker",
        "android_extract_android_monitor_contention_blocking_tid": 202,
        "android_extract_android_monitor_contention_blocking_method": "void a.A.hold(int)",
        "android_extract_android_monitor_contention_short_blocking_method": "a.A.hold",
        "android_extract_android_monitor_contention_blocking_src": "Held.java:10",
        "android_extract_android_monitor_contention_blocked_method": "void a.B.want()",
        "android_extract_android_monitor_contention_short_blocked_method": "a.B.want",
        "android_extract_android_monitor_contention_blocked_src": "Wanted.java:20",
        "android_extract_android_monitor_contention_waiter_count": 3,
    }
    name = contention("worker", 202, "A.hold", "B.want", waiters=3)
    calls = ", ".join(f"{function}('{name}')" for function in parts)
    assert query(launch(), f"SELECT {calls}") == [tuple(parts.values())]


def test_what_the_holder_of_a_monitor_did():
    assert query(
        launch(),
        "SELECT short_blocking_method, blocking_thread_tid, is_blocked_thread_main, dur"
        " FROM android_monitor_contention",
    ) == [("a.Store.load", WORKER, 1, 100 * MS)]
    assert query(
        launch(),
        "SELECT ts / 1000000, state FROM android_monitor_contention_chain_thread_state ORDER BY 1",
    ) == [(210, "Running"), (230, "D"), (290, "R"), (291, "Running"), (308, "S")]
    assert query(
        launch(),
        "SELECT thread_state, thread_state_dur / 1000000, thread_state_count"
        " FROM android_monitor_contention_chain_thread_state_by_txn ORDER BY 1",
    ) == [("D", 60, 1), ("R", 1, 1), ("Running", 37, 2), ("S", 2, 1)]
    assert query(
        launch(),
        "SELECT blocked_function, blocked_function_dur"
        " FROM android_monitor_contention_chain_blocked_functions_by_txn",
    ) == [("wait_on_page_bit", 60 * MS)]


def test_chain_of_monitors():
    phone = phone_with_app()
    phone.slice(WORKER, 10, 50, contention("RenderThread", RENDER, "A.draw", "A.load"))
    phone.slice(APP, 20, 60, contention("worker", WORKER, "B.load", "B.get"))
    assert query(
        phone.trace(),
        "SELECT id, parent_id, child_id FROM android_monitor_contention_chain ORDER BY 1",
    ) == [(0, None, 1), (1, 0, None)]


def test_service_binding():
    phone = phone_with_app()
    phone.process(400, "com.example.service", threads={401: "binder:400_1"})
    phone.call(APP, 10, 40, BINDER, 15, 35)
    phone.instant(BINDER, 20, "requestServiceBinding=Intent { } bindSeq=9")
    phone.send(BINDER, 21, 401, 25)
    phone.slice(
        400,
        50,
        70,
        "serviceBind: BindServiceData{token=ServiceRecord{abc u0} intent=Intent"
        " { act=a.BIND flg=0x10 cmp=a/.S } bindSeq=9}",
    )
    assert query(
        phone.trace(),
        "SELECT client_process, client_dur, server_process, server_ts, server_dur, token, act, cmp,"
        " flg, bind_seq FROM android_service_bindings",
    ) == [(PACKAGE, 30, "com.example.service", 50, 20, "abc", "a.BIND", "a/.S", "0x10", 9)]


def test_anrs():
    phone = phone_with_app()
    subjects = {
        "a": "Input dispatching timed out (88f com.example.app/.Main is not responding.)",
        "b": "Broadcast of Intent { act=a.PING flg=0x10000010 cmp=a/.R }",
        "c": "something new",
    }
    for ts, (error_id, subject) in zip((100, 200, 300), subjects.items()):
        phone.counter(MANAGER, f"ErrorId:{PACKAGE} {APP}#{error_id}", {ts: 1})
        phone.counter(MANAGER, f"Subject(for ErrorId {error_id}):{subject}", {ts: 1})
    phone.slice(MANAGER, 290, 291, f"expired(1,{APP},10123,SERVICE_TIMEOUT,20001)")
    assert query(
        phone.trace(),
        "SELECT pid, anr_type, intent, component, timer_delay, anr_dur_ms, default_anr_dur_ms"
        " FROM android_anrs ORDER BY ts",
    ) == [
        (APP, "INPUT_DISPATCHING_TIMEOUT", None, "com.example.app/.Main", None, None, 5000),
        (APP, "BROADCAST_OF_INTENT", "a.PING", "a/.R", None, None, 10000),
        (APP, "EXECUTING_SERVICE", None, None, 10, 20001, 20000),
    ]


def test_jobs_from_atrace():
    phone = Device()
    phone.span(SYSTEM_SERVER, 10, 30, "*job*<10123>com.example.app/.Sync#42", track="JobScheduler")
    assert query(
        phone.trace(),
        "SELECT job_id, uid, package_name, job_service_name, dur FROM android_job_scheduler_events",
    ) == [(42, 10123, PACKAGE, ".Sync", 20)]


def log_atom(phone, ts, **atom):
    phone.add(ts, statsd_atom_84=message(atom_1=message(**atom), timestamp_nanos_2=ts))


def test_jobs_from_statsd():
    phone = Device()
    job = message(attribution_node_1=message(uid_1=10123), name_2="@sync@a.app/.Sync", job_id_6=42)
    started = message(
        state_3=1, standby_bucket_5=3, has_charging_constraint_7=1, proc_state_39=1002
    )
    log_atom(phone, 10, job_8=job + started)
    log_atom(phone, 50, job_8=job + message(state_3=0, internal_reason_4=3, public_reason_17=3))
    log_atom(phone, 60, job_8=job + started)
    phone.counter(SYSTEM_SERVER, "ScreenState", {5: 2, 25: 1})
    assert query(
        phone.trace(),
        "SELECT ts, dur, uid, package_name, job_namespace, has_charging_constraint, standby_bucket,"
        " proc_state, internal_stop_reason, public_stop_reason FROM android_job_scheduler_states",
    ) == [
        (
            10,
            40,
            10123,
            "a.app",
            "sync",
            1,
            "RARE",
            "PROCESS_STATE_TOP",
            "INTERNAL_STOP_REASON_TIMEOUT",
            "STOP_REASON_TIMEOUT",
        )
    ]
    assert query(
        phone.trace(),
        "SELECT ts, dur, job_id, job_dur, charging_state, screen_state"
        " FROM android_job_scheduler_with_screen_charging_states ORDER BY ts",
    ) == [(10, 15, 42, 40, "Unknown", "Screen on"), (25, 25, 42, 40, "Unknown", "Screen off")]


def test_desktop_windows():
    phone = Device()
    added, removed, changed, restarted = 1, 2, 3, 4
    updates = [
        (10, changed, 3),
        (20, added, 1),
        (30, removed, 1),
        (40, added, 2),
        (70, restarted, 0),
    ]
    for ts, kind, task in updates:
        log_atom(phone, ts, update_819=message(event_1=kind, task_2=task, uid_3=9, session_8=1))
    phone.instant(SYSTEM_SERVER, 100, "end")
    assert query(
        phone.trace(), "SELECT * FROM android_desktop_mode_windows ORDER BY instance_id"
    ) == [
        (20, 30, 20, 10, 1, 9),
        (40, None, 40, 30, 2, 9),
        (None, None, 10, 90, 3, 9),
    ]


def test_atoms_that_are_known_and_not():
    phone = Device()
    log_atom(phone, 10, battery_level_changed_30=message(level_1=80))
    log_atom(phone, 20, vendors_105000=message(number_1=5, text_2="x"))
    assert query(
        phone.trace(),
        "SELECT ts, name, key, display_value FROM android_statsd_atoms JOIN args USING (arg_set_id)"
        " ORDER BY ts, key",
    ) == [
        (10, "battery_level_changed", "battery_level_changed.battery_level", "80"),
        (20, "atom_105000", "field_1", "5"),
        (20, "atom_105000", "field_2", "eA=="),
    ]
