"""Two seconds of a photo server on two CPUs: traced_perf's samples, scheduling and slices."""

import random

from traces.ftrace import bundle, event, mark, process_tree, switch
from traces.profiles import CPU_CLOCK, Profiler, pprof
from traces.proto import trace

MS = 1_000_000
START = 1000 * MS


def kernel(calls):
    return ";".join(f"{name}@/kernel" for name in calls.split())


def system_call(name, calls):
    return f"{name}@/usr/lib/libc.so;" + kernel(f"do_syscall_64 {calls}")


FAULT = kernel("exc_page_fault handle_mm_fault clear_page_erms")
REQUEST = "main;serve_requests;handle_request"
# For each thread: its tid, its process, its idle milliseconds, and the stacks of each slice.
WORK = [
    (
        201,
        200,
        3,
        {
            "load": {
                f"{REQUEST};parse_headers": 2,
                f"{REQUEST};load_photo;"
                + system_call("read", "vfs_read filemap_read copy_to_user"): 7,
                f"{REQUEST};load_photo;" + system_call("read", "vfs_read ext4_readahead"): 2,
                f"{REQUEST};load_photo;read_exif": 3,
            },
            "decode": {
                f"{REQUEST};jpeg_decode": 1,
                f"{REQUEST};jpeg_decode;decode_block;huffman_decode": 9,
                f"{REQUEST};jpeg_decode;decode_block;inverse_dct": 7,
                f"{REQUEST};jpeg_decode;ycbcr_to_rgb": 3,
                f"{REQUEST};jpeg_decode;ycbcr_to_rgb;{FAULT}": 7,
            },
            "resize": {
                f"{REQUEST};resize;lanczos_rows": 8,
                f"{REQUEST};resize;lanczos_rows;sinf@/usr/lib/libm.so": 4,
                f"{REQUEST};resize;lanczos_columns": 9,
            },
            "reply": {
                f"{REQUEST};send_reply;webp_encode": 3,
                f"{REQUEST};send_reply;webp_encode;pick_mode": 6,
                f"{REQUEST};send_reply;" + system_call("send", "tcp_sendmsg tcp_write_xmit"): 7,
            },
        },
    ),
    (
        301,
        300,
        40,
        {
            "index": {
                "main;index_photos;hash_file;sha256_block": 9,
                "main;index_photos;" + system_call("fsync", "ext4_sync_file"): 7,
            },
        },
    ),
]


def photo_server(changes=None):
    """`changes` gives other numbers of samples to stacks of the slice "resize"."""
    rng = random.Random(1)
    profiler = Profiler(binary="/usr/bin/photos")
    tree = process_tree(
        START,
        [(200, 1, "photo_server"), (300, 1, "indexer")],
        [(201, 200, "worker"), (301, 300, "hasher")],
    )
    packets = [tree, profiler.start_perf(counter_4=CPU_CLOCK, frequency_2=1000)]
    for cpu, (tid, pid, idle_ms, slices) in enumerate(WORK):
        events, ts = [], START
        while ts < START + 2000 * MS:
            khz = rng.choice([1_200_000, 2_400_000])
            events += [event(ts, 0, "cpu_frequency", state=khz, cpu_id=cpu), switch(ts, 0, tid)]
            for name, stacks in slices.items():
                if changes and name == "resize":
                    stacks = {**stacks, **changes}
                events.append(mark(ts, tid, f"B|{pid}|{name}"))
                for stack in rng.choices(list(stacks), stacks.values(), k=sum(stacks.values())):
                    packets.append(profiler.sample(ts + MS // 2, stack, pid, tid, cpu))
                    ts += MS
                events.append(mark(ts, tid, f"E|{pid}"))
            events.append(switch(ts, tid, 0))
            ts += idle_ms * MS
        packets.append(bundle(cpu, *events))
    return trace(*packets)


def go_profile():
    measures = [("samples", "count"), ("cpu", "nanoseconds")]
    return pprof(measures, {"main;parse": (3, 30 * MS), "main;render": (1, 10 * MS)})


def photo_server_after():
    return photo_server({f"{REQUEST};resize;lanczos_columns": 2, f"{REQUEST};resize;sharpen": 11})


FILES = {
    "cpu.pftrace": photo_server,
    "cpu_after.pftrace": photo_server_after,
    "go.pprof": go_profile,
}
