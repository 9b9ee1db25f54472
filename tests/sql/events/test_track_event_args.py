"""The args of track events: debug annotations, typed fields and embedded descriptors."""

import gzip
import struct

import pytest
from event_queries import args_of, stat
from shell import query
from traces import track_events as te
from traces.proto import message, packed, packet, trace
from traces.track_events import BEGIN, END, INSTANT, event

FLOAT, INT32, MESSAGE, BYTES, ENUM, SINT64 = 2, 5, 11, 12, 14, 18
LOCATION = message(iid_1=1, file_2="a\\b.cc", function_3="Run", line_4=7)


def instant(**fields):
    return event(10, INSTANT, 1, "e", **fields)


def with_interned(**entries):
    return te.cleared(interned_data_12=message(**entries))


def test_annotations_of_every_type():
    values = te.annotations(flag=True, count=-3, ratio=0.5, text="é") + [
        message(name_10="big", uint_3=1 << 63),
        message(name_10="at", pointer_7=255),
        message(name_iid_1=1, string_iid_17=1),
    ]
    data = trace(
        with_interned(names_3=te.interned("a.b[0]"), strings_29=te.interned("shared")),
        instant(annotations_4=values),
    )
    select = "SELECT key, value_type, display_value FROM slice JOIN args USING (arg_set_id)"
    assert query(data, select) == [
        ("debug.flag", "bool", "true"),
        ("debug.count", "int", "-3"),
        ("debug.ratio", "real", "0.5"),
        ("debug.text", "string", "é"),
        ("debug.big", "uint", "9223372036854775808"),
        ("debug.at", "pointer", "0xff"),
        ("debug.a_b_0_", "string", "shared"),
    ]


def test_nesting_in_all_three_forms():
    items = message(shape_1=2, items_4=[message(int_5=1), b"", message(string_8="x")])
    old = message(name_10="old", nested_8=message(shape_1=1, keys_2="k", values_3=items))
    json = message(name_10="json", json_9='{"a": [1, {"b": true}]}')
    data = trace(instant(annotations_4=te.annotations(new={"k": [[1], {"z": 2}]}) + [old, json]))
    assert query(data, "SELECT key, flat_key FROM slice JOIN args USING (arg_set_id)") == [
        ("debug.new.k[0][0]", "debug.new.k"),
        ("debug.new.k[1].z", "debug.new.k.z"),
        ("debug.old.k[0]", "debug.old.k"),
        ("debug.old.k[1]", "debug.old.k"),
        ("debug.json.a[0]", "debug.json.a"),
        ("debug.json.a[1].b", "debug.json.a.b"),
    ]
    assert query(data, "SELECT extract_arg(arg_set_id, 'debug.json.a[0]') FROM slice") == [(1,)]


def test_an_end_replaces_values_and_extends_arrays():
    data = trace(
        event(10, BEGIN, 1, "e", annotations_4=te.annotations(n=1, seen=[1, 2])),
        event(20, END, 1, annotations_4=te.annotations(n=2, seen=[3])),
    )
    assert args_of(data) == {
        "debug.n": 2,
        "debug.seen[0]": 1,
        "debug.seen[1]": 2,
        "debug.seen[2]": 3,
    }


def test_a_faulty_annotation_leaves_the_others():
    deep = message(name_10="d", int_4=1)
    for _ in range(300):
        deep = message(name_10="d", entries_11=deep)
    data = trace(instant(annotations_4=[deep, message(name_iid_1=9), *te.annotations(kept=1)]))
    assert args_of(data) == {"debug.kept": 1}
    assert stat(data, "track_event_parser_errors") == 2


def test_locations_and_correlation():
    data = trace(
        with_interned(locations_4=LOCATION),
        instant(task_5=message(posted_from_iid_1=1), correlation_id_52=42),
    )
    assert args_of(data) == {
        "task.posted_from.file_name": "a/b.cc",
        "task.posted_from.function_name": "Run",
        "task.posted_from.line_number": 7,
        "correlation_id": "tp:#42",
    }


def test_a_log_message_is_also_a_log():
    data = trace(
        te.thread(1, 10, 11),
        with_interned(locations_4=LOCATION, bodies_20=te.interned("disk full")),
        instant(log_message_21=message(location_iid_1=1, body_iid_2=1, priority_3=6)),
    )
    assert query(data, "SELECT ts, prio, tag, msg FROM android_logs") == [
        (10, 6, "a\\b.cc:7", "disk full")
    ]
    assert args_of(data)["track_event.log_message.message"] == "disk full"


def test_an_inline_callstack_is_linked_to_its_slice():
    frames = [message(function_1="main"), message(function_1="work")]
    data = trace(instant(callstack_55=message(frames_1=frames)))
    select = """SELECT slice_id, depth, name FROM _track_event_callstacks
                JOIN stack_profile_callsite c ON c.id = callsite_id
                JOIN stack_profile_frame f ON f.id = frame_id"""
    assert query(data, select) == [(0, 1, "work")]


def test_built_in_types_need_no_descriptor():
    components = [message(type_1=1, time_us_2=5), message(type_1=99)]
    data = trace(
        te.process(9, 50),
        instant(
            latency_info_29=message(components_4=components),
            user_event_25=b"",
            task_annotator_1002=message(ipc_hash_1=3),
            broadcast_2008=message(receiver_pid_2=50, type_12=2 | 4 | 1 << 20),
        ),
    )
    component = "chrome_latency_info.component_info"
    assert args_of(data) == {
        f"{component}[0].component_type": "COMPONENT_INPUT_EVENT_LATENCY_BEGIN_RWH",
        f"{component}[0].time_us": 5,
        f"{component}[1].component_type": "99",
        "chrome_user_event": None,
        "chrome_task_annotator.ipc_hash": 3,
        "broadcast_event.receiver_pid": 50,
        "broadcast_event.receiver_upid": 1,
        "broadcast_event.broadcast_type[0]": "BROADCAST_TYPE_FOREGROUND",
        "broadcast_event.broadcast_type[1]": "BROADCAST_TYPE_ALARM",
        "broadcast_event.broadcast_type[2]": "0x100000",
    }


def declared(name, number, kind, type_name=None, repeated=False, **fields):
    label = 3 if repeated else 1
    return message(
        name_1=name, number_3=number, label_4=label, type_5=kind, type_name_6=type_name, **fields
    )


def descriptor_set():
    fields = [
        declared("delta", 1, SINT64),
        declared("mode", 2, ENUM, "Mode"),
        declared("sizes", 3, INT32, repeated=True),
        declared("weights", 4, FLOAT, repeated=True),
        declared("raw", 5, BYTES),
        declared("child", 6, MESSAGE, ".game.Move"),
    ]
    mode = message(name_1="Mode", values_2=message(name_1="FAST", number_2=4))
    extension = declared("move", 9000, MESSAGE, "Move", extendee_2=".perfetto.protos.TrackEvent")
    move = message(name_1="Move", fields_2=fields, enums_4=mode)
    return message(file_1=message(package_2="game", extensions_7=extension, messages_4=move))


@pytest.mark.parametrize(
    "descriptors",
    [message(set_1=descriptor_set()), message(gzip_2=gzip.compress(descriptor_set(), mtime=0))],
)
def test_extensions_take_their_types_from_the_trace(descriptors):
    move = message(
        delta_1=3,
        mode_2=4,
        sizes_3=[packed([1, -2]), 3],
        weights_4=struct.pack("<2f", 0.5, 2),
        raw_5=b"hi",
        child_6=message(mode_2=4),
    )
    typed = message(name_10="last", type_name_16=".game.Move", value_14=message(delta_1=2))
    data = trace(
        instant(move_9000=move, unknown_9001=1, annotations_4=typed),
        packet(extension_descriptor_72=descriptors),
    )
    assert args_of(data) == {
        "move.delta": -2,
        "move.mode": "FAST",
        "move.sizes[0]": 1,
        "move.sizes[1]": -2,
        "move.sizes[2]": 3,
        "move.weights[0]": 0.5,
        "move.weights[1]": 2,
        "move.raw": "aGk=",
        "move.child.mode": "FAST",
        "debug.last.delta": 1,
    }
    assert stat(data, "unknown_extension_fields") == 1


def test_a_recursive_message_stops_at_the_depth_limit():
    move = b""
    for _ in range(300):
        move = message(child_6=move)
    descriptors = packet(extension_descriptor_72=message(set_1=descriptor_set()))
    assert stat(trace(descriptors, instant(move_9000=move)), "track_event_parser_errors") == 1


def test_translation_tables_restore_names():
    def table(**kinds):
        rules = {kind: message(rule_1=message(from_1=a, to_2=b)) for kind, (a, b) in kinds.items()}
        return packet(translation_table_82=message(**rules))

    data = trace(
        te.process(2, 10),
        te.track(1, "t", 2),
        instant(histogram_28=message(name_hash_1=5)),
        table(histograms_1=(5, "Load.Time")),
        table(slices_4=("e", "render")),
        table(tracks_5=("t", "frames")),
    )
    assert query(data, "SELECT name, track_name FROM process_slice") == [("render", "frames")]
    assert args_of(data)["chrome_histogram_sample.name"] == "Load.Time"


def test_mojo_methods_are_named_from_symbols():
    symbol = message(function_1="net::mojom::Host::Open_Sym::IPCStableHash()")
    addresses = message(address_1=16, lines_2=symbol)
    data = trace(
        with_interned(
            build_ids_16=te.interned("id"),
            paths_17=te.interned("chrome"),
            mappings_19=message(iid_1=1, build_id_2=1, path_7=1),
            locations_28=message(iid_1=1, mapping_2=1, rel_pc_3=16),
        ),
        instant(mojo_38=message(method_iid_4=1)),
        packet(20, symbols_61=message(path_1="/chrome", build_id_2="id", addresses_3=addresses)),
    )
    assert args_of(data) == {
        "chrome_mojo_event_info.mojo_method_name": "net::mojom::Host::Open",
        "chrome_mojo_event_info.mojo_interface_tag": "net.mojom.Host",
    }
