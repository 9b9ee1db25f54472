"""perf.data, `perf script` text and simpleperf's reports."""

import pytest
from shell import SqlError, query
from traces import perf_data as perf
from traces.perf_data import KERNEL, KERNEL_MARK, USER_MARK, Event, perf_file, perf_pipe, sized
from traces.proto import message

CLOCK = Event()
KERNEL_START = 0xFFFFFFFF81000000
RECORDS = [
    CLOCK.mmap(
        0, 2**32 - 1, KERNEL_START, 0x9000, "[kernel.kallsyms]_text", KERNEL_START, KERNEL
    ),
    CLOCK.comm(0, 10, 10, "server"),
    CLOCK.mmap(0, 10, 0x1000, 0x1000, "/bin/server", offset=0x100),
    CLOCK.sample(300, [KERNEL_MARK, KERNEL_START + 8, USER_MARK, 0x1021], cpu=1, mode=KERNEL),
    CLOCK.sample(100, [USER_MARK, 0x1010, 0x1021]),
]
SAMPLES = "SELECT ts, cpu, cpu_mode, callsite_text(callsite_id) FROM perf_sample"
EXPECTED = [
    (100, 0, "user", "[server] > [server]"),
    (300, 1, "kernel", "[server] > [kernel.kallsyms]"),
]
FRAMES = """SELECT m.name, f.rel_pc, m.build_id FROM stack_profile_frame f
            JOIN stack_profile_mapping m ON m.id = f.mapping ORDER BY 1, 2"""
PROBLEMS = "SELECT name, value FROM stats WHERE value > 0 AND severity != 'info'"


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
@pytest.mark.parametrize("wrap", [list, perf.compressed])
def test_samples_come_in_time_order(write, wrap):
    recording = write([CLOCK], wrap(RECORDS))
    assert query(recording, SAMPLES) == EXPECTED
    assert query(recording, PROBLEMS) == []


def test_frames_are_offsets_in_their_binaries():
    ids = perf.build_id_record("/bin/server", bytes(range(1, 17)))
    build_id = bytes(range(1, 17)).hex()
    assert query(perf_file([CLOCK], RECORDS, {perf.BUILD_IDS: ids}), FRAMES) == [
        ("/bin/server", 0x110, build_id),
        ("/bin/server", 0x120, build_id),
        ("[kernel.kallsyms]_text", 8, ""),
    ]


def test_a_later_mapping_replaces_an_earlier_one():
    records = [
        CLOCK.mmap(1, 10, 0x1000, 0x3000, "/old"),
        CLOCK.sample(2, [0x2000]),
        CLOCK.mmap(3, 10, 0x2000, 0x1000, "/new", build_id=b"\x12\x34"),
        *(CLOCK.sample(4, [address]) for address in (0x2001, 0x3002, 0x4003)),
    ]
    assert query(perf_file([CLOCK], records), FRAMES) == [
        ("", 0x4003, ""),
        ("/new", 1, "1234"),
        ("/old", 0x1000, ""),
        ("/old", 0x2002, ""),
    ]


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
@pytest.mark.parametrize("id_field", [perf.ID, perf.IDENTIFIER])
def test_each_event_is_a_session(write, id_field):
    fields = perf.IP | perf.TID | perf.TIME | perf.PERIOD | id_field
    cycles, faults = Event(7, 0, 0, 500, fields), Event(8, 1, 2, 1, fields)
    features = {
        perf.EVENT_NAMES: perf.event_names([(cycles, "cycles:u"), (faults, "page-faults")]),
        perf.COMMAND: perf.command("perf", "record"),
        perf.OS_RELEASE: sized(perf.padded("6.1.0")),
    }
    records = [faults.comm(1, 10, 10, "ls"), *(e.sample(2, [1]) for e in (cycles, faults, cycles))]
    recording = write([cycles, faults], records, features)
    assert query(recording, "SELECT * FROM perf_session") == [
        (0, 0, "perf record"),
        (1, 1, "perf record"),
    ]
    assert (
        query(
            recording,
            """SELECT t.name, t.cpu, counter_value FROM linux_perf_sample_with_counters
           JOIN perf_counter_track t ON t.id = track_id ORDER BY sample_id""",
        )
        == [("cycles:u", None, 500), ("page-faults", None, 1), ("cycles:u", None, 1000)]
    )
    assert query(recording, "SELECT thread_name FROM cpu_profiling_samples") == [("ls",)] * 2
    release = "SELECT str_value FROM metadata WHERE name = 'system_release'"
    assert query(recording, release) == [("6.1.0",)]


def test_counts_of_a_group_are_read_with_its_leader():
    with_ids_in_a_group = 4 | 8
    leader = Event(1, 0, 0, 10, CLOCK.fields | perf.READ, with_ids_in_a_group)
    follower = Event(2, 0, 1, 2**62, leader.fields, with_ids_in_a_group)
    recording = perf_file([leader, follower], [leader.sample(5, [1], counts=[2, 70, 1, 90, 2])])
    assert query(
        recording,
        "SELECT name, is_timebase, linux_perf_counter_for_sample(0, name) FROM perf_counter_track",
    ) == [("cpu-cycles", 1, 70), ("instructions", 0, 90)]


def test_a_new_thread_has_its_parents_name():
    records = [
        CLOCK.comm(1, 10, 10, "main"),
        CLOCK.fork(2, 10, 11, 10),
        CLOCK.sample(3, [1], tid=11),
    ]
    names = "SELECT tid, thread_name FROM cpu_profiling_samples"
    assert query(perf_file([CLOCK], records), names) == [(11, "main")]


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


def test_losses_and_bad_records_are_counted():
    records = [*RECORDS, CLOCK.lost(400, 1, 5), perf.record(9, b"short")]
    recording = perf_file([CLOCK], records)
    assert query(recording, SAMPLES) == EXPECTED
    assert sorted(query(recording, PROBLEMS)) == [
        ("perf_cpu_lost_records", 5),
        ("profile_malformed_entry", 1),
    ]


def test_an_unfinished_file_keeps_its_samples():
    killed = perf_file([CLOCK], RECORDS, finished=False)
    assert query(killed, SAMPLES) == EXPECTED
    assert query(killed, PROBLEMS) == [("trace_truncated", 1)]
    assert query(perf_file([CLOCK], RECORDS)[:-9], SAMPLES) == EXPECTED[1:]


@pytest.mark.parametrize(
    "data, reason",
    [
        (b"PERFILE2" + perf.words(104), "header is cut short"),
        (b"2ELIFREP" + bytes(96), "big-endian"),
        (perf_pipe([], RECORDS), "does not describe the events"),
        (b"SIMPLEPERF\x02\x00", "version 2"),
    ],
)
def test_an_unreadable_file_says_why(data, reason):
    with pytest.raises(SqlError, match=reason):
        query(data, "SELECT 1")


SCRIPT = """\
web content 812/815 [002] 5.250000:    1000 cpu-clock:
\tffffffff81000010 vfs_read+0x10 ([kernel.kallsyms])
\t             6f1 operator+(int)+0x21 (/usr/bin/web (deleted))

dd 9 [000] 5.500000123:       7 page-faults:
\t             abc [unknown] (/bin/dd)
"""
TEXT_SAMPLES = """SELECT ts, tid, thread_name, cpu, timebase, callsite_text(callsite_id)
                  FROM cpu_profile_sample_context JOIN thread USING (utid)"""


@pytest.mark.parametrize(
    "text",
    [
        SCRIPT,
        SCRIPT.rstrip(),
        SCRIPT.replace("\t", "    "),
        SCRIPT.replace("\n\n", "\n"),
        "\ufeff" + SCRIPT.replace("\n", "\r\n"),
        "# ========\n# captured on: Monday\n# ========\n#\n" + SCRIPT,
        "$ perf script\n" + SCRIPT,
    ],
)
def test_perf_script_text(text):
    assert query(text, TEXT_SAMPLES) == [
        (5_250_000_000, 815, "web content", 2, "cpu-clock", "operator+(int) > vfs_read"),
        (5_500_000_123, 9, "dd", 0, "page-faults", "[dd]"),
    ]
    assert query(text, "SELECT name FROM stack_profile_mapping") == [
        ("[kernel.kallsyms]",),
        ("/usr/bin/web (deleted)",),
        ("/bin/dd",),
    ]


def test_perf_script_text_without_call_graphs_or_times():
    flat = "      dd  9  1.500000:  250000 cycles:u:   7f01 memcpy+0x3 (/lib/libc.so)\n"
    assert query(flat, TEXT_SAMPLES) == [(1_500_000_000, 9, "dd", None, "cycles:u", "memcpy")]
    untimed = "node 5/6 100 cpu-clock:\n\t7f01 run (/bin/node)\n"
    assert query(untimed, TEXT_SAMPLES) == [(0, 6, "node", None, "cpu-clock", "run")]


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
    assert query(report, "SELECT pid, cpu_pct FROM cpu_profile_by_process") == [(10, 100)]
    assert query(report, PROBLEMS) == [("simpleperf_missing_file_mapping", 1)]
