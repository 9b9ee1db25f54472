"""The packets of Arm SPE, and the records of perf.data that carry them."""

import struct

from traces.perf_data import CPU, IDENTIFIER, IP, TID, TIME, Event, perf_file, record, words

SPE = Event(type=8, config=1, fields=IP | TID | TIME | CPU | IDENTIFIER)
KERNEL_START = 0xFFFF800008000000
LOAD, STORE, BRANCH, OTHER, VECTOR = b"\x49\0", b"\x49\1", b"\x4a\1", b"\x48\0", b"\x48\x28"
END = b"\1"


def address(index, value):
    return bytes([0xB0 | index]) + words(value)


def pc(value, level=0):
    return address(0, 1 << 63 | level << 61 | value % 2**56)


def latency(index, cycles):
    return struct.pack("<BH", 0x98 | index, cycles)


def events(bits):
    return struct.pack("<BI", 0x62, bits)


def source(code):
    return struct.pack("<BH", 0x53, code)


def context(tid):
    return struct.pack("<BI", 0x65, tid)


def at(ticks):
    """Ends a record. In `recording`, its time is 1000 + 2.5 * ticks."""
    return b"\x71" + words(ticks)


def buffer(*packets, cpu=0, tid=-1, offset=0):
    data = b"".join(packets)
    data += bytes(-len(data) % 8)
    place = struct.pack("<Iiii", max(cpu, 0), tid, cpu, 0)
    return record(71, words(len(data), offset, 0) + place) + data


def switch_to(ts, cpu, pid, tid):
    return SPE.stamped(15, words(tid << 32 | pid), ts, 1 << 13, cpu)


def recording(*records, features=None, clock=(1, 5, 1000, 0, 0, 1)):
    """Process 10 is /bin/server, with threads 10 and 11."""
    start = [
        record(79, words(*clock)),
        record(70, words(4, SPE.type, 1)),
        SPE.mmap(0, 2**32 - 1, KERNEL_START, 0x9000, "[kernel.kallsyms]_text", KERNEL_START, 1),
        SPE.comm(0, 10, 10, "server"),
        SPE.comm(0, 10, 11, "worker"),
        SPE.mmap(0, 10, 0x1000, 0x1000, "/bin/server", offset=0x100),
    ]
    return perf_file([SPE], [*start, *records], features)
