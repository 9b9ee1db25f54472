"""A small scheduling trace whose answers can be worked out by hand. Times are in nanoseconds.

           1000  2000  3000  4000  5000  6000  7000  8000  9000  10000  11000  12000
    tid 10 |Running----------|D----------|R----|Running-----------------|S
    slices       |outer------------------------------------------|
                       |inner------------------------------|
    CPU 0  |1 GHz------------------------------------|2 GHz
    tid 11                         |Running----------|R----|Running------------|S
    CPU 1  |0.5 GHz
"""

from traces.ftrace import BLOCKED, RUNNABLE, bundle, event, mark, process_tree, switch, waking
from traces.proto import trace

LEAVES_IDLE = 0xFFFFFFFF


def frequency(ts, cpu, khz):
    return event(ts, 0, "cpu_frequency", state=khz, cpu_id=cpu)


def idle(ts, cpu, state):
    return event(ts, 0, "cpu_idle", state=state, cpu_id=cpu)


def two_threads():
    return trace(
        process_tree(1000, [(10, 1, "app")], [(11, 10, "t11")]),
        bundle(
            0,
            frequency(1000, 0, 1_000_000),
            idle(1000, 0, LEAVES_IDLE),
            switch(1000, 0, 10, RUNNABLE),
            mark(2000, 10, "B|10|outer"),
            mark(3000, 10, "B|10|inner"),
            switch(4000, 10, 0, BLOCKED),
            idle(4000, 0, 1),
            idle(7000, 0, LEAVES_IDLE),
            switch(7000, 0, 10, RUNNABLE),
            frequency(8000, 0, 2_000_000),
            mark(9000, 10, "E|10"),
            mark(10000, 10, "E|10"),
            switch(11000, 10, 0),
        ),
        bundle(
            1,
            frequency(1000, 1, 500_000),
            switch(5000, 0, 11, RUNNABLE),
            mark(5500, 11, "S|10|fetch|1"),
            waking(6000, 11, 10),
            mark(6500, 11, "F|10|fetch|1"),
            switch(8000, 11, 0, RUNNABLE),
            switch(9000, 0, 11, RUNNABLE),
            switch(12000, 11, 0),
        ),
    )


FILES = {"app.pftrace": two_threads}
