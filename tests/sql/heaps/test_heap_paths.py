"""Naming classes, previews of arrays, and the tables that Perfetto's memory workflows read."""

import pytest
from shell import SqlError, query, script
from traces.heap import Heap, allocation_profile, coarse_clock
from traces.proto import trace


def screens():
    """Root holds Left and Right, which share a ui.Main$Screen. Right also holds a ui.Other."""
    heap = Heap()
    screen = heap.new("app.ui.Main$Screen", 100)
    left = heap.new("app.Left", 10, screen=screen)
    right = heap.new("app.Right", 20, screen=screen, other=heap.new("app.ui.Other", 7))
    heap.root(heap.new("app.Root", 1, left=left, right=right))
    heap.new("app.Garbage")
    return trace(*heap.packets())


NAME = """(SELECT c.name FROM heap_graph_object o JOIN heap_graph_class c ON c.id = type_id
           WHERE o.id = {})""".format


@pytest.mark.parametrize(
    "name, classes",
    [
        ("app.ui.Main$Screen", ["app.ui.Main$Screen"]),
        ("Main$Screen", ["app.ui.Main$Screen"]),
        ("Screen", ["app.ui.Main$Screen"]),
        ("app.ui.*", ["app.ui.Main$Screen", "app.ui.Other"]),
        ("R*t", ["app.Right", "app.Root"]),
        ("Garbage", []),
    ],
)
def test_ways_to_name_a_class(name, classes):
    select = f"SELECT class_name FROM heap_retention_path('{name}') WHERE object_id = target_id"
    assert sorted(query(screens(), select)) == [(name,) for name in classes]


def test_a_name_that_matches_nothing_is_an_error():
    with pytest.raises(SqlError, match="no class of heap_graph_class matches 'creen'"):
        query(screens(), "SELECT * FROM heap_retention_path('creen')")


def test_byte_arrays_have_previews():
    heap = Heap()
    contents = [b"\x89PNG\\", b"x" * 100] * 2 + [b"alone"]
    heap.root(heap.array([heap.array(content, "B") for content in contents]))
    assert query(heap.hprof(), "SELECT value, wasted_size FROM heap_duplicates") == [
        ("x" * 48 + "...", 100),
        (r"\x89PNG\x5c", 5),
    ]


def test_shortest_path_tree():
    assert query(
        screens(),
        f"""SELECT {NAME("t.id")}, {NAME("t.parent_id")}, cumulative_count, cumulative_size, depth
            FROM heap_graph_shortest_path_tree t ORDER BY 1""",
    ) == [
        ("app.Left", "app.Root", 2, 110, 1),
        ("app.Right", "app.Root", 2, 27, 1),
        ("app.Root", None, 5, 138, 0),
        ("app.ui.Main$Screen", "app.Left", 1, 100, 2),
        ("app.ui.Other", "app.Right", 1, 7, 2),
    ]


@pytest.mark.parametrize("kind, above", [("", "app.Left"), ("dominator_", "app.Root")])
def test_path_hashes_lead_from_objects_to_class_nodes(kind, above):
    assert query(
        screens(),
        f"""SELECT node.name, parent.name FROM _heap_graph_{kind}path_hashes h
            JOIN _heap_graph_{kind}class_tree node ON node.path_hash_stable = path_hash
            JOIN _heap_graph_{kind}class_tree parent ON parent.path_hash_stable = parent_path_hash
            WHERE {NAME("h.id")} GLOB '*Screen'""",
    ) == [("app.ui.Main$Screen", above)]


@pytest.mark.parametrize("way, other", [("retained", "app.ui.Other"), ("retaining", "app.Root")])
def test_objects_around_a_path(way, other):
    assert script(
        screens(),
        f"""SELECT class_name FROM _heap_graph_{way}_object_count_agg!(_heap_graph_path_hashes, (
              SELECT path_hash_stable AS path_hash FROM _heap_graph_class_tree
              WHERE name = 'app.Right')) ORDER BY 1""",
    ) == [("app.Right",), (other,)]


def test_allocations_by_call():
    samples = {"main;keep": (1, 10), "main;churn": (2, 90, 2, 90)}
    assert script(
        trace(coarse_clock(), allocation_profile(5, samples)),
        """SELECT name, self_size, self_alloc_size
           FROM _android_heap_profile_callstacks_for_allocations!((
             SELECT callsite_id, size, count, alloc_size, max(count, 0) AS alloc_count
             FROM heap_profile_allocation)) ORDER BY 1""",
    ) == [("churn", 0, 90), ("keep", 10, 10), ("main", 0, 0)]


def test_a_wide_heap_of_many_batches():
    """Its one packet is decoded in several jobs, and its last level is searched in sorted order."""
    heap = Heap()
    leaves = [heap.new("app.Leaf", 8) for _ in range(30_000)]
    heap.root(heap.array(leaves[::-2] + leaves[::-4]))
    assert query(
        trace(*heap.packets(per_packet=40_000)),
        "SELECT root_distance, reachable, count(*) FROM heap_graph_object GROUP BY 1, 2",
    ) == [(-1, 0, 15_000), (0, 1, 1), (1, 1, 15_000)]
