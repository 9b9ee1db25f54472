"""The tables that give one kind of track, and scheduling's lesser tables."""

from shell import query
from traces.ftrace import bundle, event, mark, switch, waking
from traces.proto import message, packet, trace

SYSTEM = trace(
    bundle(
        2,
        switch(10, 0, 7),
        event(20, 7, "irq_handler_entry", irq=5, name="timer"),
        waking(22, 7, 7),
        event(25, 7, "irq_handler_exit", irq=5, ret=1),
        mark(30, 7, "S|7|download|1"),
        mark(35, 7, "F|7|download|1"),
        switch(40, 7, 0),
    )
)


def test_a_cpu_has_its_interrupts_and_a_process_its_async_slices():
    on_cpus = "SELECT cpu, dur FROM cpu_track t JOIN slice ON track_id = t.id"
    assert query(SYSTEM, on_cpus) == [(2, 5)]
    on_processes = """SELECT pid, s.name FROM process_track t JOIN process USING (upid)
                      JOIN slice s ON track_id = t.id"""
    assert query(SYSTEM, on_processes) == [(7, "download")]


def test_a_thread_has_its_counters():
    thread = message(uuid_1=1, thread_4=message(pid_1=7, tid_2=8))
    counter = message(uuid_1=2, name_2="misses", parent_5=1, counter_8=b"")
    value = message(type_9=4, track_11=2, value_30=12)
    data = trace(
        packet(descriptor_60=thread),
        packet(descriptor_60=counter),
        packet(5, event_11=value),
    )
    counters = """SELECT tid, t.name, value FROM thread_counter_track t JOIN thread USING (utid)
                  JOIN counter ON track_id = t.id"""
    assert query(data, counters) == [(8, "misses", 12)]


def test_sched_slice_has_the_turns():
    turns = "SELECT ts, dur, cpu, end_state FROM sched_slice JOIN thread USING (utid) WHERE tid = 7"
    assert query(SYSTEM, turns) == [(10, 30, 2, "S")]


def test_waking_a_running_thread_is_spurious():
    wakeups = """SELECT w.ts, state, w.waker_utid = w.utid FROM spurious_sched_wakeup w
                 JOIN thread_state s ON s.id = thread_state_id"""
    assert query(SYSTEM, wakeups) == [(22, "Running", 1)]
