"""V8's .heapsnapshot."""

import json

import pytest
from shell import error, load, query
from traces.other_profiles import NODE_FIELDS, heap_snapshot, node

OBJECTS = "heap_graph_object o JOIN heap_graph_class c ON c.id = o.type_id"
WARNINGS = "SELECT name, amount FROM trace_warnings ORDER BY 1"
PAIR = "1 / part of key (Key @11) -> value (Value @15) pair in WeakMap (table @13)"
NODES = [
    node("synthetic", "", 0, ("element", 1, 1), ("shortcut", "global", 3)),
    node("synthetic", "(GC roots)", 0, ("element", 1, 2)),
    node("synthetic", "(Stack roots)", 0, ("element", 1, 4), ("weak", "2", 8)),
    node("object", "global", 10, ("property", "key", 5), ("property", "map", 6)),
    node("closure", "run", 20, ("context", "text", 9), ("shortcut", "bound", 8)),
    node("object", "Key", 30, ("internal", PAIR, 7)),
    node("array", "", 40, ("weak", "1", 5), ("internal", PAIR, 7)),
    node("object", "Value", 500),
    node("object", "Garbage", 60),
    node("string", 'say "é"', 70),
]


@pytest.mark.parametrize(
    "options", [{}, {"indent": 2}, {"fields": ["other", *reversed(NODE_FIELDS[:5])]}]
)
def test_objects(options):
    trace = heap_snapshot(NODES, **options)
    select = f"""SELECT name, self_size, root_type, root_distance, value_string FROM {OBJECTS}
                 LEFT JOIN heap_graph_object_data d ON d.id = object_data_id WHERE self_size"""
    assert query(trace, select + " ORDER BY o.id") == [
        ("global", 10, "GLOBAL", 0, None),
        ("Function", 20, "STACK_ROOTS", 0, "run"),
        ("Key", 30, None, 1, None),
        ("(array)", 40, None, 1, None),
        ("Value", 500, None, 2, None),
        ("Garbage", 60, None, -1, None),
        ("(string)", 70, None, 1, 'say "é"'),
    ]
    assert query(trace, WARNINGS) == []


def test_references():
    select = """SELECT owned_id, field_name, field_type_name FROM heap_graph_reference
                WHERE owner_id = 2"""
    assert query(heap_snapshot(NODES), select) == [(4, "[1]", "element"), (8, "2", "weak")]


def test_a_weak_maps_value_belongs_to_its_key():
    select = "SELECT class_name, retained_size FROM heap_retention_path('Value')"
    assert query(heap_snapshot(NODES), select) == [("global", 580), ("Key", 530), ("Value", 500)]


def test_detached_dom_nodes():
    nodes = [
        node("synthetic", "", 0, ("element", 1, 1), ("element", 2, 2)),
        node("native", "<body>", 1, ("element", 1, 4), detachedness=1),
        node("native", "<div>", 1, ("element", 1, 3), ("element", 2, 4), detachedness=2),
        node("native", "Text", 1, ("element", 1, 5)),
        node("native", "Style", 1),
        node("object", "Data", 1),
    ]
    names = query(heap_snapshot(nodes), f"SELECT name FROM {OBJECTS} WHERE o.id ORDER BY o.id")
    assert names == [("<body>",), ("Detached <div>",), ("Detached Text",), ("Style",), ("Data",)]


def test_what_chrome_adds():
    nodes = [NODES[0], NODES[1], node("synthetic", "C++ Persistent roots", 0, ("element", 1, 4))]
    trace = heap_snapshot(nodes + NODES[3:], locations=[0, 1, 2, 3], scopes=[1], scope_uses=[2])
    select = "SELECT root_type FROM heap_graph_object WHERE id = 4"
    assert query(trace, select) == [("CPP_PERSISTENT_ROOTS",)]
    assert query(trace, WARNINGS) == []


def test_a_string_longer_than_the_window():
    nodes = [node("synthetic", "", 0, ("element", 1, 1)), node("string", "ab\n" * 100_000, 8)]
    select = "SELECT length(value_string) FROM heap_graph_object_data"
    assert query(heap_snapshot(nodes), select) == [(300_000,)]


def test_what_is_not_read_or_not_there_is_counted():
    file = json.loads(heap_snapshot(NODES, trace_tree=[1, 0, 0, 0, [2, 1, 1, 8, []]], samples=[]))
    file["edges"][2] = 6000
    assert query(json.dumps(file), WARNINGS) == [
        ("heapsnapshot_missing_parts", 1),
        ("heapsnapshot_part_not_read:trace_tree", 1),
    ]
    assert query(heap_snapshot(NODES) * 2, WARNINGS) == [("trace_corrupt", 1)]


def test_cut_before_the_names():
    trace = heap_snapshot(NODES)
    cut = trace[: trace.index('"strings"')]
    select = f"SELECT name, sum(self_size) FROM {OBJECTS} WHERE reachable AND name = '(object)'"
    assert query(cut, select) == [("(object)", 540)]


def test_bad_headers():
    trace = heap_snapshot(NODES)
    assert "inside its header" in error(load(trace[:100]))
    assert "node_fields" in error(load(heap_snapshot(NODES, fields=["type", "name"])))
    assert "in that order" in error(load(json.dumps(json.loads(trace), sort_keys=True)))
