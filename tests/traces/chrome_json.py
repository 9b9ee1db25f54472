"""Writers of Chrome's JSON trace events, and of the kinds that PyTorch's profiler adds.

    document(complete("work", 10, 5, args={"n": 1}), event("i", "tick", 12))

Times are in microseconds.
"""

import json

HOST_PID = 500


def event(phase, name, ts, pid=1, tid=2, **members):
    """A member that is None is left out."""
    members = {"ph": phase, "name": name, "ts": ts, "pid": pid, "tid": tid, **members}
    return {key: value for key, value in members.items() if value is not None}


def complete(name, ts, dur, **members):
    return event("X", name, ts, dur=dur, **members)


def thread_name(name, pid, tid):
    return event("M", "thread_name", None, pid, tid, args={"name": name})


def document(*events, **members):
    return json.dumps({**members, "traceEvents": events}, indent=1, ensure_ascii=False).encode()


def device_work(name, ts, dur, device=0, stream=7, correlation=None, cat="kernel", **members):
    args = {"device": device, "stream": stream, "correlation": correlation}
    members = {"pid": device, "tid": stream, **members}
    return complete(name, ts, dur, cat=cat, args=args, **members)


def host_op(name, ts, dur, tid=HOST_PID, cat="cpu_op", **args):
    return complete(name, ts, dur, cat=cat, pid=HOST_PID, tid=tid, args=args)


def launch(ts, correlation, name="cudaLaunchKernel", cat="cuda_runtime", tid=HOST_PID):
    return host_op(name, ts, 1, tid, cat, correlation=correlation)


def device_properties(number, name, major, minor, **more):
    sizes = {"computeMajor": major, "computeMinor": minor, "totalGlobalMem": 1 << 34}
    return {"id": number, "name": name, **sizes, **more}
