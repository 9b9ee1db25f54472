"""The modules that Perfetto keeps private, and that its users' scripts read all the same."""

from shell import query, script
from traces.android import SYSTEM_SERVER, Device
from traces.sample_android import APP, BINDER, PACKAGE, RENDER, launch, phone_with_app


def test_f2fs():
    phone = phone_with_app()
    for ts, dev, copied in (10, 1, 100), (20, 1, 50), (30, 2, 7):
        phone.event(ts, APP, "f2fs_write_end", dev=dev, ino=9, len=4096, copied=copied)
        phone.event(ts, APP, "f2fs_iostat", dev=1, app_wio=ts)
    assert script(
        phone.trace(),
        "INCLUDE PERFETTO MODULE android.io;"
        " SELECT process_name, ino, dev, bytes, write_count FROM _android_io_f2fs_write_stats",
    ) == [(PACKAGE, 9, 1, 150, 2), (PACKAGE, 9, 2, 7, 1)]
    assert query(phone.trace(), "SELECT * FROM _android_io_f2fs_aggregate_write_stats") == [
        (3, 1, 157, 2, 2, 1)
    ]
    assert query(phone.trace(), "SELECT * FROM _android_io_f2fs_counter_stats LIMIT 1") == [
        ("write_app_total", 60, 30, 10, 20, 3, 20)
    ]


def test_broadcasts():
    phone = phone_with_app()
    track = "BroadcastQueue.mRunning[2]"
    phone.mark(10, SYSTEM_SERVER, "G", track, f"ab1 {APP}:{PACKAGE}:sync/u0a123 running", 2)
    phone.mark(12, SYSTEM_SERVER, "G", track, "cd2 android.intent.action.A/u0 scheduled", 2)
    for ts in 20, 22:
        phone.mark(ts, SYSTEM_SERVER, "H", track, 2)
    assert query(
        phone.trace(),
        "SELECT record_id, intent_action, process_name, b.pid, p.name, process_queue_id, queue_id,"
        " ts, dur FROM _android_broadcasts_minsdk_u AS b JOIN process AS p USING (upid)",
    ) == [("cd2", "android.intent.action.A", f"{PACKAGE}:sync", APP, PACKAGE, "ab1", 2, 12, 8)]


def test_blocking_calls():
    phone = phone_with_app()
    names = ["measure", "measured", "drawLayer [View] 1 x 2", "a.Handler: a.b$c"]
    names += ["a.Handler: Input$c"]
    for ts, name in enumerate(names):
        phone.slice(APP, 10 * ts, 10 * ts + 5, name)
    phone.call(APP, 100, 120, BINDER, 102, 118)
    phone.slice(BINDER, 103, 117, "AIDL::java::IFoo::bar::server")
    assert query(
        phone.trace(), "SELECT ts, name FROM _android_critical_blocking_calls ORDER BY 1, 2"
    ) == [
        (0, "measure"),
        (20, "drawLayer"),
        (20, "drawLayer [View]"),
        (30, "Handler: a.b"),
        (100, "AIDL::java::IFoo::bar::server"),
        (100, "binder transaction"),
    ]


def test_startup_events():
    phone = Device()
    phone.span(SYSTEM_SERVER, 10, 90, "launching: a.b")
    assert query(phone.trace(), "SELECT * FROM _startup_events") == [(10, 80, 90, "a.b")]


def test_version_and_render_threads():
    assert query(
        launch(),
        "SELECT _android_sdk_version(), tid"
        " FROM _render_thread_per_process JOIN thread ON utid = render_thread_utid",
    ) == [(33, RENDER)]


def test_dmabuf_spans():
    phone = phone_with_app()
    phone.counter(APP, "mem.dmabuf_rss", {10: 4096, 30: 0})
    assert query(phone.trace(), "SELECT ts, dur, dmabuf_rss FROM _dmabuf_spans") == [
        (10, 20, 4096),
        (30, 0, 0),
    ]
