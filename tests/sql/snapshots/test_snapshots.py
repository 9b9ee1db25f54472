"""Saving a trace, and opening what was saved."""

import gzip
import json
import os

import pytest
from shell import ROOT, error, load, needs_posix, python, query, quote, rows, run
from traces import chrome_json as chrome
from traces.sample_android import launch
from traces.sample_gpu import training
from traces.sample_memory import leaky_app
from traces.sample_system_traces import phone
from traces.snapshot import Snapshot

KEPT = sorted((ROOT / "tests" / "snapshots").glob("*/*.snapshot"))
DAMAGED = "the snapshot is damaged"
SMALL = chrome.document(chrome.complete("kept", 1, 2, args={"n": 1})).decode()


def save_to(path, *schema):
    return f"SELECT perfetto_save({', '.join(map(quote, [path, *schema]))});\n"


def snapshot_of(trace, path):
    assert rows(save_to(path), load(trace)) == [(path.stat().st_size,)]
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved"


def many_events(count):
    """More than a block's worth, with every type of arg, whose durations are mostly gaps."""
    event = '{"ph":"X","pid":1,"tid":%d,"name":"n%d","ts":%d,"dur":%d,"args":%s}'
    args = '{"i":%d,"r":%d.5,"s":"text %d","list":[true,null]}'
    return "[%s]" % ",".join(
        event % (i % 3, i, i, 3 if i % 7 else 1, args % (-i * i, i, i)) for i in range(count)
    )


def assert_the_same(trace, path, statements):
    """In one process, since stats holds how long the load took."""
    steps = [f".mode quote\n{load(trace)}", statements, save_to(path) + load(path), statements]
    done = run("\n.print ~\n".join(steps))
    assert done.returncode == 0, done.stderr
    _, original, _, reopened = done.stdout.split("~\n")
    assert original and reopened == original


@pytest.mark.parametrize("write", [launch, phone, training, lambda: leaky_app(3).hprof()])
def test_every_table_is_the_same(write, path):
    trace = write()
    tables = rows(
        "SELECT name FROM perfetto_catalog WHERE kind IN ('table', 'view') "
        "AND name NOT GLOB 'perfetto_*'"
    )
    everything = "".join(f"SELECT '{name}', * FROM {name};\n" for (name,) in tables)
    assert_the_same(trace, path, everything)


def test_a_function_fetches_what_it_reads(path):
    select = "SELECT to_ftrace(0), (SELECT count(*) FROM ancestor_slice(1))"
    assert query(snapshot_of(launch(), path), select) == query(launch(), select)


def test_columns_strings_and_args_of_many_blocks(path):
    trace = many_events(70_000)
    select = """SELECT count(*), sum(dur), sum(name = 'n' || (ts / 1000)),
                sum(extract_arg(arg_set_id, 'args.i') = -(ts / 1000) * (ts / 1000)),
                sum(extract_arg(arg_set_id, 'args.r') = ts / 1000 + 0.5),
                sum(extract_arg(arg_set_id, 'args.s') = 'text ' || (ts / 1000)) FROM slice"""
    assert query(snapshot_of(trace, path), select) == [(70_000, 190_000_000, *[70_000] * 4)]


def test_extreme_values(path):
    values = [-(2**63), 2**63 - 1, -0.0, 1e308, "a\0b", "", "é"]
    reals = [-0.0, 2.0**63, 0.1, 3]
    trace = chrome.document(
        *(chrome.complete("a", ts, 1, args={"v": value}) for ts, value in enumerate(values)),
        *(chrome.event("C", "c", ts, args={"v": v}) for ts, v in enumerate(reals)),
    )
    everything = """SELECT hex(extract_arg(arg_set_id, 'args.v')) FROM slice;
                    SELECT * FROM args; SELECT value, atan2(value, -1) FROM counter;"""
    assert_the_same(trace, path, everything)


def test_a_snapshot_saves_as_the_same_bytes(tmp_path):
    first = snapshot_of(phone(), tmp_path / "first")
    assert snapshot_of(first, tmp_path / "second").read_bytes() == first.read_bytes()


def test_a_named_trace_and_each_way_to_open_one(path):
    run(load(phone()) + load(SMALL, "other") + save_to(path, "other"))
    for opening in [
        f"SELECT perfetto_load(readfile({quote(path)}), 't');",
        f"ATTACH 'file:{path}?vfs=perfetto' AS t;",
        "CREATE VIRTUAL TABLE temp.b "
        f"USING perfetto_batch({quote(path)}, 'SELECT name FROM slice');",
    ]:
        table = "b" if "batch" in opening else "t.slice"
        assert rows(f"SELECT name FROM {table}", opening) == [("kept",)]


def test_warnings_are_kept(path):
    cut = phone()[:-3]
    warnings = query(cut, "SELECT * FROM trace_warnings")
    assert warnings and query(snapshot_of(cut, path), "SELECT * FROM trace_warnings") == warnings


@needs_posix
def test_a_path_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    run(load(SMALL) + save_to("~/saved"))
    assert query(tmp_path / "saved", "SELECT name FROM slice") == [("kept",)]


@pytest.mark.parametrize("kept", KEPT, ids=[f"{path.parent.name}-{path.stem}" for path in KEPT])
def test_every_cell_of_a_kept_snapshot_can_be_read(kept):
    stored = Snapshot(kept.read_bytes())
    selects = [f'SELECT "{column}" FROM {table} ORDER BY rowid' for table, column in stored.columns]
    selects.append("SELECT arg_set_id, key, value_type, extract_arg(arg_set_id, key) FROM args")
    *columns, args = json.loads(
        python(
            f"""
            import json
            db = connect()
            db.execute({load(kept).strip()!r})
            print(json.dumps([db.execute(s).fetchall() for s in {selects!r}], default=list))"""
        )[0]
    )
    for name, found in zip(stored.columns, columns):
        cells = [list(cell) if isinstance(cell, bytes) else cell for cell in stored.cells(*name)]
        assert [cell for (cell,) in found] == cells, name
    assert args == [
        [number, key, *typed]
        for number, arg_set in enumerate(stored.arg_sets())
        for key, typed in arg_set.items()
    ]


STACK = "SELECT callsite_text(max(id)) FROM stack_profile_callsite"
RETAINED = "SELECT max(dominated_size_bytes) FROM heap_graph_dominator_tree"


@pytest.mark.parametrize(
    "kind, select, answer",
    [
        ("heap_profile", STACK, "Main.run > Parser.parse"),
        ("firefox", STACK, "main"),
        ("folded", STACK, "main > draw"),
        ("hprof", RETAINED, 12356),
        ("heap_graph", RETAINED, 12356),
        ("hprof", "SELECT count(owner_id) FROM heap_graph_reference", 24),
        ("cpuprofile", "SELECT count(*) > 0 FROM cpu_profile_top_functions", 1),
        ("android_launch", "SELECT count(*) > 0 FROM android_startups", 1),
        ("json", "SELECT count(stack_id) FROM slice", 36),
    ],
)
def test_what_is_computed_from_a_version_1_snapshot(kind, select, answer):
    """It must not come to need a column that those lack."""
    assert query(ROOT / "tests" / "snapshots" / "v1" / f"{kind}.snapshot", select) == [(answer,)]


# Saving


@pytest.mark.parametrize("content", [b"", b"my notes"])
def test_no_other_file_is_replaced(path, content):
    path.write_bytes(content)
    assert "is not a snapshot" in error(load(SMALL) + save_to(path))
    assert path.read_bytes() == content


def test_bad_requests(path):
    assert "is not a snapshot" in error(load(SMALL) + save_to(path.parent))
    assert "No such file" in error(load(SMALL) + save_to(path / "below"))
    assert "must be a path" in error(load(SMALL) + "SELECT perfetto_save(NULL);")
    assert "nowhere" in error(load(SMALL) + save_to(path, "nowhere"))
    assert "no trace" in error(save_to(path))
    assert "locked" in error(load(SMALL) + "SELECT perfetto_setting('locked', 1);" + save_to(path))
    assert "unsafe use" in error(f"{load(SMALL)} CREATE VIEW v AS {save_to(path)} SELECT * FROM v;")
    assert not os.listdir(path.parent)


@needs_posix
def test_replacing_keeps_the_mode_a_link_and_those_who_read(path):
    snapshot_of(SMALL, path).chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    setup = load(path) + load(launch(), "new") + save_to(link, "new")
    assert rows("SELECT name FROM trace.slice", setup) == [("kept",)]
    assert query(path, "SELECT count(*) > 0 FROM sched") == [(1,)]
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "mishap, message",
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))", "File too large"),
        ("db.create_function('stop', 0, db.interrupt)", "interrupted"),
    ],
)
@needs_posix
def test_a_failed_save_leaves_the_old_file(path, mishap, message):
    old = snapshot_of(SMALL, path).read_bytes()
    (printed_error,) = python(
        f"""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        db = connect()
        db.execute({load(many_events(70_000)).strip()!r})
        db.create_function('stop', 0, lambda: None)
        {mishap}
        try:
            db.execute("SELECT stop(), perfetto_save(?)", [{str(path)!r}])
        except sqlite3.Error as error:
            print(error)"""
    )
    assert message in printed_error
    assert path.read_bytes() == old and os.listdir(path.parent) == [path.name]


# Bad snapshots


def test_cut_newer_and_packed_ones_are_refused(path):
    whole = snapshot_of(SMALL, path).read_bytes()
    for size in [24, 40, len(whole) // 2, len(whole) - 1]:
        assert "cut short" in error(load(whole[:size]))
    assert "version 2, from a newer" in error(load(whole[:24] + b"\2" + whole[25:]))
    assert "unpack it" in error(load(gzip.compress(whole)))


def test_only_the_columns_that_are_touched_are_read(path):
    data = bytearray(snapshot_of(SMALL, path).read_bytes())
    stored = Snapshot(bytes(data))
    for blocks in [stored.columns["slice", "ts"], stored.string_blocks, stored.arg_blocks]:
        data[blocks[0].offset + 5] ^= 1
    assert query(bytes(data), "SELECT count(*), sum(dur) FROM slice") == [(1, 2000)]
    for select in [
        "ts FROM slice",
        "id FROM slice WHERE ts > 0",
        "name FROM slice",
        "extract_arg(0, 'args.n')",
        "* FROM args",
        "* FROM thread_slice",
        "* FROM descendant_slice(0)",
    ]:
        assert DAMAGED in error(f"{load(bytes(data))} SELECT {select};"), select


def test_no_flipped_bit_gives_a_wrong_row(path):
    snapshot_of(launch(), path)
    assert python(
        f"""
        whole = open({str(path)!r}, "rb").read()
        db = connect()
        def answer(data):
            try:
                db.execute("SELECT perfetto_load(?)", [data])
                tables = ["sched", "thread_state", "thread_slice", "args", "counter"]
                return str([db.execute("SELECT * FROM " + table).fetchall() for table in tables])
            except sqlite3.OperationalError:
                return "error"
        flipped = (whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
                   for at in range(24, len(whole), 97))
        print(set(map(answer, flipped)) == {{answer(whole), "error"}})"""
    ) == ["True"]


@pytest.mark.parametrize("other", [SMALL.replace("kept", "lost"), None], ids=["other", "empty"])
def test_overwritten_while_open(tmp_path, other):
    path = snapshot_of(SMALL, tmp_path / "open")
    replacement = snapshot_of(other, tmp_path / "other") if other else "/dev/null"
    assert DAMAGED in error(f"{load(path)}.shell cat {replacement} > {path}\nSELECT * FROM slice;")


def test_threads_fetch_each_part_once(path):
    snapshot_of(many_events(5000), path)
    assert python(
        f"""
        def read(db):
            select = "SELECT sum(dur), max(name), max(extract_arg(arg_set_id, 'args.s')) FROM slice"
            found.add(db.execute(select).fetchone())
        found, dbs = set(), [connect(":memory:", check_same_thread=False) for _ in range(4)]
        for db in dbs:
            db.execute({load(path).strip()!r})
        threads = [threading.Thread(target=read, args=[db]) for db in dbs]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(found)"""
    ) == ["{(13570000, 'n999', 'text 999')}"]
