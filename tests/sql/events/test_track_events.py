"""Track events: their tracks, slices, counters, states and flows."""

import pytest
from event_queries import args_of, slices, stat
from shell import query
from traces import track_events as te
from traces.proto import Fixed, message, packed, packet, trace
from traces.track_events import BEGIN, COUNTER, END, INSTANT, STATE, event

MAIN = te.process(1, 10, "app"), te.thread(2, 10, 11, "main")
COUNTERS = "SELECT name, ts, value FROM counter c JOIN counter_track t ON t.id = track_id"
FLOWS = """SELECT a.name, b.name FROM flow
           JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"""


def test_slices_nest_on_their_thread_in_time_order():
    data = trace(
        *MAIN,
        event(20, BEGIN, 2, "inner", sequence=2),
        event(10, BEGIN, 2, "outer", categories_22=["a", "b"]),
        event(30, END, 2),
        event(35, INSTANT, 2, "mark"),
    )
    select = "SELECT ts, dur, depth, category, name, thread_name, process_name FROM thread_slice"
    assert query(data, select + " ORDER BY ts") == [
        (10, -1, 0, "a,b", "outer", "main", "app"),
        (20, 10, 1, None, "inner", "main", "app"),
        (35, 0, 1, None, "mark", "main", "app"),
    ]


def test_interned_names_and_defaults_last_until_the_state_is_cleared():
    def start(name, uuid):
        names = message(categories_1=te.interned("x", "y"), event_names_2=te.interned(name))
        defaults = message(track_event_11=message(track_uuid_11=uuid))
        return te.cleared(interned_data_12=names, defaults_59=defaults)

    data = trace(
        *MAIN,
        start("old", 2),
        event(30, INSTANT, name_iid_10=1, category_iids_3=packed([1, 2])),
        start("new", 1),
        event(10, INSTANT, name_iid_10=1, category_iids_3=9),
    )
    select = (
        "SELECT category, s.name, type FROM slice s JOIN track t ON t.id = track_id ORDER BY ts"
    )
    assert query(data, select) == [
        ("unknown(9)", "new", "process_track_event"),
        ("x,y", "old", "thread_execution"),
    ]


def test_tracks_inherit_their_owner_and_keep_their_parent():
    data = trace(
        *MAIN,
        te.track(4, "leaf", 3, description_14="why", sibling_order_rank_12=-2),
        te.track(3, "group", 1, child_ordering_11=3),
        event(10, INSTANT, 4, "a"),
        event(20, INSTANT, 77, "undescribed"),
        event(30, INSTANT, None, "homeless"),
    )
    select = """SELECT t.name, t.type, p.name, extract_arg(t.source_arg_set_id, 'description'),
                       extract_arg(t.source_arg_set_id, 'sibling_order_rank'),
                       extract_arg(p.source_arg_set_id, 'child_ordering')
                FROM slice JOIN track t ON t.id = track_id LEFT JOIN track p ON p.id = t.parent_id
                ORDER BY ts"""
    assert query(data, select) == [
        ("leaf", "process_merged_track_event", "group", "why", -2, "explicit"),
        ("undescribed", "global_merged_track_event", None, None, None, None),
        ("Default Track", "global_merged_track_event", None, None, None, None),
    ]


@pytest.mark.parametrize(
    "names, options, rows",
    [
        ("aaa", {}, [0, 1, 0]),
        ("abc", {}, [0, 1, 2]),
        ("aaa", {"sibling_merge_behavior_15": 2}, [0, 1, 2]),
        ("abc", {"sibling_merge_behavior_15": 3, "sibling_merge_key_int_17": 5}, [0, 1, 0]),
    ],
)
def test_siblings_share_rows_when_they_do_not_overlap(names, options, rows):
    spans = {1: (10, 30), 2: (20, 40), 3: (50, 60)}
    data = trace(
        *(te.track(uuid, name, **options) for uuid, name in zip(spans, names)),
        *(event(start, BEGIN, uuid, "s") for uuid, (start, _) in spans.items()),
        *(event(end, END, uuid) for uuid, (_, end) in spans.items()),
    )
    assert query(data, "SELECT track_id FROM slice ORDER BY ts") == [(row,) for row in rows]


def test_a_second_descriptor_of_a_tid_is_a_new_thread():
    reused = message(uuid_1=3, thread_4=message(pid_1=10, tid_2=11, thread_name_5="next"))
    data = trace(
        *MAIN,
        event(10, INSTANT, 2, "a"),
        packet(15, track_descriptor_60=reused),
        event(20, INSTANT, 3, "b"),
    )
    select = "SELECT name, thread_name, tid FROM thread_slice ORDER BY ts"
    assert query(data, select) == [("a", "main", 11), ("b", "next", 11)]


def test_ranks_become_sort_hints_when_track_0_asks():
    data = trace(te.track(0, thread_ordering_20=1), te.thread(2, 10, 11, sibling_order_rank_12=7))
    assert args_of(data, "thread") == {"thread_sort_index_hint": 7}


@pytest.mark.parametrize(
    "tracks, fault",
    [
        ([te.track(1, parent=2), te.track(2, parent=1)], "track_event_track_hierarchy_loop"),
        (
            [te.track(uuid, parent=uuid + 1) for uuid in range(1, 120)] + [te.track(120)],
            "track_event_track_hierarchy_too_deep",
        ),
    ],
)
def test_events_on_a_broken_hierarchy_are_dropped(tracks, fault):
    data = trace(*tracks, event(10, INSTANT, 1, "lost"), event(20, INSTANT, 500, "kept"))
    assert slices(data) == [(20, 0, "kept")]
    assert stat(data, fault) > 0


@pytest.mark.parametrize(
    "bad, fault",
    [
        (te.track(None), "track_descriptor_missing_uuid"),
        (te.track(2, "not a thread"), "track_descriptor_conflicting_reservation"),
        (te.thread(3, None, 5), "track_descriptor_thread_missing_pid_tid"),
        (te.process(3, None), "track_descriptor_process_missing_pid"),
        (te.track(3, child_ordering_11=9), "track_descriptor_invalid_child_ordering"),
        (te.track(0, parent=1), "track_descriptor_default_track_with_parent"),
        (event(None, INSTANT, 2), "track_event_missing_timestamp"),
        (event(-5, INSTANT, 2), "track_event_invalid_timestamp"),
        (event(5, INSTANT, 2, sequence=None), "track_event_missing_sequence_id"),
        (event(5, None, 2), "track_event_parser_errors"),
        (event(5, STATE, 2, "on"), "track_event_parser_errors"),
        (event(5, STATE), "track_event_state_missing_track_uuid"),
        (event(5, COUNTER, counter_value_30=1), "track_event_counter_missing_track_uuid"),
        (event(5, COUNTER, 9), "track_event_counter_missing_value"),
        (event(5, COUNTER, 2, counter_value_30=1), "track_event_counter_invalid_track_uuid"),
        (
            event(None, INSTANT, 2, timestamp_delta_us_1=1),
            "track_event_skipped_timestamp_delta_without_valid_state",
        ),
    ],
)
def test_a_bad_packet_is_counted_and_the_rest_is_read(bad, fault):
    data = trace(*MAIN, te.counter_track(9), bad, event(20, INSTANT, 2, "kept"))
    assert slices(data) == [(20, 0, "kept")]
    assert stat(data, fault) == 1


def test_counters_apply_their_unit_and_add_up_per_sequence():
    data = trace(
        te.counter_track(1, "bytes", unit_3=3, multiplier_4=1024, is_incremental_5=True),
        te.counter_track(2, "load", unit_name_6="%"),
        event(10, COUNTER, 1, counter_value_30=1),
        event(20, COUNTER, 1, counter_value_30=2),
        event(30, COUNTER, 1, sequence=2, counter_value_30=4),
        te.cleared(),
        event(40, COUNTER, 1, counter_value_30=5),
        event(50, COUNTER, 2, double_counter_value_44=0.5),
    )
    assert query(data, COUNTERS + " ORDER BY ts") == [
        ("bytes", 10, 1024),
        ("bytes", 20, 3072),
        ("bytes", 30, 4096),
        ("bytes", 40, 5120),
        ("load", 50, 0.5),
    ]
    assert query(data, "SELECT unit FROM counter_track ORDER BY id") == [("bytes",), ("%",)]


def test_extra_counters_give_slices_their_thread_time():
    data = trace(
        *MAIN,
        te.counter_track(3, parent=2, type_1=1, multiplier_4=1000, is_incremental_5=True),
        te.counter_track(4, "heat"),
        te.cleared(defaults_59=message(track_event_11=message(uuid_11=2, extra_tracks_31=3))),
        event(10_000, BEGIN, name="work", values_12=5),
        event(20_000, END, values_12=2, real_tracks_45=4, real_values_46=1.5),
    )
    assert query(data, "SELECT thread_ts, thread_dur FROM slice") == [(5000, 2000)]
    assert query(data, COUNTERS + " ORDER BY c.id") == [
        ("thread_time", 10_000, 5000),
        ("thread_time", 20_000, 7000),
        ("heat", 20_000, 1.5),
    ]


def test_old_writers_count_from_their_thread_descriptor():
    data = trace(
        te.writer(10, 11, timestamp_us_6=100, thread_time_us_7=50, instructions_8=1000),
        event(None, BEGIN, name="work", delta_us_1=10, thread_delta_us_2=1, instructions_8=5),
        event(None, END, delta_us_1=20, thread_delta_us_2=7, instructions_8=300),
    )
    select = """SELECT ts, dur, thread_ts, thread_dur, thread_instruction_count,
                       thread_instruction_delta FROM slice"""
    assert query(data, select) == [(110_000, 20_000, 51_000, 7000, 1005, 300)]
    assert query(data, "SELECT tid FROM thread_slice") == [(11,)]


def test_a_state_lasts_until_the_next():
    data = trace(
        te.track(1, "radio", state_18=b""),
        event(10, STATE, 1, "on"),
        event(15, STATE, 1, "on", annotations_4=te.annotations(band=3)),
        event(20, STATE, 1),
        event(30, STATE, 1, "off"),
    )
    assert query(data, "SELECT ts, dur, value FROM state") == [(10, 10, "on"), (30, -1, "off")]
    assert args_of(data, "state") == {"debug.band": 3}


def test_flows_pass_from_slice_to_slice_until_they_terminate():
    big = Fixed("Q", 1 << 63)
    data = trace(
        event(10, INSTANT, 1, "a", flow_ids_47=[big, Fixed("Q", 2)]),
        event(20, INSTANT, 1, "b", flow_ids_47=big, terminating_flow_ids_old_42=2),
        event(30, INSTANT, 1, "c", terminating_flow_ids_48=(1 << 63).to_bytes(8, "little")),
        event(40, INSTANT, 1, "d", flow_ids_47=big, flow_ids_old_36=2),
    )
    assert sorted(query(data, FLOWS)) == [("a", "b"), ("a", "b"), ("b", "c")]


def test_legacy_thread_phases_and_flows():
    data = trace(
        te.writer(10, 11),
        te.legacy(1000, "X", "send", duration_us_3=2, bind_id_8=5, direction_13=2),
        te.legacy(2000, "s", "message", id_6=1),
        te.legacy(4000, "f", "message", id_6=1, tid_19=12),
        te.legacy(5000, "B", "receive", tid_19=12),
        te.legacy(6000, "E", tid_19=12),
        te.legacy(7000, "I", "done", bind_id_8=5, direction_13=1),
    )
    assert query(data, "SELECT tid, ts, dur, name FROM thread_slice ORDER BY ts") == [
        (11, 1000, 2000, "send"),
        (12, 5000, 1000, "receive"),
        (11, 7000, 0, "done"),
    ]
    assert query(data, FLOWS) == [("send", "receive"), ("send", "done")]


def test_a_step_does_not_end_a_legacy_async_slice():
    data = trace(
        te.writer(10, 11),
        te.legacy(10, "S", "load", id_6=1),
        te.legacy(20, "T", "load", id_6=1),
        te.legacy(30, "S", "load", id_6=2),
        te.legacy(40, "F", "load", id_6=1),
        te.legacy(50, "F", "load", id_6=2),
        te.legacy(60, "b", "local", local_id_10=1),
    )
    assert slices(data) == [(10, 30, "load"), (20, 0, "load"), (30, 20, "load"), (60, -1, "local")]
    assert query(data, "SELECT name, pid FROM process_slice") == [("local", 10)]


def test_legacy_instants_names_and_other_phases():
    data = trace(
        te.writer(10, 11),
        te.legacy(10, "I", "everywhere", scope_14=1),
        te.legacy(20, "I", "process", scope_14=2),
        te.legacy(30, "M", "thread_name", {"annotations_4": te.annotations(name="io")}),
        te.legacy(40, "N", "object", id_6=7),
    )
    assert query(data, "SELECT type FROM slice JOIN track t ON t.id = track_id ORDER BY ts") == [
        ("legacy_chrome_global_instants",),
        ("chrome_process_instant",),
    ]
    assert query(data, "SELECT name FROM thread WHERE tid = 11") == [("io",)]
    assert query(data, "SELECT int_value FROM args WHERE key = 'legacy_event.unscoped_id'") == [
        (7,)
    ]


def test_a_slice_that_straddles_another_is_logged():
    data = trace(
        te.writer(10, 11),
        te.legacy(1000, "X", "first", duration_us_3=2),
        te.legacy(2000, "X", "straddles", duration_us_3=2),
    )
    assert slices(data) == [(1000, 2000, "first")]
    assert args_of(data, "_trace_import_logs")["conflicting_slice_name"] == "first"


def test_slices_deeper_than_the_limit_are_dropped():
    data = trace(*(event(ts, BEGIN, 1, "deep") for ts in range(515)))
    assert query(data, "SELECT max(depth) FROM slice") == [(511,)]
    assert stat(data, "slice_max_depth_exceeded") == 3


def test_chrome_names_its_tasks_by_type():
    data = trace(
        te.process(1, 10, chrome_process_6=message(type_1=9, crash_trace_id_5=4)),
        te.thread(2, 10, 3, chrome_thread_7=message(type_1=50, is_sandboxed_3=True)),
    )
    assert query(data, "SELECT name FROM process WHERE pid = 10") == [
        ("Service: network.mojom.NetworkService",)
    ]
    assert query(data, "SELECT tid FROM thread WHERE name = 'MemoryInfra'") == [(10 << 32 | 3,)]
    assert args_of(data, "process")["chrome.crash_trace_id"] == 4


def test_listed_processes_without_a_descriptor_are_missing():
    data = trace(*MAIN, event(10, INSTANT, 2, active_processes_49=message(pid_1=[10, 20])))
    select = """SELECT pid, reliable_from
                FROM experimental_missing_chrome_processes JOIN process USING (upid)"""
    assert query(data, select) == [(20, None)]


def test_chrome_metadata():
    entry = message(metadata_2=message(name_1="os", string_2="Linux"))
    data = trace(
        packet(1, chrome_events_5=entry),
        packet(2, chrome_events_5=entry),
        packet(3, chrome_metadata_51=message(version_6="120", background_1=b"\x08\x01\x10\x02")),
        packet(4, benchmark_48=message(name_3="speed", tags_7="a")),
        event(5, INSTANT, 1),
    )
    select = "SELECT name, str_value FROM metadata WHERE name GLOB 'cr-*' OR name GLOB 'bench*'"
    assert dict(query(data, select)) == {
        "cr-os": "Linux",
        "cr-2-os": "Linux",
        "cr-a-product-version": "120",
        "cr-background_tracing_metadata": "CAEQAg==",
        "benchmark_name": "speed",
        "benchmark_story_tags": "a",
    }


def test_android_reports_the_start_and_death_of_a_process():
    data = trace(
        event(10, INSTANT, 1, start_2010=message(uid_1=10123, pid_2=50, name_3="com.app")),
        event(20, INSTANT, 1, binder_died_2013=message(pid_2=50)),
    )
    assert query(data, "SELECT name, uid, end_ts FROM process WHERE pid = 50") == [
        ("com.app", 10123, 20)
    ]
