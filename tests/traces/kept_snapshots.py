"""Writes a small snapshot of each kind of trace, for a new version of the format:
python -m traces.kept_snapshots snapshots/v1. A file that is there already is left as it is."""

import json
import sys
import tempfile
from pathlib import Path

from shell import quote, run
from traces import perf_data as perf
from traces.proto import message
from traces.samples import write_samples

SAMPLES = {
    "android_launch": "launch.pftrace",
    "android_boot": "boot.pftrace",
    "system": "phone.pftrace",
    "track_events": "server.pftrace",
    "cpu_samples": "cpu.pftrace",
    "heap_profile": "allocations.pftrace",
    "heap_graph": "dump-1.pftrace",
    "hprof": "app.hprof",
    "pprof": "go.pprof",
    "json": "train.pt.trace.json.gz",
    "ftrace_text": "atrace.txt",
    "bug_report": "bugreport.txt",
}


def v8_node(name, **members):
    frame = {"functionName": name, "url": "app.js", "lineNumber": 1, "columnNumber": 0}
    return {"callFrame": frame, **members}


def perf_data():
    clock = perf.Event()
    records = [
        clock.comm(0, 10, 10, "server"),
        clock.mmap(0, 10, 0x1000, 0x1000, "/opt/server"),
        clock.sample(100, [perf.USER_MARK, 0x1010, 0x1021]),
    ]
    return perf.perf_file([clock], records)


def simpleperf():
    frame = message(vaddr_1=8, file_2=0, symbol_3=0)
    return perf.simpleperf_report(
        {"meta_5": message(event_type_1="cpu-clock")},
        {"sample_1": message(time_1=100, tid_2=11, chain_3=[frame], count_4=50)},
        {"file_3": message(id_1=0, path_2="/lib/app.so", symbol_3=["main"])},
        {"thread_4": message(tid_1=11, pid_2=10, name_3="render")},
    )


def firefox():
    thread = {
        "name": "GeckoMain",
        "pid": 7,
        "tid": 8,
        "stringTable": ["main"],
        "frameTable": {"schema": {"location": 0}, "data": [[0]]},
        "stackTable": {"schema": {"prefix": 0, "frame": 1}, "data": [[None, 0]]},
        "samples": {"schema": {"stack": 0, "time": 1}, "data": [[0, 1.5]]},
    }
    return {"meta": {"version": 24, "interval": 1, "startTime": 0}, "threads": [thread]}


def other_traces():
    nodes = [v8_node("(root)", id=1, children=[2]), v8_node("run", id=2)]
    allocator = v8_node("run", id=2, selfSize=64, children=[])
    texts = {
        "cpuprofile": json.dumps(
            {"nodes": nodes, "startTime": 0, "endTime": 9, "samples": [2], "timeDeltas": [5]}
        ),
        "v8_heap_profile": json.dumps(
            {"head": v8_node("(root)", id=1, selfSize=0, children=[allocator]), "samples": []}
        ),
        "firefox": json.dumps(firefox()),
        "folded": "main;parse 3\nmain;draw 5\n",
        "logcat": "2024-03-01 10:00:00.100  1000  1001 I Camera  : opened\n",
        "perf_script": "server 10/10 [000] 1.000000: 1 cycles:\n\t1010 main+0x10 (/opt/server)\n\n",
    }
    return {
        "perf_data": perf_data(),
        "simpleperf": simpleperf(),
        **{kind: text.encode() for kind, text in texts.items()},
    }


def write_snapshots(target):
    target.mkdir(parents=True, exist_ok=True)
    others = other_traces()
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Path(folder))
        for kind, data in others.items():
            (Path(folder) / kind).write_bytes(data)
        for kind, name in {**SAMPLES, **{kind: kind for kind in others}}.items():
            path = target.resolve() / f"{kind}.snapshot"
            if not path.exists():
                script = f"SELECT perfetto_load('{name}'); SELECT perfetto_save({quote(path)});"
                done = run(script, folder=folder)
                assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    write_snapshots(Path(sys.argv[1]))
