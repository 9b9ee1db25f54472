"""Track events and GPU packets, where their specs or their writers say more than Perfetto does."""

import pytest

from shell import query
from event_queries import slices, stat
from traces.gpu import specifications, stage, stage_event
from traces.proto import message, packet, trace
from traces.track_events import (
    BEGIN,
    COUNTER,
    END,
    INSTANT,
    annotations,
    cleared,
    counter_track,
    event,
    legacy,
    thread,
    track,
    writer,
)

VALUES = "SELECT ts, value FROM counter ORDER BY ts"


def warnings(data):
    return query(data, "SELECT name, amount FROM trace_warnings")


def test_a_descriptor_holds_for_the_values_before_it():
    def value(ts, number):
        return event(ts, COUNTER, 1, counter_value_30=number)

    plain = counter_track(1, "plain", unit_multiplier_4=10)
    summed = counter_track(1, "summed", unit_multiplier_4=10, is_incremental_5=1)
    for descriptor, expected in (plain, [10, 20, 30]), (summed, [10, 30, 60]):
        data = trace(cleared(), value(1, 1), value(2, 2), descriptor, value(3, 3))
        assert query(data, VALUES) == list(enumerate(expected, 1))
        assert warnings(data) == []


def test_thread_time_is_read_before_its_descriptor():
    def timed(ts, kind, us):
        return event(ts, kind, 1, "work", extra_tracks_31=2, extra_values_12=us)

    clock = counter_track(2, None, 1, type_1=1, unit_multiplier_4=1000, is_incremental_5=1)
    data = trace(cleared(), thread(1, 5, 6), timed(10, BEGIN, 7), clock, timed(20, END, 2))
    assert query(data, "SELECT thread_ts, thread_dur FROM slice") == [(7000, 2000)]


@pytest.mark.parametrize(
    "fields, kept, fault",
    [
        (dict(tracks_31=[3, 2], values_12=[1, 2]), 1, "invalid_track"),
        (dict(values_12=[1]), 0, "missing_track_uuids"),
        (dict(tracks_31=[2], values_12=[1, 2]), 1, "track_uuid_mismatch"),
        (dict(tracks_31=[2] * 9, values_12=[1] * 9), 8, "exceeds_max"),
    ],
)
def test_a_faulty_extra_value_costs_only_itself(fields, kept, fault):
    data = trace(track(1), counter_track(2), event(10, INSTANT, 1, "kept", **fields))
    assert slices(data) == [(10, 0, "kept")]
    assert len(query(data, VALUES)) == kept
    assert warnings(data) == [(f"track_event_extra_counter_{fault}", 1)]


def test_a_thread_needs_no_parent():
    data = trace(thread(1, 5, 6, parent=99), thread(1, 5, 6), event(10, INSTANT, 1, "kept"))
    assert query(data, "SELECT tid, name FROM thread_slice") == [(6, "kept")]
    assert warnings(data) == []


def test_a_track_whose_parent_was_lost_keeps_its_events():
    data = trace(track(1, "orphan", 99), event(10, INSTANT, 1, "a"), event(20, INSTANT, 1, "b"))
    assert slices(data) == [(10, 0, "a"), (20, 0, "b")]
    assert warnings(data) == [("track_hierarchy_missing_uuid", 1)]


def test_an_end_is_that_of_the_innermost_slice_whatever_its_name():
    begins = event(10, BEGIN, 1, "outer"), event(20, BEGIN, 1, "inner")
    data = trace(track(1), *begins, event(30, END, 1, "done"), event(40, END, 1, "inner"))
    assert slices(data) == [(10, 30, "outer"), (20, 10, "inner")]


def test_an_async_end_with_an_empty_name_ends_the_latest_step():
    steps = [(10, "b", "load"), (20, "b", "one"), (30, "e", ""), (30, "b", "two"), (50, "e", "")]
    events = [legacy(*step, unscoped_id_6=1) for step in [*steps, (60, "e", "load")]]
    data = trace(writer(5, 6), *events)
    assert slices(data) == [(10, 50, "load"), (20, 10, "one"), (30, 20, "two")]
    assert warnings(data) == []


def test_metadata_of_thread_0_is_about_the_process():
    def about(name, **args):
        return legacy(10, "M", name, dict(annotations_4=annotations(**args)), tid_override_19=0)

    data = trace(writer(5, 6), about("num_cpus", number=8), about("process_name", **{"n": "gpu"}))
    assert query(data, "SELECT name FROM process WHERE pid = 5") == [("gpu",)]
    assert stat(data, "track_event_parser_errors") == 0


def test_a_descriptor_gives_the_command_line():
    data = trace(track(1, process_3=message(pid_1=5, cmdline_2=["server", "-v"])))
    sql = "SELECT name, cmdline FROM process WHERE pid = 5"
    assert query(data, sql) == [("server", "server -v")]


def test_an_interned_id_is_not_taken_for_one_of_another_field():
    near = 1 ^ 3 << 48
    names = message(
        categories_1=message(iid_1=near, name_2="category"),
        names_2=message(iid_1=1, name_2="name"),
    )
    used = event(10, INSTANT, category_iids_3=near, name_iid_10=1)
    data = trace(cleared(interned_data_12=names), used)
    assert query(data, "SELECT category, name FROM slice") == [("category", "name")]


@pytest.mark.parametrize(
    "fields, name",
    [
        (dict(track_event_11=message(name_23="no type")), "track_event_parser_errors"),
        (dict(winscope_112=message(viewcapture_4=b"")), "winscope_packets_skipped"),
        (dict(sys_stats_7=message(newer_99=1)), "packet_part_not_understood:sys_stats"),
        (dict(trace_stats_35=message(invalid_packets_10=1)), "traced_invalid_packets"),
        (
            dict(chrome_events_5=message(legacy_json_trace_5=b"")),
            "packet_part_not_understood:chrome_events.legacy_json_trace",
        ),
        (dict(render_stage_53=message(duration_2=5)), "gpu_render_stage_parser_errors"),
    ],
)
def test_what_is_not_read_is_a_warning(fields, name):
    assert warnings(trace(event(10, INSTANT), packet(20, **fields))) == [(name, 1)]


def test_a_polled_gpu_frequency_is_in_the_unit_of_its_track():
    data = trace(packet(10, sys_stats_7=message(gpufreq_mhz_17=300)))
    sql = "SELECT value, unit FROM counter JOIN counter_track t ON t.id = track_id"
    assert query(data, sql) == [(300_000, "kHz")]


GPU_VALUES = """SELECT gpu_id, ts, value FROM counter JOIN gpu_counter_track t ON t.id = track_id
                ORDER BY ts"""
BUSY = message(specs_1=message(counter_id_1=1, name_2="busy", forwards_11=2))


def gpu_value(ts, value, **fields):
    reading = message(counter_id_1=1, int_value_2=value)
    return packet(ts, gpu_counter_event_52=message(counters_2=reading, **fields))


def test_only_the_first_gpu_counter_event_names_its_interned_descriptor():
    interned = message(descriptors_47=message(iid_1=1, descriptor_2=BUSY, gpu_id_3=2))
    data = trace(cleared(interned_data_12=interned), gpu_value(10, 5, iid_4=1), gpu_value(20, 6))
    assert query(data, GPU_VALUES) == [(2, 10, 5), (2, 20, 6)]


def test_gpus_may_use_the_same_counter_ids_and_repeat_them():
    described = [gpu_value(ts, ts, descriptor_1=BUSY, gpu_id_3=ts % 2) for ts in (10, 11, 12)]
    data = trace(*described, gpu_value(13, 13, gpu_id_3=1))
    assert query(data, GPU_VALUES) == [(0, 10, 10), (1, 11, 11), (0, 12, 12), (1, 13, 13)]
    assert warnings(data) == []


def test_listed_stages_keep_their_places_and_their_context_its_process():
    lists = message(
        context_spec_1=message(context_1=7, pid_2=40),
        hw_queue_2=message(name_1="queue"),
        stage_3=[b"", message(name_1="second")],
    )
    work = stage_event(20, event_id_1=1, duration_2=5, queue_3=0, stage_4=1, context_5=7)
    sql = "SELECT s.name, pid FROM gpu_slice s JOIN process USING (upid)"
    assert query(trace(stage_event(10, lists_7=lists), work), sql) == [("second", 40)]


def test_a_vulkan_name_holds_in_its_own_process():
    named = message(pid_1=40, type_3=18, object_4=9, name_5="shadows")
    contexts = message(contexts_23=[message(iid_1=pid, pid_2=pid) for pid in (40, 41)])
    data = trace(
        specifications(("queue", 0), interned=contexts),
        packet(1, vulkan_api_event_65=message(object_name_1=named)),
        *[stage(pid, 1, 1, 1, context_5=pid, render_pass_9=9) for pid in (40, 41)],
    )
    sql = "SELECT render_pass_name FROM gpu_slice ORDER BY ts"
    assert query(data, sql) == [("shadows",), (None,)]


def perf_weights(timebase, *counts):
    """Of samples on one CPU with those counts of the timebase. None stands for lost samples."""
    defaults = message(perf_sample_defaults_12=message(timebase_1=timebase))
    samples = [
        message(cpu_1=0, pid_2=5, tid_3=5, count_6=count, lost_17=None if count else 3)
        for count in counts
    ]
    packets = [packet(ts, perf_sample_66=sample) for ts, sample in enumerate(samples)]
    data = trace(cleared(defaults_59=defaults), *packets)
    return [weight for weight, in query(data, "SELECT weight FROM _sample ORDER BY ts")]


def test_a_perf_sample_weighs_its_period():
    cpu_clock, cycles = 1, 10
    assert perf_weights(message(frequency_2=1000, counter_4=cpu_clock), 5, 9) == [1e6, 1e6]
    assert perf_weights(message(period_1=70, counter_4=cycles), 70, 700) == [70, 70]
    varying = message(frequency_2=1000, counter_4=cycles)
    assert perf_weights(varying, 100, 130, 180, None, 900, 910)[1:] == [30, 50, 50, 10]


@pytest.mark.parametrize("iid", [1, 255, 257, 65535, 65537])
@pytest.mark.parametrize("size", [1, 65400, 65600])
def test_events_read_the_same_whatever_the_size_of_their_ids_and_bytes(iid, size):
    def entries(text):
        ids = {1: "other"} | {iid: text}
        return [message(iid_1=key, name_2=name) for key, name in ids.items()]

    names = cleared(interned_12=message(categories_1=entries("cat"), names_2=entries("work")))
    fields = dict(category_3=iid, name_10=iid, annotations_4=annotations(text="x" * size))
    data = trace(names, track(1), *(event(ts, INSTANT, 1, **fields) for ts in (1, 2)))
    sql = "SELECT category, name, length(extract_arg(arg_set_id, 'debug.text')) FROM slice"
    assert query(data, sql) == [("cat", "work", size)] * 2
