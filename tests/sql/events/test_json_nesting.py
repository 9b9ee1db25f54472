"""How JSON begins, ends and complete events pair and nest, whatever their order in the file."""

import random

import pytest
from shell import query
from traces.chrome_json import complete, document, event

TREE = "SELECT name, ts / 1000, dur / 1000, depth FROM slice ORDER BY name"
FLOWS = """SELECT a.name, b.name FROM flow, slice a, slice b ON a.id = slice_out AND b.id = slice_in
           ORDER BY 1, 2"""


def pair(name, start, end, named=True, **members):
    return [event("B", name, start, **members), event("E", name if named else None, end, **members)]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1), (1, 2, 0)])
@pytest.mark.parametrize("dur, depths", [(10, (0, 1)), (900, (1, 0))])
def test_a_begin_and_a_complete_event_of_one_time_nest_by_their_ends(order, dur, depths):
    events = [*pair("b", 100, 200), complete("x", 100, dur)]
    assert query(document(*(events[i] for i in order)), TREE) == [
        ("b", 100, 100, depths[0]),
        ("x", 100, dur, depths[1]),
    ]


def test_of_two_that_are_as_long_the_one_completed_first_is_inside():
    begin, end = pair("b", 1, 2)
    assert query(document(begin, complete("x", 1, 1), end), TREE)[1] == ("x", 1, 1, 1)
    assert query(document(begin, end, complete("x", 1, 1)), TREE)[1] == ("x", 1, 1, 0)


@pytest.mark.parametrize("named", [True, False])
def test_pairs_written_whole_in_any_order(named):
    spans = [("d", 10, 20), ("b", 0, 5), ("c", 5, 10), ("a", 0, 10)]
    recording = document(*(e for span in spans for e in pair(*span, named)))
    assert query(recording, TREE) == [
        ("a", 0, 10, 0),
        ("b", 0, 5, 1),
        ("c", 5, 5, 1),
        ("d", 10, 10, 0),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_call_tree_on_a_coarse_clock(seed):
    """As tsc writes it: an X event when its call returns, and B and E events as they happen."""
    dice, events, spans, now = random.Random(seed), [], [], 0

    def call(depth):
        nonlocal now
        name, start, is_pair = f"f{len(spans):04}", now, dice.random() < 0.6
        spans.append(None)
        events.extend([event("B", name, now)] * is_pair)
        for _ in range(dice.randrange(4) if depth < 5 else 0):
            now += dice.random() < 0.2
            call(depth + 1)
        now += dice.random() < 0.3
        events.append(event("E", None, now) if is_pair else complete(name, start, now - start))
        spans[int(name[1:])] = (name, start, now - start)

    for _ in range(30):
        call(0)
    recording = document(*events)
    assert [row[:3] for row in query(recording, TREE)] == spans
    assert query(
        recording,
        """SELECT count(DISTINCT s.track_id), total(s.ts + s.dur > p.ts + p.dur)
           FROM slice s LEFT JOIN slice p ON p.id = s.parent_id""",
    ) == [(1, 0)]


def test_an_end_closes_the_open_slice_whatever_its_name():
    assert query(document(event("B", "a", 1), event("E", "a done", 3)), TREE) == [("a", 1, 2, 0)]


def test_an_end_without_a_begin_is_kept_and_reported():
    recording = document(event("B", "a", 1), event("E", "lost", 2), event("E", "a", 3))
    assert query(recording, TREE) == [("a", 1, 2, 0)]
    assert query(recording, "SELECT name FROM json_other_event") == [("lost",)]
    assert query(recording, "SELECT name FROM trace_warnings") == [("json_end_without_begin",)]


@pytest.mark.parametrize("first", [pair("a", 0, 10), [complete("a", 0, 10)]], ids=["B", "X"])
def test_a_pair_that_straddles_keeps_its_length(first):
    events = sorted(first + pair("b", 5, 15), key=lambda e: e["ts"])
    assert query(document(*events), TREE) == [("a", 0, 10, 0), ("b", 5, 10, 0)]


def test_the_end_of_a_slice_that_lies_too_deep_closes_no_other():
    events = [event("B" if n < 600 else "E", "f", n) for n in range(1200)]
    assert query(document(*events), "SELECT dur FROM slice WHERE depth = 0") == [(1199000,)]


def test_async_ids_count_within_scope_and_process():
    spaces = [{"id": 1, "scope": "A"}, {"id": 1, "scope": "B"}, {"id2": {"local": 1}, "pid": 5}]
    spaces.append({"id2": {"local": 1}, "pid": 6})
    events = [
        event(phase, "n", n + after, **space)
        for n, space in enumerate(spaces)
        for phase, after in [("b", 0), ("e", 10)]
    ]
    assert query(document(*events), "SELECT dur, depth FROM slice") == [(10000, 0)] * 4


def test_async_pairs_that_touch():
    events = [event(phase, "n", ts, id=0) for phase, ts in zip("bebe", (10, 30, 0, 10))]
    assert query(document(*events), TREE + ", ts") == [("n", 0, 10, 0), ("n", 10, 20, 0)]


def test_async_pairs_of_one_id_that_straddle():
    events = [event(phase, name, n, id=0) for n, (phase, name) in enumerate(zip("bbee", "xyxy"))]
    assert query(document(*events), TREE) == [("x", 0, 2, 0), ("y", 1, 2, 0)]


def flow(source, target, start, end, **members):
    return [
        complete(source, start, 1, pid=members.get("pid", 1)),
        event("s", "f", start, **members),
        complete(target, end, 1, pid=members.get("pid", 1)),
        event("f", "f", end, **members),
    ]


@pytest.mark.parametrize("binding", ["e", None])
@pytest.mark.parametrize(
    "first, second",
    [
        ({"id2": {"local": "0x1"}}, {"id2": {"local": "0x1"}, "pid": 9}),
        ({"id": 1, "scope": "A"}, {"id": 1, "scope": "B"}),
        ({"id": "left"}, {"id": "right"}),
    ],
)
def test_flow_ids_that_differ(first, second, binding):
    events = flow("a", "b", 0, 20, bp=binding, **first) + flow("c", "d", 10, 30, **second)
    assert query(document(*events), FLOWS) == [("a", "b"), ("c", "d")]


def test_a_flow_id_may_be_used_again():
    events = flow("a", "b", 0, 10, id=1) + flow("c", "d", 20, 30, id=1)
    assert query(document(*events), FLOWS) == [("a", "b"), ("c", "d")]


def test_a_bind_id_is_no_flow_id():
    bound = [complete("c", 5, 1, bind_id=0, flow_out=1), complete("d", 15, 1, bind_id=0, flow_in=1)]
    assert query(document(*flow("a", "b", 0, 10, id=7), *bound), FLOWS) == [("a", "b"), ("c", "d")]


def test_a_flow_leaves_the_slice_that_is_open():
    recording = document(
        complete("outer", 0, 10),
        complete("over", 1, 1),
        event("s", "f", 5, id=1),
        complete("next", 20, 1),
        event("f", "f", 20, id=1, bp="e"),
    )
    assert query(recording, FLOWS) == [("outer", "next")]


def test_a_flow_finds_a_slice_whose_tid_is_in_quotes():
    events = flow("launch", "kernel", 0, 10, id=1, bp="e")
    events[0]["tid"] = events[2]["tid"] = "2"
    assert query(document(*events), FLOWS) == [("launch", "kernel")]
