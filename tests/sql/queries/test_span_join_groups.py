"""A span join sorts its rows for GROUP BY itself, into the groups that SQLite would make."""

import pytest
from shell import rows, run

SETUP = """
CREATE TABLE a(ts, dur, lane, label);
CREATE TABLE b(ts, dur, lane, kind);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 299)
INSERT INTO a SELECT i / 3 * 10, 7, i % 3,
  CASE i % 7 WHEN 0 THEN NULL WHEN 1 THEN 1 WHEN 2 THEN 1.0 WHEN 3 THEN 'x' WHEN 4 THEN 'X'
    WHEN 5 THEN x'00' ELSE -2.5 END FROM n;
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
INSERT INTO b SELECT i / 4 * 17, 11, i % 4, 'k' || (i % 5) FROM n;
CREATE VIRTUAL TABLE j USING {}(a PARTITIONED lane, b PARTITIONED lane);
CREATE TABLE plain AS SELECT rowid AS id, * FROM j;
"""


@pytest.mark.parametrize("join", ["span_join", "span_outer_join"])
@pytest.mark.parametrize(
    "clauses",
    [
        "GROUP BY label",
        "GROUP BY kind, lane",
        "GROUP BY label, kind ORDER BY label DESC, kind",
        "GROUP BY label COLLATE NOCASE",
        "WHERE lane = 1 AND ts > 300 GROUP BY kind, dur",
        "WHERE lane IN (0, 2) GROUP BY kind",
        "WHERE lane = 9 GROUP BY kind",
    ],
)
def test_groups(join, clauses):
    setup = SETUP.format(join)
    totals = "SELECT count(*), sum(dur), min(lane), max({}) FROM {} " + clauses
    assert rows(totals.format("rowid", "j"), setup) == rows(totals.format("id", "plain"), setup)


def test_sqlite_does_not_sort():
    explain = "EXPLAIN QUERY PLAN SELECT 1 FROM j GROUP BY kind, label;"
    done = run(SETUP.format("span_join") + explain)
    assert "GROUP BY 4 3" in done.stdout and "B-TREE" not in done.stdout
