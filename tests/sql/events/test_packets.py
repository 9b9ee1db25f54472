"""The framing of a Perfetto trace, its sequences and machines, and its clocks."""

import struct
import zlib

import pytest
from event_queries import slices, stat
from shell import SqlError, load, query
from traces import track_events as te
from traces.proto import message, packet, trace
from traces.track_events import BOOTTIME, INSTANT, MONOTONIC, REALTIME, clock, event, snapshot

OWN_CLOCK = 64
NEEDS_STATE = message(sequence_flags_13=2)


def mark(ts, name="m", sequence=1, **envelope):
    return event(ts, INSTANT, 1, name, sequence) + message(**envelope)


def times(data):
    return [ts for ts, _, _ in slices(data)]


def stored_zstd(data):
    """A zstd frame of one uncompressed block."""
    return b"\x28\xb5\x2f\xfd\x20" + struct.pack("<BI", len(data), len(data) << 3 | 1)[:4] + data


def test_compressed_packets_are_read_in_place():
    data = trace(
        message(compressed_50=zlib.compress(trace(mark(10), mark(30)))),
        message(zstd_133=stored_zstd(trace(mark(20)))),
        mark(40),
    )
    assert times(data) == [10, 20, 30, 40]


def test_damaged_compression_is_skipped():
    data = trace(mark(10), message(compressed_50=b"x\x9c damaged"), mark(20))
    assert times(data) == [10, 20]
    assert stat(data, "trace_corrupt") == 1


@pytest.mark.parametrize("missing", [1, 5, len(trace(mark(30))) - 1])
def test_a_cut_file_keeps_its_whole_packets(missing):
    data = trace(mark(10), mark(20), mark(30))[:-missing]
    assert times(data) == [10, 20]
    assert stat(data, "trace_truncated") == 1


def test_a_malformed_packet_is_skipped():
    data = trace(mark(10), b"\x5a\x7f", mark(20))
    assert times(data) == [10, 20]
    assert stat(data, "trace_corrupt") == 1


def test_packets_that_are_not_understood_are_counted_by_name():
    data = trace(mark(10), packet(20, video_frame_1000=b""), packet(20, future_1500=b""))
    select = "SELECT name, value FROM stats WHERE name GLOB 'packet_not_understood*' ORDER BY 1"
    assert query(data, select) == [
        ("packet_not_understood:field_1500", 1),
        ("packet_not_understood:video_frame", 1),
    ]


def test_a_loss_skips_dependent_packets_until_the_next_clearing():
    writers = message(writers_18=message(sequence_id_1=1, buffer_4=2))
    data = trace(
        te.cleared(),
        mark(10) + NEEDS_STATE,
        mark(20, previous_packet_dropped_42=1) + NEEDS_STATE,
        mark(30),
        te.cleared(),
        mark(40) + NEEDS_STATE,
        packet(trace_stats_35=writers),
    )
    assert times(data) == [10, 30, 40]
    assert stat(data, "packet_skipped_seq_needs_incremental_state_invalid") == 1
    select = "SELECT idx, value FROM stats WHERE name = 'traced_buf_sequence_packet_loss'"
    assert query(data, select) == [(2, 1)]


def test_each_reading_uses_the_latest_snapshot_before_it():
    data = trace(
        snapshot(clock(BOOTTIME, 1000), clock(MONOTONIC, 100)),
        snapshot(clock(BOOTTIME, 5000), clock(MONOTONIC, 200)),
        *(mark(ts, clock_id_58=MONOTONIC) for ts in (50, 150, 250)),
    )
    assert times(data) == [950, 1050, 5050]
    select = "SELECT ts, clock_name, clock_value FROM clock_snapshot WHERE snapshot_id = 1"
    assert query(data, select) == [(5000, "BOOTTIME", 5000), (5000, "MONOTONIC", 200)]


def test_each_sequence_has_its_own_incremental_clock():
    def start(sequence, monotonic):
        own = clock(OWN_CLOCK, 0, is_incremental_3=True, unit_ns_4=10)
        return [
            te.cleared(sequence, defaults_59=message(clock_id_58=OWN_CLOCK)),
            snapshot(own, clock(MONOTONIC, monotonic), sequence=sequence),
        ]

    data = trace(
        snapshot(clock(BOOTTIME, 1000), clock(MONOTONIC, 0)),
        *start(1, 100),
        *start(2, 500),
        mark(1),
        mark(1, sequence=2),
        mark(2),
    )
    assert times(data) == [1110, 1130, 1510]


def test_a_packet_waits_for_a_later_snapshot_but_not_for_ever():
    data = trace(
        snapshot(clock(BOOTTIME, 0)),
        mark(10, clock_id_58=MONOTONIC),
        mark(20, clock_id_58=200),
        snapshot(clock(BOOTTIME, 1000), clock(MONOTONIC, 0)),
    )
    assert times(data) == [1010]
    assert stat(data, "clock_sync_failure_unknown_source_clock") == 1


def test_the_primary_clock_is_trace_time():
    both = clock(BOOTTIME, 1000), clock(MONOTONIC, 100)
    data = trace(snapshot(*both, primary=MONOTONIC), mark(110), mark(1020, clock_id_58=BOOTTIME))
    assert times(data) == [110, 120]


def test_another_machine_has_its_own_threads_and_clocks():
    def exchange(client, host):
        return message(
            client_2=message(clocks_1=clock(BOOTTIME, client)),
            host_3=message(clocks_1=clock(BOOTTIME, host)),
        )

    remote = message(machine_id_98=7)
    sync = message(exchanges_1=[exchange(5000, 1010), exchange(5020, 1030)])
    data = trace(
        snapshot(clock(BOOTTIME, 0)),
        te.thread(1, 10, 11, "here"),
        mark(2000),
        packet(remote_clock_sync_107=sync) + remote,
        te.thread(1, 10, 11, "there") + message(timestamp_8=6000) + remote,
        mark(7000) + remote,
    )
    select = """SELECT ts, thread_name, raw_id FROM thread_slice JOIN thread USING (utid)
                JOIN machine m ON m.id = thread.machine_id ORDER BY ts"""
    assert query(data, select) == [(2000, "here", 0), (3000, "there", 7)]


SUSPENDED = trace(
    snapshot(clock(BOOTTIME, 100), clock(MONOTONIC, 10), clock(REALTIME, 1_652_904_000 * 10**9)),
    snapshot(clock(BOOTTIME, 900), clock(MONOTONIC, 60)),
    mark(200),
)


def test_to_monotonic_leaves_out_a_suspend():
    calls = ", ".join(f"to_monotonic({ts})" for ts in (0, 120, 500, 910, "NULL"))
    assert query(SUSPENDED, f"SELECT {calls}") == [(10, 30, 60, 70, None)]


def test_wall_clock_functions():
    assert query(SUSPENDED, "SELECT to_realtime(105), abs_time_str(105)") == [
        (1_652_904_000_000_000_005, "2022-05-18T20:00:00.000000005")
    ]


def test_conversions_follow_the_schema_and_need_a_snapshot():
    select = "SELECT to_monotonic(120), abs_time_str(120), to_monotonic(120, 'b')"
    assert query(trace(mark(10)), select, load(SUSPENDED, "b")) == [(None, None, 30)]


def test_to_timecode():
    select = "SELECT to_timecode(3723004005006), to_timecode(-1500), to_timecode(NULL)"
    assert query(None, select) == [("01:02:03 004 005 006", "-00:00:00 000 001 500", None)]
    with pytest.raises(SqlError, match="must be an integer"):
        query(None, "SELECT to_timecode('noon')")
