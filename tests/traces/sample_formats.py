"""The sample files of docs/formats.md."""

from traces.other_profiles import Chunk, evented, heap_snapshot, node, pstats_file, sampled
from traces.other_profiles import speedscope, utf8


def snapshot():
    sessions = [("element", i, 3 + i) for i in range(20)]
    nodes = [
        node("synthetic", "", 0, ("shortcut", "global", 1)),
        node("object", "global", 40, ("property", "sessions", 2)),
        node("object", "Array", 176, *sessions),
        *[node("object", "Session", 1000) for _ in sessions],
    ]
    return heap_snapshot(nodes).encode()


def recording():
    chunk = Chunk()
    chunk.event("jdk.JVMInformation", 1000, utf8("shop.Server --port 80"), 70)
    thread = chunk.thread(71, "main")
    main = "shop/Server main ([Ljava/lang/String;)V 12"
    outer, inner = chunk.stack(main), chunk.stack("shop/Cart add (I[[JLshop/Item;)Z 40", main)
    for ticks, stack in [(3000, inner), (2000, outer), (4000, inner)]:
        chunk.event("jdk.ExecutionSample", ticks, thread, stack)
    for name, weight in [("[B", 4096), ("shop/Item", 512)]:
        kind = chunk.java_class(name)
        chunk.event("jdk.ObjectAllocationSample", 5000, 0, thread, inner, kind, weight)
    chunk.event("jdk.JavaMonitorEnter", 6000, 250, thread, inner, chunk.java_class("shop/Cart"))
    return bytes(chunk)


def profiles():
    frames = ["main", {"name": "parse", "file": "app.py", "line": 7}, "read"]
    calls = [("O", 0, 0), ("O", 1, 1), ("C", 1, 3.5), ("O", 1, 4), ("C", 1, 5), ("C", 0, 6)]
    return speedscope(
        frames,
        sampled("worker", "seconds", ([0, 1], 0.01), ([0, 1, 2], 0.03), ([0], 0.02)),
        evented("ui", "milliseconds", *calls),
    ).encode()


FILES = {
    "server.heapsnapshot": snapshot,
    "server.jfr": recording,
    "app.speedscope.json": profiles,
    "app.pstats": pstats_file,
}
