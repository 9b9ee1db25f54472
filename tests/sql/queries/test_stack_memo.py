"""A script runs a subquery on ancestors once for each stack. Plain SQL gives the answers."""

import json
import random

import pytest
from shell import SqlError, execute, load, query, quote, rows, script


def nested_slices(seed, names):
    """Many slices, in stacks that repeat but for their times."""
    rng, events = random.Random(seed), []

    def fill(ts, dur, depth):
        event = {"ph": "X", "name": rng.choice(names), "pid": 1, "tid": 1, "ts": ts, "dur": dur}
        events.append(event | rng.choice([{}, {"cat": "io"}]))
        for i in range(rng.randrange(3) if depth < 4 else 0):
            fill(ts + 1 + i * dur // 2, dur // 2 - rng.randrange(2, 9), depth + 1)

    for i in range(150):
        fill(i * 10_000, 9_000 - i, 0)
    return json.dumps(events)


TRACE = nested_slices(1, ["a", "b 1", "5"])
OTHER = nested_slices(2, ["x", "y"])
FROM = "FROM ancestor_slice(s.id)"

REMEMBERED = [
    f"(SELECT group_concat(name, ' > ') {FROM})",
    f"(SELECT count(*) {FROM} a WHERE a.category = 'io')",
    f"(SELECT avg(depth) {FROM} WHERE name = 'a' OR name IN ('5', 'c'))",
    f"(SELECT upper(name) {FROM} ORDER BY depth DESC LIMIT 1)",
    f"(SELECT max(name) {FROM}) = 5",
    f"NOT EXISTS (SELECT 1 {FROM} WHERE name GLOB 'b*')",
    f"""(SELECT group_concat(part) FROM (
        SELECT android_standardize_slice_name(name) AS part {FROM} ORDER BY depth DESC))""",
    f"(SELECT min(name) {FROM}) || (SELECT max(name) FROM trace.ancestor_slice(s.parent_id))",
]
RUN_EACH_TIME = [
    f"(SELECT sum(dur) {FROM})",
    f"(SELECT max(a.'ts') {FROM} a)",
    f'(SELECT max("id") {FROM})',
    f"(SELECT max(rowid) {FROM})",
    f"(SELECT max(_slice_id) {FROM})",
    f"(SELECT count(*) FROM (SELECT DISTINCT * {FROM}))",
    f"(SELECT count(*) {FROM} WHERE name = s.name)",
    f"(SELECT count(*) {FROM} WHERE depth < parity)",
    f"(SELECT count(*) {FROM} WHERE random() % 1 = 0)",
    f"(SELECT count(*) {FROM} JOIN thread ON tid = depth)",
    f"(SELECT name {FROM}) = 5",
    f"(SELECT DISTINCT (name) {FROM}) = 5",
    f"(SELECT CAST(depth AS TEXT) {FROM}) = 0",
    f"'A' IN ((SELECT upper(name) {FROM}))",
    "(SELECT count(*) FROM ancestor_slice(s.id - parity))",
    "(SELECT count(*) FROM descendant_slice(s.id))",
]


def select_of(expression):
    return f"SELECT {expression} AS answer FROM (SELECT *, id % 2 AS parity FROM slice) s"


def is_remembered(select):
    return any("_recall_stack" in str(row) for row in script(TRACE, f"EXPLAIN {select}"))


@pytest.mark.parametrize("expression", REMEMBERED + RUN_EACH_TIME)
def test_the_answers_are_those_of_plain_sql(expression):
    select = select_of(expression)
    expected = query(TRACE, select)
    assert len(set(expected)) > 1
    assert script(TRACE, select) == expected
    assert is_remembered(select) == (expression in REMEMBERED)


def test_the_subquery_runs_once_for_each_stack():
    """A function of the script's counts as steady, so this one shows each run."""
    runs = script(
        TRACE,
        f"""
        CREATE PERFETTO FUNCTION time_to_ms(n LONG) RETURNS LONG AS SELECT random();
        SELECT count(DISTINCT (SELECT time_to_ms(count(*)) {FROM})) AS n FROM slice s""",
    )
    assert runs == query(TRACE, "SELECT count(DISTINCT parent_stack_id) FROM slice")


def test_a_column_with_no_alias_keeps_its_name_in_a_view():
    view = execute(f"CREATE VIEW v AS SELECT {REMEMBERED[0]} FROM slice s")
    assert query(TRACE, "SELECT name FROM pragma_table_info('v')", view) == [(REMEMBERED[0],)]


def test_a_wrong_id_is_still_an_error():
    with pytest.raises(SqlError, match="no slice has the id -1"):
        script(TRACE, f"SELECT (SELECT count(*) {FROM}) AS n FROM (SELECT 0 id UNION SELECT -1) s")


def test_a_view_follows_its_trace():
    select = select_of(REMEMBERED[0])
    expected = query(OTHER, select)
    view = f"CREATE VIEW v AS {select}"
    on_second = load(TRACE) + load(OTHER, "b") + f"SELECT perfetto_exec({quote(view)}, 'b');"
    replaced = load(TRACE) + execute(view) + "SELECT * FROM v;" + load(OTHER)
    unqualified_call = execute(view.replace("FROM slice", "FROM b.slice"))
    assert rows("SELECT * FROM v", on_second) == expected
    assert rows("SELECT * FROM v", replaced) == expected
    assert rows("SELECT * FROM v", load(TRACE) + load(OTHER, "b") + unqualified_call) == expected


def test_a_view_follows_a_later_function_of_the_same_name():
    found = script(
        TRACE,
        f"""
        CREATE VIEW v AS SELECT id, (SELECT max(name) {FROM}) AS answer FROM slice s;
        CREATE PERFETTO FUNCTION ancestor_slice(id LONG) RETURNS TABLE(name LONG) AS
        SELECT $id AS name;
        SELECT min(answer = id) AS all_agree FROM v""",
    )
    assert found == [(1,)]
