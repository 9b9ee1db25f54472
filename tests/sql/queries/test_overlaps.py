"""ts_end, the interval index behind it, and the scripts that are rewritten to use it."""

import random

import pytest
from shell import error, execute, load, query, rows, run, script
from traces.chrome_json import complete, document
from traces.ftrace import bundle, mark, switch
from traces.proto import trace


def busy_trace():
    """Threads with nested slices, some of which never end."""
    choose = random.Random(1)
    events, running = [], 0
    for ts in range(10, 9000, 10):
        tid = choose.randint(1, 4)
        events.append(mark(ts, tid, choose.choice(["B|1|work", "E|1"])))
        if tid != running:
            events.append(switch(ts + 1, running, tid, choose.randint(0, 1)))
            running = tid
    return trace(bundle(0, *events))


SHUFFLED = """CREATE PERFETTO TABLE shuffled AS
    SELECT id, iif(id % 50, ts, NULL) AS ts, iif(id % 41, dur, -1) AS dur, utid
    FROM thread_state ORDER BY id * 7919 % 1000"""
TABLES = ["thread_slice", "thread_state", "shuffled"]
SETUP = (
    load(busy_trace())
    + execute(SHUFFLED)
    + "".join(
        f"""CREATE TABLE plain_{name} AS
            SELECT *, iif(dur = -1, max(ts, trace_end()), ts + dur) AS ts_end FROM {name};"""
        for name in TABLES
    )
)


def test_every_table_with_ts_and_dur_has_it_hidden():
    names = query(
        None,
        """SELECT object FROM perfetto_columns WHERE name IN ('ts', 'dur')
           AND kind IN ('table', 'view')
           GROUP BY object HAVING count(*) = 2
           EXCEPT SELECT object FROM perfetto_columns WHERE name = 'ts_end' AND role = 'column'""",
    )
    lacking = "".join(
        f"""SELECT '{name}' WHERE NOT EXISTS (SELECT 1 FROM pragma_table_xinfo('{name}', 'trace')
            WHERE name = 'ts_end' AND hidden);"""
        for name, in names
    )
    assert len(names) > 50 and run(load(busy_trace()) + lacking).stdout == "trace\n"


@pytest.mark.parametrize("table", TABLES)
def test_it_is_the_traces_end_for_what_never_ended(table):
    select = "SELECT id, ts_end, dur = -1 FROM {} ORDER BY id"
    ours = rows(select.format(table), SETUP)
    assert ours == rows(select.format("plain_" + table), SETUP) and any(row[2] for row in ours)


def test_it_adds_as_sql_does():
    table = "CREATE PERFETTO TABLE t AS SELECT {} AS ts, {} AS dur; SELECT ts_end FROM t"
    assert script(None, table.format(2**63 - 1, 1)) == [(2.0**63,)]
    assert script(None, table.format(1.5, 2)) == [(3.5,)]
    assert "no such column" in error(execute(table.format(1, -1)))


JOINS = (
    [
        "SELECT count(*), sum(a.id * b.id) FROM @A AS a CROSS JOIN @B AS b ON " + condition
        for condition in [
            "b.ts < a.ts_end AND b.ts_end > a.ts",
            "b.utid = a.utid AND b.ts_end >= a.ts AND b.ts <= a.ts_end",
            "b.utid = a.utid AND a.ts BETWEEN b.ts AND b.ts_end AND b.dur > 15",
        ]
    ]
    + [
        f"""SELECT sum(a.id * (SELECT b.id FROM @B AS b WHERE b.utid = a.utid AND b.ts < a.ts
        AND b.ts_end > a.ts - 50 ORDER BY {order} LIMIT 1)) FROM @A AS a"""
        for order in ["b.ts DESC", "b.ts", "b.id DESC"]
    ]
    + ["SELECT sum((SELECT min(ts) FROM @B WHERE utid = a.utid AND ts > a.ts)) FROM @A AS a"]
)


def test_joins_give_the_rows_of_plain_tables():
    def answers(prefix):
        return run(
            SETUP
            + "".join(
                join.replace("@A", prefix + "thread_slice").replace("@B", prefix + table) + ";\n"
                for join in JOINS
                for table in TABLES
            )
        ).stdout.splitlines()

    ours = answers("")
    assert ours == answers("plain_") and len(ours) > 20 and all(ours)


@pytest.mark.parametrize(
    "join, is_indexed",
    [
        ("JOIN @shuffled b ON b.ts < a.ts + a.dur AND b.ts + b.dur > a.ts", True),
        ("LEFT JOIN @shuffled b ON (b.ts < a.ts + a.dur AND a.ts - 5 <= (b.dur + b.ts))", True),
        ("JOIN @thread_state b WHERE a.ts BETWEEN b.ts AND b.ts + b.dur", True),
        ("JOIN @shuffled b ON b.ts < a.ts AND b.ts + b.dur > a.name", True),
        ("WHERE EXISTS (SELECT 1 FROM @shuffled WHERE ts < a.ts AND ts + dur > a.ts)", True),
        ("JOIN @shuffled b ON b.ts + b.dur * 2 > a.ts AND b.ts + b.dur > a.ts IS NULL", False),
        ("JOIN (SELECT ts, dur + 50 AS dur FROM @shuffled) b ON b.ts + b.dur > a.ts", False),
    ],
)
def test_a_scripts_sum_uses_the_index_and_keeps_its_answer(join, is_indexed):
    select = "SELECT count(*), sum(a.id) FROM (SELECT * FROM @thread_slice LIMIT 99) AS a " + join
    ours = select.replace("@", "")
    result = "SELECT * FROM perfetto_result"
    assert rows(result, SETUP + execute(ours)) == rows(select.replace("@", "plain_"), SETUP)
    crossed = ours.replace(" a JOIN", " a CROSS JOIN")
    assert (
        "ts_end" in str(rows(result, SETUP + execute("EXPLAIN QUERY PLAN " + crossed)))
    ) == is_indexed


def test_min_of_ts_is_read_in_order():
    plan = "EXPLAIN QUERY PLAN SELECT min(ts) FROM {} WHERE utid = 1 AND ts > 5;"
    for table in ["thread_state", "thread_slice"]:
        assert "ORDER BY ts" in run(load(document(complete("a", 1, 1))) + plan.format(table)).stdout


def test_window():
    steps = [(10, 4, 0), (14, 4, 1), (18, 4, 2)]
    assert rows("SELECT * FROM window(10, 10, 4.0)") == steps
    assert rows("SELECT * FROM window(10, 10, 0)") == [(10, 10, 0)]
    create = "CREATE VIRTUAL TABLE w USING __intrinsic_window(10, 10, 4); SELECT * FROM w"
    assert script(None, create) == steps
    assert "three integers" in error("SELECT * FROM window(1, 2);")


OPEN = document(
    complete("done", 0, 10),
    {"ph": "B", "name": "open", "ts": 20, "pid": 1, "tid": 1},
    complete("late", 25, 5),
)


@pytest.mark.parametrize(
    "text, answer",
    [
        ("WITH w(ts_end) AS (VALUES (7)) SELECT max(ts_end) FROM slice, w", 7),
        ("WITH w(ts_end) AS (VALUES (7)) SELECT (SELECT max(ts_end + id) FROM slice) FROM w", 9),
        ("SELECT slice.ts + dur AS ts_end FROM trace.slice WHERE ts_end = 19999", 19999),
        (
            """WITH w(ts_end) AS (VALUES (20000))
               SELECT (SELECT count(*) FROM slice WHERE ts_end > w.ts_end) FROM w""",
            2,
        ),
        ("SELECT ts_end FROM slice WHERE dur = -1", 30000),
    ],
)
def test_a_scripts_own_ts_end_keeps_its_meaning(text, answer):
    assert script(OPEN, text) == [(answer,)]
    assert script(OPEN, f"CREATE VIEW v AS {text}; SELECT * FROM v") == [(answer,)]


def test_interval_merge_takes_a_subquery_and_ends_with_the_trace():
    merged = [(0, 10000, None), (20000, 10000, None)]
    assert query(OPEN, "SELECT * FROM interval_merge('slice')") == merged
    subquery = "(SELECT ts, dur FROM slice WHERE name != 'late')"
    assert script(OPEN, f"SELECT * FROM interval_merge({subquery})") == merged
    assert script(OPEN, "SELECT * FROM interval_merge((SELECT 'slice'))") == merged
