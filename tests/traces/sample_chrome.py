"""The sample file of docs/chrome.md."""

from traces.chrome import BROWSER, RENDERER_MAIN, Chrome
from traces.memory_infra import dump, node, owns
from traces.proto import message, trace


def browsing():
    """A page load, a slow click, a scroll whose last frame is late, and a memory snapshot."""
    chrome = Chrome()
    chrome.page_load(
        7,
        "https://example.com/",
        100,
        NavigationToFirstContentfulPaint=240,
        NavigationToLargestContentfulPaint=410,
        NavigationToDOMContentLoadedEventFired=[320],
        NavigationToMainFrameOnLoad=[600],
        UserTimingMarkInteractive=[650],
    )
    chrome.task(BROWSER, 100, 12, "net/url_loader.cc:Start")
    chrome.task(RENDERER_MAIN, 200, 90, "html_parser.cc:Pump")
    chrome.task(RENDERER_MAIN, 800, 130, "main_thread_event_queue.cc:PostTask")
    chrome.slice(chrome.lane(2), 795, 150, "Web Interaction", kind_1058=message(type_1=2))
    chrome.scroll(1000, 1, [(10, 0), (10, 0), (30, 0), (10, 0), (10, 16)])
    heap = node(1, "malloc", 9 << 20), node(2, "malloc/allocated_objects/cache")
    memory = dump(1_100_000_000, 2, *heap, node(3, "web_cache", 2 << 20), owns(3, 2))
    return chrome.write() + trace(memory)


FILES = {"chrome.pftrace": browsing}
