"""Archives, folders and lists of paths: several files on one timeline."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest
from shell import error, load, needs_posix, python, query, quote, rows, save
from traces import ftrace
from traces import track_events as te
from traces.chrome_json import complete, document
from traces.proto import message, packet, trace

REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6
SLICES = "SELECT name, ts FROM slice ORDER BY name"
ON_MACHINES = """SELECT s.name, s.ts, m.name FROM slice s JOIN track t ON t.id = s.track_id
                 JOIN machine m ON m.id = t.machine_id ORDER BY 1"""
WARNINGS = "SELECT name FROM trace_warnings ORDER BY 1"


def encoded(data):
    return data.encode() if isinstance(data, str) else data


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(encoded(data))
            archive.addfile(entry, io.BytesIO(encoded(data)))
    return out.getvalue()


def clocks(readings, **fields):
    listed = [message(clock_id_1=clock, timestamp_2=ns) for clock, ns in readings.items()]
    return packet(clock_snapshot_6=message(clocks_1=listed), **fields)


def recording(name, ts, readings=None):
    """A Perfetto trace of one instant. Every such file gives its track the same uuid."""
    snapshots = [clocks(readings)] if readings else []
    return trace(*snapshots, te.track(1, f"of {name}"), te.event(ts, te.INSTANT, 1, name))


def events(name, ts_us):
    return document(complete(name, ts_us, 1))


def manifest(**body):
    return json.dumps({"perfetto_manifest": {"version": 1, **body}})


def on(path, machine, **more):
    return {"path": path, "machine": {"name": machine}, **more}


TWO = {"a.pftrace": recording("a", 10), "deep/b.gz": gzip.compress(recording("b", 20), mtime=0)}


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        tarred,
        lambda files: gzip.compress(tarred(files), mtime=0),
        lambda files: lzma.compress(tarred(files)),
        lambda files: bz2.compress(tarred(files)),
        lambda files: zipped({"inner.tar": tarred(files)}),
    ],
    ids=["zip", "tar", "tar.gz", "tar.xz", "tar.bz2", "nested"],
)
def test_each_member_keeps_its_own_tracks_and_sequences(pack):
    assert query(
        pack(TWO), "SELECT s.name, ts, t.name FROM slice s JOIN track t ON t.id = track_id"
    ) == [("a", 10, "of a"), ("b", 20, "of b")]
    assert query(pack(TWO), WARNINGS) == []


def test_one_trace_in_xz():
    assert query(lzma.compress(recording("a", 10)), SLICES) == [("a", 10)]


def test_a_folder_and_a_list(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/round").symlink_to(tmp_path)
    for name, data in {**TWO, "README": b"count 3\n", ".hidden": recording("c", 5)}.items():
        (tmp_path / name).write_bytes(data)
    assert query(tmp_path, SLICES) == [("a", 10), ("b", 20)]
    assert query(tmp_path, "SELECT name, trace_type FROM trace_file WHERE parent_id = 0") == [
        ("README", None),
        ("a.pftrace", "proto"),
        ("deep/b.gz", "proto"),
    ]
    paths = [str(tmp_path / name) for name in TWO]
    assert rows(SLICES, f"SELECT perfetto_load({quote(json.dumps(paths))});") == [
        ("a", 10),
        ("b", 20),
    ]
    assert "in 'absent'" in error(f"SELECT perfetto_load({quote(json.dumps([*paths, 'absent']))});")


@needs_posix
def test_a_path_in_a_list_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a").write_bytes(recording("a", 10))
    assert rows(SLICES, "SELECT perfetto_load(json_array('~/a'));") == [("a", 10)]


def test_what_is_no_trace_is_listed_and_skipped(tmp_path):
    outside = tmp_path / "outside"
    name = outside.as_posix()
    broken = '{"traceEvents": 5, "x": '
    data = zipped({name: "notes", "__MACOSX/._a": "x", "bad.gz": b"\x1f\x8b\x08", **TWO})
    assert query(data, "SELECT name, error IS NULL FROM trace_file WHERE id > 0") == [
        (name, 0),
        ("__MACOSX/._a", 0),
        ("bad.gz", 0),
        ("a.pftrace", 1),
        ("deep/b.gz", 1),
    ]
    assert not outside.exists()
    assert query(zipped({"bad.json": broken, **TWO}), SLICES) == [("a", 10), ("b", 20)]
    assert query(zipped({"bad.json": broken, **TWO}), WARNINGS)
    assert "holds no trace" in error(load(zipped({"notes.txt": "notes"})))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_cut_archive_keeps_what_came_before(pack):
    long = trace(*(te.event(ts * 7919 % 100003, te.INSTANT, 1, f"n{ts}") for ts in range(20000)))
    data = pack({"a": recording("a", 10), "long": long})
    cut = data[: len(data) // 2]
    assert query(cut, "SELECT ts FROM slice WHERE name = 'a'") == [(10,)]
    assert ("trace_truncated",) in query(cut, WARNINGS)


def test_the_limits_hold_for_the_archive_as_a_whole(tmp_path):
    data = recording("a", 10)
    for _ in range(9):
        data = zipped({"inner": data})
    assert "8 levels deep" in error(load(zipped({"a": recording("a", 10), "deep": data})))
    bomb = tmp_path / "bomb"
    zeros = zipped({"zeros": bytes(20 << 20)})
    bomb.write_bytes(zipped({"a": recording("a", 10), **{f"{n}": zeros for n in range(30)}}))
    assert "more than 500 times its size" in error(load(bomb))


SYSTRACE = """# tracer: nop
 app-7 (7) [000] ...1 1.000000: tracing_mark_write: B|7|before
 app-7 (7) [000] ...1 1.000001: tracing_mark_write: E|7
 app-7 (7) [000] ...1 3.000000: tracing_mark_write: B|7|after
"""


def test_text_follows_the_snapshots_of_a_later_file_across_a_suspend():
    second = 10**9
    system = trace(
        clocks({BOOTTIME: 5 * second, MONOTONIC: 0}),
        clocks({BOOTTIME: 17 * second, MONOTONIC: 2 * second}),
    )
    data = zipped({"a.txt": SYSTRACE, "b.pftrace": system})
    assert query(data, SLICES) == [("after", 18 * second), ("before", 6 * second)]
    assert query(data, WARNINGS) == []


def test_machines_meet_by_the_wall_clock():
    data = zipped(
        {
            "p": recording("p", 110, {BOOTTIME: 100, REALTIME: 5000}),
            "w": recording("w", 10, {BOOTTIME: 0, REALTIME: 5200}),
            "late.json": manifest(files=[on("p", "phone"), on("w", "watch")], attributes={"n": 4}),
        }
    )
    assert query(data, ON_MACHINES) == [("p", 110, "phone"), ("w", 310, "watch")]
    assert query(data, "SELECT int_value FROM metadata WHERE name GLOB 'manifest*.n'") == [(4,)]
    assert query(data, WARNINGS) == []


def test_clocks_that_nothing_relates_are_a_warning():
    alike = zipped({"a": events("a", 1), "b": events("b", 5)})
    assert query(alike, SLICES) == [("a", 1000), ("b", 5000)]
    assert query(alike, WARNINGS) == [("clock_sync_assumed",)]
    unlike = zipped({"a": recording("a", 10), "b": SYSTRACE})
    assert query(unlike, SLICES) == [("a", 10)]
    assert query(unlike, WARNINGS) == [("clock_sync_unrelatable_clock_domains",)]


def test_a_manifest_relates_clocks_and_chooses_the_timeline():
    to_phone = {"offset_ns": 500, "sync_to": {"file": "p", "clock": "BOOTTIME"}}
    plan = manifest(
        files=[on("p", "phone"), on("j", "server", clocks=to_phone)],
        trace_time={"clock": "REALTIME", "file": "p"},
    )
    files = {"m": plan, "j": events("j", 2), "p": recording("p", 10, {BOOTTIME: 0, REALTIME: 70})}
    assert query(tarred(files), ON_MACHINES) == [("j", 2570, "server"), ("p", 80, "phone")]


@pytest.mark.parametrize(
    "plan, complaint",
    [
        (manifest(version=2), "version must be 1"),
        (manifest(trace_time={"clock": "SUNDIAL"}), "'SUNDIAL' is no clock"),
        (manifest(files=[{"path": "a", "clocks": {}}]), "needs a sync_to"),
        (manifest(files=[{"path": "a", "clocks": {"sync_to": {"file": "x"}}}]), "'x' is not"),
        (manifest(files=[{"path": "a", "machine": {}}]), "needs a name"),
        (manifest(attributes={"a": []}), "an attribute needs"),
        (manifest()[:-1], "trace manifest"),
    ],
)
def test_a_wrong_manifest_fails_the_load(plan, complaint):
    assert complaint in error(load(zipped({"a": recording("a", 1), "m": plan})))


@needs_posix
def test_a_late_manifest_in_a_pipe_is_an_error(tmp_path):
    path = save(tarred({"a": recording("a", 1), "m": manifest()}))
    [printed] = python(
        f"""
        import os
        pipe = {str(tmp_path / "pipe")!r}
        os.mkfifo(pipe)
        data = open({str(path)!r}, "rb").read()
        threading.Thread(target=lambda: open(pipe, "wb", buffering=0).write(data)).start()
        try:
            connect().execute("SELECT perfetto_load(?)", [pipe])
        except sqlite3.Error as error:
            print(error)
        """
    )
    assert "must come before the traces" in printed


def test_each_rank_of_a_training_run_is_a_machine():
    def rank(number, base_ns):
        head = {"distributedInfo": {"rank": number}, "baseTimeNanoseconds": base_ns}
        step = dict(ph="X", name=f"step {number}", pid=1, tid=1, ts=5, dur=9)
        return json.dumps({**head, "traceEvents": [step]})

    data = zipped({"0.json": rank(0, 10**18), "1.json": rank(1, 10**18 + 300)})
    assert query(data, ON_MACHINES) == [("step 0", 5000, "rank 0"), ("step 1", 5300, "rank 1")]
    assert query(data, WARNINGS) == []


def test_no_thread_runs_between_two_recordings():
    def switches(start):
        turns = [(start + step, ftrace.SLEEPING, 7 + step) for step in range(3)]
        return trace(ftrace.bundle(0, compact_sched_4=ftrace.compact_sched(turns)))

    data = zipped({"first": switches(10), "second": switches(9000)})
    assert query(data, "SELECT max(dur) FROM sched") == [(1,)]


def test_a_bug_report():
    line = "03-01 10:00:0{} 1000 12 13 I Net: {}\n".format
    text = (
        "== dumpstate: 2021-03-01 10:00:09\n------ SYSTEM LOG (logcat) ------\n"
        + line("1.250", "both")
        + "------ DUMPSYS (dumpsys) ------\nDUMP OF SERVICE alarm:\n"
        + "  nowRTC=1614589200000=2021-03-01 10:00:00.000 nowELAPSED=5\n"
    )
    kept = (line("0.500000", "kept") + line("1.250999", "both")).replace(" 1000 ", " ")
    data = zipped(
        {
            "bugreport-x.txt": text,
            "FS/data/misc/logd/logcat": kept,
            "FS/proc/1/status": events("stray", 1),
            "FS/data/misc/perfetto-traces/bugreport/systrace.pftrace": recording(
                "traced", 7, {BOOTTIME: 0, REALTIME: 1614589200 * 10**9}
            ),
        }
    )
    assert query(data, "SELECT ts, msg FROM android_logs") == [
        (500_000_000, "kept"),
        (1_250_000_000, "both"),
    ]
    assert query(data, SLICES) == [("traced", 7)]
    assert query(data, "SELECT count(*) FROM android_dumpstate WHERE service = 'alarm'") == [(2,)]
