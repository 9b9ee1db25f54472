"""The functions, macros and views that need no module, and time.conversion."""

import statistics

import pytest
from shell import SqlError, query, rows, script
from traces.ftrace import bundle, mark
from traces.proto import trace


@pytest.mark.parametrize(
    "expression, expected",
    [
        (r"regexp('^a\d+$', 'a12')", 1),
        ("'xay' REGEXP 'A'", 0),
        ("regexp('A', 'xay', 'i')", 1),
        ("regexp(NULL, 'a')", None),
        (r"regexp_extract('tid: 42)', 'tid: (\d+)')", "42"),
        ("regexp_extract('abc', 'b.')", "bc"),
        ("regexp_extract('abc', 'x')", None),
        (r"regexp_replace_simple('a1b22', '\d+', '#')", "a#b#"),
        ("regexp_replace_simple('ab', '', '---')", "---a---b---"),
        ("str_split('a::b::c', '::', 2)", "c"),
        ("str_split('a,b', ',', 2)", None),
        ("reverse('añb')", "bña"),
        ("reverse('')", ""),
        ("unhex('0x1F')", 31),
        ("unhex('ffffffffffffffff')", -1),
        ("base64_encode(CAST('hello' AS BLOB))", "aGVsbG8="),
        ("CAST(base64_decode('aGVsbG8') AS TEXT)", "hello"),
        ("hex(base64_decode('-_8='))", "FBFF"),
        ("demangle('_ZN3foo3barEi')", "foo::bar(int)"),
        ("demangle('main')", None),
        ("hash('a')", 0xAF63DC4C8601EC8C - (1 << 64)),
        ("round(ln(exp(2)) + sqrt(9), 6)", 5),
        ("ln(0)", None),
        ("cast_int!(2.9)", 2),
        ("cast_double!(1) / 2", 0.5),
        ("cast_string!(12)", "12"),
        ("max(metasql_unparenthesize_exprlist!((1, 3, 2)))", 3),
    ],
)
def test_scalars(expression, expected):
    assert script(None, f"SELECT {expression}") == [(expected,)]


@pytest.mark.parametrize(
    "expression, message",
    [
        ("regexp('(', 'a')", "bad pattern"),
        ("regexp('a', 'a', 'x')", "the flags are"),
        ("regexp('^(a+)+$', printf('%.60c!', 'a'))", "cannot match"),
        ("regexp_extract('ab', '(a)(b)')", "more than one group"),
        ("str_split('a', '', 0)", "separator"),
        ("str_split('a', ',', -1)", "index"),
        ("unhex('xyz')", "hexadecimal"),
        ("base64_decode('a*b')", "not base64"),
        ("hash(1.5)", "neither an integer nor text"),
        ("percentile(1, 101)", "percent"),
        ("internal_layout(1, -2) OVER ()", "at least -1"),
    ],
)
def test_bad_arguments(expression, message):
    with pytest.raises(SqlError, match=message):
        script(None, f"SELECT {expression}")


@pytest.mark.parametrize(
    "numbers",
    [
        *([i * 7919 % 1009 - 500 for i in range(count)] for count in [2, 7, 500]),
        [i * i % 3 for i in range(100)],
        [(-2.0) ** (i * 37 % 400 - 200) for i in range(400)] + [0.0, -0.0],
    ],
)
def test_percentile(numbers):
    listed = ", ".join(f"({number})" for number in numbers)
    found = rows(
        f"""
        SELECT percentile(column1, 0), percentile(column1, 50), percentile(column1, 95),
          percentile(column1, 100), percentile(NULL, 50) FROM (VALUES {listed}, (NULL))"""
    )
    cuts = statistics.quantiles(numbers, n=100, method="inclusive")
    assert found[0] == pytest.approx((min(numbers), cuts[49], cuts[94], max(numbers), None))


READINGS = "WITH t(ts, dur, v) AS (VALUES (1, 5, 'a'), (2, 1, NULL), (3, -1, NULL), (6, 1, 'b'))"


@pytest.mark.parametrize(
    "column, expected",
    [
        ("last_non_null(v) OVER (ORDER BY ts)", ["a", "a", "a", "b"]),
        ("last_non_null(v) OVER (ORDER BY ts ROWS 1 PRECEDING)", ["a", "a", None, "b"]),
        ("internal_layout(ts, dur) OVER (ORDER BY ts ROWS UNBOUNDED PRECEDING)", [0, 1, 1, 0]),
        ("value_at_max_ts(ts, v)", ["b"]),
    ],
)
def test_aggregates(column, expected):
    assert [value for value, in rows(f"{READINGS} SELECT {column} FROM t")] == expected


@pytest.mark.parametrize(
    "unit, nanoseconds",
    [
        ("ns", 1),
        ("us", 10**3),
        ("ms", 10**6),
        ("s", 10**9),
        ("min", 60 * 10**9),
        ("hours", 3600 * 10**9),
        ("days", 86400 * 10**9),
    ],
)
def test_time_conversion(unit, nanoseconds):
    assert rows(f"SELECT time_from_{unit}(3), time_to_{unit}({3 * nanoseconds - 1})") == [
        (3 * nanoseconds, 2),
    ]


def test_views_of_events():
    marks = trace(
        bundle(
            0,
            mark(1, 7, "B|7|work"),
            mark(2, 7, "I|7|tick"),
            mark(3, 7, "C|7|queue|4"),
            mark(5, 7, "E|7"),
        )
    )
    assert query(marks, "SELECT name, dur FROM slices") == [("work", 4), ("tick", 0)]
    assert query(marks, "SELECT ts, name FROM instant") == [(2, "tick")]
    assert query(marks, "SELECT ts, name, value FROM counters") == [(3, "queue", 4)]
