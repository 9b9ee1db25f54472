"""Several connections and threads on one file, interrupts, and progress on a terminal."""

import os
import pty
import random
import subprocess
import time

import pytest
from shell import EXTENSION, SQLITE3, environment, load, needs_posix, python, query, rows, save
from traces.chrome_json import complete, document
from traces.profiles import CPU_CLOCK, Profiler
from traces.proto import message, trace
from traces.sample_android import launch

ENDLESS = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def test_threads_share_one_load_and_its_lazy_parts():
    lines = python(
        f"""
        keeper = connect()
        keeper.execute("SELECT perfetto_load(?)", [{str(save(launch()))!r}])
        answers = []
        def work():
            db = connect()
            db.execute("SELECT perfetto_load(?)", [{str(save(launch()))!r}])
            answers.append(tuple(db.execute(select).fetchone() for select in [
                "SELECT count(*), sum(dur) FROM android_startup_opinionated_breakdown",
                "SELECT count(*) FROM slice a JOIN slice b USING (name, stack_id)",
                "SELECT count(*) FROM slice s, descendant_slice(s.id)",
                "SELECT count(DISTINCT key) FROM args"]))
            db.close()
        threads = [threading.Thread(target=work) for _ in range(8)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(len(answers), len(set(answers)))
        print(*keeper.execute("SELECT origin FROM perfetto_memory WHERE name = 'android_startups'"))
        """
    )
    assert lines == ["8 1", "('computed',)"]


def large_profile():
    """A trace with enough frames for several side jobs, and each sample's stack. Now and then
    a sample spells its stack out, which has to wait for those that are queued."""
    rng, perf = random.Random(1), Profiler()
    packets, samples, stacks = [perf.start_perf(counter_4=CPU_CLOCK)], [], [["main"]]
    for ts in range(1, 16_000):
        stack = rng.choice(stacks)[:60] + [f"f{rng.randrange(300)}" for _ in range(ts % 16)]
        stacks.append(stack)
        if ts % 7000:
            pid = rng.choice([10, 20])
            packets.append(perf.sample(ts, ";".join(stack), pid=pid, tid=pid))
        else:
            inline = message(frames_1=[message(name_1=name) for name in stack])
            packets.append(perf.packet(ts, stack_sample_135=message(callstack_5=inline)))
        samples.append(stack)
    return trace(*packets), samples


@needs_posix
def test_callsites_from_the_second_thread_are_right_and_numbered_as_on_one_core():
    recording, samples = large_profile()
    found = query(recording, "SELECT callsite_text(callsite_id) FROM stack_sample ORDER BY ts")
    assert found == [(" > ".join(stack),) for stack in samples]
    faults = """
        SELECT count(*) - (SELECT count(*) FROM
                           (SELECT DISTINCT parent_id, frame_id FROM stack_profile_callsite)),
               sum(c.depth != coalesce(p.depth + 1, 0) OR c.id <= coalesce(p.id, -1))
        FROM stack_profile_callsite c LEFT JOIN stack_profile_callsite p ON p.id = c.parent_id"""
    assert query(recording, faults) == [(0, 0)]
    assert (
        python(
            f"""
        import os
        def callsites():
            db = connect()
            db.execute("SELECT perfetto_load(?)", [{str(save(recording))!r}])
            rows = db.execute("SELECT * FROM stack_profile_callsite").fetchall()
            db.close()
            return rows
        on_every_core = callsites()
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(callsites() == on_every_core)
        """
        )
        == ["True"]
    )


@pytest.mark.parametrize("threads", [1, 4])
def test_args_that_several_threads_decode_come_in_order(threads):
    """Some texts are in no two sets, some are in many, and one key is repeated."""
    event = '{"ph":"X","ts":%d,"dur":1,"name":"x","args":{"k%d":"v%d","n":"a","r":0.5,"n":%d}}'
    recording = "[" + ",".join(event % (2 * i, i % 700, i, i) for i in range(5000)) + "]"
    expected = []
    for i in range(5000):
        expected += [(f"args.k{i % 700}", f"v{i}", None, None), ("args.n", None, i, None)]
        expected += [("args.r", None, None, 0.5)]
    setup = f"SELECT perfetto_setting('load_threads', {threads});" + load(recording)
    select = "SELECT key, string_value, int_value, real_value FROM args WHERE key GLOB 'args.*'"
    assert rows(select, setup) == expected


def test_a_changed_file_is_read_again_and_the_old_load_stands(tmp_path):
    versions = [document(complete(name, 0, 1)) for name in ["old", "new"]]
    assert (
        python(
            f"""
        path, connections = {str(tmp_path / "trace")!r}, []
        for data in {versions!r}:
            open(path, "wb").write(data)
            connections.append(connect())
            connections[-1].execute("SELECT perfetto_load(?)", [path])
        open(path, "wb").close()
        print(*(db.execute("SELECT name FROM slice").fetchone()[0] for db in connections))
        """
        )
        == ["old new"]
    )


@pytest.mark.parametrize(
    "statement",
    [
        f"SELECT perfetto_exec('{ENDLESS}')",
        "SELECT * FROM endless",
        pytest.param("SELECT perfetto_load('FOLDER/pipe', 'b')", marks=needs_posix),
        pytest.param(
            "ATTACH 'file:FOLDER/pipe?vfs=perfetto' AS b; SELECT * FROM b.slice", marks=needs_posix
        ),
        f"CREATE VIRTUAL TABLE temp.fleet USING perfetto_batch('TRACE', '{ENDLESS}')",
    ],
    ids=["script", "library", "load", "attach", "batch"],
)
def test_an_interrupt_stops_endless_work(tmp_path, statement):
    (tmp_path / "m.sql").write_text(f"CREATE PERFETTO TABLE endless AS {ENDLESS}")
    os.mkfifo(tmp_path / "pipe")
    path = str(save(document(complete("kept", 0, 1))))
    statement = statement.replace("FOLDER", str(tmp_path)).replace("TRACE", path)
    assert (
        python(
            f"""
        db = connect(check_same_thread=False, uri=True)
        db.execute("SELECT perfetto_add_modules(?)", [{str(tmp_path)!r}])
        db.execute("SELECT perfetto_load(?)", [{path!r}])
        def feed():
            try:
                with open({str(tmp_path / "pipe")!r}, "wb", 0) as pipe:
                    pipe.write(b"[")
                    while True:
                        pipe.write(b'{{"ph":"i","ts":1,"name":"x"}},' * 4000)
            except BrokenPipeError:
                pass
        if "/pipe" in {statement!r}:
            threading.Thread(target=feed, daemon=True).start()
        threading.Timer(0.2, db.interrupt).start()
        try:
            db.executescript({statement!r})
        except sqlite3.OperationalError as error:
            print("interrupted" in str(error) or "unable to open" in str(error))
        print(*db.execute("SELECT name FROM slice"))
        """
        )
        == ["True", "('kept',)"]
    )


def stderr_of_a_slow_load(tmp_path, setup, on_terminal):
    """The load reads a pipe, which is fed for longer than progress waits to appear."""
    os.mkfifo(tmp_path / "pipe")
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    command = [
        SQLITE3,
        "-init",
        os.devnull,
        "-batch",
        ":memory:",
        f".load {EXTENSION}",
        setup,
        f"SELECT perfetto_load('{tmp_path}/pipe')",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=writer, env=environment()):
        with open(tmp_path / "pipe", "wb") as pipe:
            for part in [b"[", b""]:
                pipe.write(part + b'{"ph":"i","ts":1,"tid":1,"name":"x"},' * 20000)
                time.sleep(1.1 if part else 0)
    os.write(writer, b"end")
    output = b""
    while not output.endswith(b"end"):
        output += os.read(reader, 4096)
    return output[:-3]


@needs_posix
def test_progress_is_shown_and_erased_on_a_terminal(tmp_path):
    output = stderr_of_a_slow_load(tmp_path, "SELECT 1", on_terminal=True)
    assert b"Loading: " in output and output.endswith(b" \r")


@needs_posix
def test_no_progress_elsewhere(tmp_path):
    assert stderr_of_a_slow_load(tmp_path, "SELECT 1", on_terminal=False) == b""


@needs_posix
def test_progress_can_be_turned_off(tmp_path):
    off = "SELECT perfetto_setting('progress', FALSE)"
    assert stderr_of_a_slow_load(tmp_path, off, on_terminal=True) == b""
