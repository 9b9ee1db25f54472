"""What is computed from a Java heap dump: retained sizes, class trees, leaks and waste."""

import random
import xml.etree.ElementTree as ElementTree

import pytest
from shell import SqlError, load, query, rows, script
from traces.heap import Heap
from traces.proto import trace
from traces.sample_memory import VIEW, add_activity_thread, android_heap, dumps, leaky_app

NAMED = "JOIN heap_graph_object o USING (id) JOIN heap_graph_class c ON c.id = o.type_id"


def diamond():
    """Root leads to Left and Right, which share one Node. That one holds another."""
    heap = Heap()
    shared = heap.new("Node", 100, next=heap.new("Node", 100, next=None))
    left, right = (heap.new(name, 10, to=shared) for name in ("Left", "Right"))
    heap.root(heap.new("Root", 1, left=left, right=right))
    heap.new("Node", 100)
    return trace(*heap.packets())


def linked_list(length, classes=("app.Node",)):
    heap = Heap()
    head = None
    for i in range(length):
        head = heap.new(classes[i % len(classes)], 16, next=head)
    heap.root(heap.new("app.Owner", 16, head=head, pixels=heap.bytes(8 * length)))
    return trace(*heap.packets())


def test_dominator_tree():
    assert (
        query(
            diamond(),
            f"""SELECT c.name, dominated_obj_count, dominated_size_bytes, depth
        FROM heap_graph_dominator_tree {NAMED} ORDER BY 3 DESC, 1""",
        )
        == [("Root", 5, 221, 1), ("Node", 2, 200, 2), ("Node", 1, 100, 3)]
        + [(name, 1, 10, 2) for name in ("Left", "Right")]
    )


def test_class_aggregation_counts_nested_instances_once():
    assert (
        query(
            diamond(),
            """SELECT is_libcore_or_array, obj_count, size_bytes, reachable_obj_count,
        dominated_obj_count, dominated_size_bytes FROM android_heap_graph_class_aggregation
        WHERE type_name = 'Node'""",
        )
        == [(0, 3, 300, 2, 2, 200)]
    )


@pytest.mark.parametrize(
    "table, parent",
    [
        ("_heap_graph_class_tree", "Left"),
        ("android_heap_graph_class_summary_tree", "Left"),
        ("_heap_graph_dominator_class_tree", "Root"),
        ("heap_retained_tree", "Root"),
    ],
)
def test_class_trees_fold_chains(table, parent):
    assert (
        query(
            diamond(),
            f"""SELECT p.name, c.self_count, c.self_size FROM {table} c
        JOIN {table} p ON p.id = c.parent_id WHERE c.name = 'Node'""",
        )
        == [(parent, 2, 200)]
    )


def test_flamegraph_table_and_its_focus():
    select = """SELECT depth, name, size, cumulative_size
        FROM experimental_flamegraph('graph', 100, NULL, 1, NULL, {})"""
    assert query(diamond(), select.format("NULL")) == [
        (0, "Root [ROOT_JNI_GLOBAL]", 1, 221),
        (1, "Left", 10, 210),
        (2, "Node", 100, 200),
        (3, "Node", 100, 100),
        (1, "Right", 10, 10),
    ]
    assert query(diamond(), select.format("'rIGHT'")) == [
        (0, "Root [ROOT_JNI_GLOBAL]", 1, 11),
        (1, "Right", 10, 10),
    ]


def test_retained_size_as_svg():
    draw = "SELECT tree_flamegraph_svg(id, parent_id, name, self_size, 'bytes')"
    picture = ElementTree.fromstring(query(diamond(), draw + " FROM heap_retained_tree")[0][0])
    assert any("Node" in text and "200 bytes" in text for text in picture.itertext())


def test_descendants_of_a_class():
    assert (
        script(
            leaky_app(1).hprof(),
            """INCLUDE PERFETTO MODULE android.memory.heap_graph.class_relationship;
        SELECT name, ancestor_class_name FROM android_heap_graph_class_find_descendants!((
          SELECT id FROM heap_graph_class WHERE name = 'android.app.Activity'
        )) JOIN heap_graph_class USING (id) ORDER BY 1""",
        )
        == [
            (name, "android.app.Activity")
            for name in ("android.app.Activity", "com.example.MainActivity")
        ]
    )


def test_a_chain_of_holders_is_one_suspect():
    assert (
        query(
            dumps(3),
            """SELECT rank, class_name, object_count, retained_size, path, contents, within_rank
        FROM heap_leak_suspects WHERE heap_share > 0.5""",
        )
        == [
            (
                1,
                "com.example.MainActivity",
                3,
                3 * 4064,
                "[ROOT_STICKY_CLASS] com.example.Registry [1] -> java.util.ArrayList [1] -> "
                "java.lang.Object[] [1] -> com.example.Listener [3] ->"
                " com.example.MainActivity [3]",
                "byte[] [3]",
                None,
            )
        ]
    )


@pytest.mark.parametrize("classes", [("app.Node",), ("app.Link", "app.Node")])
def test_a_list_within_a_larger_set_is_one_suspect(classes):
    data = linked_list(20_000, classes)
    assert query(
        data, "SELECT class_name, round(heap_share, 2), within_rank FROM heap_leak_suspects"
    ) == [("app.Owner", 1.0, None), (classes[0], 0.67, 1)]


def test_retention_path_of_an_object():
    assert query(
        diamond(), "SELECT step, class_name, field_name, retained_size FROM heap_retention_path(0)"
    ) == [
        (0, "Root", None, 221),
        (1, "Left", "Root.left", 10),
        (2, "Node", "Left.to", 200),
        (3, "Node", "Node.next", 100),
    ]
    for nothing in "5", "-1", "NULL":
        assert query(diamond(), f"SELECT * FROM heap_retention_path({nothing})") == []


def test_retention_paths_of_a_class_keep_their_ends():
    data = linked_list(200)
    steps = "SELECT step FROM heap_retention_path({}) WHERE target_id = 0"
    assert query(data, steps.format(0)) == [(step,) for step in range(201)]
    assert query(data, steps.format("'app.Node'")) == [
        (step,) for step in [*range(24), *range(177, 201)]
    ]
    assert query(data, "SELECT count(DISTINCT target_id) FROM heap_retention_path('app.Node')") == [
        (200,)
    ]


def components():
    """Each class is named for whether it leaks. Only the values of fields show that some do."""
    heap = android_heap()
    made = {}

    def make(name, base, **values):
        heap.define(name, base)
        made[name] = heap.new(name, **values)
        return made[name]

    fragment = "androidx.fragment.app.Fragment"
    live = make("LiveActivity", "android.app.Activity")
    gone = make("GoneActivity", "android.app.Activity", mDestroyed=True)
    add_activity_thread(heap, [live], [make("LiveService", "android.app.Service")])
    make("GoneService", "android.app.Service")
    make("LiveFragment", fragment, mFragmentManager=live, mCalled=True)
    make("GoneFragment", fragment, mCalled=True, mPreviousWho=heap.string("uuid"))
    make("UnusedFragment", fragment)
    make("LiveView", VIEW, mContext=live, mAttachInfo=live, mWindowAttachCount=1)
    make("UnusedView", VIEW, mContext=live)
    top = make("DetachedView", VIEW, mContext=live, mWindowAttachCount=1)
    make("ChildView", VIEW, mContext=live, mParent=top, mWindowAttachCount=1)
    make("GoneView", VIEW, mContext=heap.new("android.content.ContextWrapper", mBase=gone))
    spare = heap.new(VIEW, mContext=live, mWindowAttachCount=1)
    heap.root(heap.new("app.RecyclerView$Recycler", cached=spare))
    heap.root(heap.new("app.Holder", **made))
    heap.root(heap.new("java.lang.ref.WeakReference", referent=heap.new("GoneService")))
    return heap


def test_lifecycle_leaks():
    select = "SELECT class_name, kind FROM heap_lifecycle_leaks ORDER BY 1"
    gone = [(f"Gone{kind}", kind.lower()) for kind in ("Activity", "Fragment", "Service", "View")]
    assert query(components().hprof(), select) == [("DetachedView", "view"), *gone]
    assert query(trace(*components().packets()), select) == gone
    assert query(
        components().hprof(),
        "SELECT reason, retained_size, path FROM heap_lifecycle_leaks WHERE kind = 'service'",
    ) == [
        (
            "ActivityThread.mServices no longer holds it",
            16,
            "[JNI_GLOBAL] app.Holder.GoneService -> GoneService",
        )
    ]


def test_a_rule_is_silent_without_its_fields():
    heap = Heap()
    heap.root(heap.new("android.app.Service"))
    heap.root(heap.new("androidx.fragment.app.Fragment", a=None))
    assert query(heap.hprof(), "SELECT * FROM heap_lifecycle_leaks") == []


def test_duplicates():
    heap = Heap()
    heap.define("app.Tag", label="L", number="I")
    held = [heap.string(text) for text in ["copy"] * 3 + ["a\0b", "a\0c"]]
    held += [heap.array(elements, "I") for elements in ([1] * 50, [1] * 50, [2] * 50)]
    held += [heap.new("app.Tag", 40, label=heap.string("x"), number=n) for n in (1, 1, 2)]
    heap.root(heap.array(held))
    heap.string("copy")
    assert query(
        heap.hprof(),
        "SELECT kind, class_name, value, object_count, wasted_size FROM heap_duplicates",
    ) == [
        ("array", "int[]", None, 2, 200),
        ("object", "app.Tag", None, 2, 58),
        ("string", "java.lang.String", "copy", 3, 48),
        ("string", "java.lang.String", "x", 3, 36),
    ]
    assert query(
        trace(*heap.packets()),
        "SELECT object_count, values_compared FROM heap_duplicates WHERE kind = 'array'",
    ) == [(3, 0)]


def test_growth_within_a_trace_and_between_two():
    select = "SELECT class_name, count_before, count_growth, size_growth FROM heap_class_growth"
    setup = load(dumps(1, 2, 4), "a") + load(leaky_app(9).hprof(), "b")
    for arguments, before, more in [("", 2, 3), ("(2, 1)", 5, -2), ("('a', 'b')", 5, 5)] + [
        ("('a.0', 'b')", 2, 8)
    ]:
        assert rows(f"{select}{arguments} WHERE class_name = 'byte[]'", setup) == [
            ("byte[]", before, more, 4000 * more)
        ]
    assert query(dumps(1), select) == []
    for arguments, error in [("(0, 3)", "no dump with the id 3"), ("(0)", "two dumps")]:
        with pytest.raises(SqlError, match=error):
            rows(select + arguments, setup)


def planted_heap(rng, leak):
    """One of three leaks, through the same collections, and with a class that varies."""
    holder, item = [("Bus", "Subscriber"), ("ImageCache", "Image"), ("Pool", "Session")][leak]
    heap = Heap()
    screen = f"app.{item}Screen{rng.randrange(3)}"
    items = [
        heap.new(f"app.{item}", held=heap.new(screen, pixels=heap.bytes(1000 * (leak + 1))))
        for _ in range(rng.randrange(5, 9))
    ]
    table = heap.new("java.util.HashMap", table=heap.array(items))
    heap.root(heap.new(f"app.{holder}", map=table), rng.choice(["JNI_GLOBAL", "STICKY_CLASS"]))
    return trace(*heap.packets())


def test_clusters_find_the_planted_leaks():
    rng = random.Random(1)
    setup = "CREATE TABLE fleet(trace, path, size);"
    for i, leak in enumerate([0] * 10 + [1] * 6 + [2] * 4):
        setup += load(planted_heap(rng, leak))
        setup += f"INSERT INTO fleet SELECT {i}, path, retained_size FROM heap_leak_suspects;\n"
    setup += "CREATE VIEW backwards AS SELECT * FROM fleet ORDER BY rowid DESC;"
    found = rows("SELECT * FROM heap_leak_clusters('fleet')", setup)
    assert [(row[0], row[1].split()[0], row[4], row[5]) for row in found] == [
        (1, "app.Bus", 10, 0.5),
        (2, "app.ImageCache", 6, 0.3),
        (3, "app.Pool", 4, 0.2),
    ]
    assert rows("SELECT * FROM heap_leak_clusters('backwards')", setup) == found


def fleet(*entries):
    values = ", ".join(repr(entry).replace("None", "NULL") for entry in entries)
    return f"CREATE TABLE fleet(trace, path, size); INSERT INTO fleet VALUES {values};"


def test_clusters_strip_counts_and_fold_chains():
    setup = fleet(
        ("a", "[ROOT_JNI_GLOBAL] Player [1]", 1000),
        ("a", "[ROOT_JNI_GLOBAL] Player [1] -> Captions [2] -> byte[] [104]", 980),
        ("b", "[ROOT] Player [3]", "3000"),
        ("b", "[ROOT] Player [3] -> Captions [1]", 2990),
        ("b", "Other [1]", 5),
        ("c", None, None),
        ("d", None, None),
    )
    assert rows("SELECT * FROM heap_leak_clusters('fleet')", setup) == [
        (1, "Player", "Player", "Captions", 2, 0.5, 2000.0, 3000, 1, "b"),
        (2, "Other", "Other", None, 1, 0.25, 5.0, 5, 1, "b"),
    ]
    assert rows(
        "SELECT trace, size, cluster_id, is_folded FROM heap_leak_cluster_members('fleet')", setup
    ) == [("a", 1000, 1, 0), ("a", 980, 1, 1), ("b", 5, 2, 0), ("b", 3000, 1, 0), ("b", 2990, 1, 1)]


def test_unrelated_paths_stay_apart():
    setup = fleet(*[(i, f"Holder{i} -> java.util.HashMap -> Item{i}", 1) for i in range(200)])
    assert rows("SELECT count(*) FROM heap_leak_clusters('fleet')", setup) == [(200,)]


def test_clusters_refuse_a_size_that_is_no_number():
    with pytest.raises(SqlError, match="row 1"):
        rows("SELECT * FROM heap_leak_clusters('fleet')", fleet(("a", "A", "large")))
