"""The tracks of states, and processes' memory mappings."""

from shell import query
from traces import track_events as te
from traces.proto import message, packed, packet, trace


def test_state_tracks_by_owner():
    data = trace(
        te.process(1, 10, "app"),
        te.thread(2, 10, 11, "main"),
        te.track(3, "radio", state_18=b""),
        te.track(4, "screen", 1, state_18=b""),
        te.track(5, "phase", 2, state_18=b""),
        te.counter_track(6, "depth", 1),
        *[te.event(10, te.STATE, uuid, f"state {uuid}") for uuid in (3, 4, 5)],
        te.event(10, te.COUNTER, 6, counter_value_30=1),
        te.event(10, te.INSTANT, 1, "of the process"),
        te.event(10, te.INSTANT, 2, "of the thread"),
    )
    select = "SELECT name, value FROM state_track t LEFT JOIN state ON t.id = track_id ORDER BY 2"
    assert query(data, select) == [
        ("radio", "state 3"),
        ("screen", "state 4"),
        ("phase", "state 5"),
    ]
    select = "SELECT t.name, pid FROM process_state_track t JOIN process USING (upid)"
    assert query(data, select) == [("screen", 10)]
    select = "SELECT t.name, tid FROM thread_state_track t JOIN thread USING (utid)"
    assert query(data, select) == [("phase", 11)]


def test_mappings_have_every_column_of_smaps():
    # Fields 3 to 15 are in the order of the view's columns, and each holds its own number here.
    numbers = {f"column_{number}": packed([number]) for number in range(3, 16)}
    columns = message(paths_1="/a.so (deleted)", **numbers)
    data = trace(packet(20, smaps_68=message(pid_1=7, packed_3=columns)))
    select = """SELECT pid, ts, path, is_deleted, aggregate_count, size_kb, rss_kb, anonymous_kb,
                       swap_kb, shared_clean_kb, shared_dirty_kb, private_clean_kb,
                       private_dirty_kb, locked_kb, pss_kb, pss_dirty_kb, swap_pss_kb
                FROM process_memory_mappings JOIN process USING (upid)"""
    assert query(data, select) == [(7, 20, "/a.so", 1, *range(3, 16))]
