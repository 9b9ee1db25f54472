"""The sample file of docs/perf.md: a server whose JIT map is at hand, and whose library is not."""

from traces.perf_data import Event, perf_file


def recording():
    clock = Event(period=10**6)
    stacks = [[0x1010, 0x1210]] * 6 + [[0x9010, 0x1110, 0x1210]] * 3 + [[0x1210]]
    records = [
        clock.comm(0, 4100, 4100, "server"),
        clock.mmap(0, 4100, 0x1000, 0x1000, "//anon"),
        clock.mmap(0, 4100, 0x9000, 0x1000, "/opt/server/libcodec.so", build_id=b"\x5e" * 20),
        *(clock.sample(10**6 * i, stack, 4100, 4100) for i, stack in enumerate(stacks, 1)),
    ]
    return perf_file([clock], records)


FILES = {
    "perf.data": recording,
    "symbols/perf-4100.map": lambda: b"1000 100 resize\n1100 100 encode\n1200 100 handle\n",
}
