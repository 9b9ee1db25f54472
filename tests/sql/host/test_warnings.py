"""What `stats` and `trace_warnings` say of a trace that is not whole."""

import pytest

from shell import query
from traces.ftrace import bundle, mark, process_tree
from traces.proto import field, message, packet, trace

EVENTS = bundle(0, mark(10, 7, "B|7|work"), mark(20, 7, "E|7"))


def warnings(data):
    return query(data, "SELECT name, amount, idx FROM trace_warnings ORDER BY name")


def kernel_counts(phase, overwritten):
    return packet(stats_34=message(phase_1=phase, cpu_2=message(cpu_1=3, overrun_3=overwritten)))


def test_a_sound_trace_has_none():
    assert warnings(trace(kernel_counts(1, 40), EVENTS, kernel_counts(2, 40))) == []


@pytest.mark.parametrize(
    "packets, expected",
    [
        ([kernel_counts(1, 40), kernel_counts(2, 47)], ("ftrace_cpu_overrun_delta", 7, 3)),
        ([bundle(2, lost_events_3=1)], ("ftrace_cpu_has_data_loss", 1, 2)),
        (
            [packet(stats_35=message(buffer_1=[b"", message(overwritten_13=4096)]))],
            ("traced_buf_bytes_overwritten", 4096, 1),
        ),
        ([packet(stats_35=message(final_flush_15=2))], ("traced_final_flush_failed", 1, None)),
        (
            [packet(stats_34=message(phase_1=1, unknown_6="a/b"))] * 2,
            ("ftrace_setup_errors", 1, None),
        ),
        ([packet(config_33=message(to_file_8=1))], ("config_write_into_file_no_flush", 1, None)),
        ([packet(evdev_121=b"")] * 2, ("packet_not_understood:evdev_event", 2, None)),
        ([packet() + field(777, b"")], ("packet_not_understood:field_777", 1, None)),
        (
            [packet(5, stats_7=message(meminfo_1=message(key_1=9999)))],
            ("meminfo_unknown_keys", 1, None),
        ),
    ],
)
def test_each_kind_of_gap(packets, expected):
    assert warnings(trace(EVENTS, *packets)) == [expected]


def test_a_new_service_flushes_unasked():
    version = packet(info_45=message(version_4="Perfetto v54.0-abc"))
    assert warnings(trace(packet(config_33=message(to_file_8=1)), version, EVENTS)) == []


def test_a_cut_file_keeps_what_came_before():
    data = trace(EVENTS, EVENTS)[:-5]
    assert warnings(data) == [("trace_truncated", 1, None)]
    assert query(data, "SELECT name, dur FROM slice") == [("work", 10)]


@pytest.mark.parametrize(
    "data",
    [
        trace(process_tree(1, [(5, 1, "app")])),
        '{"traceEvents": []}',
        "# tracer: nop\n#\n",
    ],
)
def test_a_file_with_no_events_says_so(data):
    assert warnings(data) == [("trace_has_no_events", 1, None)]


def test_a_warning_says_what_was_skipped_and_what_to_do():
    data = trace(EVENTS, packet(evdev_121=b""))
    [(problem, advice)] = query(data, "SELECT problem, advice FROM trace_warnings")
    assert "evdev_event" in problem and "data source" in advice


def test_a_stat_that_was_not_counted_is_0():
    assert (
        query(
            trace(EVENTS),
            """
        SELECT name, value > 0, machine_id FROM stats
        WHERE name IN ('parse_trace_duration_ns', 'trace_corrupt') ORDER BY 1""",
        )
        == [("parse_trace_duration_ns", 1, None), ("trace_corrupt", 0, 0)]
    )
