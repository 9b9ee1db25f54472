"""Frames, the journeys that are watched for jank, and the input that leads to frames."""

import pytest
from shell import query
from traces.android import (
    APP_LATE,
    DISPLAY_LATE,
    MS,
    ON_TIME,
    SURFACEFLINGER,
    SYSTEM_SERVER,
    Device,
)
from traces.proto import Fixed, message, packet, trace
from traces.sample_android import APP, PACKAGE, RENDER, launch, phone_with_app


@pytest.mark.parametrize(
    "select, expected",
    [
        ("frame_id, ts FROM android_frames_choreographer_do_frame", [(7, 480 * MS), (8, 710 * MS)]),
        ("frame_id FROM android_frames_draw_frame", [(7,), (8,)]),
        (
            "frame_id, layer_id, ts_end FROM android_frames_layers",
            [(7, 5, 570 * MS), (8, 5, 720 * MS)],
        ),
        (
            "frame_id, dur, process_name FROM android_frames",
            [(7, 91 * MS, PACKAGE), (8, 10 * MS, PACKAGE)],
        ),
        ("frame_id FROM android_first_frame_after(500000000)", [(8,)]),
        ("* FROM android_frames_overrun WHERE frame_id < 1000", [(7, 76 * MS), (8, -6 * MS)]),
        ("* FROM android_frames_ui_time", [(7, 40 * MS), (8, 4 * MS)]),
        ("* FROM android_app_vsync_delay_per_frame", [(7, MS), (8, 0)]),
        ("frame_id, cpu_time FROM android_cpu_time_per_frame", [(7, 91 * MS), (8, 9 * MS)]),
        (
            "frame_id, was_jank, was_slow_frame, was_big_jank, was_huge_jank FROM"
            " android_frame_stats",
            [(7, 1, 1, 1, None), (8, None, None, None, None)],
        ),
        ("app_vsync, sf_vsync FROM android_app_to_sf_frame_timeline_match", [(7, 1007), (8, 1008)]),
    ],
)
def test_frames(select, expected):
    assert query(launch(), f"SELECT {select} ORDER BY 1") == expected


@pytest.mark.parametrize(
    "jank_type, blame",
    [
        ("None", (0, 0, 0)),
        ("App Deadline Missed, Buffer Stuffing", (1, 0, 1)),
        ("SurfaceFlinger GPU Deadline Missed", (0, 1, 1)),
        ("Dropped Frame", (0, 0, 1)),
    ],
)
def test_blame(jank_type, blame):
    assert query(
        launch(),
        "SELECT android_is_app_jank_type(t), android_is_sf_jank_type(t),"
        f" android_is_missed_frame_type(t) FROM (SELECT '{jank_type}' AS t)",
    ) == [blame]


def journeys():
    phone = Device(unit=MS)
    phone.process(APP, "com.android.systemui", threads={RENDER: "RenderThread"})
    phone.span(APP, 9, 70, "J<SHADE>")
    phone.instant(APP, 9, "J<SHADE>#UIThread")
    for ts, mark in (10, "beginVsync#1"), (11, "layerId#5"), (65, "endVsync#3"):
        phone.instant(APP, ts, f"FT#{mark}", track="J<SHADE>")
    for vsync, jank in enumerate((ON_TIME, APP_LATE, DISPLAY_LATE, APP_LATE), start=1):
        ts = 16 * vsync
        phone.slice(APP, ts + 1, ts + 5, f"Choreographer#doFrame {vsync}")
        phone.slice(RENDER, ts + 4, ts + 8, f"DrawFrames {vsync}")
        phone.app_frame(APP, vsync, expected=(ts, ts + 15), actual=(ts + 1, ts + 12), jank=jank)
    phone.span(APP, 100, 120, "J<ABANDONED>")
    phone.instant(APP, 110, "J<ABANDONED>#FT#cancel#0")
    phone.span(APP, 130, 132, "J<TOO_SHORT>")
    phone.span(APP, 200, 230, "L<UNLOCK>")
    phone.span(APP, 300, 330, "L<ROTATE>")
    phone.instant(APP, 320, "timeout", track="L<ROTATE>")
    return phone.trace()


@pytest.mark.parametrize(
    "select, expected",
    [
        (
            "cuj_name, state, layer_id, begin_vsync, end_vsync, dur FROM android_jank_cuj",
            [("SHADE", "completed", 5, 1, 3, 61 * MS)],
        ),
        ("* FROM android_jank_cuj_layer_name", [(1, "TX - Main#5")]),
        ("cuj_id, name FROM android_jank_cuj_render_thread", [(1, "RenderThread")]),
        ("count(*) FROM android_jank_cuj_app_thread('GPU completion')", [(0,)]),
        (
            "cuj_id, state, total_frames, missed_app_frames, missed_sf_frames, ts /"
            " 1000000, dur / 1000000"
            " FROM android_jank_cuj_slice_summary",
            [
                (1, "completed", 3, 1, 1, 16, 37),
                (2, "canceled", None, None, None, 100, 20),
                (3, None, None, None, None, 130, 2),
            ],
        ),
        ("cuj_name, ts, ts_end FROM android_sysui_jank_cujs", [("SHADE", 16 * MS, 53 * MS)]),
        (
            "cuj_name, state FROM android_sysui_latency_cujs",
            [("ROTATE", "timeout"), ("UNLOCK", "completed")],
        ),
        (
            "id, cuj_name, cuj_type FROM android_jank_latency_cujs",
            [(1, "SHADE", "jank"), (2, "UNLOCK", "latency"), (3, "ROTATE", "latency")],
        ),
    ],
)
def test_journeys(select, expected):
    assert query(journeys(), f"SELECT {select} ORDER BY 1") == expected


def touch(delivered_at):
    """A touch that is read at 10, and whose frame is drawn from 40 and shown at 90."""
    phone = phone_with_app()
    phone.thread(110, SYSTEM_SERVER, "InputReader")
    phone.thread(111, SYSTEM_SERVER, "InputDispatcher")
    channel = f"inputChannel=ab12 {PACKAGE}/.Main"
    phone.slice(110, 10, 11, "UnwantedInteractionBlocker::notifyMotion(id=0x9, eventTime=8)")
    phone.slice(111, 12, 19, f"enqueueDispatchEntryAndStartDispatchCycleLocked({channel}, id=0x9)")
    phone.slice(111, 13, 18, "startDispatchCycleLocked")
    phone.slice(111, 14, 17, "publishMotionEvent")
    phone.slice(111, 15, 16, f"sendMessage({channel} (server), seq=0x1, type=MOTION)")
    phone.slice(APP, 20, 22, f"receiveMessage({channel} (client), seq=0x1, type=MOTION)")
    phone.slice(APP, delivered_at, delivered_at + 5, "dispatchInputEvent ACTION_DOWN deviceId=1")
    phone.slice(APP, delivered_at + 1, delivered_at + 4, "deliverInputEvent src=0x2 time=8 id=0x9")
    phone.slice(APP, 40, 55, "Choreographer#doFrame 7")
    phone.slice(RENDER, 50, 60, "DrawFrames 7")
    phone.app_frame(APP, 7, expected=(40, 56), actual=(40, 62))
    phone.display_frame(1007, 70, 90)
    phone.slice(APP, 57, 58, f"sendMessage({channel} (client), seq=0x1, type=FINISHED)")
    phone.slice(111, 64, 65, f"receiveMessage({channel} (server), seq=0x1, type=FINISHED)")
    return phone.trace()


@pytest.mark.parametrize("delivered_at, is_guess", [(42, 0), (30, 1)])
def test_input_latency(delivered_at, is_guess):
    assert query(
        touch(delivered_at),
        "SELECT dispatch_latency_dur, handling_latency_dur, ack_latency_dur, total_latency_dur,"
        " end_to_end_latency_dur, process_name, event_type, event_action, normalized_event_channel,"
        " input_event_id, frame_id, is_speculative_frame, event_time FROM android_input_events",
    ) == [
        (
            5,
            37,
            7,
            49,
            80,
            PACKAGE,
            "MOTION",
            "DOWN",
            f"{PACKAGE}/.Main (server)",
            "0x9",
            7,
            is_guess,
            8,
        )
    ]


def test_raw_input_events():
    phone = Device()
    pointer = message(axis_value_1=message(axis_1=0, value_2=Fixed("f", 1.5)), pointer_id_2=0)
    no_display = 1  # -1, zigzag-encoded
    events = {
        10: message(
            motion_1=message(
                id_1=Fixed("I", 7),
                time_2=9,
                source_3=4098,
                action_4=2,
                device_5=4,
                display_6=0,
                pointer_9=pointer,
            )
        ),
        20: message(
            redacted_key_4=message(
                id_1=Fixed("I", 8),
                source_4=257,
                action_5=1,
                device_6=2,
                display_7=no_display,
                code_8=24,
            )
        ),
        30: message(dispatch_5=message(id_1=Fixed("I", 7), vsync_2=55, window_3=3)),
    }
    for ts, event in events.items():
        phone.add(ts, winscope_extensions_112=message(android_input_event_5=event))
    assert query(
        phone.trace(),
        "SELECT event_id, ts, source, action, device_id, display_id,"
        " extract_arg(arg_set_id, 'pointer[0].axis_value[0].value'),"
        " extract_arg(arg_set_id, 'kernel_time') FROM android_motion_events",
    ) == [(7, 10, 4098, 2, 4, 0, 1.5, 9)]
    assert query(
        phone.trace(),
        "SELECT event_id, source, action, display_id, key_code FROM android_key_events",
    ) == [(8, 257, 1, -1, 24)]
    assert query(
        phone.trace(), "SELECT event_id, vsync_id, window_id FROM android_input_event_dispatch"
    ) == [(7, 55, 3)]


def instant_event(category, name, **fields):
    track = message(uuid_1=1, process_3=message(pid_1=SURFACEFLINGER))
    event = message(type_9=3, track_uuid_11=1, categories_22=category, name_23=name, **fields)
    return trace(packet(track_descriptor_60=track), packet(10, track_event_11=event))


def test_surfaceflinger_workload():
    summary = message(
        timings_1=message(sf_cpu_1=message(commit_2=300), skia_4=message(submit_2=40)),
        stats_2=message(dpu_layers_2=6),
    )
    workload = message(source_1=1, output_name_2="inner", vsync_id_3=77, summary_4=summary)
    assert query(
        instant_event("rendering", "WorkloadSummary", workload_2007=workload),
        "SELECT source, output_name, sf_vsync, sf_cpu_commit_nanos, hwc_present_nanos,"
        " skia_submit_nanos, dpu_composited_layers FROM android_surfaceflinger_workloads",
    ) == [("FRAME_SIGNAL", "inner", 77, 300, None, 40, 6)]


def test_screenshots():
    picture = instant_event(
        "android_screenshot", "Screenshot", screenshot_50=message(jpg_1=b"\xff")
    )
    assert query(picture, "SELECT ts, name FROM android_screenshots") == [(10, "Screenshot")]
    blank = instant_event("android_screenshot", "Screenshot")
    assert query(blank, "SELECT * FROM android_screenshots") == []
