"""Chrome's page loads, startups, interactions, tasks, histograms and benchmarks."""

import pytest
from shell import query, script
from traces.chrome import BROWSER, NAMELESS, RENDERER_MAIN, Chrome, ns
from traces.proto import message
from traces.sample_chrome import browsing

MOJO = "mojo/public/cpp/system/simple_watcher.cc:Notify"


def test_page_loads():
    assert script(
        browsing(), "INCLUDE PERFETTO MODULE chrome.page_loads; SELECT * FROM chrome_page_loads"
    ) == [
        (1, 7, *map(ns, (100, 240, 340, 410, 510, 320, 600)), None, None, ns(650))
        + ("https://example.com/", 1)
    ]
    assert query(browsing(), "SELECT chrome_hardware_class()") == [("Pixel 8",)]


def startups():
    chrome = Chrome()
    for activity, ts in (4, 10), (5, 500):
        chrome.slice(BROWSER, ts, 0, "Startup.ActivityStart", about_1057=message(id_1=activity))
    chrome.slice(BROWSER, 12, 0, "Startup.LaunchCause", about_1057=message(id_1=4, cause_3=6))
    visible = "Startup.TimeToFirstVisibleContent2"
    chrome.slice(chrome.lane(1), 8, 300, visible, about_1057=message(id_1=4))
    return chrome.write()


def test_startups():
    assert query(startups(), "SELECT * FROM chrome_startups") == [
        (1, 4, "Startup", ns(8), ns(308), "MAIN_LAUNCHER_ICON", 1),
        (2, 5, "Startup", ns(500), None, None, 1),
    ]


def test_interactions():
    select = "SELECT type, name, ts / 1e6, dur / 1e6 FROM chrome_interactions"
    assert query(browsing(), select) == [
        ("chrome_page_loads", "PageLoad", 100, 410),
        ("chrome_web_content_interactions", "InteractionToFirstPaint", 795, 150),
    ]
    assert [row[2:] for row in query(startups(), select)] == [(8, 300), (500, 0)]
    assert query(
        browsing(), "SELECT interaction_type, renderer_upid FROM chrome_web_content_interactions"
    ) == [("INTERACTION_CLICK_TAP", 2)]


def tasks():
    chrome = Chrome()

    def receive(ts, name, **about):
        chrome.task(BROWSER, ts, 9, MOJO)
        chrome.slice(BROWSER, ts + 1, 7, "SimpleWatcher::OnHandleReady", "toplevel")
        chrome.slice(BROWSER, ts + 2, 5, name, "toplevel", mojo_38=message(**about))

    chrome.task(NAMELESS, 0, 9, "a.cc:Outer")
    chrome.task(NAMELESS, 1, 2, "a.cc:Nested")
    receive(10, "Receive mojo reply", hash_2=5, interface_3="net.mojom.Loader")
    receive(20, "Connector::DispatchMessage", watcher_1="old.mojom.Host")
    chrome.slice(BROWSER, 23, 1, "ScopedSetIpcHash", "base", mojo_38=message(hash_2=6))
    receive(30, "Receive mojo message", hash_2=368650583, interface_3="content.mojom.FrameHost")
    stopped = "RenderFrameHostImpl::DidStopLoading"
    chrome.slice(BROWSER, 33, 1, stopped, "navigation", host_1028=message(type_12=2))
    looper = "Looper.dispatch: android.view.Choreographer$FrameHandler(null)"
    chrome.slice(BROWSER, 40, 9, looper, "toplevel,Java")
    chrome.slice(BROWSER, 41, 7, "CoordinatorLayout.onMeasure", "Java")
    chrome.slice(BROWSER, 42, 3, "Toolbar.onMeasure", "Java")
    chrome.slice(BROWSER, 43, 1, "Button.onMeasure", "Java")
    chrome.task(BROWSER, 50, 9, "cc/trees/single_thread_proxy.cc:ScheduledActionSendBeginMainFrame")
    chrome.slice(BROWSER, 51, 7, "ViewResourceAdapter:captureWithSoftwareDraw", "Java")
    chrome.slice(BROWSER, 52, 1, "Tabs.draw", "Java")
    chrome.slice(BROWSER, 60, 1, "Settings.read", "Java")
    chrome.slice(BROWSER, 70, 1, "EpollEvent", "toplevel")
    about = message(hash_2=8, interface_3="slow.mojom.Host", reply_5=True)
    chrome.slice(BROWSER, 80, 1, "InterestingTask", "scheduler.long_tasks", mojo_38=about)
    sample = message(name_2="Net.Ms", sample_3=42)
    category = "disabled-by-default-histogram_samples"
    for ts, track in (90, BROWSER), (91, chrome.lane(2)):
        chrome.slice(track, ts, 0, "HistogramSample", category, sample_28=sample)
    for ts in 100, 116, 136:
        chrome.slice(RENDERER_MAIN, ts, 1, "VSync")
    return chrome.write()


def test_tasks():
    assert query(tasks(), "SELECT task_type, name FROM chrome_tasks ORDER BY ts") == [
        ("scheduler", "RunTask(posted_from=a.cc:Outer)"),
        ("mojo", "net.mojom.Loader reply (hash=5)"),
        ("mojo", "old.mojom.Host message (hash=6)"),
        ("navigation_task", "FrameHost::DidStopLoading (PRIMARY_MAIN_FRAME)"),
        ("choreographer", "Choreographer(java_views=Toolbar)"),
        ("ui_thread_begin_main_frame", "SingleThreadProxy::BeginMainFrame(java_views=Tabs)"),
        ("java", "Settings.read"),
        ("other", "EpollEvent"),
    ]
    assert query(
        tasks(), "SELECT posted_from, depth, thread_name FROM chrome_scheduler_tasks WHERE ts < 5e6"
    ) == [("a.cc:Outer", 0, None), ("a.cc:Nested", 1, None)]
    assert [row[:3] for row in query(tasks(), "SELECT * FROM chrome_java_views")] == [
        ("Toolbar", 0, 0),
        ("Tabs", 1, 0),
        ("Settings.read", 0, 0),
    ]
    long_tasks = query(tasks(), "SELECT * FROM chrome_select_long_task_slices('InterestingTask')")
    assert [row[:3] for row in long_tasks] == [("slow.mojom.Host", 8, "reply")]


def test_histograms():
    select = "SELECT name, value, thread_name, process_name FROM chrome_histograms"
    assert query(tasks(), select) == [
        ("Net.Ms", 42, "CrBrowserMain", "Browser"),
        ("Net.Ms", 42, None, "Renderer"),
    ]


def test_vsync_intervals():
    gaps = query(tasks(), "SELECT time_to_next_vsync FROM chrome_vsync_intervals")
    assert gaps == [(ns(16),), (ns(20),), (None,)]
    mean = "chrome_calculate_avg_vsync_interval"
    assert query(tasks(), f"SELECT {mean}(0, 2e8), round({mean}(0, 1))") == [(ns(18), 16666667)]


def speedometer_2():
    chrome = Chrome()
    for ts, suite, sync, later in (0, "Elm", 3, 1), (20, "React", 10, 6), (50, "Elm", 4, 6):
        for at, mark in (0, "start"), (sync, "sync-end"), (sync + later, "async-end"):
            chrome.timing(ts + at, 0, f"{suite}-TodoMVC.Adding100Items-{mark}")
    return chrome.write()


def speedometer_3():
    chrome = Chrome()
    for number, ts, dur in (0, 0, 4), (1, 100, 25):
        chrome.timing(ts, 90, f"iteration-{number}")
        chrome.timing(ts + 1, 0, "TodoMVC-Vue.Adding100Items-start")
        chrome.timing(ts + 1, dur - 1, "TodoMVC-Vue.Adding100Items-sync")
        chrome.timing(ts + 30, 1, "TodoMVC-Vue.Adding100Items-async")
        chrome.timing(ts + 40, 16, "Editor-TipTap.Long-sync")
    return chrome.write()


SPEEDOMETER_2 = speedometer_2, [(1, 8, 2500), (2, 10, 2000)], ("Elm-TodoMVC", "sync", 3)
SPEEDOMETER_3 = speedometer_3, [(0, 8, 125), (1, 20, 50)], ("TodoMVC-Vue", "sync", 3)
OF_ANY_VERSION = """chrome_speedometer_measure chrome_speedometer_iteration
    chrome_speedometer_score chrome_speedometer_renderer_main_utid"""
OF_VERSION_2 = """chrome_speedometer_2_1_measure chrome_speedometer_2_1_iteration
    chrome_speedometer_2_1_score chrome_speedometer_2_1_renderer_main_utid"""
OF_VERSION_3 = """chrome_speedometer_3_measure chrome_speedometer_3_iteration
    chrome_speedometer_3_score chrome_speedometer_3_renderer_main_utid"""


@pytest.mark.parametrize(
    "write, iterations, first, names",
    [
        (*SPEEDOMETER_2, OF_ANY_VERSION),
        (*SPEEDOMETER_2, OF_VERSION_2),
        (*SPEEDOMETER_3, OF_ANY_VERSION),
        (*SPEEDOMETER_3, OF_VERSION_3),
    ],
)
def test_speedometer(write, iterations, first, names):
    measure, iteration, score, main_utid = names.split()
    measures = f"SELECT suite_name, measure_type, dur / 1e6 FROM {measure} ORDER BY ts"
    assert query(write(), measures)[0] == first
    scores = f"SELECT iteration, round(geomean, 6), round(score, 6) FROM {iteration}"
    assert query(write(), scores) == iterations
    total = f"SELECT round({score}(), 6), tid FROM thread WHERE utid = {main_utid}()"
    assert query(write(), total) == [((iterations[0][2] + iterations[1][2]) / 2, RENDERER_MAIN)]


def jetstream():
    chrome = Chrome()
    chrome.timing(0, 0, "Air")
    for name, durs in ("Air", [50]), ("ListFormat-intl", [2, 16, 4, 4]):
        for number, dur in enumerate(durs):
            chrome.timing(100 * number, dur, f"{name}-iteration-{number}")
    chrome.timing(900, 5, "WSL-stdlib")
    return chrome.write()


def test_jetstream():
    parts = "SELECT subtest FROM chrome_jetstream_3_measure WHERE name != 'Air' ORDER BY ts"
    assert query(jetstream(), parts) == [
        (part,) for part in ("First", "Worst", "Average", "Average", "WSL-stdlib")
    ]
    intl = 5000 / (2 * 16 * 8) ** (1 / 3)
    scores = dict(query(jetstream(), "SELECT * FROM chrome_jetstream_3_benchmark_score"))
    assert scores == pytest.approx({"Air": 100, "intl": intl, "WSL": 1000})
    assert (
        query(
            jetstream(),
            """SELECT chrome_jetstream_3_score(), tid
           FROM chrome_jetstream_3_renderer_main_utid() JOIN thread USING (utid)""",
        )
        == [(pytest.approx((100 * intl * 1000) ** (1 / 3)), RENDERER_MAIN)]
    )


def loadline():
    chrome = Chrome()
    marks = "start visual visual_raf interactive interactive_raf finish".split()
    for ts, mark in zip((1, 10, 12, 20, 22, 40), marks):
        chrome.timing(ts, 0, f"LoadLine2/news/{mark}")
    chrome.slice(BROWSER, 2, 0, "WillStartRequest")
    chrome.slice(BROWSER, 3, 0, "CommitSentToFirstSubresourceLoadStart")
    chrome.slice(RENDERER_MAIN, 4, 1, "DocumentLoader::CommitNavigation")
    for ts, state in (10, 3), (13, 1), (21, 1):
        lane = chrome.lane(2)
        chrome.slice(lane, ts, 5, "PipelineReporter", reporter_1075=message(state_1=state))
        chrome.slice(lane, ts + 1, 1, "Commit")
    return chrome.write()


def test_loadline():
    assert query(loadline(), "SELECT * FROM chrome_loadline2_stages") == [
        ("news", *map(ns, (1, 2, 3, 4, 10, 12, 18, 20, 22, 26, 40)))
    ]
