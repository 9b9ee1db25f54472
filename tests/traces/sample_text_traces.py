"""A thread that is woken, draws and sleeps, as atrace prints it."""

HEADER = "# tracer: nop\n#\n# entries-in-buffer/entries-written: 6/6   #P:2\n"
EVENTS = [
    ("<idle>-0", "-----", "1.000000", "cpu_frequency: state=500000 cpu_id=1"),
    (
        "<idle>-0",
        "-----",
        "1.000100",
        "sched_waking: comm=RenderThread pid=11 prio=110 target_cpu=001",
    ),
    (
        "<idle>-0",
        "-----",
        "1.000200",
        "sched_switch: prev_comm=swapper/1 prev_pid=0 prev_prio=120 prev_state=R"
        " ==> next_comm=RenderThread next_pid=11 next_prio=110",
    ),
    ("RenderThread-11", "   10", "1.500000", "tracing_mark_write: B|10|draw"),
    ("RenderThread-11", "   10", "1.500300", "tracing_mark_write: E|10"),
    (
        "RenderThread-11",
        "   10",
        "2.000000",
        "sched_switch: prev_comm=RenderThread prev_pid=11 prev_prio=110 prev_state=S"
        " ==> next_comm=swapper/1 next_pid=0 next_prio=120",
    ),
]


def atrace(line="{task:>20} ({pid}) [001] d..3 {ts}: {event}\n"):
    return HEADER + "".join(
        line.format(task=task, pid=pid, ts=ts, event=event) for task, pid, ts, event in EVENTS
    )


FILES = {"atrace.txt": lambda: atrace().encode()}
