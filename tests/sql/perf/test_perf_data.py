"""perf.data: its framing, records and features."""

import struct

import pytest
from shell import SqlError, query
from traces import perf_data as perf
from traces.perf_data import KERNEL, KERNEL_MARK, USER_MARK, Event, perf_file, perf_pipe, sized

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
        ("/bin/server", 0x120, build_id),  # the call before a return address
        ("/bin/server", 0x121, build_id),  # where the kernel was entered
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


def test_a_child_has_the_mappings_that_its_parent_had():
    records = [
        *RECORDS[:3],
        CLOCK.fork(10, 20, 20, 10, parent_pid=10),
        CLOCK.mmap(11, 10, 0x1000, 0x1000, "/parents/later"),
        CLOCK.mmap(12, 20, 0x5000, 0x1000, "/childs/own"),
        CLOCK.fork(13, 30, 30, 20, parent_pid=20),
        *(CLOCK.sample(pid, [0x5010, 0x1010], pid, pid) for pid in (20, 30)),
        CLOCK.sample(40, [0x5010, 0x1010]),
    ]
    assert (
        query(
            perf_file([CLOCK], records),
            """SELECT p.pid, p.name, p.start_ts, parent.pid, callsite_text(callsite_id)
           FROM perf_sample JOIN thread USING (utid) JOIN process p USING (upid)
           LEFT JOIN process parent ON parent.upid = p.parent_upid ORDER BY ts""",
        )
        == [
            (20, "server", 10, 10, "[server] > [own]"),
            (30, "server", 13, 20, "[server] > [own]"),
            (10, "server", None, None, "[later] > [unknown]"),
        ]
    )


def test_a_pid_that_is_used_again_is_another_process():
    records = [
        CLOCK.comm(1, 10, 10, "make"),
        CLOCK.fork(2, 20, 20, 10, parent_pid=10),
        CLOCK.comm(3, 20, 20, "cc"),
        CLOCK.exit(4, 20, 20),
        CLOCK.sample(5, [1], 20, 20),
        CLOCK.fork(6, 20, 20, 10, parent_pid=10),
        CLOCK.sample(7, [1], 20, 20),
    ]
    select = """SELECT p.name, p.start_ts, p.end_ts FROM perf_sample
                JOIN thread USING (utid) JOIN process p USING (upid)"""
    assert query(perf_file([CLOCK], records), select) == [("cc", 2, 4), ("make", 6, None)]


def test_a_sample_counts_for_its_period():
    small, large = Event(type=0, period=10), Event(type=0, period=90)
    records = [*RECORDS[:3], small.sample(1, [0x1010]), large.sample(2, [0x9999])]
    assert query(
        perf_file([small], records), "SELECT name, self_pct FROM cpu_profile_top_functions"
    ) == [("[unknown]", 90), ("[server]", 10)]


def test_switches_of_whole_cpus():
    records = [
        CLOCK.switch(10, 7, cpu=1),
        CLOCK.switch(20, 7, cpu=1, out=True, preempted=True),
        CLOCK.switch(21, 0, cpu=1),
        CLOCK.switch(25, 0, cpu=0),
        CLOCK.switch(30, 0, cpu=1, out=True),
        CLOCK.switch(31, 7, cpu=1),
        CLOCK.switch(40, -1, cpu=1, out=True),
    ]
    recording = perf_file([CLOCK], records)
    assert (
        query(
            recording,
            """SELECT ts, dur, cpu, tid, is_idle, end_state
           FROM sched JOIN thread USING (utid) ORDER BY ts""",
        )
        == [
            (10, 10, 1, 7, 0, "R"),
            (21, 9, 1, 0, 1, "S"),
            (25, -1, 0, 0, 1, None),
            (31, 9, 1, 7, 0, "X"),
        ]
    )
    assert query(recording, "SELECT ts, state FROM thread_state") == [
        (10, "Running"),
        (20, "R"),
        (31, "Running"),
        (40, "X"),
    ]


@pytest.mark.parametrize("write", [perf_file, perf_pipe])
def test_tracepoints_of_whole_cpus(write):
    fields = CLOCK.fields | perf.RAW
    switch, opened = Event(1, 2, 300, 1, fields), Event(2, 2, 301, 1, fields)
    task = [("char {}_comm[16]", 16), ("pid_t {}_pid", 4), ("int {}_prio", 4)]
    layout = [(d.format("prev"), n) for d, n in task] + [("long prev_state", 8)]
    formats = {
        300: ("sched_switch", layout + [(d.format("next"), n) for d, n in task]),
        301: ("opened", [("__data_loc char[] path", 4), ("short result", 2), ("u8 key[2]", 2)]),
    }

    def switched(ts, before, state, after):
        raw = struct.pack("<16siiq16sii", b"t%d" % before, before, 120, state, b"", after, 100)
        return switch.sample(ts, [1], before, before, cpu=1, raw=raw)

    records = [
        switched(10, 0, 0, 7),
        opened.sample(15, [1], 7, 7, cpu=1, raw=struct.pack("<HHh", 16, 4, -2) + b"\x01\xab/ab\0"),
        switched(20, 7, 2, 8),
        switched(30, 8, 256, 0),
    ]
    features = {perf.OS_RELEASE: sized(perf.padded("6.1.0")), 1: perf.tracing_data(formats)}
    recording = write([switch, opened], records, features)
    assert (
        query(
            recording,
            """SELECT ts, dur, tid, priority, end_state
           FROM sched JOIN thread USING (utid) ORDER BY ts""",
        )
        == [(10, 10, 7, 100, "D"), (20, 10, 8, 100, "R+"), (30, -1, 0, 100, None)]
    )
    assert (
        query(
            recording,
            """SELECT key, display_value FROM ftrace_event JOIN args USING (arg_set_id)
           WHERE name = 'opened' ORDER BY key""",
        )
        == [("key", "01ab"), ("path", "/ab"), ("result", "-2")]
    )
    assert query(recording, PROBLEMS) == []


def test_a_user_stack_may_come_later():
    deferred = 2**64 - 640
    records = [
        *RECORDS[:3],
        CLOCK.sample(5, [KERNEL_MARK, KERNEL_START, deferred, 77], mode=KERNEL),
        CLOCK.stamped(22, perf.words(77, 2, 0x1010, 0x1021), 6, pid=10),
    ]
    assert query(
        perf_file([CLOCK], records), "SELECT callsite_text(callsite_id) FROM perf_sample"
    ) == [("[server] > [server] > [kernel.kallsyms]",)]


def test_the_processors_record_of_calls_is_the_user_stack():
    event = Event(fields=CLOCK.fields | perf.BRANCHES, branch_options=1 << 11)
    calls = perf.words(2, 0x1020, 0x1000, 0, 0x1030, 0x1018, 0)
    recording = perf_file(
        [event], [*RECORDS[:3], event.sample(5, [USER_MARK, 0x1010, 9], tail=calls)]
    )
    select = """SELECT rel_pc FROM stack_profile_callsite
                JOIN stack_profile_frame f ON f.id = frame_id ORDER BY depth"""
    assert query(recording, select) == [(0x130,), (0x120,), (0x110,)]
    assert query(recording, PROBLEMS) == []


def test_a_bpf_program_is_named_while_it_is_loaded():
    def symbol(ts, is_removed):
        body = struct.pack("<QIHH", 2**64 - 2**20, 0x100, 1, is_removed) + perf.padded(
            "bpf_prog_x"
        )
        return CLOCK.stamped(17, body, ts)

    first, second = (CLOCK.sample(ts, [2**64 - 2**20 + 8], mode=KERNEL) for ts in (2, 4))
    recording = perf_file([CLOCK], [symbol(1, 0), first, symbol(3, 1), second])
    assert [row[3] for row in query(recording, SAMPLES)] == ["bpf_prog_x", "[unknown]"]


def test_what_is_lost_or_not_read_is_a_warning():
    event = Event(fields=CLOCK.fields | perf.BRANCHES)
    records = [
        event.sample(1, [1], tail=perf.words(0)),
        event.stamped(13, perf.words(6), 2),
        event.stamped(5, perf.words(3, 1, 1), 3),
        perf.record(71, perf.words(16, 0, 0, 0, 0)) + bytes(16),
        perf.record(68, b""),
        perf.record(999, b""),
    ]
    recording = perf_file([event], records, {24: perf.words(1)})
    assert sorted(query(recording, "SELECT name, amount FROM trace_warnings")) == [
        ("perf_data_unread:hardware traces", 1),
        ("perf_data_unread:records of unknown types", 1),
        ("perf_data_unread:samples' branches", 1),
        ("perf_samples_lost", 6),
        ("perf_sampling_throttled", 1),
        ("perf_thread_files_missing", 1),
    ]


def test_a_folder_of_one_file_for_each_thread(tmp_path):
    (tmp_path / "data").write_bytes(perf_file([CLOCK], RECORDS[:3], {24: perf.words(1)}))
    (tmp_path / "data.0").write_bytes(RECORDS[3])
    (tmp_path / "data.1").write_bytes(b"".join(perf.compressed(RECORDS[4:])))
    assert query(tmp_path, SAMPLES) == EXPECTED
    assert query(tmp_path, PROBLEMS) == []


def test_the_recordings_clock_gives_the_time_of_day():
    boot_time = 7
    event = Event(clock=boot_time)
    clock = struct.pack("<IIQQ", 1, boot_time, 86_400 * 10**9, 100)
    recording = perf_file([event], [event.sample(105, [1])], {29: clock})
    assert query(recording, "SELECT abs_time_str(ts) FROM perf_sample") == [
        ("1970-01-02T00:00:00.000000005",)
    ]
    assert query(recording, "SELECT extract_metadata('trace_time_clock_id')") == [(6,)]
