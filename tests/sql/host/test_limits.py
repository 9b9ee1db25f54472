"""Input that is too deep, too large, circular or extreme, and databases that are not trusted."""

import gzip
import subprocess
import zlib

import pytest
from shell import IS_WINDOWS, error, execute, load, query, quote, rows, run, save
from traces import track_events as te
from traces.chrome_json import complete, document
from traces.ftrace import bundle, mark, switch
from traces.proto import message, packet, trace

SMALL = document(complete("kept", 0, 1))
LARGEST = 2**63 - 1

# The stack of sqlite3.exe runs out first.
CALLS_TOO_DEEP = "calls nest" if IS_WINDOWS else "256 deep"


def nested(wrap, core, depth):
    for _ in range(depth):
        core = wrap(core)
    return core


def test_compression_inside_compression():
    assert query(nested(gzip.compress, SMALL, 8), "SELECT name FROM slice") == [("kept",)]
    assert "8 levels deep" in error(load(nested(gzip.compress, SMALL, 9)))
    packets = nested(lambda inner: trace(packet(deflated_50=zlib.compress(inner))), b"", 20)
    assert "8 levels deep" in error(load(packets))


def test_a_file_that_unpacks_without_end(tmp_path):
    frame = subprocess.check_output(["zstd", "-q"], input=b"\n" * (1 << 24))
    start = subprocess.check_output(["zstd", "-q"], input=b"# tracer: nop\n")
    bomb = tmp_path / "bomb"
    bomb.write_bytes(gzip.compress(start + frame * 100_000))
    assert "more than 500 times its size" in error(load(bomb))


def test_json_past_the_depth_limit_stays_text():
    deep = b'[{"ph":"X","ts":0,"dur":1,"args":' + b'{"a":' * 5000 + b"1" + b"}" * 5001 + b"]"
    assert query(
        deep, "SELECT key, value_type, length(string_value) FROM args WHERE key GLOB 'a*'"
    ) == [("args" + ".a" * 256, "json", 6 * (5000 - 256) + 1)]


def test_protobuf_past_the_depth_limit_is_counted():
    counts = """SELECT (SELECT count(*) FROM slice), value
                FROM stats WHERE name = 'track_event_parser_errors'"""
    value = nested(lambda inner: message(name_10="a", entries_11=inner), b"", 2000)
    assert query(trace(te.event(1, te.INSTANT, name="x", annotations_4=value)), counts) == [(1, 1)]


@pytest.mark.parametrize(
    "text, message",
    [
        ("CREATE PERFETTO MACRO m() RETURNS Expr AS m!(); SELECT m!()", "64"),
        (
            "CREATE PERFETTO MACRO m(x Expr) RETURNS Expr AS $x + $x;"
            + "SELECT "
            + nested("m!({})".format, "1", 40),
            "tokens",
        ),
        ("CREATE PERFETTO FUNCTION f() RETURNS LONG AS SELECT f(); SELECT f()", CALLS_TOO_DEEP),
    ],
    ids=["macro depth", "macro size", "calls"],
)
def test_scripts_that_grow_without_end(text, message):
    assert message in error(execute(text))


def test_the_memory_limit():
    grow = execute(
        """WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n)
           SELECT printf('%1000d', i) FROM n"""
    )
    limit = "SELECT perfetto_setting('memory_limit', 2e7);\n"
    done = run(load(SMALL) + limit + grow + "SELECT name FROM slice;", bail=False)
    assert "raise perfetto_setting('memory_limit')" in done.stderr
    assert done.stdout.splitlines()[-2:] == ["20000000", "kept"]
    assert rows("SELECT perfetto_setting('memory_limit', 0) > 1e8", limit) == [(1,)]


def test_each_tables_memory():
    select = (
        "SELECT name, origin, row_count FROM perfetto_memory WHERE name GLOB 'slice*' AND bytes"
    )
    assert query(SMALL, select, "SELECT * FROM slice_self_dur;") == [
        ("slice", "parsed", 1),
        ("slice_self_dur", "computed", 1),
    ]


def test_tracks_that_are_their_own_ancestors():
    data = trace(te.track(1, "a", 2), te.track(2, "b", 1), te.event(5, te.INSTANT, 1, "x"))
    assert (
        query(
            data,
            """WITH RECURSIVE up(id) AS (
             SELECT id FROM track
             UNION ALL SELECT parent_id FROM up JOIN track USING (id) LIMIT 100)
           SELECT count(*) < 100 FROM up""",
        )
        == [(1,)]
    )


def test_times_near_the_end_of_the_range():
    data = trace(
        bundle(
            0,
            switch(0, 0, 7),
            mark(1, 7, "B|7|long"),
            mark(LARGEST - 3, 7, "B|7|open"),
            switch(LARGEST - 2, 7, 0),
            mark(2**64 - 1, 7, "E|7"),
        )
    )
    assert (
        query(
            data,
            """SELECT trace_dur(), (SELECT count(*) FROM slice_breakdown(NULL, NULL)),
                  (SELECT count(*) FROM descendant_slice(0)),
                  (SELECT count(*) > 0 FROM experimental_flat_slice(0, trace_end()))""",
        )
        == [(LARGEST - 2, 3, 1, 1)]
    )


@pytest.mark.parametrize("trusted", ["ON", "OFF"])
@pytest.mark.parametrize(
    "call",
    [
        f"perfetto_load({quote(save(SMALL))})",
        "perfetto_exec('SELECT 1')",
        "perfetto_add_modules('.')",
        "perfetto_setting('memory_limit', 1)",
        "create_function('f()', 'LONG', 'SELECT 1')",
    ],
)
def test_a_view_or_trigger_cannot_read_a_file_or_run_a_script(tmp_path, trusted, call):
    database = tmp_path / "untrusted.db"
    run(
        f"""CREATE VIEW v AS SELECT {call}; CREATE TABLE t(x);
            CREATE TRIGGER r AFTER INSERT ON t BEGIN SELECT {call}; END;""",
        database,
    )
    for statement in ["SELECT * FROM v;", "INSERT INTO t VALUES (1);"]:
        assert "unsafe use" in error(f"PRAGMA trusted_schema = {trusted}; {statement}", database)


def test_nor_through_a_scripts_function():
    define = execute(
        "CREATE PERFETTO FUNCTION f(p STRING) RETURNS STRING AS SELECT perfetto_load($p)"
    )
    assert "inside a function" in error(f"{define} SELECT f({quote(save(SMALL))});")


@pytest.mark.parametrize(
    "statement",
    [
        load(SMALL, "b"),
        execute("SELECT 1"),
        "SELECT perfetto_setting('locked', FALSE);",
        f"ATTACH 'file:{save(SMALL)}?vfs=perfetto' AS b; SELECT * FROM b.slice;",
        "CREATE VIRTUAL TABLE temp.t USING perfetto_batch('*', 'SELECT 1');",
    ],
    ids=["load", "exec", "unlock", "attach", "batch"],
)
def test_a_locked_connection_only_queries(statement):
    lock = load(SMALL) + "SELECT perfetto_setting('locked', TRUE);\n"
    done = run(lock + statement + "\nSELECT count(*) FROM slice_self_dur;", bail=False)
    assert "is locked" in done.stderr and done.stdout.splitlines()[-1] == "1"
