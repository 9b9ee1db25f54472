"""simpleperf's sections of perf.data, and its reports."""

import struct

import pytest
from shell import query
from test_perf_data import CLOCK, KERNEL_START, PROBLEMS, RECORDS
from test_perf_script import TEXT_SAMPLES
from traces import perf_data as perf
from traces.perf_data import Event, perf_file, sized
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


STACKS = "SELECT callsite_text(callsite_id) FROM perf_sample"


@pytest.mark.parametrize("offset", [perf.words(0x100), b""])
def test_the_older_section_of_symbols(offset):
    def binary(path, kind, lowest, start, name, tail=b""):
        symbol = struct.pack("<IQIQI", kind, lowest, 1, start, 0x20) + name + b"\0"
        return sized(path + b"\0" + symbol + tail)

    files = binary(b"/bin/server", 2, 0x5000, 0x5010, b"serve", offset)
    files += binary(b"[kernel.kallsyms]", 0, 0, KERNEL_START, b"vfs_read")
    assert query(perf_file([CLOCK], RECORDS, {128: files}), STACKS) == [
        ("serve > serve",),
        ("serve > vfs_read",),
    ]


def test_a_symbol_map_and_the_first_mappings():
    symbol = message(start_1=0x1010, size_2=0x20, name_3="jitted")
    features = {
        perf.SIMPLEPERF_META: b"simpleperf_version\x001.2\0product_props\0Google:Pixel 8\0",
        perf.SIMPLEPERF_FILES: sized(message(path_1="/bin/server", kind_2=4, symbols_4=symbol)),
        134: b"".join(RECORDS[:3]),
    }
    recording = perf_file([CLOCK], RECORDS[4:], features)
    assert query(recording, STACKS) == [("jitted > jitted",)]
    facts = "SELECT name, str_value FROM metadata WHERE name GLOB 'simpleperf*'"
    assert dict(query(recording, facts)) == {
        "simpleperf_version": "1.2",
        "simpleperf_product_props": "Google:Pixel 8",
    }


def test_its_own_records():
    later, traced = Event(id=9, config=2), Event(2, 2, 300, 1, CLOCK.fields | perf.RAW)
    formats = perf.tracing_data({300: ("opened", [("int fd", 4)])})
    whole = perf.record(32777, sized(formats))
    records = [
        perf.record(32769, sized(b"ffffffff81000000 T _text\n")),
        *(perf.record(32772, whole[at : at + 40]) for at in range(0, len(whole), 40)),
        perf.record(32773, b""),
        perf.record(32774, perf.words(1, 0, later.id)),
        later.sample(1, [1]),
        traced.sample(2, [1], raw=struct.pack("<i", 5)),
    ]
    recording = perf_file([CLOCK, traced], records)
    assert query(recording, "SELECT perf_session_id FROM perf_sample") == [(0,), (1,)]
    assert query(recording, "SELECT extract_arg(arg_set_id, 'fd') FROM ftrace_event") == [(5,)]
    assert query(recording, PROBLEMS) == []


def test_a_sample_off_the_cpu_weighs_as_long_as_the_sleep():
    leaves = Event(2, 2, 300, 1)
    meta = b"event_type_info\0cpu-clock,1,0\nsched:sched_switch,2,300\0trace_offcpu\0true\0"
    records = [*RECORDS[:3]]
    for ts, address, back in (100, 0x1010, 400), (500, 0x9000, 600):
        records += [leaves.sample(ts, [address]), CLOCK.switch(ts + 1, 10, 0, out=True)]
        records += [CLOCK.switch(back, 10, 0)]
    recording = perf_file([CLOCK, leaves], records, {perf.SIMPLEPERF_META: meta})
    assert query(
        recording, "SELECT measure, name, self, self_pct FROM cpu_profile_top_functions"
    ) == [
        ("sched:sched_switch", "[server]", 300, 75),
        ("sched:sched_switch", "[unknown]", 100, 25),
    ]


def test_a_reports_switches_and_details():
    frame = message(vaddr_1=8, file_2=0, symbol_3=0, type_4=2)
    report = perf.simpleperf_report(
        {"meta_5": message(event_type_1="cpu-clock", package_2="com.example")},
        {"switch_6": message(on_1=True, time_2=90, tid_3=11)},
        {"sample_1": message(time_1=100, tid_2=11, chain_3=frame, unwinding_6=message(code_3=4))},
        {"switch_6": message(on_1=False, time_2=120, tid_3=11)},
        {"file_3": message(id_1=0, path_2="base.apk", symbol_3="Main.run")},
    )
    assert query(report, "SELECT ts, dur FROM sched") == [(90, 30)]
    assert (
        query(
            report,
            """SELECT type, unwind_error, extract_metadata('simpleperf_app_package_name')
           FROM stack_profile_frame, _sample""",
        )
        == [("jit", "unwind_info", "com.example")]
    )
