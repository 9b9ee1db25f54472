"""The trace that docs/gpu.md queries: three training steps that wait for their data."""

import gzip

from traces.chrome_json import (
    HOST_PID,
    device_properties,
    device_work,
    document,
    host_op,
    launch,
    thread_name,
)

STEP_US = 10_000
WORK = [
    ("Memcpy HtoD (Pinned -> Device)", "gpu_memcpy", 7, 4_100, 400),
    ("ampere_sgemm_128x64_nn", "kernel", 7, 4_500, 4_000),
    ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "kernel", 20, 7_500, 2_400),
]
OPERATORS = ["aten::copy_", "aten::mm", "c10d::allreduce_"]


def training(rank=0):
    events = [thread_name("python", HOST_PID, HOST_PID)]
    for step in range(3):
        start = step * STEP_US
        events.append(host_op(f"ProfilerStep#{step}", start, STEP_US, cat="user_annotation"))
        events.append(host_op("DataLoader.__next__", start + 10, 3_900, cat="user_annotation"))
        for index, (name, category, stream, offset, dur) in enumerate(WORK):
            correlation = 1 + step * len(WORK) + index
            call = "cudaLaunchKernel" if category == "kernel" else "cudaMemcpyAsync"
            late = 1_000 * rank * name.startswith("nccl")
            offset, dur = offset + late, dur - late
            events.append(host_op(OPERATORS[index], start + 3_998 + 10 * index, 8))
            events.append(launch(start + 4_000 + 10 * index, correlation, call))
            events.append(device_work(name, start + offset, dur, 0, stream, correlation, category))
        events.append(host_op("cudaStreamSynchronize", start + 4_100, 4_410, cat="cuda_runtime"))
    devices = [device_properties(0, "NVIDIA A100-SXM4-40GB", 8, 0)]
    members = {"deviceProperties": devices, "distributedInfo": {"rank": rank}}
    return gzip.compress(document(*events, **members), mtime=0)


FILES = {
    "train.pt.trace.json.gz": training,
    "rank-0.json.gz": training,
    "rank-1.json.gz": lambda: training(1),
}
