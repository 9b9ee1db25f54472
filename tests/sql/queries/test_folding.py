"""A script's aggregates are folded by the table. Plain SQL's are not, so it gives the answers."""

import random
import re

import pytest
from shell import error, execute, load, query, quote, run, script
from traces.sample_android import launch

# `wide` is nearly all different, `big` overflows a sum, and `mixed` holds numbers and text.
# `run` ascends, so its groups are found batch by batch, and from 5000 on it is all different.
TABLES = """
CREATE PERFETTO TABLE t AS
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 6000)
SELECT i AS ts, nullif(i * 7 % 23 - 4, 3) AS dur, nullif('n' || (i * i % 11), 'n4') AS name,
  i % 5 AS k, i * 7919 % 6007 AS wide, (i % 7) / 4.0 AS value, NULL AS absent,
  iif(i % 3, i % 4, 'x') AS mixed, iif(i % 2, 1, -1) * (1 << 62) AS big,
  iif(i < 5000, i / 17, i) AS run
FROM n;
CREATE PERFETTO TABLE u AS
SELECT column1 AS k, column2 AS label FROM (VALUES (0, 'a'), (1, 'b'), (1, 'c'), (3, 'a'), (9, 'z'))
"""


def answers(selects, as_script, trace=None):
    """What each prints, with its column names."""
    run_one = "{}SELECT * FROM perfetto_result;" if as_script else "{};"
    steps = [run_one.format(execute(select) if as_script else select) for select in selects]
    start = (load(trace) if trace else "") + execute(TABLES) + ".mode quote\n.headers on\n"
    done = run("\n.print ~~\n".join([start, *steps]))
    assert not done.stderr
    parts = done.stdout.split("~~\n")[1:]
    return [part.split("\n", 2)[2] if as_script else part for part in parts]


def plans(select):
    return " ".join(row[3] for row in script(None, f"{TABLES}; EXPLAIN QUERY PLAN {select}"))


FOLDED = {
    "SELECT count(*) FROM t": "FOLDED",
    "SELECT count(*), sum(dur), avg(dur) FROM t WHERE k > 9": "FOLDED",
    "SELECT name, count(dur) n, total(dur) / 2 FROM t WHERE wide > 5 GROUP BY 1": "FOLDED BY name",
    "SELECT sum(dur) FROM t WHERE wide > 5 AND wide % 2 = 0": "FOLDED BY wide",
    "SELECT sum(dur) FROM t WHERE k NOT IN (1, 2) AND k < 4": "FOLDED BY k",
    "SELECT sum(dur) FROM t WHERE name LIKE 'N1%' AND k IN (1, 2)": "FOLDED BY name",
    "SELECT sum(dur) FROM t WHERE name GLOB 'n1*' AND dur IS NOT NULL": "FOLDED",
    "SELECT count(*) FROM t WHERE CASE WHEN 1 AND k > 2 AND 1 THEN 1 END AND k > 0": "FOLDED BY k",
    "SELECT k, min(dur), max(dur), count(DISTINCT name) FROM t GROUP BY k": "FOLDED BY name, k",
    "SELECT name, max(dur), count(*) FROM t": "FOLDED BY dur, name",
    "SELECT k FROM t GROUP BY k HAVING sum(dur) > 7990 ORDER BY count(1), k DESC": "FOLDED BY k",
    "SELECT label, sum(x.dur), count(*) FROM t x JOIN u USING (k) GROUP BY 1": "FOLDED BY k",
    "SELECT label, count(*) FROM t LEFT JOIN u ON u.k = t.k GROUP BY 1": "FOLDED BY k",
    "SELECT k, (SELECT count(*) FROM t WHERE t.k = u.k) AS n FROM u": "FOLDED BY k",
    'SELECT "count(*)" + 1 AS n FROM (SELECT count(*) FROM t)': "FOLDED",
    "SELECT count(*) FROM t UNION ALL SELECT sum(k) FROM u ORDER BY 1": "FOLDED",
    "SELECT sum(big), sum(value), count(mixed), max(name), sum(absent) FROM t": "FOLDED",
    "SELECT k % 2 AS odd, avg(big) FROM t WHERE big > 0 GROUP BY 1": "FOLDED BY k",
    "SELECT k, sum(iif(name = 'n1', dur, 0)) FROM t GROUP BY k": "FOLDED BY name, k",
    "SELECT sum(CASE k WHEN 1 THEN dur WHEN 2 THEN -3 ELSE value END) FROM t": "FOLDED BY k",
    "SELECT count(CASE WHEN k > 1 THEN dur END), count(iif(k, NULL, 1)) FROM t": "FOLDED BY k",
    "SELECT sum(name GLOB 'n1*'), total(k NOT IN (1, 2)), sum(k != -1) FROM t": "FOLDED BY name, k",
    "SELECT sum(length(name)), count(nullif(name, 'n1') || 1) FROM t WHERE k": "FOLDED BY name, k",
    "SELECT sum(label = 'a'), count(label || x.k) FROM t x JOIN u USING (k)": "FOLDED BY k",
    "SELECT sum(dur), min(wide), count(*) FROM t JOIN u ON u.k = run % 4": "FOLDED BY run",
}
NOT_FOLDED = [
    "SELECT sum(k IN (1) - 0.1), count(*) FROM t",
    "SELECT total(k << 60) FROM t",
    "SELECT total(iif(k, 0.1, 0)) FROM t",
    "SELECT total(iif(k, 9007199254740993000, 0)) FROM t",
    "SELECT sum(iif(k, 1, 0) / 10.0) FROM t",
    "SELECT sum(CASE WHEN k THEN CASE WHEN dur THEN 1 END END) FROM t",
    "SELECT sum(iif(random() % 1, 1, dur)) FROM t",
    "SELECT avg(iif(k, dur, 0)) FROM t",
    "SELECT (SELECT sum(u.k = 1) FROM t) AS n FROM u",
    "SELECT max(ts) FROM t",
    "SELECT min(dur) FROM t",
    "SELECT min(absent), 1 FROM temp.t",
    "SELECT min(mixed) + k FROM t WHERE k > 1",
    "SELECT k, (SELECT min(x.dur) - u.k FROM t x WHERE x.k = u.k AND dur > u.k) FROM u",
    "SELECT k, (SELECT min(dur) - k FROM t WHERE t.k != u.k) FROM u",
    "SELECT count(*), sum(dur + 1) FROM t",
    "SELECT count(*), length(group_concat(k)) FROM t",
    "SELECT count(*) FROM t WHERE random() % 1 = 0",
    "SELECT count(*) FROM t WHERE k = 1 OR name = 'n1'",
    "SELECT count(*) FROM t WHERE rowid % 2",
    "SELECT count(*) FROM t WHERE k IN (SELECT k FROM u)",
    "SELECT count(*) FILTER (WHERE k = 1) FROM t",
    "SELECT count(*) OVER () FROM u",
    "SELECT sum(dur), sum(u.k) FROM t JOIN u USING (k)",
    "SELECT label, sum(dur) FROM u LEFT JOIN t USING (k) GROUP BY 1",
    "SELECT * FROM (SELECT k, name, count(*) FROM t GROUP BY 1, 2) WHERE k = 1 OR name = 'n1'",
    "WITH t AS (SELECT 1 AS dur) SELECT sum(dur) FROM t",
]


def test_the_answers_and_the_column_names_are_those_of_plain_sql():
    selects = [*FOLDED, *NOT_FOLDED]
    assert dict(zip(selects, answers(selects, True))) == dict(zip(selects, answers(selects, False)))


@pytest.mark.parametrize("select", [*FOLDED, *NOT_FOLDED])
def test_the_plan_says_what_is_folded(select):
    found = re.search(r"FOLDED( BY \w+(, \w+)*)?", plans(select))
    assert (found and found[0]) == FOLDED.get(select)


def test_the_table_is_asked_for_the_row_of_a_lone_minimum():
    assert "ORDER BY dur" in plans("SELECT (SELECT min(dur) FROM t WHERE t.k = u.k) FROM u")


def random_select(rng):
    columns = "ts dur name t.k wide value absent mixed run".split()
    calls = ["count", "sum", "total", "avg", "min", "max"]
    tests = ["> 2", "<= 3", "= 1", "!= 0", "IS NULL", "IS NOT NULL", "IN (1, 'n1')", "= 'n3'"]
    tests += ["GLOB 'n[1-5]*'", "BETWEEN 1 AND 3", "% 2", "NOT IN (2)", "IS 2", "< t.k", "> -1.5"]
    groups = rng.sample(columns, rng.choice([0, 1, 1, 2]))
    items = [f"{rng.choice(calls)}({rng.choice(columns)})" for _ in range(rng.randrange(3))]
    where = [f"{rng.choice(columns)} {rng.choice(tests)}" for _ in range(rng.randrange(5))]
    if where:
        forms = ["{}", "iif({}, {}, 0)", "CASE WHEN {} THEN {} END", "iif({}, 2, length({}))"]
        summand = rng.choice(forms).format(where.pop(), rng.choice(columns))
        items.append(f"{rng.choice(calls[:3])}({summand})")
    join = rng.choice(["", "", "JOIN u USING (k)", "LEFT JOIN u ON u.k = t.dur"])
    select = f"SELECT {', '.join([*groups, 'count(*)', *dict.fromkeys(items)])} FROM t {join}"
    select += f" WHERE {' AND '.join(where)}" * bool(where)
    return select + f" GROUP BY {', '.join(groups)} ORDER BY 1, 2 LIMIT 40" * bool(groups)


def test_random_aggregates():
    rng = random.Random(1)
    selects = [random_select(rng) for _ in range(500)]
    for select, folded, plain in zip(selects, answers(selects, True), answers(selects, False)):
        assert folded == plain, select


def test_a_traces_tables_and_the_library():
    selects = [
        "SELECT name, count(*), sum(dur) FROM thread_slice WHERE depth = 0 GROUP BY 1",
        "SELECT name, sum(dur) FROM trace.sched JOIN thread USING (utid) GROUP BY utid",
        "SELECT name, count(*), max(arg_set_id), min(id) FROM ftrace_event GROUP BY 1",
    ]
    assert answers(selects, True, launch()) == answers(selects, False, launch())
    second = "SELECT min(arg_set_id), count(*) FROM slice"
    setup = load(launch(), "b") + f"SELECT perfetto_exec({quote(second)}, 'b');"
    [(first_set, count)] = query(launch(), second)
    assert query(launch(), "SELECT * FROM perfetto_result", setup) == [(2**32 + first_set, count)]


def test_errors_stay():
    assert "integer overflow" in error(execute(f"{TABLES}; SELECT sum(big) FROM t WHERE big > 0"))
    assert "syntax" in error(execute(f"{TABLES}; SELECT sum(CASE WHEN k dur END) FROM t"))
    assert "incomplete" in error(execute(f"{TABLES}; SELECT sum(dur) FROM t WHERE k BETWEEN 1"))
    assert "ambiguous" in error(execute(f"{TABLES}; SELECT sum(k) FROM t JOIN u ON 1"))
    assert "own use" in error(execute(TABLES) + "SELECT __part0 FROM t;")
    assert "own use" in error(execute(TABLES) + "SELECT __part0 FROM t WHERE __fold IS NOT 's99';")
