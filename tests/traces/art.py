"""Writers of ART's method traces, in each of their layouts.

An event is (tid, microseconds, CPU microseconds, the method's place in METHODS, an action).
"""

import struct

from traces.proto import varint

CALL, RETURN, THROW = 0, 1, 2
START_US = 5_000_000
METHODS = [
    "com.example.Main\tonCreate\t(Landroid/os/Bundle;)V\tMain.java",
    "com/example/Feed\tload\t()I\tFeed.java\t42",
    "org.json.JSONObject\t<init>\t(Ljava/lang/String;)V\tJSONObject.java",
]
THREADS = {4100: "main", 4107: "Render Thread"}


def text(clock="dual", overflow="false", lists=True):
    threads = "".join(f"{tid}\t{name}\n" for tid, name in THREADS.items())
    methods = "".join(f"{4 * place:#x}\t{line}\n" for place, line in enumerate(METHODS))
    settings = f"*version\n3\ndata-file-overflow={overflow}\nclock={clock}\nvm=art\npid=4100\n"
    return f"{settings}*threads\n{threads * lists}*methods\n{methods * lists}*end\n".encode()


def records(events, version):
    header = struct.pack("<4sHHQH14x", b"SLOW", version, 32, START_US, 14)
    return header, b"".join(
        struct.pack("<HI", tid, 4 * method + action)
        + struct.pack("<I", cpu) * (version & 0xF == 3)
        + struct.pack("<I", us % 2**32)
        for tid, us, cpu, method, action in events
    )


def buffered(events, version=3, **settings):
    return text(**settings) + b"".join(records(events, version))


def sized(line, size="H"):
    return struct.pack("<" + size, len(line)) + (line.encode() if isinstance(line, str) else line)


def streamed(events, version=3):
    header, body = records(events, 0xF0 | version)
    threads = [struct.pack("<HBH", 0, 2, tid) + sized(name) for tid, name in THREADS.items()]
    methods = [b"\0\0\1" + sized(f"{4 * at:#x}\t{line}\n") for at, line in enumerate(METHODS)]
    return b"".join([header, *threads, *methods, body, b"\0\0\3", sized(text(lists=False), "I")])


def signed(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low]) if rest == -(low >> 6) else bytes([low | 0x80]) + signed(rest)


def in_blocks(events, ticks_per_us=None):
    """In the later layout if it has a rate of ticks."""
    base, rate = 0x7F00_0000_1000, (ticks_per_us or 0) * 10**6
    packets = [struct.pack("<4sHQQQ2x", b"SLOW", 0xF5, START_US * 1000, 0, rate)]
    for tid, name in THREADS.items():
        own, body, last = [event[1:] for event in events if event[0] == tid], b"", (0, 0, 0)
        for us, cpu, method, action in own:
            if ticks_per_us:
                now = us * ticks_per_us << 2 | action, cpu, last[2] if action else base + 8 * method
                steps = [a - b for a, b in zip(now, last)]
                body += b"".join(map(signed, steps[: 2 if action else 3]))
            else:
                now = base + 8 * method | action, us * 1000, cpu * 1000
                body += (
                    signed(now[0] - last[0]) + varint(now[1] - last[1]) + varint(now[2] - last[2])
                )
            last = now
        packets += [struct.pack("<BI", 0, tid) + sized(name)]
        packets += [struct.pack("<BI", 2, tid) + len(own).to_bytes(3, "little") + sized(body, "I")]
    packets += [struct.pack("<BQ", 1, base + 8 * at) + sized(m) for at, m in enumerate(METHODS)]
    return b"".join([*packets, b"\3", sized(text(lists=False))])
