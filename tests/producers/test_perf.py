"""Recordings that perf makes here and now, against what perf says of them."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from shell import query

SOURCE = Path(__file__).parent / "programs" / "busy.cc"
CLOCK = ("-e", "cpu-clock", "-F", "999")
WARNINGS = "SELECT name FROM trace_warnings WHERE name != 'perf_sampling_throttled'"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not shutil.which("perf") or not shutil.which("g++"):
        pytest.skip("perf and g++ are needed")
    program = tmp_path_factory.mktemp("perf") / "busy"
    flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread"]
    subprocess.run(["g++", *flags, SOURCE, "-o", program], check=True)
    return program


@pytest.fixture(autouse=True)
def folder(built, tmp_path, monkeypatch):
    """Each test has its own copy of the program, and its own build-id cache."""
    shutil.copy(built, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TZ", "UTC")


def perf(*arguments):
    done = subprocess.run(["perf", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def record(*options, argument=(), output="perf.data"):
    command = ["perf", "record", "-o", output, *options, "--", "./busy", *argument]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        pytest.skip(f"perf cannot record {' '.join(options)}: {done.stderr.decode()[:200]}")
    if output == "-":
        Path("perf.data").write_bytes(done.stdout)
    return Path("perf.data").resolve()


def printed(*options):
    """Each sample that perf script prints: its time, thread, period and symbols, leaf first."""
    text = perf("script", "--ns", "--no-demangle", "-F", "tid,time,period,ip,sym", *options)
    samples = []
    for line in text.splitlines():
        if heading := re.match(r" *(\d+) +(\d+)\.(\d{9}): +(\d+)(.*)", line):
            tid, seconds, ns, period, line = heading.groups()
            samples.append((int(seconds + ns), int(tid), int(period), []))
        if line.strip():
            samples[-1][3].append(line.split(None, 1)[1].split("@")[0])
    return sorted(samples)


def loaded(recording):
    stacks = {None: []}
    for callsite, parent, name in query(
        recording,
        """SELECT c.id, parent_id, name FROM stack_profile_callsite c
           JOIN stack_profile_frame f ON f.id = frame_id ORDER BY c.id""",
    ):
        stacks[callsite] = [name.split("@")[0] or "[unknown]", *stacks[parent]]
    samples = query(
        recording,
        """SELECT ts, tid, weight, callsite_id
           FROM _sample JOIN thread USING (utid)""",
    )
    return sorted((ts, tid, period, stacks[callsite]) for ts, tid, period, callsite in samples)


def assert_same(actual, expected):
    """perf names no code in the vDSO without its cache. It also looks up the address that a call
    returns to, which after a function's last instruction is in the next."""
    assert [(*s[:3], len(s[3])) for s in actual] == [(*s[:3], len(s[3])) for s in expected]
    pairs = [
        (depth, ours, its)
        for a, b in zip(actual, expected)
        for depth, (ours, its) in enumerate(zip(a[3], b[3]))
        if its not in ("[unknown]", "_dl_start_user")
    ]
    unlike = [pair for pair in pairs if pair[1] != pair[2]]
    assert pairs and all(depth for depth, *_ in unlike) and len(unlike) < len(pairs) / 20, unlike


@pytest.mark.parametrize(
    "options",
    [
        ("-N", *CLOCK),
        ("-N", "-g", *CLOCK),
        ("-N", "-z", *CLOCK),
        ("-N", "--buildid-mmap", *CLOCK),
        ("-N", "--threads", *CLOCK),
        ("-N", "--threads", "-z", *CLOCK),
        ("-N", "-g", "-e", "page-faults", "-F", "2000"),
    ],
    ids=" ".join,
)
def test_every_sample_is_as_perf_prints_it(options):
    recording = record(*options)
    expected = printed("--no-inline")
    assert len(expected) > 5
    assert_same(loaded(recording), expected)
    assert query(recording, WARNINGS) == []


def test_a_piped_recording_has_names_without_build_ids():
    recording = record(*CLOCK, output="-")
    assert_same(loaded(recording), printed())
    os.utime("busy")
    problem = query(recording, "SELECT problem FROM symbol_files WHERE name GLOB '*/busy'")
    assert problem[0][0].startswith("No build id was recorded")


def test_shares_are_those_of_perf_report():
    recording = record("-N", "-e", "page-faults", "-F", "2000")
    report = perf("report", "--stdio", "--no-children", "--sort", "sym")
    share = float(re.search(r"([\d.]+)%\s+\[\.\] touch_pages", report)[1])
    select = "SELECT sum(self_pct) FROM cpu_profile_top_functions WHERE name = 'touch_pages'"
    assert query(recording, select)[0][0] == pytest.approx(share, abs=0.01)


def test_threads_have_the_names_that_perf_gives():
    recording = record("-N", *CLOCK)
    lines = perf("script", "-F", "comm,pid,tid").splitlines()
    expected = {
        int(m[3]): (m[1], int(m[2])) for m in map(re.compile(r" *(.*?) +(\d+)/(\d+)").match, lines)
    }
    select = """SELECT DISTINCT tid, t.name, pid FROM perf_sample
                JOIN thread t USING (utid) JOIN process USING (upid)"""
    assert {tid: (name, pid) for tid, name, pid in query(recording, select)} == expected
    assert (
        query(
            recording,
            """SELECT child.name, parent.name, child.end_ts > child.start_ts
           FROM process child JOIN process parent ON parent.upid = child.parent_upid""",
        )
        == [("busy", "busy", 1)]
    )


def test_stack_copies_unwind_as_perf_unwinds_them():
    recording = record("-N", "--call-graph", "dwarf", *CLOCK)
    expected, actual = printed("--no-inline"), loaded(recording)
    assert [sample[:3] for sample in actual] == [sample[:3] for sample in expected]
    # perf loses its way in some stacks of the dynamic linker and of new threads.
    whole = [(ours, its) for ours, its in zip(actual, expected) if "main" in its[3]]
    assert len(whole) > len(expected) / 2
    assert_same(*zip(*whole))
    stacks = [text for text, in query(recording, "SELECT stack FROM cpu_profile_top_stacks")]
    assert any(s.endswith("main > inlined_step > void shop::spin<long>(long)") for s in stacks)


def test_a_stack_deeper_than_its_copy_is_a_warning():
    recording = record("-N", "--call-graph", "dwarf,4096", *CLOCK, argument=["deep"])
    assert ("perf_stacks_too_deep",) in query(recording, WARNINGS)
    commonest = "SELECT unwind_error FROM perf_sample GROUP BY 1 ORDER BY count(*) DESC"
    assert query(recording, commonest)[0] == ("memory_invalid",)


def test_lines_and_inlined_calls_are_those_of_addr2line():
    recording = record("-N", "-g", *CLOCK)
    ours = {}
    for offset, name, file, line in query(
        recording,
        """SELECT rel_pc, s.name, source_file, line_number
           FROM (SELECT DISTINCT rel_pc, symbol_set_id FROM stack_profile_frame f
                 JOIN stack_profile_mapping m ON m.id = mapping WHERE m.name GLOB '*/busy')
           JOIN stack_profile_symbol s USING (symbol_set_id) ORDER BY s.id""",
    ):
        ours.setdefault(offset, []).extend([name, f"{file}:{line}"])
    assert any("inlined_step" in calls for calls in ours.values())
    for offset, calls in ours.items():
        command = ["addr2line", "-fie", "busy", hex(offset)]
        text = subprocess.run(command, capture_output=True, text=True).stdout
        its = [line.split(" (")[0] for line in text.splitlines()]
        # addr2line gives the outer function's name for an inlined one that has no mangled name.
        assert calls[1:] == its[1:]


def test_the_cache_names_a_binary_that_is_gone():
    recording = record(*CLOCK)
    expected = printed()
    os.remove("busy")
    assert_same(loaded(recording), expected)


def test_jit_code_is_named_by_its_map():
    recording = record("-N", *CLOCK, argument=["jit"])
    expected = printed()
    try:
        assert_same(loaded(recording), expected)
    finally:
        os.remove(f"/tmp/perf-{expected[0][1]}.map")
    assert any(stack == ["JS:*made code app.js:3"] for *_, stack in expected)


def test_switch_records_are_sched_rows():
    recording = record("-N", "--switch-events", "--sample-cpu", *CLOCK)
    text = perf("script", "--ns", "--show-switch-events", "--show-task-events")
    since, expected = {}, []
    for tid, cpu, seconds, ns, what in re.findall(
        r"(\d+) \[(\d+)\] +(\d+)\.(\d+): PERF_RECORD_(SWITCH.*|EXIT|COMM exec)", text
    ):
        ts = int(seconds + ns)
        if "IN" in what or "exec" in what:
            since[tid] = ts, int(cpu)
        elif tid in since:
            start, cpu = since.pop(tid)
            state = "X" if what == "EXIT" else "R" if "preempt" in what else "S"
            expected.append((start, ts - start, cpu, int(tid), state))
    assert len(expected) > 5
    rows = "SELECT ts, dur, cpu, tid, end_state FROM sched JOIN thread USING (utid) ORDER BY ts"
    assert query(recording, rows) == sorted(expected)
    Path("script").write_text(text)
    assert query(Path("script").resolve(), rows) == sorted(expected)


def test_tracepoints_have_the_fields_that_perf_prints():
    recording = record("-N", "-e", "sched:sched_switch,syscalls:sys_enter_mmap")
    text = perf("script", "--ns")
    switches = re.findall(r"(\d+)\.(\d+): +sched:sched_switch: prev_comm=(.*) prev_pid=(\d+)", text)
    assert switches
    assert (
        query(
            recording,
            """SELECT ts, extract_arg(arg_set_id, 'prev_comm'), extract_arg(arg_set_id, 'prev_pid')
           FROM ftrace_event WHERE name = 'sched_switch'""",
        )
        == [(int(seconds + ns), name, int(tid)) for seconds, ns, name, tid in switches]
    )
    sizes = "SELECT extract_arg(arg_set_id, 'len') FROM ftrace_event WHERE name = 'sys_enter_mmap'"
    assert query(recording, sizes) == [(int(n, 16),) for n in re.findall(r"len: (0x\w+)", text)]
    assert query(recording, WARNINGS) == [("perf_switches_of_some_threads",)]


def test_the_recordings_clock_gives_the_time_of_day():
    recording = record("-N", "-k", "monotonic_raw", *CLOCK)
    first = perf("script", "--ns", "-F", "tod").splitlines()[0].strip()
    select = "SELECT abs_time_str(min(ts)) FROM perf_sample"
    assert query(recording, select) == [(first.replace(" ", "T"),)]


FIELD_LISTS = """
    +pid +misc +srcline +tod +cpu -comm -time -event -period -dso -tid -time,-event
    ip ip,sym ip,sym,dso comm,ip,sym tid,ip,sym period,ip,sym event,ip,sym time,ip,sym
    comm,tod,ip,sym comm,tid,cpu,misc,ip,sym,dso comm,period,ip,sym,symoff
    comm,tid,time,period,event
""".split()


@pytest.mark.parametrize("graphs", [(), ("-g",)], ids=["flat", "graphs"])
def test_perf_script_reads_alike_with_any_fields(graphs):
    record("-N", "-k", "monotonic", "--sample-cpu", *graphs, "-e", "cpu-clock", "-F", "300")
    samples = printed("--no-inline")
    stacks = Counter(" > ".join(reversed(stack)) for *_, stack in samples)
    select = """SELECT callsite_text(callsite_id), tid, weight
                FROM _sample JOIN thread USING (utid)"""
    for fields in FIELD_LISTS:
        text = perf("script", "--no-demangle", "--no-inline", "-F", fields)
        Path("script").write_text(text.replace("_ZN", "ZN").replace("@", "_"))
        rows = query(Path("script").resolve(), select)
        assert len(rows) == len(samples), fields
        given = (
            fields.split(",") if fields[0] not in "+-" else {"sym", "tid", "period"} - {fields[1:]}
        )
        if "sym" in given:
            named = Counter(re.sub(r"\[[^]]*\]", "[unknown]", row[0]) for row in rows)
            assert sorted(named.values()) == sorted(stacks.values()), fields
        if "tid" in given:
            assert Counter(row[1] for row in rows) == Counter(s[1] for s in samples), fields
        if "period" in given:
            assert sum(row[2] for row in rows) == sum(s[2] for s in samples), fields
        assert query(Path("script").resolve(), WARNINGS) == [], fields
