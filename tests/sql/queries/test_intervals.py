"""The intervals.* and counters.* modules, and their table functions for plain SQL."""

import random
from collections import Counter

import pytest
from shell import SqlError, query, rows, script
from traces.sample_intervals import two_threads


def values(name, columns, data):
    listed = ", ".join(f"({', '.join(map(repr, row))})" for row in data).replace("None", "NULL")
    return f"CREATE TEMP TABLE {name}({columns}); INSERT INTO {name} VALUES {listed};\n"


def random_table(name, rng):
    data = [(i, rng.randrange(80), rng.randrange(9), rng.choice("xyz")) for i in range(60)]
    return values(name, "id, ts, dur, k", data)


A = values("a", "id, ts, dur, k", [(0, 0, 10, "x"), (1, 5, 10, "y"), (2, 17, 3, "x")])
B = values("b", "id, ts, dur, k", [(7, 8, 10, "x")])


def test_interval_merge():
    assert rows("SELECT * FROM interval_merge('a')", A) == [(0, 15, None), (17, 3, None)]
    assert rows("SELECT * FROM interval_merge('temp.a', 'k')", A) == [
        (0, 10, "x"),
        (17, 3, "x"),
        (5, 10, "y"),
    ]
    assert rows("SELECT ts, dur FROM interval_merge('a', NULL, 2)", A) == [(0, 20)]


def test_merge_macros():
    assert script(None, A + "SELECT * FROM interval_merge_overlapping!(a, 1)") == [(0, 15), (17, 3)]
    assert script(None, A + "SELECT * FROM interval_merge_overlapping_partitioned!(a, (k))") == [
        (0, 10, "x"),
        (17, 3, "x"),
        (5, 10, "y"),
    ]


def test_interval_intersect():
    assert rows("SELECT * FROM interval_intersect('a', 'b', 'k')", A + B) == [
        (8, 2, 0, 7, "x"),
        (17, 1, 2, 7, "x"),
    ]
    assert rows("SELECT id_0 FROM interval_intersect('a', 'b')", A + B) == [(0,), (1,), (2,)]


@pytest.mark.parametrize("seed", range(4))
def test_intersection_of_three_tables_equals_a_plain_join(seed):
    rng = random.Random(seed)
    setup = "".join(random_table(name, rng) for name in "abc")
    plain = rows(
        """
        SELECT max(a.ts, b.ts, c.ts) AS start,
          min(a.ts + a.dur, b.ts + b.dur, c.ts + c.dur) - max(a.ts, b.ts, c.ts), a.id, b.id, c.id, k
        FROM a JOIN b USING (k) JOIN c USING (k)
        WHERE start < min(a.ts + max(a.dur, 1), b.ts + max(b.dur, 1), c.ts + max(c.dur, 1))
    """,
        setup,
    )
    ours = script(None, setup + "SELECT * FROM _interval_intersect!((a, b, c), (k))")
    assert plain and Counter(ours) == Counter(plain)


def test_other_intersections():
    assert script(None, A + "SELECT * FROM _interval_intersect_single!(12, 6, a)") == [
        (1, 12, 3),
        (2, 17, 1),
    ]
    assert (
        script(
            None,
            A
            + """
        SELECT * FROM _interval_intersect_with_col_names!(
          a, id, ts, dur, (SELECT 9 AS n, 1 AS start, 2 AS length), n, start, length, ())
    """,
        )
        == [(1, 2, 0, 9)]
    )
    assert (
        script(
            None,
            A
            + """
        SELECT * FROM interval_self_intersect!((SELECT * FROM a WHERE id < 2)) ORDER BY ts, id
    """,
        )
        == [
            (0, 5, 1, 0, 0),
            (5, 5, 2, 0, 0),
            (5, 5, 2, 1, 0),
            (10, 5, 3, 0, 1),
            (10, 5, 3, 1, 0),
            (15, 0, 4, 1, 1),
        ]
    )


@pytest.mark.parametrize(
    "select, message",
    [
        ("interval_merge('missing')", "no such table: missing"),
        ("interval_merge('a', 'nope')", "no such column: nope"),
        ("interval_merge(3)", "must be the name"),
        ("interval_merge('a; DROP TABLE a')", "no such table"),
        ("interval_intersect('a', 'open')", "table 2 has a negative dur"),
    ],
)
def test_bad_arguments(select, message):
    with pytest.raises(SqlError, match=message):
        rows(f"SELECT * FROM {select}", A + values("open", "id, ts, dur", [(0, 1, -1)]))


def test_overlap_counts():
    setup = A + "INSERT INTO a VALUES (3, 18, -1, 'y');"
    assert script(None, setup + "SELECT * FROM intervals_overlap_count!(a, ts, dur)") == [
        (0, 1),
        (5, 2),
        (10, 1),
        (15, 0),
        (17, 1),
        (18, 2),
        (20, 1),
    ]
    assert (
        script(
            None,
            setup
            + """
        SELECT ts, value FROM intervals_overlap_count_by_group!(a, ts, dur, k)
        WHERE group_name = 'y'
    """,
        )
        == [(5, 1), (15, 0), (18, 1)]
    )
    assert (
        script(
            None,
            A
            + B
            + """
        SELECT _intervals_overlap_in_table!(a), _intervals_overlap_in_table!(b)
    """,
        )
        == [(1, 0)]
    )


@pytest.mark.parametrize(
    "merged",
    [
        "_intervals_merge_root_and_children!(roots, children)",
        "_intervals_merge_root_and_children_by_intersection!(roots, children, k)",
    ],
)
def test_flatten(merged):
    setup = values("roots", "id, ts, dur, k", [(0, 0, 10, 1)]) + values(
        "children", "root_id, id, parent_id, ts, dur, k", [(0, 1, 0, 2, 6, 1), (0, 2, 1, 3, 2, 1)]
    )
    assert script(None, setup + f"SELECT id, ts, dur FROM _intervals_flatten!({merged})") == [
        (0, 0, 2),
        (1, 2, 1),
        (2, 3, 2),
        (1, 5, 3),
        (0, 8, 2),
    ]


def test_create_intervals():
    setup = values("s", "ts", [(30,), (10,), (50,)]) + values("e", "ts", [(30,), (45,)])
    assert script(None, setup + "SELECT * FROM _interval_create!(s, e)") == [(10, 20), (30, 15)]


def test_fill_gaps():
    setup = values("t", "ts, dur, k, v", [(2000, 1000, "x", 1), (None, None, "y", None)])
    assert script(
        two_threads(), setup + "SELECT * FROM _intervals_fill_gaps!((k), (v), t) ORDER BY k, ts"
    ) == [
        (1000, 1000, "x", None),
        (2000, 1000, "x", 1),
        (3000, 9000, "x", None),
        (1000, 11000, "y", None),
    ]


def test_mipmap():
    setup = values(
        "t",
        "id, ts, dur, k, group_hash",
        [
            (0, 0, 7, 1, "a"),
            (1, 7, 5, 1, "b"),
            (2, 12, 9, 1, "a"),
            (3, 21, 8, 1, "b"),
        ],
    )
    assert script(None, setup + "SELECT * FROM _mipmap_bucket_metadata!(t, k, 10)") == [
        (1, 0, 29, 10, 3),
    ]
    assert (
        script(
            None,
            setup
            + """
        SELECT * FROM _mipmap_merged!(t, _mipmap_buckets_table!(t, k, 10), k, 10)
    """,
        )
        == [(1, 0, 0, 20, "a"), (1, 3, 20, 10, "b")]
    )


def test_counter_leading_intervals():
    readings = [(i, 1000 * (i + 1), 4, value) for i, value in enumerate([5, 7, 7, 7, 7, 2])]
    setup = values("c", "id, ts, track_id, value", readings)
    assert script(two_threads(), setup + "SELECT * FROM counter_leading_intervals!(c)") == [
        (0, 1000, 1000, 4, 5, 7, None),
        (1, 2000, 1000, 4, 7, 7, 2),
        (2, 3000, 2000, 4, 7, 7, 0),
        (4, 5000, 1000, 4, 7, 2, 0),
        (5, 6000, 6000, 4, 2, None, -5),
    ]


def test_a_cpu_counter_is_not_global():
    assert (
        query(
            two_threads(),
            """
        SELECT DISTINCT _counter_track_is_only_name_dimension(id) FROM cpu_counter_track
    """,
        )
        == [(0,)]
    )


def test_empty_tables_give_no_rows():
    setup = "CREATE TEMP TABLE e(id, ts, dur, k, track_id, value);" + A
    for source in [
        "interval_merge('e', 'k')",
        "interval_intersect('a', 'e', 'k')",
        "_interval_intersect!((e, a), (k))",
        "intervals_overlap_count!(e, ts, dur)",
        "counter_leading_intervals!(e)",
        "_interval_create!(a, e)",
        "interval_self_intersect!(e)",
    ]:
        assert script(two_threads(), f"{setup} SELECT * FROM {source}") == [], source
