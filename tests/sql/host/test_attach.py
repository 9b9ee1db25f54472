"""Loading, naming, replacing and detaching traces, and living beside the user's own database."""

import gzip
import shutil
import subprocess
import zlib

import pytest
from shell import (
    EXTENSION,
    error,
    execute,
    load,
    needs_this_machine,
    python,
    query,
    quote,
    rows,
    run,
    save,
)
from traces.chrome_json import complete, document
from traces.ftrace import bundle, mark
from traces.proto import packet, trace


def slices(*names):
    return document(*(complete(name, 10 + i, 1, args={"of": name}) for i, name in enumerate(names)))


A, B = slices("a", "both"), slices("b", "both", "more")
NAMES = "SELECT group_concat(name) FROM "


def marks(*names):
    return [
        bundle(0, mark(10 * i, 1, f"B|1|{name}"), mark(10 * i + 5, 1, "E|1"))
        for i, name in enumerate(names, 1)
    ]


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def test_path_blob_and_uri():
    setup = f"""{load(A)} SELECT perfetto_load(readfile({quote(save(B))}), 'blob');
        ATTACH 'file:{save(B)}?vfs=perfetto' AS uri;"""
    assert rows(f"SELECT ({NAMES} slice), ({NAMES} blob.slice), ({NAMES} uri.slice)", setup) == [
        ("a,both", "b,both,more", "b,both,more")
    ]


def test_two_traces_keep_their_own_args_bounds_and_library():
    setup = load(A, "a") + load(B, "b")
    assert (
        rows(
            """SELECT extract_arg(a.slice.arg_set_id, 'args.of'),
                  extract_arg(s.arg_set_id, 'args.of'),
                  s.arg_set_id >> 32, trace_dur('a'), trace_dur('b'),
                  (SELECT count(*) FROM b.thread_slice), (SELECT count(*) FROM b.slice_self_dur)
           FROM a.slice JOIN b.slice AS s USING (id) WHERE id = 0""",
            setup,
        )
        == [("a", "b", 1, 2000, 3000, 3, 3)]
    )
    assert rows(
        "SELECT string_value FROM b.slice JOIN b.args USING (arg_set_id) LIMIT 1", setup
    ) == [("b",)]


def test_replace_and_detach():
    assert rows(NAMES + "slice", load(A) + "SELECT * FROM slice;" + load(B)) == [("b,both,more",)]
    after = load(A, "a") + load(B, "b") + "SELECT * FROM slice; DETACH a;"
    assert rows(NAMES + "slice", after) == [("b,both,more",)]
    assert rows("SELECT DISTINCT arg_set_id >> 32 FROM c.slice", after + load(A, "c")) == [(0,)]
    assert "call perfetto_load" in error(load(A) + "DETACH trace; SELECT * FROM slice;")


def test_replacing_in_mid_scan():
    select = f"SELECT name, perfetto_load({quote(save(B))}) FROM slice"
    assert rows(select, load(A)) == [("a", "trace"), ("both", "trace")]


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "No such file"),
        (b"", "it is empty"),
        (b"Dear diary,\n", "not a trace in a known format"),
        (b"main;a 1\rmain;b 2\r", "CR alone"),
        (b"PK\3\4....", "as archive"),
        (gzip.compress(b""), "empty inside"),
    ],
)
def test_a_bad_file_is_named_and_costs_nothing(tmp_path, content, cause):
    path = tmp_path / "bad file.bin"
    if content is not None:
        path.write_bytes(content)
    done = run(load(A) + load(path) + load(path, "other") + NAMES + "slice;", bail=False)
    assert done.stderr.count(f"cannot load '{path}'") == done.stderr.count(cause) == 2
    assert done.stdout.splitlines()[-1] == "a,both"


def test_a_bad_file_attached_by_uri_fails_its_first_read():
    assert "cannot load '/absent'" in error(
        "ATTACH 'file:/absent?vfs=perfetto' AS b; SELECT * FROM b.slice;"
    )


def test_an_empty_file_is_an_error_even_when_it_is_the_first():
    assert "it is empty" in error(load(b""))


FIRST, SECOND = (trace(part) for part in marks("one", "two"))


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(FIRST + SECOND),
        gzip.compress(FIRST) + gzip.compress(SECOND),
        zstd(FIRST) + zstd(SECOND),
        gzip.compress(zstd(FIRST + SECOND)),
        trace(packet(deflated_50=zlib.compress(FIRST)), packet(zstd_133=zstd(SECOND))),
    ],
    ids=["gzip", "members", "frames", "nested", "packets"],
)
def test_compression(data):
    assert query(data, NAMES + "slice") == [("one,two",)]


def test_a_cut_trace_loads_up_to_the_cut():
    select = f"SELECT ({NAMES} slice), value FROM stats WHERE name = 'trace_truncated'"
    assert query((FIRST + SECOND)[:-3], select) == [("one", 1)]
    assert query(gzip.compress(FIRST) + gzip.compress(SECOND)[:14], select) == [("one", 1)]


def test_the_eleventh_trace_points_to_batch():
    limit = ".limit attached 10\n"
    assert "perfetto_batch" in error(limit + "".join(load(A, f"t{i}") for i in range(11)))


def test_names_that_are_not_for_traces():
    assert "is a database" in error(load(A, "main"))
    assert "UTF-16" in error("PRAGMA encoding = 'UTF-16'; CREATE TABLE t(x);" + load(A))
    assert rows('SELECT count(*) FROM "it\'s ""x""".slice', load(A, 'it\'s "x"')) == [(2,)]


def test_a_view_in_main_follows_the_first_trace(tmp_path):
    database = tmp_path / "mine.db"
    run("CREATE VIEW mine AS SELECT name, trace_start() FROM thread_slice LIMIT 1;", database)
    for source, name in [(A, "a"), (B, "b")]:
        setup = "PRAGMA trusted_schema = OFF;" + load(source)
        assert rows("SELECT * FROM mine", setup, database) == [(name, 10000)]


def test_the_users_tables_do_not_change_the_librarys_answers():
    setup = "CREATE TABLE slice(x); CREATE TEMP TABLE thread(x);" + load(A)
    assert rows(
        "SELECT (SELECT count(*) FROM thread_slice), count(*) FROM slice_self_dur", setup
    ) == [(2, 2)]


def test_nothing_is_written_to_the_users_database(tmp_path):
    database = tmp_path / "mine.db"
    run("CREATE TABLE owners(name, team); INSERT INTO owners VALUES ('a', 'x');", database)
    before = database.read_bytes()
    work = load(A) + execute(
        """CREATE TABLE plain AS SELECT 1; CREATE PERFETTO VIEW v AS SELECT * FROM slice;
           CREATE PERFETTO TABLE t AS SELECT team FROM v JOIN owners USING (name)"""
    )
    for options, prologue in [((), ""), (["-readonly"], ""), ((), "BEGIN IMMEDIATE;")]:
        done = run(prologue + work + "SELECT * FROM t;", database, options=options)
        assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "x")
        assert database.read_bytes() == before


def test_the_users_own_upkeep_still_works(tmp_path):
    upkeep = """SELECT * FROM slice; CREATE TABLE t(x); BEGIN IMMEDIATE; INSERT INTO t VALUES (1);
                COMMIT; ANALYZE; VACUUM; PRAGMA integrity_check;"""
    assert rows(NAMES + "slice", load(A) + upkeep, tmp_path / "mine.db") == [("a,both",)]


def test_a_trace_cannot_be_changed():
    for statement in ["DELETE FROM trace.slice;", "DROP TABLE trace.slice;"]:
        done = run(load(A) + statement + "\n" + NAMES + "trace.slice;", bail=False)
        assert done.stderr and done.stdout.splitlines()[-1] == "a,both"


def test_plans_are_readable():
    plan = run(load(A) + "EXPLAIN QUERY PLAN SELECT * FROM sched WHERE utid = 1 AND ts > 5;").stdout
    assert "utid = ? AND ts > ?" in plan


@needs_this_machine
def test_only_the_entry_points_are_exported():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", EXTENSION], text=True)
    assert {line.split()[-1] for line in listing.splitlines()} == {
        "sqlite3_extension_init",
        "sqlite3_perfettoext_init",
    }


def test_a_renamed_copy_loads_from_sql(tmp_path):
    copy = shutil.copy(EXTENSION, tmp_path / "renamed.so")
    assert (
        python(
            f"""
        db = sqlite3.connect(":memory:")
        db.enable_load_extension(True)
        db.create_function("regexp", 2, lambda pattern, text: 7)
        db.execute("SELECT load_extension(?)", [{str(copy)!r}])
        db.execute("SELECT perfetto_load(?)", [{A!r}])
        print(*db.execute("SELECT count(*), 'a' REGEXP 'a' FROM slice"))
        """
        )
        == ["(2, 7)"]
    )


def test_a_cached_statement_sees_the_new_trace_and_the_new_result():
    assert (
        python(
            f"""
        db = connect()
        for data, script in [({A!r}, "SELECT 1 AS x"), ({B!r}, "SELECT 2 AS y, 3 AS z")]:
            db.execute("SELECT perfetto_load(?)", [data])
            db.execute("SELECT perfetto_exec(?)", [script])
            print(*db.execute("SELECT count(*) FROM slice"),
                  *db.execute("SELECT * FROM perfetto_result"))
        """
        )
        == ["(2,) (1,)", "(3,) (2, 3)"]
    )
