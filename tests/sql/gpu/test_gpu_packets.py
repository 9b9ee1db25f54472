"""Perfetto's GPU packets, and the kernel's GPU events."""

from shell import query
from traces.ftrace import bundle, event
from traces.gpu import (
    COMPUTE,
    host_slice,
    host_thread,
    queue_submit,
    specifications,
    stage,
    stage_event,
)
from traces.proto import message, packet, trace

SPECS = ("queue", 0), ("Dispatch", COMPUTE)
VALUES = (
    "SELECT name, ts, value FROM counter c JOIN counter_track t ON t.id = track_id ORDER BY 1, 2"
)
SLICES = "SELECT t.name, s.name, ts, dur FROM slice s JOIN track t ON t.id = track_id ORDER BY ts"


def stat(recording, name):
    return query(recording, f"SELECT value FROM stats WHERE name = '{name}'")[0][0]


def test_gpu_info():
    gpu = message(
        name_1="Card",
        vendor_2="Acme",
        model_3="X1",
        architecture_4="Arch",
        uuid_5=b"\x01\xab",
        extra_6=message(key_1="driver", value_2="5.1"),
        pci_bdf_7="0000:01:00.0",
    )
    assert query(
        trace(packet(gpu_info_128=message(gpus_1=[b"", gpu]))),
        "SELECT gpu, name, vendor, model, architecture, uuid, pci_bdf, "
        "extract_arg(arg_set_id, 'driver') FROM gpu",
    ) == [(0, *[None] * 7), (1, "Card", "Acme", "X1", "Arch", "01ab", "0000:01:00.0", "5.1")]


def test_overlapping_stages_get_a_lane_each():
    recording = trace(specifications(*SPECS), stage(10, 10, 1, 2), stage(15, 10, 1, 2))
    assert query(
        recording,
        "SELECT t.name, t.description, s.name, render_stage_category, depth, "
        "count(DISTINCT track_id) FROM gpu_slice s JOIN gpu_track t ON t.id = track_id",
    ) == [("queue", "about queue", "Dispatch", COMPUTE, 0, 2)]


def test_a_stage_on_an_unknown_queue_is_counted():
    assert stat(trace(stage(10, 10, 1, 2)), "gpu_render_stage_parser_errors") == 1


def test_listed_specifications_may_come_late():
    lists = message(queues_2=[message(name_1="gfx")], stages_3=[message(name_1="Binning")])
    recording = trace(
        stage_event(1, event_id_1=1, duration_2=1, queue_3=0, stage_4=5),
        stage_event(5, specifications_7=lists),
        stage_event(10, event_id_1=2, duration_2=1, queue_3=0, stage_4=0),
        stage_event(20, event_id_1=3, duration_2=1, queue_3=4, stage_4=0),
    )
    assert query(recording, SLICES) == [
        ("gfx", "render stage(5)", 1, 1),
        ("gfx", "Binning", 10, 1),
        ("Unknown GPU Queue 4", "Binning", 20, 1),
    ]


def test_a_stage_has_its_context_objects_and_launch():
    context = message(graphics_contexts_23=message(iid_1=3, pid_2=70, api_3=2))
    name = message(object_type_3=18, object_4=16, object_name_5="shadows")
    extra = message(name_2="registers", int_value_3=32)
    recording = trace(
        specifications(*SPECS, interned=context),
        packet(1, vulkan_api_event_65=message(object_name_1=name)),
        stage(
            10,
            5,
            1,
            2,
            context_5=3,
            render_pass_9=16,
            subpasses_15=[5, 2],
            launch_21=message(grid_1=message(x_1=64), args_3=extra),
        ),
    )
    assert query(
        recording,
        "SELECT api, process.pid, render_pass_name, render_subpasses, "
        "extract_arg(s.arg_set_id, 'launch.grid_size.x'), extract_arg(s.arg_set_id, 'registers') "
        "FROM gpu_slice s JOIN gpu_context USING (context_id) JOIN process USING (upid)",
    ) == [("VULKAN", 70, "shadows", "0,2,65", 64, 32)]


def test_flows_link_stages_and_host_calls():
    recording = trace(
        specifications(*SPECS),
        host_thread(7, "main"),
        *host_slice(1, 1, 7, "submit", submits=1),
        stage(10, 5, 1, 2, event_id=1, name_17="first"),
        stage(20, 5, 1, 2, event_id=2, name_17="second", wait_ids_18=1),
        *host_slice(18, 10, 7, "wait", awaits=2),
    )
    assert query(
        recording,
        "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out "
        "JOIN slice b ON b.id = slice_in ORDER BY a.ts",
    ) == [("submit", "first"), ("first", "second"), ("second", "wait")]


def counter_values(ts, *pairs, **fields):
    values = [message(counter_id_1=counter, int_value_2=value) for counter, value in pairs]
    return packet(ts, gpu_counter_event_52=message(counters_2=values, **fields))


DESCRIPTOR = message(
    specs_1=[
        message(
            id_1=1, name_2="reads", description_3="of memory", over_7=7, under_8=22, groups_10=5
        ),
        message(id_1=2, name_2="load", direction_11=2),
    ],
    groups_6=message(id_1=100, name_2="Cache", counters_4=1),
)
COUNTERS = trace(
    packet(gpu_counter_event_52=message(descriptor_1=DESCRIPTOR, gpu_id_3=1)),
    counter_values(10, (1, 4), (2, 50), (3, 1), gpu_id_3=1),
    counter_values(20, (1, 6), (2, 60), gpu_id_3=1),
)


def test_a_counter_value_is_for_the_time_before_it_unless_it_says_otherwise():
    assert query(COUNTERS, VALUES) == [
        ("load", 10, 50.0),
        ("load", 20, 60.0),
        ("reads", 10, 6.0),
        ("reads", 20, 0.0),
    ]
    assert stat(COUNTERS, "gpu_counters_missing_spec") == 1


def test_counter_tracks_and_groups():
    assert query(
        COUNTERS,
        "SELECT t.name, unit, t.description, gpu_id, group_id, g.name FROM gpu_counter_track t "
        "JOIN gpu_counter_group g ON track_id = t.id ORDER BY group_id",
    ) == [
        ("load", None, None, 1, 0, None),
        ("reads", "B/s", "of memory", 1, 5, None),
        ("reads", "B/s", "of memory", 1, 100, "Cache"),
    ]


def test_an_interned_counter_descriptor():
    interned = message(descriptors_47=message(iid_1=1, descriptor_2=DESCRIPTOR, gpu_id_3=2))
    recording = trace(specifications(interned=interned), counter_values(5, (2, 9), iid_4=1))
    assert query(
        recording, "SELECT gpu_id, value FROM counter JOIN gpu_counter_track t ON t.id = track_id"
    ) == [(2, 9.0)]


def test_frequency_and_memory_packets():
    recording = trace(
        packet(1, frequency_129=message(gpu_id_1=0, khz_2=800_000)),
        packet(2, memory_71=message(gpu_id_1=0, size_3=4096)),
        packet(3, memory_71=message(gpu_id_1=0, pid_2=7, size_3=1024)),
    )
    assert query(
        recording,
        "SELECT type, unit, value FROM counter JOIN gpu_counter_track t ON t.id = track_id "
        "ORDER BY ts",
    ) == [
        ("gpu_frequency", "kHz", 800_000.0),
        ("gpu_memory", "bytes", 4096.0),
        ("process_gpu_memory", "bytes", 1024.0),
    ]


def test_logs_and_queue_submissions():
    recording = trace(
        packet(1, gpu_log_63=message(severity_1=4, tag_2="mali", message_3="hot")),
        queue_submit(2, 7, 42, buffers=[8, 9]),
    )
    assert query(
        recording,
        "SELECT name, submission_id, command_buffer, extract_arg(arg_set_id, 'message'), "
        "extract_arg(arg_set_id, 'command_buffers[1]') FROM gpu_slice ORDER BY ts",
    ) == [("WARNING", None, None, "hot", None), ("vkQueueSubmit", 42, 8, None, 9)]


def test_vulkan_memory():
    def memory(ts, operation, size):
        fields = message(
            source_1=3, operation_2=operation, ts_3=ts, pid_4=7, size_6=size, type_18=2
        )
        return packet(ts, vulkan_memory_event_62=fields)

    recording = trace(memory(1, 1, 100), memory(2, 2, 30))
    name = "vulkan.mem.device.memory.type.2.allocation"
    assert query(recording, VALUES) == [(name, 1, 100.0), (name, 2, 70.0)]
    assert query(
        recording, "SELECT source, operation, memory_size FROM vulkan_memory_allocations"
    ) == [("GPU_DEVICE_MEMORY", "CREATE", 100), ("GPU_DEVICE_MEMORY", "DESTROY", 30)]


def test_kernel_counters():
    recording = trace(
        bundle(
            0,
            event(1, 7, "gpu_frequency", gpu_id=0, state=500_000),
            event(2, 7, "kgsl_gpu_frequency", gpu_id=0, gpu_freq=600),
            event(3, 7, "gpu_mem_total", gpu_id=0, pid=7, size=64),
            event(4, 7, "gpu_mem_total", gpu_id=0, pid=8, size=0),
            event(5, 7, "mali_gpu_power_state", to_state=2),
        )
    )
    assert query(recording, VALUES) == [
        ("GPU Memory", 3, 64.0),
        ("gpufreq", 1, 500_000.0),
        ("gpufreq", 2, 600_000.0),
        ("mali_gpu_power_state", 5, 2.0),
    ]


def test_kernel_states_and_interrupts():
    recording = trace(
        bundle(
            0,
            event(1, 7, "mali_mali_PM_MCU_ON"),
            event(2, 7, "mali_mali_CSF_INTERRUPT_START", info_val=1),
            event(3, 7, "mali_mali_CSF_INTERRUPT_END", info_val=1),
            event(4, 7, "mali_mali_PM_MCU_OFF"),
            event(5, 7, "gpu_power_state", new_state=1),
        )
    )
    assert query(recording, SLICES) == [
        (None, "ON", 1, 3),
        ("Mali Irq Cpu 0", "mali_CSF_INTERRUPT", 2, 1),
        (None, "OFF", 4, -1),
        ("powervr_gpu_power_state", "PG", 5, -1),
    ]


def test_a_work_period_is_placed_by_its_own_clock():
    clocks = [message(id_1=6, ts_2=1000), message(id_1=5, ts_2=0)]
    period = dict(start_time_ns=100, end_time_ns=300, total_active_duration_ns=50)
    recording = trace(
        packet(clock_snapshot_6=message(clocks_1=clocks)),
        bundle(0, event(2000, 7, "gpu_work_period", gpu_id=0, uid=10001, **period)),
    )
    assert query(recording, "SELECT name, ts, dur, thread_dur FROM slice") == [
        ("%25.00", 1100, 200, 50)
    ]


def test_an_adreno_batch_is_timed_in_ticks():
    recording = trace(
        bundle(
            0,
            event(1000, 7, "kgsl_adreno_cmdbatch_sync", id=3, timestamp=1, ticks=120),
            event(
                9000, 7, "kgsl_adreno_cmdbatch_retired", id=3, timestamp=1, start=132, retire=156
            ),
        )
    )
    assert query(recording, SLICES) == [("GPU (Ctx=3, Prio=0)", "GPU", 1625, 1250)]


def test_a_virtio_command_lasts_until_its_response():
    command = dict(name="control", seqno=1, type=0x207, num_free=9)
    recording = trace(
        bundle(
            0,
            event(10, 7, "virtio_gpu_cmd_queue", **command),
            event(25, 7, "virtio_gpu_cmd_response", **command),
        )
    )
    assert query(recording, SLICES) == [("Virtgpu Control Queue", "SUBMIT_3D", 10, 15)]
    assert ("Virtgpu Control Latency", 25, 15.0) in query(recording, VALUES)
