"""Writers of perf.data, in file and pipe mode, and of simpleperf's reports."""

import struct
from dataclasses import dataclass

from traces.proto import message

IP, TID, TIME, READ, CHAIN, ID, CPU, PERIOD, IDENTIFIER = 1, 2, 4, 16, 32, 64, 128, 256, 1 << 16
RAW, BRANCHES, REGISTERS, STACK = 1 << 10, 1 << 11, 1 << 12, 1 << 13
KERNEL, USER = 1, 2
KERNEL_MARK, USER_MARK = 2**64 - 128, 2**64 - 512
BUILD_IDS, OS_RELEASE, COMMAND, EVENT_NAMES, SIMPLEPERF_META, SIMPLEPERF_FILES = (
    2,
    4,
    11,
    12,
    129,
    132,
)
ATTR_SIZE = 96


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    return text.encode() + bytes(8 - len(text) % 8)


def sized(data):
    return struct.pack("<I", len(data)) + data


def record(kind, body, misc=USER):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


@dataclass
class Event:
    """By default, cpu-clock with call chains."""

    id: int = 1
    type: int = 1
    config: int = 0
    period: int = 1000
    fields: int = IP | TID | TIME | ID | CPU | PERIOD | CHAIN
    read_format: int = 0
    branch_options: int = 0
    registers: int = 0
    clock: int = 0

    def attr(self):
        sample_id_all, use_clockid = 1 << 18, 1 << 25
        flags = sample_id_all | use_clockid * bool(self.clock)
        layout = (self.config, self.period, self.fields, self.read_format, flags, 0, 0, 0)
        later = (self.branch_options, self.registers, self.clock << 32)
        return struct.pack("<II", self.type, ATTR_SIZE) + words(*layout, *later)

    def _present(self, *pairs):
        return b"".join(words(*values) for field, values in pairs if self.fields & field)

    def _stamp(self, ts, pid, tid, cpu):
        return self._present((TID, [tid << 32 | pid]), (TIME, [ts]), (ID, [self.id]), (CPU, [cpu]))

    def stamped(self, kind, body, ts, misc=USER, cpu=0, pid=0):
        identifier = self._present((IDENTIFIER, [self.id]))
        return record(
            kind, body + self._stamp(ts, pid % 2**32, pid % 2**32, cpu) + identifier, misc
        )

    def sample(self, ts, chain, pid=10, tid=10, cpu=0, mode=USER, counts=(), raw=None, tail=b""):
        ip = next((address for address in chain if address < 2**64 - 4095), 0)
        before = self._present((IDENTIFIER, [self.id]), (IP, [ip]))
        after = self._present(
            (PERIOD, [self.period]), (READ, counts), (CHAIN, [len(chain), *chain])
        )
        if raw is not None:
            after += sized(bytes(8) + raw + bytes(-(len(raw) + 4) % 8))
        return record(9, before + self._stamp(ts, pid, tid, cpu) + after + tail, mode)

    def comm(self, ts, pid, tid, name):
        return self.stamped(3, words(tid << 32 | pid) + padded(name), ts)

    def fork(self, ts, pid, tid, parent_tid, parent_pid=None):
        return self.stamped(
            7, words((parent_pid or pid) << 32 | pid, parent_tid << 32 | tid, ts), ts
        )

    def exit(self, ts, pid, tid):
        return self.stamped(4, words(pid, tid, ts), ts)

    def switch(self, ts, tid, cpu, out=False, preempted=False):
        return self.stamped(15, words(0), ts, out << 13 | preempted << 14, cpu, tid)

    def lost(self, ts, cpu, count):
        return self.stamped(2, words(self.id, count), ts, cpu=cpu)

    def mmap(self, ts, pid, start, size, path, offset=0, mode=USER, build_id=None, inode=None):
        place = words(pid << 32 | pid, start, size, offset)
        if inode is not None:
            return self.stamped(10, place + words(0, inode, 0, 0) + padded(path), ts, mode)
        if build_id is None:
            return self.stamped(1, place + padded(path), ts, mode)
        details = struct.pack("<I20sQ", len(build_id), build_id, 0)
        return self.stamped(10, place + details + padded(path), ts, mode | 1 << 14)


def build_id_record(path, build_id):
    return record(67, struct.pack("<i24s", -1, build_id) + padded(path))


def event_names(names):
    """The feature, from (event, name) pairs."""
    entries = (
        event.attr() + struct.pack("<I", 1) + sized(padded(name)) + words(event.id)
        for event, name in names
    )
    return struct.pack("<II", len(names), ATTR_SIZE) + b"".join(entries)


def tracing_data(formats):
    """The feature, from each tracepoint's id to its name and its fields' declarations and sizes."""
    texts = []
    for number, (name, fields) in formats.items():
        text, offset = f"name: {name}\nID: {number}\nformat:\n", 8
        for declaration, size in fields:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:1;\n"
            offset += size
        texts.append(words(len(text)) + text.encode())
    headers = b"header_page\0" + words(0) + b"header_event\0" + words(0)
    group = struct.pack("<II6sI", 0, 1, b"sched", len(texts)) + b"".join(texts)
    return b"\x17\x08\x44tracing0.6\0" + bytes(6) + headers + group


def command(*arguments):
    return struct.pack("<I", len(arguments)) + b"".join(sized(padded(a)) for a in arguments)


def perf_file(events, records, features=None, finished=True):
    features = dict(sorted((features or {}).items()))
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(104 + 8 * i, 8) for i, event in enumerate(events))
    data = b"".join(records)
    data_at = 104 + len(ids) + len(attrs)
    sections, at = b"", data_at + len(data) + 16 * len(features)
    for body in features.values():
        sections += words(at, len(body))
        at += len(body)
    header = words(
        104, ATTR_SIZE + 16, 104 + len(ids), len(attrs), data_at, len(data) * finished, 0, 0
    )
    bits = sum(1 << feature for feature in features).to_bytes(32, "little")
    return b"".join([b"PERFILE2", header, bits, ids, attrs, data, sections, *features.values()])


def perf_pipe(events, records, features=None):
    attrs = [record(64, event.attr() + words(event.id)) for event in events]
    described = [record(80, words(number) + body) for number, body in (features or {}).items()]
    return b"".join([b"PERFILE2", words(16), *attrs, *described, *records])


def compressed(records):
    """As `perf record -z` writes them: an unfinished zstd frame, cut anywhere. Its block is raw."""
    data = b"".join(records)
    stream = b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3).to_bytes(3, "little") + data
    return [record(81, stream[at : at + 50]) for at in range(0, len(stream), 50)]


def simpleperf_report(*records):
    return b"SIMPLEPERF\x01\x00" + b"".join(sized(message(**r)) for r in records) + sized(b"")
