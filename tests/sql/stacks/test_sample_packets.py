"""The samples, symbols and deobfuscation maps of Perfetto traces."""

import pytest
from shell import SqlError, query, script
from traces.ftrace import process_tree
from traces.profiles import (
    BUILD_ID,
    CPU_CLOCK,
    CYCLES,
    INSTRUCTIONS,
    PAGE_FAULTS,
    Profiler,
    perf_samples,
)
from traces.proto import message, packed, packet, trace

TREE = "SELECT name, self_count, cumulative_count FROM {} ORDER BY name"


def test_perf_samples_and_their_counters():
    perf = Profiler()
    recording = trace(
        perf.start_perf([INSTRUCTIONS], counter_4=CYCLES),
        perf.sample(10, "main;read@/kernel", cpu=1, timebase_count_6=100, followers_7=[250]),
        perf.sample(20, None, cpu=1, timebase_count_6=200, unwind_error_16=8),
        perf.packet(30, perf_sample_66=message(cpu_1=1, records_lost_17=4)),
    )
    assert query(
        recording,
        "SELECT ts, cpu, cpu_mode, callsite_text(callsite_id), unwind_error FROM perf_sample",
    ) == [(10, 1, "kernel", "main > read", None), (20, 1, "user", None, "invalid_elf")]
    assert (
        query(
            recording,
            """SELECT sample_id, name, is_timebase, counter_value FROM
               linux_perf_sample_with_counters
           JOIN perf_counter_track t ON t.id = track_id ORDER BY 1, 2""",
        )
        == [(0, "cpu-cycles", 1, 100), (0, "instructions", 0, 250), (1, "cpu-cycles", 1, 200)]
    )
    lost = "SELECT idx, value FROM stats WHERE name = 'perf_cpu_lost_records'"
    assert query(recording, lost) == [(1, 4)]


def test_only_samples_of_execution_are_cpu_profiling():
    timer, faults = Profiler(2), Profiler(3)
    recording = trace(
        timer.start_perf(counter_4=CPU_CLOCK),
        faults.start_perf(counter_4=PAGE_FAULTS),
        timer.sample(10, "main;spin"),
        faults.sample(20, "main;touch"),
        timer.sample(30, None),
    )
    assert query(recording, "SELECT ts, source FROM cpu_profiling_samples") == [(10, "linux.perf")]
    units = "SELECT timebase_unit FROM stack_sample_session"
    assert query(recording, units) == [("ns",), ("count",)]
    assert query(recording, TREE.format("cpu_profiling_summary_tree")) == [
        ("main", 0, 1),
        ("spin", 1, 1),
    ]
    assert query(recording, TREE.format("linux_perf_samples_summary_tree")) == [
        ("main", 0, 2),
        ("spin", 1, 1),
        ("touch", 1, 1),
    ]


def test_the_usual_gap_holds_for_samples_before_and_after_it_is_measured():
    perf = Profiler()
    times = [1000 * i for i in range(300)] + [300_000 + 5000 * i for i in range(400)]
    recording = trace(*(perf.sample(ts, None, timebase_count_6=ts) for ts in times))
    assert query(recording, "SELECT cpu_dur, count(*) FROM _sample GROUP BY 1") == [(1000, 700)]


def test_a_stack_that_was_never_interned_is_counted():
    recording = trace(packet(10, perf_sample_66=message(pid_2=1, tid_3=1, stack_4=9)))
    assert query(recording, "SELECT callsite_id FROM perf_sample") == [(None,)]
    counted = "SELECT value FROM stats WHERE name = 'stackprofile_invalid_callstack_id'"
    assert query(recording, counted) == [(1,)]


def test_packed_empty_and_broken_stacks():
    perf = Profiler()
    main, work = perf.frame("main"), perf.frame("work")
    frames = [packed([main, work]), [], [main, 99, work], [main, packed([work, work])]]
    stacks = [message(iid_1=iid, frames_2=ids) for iid, ids in enumerate(frames, 1)]
    recording = trace(
        perf.start_perf(counter_4=CPU_CLOCK),
        perf.packet(1),
        packet(2, perf.sequence, interned_data_12=message(callstacks_7=stacks)),
        *(perf.packet(10, perf_sample_66=message(tid_3=1, stack_4=iid)) for iid in [1, 2, 3, 4, 1]),
    )
    assert query(recording, "SELECT callsite_text(callsite_id) FROM perf_sample") == [
        ("main > work",),
        (None,),
        (None,),
        ("main > work > work",),
        ("main > work",),
    ]
    counted = "SELECT name, value FROM stats WHERE name GLOB 'stackprofile*' AND value ORDER BY 1"
    assert query(recording, counted) == [
        ("stackprofile_empty_callstack", 1),
        ("stackprofile_invalid_frame_id", 1),
    ]


def test_chromes_samples_follow_the_threads_time():
    chrome = Profiler()
    stacks = [chrome.stack("main"), chrome.stack("main;paint")]
    recording = trace(
        chrome.start(),
        chrome.packet(0, thread_descriptor_44=message(pid_1=5, tid_2=6, reference_us_6=100)),
        chrome.packet(0, profile_54=message(stacks_1=stacks, deltas_2=[1, 2], priority_3=3)),
    )
    assert (
        query(
            recording,
            """SELECT ts, tid, process_priority, callsite_text(callsite_id)
           FROM cpu_profile_stack_sample JOIN thread USING (utid)""",
        )
        == [(101_000, 6, 3, "main"), (103_000, 6, 3, "main > paint")]
    )


def test_stack_samples_with_contexts_and_counters():
    writer = Profiler()
    defaults = message(
        source_1="python",
        timebase_2=message(name_2="wall", unit_3=1),
        followers_3=message(name_2="allocated", unit_3=4),
    )
    fibers = [message(iid_1=1, name_2="pool"), message(iid_1=2, name_2="w", kind_3="fiber", up_4=1)]
    sample = message(
        task_1=message(pid_2=5, tid_3=6, async_4=2),
        execution_3=message(cpu_2=3, mode_3=2),
        callstack_5=message(frames_1=[message(name_1="main"), message(name_1="run")]),
        weight_11=40,
        follower_weights_14=[64],
    )
    recording = trace(
        writer.start(stack_sample_100=defaults),
        packet(10, 2, interned_data_12=message(async_51=fibers), stack_sample_135=sample),
    )
    assert (
        query(
            recording,
            """SELECT source, callsite_text(callsite_id), tid, ucpu, cpu_mode, a.kind, parent.name
           FROM stack_sample s
           JOIN stack_sample_task_context t ON t.id = s.task_context_id
           JOIN stack_sample_execution_context e ON e.id = s.execution_context_id
           JOIN stack_sample_async_context a ON a.id = t.async_context_id
           JOIN stack_sample_async_context parent ON parent.id = a.parent_id
           JOIN thread USING (utid)""",
        )
        == [("python", "main > run", 6, 3, "kernel", "fiber", "pool")]
    )
    assert (
        query(
            recording,
            """SELECT name, unit, is_timebase, value FROM stack_sample_counter
           JOIN stack_sample_counter_track t ON t.id = track_id ORDER BY 1""",
        )
        == [("allocated", "bytes", 0, 64), ("wall", "ns", 1, 40)]
    )


def symbols(address, *names):
    lines = [message(name_1=name, file_2="app.c", line_3=7) for name in names]
    found = message(address_1=address, lines_2=lines)
    return packet(module_symbols_61=message(path_1="/app", build_id_2=BUILD_ID, addresses_3=found))


INLINED = trace(*perf_samples("main;", "main;", "main"), symbols(2, "peek", "_Z5parsev"))


def test_symbols_spell_out_inlined_calls():
    assert query(INLINED, TREE.format("linux_perf_samples_summary_tree")) == [
        ("main", 1, 3),
        ("parse()", 0, 2),
        ("peek", 2, 2),
    ]
    candidates = "SELECT module, build_id, rel_pc FROM _stacks_symbolization_candidates"
    assert query(INLINED, candidates) == [("/app", "abcd", 1)]


def test_callstack_macros():
    assert (
        script(
            INLINED,
            """INCLUDE PERFETTO MODULE callstacks.stack_profile;
           CREATE PERFETTO TABLE calls AS
           SELECT * FROM _callstacks_for_callsites!((SELECT callsite_id FROM perf_sample));
           SELECT c.name, p.name, c.line_number, c.self_count, cumulative_count FROM calls c
           JOIN _callstacks_self_to_cumulative!(calls) USING (id)
           LEFT JOIN calls p ON p.id = c.parent_id ORDER BY 1""",
        )
        == [("main", None, None, 1, 3), ("parse()", "main", 7, 0, 2), ("peek", "parse()", 7, 2, 2)]
    )
    assert (
        script(
            INLINED,
            """SELECT name, self_value FROM _callstacks_for_callsites_weighted!(
             (SELECT callsite_id, 2.5 AS value FROM perf_sample)) ORDER BY 1""",
        )
        == [("main", 2.5), ("parse()", 0), ("peek", 5)]
    )
    assert (
        script(
            INLINED,
            """SELECT name, is_leaf_function_in_callsite_frame
           FROM _callstacks_for_stack_profile_samples!(perf_sample) ORDER BY 1""",
        )
        == [("main", 1), ("parse()", 0), ("peek", 1)]
    )


def test_deobfuscation_of_frames():
    def method(short, real, first=None, last=None):
        return message(short_1=short, real_2=real, first_3=first, last_4=last, source_5=first)

    methods = [
        method("a", "open"),
        method("b", "read", 1, 5),
        method("b", "write", 6, 9),
        method("c", "com.Util.peek", 1, 5),
        method("c", "parse", 1, 5),
        method("c", "skip", 6, 9),
    ]
    classes = message(short_1="x", real_2="com.File", methods_4=methods)
    perf = Profiler(binary="/data/app/~~q==/com.app-r==/base.apk")
    perf.frame("x.c", line_6=3)
    stacks = ["x.a", "x.b", "x.c", "x.a@/memfd:jit-cache", "x.a@/data/app/com.other-1/base.apk"]
    recording = trace(
        process_tree(0, [(10, 1, "com.app")]),
        perf.start(),
        *(perf.sample(ts, stack) for ts, stack in enumerate(stacks, 1)),
        packet(deobfuscation_64=message(package_1="com.app", classes_3=classes)),
    )
    assert query(recording, "SELECT callsite_text(callsite_id) FROM perf_sample") == [
        ("com.File.open",),
        ("com.File.read | com.File.write",),
        ("com.File.parse > com.Util.peek",),
        ("com.File.open",),
        ("x.a",),
    ]


def test_annotated_callstack():
    frames = {
        "start@/lib/libart.so": None,
        "Main.run@/app/base.odex": "aot",
        "nterp_helper@/lib/libart.so": "common-frame-interp",
        "Main.step@/app/base.apk": "interp",
        "Main.hot@/memfd:jit-cache": "jit",
        "art_jni_trampoline@/boot.oat": "common-frame",
        "Native_gc@/lib/libart.so": None,
        "Collect@/lib/libart.so": "common-frame",
    }
    recording = trace(*perf_samples(";".join(frames)))
    assert (
        query(
            recording,
            """SELECT annotation FROM perf_sample, experimental_annotated_callstack(callsite_id)
           ORDER BY depth""",
        )
        == [(annotation,) for annotation in frames.values()]
    )
    with pytest.raises(SqlError, match="not an id in stack_profile_callsite"):
        query(recording, "SELECT * FROM experimental_annotated_callstack(99)")
