"""SPAN_JOIN, SPAN_LEFT_JOIN and SPAN_OUTER_JOIN."""

import random
from collections import Counter

import pytest
from shell import SqlError, query, quote, rows, run
from traces.sample_intervals import two_threads


def table(name, columns, values):
    def literal(value):
        return "NULL" if value is None else quote(value) if isinstance(value, str) else str(value)

    inserts = (f"INSERT INTO {name} VALUES ({', '.join(map(literal, row))});" for row in values)
    return f"CREATE TABLE {name}({columns});" + "".join(inserts) + "\n"


def join(left, right, using="span_join(l PARTITIONED part, r PARTITIONED part)"):
    return (
        table("l", "ts, dur, part, a", left)
        + table("r", "ts, dur, part, b", right)
        + f"CREATE VIRTUAL TABLE j USING {using};"
    )


def random_spans(rng, overlapping, parts):
    spans = []
    for part in rng.sample(parts, len(parts) - 1):
        ts = 0
        for _ in range(rng.randrange(40)):
            ts += rng.choice([0, 0, 1, 5])
            dur = rng.randint(1, 12)
            spans.append((ts, dur, part, len(spans)))
            ts += 0 if overlapping else dur
    rng.shuffle(spans)
    return spans


def random_inputs(seed):
    rng = random.Random(seed)
    parts = [1, 2, 3, -7, 1 << 40] if seed & 4 else ["a", "b", "B", "", "long name"]
    return random_spans(rng, seed & 1, parts), random_spans(rng, seed & 2, parts)


PLAIN_JOIN = """
    SELECT max(l.ts, r.ts) AS ts, min(l.ts + l.dur, r.ts + r.dur) - max(l.ts, r.ts) AS dur,
      l.part, a, b
    FROM l JOIN r ON l.part = r.part AND l.ts < r.ts + r.dur AND r.ts < l.ts + l.dur"""


@pytest.mark.parametrize("seed", range(16))
def test_span_join_equals_a_plain_join(seed):
    conditions = [
        "1",
        "ts >= 30",
        "ts > 20 AND ts <= 60",
        "ts = 12",
        "ts < 40.5",
        "part = 2",
        "part = 'b'",
        "part = 'b' COLLATE NOCASE",
        "part IN (1, 3, 'a')",
        "part = 1 OR ts < 9",
        "part = NULL",
    ]
    selects = [
        f"SELECT {side}, {number}, * FROM {source} WHERE {condition}"
        for number, condition in enumerate(conditions)
        for side, source in enumerate(["j", f"({PLAIN_JOIN})"])
    ]
    found = rows(" UNION ALL ".join(selects), join(*random_inputs(seed)))
    ours, plain = (Counter(row[1:] for row in found if row[0] == side) for side in (0, 1))
    assert plain and ours == plain


def uncovered(spans, others):
    """The parts of each span that none of the others overlaps, found one nanosecond at a time."""
    covered = {(part, t) for ts, dur, part, _ in others for t in range(ts, ts + dur)}
    for ts, dur, part, label in spans:
        free = [t for t in range(ts, ts + dur) if (part, t) not in covered]
        starts = [t for t in free if t - 1 not in free]
        ends = [t + 1 for t in free if t + 1 not in free]
        yield from ((start, end - start, part, label) for start, end in zip(starts, ends))


@pytest.mark.parametrize("kind", ["span_left_join", "span_outer_join"])
@pytest.mark.parametrize("seed", range(8))
def test_outer_joins_add_what_nothing_overlaps(kind, seed):
    left, right = random_inputs(seed)
    setup = join(left, right, f"{kind}(l PARTITIONED part, r PARTITIONED part)")
    expected = rows(PLAIN_JOIN, setup) + [(*row, None) for row in uncovered(left, right)]
    if kind == "span_outer_join":
        expected += [(*row[:3], None, row[3]) for row in uncovered(right, left)]
    assert Counter(rows("SELECT * FROM j", setup)) == Counter(expected)


@pytest.mark.parametrize("seed", [0, 3, 7])
def test_ordering_and_grouping_equal_those_of_a_copy(seed):
    setup = join(*random_inputs(seed)) + "CREATE TABLE copy AS SELECT * FROM j;"
    for select in [
        "SELECT part, ts FROM {} ORDER BY part, ts",
        "SELECT ts FROM {} ORDER BY ts DESC",
        "SELECT b, a, sum(dur) FROM {} GROUP BY b, a ORDER BY b DESC, a",
        "SELECT part, b, count(*) FROM {} WHERE ts > 9 GROUP BY b, part ORDER BY 3, 1, 2",
        "SELECT dur, count(*) FROM {} GROUP BY dur",
        "SELECT a, (SELECT sum(dur) FROM {} AS x WHERE x.part = l.part AND x.ts >= l.ts) FROM l",
    ]:
        assert rows(select.format("j"), setup) == rows(select.format("copy"), setup), select


def test_an_unpartitioned_table_meets_every_partition():
    setup = (
        table("l", "ts, dur, cpu", [(0, 10, 0), (5, 10, 1)])
        + table("r", "ts, dur, phase", [(8, 4, "x")])
        + "CREATE VIRTUAL TABLE j USING span_join(r, l PARTITIONED cpu);"
    )
    assert rows("SELECT * FROM j", setup) == [(8, 2, 0, "x"), (8, 4, 1, "x")]


def test_instants_and_spans_that_never_ended():
    left = [(10, 10, 1, "a"), (20, 10, 1, "b")]
    right = [(10, 0, 1, "at start"), (15, 0, 1, "inside"), (25, -1, 1, "open"), (30, 0, 1, "late")]
    assert rows("SELECT ts, dur, a, b FROM j", join(left, right)) == [
        (10, 0, "a", "at start"),
        (15, 0, "a", "inside"),
        (25, -1, "b", "open"),
    ]


def test_a_null_partition_joins_nothing():
    assert rows("SELECT * FROM j", join([(0, 5, None, 1)], [(0, 5, None, 2)])) == []


def test_times_near_the_limit_do_not_wrap():
    top = (1 << 63) - 1
    setup = join([(top - 10, top, 1, 1)], [(top - 5, 100, 1, 2)])
    assert rows("SELECT ts, dur FROM j", setup) == [(top - 5, 5)]


def test_joins_chain_over_views_and_trace_tables():
    setup = """
        CREATE TEMP VIEW work AS SELECT ts, dur, utid, name FROM thread_slice WHERE depth = 1;
        CREATE TEMP VIEW speed AS SELECT ts, dur, cpu, freq FROM cpu_frequency_counters;
        CREATE VIRTUAL TABLE temp.on_cpu USING span_join(work PARTITIONED utid,
                                                         trace.sched PARTITIONED "utid");
        CREATE VIRTUAL TABLE temp.j USING span_join(on_cpu PARTITIONED cpu, speed PARTITIONED cpu);
    """
    assert query(two_threads(), "SELECT ts, dur, name, freq FROM j", setup) == [
        (3000, 1000, "inner", 1000000),
        (7000, 1000, "inner", 1000000),
        (8000, 1000, "inner", 2000000),
    ]


def test_each_query_reads_the_tables_again():
    setup = join([(0, 5, 1, 1)], [(0, 9, 1, 2)]) + "SELECT * FROM j; UPDATE l SET dur = 7;"
    assert rows("SELECT dur FROM j", setup) == [(7,)]


@pytest.mark.parametrize(
    "using, message",
    [
        ("span_join(l)", "expected two tables"),
        ("span_join(l, missing)", "no such table: missing"),
        ("span_join(l, r)", "both tables have a column part"),
        ("span_join(l PARTITIONED a, r PARTITIONED b)", "different columns"),
        ("span_join(l PARTITIONED nope, r)", "no column nope"),
        ("span_join(l BY part, r)", "expected a table's name"),
        ("span_join(sqlite_schema, r)", "no column ts"),
    ],
)
def test_a_bad_definition_is_explained(using, message):
    with pytest.raises(SqlError, match=message):
        rows("SELECT 1", join([], [], using))


def test_a_join_that_reads_itself_is_an_error():
    setup = join([], []) + "DROP TABLE l; CREATE VIEW l AS SELECT ts, dur, part, a FROM j;"
    with pytest.raises(SqlError, match="refer to itself"):
        rows("SELECT * FROM j", setup)


def test_a_saved_join_whose_table_is_gone_can_be_dropped(tmp_path):
    database = tmp_path / "saved.db"
    rows("SELECT 1", join([], []) + "DROP TABLE l;", database)
    assert "drop this table" in run("SELECT * FROM j;", database).stderr
    assert rows("SELECT name FROM sqlite_schema", "DROP TABLE j;", database) == [("r",)]
