"""The library's small packages: time, std, viz, pixel, pkvm, traced and export."""

import json

import pytest
from shell import SqlError, query, script
from traces import track_events as sdk
from traces.android import Device
from traces.ftrace import bundle, event
from traces.proto import message, packet, trace

UNITS = {
    "ns": 1,
    "us": 10**3,
    "ms": 10**6,
    "s": 10**9,
    "min": 60 * 10**9,
    "hours": 3600 * 10**9,
    "days": 86400 * 10**9,
}


def test_time_units():
    ns = 3 * UNITS["days"] + 1
    assert query(
        None,
        f"""SELECT time_from_ns(7), time_from_us(7), time_from_ms(7), time_from_s(7),
                   time_from_min(7), time_from_hours(7), time_from_days(7)
            UNION ALL
            SELECT time_to_ns({ns}), time_to_us({ns}), time_to_ms({ns}), time_to_s({ns}),
                   time_to_min({ns}), time_to_hours({ns}), time_to_days({ns})""",
    ) == [tuple(7 * unit for unit in UNITS.values()), tuple(ns // unit for unit in UNITS.values())]


def in_order(values):
    return script(
        None,
        f"""WITH t(id, parent_id, name) AS (VALUES {values})
            SELECT * FROM _tree_to_table!(_tree_from_table!(t, (name)), (name))""",
    )


def test_a_tree_lists_parents_first():
    assert in_order("(5, 9, 'leaf'), (2, NULL, 'other'), (9, NULL, 'root')") == [
        (0, None, 9, None, "root"),
        (1, 0, 5, 9, "leaf"),
        (2, None, 2, None, "other"),
    ]


@pytest.mark.parametrize(
    "values, problem",
    [
        ("(1, 2, 0), (2, 1, 0)", "cycle"),
        ("(1, 7, 0)", "parent 7 is not in the tree"),
        ("(1, NULL, 0), (1, NULL, 0)", "an id of its own"),
    ],
)
def test_what_is_no_tree_is_refused(values, problem):
    with pytest.raises(SqlError, match=problem):
        in_order(values)


def test_hypervisor_events():
    events = [event(10, 1, "hyp_enter"), event(12, 1, "host_smc", id=3), event(25, 1, "hyp_exit")]
    assert query(
        trace(bundle(2, *events)), "SELECT cpu, ts, dur, reason FROM pkvm_hypervisor_events"
    ) == [(2, 10, 15, "host_smc")]


def test_clone_latencies():
    data = trace(
        packet(100, clone_snapshot_trigger_113=message(trigger_name_1="slow")),
        packet(130, service_event_69=message(clone_started_10=1)),
        packet(180, service_event_69=message(buffer_cloned_11=1)),
    )
    assert query(
        data,
        """SELECT buffer_id, duration_ns FROM traced_clone_flush_latency UNION ALL
           SELECT buffer_id, duration_ns FROM traced_trigger_clone_flush_latency""",
    ) == [(1, 50), (1, 80)]


def camera():
    device = Device()
    device.process(10, "com.google.android.GoogleCamera")
    device.process(20, "/system/bin/cameraserver")
    device.process(30, "bystander")
    device.slice(10, 100, 150, "cam12_noise_filter:out (frame 7)")
    device.slice(10, 160, 300, "other")
    device.memory(100, 10, 4, 1)
    device.memory(200, 20, 2, 0)
    device.memory(200, 30, 50, 50)
    return device.trace()


def test_camera():
    assert query(
        camera(), "SELECT dur, node, port_group, frame_number, cam_id FROM pixel_camera_frames"
    ) == [(50, "noise_filter", "out", 7, 12)]
    columns = "ts, gca_rss, hal_rss, cameraserver_rss, dma, rss_and_dma"
    assert query(camera(), f"SELECT {columns} FROM pixel_camera_memory_span") == [
        (100, 5120, 0, 0, 0, 5120),
        (200, 5120, 0, 2048, 0, 7168),
    ]


def test_touch():
    device = Device()
    device.process(10, "twoshay", threads={11: "irq", 12: "handler"})
    device.slice(12, 10, 14, "IRQ (touch)")
    device.counter(12, "gti_th_irq_index", {12: 3})
    device.slice(11, 20, 40, "gti_irq_thread_fn: IRQ_IDX=3.")
    device.slice(11, 22, 30, "goog_offload_populate_frame: IN_TS=900.")
    device.slice(10, 50, 70, "algo->processFrame: IN_TS=900.")
    device.counter(10, "Resample latency offset", {60: 5})
    device.slice(10, 80, 90, "algo->processFrame: IN_TS=950.")
    assert query(
        device.trace(),
        """SELECT in_ts, dur_pixel_touch_th, dur_pixel_touch_bh, ts_pixel_touch,
                  resample_latency_offset FROM pixel_touch_events""",
    ) == [(900, 4, 20, 50, 5), (950, None, None, 80, 0)]


def test_summaries_of_threads_and_processes():
    assert script(
        camera(),
        """SELECT pid, thread_slice_count FROM _process_available_info_summary
           JOIN process USING (upid) WHERE pid >= 10 ORDER BY 1""",
    ) == [(10, 2), (20, 0), (30, 0)]
    assert script(camera(), "SELECT pid, count(*) FROM _viz_slices_for_ui_table") == [(10, 2)]
    assert script(camera(), "SELECT trace_type FROM _metadata_by_trace") == [("proto",)]


@pytest.mark.parametrize("ordering, names", [(1, "abc"), (2, "cab"), (3, "bca")])
def test_tracks_in_the_order_that_their_parent_asks_for(ordering, names):
    packets = [sdk.track(1, "parent", child_ordering_11=ordering)]
    for uuid, (name, ts, rank) in enumerate([("a", 20, 9), ("b", 30, -1), ("c", 10, 4)], 2):
        packets += [sdk.track(uuid, name, 1, sibling_order_rank_12=rank)]
        packets += [sdk.event(ts, sdk.INSTANT, uuid, "x")]
    assert script(
        trace(*packets),
        """SELECT name FROM _track_event_tracks_ordered_groups WHERE parent_id IS NOT NULL
           ORDER BY order_id""",
    ) == [(name,) for name in names]


def test_a_firefox_profile_loads_back_with_the_same_samples():
    samples = [(1.5, 1, "main;draw"), (1.6, 2, 'main;"io"'), (1.7, 1, "main;draw;main")]
    text = "".join(
        f"app 1/{tid} [000] {seconds:.6f}: 1 cpu-clock:\n"
        + "".join(f"\t  4000 {name}+0x1 (/bin/app)\n" for name in reversed(stack.split(";")))
        + "\n"
        for seconds, tid, stack in samples
    )
    ((profile,),) = query(text, "SELECT export_to_firefox_profile()")
    assert json.loads(profile)["threads"][0]["samples"]["time"] == [1500, 1700]
    select = """SELECT ts, tid, callsite_text(callsite_id) FROM cpu_profile_stack_sample
                JOIN thread USING (utid) ORDER BY ts"""
    assert len(query(text, select)) == 3
    assert query(profile, select) == query(text, select)


def test_instruments_samples():
    def samples(sequence, source, *stacks):
        defaults = message(stack_sample_100=message(source_1=source))
        yield packet(1, sequence, flags_13=1, defaults_59=defaults)
        for stack in stacks:
            callstack = message(frames_1=[message(name_1=name) for name in stack.split(";")])
            sample = message(task_1=message(pid_2=5, tid_3=6), callstack_5=callstack)
            yield packet(10, sequence, stack_sample_135=sample)

    data = trace(*samples(1, "instruments", "main", "main;run"), *samples(2, "python", "main"))
    assert query(data, "SELECT count(*) FROM instruments_sample") == [(2,)]
    assert query(
        data,
        "SELECT name, self_count, cumulative_count FROM appleos_instruments_samples_summary_tree",
    ) == [("main", 1, 2), ("run", 1, 1)]
