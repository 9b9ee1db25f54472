"""Zooming, search and themes, and that a name never becomes markup."""

import pytest
from chromium import PROGRAM, Browser
from shell import query, quote

pytestmark = pytest.mark.skipif(not PROGRAM, reason="Chromium is not installed")

HOSTILE = """]]></text></svg><script>alert(1)</script><image href="x.png" onerror='alert(2)'/>&x;"""
TREE = f"""SELECT tree_flamegraph_svg(column1, column2, column3, column4, {quote(HOSTILE)},
                                      {quote(HOSTILE)})
           FROM (VALUES (1, NULL, 'main', 0), (2, 1, 'parse', 1), (3, 2, 'parse line', 1),
                        (4, 1, 'write', 4), (5, 1, {quote(HOSTILE)}, 2))"""
LANES = f"""SELECT timeline_svg(column1, column2, column3, column4, NULL, {quote(HOSTILE)})
            FROM (VALUES (0, 1e6, 'ui', 'frame'), (1e5, 1e5, 'ui', 'parse'),
                         (5e5, 5e5, {quote(HOSTILE)}, {quote(HOSTILE)}))"""
BOXES = """Object.fromEntries(Array.from(document.querySelectorAll('#plot > svg'), node => {
  const {x, y, width} = node.querySelector('rect').getBoundingClientRect();
  return [node.lastChild.textContent, {x, y, width: Math.round(width)}];
}))"""
STATUS = "document.getElementById('status').textContent"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    def show(select, **options):
        [(svg,)] = query(None, select)
        (tmp_path / "picture.svg").write_text(svg)
        browser.open(tmp_path / "picture.svg", **options)

    yield show
    assert "Runtime.exceptionThrown" not in browser.events
    assert browser.events.count("Network.requestWillBeSent") == 1


def width(browser, name):
    return browser.value(BOXES)[name]["width"]


def click(browser, name):
    box = browser.value(BOXES)[name]
    browser.drag(*[(box["x"] + 5, box["y"] + 5)] * 2)


def test_flame_graph_zooms(browser, show):
    show(TREE)
    click(browser, "parse")
    names = ("main", "parse", "parse line", "write")
    assert [width(browser, name) for name in names] == [1180, 1180, 590, 0]
    click(browser, "all")
    assert [width(browser, name) for name in names] == [1180, 295, 148, 590]


def test_flame_graph_search_counts_nested_matches_once(browser, show):
    show(TREE)
    browser.press("/")
    browser.type("PARSE")
    assert browser.value(STATUS) == "Matched: 25%"
    assert browser.value("document.querySelectorAll('.match').length") == 2
    browser.press("Escape")
    assert browser.value("document.querySelectorAll('.match').length") == 0


def test_timeline_zooms_and_searches(browser, show):
    ticks = "Array.from(document.querySelectorAll('#axis text'), node => node.textContent)"
    show(LANES)
    assert width(browser, "parse") == 100
    click(browser, "parse")
    assert (width(browser, "parse"), width(browser, "frame")) == (909, 1000)
    assert browser.value(ticks)[:2] == ["100 us", "120 us"]
    browser.press("Escape")
    browser.drag((190, 60), (690, 60))
    assert width(browser, "parse") == 200
    browser.drag((50, 60), (50, 60))
    assert width(browser, "parse") == 100
    browser.press("/")
    browser.type("fra")
    assert browser.value(STATUS) == "Matched: 1"


@pytest.mark.parametrize("select", [TREE, LANES], ids=["flame graph", "timeline"])
def test_hostile_names_stay_text(browser, show, select):
    show(select)
    assert browser.value("document.getElementById('title').textContent") == HOSTILE
    name = next(name for name in browser.value(BOXES) if name.startswith("]]>"))
    click(browser, name)
    browser.press("/")
    browser.type("<script>")
    assert browser.value("document.querySelectorAll('.match').length") == 1
    assert browser.value("document.querySelectorAll('script, image, parsererror').length") == 1
    assert "Page.javascriptDialogOpening" not in browser.events


@pytest.mark.parametrize("select, parse", [(TREE, 295), (LANES, 100)], ids=["flame", "timeline"])
def test_without_scripts_and_in_the_dark(browser, show, select, parse):
    show(select, scripts=False, theme="dark")
    assert width(browser, "parse") == parse
    assert "Click" not in browser.value(STATUS)
    fill = "getComputedStyle(document.getElementById('{}')).fill"
    assert browser.value(fill.format("page")) == "rgb(13, 17, 23)"
    assert browser.value(fill.format("title")) == "rgb(230, 237, 243)"
