"""Chrome's scrolls. In the sample, touches 1 to 5 come 16 ms apart from 1000 ms, 502 is merged into
2, and the frame of 5 waits 16 ms for the GPU thread."""

import pytest
from shell import query
from traces.chrome import COMPOSITOR, VIZ, Chrome, ns
from traces.sample_chrome import browsing

LATE = "SubmitCompositorFrameToPresentationCompositorFrame", "StartDrawToSwapStart"


def rows(select):
    return query(browsing(), select)


def in_ms(table, condition):
    """The one row's columns, with times in milliseconds."""
    names = [name for name, in rows(f"SELECT name FROM pragma_table_info('{table}')")]
    (row,) = rows(f"SELECT * FROM {table} WHERE {condition}")
    times = ("_ts", "_dur", "_timestamp")
    return {n: v / 1e6 if v and n.endswith(times) else v for n, v in zip(names, row)}


def durations(row):
    return {name[:-4]: value for name, value in row.items() if name.endswith("_dur")}


@pytest.mark.parametrize(
    "select, expected",
    [
        ("* FROM chrome_scrolls", [(1, ns(1000), ns(95), None, None)]),
        ("* FROM chrome_inputs WHERE latency_id = 1001", [(1001, "TOUCH_MOVE_EVENT")]),
        ("count(*) FROM chrome_input_pipeline_steps WHERE latency_id = 1", [(4,)]),
        ("* FROM chrome_coalesced_inputs", [(502, 2)]),
        ("* FROM chrome_touch_move_to_scroll_update LIMIT 1", [(1001, 1)]),
        ("* FROM chrome_dispatch_android_input_event_to_touch_move LIMIT 1", [("0x1", 1001)]),
        (
            "ts, android_input_id FROM chrome_deliver_android_input_event LIMIT 1",
            [(ns(1001), "0x1")],
        ),
        ("input_dispatcher_processing_end_ts FROM chrome_android_input LIMIT 1", [(ns(1000.75),)]),
        ("count(*) FROM chrome_graphics_pipeline_surface_frame_steps", [(20,)]),
        ("count(*) FROM chrome_graphics_pipeline_display_frame_steps", [(20,)]),
        ("* FROM chrome_surface_frame_id_to_first_display_id LIMIT 1", [(2001, 3001)]),
        ("* FROM chrome_graphics_pipeline_inputs_to_surface_frames LIMIT 1", [(1, 2001)]),
        (
            "* FROM chrome_scroll_update_refs WHERE presentation_latency_id = 2",
            [(2, 1002, 2, 2002, 3002), (502, 1502, 2, None, None)],
        ),
        (
            "scroll_update_id, is_presented, is_janky FROM chrome_gesture_scroll_updates",
            [(1, 1, 0), (2, 1, 0), (502, 0, 0), (3, 1, 0), (4, 1, 0), (5, 1, 1)],
        ),
        ("sum(delta_y) FROM chrome_scroll_input_deltas", [(71,)]),
        ("relative_offset_y FROM chrome_scroll_input_offsets LIMIT 3", [(10,), (20,), (21,)]),
        ("sum(delta_y), max(offset_y) FROM chrome_scroll_presented_deltas", [(70, 5)]),
        ("* FROM chrome_scroll_updates_with_deltas LIMIT 1", [(1, 10)]),
        ("max(ts), max(relative_offset_y) FROM chrome_presented_scroll_offsets", [(ns(1095), 70)]),
        (
            "scroll_update_id, round(predictor_jank, 6) FROM chrome_predictor_error",
            [(2, 0), (3, 1.8), (4, 0)],
        ),
        (
            "last_presented_input_ts - ts FROM chrome_presented_gesture_scrolls LIMIT 2",
            [(0,), (ns(3.75),)],
        ),
        ("count(*) FROM chrome_full_frame_view", [(5,)]),
        ("sum(delta_y) FROM chrome_full_frame_delta_view", [(70,)]),
        ("encapsulated_scroll_ids, total_delta FROM chrome_merged_frame_view LIMIT 1", [("1", 10)]),
        (
            "delay_since_last_frame, delay_since_last_input FROM chrome_frame_info_with_delay",
            [(0, 0), (16, 16), (16, 12.25), (16, 16), (32, 16)],
        ),
        ("* FROM chrome_vsyncs", [(16,)]),
        ("hardware_class FROM chrome_janky_frames_no_cause", [("Pixel 8",)]),
        ("name FROM chrome_janky_frames_no_subcause JOIN slice ON id = cause_id", [LATE[:1]]),
        ("cause_of_jank, sub_cause_of_jank FROM chrome_janky_frames", [LATE]),
        ("count(*) FROM chrome_unique_frame_presentation_ts", [(5,)]),
        ("* FROM chrome_janky_frames_percentage", [(20,)]),
        ("* FROM chrome_frames_per_scroll", [(1, 5, 1, 20)]),
        ("* FROM chrome_scroll_stats", [(1, 6, 1, 5, 1, 20)]),
        ("delayed_frame_count FROM chrome_janky_event_latencies_v3", [(1,)]),
        ("ts, dur FROM chrome_janky_frame_presentation_intervals", [(ns(1079), ns(16))]),
        ("* FROM chrome_scroll_jank_intervals_v3", [(1, ns(1079), ns(16))]),
        ("* FROM chrome_scroll_jank_tags", [(3005, "long_viz_to_gpu")]),
        ("* FROM chrome_tagged_janky_scroll_frames", [(3005, 1, "long_viz_to_gpu")]),
        ("tag FROM chrome_scroll_jank_tags_v4", [("long_viz_to_gpu",)]),
        ("tags FROM chrome_tagged_janky_scroll_frames_v4", [("long_viz_to_gpu",)]),
        (
            "jank_reason, missed_vsyncs FROM chrome_scroll_jank_v4_reasons",
            [
                ("MISSED_VSYNC_DUE_TO_DECELERATING_INPUT_FRAME_DELIVERY", 1),
                ("MISSED_VSYNC_DURING_FAST_SCROLL", 1),
            ],
        ),
    ],
    ids=lambda value: value.split("FROM ")[1].split()[0] if isinstance(value, str) else "",
)
def test_table(select, expected):
    assert rows(f"SELECT {select}") == expected


def test_event_latencies():
    row = in_ms("chrome_event_latencies", "scroll_update_id = 5")
    assert [value for name, value in row.items() if name.endswith("_timestamp")] == [
        1092,
        1092.5,
        1093,
        1094,
        1095,
    ]


def test_the_stages_of_an_update_add_up_to_its_latency():
    info = in_ms("chrome_scroll_update_info", "id = 5")
    at = 1064
    stages = rows("SELECT * FROM chrome_scroll_update_info_step_templates")
    for _, start, dur in stages:
        assert info[start] == at, start
        at += info.get(dur, 0)
    assert at == 1095
    assert (info["viz_to_gpu_delay_dur"], info["input_dispatcher_dur"]) == (16.75, 0.5)
    for table in "chrome_scroll_update_input_pipeline", "chrome_scroll_update_frame_pipeline":
        part = in_ms(table, "id = 5")
        assert all(info[name] == value for name, value in part.items() if name in info)


def test_a_merged_update_shares_its_frame():
    info = in_ms("chrome_scroll_update_info", "id = 502")
    assert (info["frame_display_id"], info["is_first_scroll_update_in_frame"]) == (3002, 0)
    assert in_ms("chrome_scroll_frame_info", "id = 3002")["total_input_delta_y"] == 11


def test_only_the_late_stage_changes():
    frame = in_ms("chrome_scroll_frame_info", "is_janky")
    judged = in_ms("chrome_scroll_frame_info_v4", "is_janky")
    for row in frame, judged:
        changes = {
            name: ms for name, ms in durations(row).items() if name.endswith("_delta") and ms
        }
        assert changes == {"viz_to_gpu_delay_delta": 16}
    assert all(
        judged[name] == value for name, value in frame.items() if name in judged and name != "id"
    )
    info = in_ms("chrome_scroll_update_info", "id = 5")
    for name, value in judged.items():
        assert name == "id" or info.get(name.removeprefix("first_input_"), value) == value, name


@pytest.mark.parametrize("has_result_ids", [False, True])
def test_verdicts(has_result_ids):
    chrome = Chrome()
    chrome.scroll(0, 1, [(-4, 0)], has_result_ids)
    assert (
        query(
            chrome.write(),
            """SELECT first_event_latency_id, real_abs_total_raw_delta_pixels, vsync_interval,
                  real_first_input_generation_ts, begin_frame_ts, presentation_ts
           FROM chrome_scroll_jank_v4_results""",
        )
        == [(1, 4, ns(16), 0, ns(7), ns(14.5))]
    )


def test_each_scroll_is_judged_alone():
    chrome = Chrome()
    chrome.scroll(0, 1, [(1, 0), (1, 16)])
    chrome.scroll(500, 11, [(5, 0), (5, 0)])
    assert query(chrome.write(), "SELECT * FROM chrome_scroll_stats") == [
        (1, 3, 1, 2, 1, 50),
        (2, 2, None, 2, 0, 0),
    ]
    tags = "SELECT tags FROM chrome_tagged_janky_scroll_frames"
    assert query(chrome.write(), tags) == [("long_viz_to_gpu,slow_input",)]


def test_the_threads_to_look_at():
    assert (
        rows(
            """SELECT DISTINCT tid FROM chrome_janky_frames, chrome_scroll_jank_cause_descriptions,
             chrome_select_scroll_jank_cause_thread(event_latency_id, cause_process, cause_thread)
           JOIN thread USING (utid)
           WHERE event_latency_stage = 'RendererCompositorQueueingDelay' ORDER BY 1"""
        )
        == [(COMPOSITOR,), (VIZ,)]
    )
    assert (
        rows(
            """SELECT count(DISTINCT name) =
                    (SELECT count(*) FROM chrome_event_latency_stage_descriptions),
                  count(cause_thread) = (SELECT count(*) FROM chrome_scroll_jank_cause_descriptions)
           FROM chrome_scroll_jank_causes_with_event_latencies"""
        )
        == [(1, 1)]
    )
    assert (
        rows(
            """SELECT name FROM chrome_janky_frames_no_cause, slice
           WHERE id = chrome_get_v3_jank_cause_id(event_latency_id, prev_event_latency_id)"""
        )
        == [LATE[:1]]
    )
