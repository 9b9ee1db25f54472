"""to_ftrace, and the functions that convert a trace's times."""

from shell import error, load, query
from traces.ftrace import bundle, event, mark, process_tree, switch
from traces.proto import message, packet, trace

SECOND = 10**9
EVENTS = trace(
    process_tree(0, [(7, 1, "app")], [(8, 7, "t8")]),
    bundle(
        2,
        event(512 * SECOND + 731000, 0, "cpu_idle", state=1, cpu_id=2),
        switch(513 * SECOND, 0, 8),
        mark(514 * SECOND, 8, "B|7|draw"),
    ),
)


def test_events_as_the_kernel_prints_them():
    assert [line for line, in query(EVENTS, "SELECT to_ftrace(id) FROM ftrace_event")] == [
        "          <idle>-0     (-----) [002] .... 512.000731: cpu_idle: state=1 cpu_id=2",
        "          <idle>-0     (-----) [002] .... 513.000000: sched_switch: prev_comm=t0"
        " prev_pid=0 prev_prio=120 prev_state=S ==> next_comm=t8 next_pid=8 next_prio=120",
        "              t8-8     (    7) [002] .... 514.000000: tracing_mark_write: B|7|draw",
    ]


def test_what_is_no_event():
    assert query(EVENTS, "SELECT to_ftrace(NULL)") == [(None,)]
    assert "not an id in ftrace_event" in error(load(EVENTS) + "SELECT to_ftrace(3);")


def test_times_on_other_clocks():
    realtime, monotonic, boottime = 1, 3, 6
    readings = {boottime: 100 * SECOND, monotonic: 40 * SECOND, realtime: 86400 * SECOND}
    clocks = [message(clock_id_1=clock, timestamp_2=ts) for clock, ts in readings.items()]
    ts = 101 * SECOND + 5
    assert query(
        trace(packet(clock_snapshot_6=message(clocks_1=clocks))) + EVENTS,
        f"SELECT to_monotonic({ts}), to_realtime({ts}), abs_time_str({ts}), to_timecode({ts})",
    ) == [
        (
            41 * SECOND + 5,
            86401 * SECOND + 5,
            "1970-01-02T00:00:01.000000005",
            "00:01:41 000 000 005",
        )
    ]
