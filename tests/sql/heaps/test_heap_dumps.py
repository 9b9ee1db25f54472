"""Reading Java heap dumps: HeapGraph packets and .hprof files."""

import gzip

import pytest
from shell import SqlError, query
from traces.heap import REFERENCE_KINDS, Heap, process
from traces.proto import message, packed, packet, trace

OBJECTS = "heap_graph_object o JOIN heap_graph_class c ON c.id = o.type_id"
FORMATS = {
    "packets": lambda heap: trace(*heap.packets(per_packet=2)),
    "android": lambda heap: heap.hprof(),
    "jvm": lambda heap: heap.hprof(8, jvm_names=True),
}
each_format = pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)


def graph(ts=100, **fields):
    return packet(ts, heap_graph_56=message(pid_1=7, **fields))


def stat(data, name):
    return query(data, f"SELECT sum(value) FROM stats WHERE name = '{name}'")[0][0]


def small_heap():
    heap = Heap()
    heap.define("app.Base", base="L")
    heap.define("app.Owner", "app.Base", own="L", empty="L")
    leaf = heap.new("app.Leaf", 8)
    heap.root(heap.new("app.Owner", 24, own=heap.new("app.Link", to=leaf), base=leaf))
    heap.new("app.Garbage", 40, to=leaf)
    return heap


@each_format
def test_objects_and_reachability(write):
    assert (
        query(
            write(small_heap()),
            f"""SELECT c.name, self_size, reachable, root_distance, root_type LIKE '%JNI_GLOBAL'
        FROM {OBJECTS} WHERE c.name GLOB 'app.*' ORDER BY 1""",
        )
        == [
            ("app.Garbage", 40, 0, -1, None),
            ("app.Leaf", 8, 1, 1, None),
            ("app.Link", 16, 1, 1, None),
            ("app.Owner", 24, 1, 0, 1),
        ]
    )


@each_format
def test_fields_are_named_by_the_class_that_declares_them(write):
    data = write(small_heap())
    assert (
        query(
            data,
            f"""SELECT field_name, c.name FROM {OBJECTS}
        JOIN heap_graph_reference r ON r.owned_id = o.id WHERE root_distance = 1 ORDER BY 1""",
        )
        == [
            ("app.Base.base", "app.Leaf"),
            ("app.Garbage.to", "app.Leaf"),
            ("app.Link.to", "app.Leaf"),
            ("app.Owner.own", "app.Link"),
        ]
    )
    assert (
        query(
            data,
            """SELECT s.name FROM heap_graph_class c JOIN heap_graph_class s ON s.id
               = c.superclass_id
        WHERE c.name = 'app.Owner'""",
        )
        == [("app.Base",)]
    )


@each_format
def test_only_soft_references_keep_their_referent(write):
    heap = Heap()
    for kind in REFERENCE_KINDS:
        heap.root(heap.new(f"java.lang.ref.{kind}Reference", referent=heap.new("app." + kind)))
    kept = f"SELECT c.name FROM {OBJECTS} WHERE c.name GLOB 'app.*' AND "
    assert query(write(heap), kept + "reachable") == [("app.Soft",)]
    assert query(write(heap), kept + "o.id IN (SELECT id FROM heap_graph_dominator_tree)") == [
        ("app.Soft",)
    ]


@pytest.mark.parametrize("per_packet", [31, 32, 33, 1000])
def test_a_long_chain_however_packets_divide_it(per_packet):
    heap = Heap()
    head = heap.new("app.Leaf", 8)
    for _ in range(99):
        head = heap.new("app.Link", to=head)
    heap.root(head)
    assert query(
        trace(*heap.packets(per_packet=per_packet)),
        f"SELECT root_distance FROM {OBJECTS} WHERE c.name GLOB 'app.*' ORDER BY 1",
    ) == [(distance,) for distance in range(100)]


def test_dumps_of_several_processes_interleave():
    first = small_heap().packets(100, 7, sequence=1, per_packet=1)
    second = small_heap().packets(100, 8, sequence=2, per_packet=1)
    mixed = [one for pair in zip(first, second) for one in pair]
    data = trace(*mixed, *small_heap().packets(200, 7))
    assert (
        query(
            data,
            """SELECT pid, ts, count(*), sum(reachable) FROM heap_graph g JOIN process USING (upid)
        JOIN heap_graph_object o ON o.upid = g.upid AND graph_sample_ts = ts GROUP BY g.id""",
        )
        == [(7, 100, 4, 3), (8, 100, 4, 3), (7, 200, 4, 3)]
    )


def test_reference_base_class_size_and_heap_type():
    objects = [
        message(id_1=1001, type_2=1, targets_5=packed([2, 0]), base_6=1000, heap_9=2),
        message(id_delta_7=1, type_2=1, size_3=8, heap_9=1),
    ]
    data = trace(graph(objects_2=objects, types_9=message(id_1=1, name_3="A", size_4=32, kind_7=4)))
    assert query(data, "SELECT self_size, heap_type, root_type FROM heap_graph_object") == [
        (32, "HEAP_TYPE_ZYGOTE", "ROOT_VM_INTERNAL"),
        (8, "HEAP_TYPE_APP", None),
    ]
    assert query(data, "SELECT owner_id, owned_id FROM heap_graph_reference") == [(0, 1), (0, None)]


def native_heap():
    """A bitmap with 4,096 native bytes. Returns the heap and the extras for its packets."""
    heap = Heap()
    registry_class = "libcore.util.NativeAllocationRegistry"
    heap.define("sun.misc.Cleaner", "java.lang.ref.PhantomReference", thunk="L").kind = 11
    heap.define(registry_class, size="J")
    bitmap = heap.root(heap.new("android.graphics.Bitmap", 48))
    registry = heap.new(registry_class, size=4096)
    thunk = heap.new(registry_class + "$CleanerThunk", **{"this$0": registry})
    heap.root(heap.new("sun.misc.Cleaner", referent=bitmap, thunk=thunk))
    fields = message(id_11=72_000_005, source_12=93_000_001, width_13=32, height_14=16)
    return heap, {registry: message(registry_size_8=4097), bitmap: fields}


def test_native_sizes():
    heap, extras = native_heap()
    for data in trace(*heap.packets(extras=extras)), heap.hprof():
        assert query(data, f"SELECT c.name, native_size FROM {OBJECTS} WHERE native_size") == [
            ("android.graphics.Bitmap", 4096)
        ]
        assert (
            query(
                data,
                """SELECT name, self_count, cumulative_size FROM
                   android_heap_graph_class_summary_tree
            WHERE name GLOB '*Bitmap' ORDER BY 1""",
            )
            == [("[native] android.graphics.Bitmap", 1, 4096), ("android.graphics.Bitmap", 1, 4144)]
        )


def test_bitmaps():
    heap, extras = native_heap()
    assert (
        query(
            trace(process(9, "camera"), *heap.packets(extras=extras)),
            """SELECT width, height, density, bitmap_pid, bitmap_storage_type, source_pid,
        source_storage_type, source_process_name, native_size FROM heap_graph_bitmaps""",
        )
        == [(32, 16, None, 7, "ashmem", 9, "hardware", "camera", 4096)]
    )


@pytest.mark.parametrize("package, renamed", [("com.example", True), ("com.other", False)])
def test_deobfuscation_is_for_one_app(package, renamed):
    location = message(iid_1=1, text_2="/data/app/~~x==/com.example-y==/base.apk")
    names = ["a", "a[]", "java.lang.Class<a>"]
    dump = graph(
        objects_2=message(id_1=1, type_2=1, size_3=8, fields_4=packed([1]), targets_5=packed([1])),
        types_9=[message(id_1=i + 1, location_2=1, name_3=name) for i, name in enumerate(names)],
        field_names_4=message(iid_1=1, text_2="a.b"),
        locations_8=location,
    )
    known = message(short_1="a", original_2="app.Node", fields_3=message(a_1="b", b_2="next"))
    data = trace(dump, packet(mapping_64=message(package_1=package, classes_3=known)))
    assert query(data, "SELECT deobfuscated_name FROM heap_graph_class") == [
        (name if renamed else None,)
        for name in ("app.Node", "app.Node[]", "java.lang.Class<app.Node>")
    ]
    assert query(data, "SELECT deobfuscated_field_name FROM heap_graph_reference") == [
        ("app.Node.next",)
    ]


def test_lost_packets_are_counted():
    packets = small_heap().packets(per_packet=1)
    assert stat(trace(*packets[:1], *packets[2:]), "heap_graph_missing_packet") == 1
    cut = trace(*packets[:-1])
    assert stat(cut, "heap_graph_non_finalized_graph") == 1
    assert query(cut, "SELECT count(*) FROM heap_leak_suspects") == [(0,)]
    with pytest.raises(SqlError, match="larger buffer"):
        query(cut, "SELECT * FROM experimental_flamegraph('graph', 100, NULL, 1, NULL, NULL)")


def test_a_cycle_of_superclasses_ends():
    heap = small_heap()
    types = [message(id_1=i, name_3=f"C{i}", superclass_5=3 - i) for i in (1, 2)]
    loop = message(id_1=1, type_2=1, size_3=8, targets_5=packed([1]))
    data = trace(*heap.packets(), graph(200, objects_2=loop, types_9=types))
    assert stat(data, "heap_graph_malformed_packet") == 1
    assert query(data, "SELECT count(*) FROM heap_lifecycle_leaks") == [(0,)]


def test_out_of_memory_error():
    frames = [message(method_1=f"void app.Main.{name}(int)", line_3=4) for name in ("grow", "run")]
    about = message(pid_1=7, failed_5=64, free_6=10, left_7=5, message_9="no room")
    about += message(stack_8=message(frames_1=frames))
    data = trace(packet(100, art_metadata_131=about), *small_heap().packets())
    assert (
        query(
            data,
            """SELECT dump_reason, allocation_size_bytes, error_msg, f.name
        FROM heap_graph g JOIN android_heap_graph_java_oome_details d ON d.heap_graph_id = g.id
        JOIN heap_graph_thread_callsite t ON t.heap_graph_id = g.id
        JOIN stack_profile_callsite c ON c.id = t.callsite_id
        JOIN stack_profile_frame f ON f.id = c.frame_id""",
        )
        == [("OOME", 64, "no room", "app.Main.grow")]
    )
    assert (
        query(
            data,
            """SELECT total_heap_size, total_obj_count, reachable_heap_size, reachable_obj_count,
        is_out_of_memory_error, oome_remaining_art_free_bytes FROM android_heap_graph_stats""",
        )
        == [(88, 4, 48, 3, 1, 5)]
    )


@pytest.mark.parametrize("id_size", [4, 8])
def test_hprof_values(id_size):
    heap = Heap()
    heap.define("app.All", z="Z", c="C", f="F", d="D", b="B", s="S", i="I", j="J")
    heap.new("app.All", z=True, c=65, f=1.5, d=-2.25, b=7, s=-3, i=-4, j=-(2**63))
    for text in "plain", "né \U0001f600":
        heap.string(text)
    for elements in [1, 2], [1, 2], [2, 1]:
        heap.array(elements, "I")
    data = gzip.compress(heap.hprof(id_size, jvm_names=id_size == 8), mtime=0)
    assert (
        query(
            data,
            """SELECT field_type, coalesce(bool_value, char_value, float_value,
               double_value, byte_value,
        short_value, int_value, long_value) FROM heap_graph_primitive""",
        )
        == list(
            zip(
                ["boolean", "char", "float", "double", "byte", "short", "int", "long"],
                [1, 65, 1.5, -2.25, 7, -3, -4, -(2**63)],
            )
        )
    )
    contents = f"FROM {OBJECTS} JOIN heap_graph_object_data d ON d.id = object_data_id WHERE c.name"
    assert query(data, f"SELECT value_string {contents} = 'java.lang.String'") == [
        ("plain",),
        ("né \U0001f600",),
    ]
    assert query(
        data, f"SELECT array_element_count, count(*) {contents} = 'int[]' GROUP BY array_data_hash"
    ) in ([(2, 2), (2, 1)], [(2, 1), (2, 2)])


def test_damaged_hprof():
    data = small_heap().hprof()
    assert stat(data[:-30], "trace_truncated") == 1
    for bad, error in [
        (data[:25], "ends inside its header"),
        (data[:40], "before its first object"),
        (data[:22] + b"\x05" + data[23:], "not 4 or 8"),
    ]:
        with pytest.raises(SqlError, match=error):
            query(bad, "SELECT 1")
