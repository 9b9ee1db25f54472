"""Writers of ftrace packets. Events and fields are named as in ftrace_events.txt.

    trace(bundle(0, event(100, 7, "cpu_idle", state=1, cpu_id=0), mark(200, 7, "B|7|work")))
"""

from pathlib import Path

from traces.proto import field, message, packed, packet

RUNNABLE, SLEEPING, BLOCKED = 0, 1, 2

_LINES = Path(__file__).with_name("ftrace_events.txt").read_text().splitlines()
# From an event's name to its number and its fields, each with the mark of its type.
EVENTS = {
    name: (int(number), fields)
    for number, name, *fields in (line.split() for line in _LINES if line[0] != "#")
}


def numbered_event(ts, tid, number, body):
    return message(timestamp_1=ts, pid_2=tid) + field(number, body)


def event(ts, tid, kind, /, **values):
    number, fields = EVENTS[kind]
    names = [word.lstrip("-$") for word in fields]
    body = b"".join(field(names.index(name) + 1, value) for name, value in values.items())
    return numbered_event(ts, tid, number, body)


def mark(ts, tid, text):
    """What a process writes to trace_marker."""
    return event(ts, tid, "print", buf=text)


def switch(ts, prev, next, state=SLEEPING, priority=120):
    """A sched_switch between two tids. Thread n is named "tn"."""
    return event(
        ts,
        prev,
        "sched_switch",
        prev_comm=f"t{prev}",
        prev_pid=prev,
        prev_prio=120,
        prev_state=state,
        next_comm=f"t{next}",
        next_pid=next,
        next_prio=priority,
    )


def waking(ts, waker, tid):
    return event(ts, waker, "sched_waking", comm=f"t{tid}", pid=tid, prio=120, target_cpu=0)


def _deltas(times):
    return packed(later - earlier for earlier, later in zip([0, *times], times))


def compact_sched(switches=(), wakings=()):
    """From (ts, prev_state, next tid) and (ts, tid, common_flags) tuples."""
    tids = sorted({row[2] for row in switches} | {row[1] for row in wakings})
    return message(
        intern_table_5=[f"t{tid}" for tid in tids],
        switch_timestamp_1=_deltas([row[0] for row in switches]),
        switch_prev_state_2=packed(row[1] for row in switches),
        switch_next_pid_3=packed(row[2] for row in switches),
        switch_next_prio_4=packed(120 for _ in switches),
        switch_next_comm_index_6=packed(tids.index(row[2]) for row in switches),
        waking_timestamp_7=_deltas([row[0] for row in wakings]),
        waking_pid_8=packed(row[1] for row in wakings),
        waking_target_cpu_9=packed(0 for _ in wakings),
        waking_prio_10=packed(120 for _ in wakings),
        waking_comm_index_11=packed(tids.index(row[1]) for row in wakings),
        waking_common_flags_12=packed(row[2] for row in wakings),
    )


def bundle(cpu, *events, symbols=None, **fields):
    """A packet of one CPU's events. `symbols` maps ids to the names of kernel functions."""
    interned = symbols and message(
        kernel_symbols_26=[message(iid_1=iid, str_2=name) for iid, name in symbols.items()]
    )
    return packet(
        ftrace_events_1=message(cpu_1=cpu, event_2=list(events), **fields),
        interned_data_12=interned,
        sequence_flags_13=symbols and 1,
    )


def process_tree(ts, processes=(), threads=()):
    """From (pid, parent pid, command line) and (tid, pid, name) tuples."""
    return packet(
        ts,
        process_tree_2=message(
            processes_1=[
                message(pid_1=p, ppid_2=parent, cmdline_3=c) for p, parent, c in processes
            ],
            threads_2=[message(tid_1=tid, tgid_3=pid, name_2=name) for tid, pid, name in threads],
        ),
    )


def system_info(release="5.15.0", machine="aarch64"):
    utsname = message(sysname_1="Linux", release_3=release, machine_4=machine)
    return packet(system_info_45=message(utsname_1=utsname))
