"""Chrome's memory snapshots, and the sizes that follow from their ownership graphs."""

from event_queries import args_of, stat
from shell import query
from traces.memory_infra import dump, node, owns
from traces.proto import message, trace

EDGES = """SELECT a.path, b.path, importance FROM memory_snapshot_edge
           JOIN memory_snapshot_node a ON a.id = source_node_id
           JOIN memory_snapshot_node b ON b.id = target_node_id ORDER BY 1"""


def sizes(*packets):
    select = "SELECT path, size, effective_size FROM memory_snapshot_node"
    return {path: (size, effective) for path, size, effective in query(trace(*packets), select)}


def test_the_packets_of_one_time_are_one_snapshot():
    data = trace(
        dump(10, 7, node(1, "a", 1)),
        dump(20, 7, node(1, "a", 4), level=1),
        dump(10, 8, node(2, "a", 2)),
        dump(10, 7, node(3, "b", 8)),
        dump(30, 7, level=2),
    )
    select = """SELECT timestamp, detail_level, type FROM memory_snapshot
                JOIN track ON track.id = track_id"""
    assert query(data, select) == [
        (ts, level, "legacy_chrome_global_instants")
        for ts, level in [(10, "detailed"), (20, "light"), (30, "background")]
    ]
    select = """SELECT snapshot_id, pid, sum(size) FROM process_memory_snapshot p
                JOIN process USING (upid)
                JOIN memory_snapshot_node ON process_snapshot_id = p.id GROUP BY 1, 2"""
    assert query(data, select) == [(0, 7, 9), (0, 8, 2), (1, 7, 4)]


def test_paths_make_a_tree_whose_sizes_add_up():
    nodes = node(1, "a/b/c", 10), node(2, "a.x", 1), node(3, "a", 50), node(4, "a//d/", 5)
    data = trace(dump(1, 7, *nodes, node(5, "a/b", 3), node(6, "empty")))
    select = "SELECT id, parent_node_id, path, size, effective_size FROM memory_snapshot_node"
    assert query(data, select) == [
        (0, None, "a", 50, 50),
        (1, 0, "a/<unspecified>", 35, 35),
        (2, 0, "a/b", 10, 10),
        (3, 2, "a/b/c", 10, 10),
        (4, 0, "a/d", 5, 5),
        (5, None, "a.x", 1, 1),
        (6, None, "empty", 0, 0),
    ]


def test_entries_are_args():
    entries = [
        message(name_1="object_count", number_3=12),
        message(name_1="virtual_size", units_2=1, number_3=4096),
        message(name_1="url", text_4="a.test"),
        message(name_1="size", units_2=1, number_3=64),
        message(name_1="no value"),
    ]
    packet = dump(1, 7, node(1, "a", entries_5=entries), node(2, "/", 9))
    assert args_of(trace(packet), "memory_snapshot_node") == {
        "object_count.value": 12,
        "object_count.unit": "objects",
        "virtual_size.value": 4096,
        "virtual_size.unit": "bytes",
        "url.value": "a.test",
    }
    assert sizes(packet) == {"a": (64, 64)}
    assert stat(trace(packet), "memory_snapshot_parser_failure") == 2


def test_a_suballocation_is_taken_from_its_allocator():
    nodes = node(1, "malloc", 100), node(2, "malloc/for_cache"), node(3, "cache", 30)
    assert sizes(dump(1, 7, *nodes, owns(3, 2))) == {
        "cache": (30, 30),
        "malloc": (100, 70),
        "malloc/<unspecified>": (70, 70),
        "malloc/for_cache": (30, 0),
    }


def test_a_parent_counts_once_what_its_children_share():
    nodes = node(1, "v8/heap/pages", 100), node(2, "v8/objects/strings", 60)
    found = sizes(dump(1, 7, *nodes, owns(2, 1)))
    assert [found[path] for path in ("v8", "v8/heap", "v8/objects")] == [
        (100, 100),
        (100, 40),
        (60, 60),
    ]


def test_the_children_of_an_owner_are_not_counted_again():
    nodes = node(1, "gc/heap", 100), node(2, "gc/objects"), node(3, "gc/objects/Text", 60)
    assert sizes(dump(1, 7, *nodes, owns(2, 1))) == {
        "gc": (100, 100),
        "gc/heap": (100, 40),
        "gc/objects": (60, 60),
        "gc/objects/Text": (60, 60),
    }


def test_owners_are_charged_by_importance_and_equals_split():
    # The first 16 bytes go to "first". Of the rest, "small" and "large" both reach 16.
    packets = (
        dump(1, 7, node(1, "first", 16), node(9, "global/g", 128), owns(1, 9, 2)),
        dump(1, 8, node(2, "large", 64), node(9, "global/g"), owns(2, 9, 1)),
        dump(1, 9, node(3, "small", 32), node(4, "last", 48), owns(3, 9, 1), owns(4, 9)),
    )
    assert sizes(*packets) == {
        "first": (16, 16),
        "small": (32, 8),
        "large": (64, 40),
        "last": (48, 0),
        "global": (128, 64),
        "global/g": (128, 64),
    }
    assert query(trace(*packets), EDGES) == [
        (owner, "global/g", importance)
        for owner, importance in [("first", 2), ("large", 1), ("last", 0), ("small", 1)]
    ]
    select = """SELECT pid FROM memory_snapshot_node JOIN process_memory_snapshot p
                ON p.id = process_snapshot_id JOIN process USING (upid) WHERE path = 'global/g'"""
    assert query(trace(*packets), select) == [(0,)]


def test_a_share_passes_down_a_chain_of_owners():
    nodes = [node(i, path, 64) for i, path in enumerate(["global/g", "a", "b", "user/of_a"], 1)]
    found = sizes(dump(1, 7, *nodes, owns(2, 1), owns(3, 1), owns(4, 2)))
    assert [found[path][1] for path in ("global", "a", "b", "user")] == [0, 0, 32, 32]


def test_a_weak_node_needs_a_process_that_vouches_for_it():
    weak = node(1, "global/live", 8, weak_3=1), node(2, "global/gone", 4, weak_3=1)
    users = node(3, "live", 8), node(4, "gone", 4), node(5, "gone/part", 2), owns(3, 1), owns(4, 2)
    assert sizes(
        dump(1, 7, *weak, *users, node(6, "implied/weak", 1, weak_3=1)),
        dump(1, 8, node(1, "global/live")),
    ) == {"live": (8, 8), "global": (8, 0), "global/live": (8, 0)}


def test_tracing_is_taken_from_the_heap():
    found = sizes(dump(1, 7, node(1, "malloc", 100), node(2, "tracing/buffer", 30)))
    assert (found["malloc"], found["tracing"]) == ((100, 70), (30, 30))


def test_an_owner_has_one_edge():
    nodes = node(1, "a", 8), node(2, "b", 8), node(3, "c", 8)
    edges = owns(1, 2, overridable_4=1), owns(1, 3, 1), owns(1, 3, 2), owns(1, 2), owns(2, 99)
    data = trace(dump(1, 7, *nodes, *edges))
    assert query(data, EDGES) == [("a", "c", 2)]
    assert stat(data, "memory_snapshot_edge_ignored") == 2


def test_cycles_are_broken_and_counted():
    nodes = [node(i, path, 8) for i, path in enumerate(["a", "b", "self", "p", "p/child"], 1)]
    packet = dump(1, 7, *nodes, owns(1, 2), owns(2, 1), owns(3, 3), owns(4, 5))
    assert sizes(packet) == {"b": (8, 0)} | dict.fromkeys(["a", "self", "p", "p/child"], (8, 8))
    assert query(trace(packet), EDGES) == [("a", "b", 0)]
    assert stat(trace(packet), "memory_snapshot_ownership_cycle") == 3


def test_long_chains_and_deep_paths():
    count = 20_000
    ring = [node(i + 1, f"n{i}", 8) + owns(i + 1, (i + 1) % count + 1) for i in range(count)]
    deep = "/".join("d" * count)
    data = trace(dump(1, 7, *ring, node(count + 1, deep, 5)))
    select = """SELECT count(*), sum(effective_size) FILTER (WHERE parent_node_id IS NULL),
                       max(length(path)) FROM memory_snapshot_node"""
    assert query(data, select) == [(count + 64, 8 + 5, len(deep))]
