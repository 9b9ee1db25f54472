"""critical_path, the wake-up graph and the causes of jank."""

import pytest
from shell import SqlError, query, script
from traces.android import APP_LATE, DISPLAY_LATE, Device
from traces.sample_waits import APP, DISK, RENDER, SERVER, WORKER, chain, scroll, wake

MAIN = f"(SELECT utid FROM thread WHERE tid = {APP})"
PATH = "SELECT ts, dur, thread_name, state, slice_name, depth FROM critical_path({}, {}, {})"


def test_path_follows_wakers_across_processes():
    assert query(chain(), PATH.format(MAIN, 0, 100)) == [
        (0, 5, "com.example.app", "Running", None, 0),
        (5, 5, "com.example.app", "Running", "Future.get", 0),
        (10, 10, "worker", "Running", "load", 1),
        (20, 10, "server", "Running", "query", 2),
        (30, 20, "server", "D", "query", 2),
        (50, 2, "server", "R", "query", 2),
        (52, 8, "server", "Running", "query", 2),
        (60, 10, "worker", "R", "load", 1),
        (70, 10, "worker", "Running", "load", 1),
        (80, 5, "com.example.app", "R", "Future.get", 0),
        (85, 5, "com.example.app", "Running", "Future.get", 0),
        (90, 10, "com.example.app", "Running", None, 0),
    ]


def test_path_stops_at_io_and_names_the_waiters():
    assert query(
        chain(),
        f"""SELECT blocked_function, io_wait, waiter.tid, root.name
        FROM critical_path({MAIN}, 35, 5)
        JOIN thread AS waiter ON waiter.utid = waiter_utid
        JOIN slice AS root ON root.id = root_slice_id""",
    ) == [("wait_on_page_bit", 1, WORKER, "Future.get")]


@pytest.mark.parametrize("ts, dur", [(-50, 500), (0, 1), (33, 40), (110, 500), (7, 0)])
def test_rows_cover_the_interval_exactly(ts, dur):
    now = ts
    for since, length, *_ in query(chain(), PATH.format(MAIN, ts, dur)):
        assert since == now and length > 0
        now += length
    assert now == ts + dur


def test_unfinished_interval_lasts_until_the_end():
    assert query(chain(), f"SELECT sum(dur) FROM critical_path({MAIN}, 100, -1)") == [(20,)]


def test_sleep_that_the_idle_task_ends_is_the_threads_own():
    phone = Device()
    phone.states(100, {0: "Running", 10: "S", 30: "R", 31: "Running", 40: "S"})
    main = "(SELECT utid FROM thread WHERE tid = 100)"
    assert query(phone.trace(), PATH.format(main, 10, 20)) == [
        (10, 20, "system_server", "S", None, 0)
    ]


def test_threads_that_wake_each_other_at_once():
    phone = Device()
    phone.process(APP, "app", threads={WORKER: "worker"})
    for tid, other in (APP, WORKER), (WORKER, APP):
        phone.states(tid, {0: "Running", 10: "S", 30: "Running"})
        wake(phone, 20, other, tid)
    assert query(phone.trace(), f"SELECT sum(dur) FROM critical_path({MAIN}, 0, 30)") == [(30,)]


@pytest.mark.parametrize(
    "arguments, message",
    [("9999, 0, 1", "no thread has the utid"), ("'a', 0, 1", "numbers"), ("0, 0, -2", "negative")],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(SqlError, match=message):
        query(chain(), f"SELECT * FROM critical_path({arguments})")


def test_null_gives_no_rows():
    assert query(chain(), "SELECT * FROM critical_path(NULL, 0, 10)") == []


def test_spans_of_the_wakeup_graph():
    assert query(
        chain(),
        "SELECT tid, ts, dur, idle_state, idle_dur FROM _wakeup_graph JOIN thread USING (utid)"
        f" WHERE tid IN ({APP}, {WORKER}) ORDER BY ts",
    ) == [(WORKER, 2, 18, None, None), (WORKER, 60, 22, "S", 40), (APP, 80, 40, "S", 70)]


def test_critical_path_of_spans():
    wanted = [(10, 10, WORKER), (20, 10, SERVER), (30, 20, DISK), (50, 10, SERVER)]
    wanted += [(60, 20, WORKER), (80, 10, APP)]
    pieces = "SELECT ts, dur, tid FROM {} JOIN thread USING (utid) ORDER BY ts"
    function = f"_thread_executing_span_critical_path({MAIN}, 10, 80)"
    macro = (
        f"_critical_path_by_intervals!((SELECT {MAIN} AS utid, 10 AS ts, 80 AS dur), _wakeup_graph)"
    )
    assert query(chain(), pieces.format(function)) == wanted
    assert script(chain(), pieces.format(macro)) == wanted


def test_critical_path_as_a_stack():
    assert query(
        chain(),
        f"SELECT stack_depth, name FROM _thread_executing_span_critical_path_stack({MAIN}, 22, 3)"
        " WHERE name IS NOT NULL ORDER BY 1",
    )[:-1] == [
        (0, "thread_state: S"),
        (3, "process_name: com.example.app"),
        (4, "thread_name: com.example.app"),
        (5, "Future.get"),
        (6, "blocking thread_state: Running"),
        (7, "blocking process_name: server"),
        (8, "blocking thread_name: server"),
        (11, "query"),
    ]
    assert query(
        chain(),
        "SELECT instr(pprof, CAST('blocking thread_name: worker' AS BLOB)) > 0"
        f" FROM _thread_executing_span_critical_path_graph('path', {MAIN}, 10, 80)",
    ) == [(1,)]


def test_causes_of_jank():
    assert query(
        scroll(),
        "SELECT frame_id, overrun / 1000000, cause, cause_dur / 1000000, slice_name, thread_name"
        " FROM android_jank_causes",
    ) == [
        (1, 24, "running", 40, "inflate", "com.example.app"),
        (2, 24, "runnable", 30, "Choreographer#doFrame 2", "com.example.app"),
        (3, 24, "binder", 30, "binder transaction", "com.example.app"),
        (4, 24, "lock", 30, "Lock contention on a monitor lock", "com.example.app"),
        (5, 24, "gc", 30, "GC: Wait For Completion Alloc", "com.example.app"),
        (6, 24, "io", 30, "decodeBitmap", "com.example.app"),
        (7, 24, "gpu", 30, None, None),
        (8, 24, "compositor", 30, "dequeueBuffer", "RenderThread"),
        (9, -6, "compositor", None, None, None),
    ]


def test_breakdown_covers_each_late_frame():
    assert query(
        scroll(), "SELECT sum(dur) / 1000000 FROM android_jank_breakdown GROUP BY id"
    ) == [(40,)] * 8


def test_frame_that_waits_for_another_thread():
    phone = Device()
    phone.process(APP, "app", threads={WORKER: "worker", RENDER: "RenderThread"})
    phone.states(APP, {0: "Running", 5: "S", 45: "Running", 60: "S"})
    phone.states(WORKER, {0: "Running", 60: "S"})
    wake(phone, 44, WORKER, APP)
    phone.slice(WORKER, 1, 50, "decode")
    phone.app_frame(APP, 1, (0, 16), (0, 50), APP_LATE)
    assert query(
        phone.trace(), "SELECT cause, slice_name, thread_name FROM android_jank_causes"
    ) == [("running", "decode", "worker")]


def test_jank_in_a_trace_with_only_the_apps_own_slices():
    phone = Device()
    phone.process(APP, "")
    phone.tree = b""
    phone.slice(APP, 2, 30, "measureAndLayout")
    phone.slice(APP, 3, 18, "recompose")
    for layer, jank in ("A#1", DISPLAY_LATE), ("B#2", APP_LATE):
        phone.app_frame(APP, 1, (0, 16), (0, 40), jank, layer)
    phone.app_frame(APP, 2, (50, 66), (50, 90), APP_LATE)
    assert query(
        phone.trace(),
        "SELECT pid, layer_name, cause, slice_name, slice_dur FROM android_jank_causes",
    ) == [
        (APP, "B#2", "running", "measureAndLayout", 28),
        (APP, "TX - Main#5", "unknown", None, None),
    ]


def test_the_catalog_finds_frames_under_jank():
    found = query(None, "SELECT name FROM perfetto_catalog WHERE description LIKE '%jank%'")
    assert {("android_frame_stats",), ("android_jank_causes",)} <= set(found)
