"""Scheduling, tasks and atrace marks from Perfetto's ftrace packets."""

from shell import query
from traces.ftrace import (
    BLOCKED,
    RUNNABLE,
    SLEEPING,
    bundle,
    compact_sched,
    event,
    mark,
    process_tree,
    switch,
    waking,
)
from traces.proto import trace

STATES = "SELECT ts, dur, state FROM thread_state JOIN thread USING (utid) WHERE tid = 7"
AS_THREAD = 0x10000


def test_states_follow_switches_and_wakings_across_cpus():
    data = trace(
        bundle(1, switch(5, 0, 8, RUNNABLE), waking(30, 8, 7), switch(40, 8, 7, RUNNABLE)),
        bundle(
            0,
            switch(10, 0, 7, RUNNABLE),
            switch(20, 7, 0, BLOCKED),
            event(31, 0, "sched_blocked_reason", pid=7, caller=1, io_wait=1),
            symbols={1: "wait_on_page"},
        ),
    )
    assert query(data, STATES) == [
        (10, 10, "Running"),
        (20, 10, "D"),
        (30, 10, "R"),
        (40, -1, "Running"),
    ]
    assert query(data, "SELECT io_wait, blocked_function FROM thread_state WHERE state = 'D'") == [
        (1, "wait_on_page")
    ]
    assert query(data, "SELECT tid FROM thread_state s JOIN thread t ON t.utid = s.waker_utid") == [
        (8,)
    ]
    assert query(data, "SELECT ts, dur, cpu, end_state FROM sched LIMIT 2") == [
        (5, 35, 1, "R"),
        (10, 10, 0, "D"),
    ]


def test_compact_events_give_the_same_states_and_args():
    compact = compact_sched(
        [(5, RUNNABLE, 0), (10, RUNNABLE, 7), (20, SLEEPING, 0)], [(30, 7, 0x08)]
    )
    data = trace(bundle(0, compact_sched_4=compact))
    assert query(data, STATES) == [(10, 10, "Running"), (20, 10, "S"), (30, -1, "R")]
    assert query(
        data, "SELECT name, common_flags, extract_arg(arg_set_id, 'prev_pid') FROM ftrace_event"
    ) == [("sched_switch", 0, 0), ("sched_switch", 0, 7), ("sched_waking", 8, None)]


def test_a_reused_id_is_another_task():
    data = trace(
        process_tree(1, [(10, 1, "parent")]),
        bundle(
            0,
            event(10, 10, "task_newtask", pid=20, comm="first", clone_flags=0),
            event(20, 10, "sched_process_free", pid=20, comm="first"),
            event(30, 10, "task_newtask", pid=20, comm="second", clone_flags=AS_THREAD),
            event(40, 20, "task_rename", pid=20, oldcomm="second", newcomm="renamed"),
        ),
    )
    assert (
        query(
            data,
            """SELECT t.name, t.start_ts, t.end_ts, pid FROM thread t JOIN process USING (upid)
           WHERE tid = 20""",
        )
        == [("first", 10, 20, 20), ("renamed", 30, None, 10)]
    )


def test_each_kind_of_mark():
    texts = ["B|7|outer", "S|7|fetch|1", "I|7|tick", "C|7|queue|4", "F|7|fetch|1", "E|7"]
    data = trace(bundle(0, *(mark(10 * i, 7, text + "\n") for i, text in enumerate(texts, 1))))
    assert query(data, "SELECT name, ts, dur, depth FROM slice") == [
        ("outer", 10, 50, 0),
        ("fetch", 20, 30, 0),
        ("tick", 30, 0, 1),
    ]
    assert query(
        data, "SELECT name, value FROM counter JOIN process_counter_track t ON t.id = track_id"
    ) == [("queue", 4.0)]


def test_any_event_is_a_row_with_args():
    data = trace(bundle(3, event(10, 7, "ext4_sync_fs", dev=5, wait=1)))
    assert query(
        data, "SELECT name, cpu, key, int_value FROM ftrace_event JOIN args USING (arg_set_id)"
    ) == [("ext4_sync_fs", 3, "dev", 5), ("ext4_sync_fs", 3, "wait", 1)]
