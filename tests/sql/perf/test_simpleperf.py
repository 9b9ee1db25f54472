"""simpleperf's sections of perf.data, and its reports."""

from shell import query
from test_perf_data import CLOCK, KERNEL_START, PROBLEMS, RECORDS
from test_perf_script import TEXT_SAMPLES
from traces import perf_data as perf
from traces.perf_data import perf_file, sized
from traces.proto import message


def test_simpleperf_names_its_frames():
    def binary(start, name, **fields):
        return sized(message(symbol_4=message(vaddr_1=start, len_2=0x20, name_3=name), **fields))

    features = {
        perf.SIMPLEPERF_META: b"event_type_info\0cpu-clock:u,1,0\0",
        perf.SIMPLEPERF_FILES: binary(KERNEL_START, "vfs_read")
        + binary(
            0x5010,
            "_Z5servev",
            path_1="/bin/server",
            type_2=2,
            min_vaddr_3=0x5000,
            elf_6=message(offset_1=0x100),
        ),
    }
    recording = perf_file([CLOCK], RECORDS, features)
    assert query(recording, "SELECT measure, stack FROM cpu_profile_top_stacks") == [
        ("cpu-clock:u", "serve() > serve()"),
        ("cpu-clock:u", "serve() > vfs_read"),
    ]


def test_simpleperf_report():
    def sample(ts, *frames):
        chain = [message(vaddr_1=8, file_2=file, symbol_3=symbol) for file, symbol in frames]
        return {"sample_1": message(time_1=ts, tid_2=11, chain_3=chain, count_4=50)}

    report = perf.simpleperf_report(
        {"meta_5": message(event_type_1="cpu-clock")},
        sample(100, (0, 1), (0, 0)),
        sample(150, (9, 0)),
        sample(200, (0, -1)),
        {"file_3": message(id_1=0, path_2="/lib/app.so", symbol_3=["main", "draw"])},
        {"thread_4": message(tid_1=11, pid_2=10, name_3="render")},
    )
    assert query(report, TEXT_SAMPLES) == [
        (100, 11, "render", None, "cpu-clock", "main > draw"),
        (200, 11, "render", None, "cpu-clock", "[app.so]"),
    ]
    assert query(report, "SELECT pid FROM cpu_profile_by_process") == [(10,)]
    assert query(report, PROBLEMS) == [("simpleperf_missing_file_mapping", 1)]
