"""Which trace a table, a function or a script means, and that a statement keeps it."""

import pytest
from shell import SqlError, error, execute, load, python, query, quote, rows, run
from traces.chrome_json import complete, document
from traces.sample_android import launch

A = document(complete("a", 10, 5), complete("a inner", 11, 1))
B = document(complete("b", 100, 50), complete("b inner", 110, 10), complete("b last", 200, 1))
BOTH = load(A, "a") + load(B, "b")
B_START, B_NAMES = 100000, "b,b inner,b last"


def on_b(script, select="SELECT * FROM perfetto_result", setup=""):
    return rows(select, f"{BOTH}{setup} SELECT perfetto_exec({quote(script)}, 'b');")


@pytest.mark.parametrize(
    "setup, source",
    [
        ("", "b.slice"),
        ("", '"B".thread_slice'),
        ("", "(SELECT 1 WHERE EXISTS (SELECT 1 FROM b.slice))"),
        ("", "b.ancestor_slice(1)"),
        ("", "interval_merge('b.slice')"),
        ("", "(WITH slice AS (SELECT * FROM b.slice) SELECT * FROM slice)"),
        ("CREATE TABLE thread(x); INSERT INTO thread VALUES (1);", "thread, b.slice"),
        (
            "CREATE TEMP VIEW v AS SELECT * FROM b.slice; CREATE TEMP VIEW w AS SELECT * FROM v;",
            "w",
        ),
        (execute("CREATE PERFETTO TABLE t AS SELECT id FROM b.slice"), "t"),
        (execute("SELECT id FROM b.slice"), "perfetto_result"),
        (
            """CREATE TEMP VIEW v AS SELECT 0 AS ts, 1e9 AS dur;
               CREATE VIRTUAL TABLE temp.j USING SPAN_JOIN(v, b.slice);""",
            "j",
        ),
    ],
)
def test_a_function_follows_its_statement(setup, source):
    assert rows(f"SELECT DISTINCT trace_start() FROM {source}", BOTH + setup) == [(B_START,)]


def test_with_no_table_or_an_unqualified_one_it_is_the_first():
    assert rows("SELECT trace_start()", BOTH) == [(10000,)]
    assert rows("SELECT DISTINCT trace_start() FROM slice, a.thread", BOTH) == [(10000,)]


def test_table_functions_and_the_bodies_of_functions_follow_too():
    setup = BOTH + execute("CREATE PERFETTO FUNCTION start() RETURNS LONG AS SELECT trace_start()")
    select = "SELECT p.name, start() FROM b.slice AS s, ancestor_slice(s.id) AS p"
    assert rows(select, setup) == [("b", B_START)]
    assert rows("SELECT p.name FROM b.slice AS s, a.ancestor_slice(s.id % 2) AS p", BOTH) == [
        ("a",)
    ]


@pytest.mark.parametrize(
    "call, advice",
    [
        ("trace_end()", "argument 1, schema"),
        ("abs_time_str(1)", "argument 2, schema"),
        ("extract_metadata('trace_type')", "argument 2, schema"),
        ("(SELECT count(*) FROM ancestor_slice(1))", "a.ancestor_slice(...)"),
    ],
)
def test_with_several_the_error_names_the_argument(call, advice):
    message = error(f"{BOTH} SELECT {call} FROM a.slice, b.slice;")
    assert "reads several traces" in message and advice in message


def test_with_several_a_name_settles_it_and_what_needs_no_trace_runs():
    select = """SELECT DISTINCT trace_start('b'), extract_metadata('trace_size_bytes', 'b'),
                time_to_us(5000) FROM a.slice, b.slice"""
    assert rows(select, BOTH) == [(B_START, len(B), 5)]


def test_every_function_in_the_catalog_follows_its_statement():
    """It gives the answer, or the error, that it gives with that trace alone."""
    samples = {"STRING": "'trace_size_bytes'", "ARGSETID": "NULL", "TIMESTAMP": "ts"}
    samples["DURATION"] = "100000000"
    calls = []
    for name, kind, arguments in query(
        None,
        """SELECT name, kind, arguments FROM perfetto_catalog
           WHERE kind IN ('function', 'aggregate', 'table function')
             AND name NOT GLOB 'create_*'
             AND (name NOT GLOB 'perfetto_*' OR name GLOB '*metric')""",
    ):
        required = [each for each in (arguments or "").split(", ") if each[:1].isalpha()]
        call = f"{name}({', '.join(samples.get(each.split()[1], '1') for each in required)})"
        call = call.replace("period(1", "period(100000000").replace(
            "metric('trace_size_bytes'", "metric('android_boot'"
        )
        if kind == "table function":
            call = f"(SELECT count(*) FROM {call})"
        calls.append(f"SELECT '{name}', quote({call}) FROM (SELECT ts FROM b.slice LIMIT 1);\n")
    assert len(calls) > 100
    first = load(A, "a").strip()
    both, alone = (
        run(
            f".output /dev/null\n{before}{load(launch(), 'b')}.output\n{''.join(calls)}", bail=False
        )
        for before in (first, "")
    )
    assert both.stdout.splitlines() == alone.stdout.splitlines()
    assert both.stderr == alone.stderr
    assert len(alone.stdout.splitlines()) > len(calls) / 2


def test_two_statements_under_way_each_have_their_own():
    assert (
        python(
            f"""
        db = connect()
        db.execute("SELECT perfetto_load(?, 'a'), perfetto_load(?, 'b')", [{A!r}, {B!r}])
        select = "SELECT iif(id, trace_start(), 0), "
        select += "(SELECT name FROM ancestor_slice(s.id)) FROM %s.slice s"
        print(*list(zip(db.execute(select % "a"), db.execute(select % "b")))[1])
        """
        )
        == ["(10000, 'a') (100000, 'b')"]
    )


@pytest.mark.parametrize(
    "setup, source",
    [
        ("", "bb.slice"),
        ("", "bb.ancestor_slice(1)"),
        ("", "a.slice, [b b].thread"),
        ("DETACH b;", "b.slice"),
        ("ATTACH ':memory:' AS plain;", "plain.slice"),
        ("CREATE TEMP VIEW v AS SELECT * FROM bb.slice;", "v"),
        (execute("CREATE PERFETTO TABLE t AS SELECT * FROM slice"), "b.t"),
    ],
)
def test_a_schema_that_lacks_the_table_is_an_error(setup, source):
    assert "no such table" in error(f"{BOTH}{setup} SELECT count(*) FROM {source};")


def test_an_alias_is_not_a_schema():
    setup = BOTH + "CREATE VIEW v AS SELECT s.name, 1 IS DISTINCT FROM s.thread_ts FROM slice AS s;"
    assert rows("SELECT count(v.name) FROM main.v", setup) == [(2,)]


@pytest.mark.parametrize(
    "script, answer",
    [
        ("SELECT group_concat(slice.name) FROM slice", B_NAMES),
        ("SELECT trace_start()", B_START),
        ("SELECT count(*) FROM slice, a.slice AS other", 6),
        ("SELECT p.name FROM a.slice AS s, ancestor_slice(s.id) AS p", "a"),
        ("WITH slice AS (SELECT 7 AS x) SELECT x FROM slice", 7),
        ("SELECT count(*) FROM (thread JOIN thread_slice USING (utid))", 3),
        ("SELECT sum(dur) FROM interval_merge('slice')", 51000),
        ("SELECT sum(dur) FROM interval_merge('SELECT * FROM slice WHERE depth')", 10000),
        ("SELECT max(value) + min(ts) FROM intervals_overlap_count!(slice, ts, dur)", B_START + 2),
        (
            """CREATE VIEW whole AS SELECT trace_start() AS ts, trace_dur() AS dur;
               CREATE VIRTUAL TABLE j USING SPAN_JOIN(whole, slice); SELECT count(*) FROM j""",
            3,
        ),
    ],
)
def test_a_script_on_a_named_trace(script, answer):
    assert on_b(script) == [(answer,)]


def test_what_such_a_script_defines_stays_with_its_trace():
    script = """CREATE PERFETTO VIEW v AS SELECT name FROM slice;
                CREATE PERFETTO FUNCTION n() RETURNS LONG AS SELECT count(*) FROM slice"""
    select = "SELECT group_concat(name), n(), (SELECT count(*) FROM slice) FROM v"
    assert on_b(script, select) == [(B_NAMES, 3, 2)]


def test_such_a_script_keeps_its_column_names_and_the_users_tables():
    names = "SELECT name FROM perfetto_results"
    assert on_b("SELECT (SELECT 1 FROM slice)", names) == [("(SELECT 1 FROM slice)",)]
    assert on_b("SELECT * FROM thread", setup="CREATE TABLE thread AS SELECT 7;") == [(7,)]
    with pytest.raises(SqlError, match="no trace is attached as 'b'"):
        rows("SELECT perfetto_exec('SELECT 1', 'b')", load(A))


def test_a_memoized_function_forgets_when_its_trace_changes():
    setup = BOTH + execute(
        """CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS SELECT trace_start() + $x;
           SELECT experimental_memoize('f'); SELECT f(0)"""
    )
    assert rows("SELECT DISTINCT f(0) FROM b.slice", setup) == [(B_START,)]
    assert rows("SELECT f(0)", setup + load(B, "a")) == [(B_START,)]


@pytest.mark.parametrize("change", [f"SELECT perfetto_load(x'{A.hex()}', 'b')", "DETACH b"])
def test_a_statement_keeps_its_trace_and_a_new_one_gets_the_new(change):
    assert (
        python(
            f"""
        db = connect()
        db.execute("SELECT perfetto_load(?, 'b'), perfetto_load(?, 'c')", [{B!r}, {A!r}]).fetchall()
        db.execute('''CREATE VIEW v AS SELECT (SELECT name FROM slice WHERE id = s.id),
                      trace_start() FROM slice AS s''')
        old = db.execute("SELECT * FROM v")
        first = old.fetchone()
        db.execute({change!r}).fetchall()
        print(*db.execute("SELECT * FROM v").fetchall())
        print(first, *old)
        """
        )
        == [
            "('a', 10000) ('a inner', 10000)",
            "('b', 100000) ('b inner', 100000) ('b last', 100000)",
        ]
    )
