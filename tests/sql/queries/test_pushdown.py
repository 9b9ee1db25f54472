"""Whatever the store takes over from SQLite, the rows are those of a plain-table copy."""

import random
import re

import pytest
from shell import execute, load, run
from traces.ftrace import bundle, event, mark, switch, waking
from traces.proto import trace

NAMES = ["draw", "Draw", "drawn", "layout", "10", "9", "é", "a%b", "a[b]", " "]
TABLES = {
    "slice": ["id", "ts", "dur", "track_id", "name", "depth", "parent_id", "category"],
    "thread_state": ["id", "ts", "dur", "utid", "state", "cpu", "waker_utid"],
    "counter": ["id", "ts", "track_id", "value"],
    "mixed": ["id", "wide", "anything", "ratio", "word"],
}
MIXED = """
    CREATE PERFETTO TABLE mixed AS
    SELECT id, iif(id % 7, (id % 11 - 5) * 1844674407370955161, NULL) AS wide,
           CASE id % 5 WHEN 0 THEN id % 9 WHEN 1 THEN name WHEN 2 THEN id % 9 / 2.0
             WHEN 3 THEN CAST(name AS BLOB) END AS anything,
           iif(id % 4, (id % 13 - 6) / 2.0, NULL) AS ratio, iif(id % 6, name, NULL) AS word
    FROM slice"""
LITERALS = """NULL 0 1 -1 2 3 9 10 250 1500 4000 2.5 3.0 -0.0 1e300 -1e300 '3' '10' '2.5'
    'draw' 'S' '' 'Running' 'zzz' x'64726177' 9223372036854775807 -9223372036854775808
    1844674407370955161 1844674407370955161.0""".split()
OPERATORS = ["=", "=", "=", "!=", "<", "<=", ">", ">=", "IS", "IS NOT"]
PATTERNS = ["GLOB 'dra*'", "GLOB '*a*'", "GLOB '[0-9]*'", "LIKE 'dra%'", "LIKE '_'", "GLOB NULL"]


def busy_trace():
    choose = random.Random(0)
    events, running = [], 0
    for ts in range(10, 5000, 10):
        tid = choose.randint(1, 6)
        text = choose.choice([f"B|1|{choose.choice(NAMES)}", "E|1", f"C|1|c{tid % 2}|{ts % 7 - 3}"])
        events.append(mark(ts, tid, text))
        if tid != running and choose.random() < 0.3:
            events += [waking(ts, running, tid), switch(ts + 1, running, tid, choose.randint(0, 2))]
            running = tid
    return trace(bundle(0, *events, event(5000, 0, "cpu_idle", state=1, cpu_id=0)))


def condition(choose, alias, table):
    column = f"{alias}.{choose.choice(TABLES[table])}"
    literal, other = choose.choices(LITERALS, k=2)
    affinity = choose.choice(["TEXT", "INT"])
    return choose.choice(
        [
            *[f"{column} {choose.choice(OPERATORS)} {literal}"] * 5,
            f"{column} {choose.choice(OPERATORS)} {literal} COLLATE NOCASE",
            f"{column} {choose.choice(OPERATORS)} CAST({literal} AS {affinity})",
            f"{column} BETWEEN {literal} AND {other}",
            f"{column} IN ({', '.join(choose.choices(LITERALS, k=5))})",
            f"{column} IN (SELECT {choose.choice(TABLES['mixed'])} FROM @mixed)",
            f"{column} IN (SELECT word COLLATE NOCASE FROM @mixed WHERE id < 3)",
            f"({column}, 1) IN (SELECT {choose.choice(TABLES['mixed'])}, 1"
            " FROM @mixed WHERE id < 9)",
            f"{column} {choose.choice(['IS NULL', 'IS NOT NULL', *PATTERNS])}",
            f"({column} = {literal} OR {alias}.id < 5)",
        ]
    )


def random_query(choose):
    """`@` stands before each table's name. The order is total, so the rows must be equal."""
    left, right = choose.choices(list(TABLES), k=2)
    conditions = [condition(choose, "a", left) for _ in range(choose.randint(0, 3))]
    source, columns = f"@{left} AS a", ["a.id"]
    if choose.random() < 0.4:
        on = [
            f"b.{choose.choice(TABLES[right])} {operator} a.{choose.choice(TABLES[left])}"
            for operator in ["=", choose.choice(OPERATORS)][: choose.randint(1, 2)]
        ] + [condition(choose, "b", right) for _ in range(choose.randint(0, 1))]
        source += f" {choose.choice(['JOIN', 'LEFT JOIN', 'CROSS JOIN'])} @{right} AS b"
        source += f" ON {' AND '.join(on)}"
        columns.append("b.id")
    where = " AND ".join(conditions) or "1"
    keys = [f"a.{name}" for name in choose.sample(TABLES[left], choose.randint(0, 2))]
    if keys and choose.random() < 0.25:
        grouped = (
            f"SELECT min(a.id), count(*) FROM {source} WHERE {where} GROUP BY {','.join(keys)}"
        )
        return f"SELECT * FROM ({grouped}) ORDER BY 1"
    order = ", ".join(key + choose.choice(["", " DESC"]) for key in keys + columns)
    limit = choose.choice(["LIMIT 300", "LIMIT 300", "LIMIT 3", "LIMIT 5 OFFSET 20"])
    return f"SELECT {', '.join(columns)} FROM {source} WHERE {where} ORDER BY {order} {limit}"


def copy_of(table):
    """A plain table with the same declared types."""
    return f"CREATE TABLE plain_{table} AS SELECT * FROM {table};\n"


@pytest.mark.parametrize("seed", range(6))
def test_random_queries(seed):
    choose = random.Random(seed)
    queries = [random_query(choose) for _ in range(400)]
    setup = load(busy_trace()) + execute(MIXED) + "".join(map(copy_of, TABLES))

    refused = set()
    first_line = 3 + setup.count("\n")

    def answers(prefix):
        statements = "".join(f".print =\n{text.replace('@', prefix)};\n" for text in queries)
        done = run(setup + statements, bail=False)
        refused.update(int(line) for line in re.findall(r"line (\d+): SQLite cannot", done.stderr))
        assert done.stderr.count("\n") == done.stderr.count("SQLite cannot compare") < 8
        return done.stdout.split("=\n")[1:]

    ours, plain = answers(""), answers("plain_")
    assert sum(map(bool, plain)) > len(queries) / 3
    for number, (text, our_rows, plain_rows) in enumerate(zip(queries, ours, plain, strict=True)):
        if first_line + 2 * number in refused:
            assert ", 1) IN" in text
        else:
            assert our_rows == plain_rows, text


@pytest.mark.parametrize("column", ["id", "utid", "cpu"])
def test_a_key_asked_for_many_times_in_a_row(column):
    """The keys match no row, a few, or more than a cursor takes at once."""
    joined = f"""
        SELECT value, count(b.id), sum(b.id) FROM generate_series(-4, 40)
        LEFT JOIN {{}} AS b ON b.{column} = value / 4 GROUP BY value;"""
    setup = load(busy_trace()) + copy_of("ftrace_event")
    ours, plain = (run(setup + joined.format(t)) for t in ["ftrace_event", "plain_ftrace_event"])
    assert "\n40|" in plain.stdout
    assert ours.stdout == plain.stdout
