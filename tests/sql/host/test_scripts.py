"""The PerfettoSQL dialect, and folders of the user's own modules."""

import pytest
from shell import error, execute, load, quote, rows, run, script
from traces.chrome_json import complete, document

TRACE = document(complete("outer", 0, 10), complete("inner", 2, 3))

DEFINITIONS = """
INCLUDE PERFETTO MODULE slices.*;
CREATE PERFETTO MACRO twice(x Expr) RETURNS Expr AS ($x) * 2;
CREATE PERFETTO MACRO longer(t TableOrSubquery, least Expr) RETURNS TableOrSubquery AS
(SELECT * FROM $t WHERE dur > twice!($least));
CREATE PERFETTO FUNCTION in_us(ns LONG) RETURNS LONG AS SELECT $ns / 1000;
CREATE PERFETTO FUNCTION named(name STRING) RETURNS TABLE(id LONG, us LONG) AS
SELECT id, in_us(dur) FROM slice WHERE name = $name;
CREATE PERFETTO TABLE t(name STRING, dur DURATION) AS SELECT name, dur FROM longer!(slice, 2000);
CREATE PERFETTO INDEX by_name ON t(name);
CREATE PERFETTO VIEW v AS SELECT name, "a;b" AS note FROM t;
"""
USE = "SELECT name, note, in_us(5000), (SELECT us FROM named('inner')) FROM v"
ANSWER = [("outer", "a;b", 5, 3)]


def test_definitions_work_in_the_script_in_plain_sql_and_a_second_time():
    assert script(TRACE, DEFINITIONS + USE) == ANSWER
    assert rows(USE, load(TRACE) + execute(DEFINITIONS) * 2) == ANSWER


def test_definitions_work_in_a_view_in_main_and_under_query_only():
    setup = load(TRACE) + execute(DEFINITIONS)
    assert rows("SELECT * FROM mine", f"{setup} CREATE VIEW mine AS {USE};") == ANSWER
    assert rows(USE, f"PRAGMA query_only = ON; {setup}") == ANSWER


def test_a_script_as_windows_saves_it():
    assert (
        script(TRACE, "\ufeff" + (DEFINITIONS + USE + "; -- done").replace("\n", "\r\n")) == ANSWER
    )


def test_a_definition_hides_a_table_of_the_same_name_until_it_is_dropped():
    setup = load(TRACE) + execute("CREATE PERFETTO TABLE slice AS SELECT 'mine' AS name")
    assert rows("SELECT name FROM slice", setup) == [("mine",)]
    assert rows("SELECT count(*) FROM slice", setup + execute("DROP TABLE slice")) == [(2,)]


@pytest.mark.parametrize(
    "drop, use",
    [
        ("PERFETTO TABLE t", "* FROM t"),
        ("VIEW v", "* FROM v"),
        ("PERFETTO FUNCTION in_us", "in_us(1)"),
        ("PERFETTO FUNCTION named", "* FROM named('a')"),
        ("PERFETTO MACRO twice", "twice!(1)"),
    ],
)
def test_drop(drop, use):
    dropped = f"{DEFINITIONS} DROP PERFETTO INDEX by_name ON t; DROP {drop};"
    assert script(TRACE, dropped + "SELECT 1") == [(1,)]
    assert "no such" in error(load(TRACE) + execute(f"{dropped} SELECT {use}"))


def test_or_replace_and_recursion():
    assert (
        script(
            None,
            """CREATE PERFETTO FUNCTION f(n LONG) RETURNS LONG AS SELECT 0;
           CREATE OR REPLACE PERFETTO FUNCTION f(n LONG) RETURNS LONG AS
           SELECT iif($n < 2, 1, $n * f($n - 1));
           SELECT f(5), unhex('0xff')""",
        )
        == [(120, 255)]
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ("SELECT 1;\n  SELECT é, nope", "line 2, column 10: no such column: é"),
        ("SELECT 1;\nSELECT * FROM nope", "line 2, column 15: no such table: nope"),
        (
            "CREATE PERFETTO MACRO m() RETURNS Expr AS nope;\nSELECT 1, m!()",
            "line 2, column 11: in the expansion of m!: no such column: nope",
        ),
        ("INCLUDE PERFETTO MODULE android.startup.startup", "mean android.startup.startups?"),
        ("CREATE PERFETTO TABLE t(a LONG) AS SELECT 1 AS b", "lists the column a"),
        ("CREATE PERFETTO VIEW v AS SELECT 1; CREATE PERFETTO VIEW v AS SELECT 1", "exists"),
        ("CREATE PERFETTO FUNCTION f() RETURNS LONG AS SELECT $x", "no parameter $x"),
        ("CREATE PERFETTO TABEL t AS SELECT 1", "line 1, column 17"),
    ],
)
def test_errors(text, message):
    assert message in error(execute(text))


@pytest.mark.parametrize(
    "text",
    [
        "INSERT INTO mine VALUES (1)",
        "WITH t AS (SELECT 1) DELETE FROM main.mine",
        "DROP TABLE mine",
        "ALTER TABLE mine RENAME TO other",
        "CREATE TABLE main.other(x)",
        "CREATE INDEX i ON mine(x)",
        "PRAGMA user_version = 3",
    ],
)
def test_a_script_cannot_change_the_users_database(text):
    check = "SELECT (SELECT group_concat(name) FROM main.sqlite_schema), x, user_version"
    done = run(
        "CREATE TABLE mine AS SELECT 0 AS x;"
        + execute(text)
        + check
        + " FROM mine, pragma_user_version;",
        bail=False,
    )
    assert done.stderr and done.stdout == "mine|0|0\n"


def test_a_failed_script_leaves_no_stale_result():
    done = run(execute("SELECT 1") + execute("nope") + "SELECT * FROM perfetto_result;", bail=False)
    assert "has not run or has failed" in done.stderr


MODULE = """\ufeff-- Slices that we watch.\r
\r
INCLUDE PERFETTO MODULE slices.with_context;\r
-- Those of at least LIMIT ns.\r
CREATE PERFETTO TABLE slow AS SELECT name FROM thread_slice WHERE dur >= least_slow();\r
CREATE VIEW slow_count AS SELECT count(*) AS n FROM slow;\r
"""


@pytest.fixture
def add_modules(tmp_path):
    def write(least):
        (tmp_path / "team/ui").mkdir(parents=True, exist_ok=True)
        (tmp_path / "team/ui/slow.sql").write_text(MODULE)
        (tmp_path / "team/limits.sql").write_text(
            f"CREATE PERFETTO FUNCTION least_slow() RETURNS LONG AS SELECT {least};"
        )
        return f"SELECT perfetto_add_modules({quote(tmp_path / 'team')});\n"

    return write


def test_user_modules_are_per_trace_and_in_the_catalog(add_modules):
    other = document(complete("long", 0, 50), complete("longer", 60, 70))
    setup = load(TRACE) + add_modules(5000) + load(other, "b")
    assert rows(
        "SELECT trace.slow_count.n, b.slow_count.n FROM trace.slow_count, b.slow_count", setup
    ) == [(1, 2)]
    included = setup + execute("INCLUDE PERFETTO MODULE team.ui.slow; SELECT * FROM slow")
    assert rows("SELECT * FROM perfetto_result", included) == [("outer",)]
    assert (
        rows(
            """SELECT c.description, columns, m.description FROM perfetto_catalog AS c
           JOIN perfetto_modules AS m ON m.name = module WHERE c.name = 'slow'""",
            setup,
        )
        == [("Those of at least LIMIT ns.", "name", "Slices that we watch.")]
    )


def test_adding_modules_again_reads_the_edits(add_modules, tmp_path):
    add = add_modules(5000)
    edit = f"""SELECT writefile({quote(tmp_path / 'team/limits.sql')},
               'CREATE PERFETTO FUNCTION least_slow() RETURNS LONG AS SELECT 1');"""
    setup = load(TRACE) + add + "SELECT * FROM slow_count;" + edit + add
    assert rows("SELECT n FROM slow_count", setup) == [(2,)]


@pytest.mark.parametrize(
    "text, message",
    [
        ("\nCREATE PERFETTO TABLE slice AS SELECT 1", "line 2, column 1: the library has slice"),
        ("CREATE VIEW slow AS SELECT 1", "has slow already"),
        ("DELETE FROM x", "can only CREATE"),
    ],
)
def test_a_bad_module_is_named_and_changes_nothing(add_modules, tmp_path, text, message):
    add = add_modules(5000)
    spoil = f"SELECT writefile({quote(tmp_path / 'team/z.sql')}, {quote(text)});\n"
    done = run(load(TRACE) + add + spoil + add + "SELECT * FROM slow;", bail=False)
    assert "team/z.sql: " in done.stderr and message in done.stderr
    assert done.stdout.splitlines()[-1] == "outer"


def test_a_scripts_table_survives_a_rollback_and_a_rename():
    setup = execute("CREATE PERFETTO TABLE t AS SELECT 7 AS x")
    setup += "BEGIN; DROP TABLE t; ROLLBACK; ALTER TABLE t RENAME TO u;"
    setup += execute("CREATE PERFETTO TABLE t AS SELECT 8 AS x")
    assert rows("SELECT * FROM u, t", setup) == [(7, 8)]


def test_every_result_set_is_kept_up_to_an_error():
    text = "SELECT 1 AS a, 2 AS a; CREATE TABLE t(x); SELECT x FROM t; SELECT 3 AS b; nope"
    listing = "SELECT * FROM perfetto_results; SELECT * FROM perfetto_result_1, perfetto_result_3;"
    assert run(execute(text) + listing, bail=False).stdout.splitlines() == [
        *("1|0|a", "1|1|a", "2|0|x", "3|0|b"),
        "1|2|3",
    ]
    assert "no such table" in error(
        execute("SELECT 1; SELECT 2") + execute("SELECT 3") + "SELECT * FROM perfetto_result_2;"
    )


@pytest.mark.parametrize(
    "call, answer",
    [
        ("group_concat(name ORDER BY n)", "c,b,a,B,b"),
        ("group_concat(name, ' > ' ORDER BY n DESC, name DESC)", "b > a > B > b > c"),
        ("group_concat(DISTINCT name ORDER BY name)", "B,a,b,c"),
        ("group_concat(n ORDER BY name COLLATE NOCASE ASC, -n)", "0,2,10,2,1"),
        ("string_agg(name, '' ORDER BY n NULLS LAST) FILTER (WHERE name != 'b')", "aBc"),
        ("group_concat(NULL ORDER BY n)", None),
    ],
)
def test_group_concat_in_order(call, answer):
    table = """WITH t(name, n) AS
        (VALUES ('b', 10), ('a', 2), ('B', 2), ('b', 1), ('c', NULL), (NULL, 0))"""
    setup = execute(f"{table} SELECT {call} FROM t")
    assert rows("SELECT * FROM perfetto_result, (SELECT name FROM perfetto_results)", setup) == [
        (answer, call)
    ]


def test_functions_from_before_create_perfetto_function():
    assert (
        script(
            TRACE,
            """SELECT import('slices.with_context'),
             create_function('twice(x LONG)', 'LONG', 'SELECT $x * 2');
           SELECT create_view_function('named(n STRING)', 'dur LONG',
             'SELECT dur FROM slice WHERE name = $n');
           SELECT twice(dur) FROM named('inner')""",
        )
        == [(6000,)]
    )


def test_the_catalog_can_be_searched():
    found = rows("SELECT name, matching_columns FROM perfetto_search('JANK  frame')")
    assert "android_frame_stats" in dict(found) and "slice" not in dict(found)
    assert script(
        TRACE, "SELECT count(*) FROM perfetto_tables WHERE name IN ('slice', 'sched')"
    ) == [(2,)]
    assert (
        script(
            TRACE,
            """SELECT package, object_type, args ->> '$[0].name',
             regexp('overlap count', summary, 'i')
           FROM __intrinsic_stdlib_objects
           WHERE exposed AND qualified_name = 'intervals.overlap.intervals_overlap_count'""",
        )
        == [("intervals", "MACRO", "segments", 1)]
    )
