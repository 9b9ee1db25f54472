"""A span join reads our own tables where they lie, and copies a view. Both give the same rows."""

import pytest
from shell import execute, load, python, rows, save
from traces.sample_android import launch

SCRIPT_TABLES = """
CREATE PERFETTO TABLE turns AS
SELECT ts, dur, utid, iif(id % 3, end_state, id / 2.0) AS mixed, NULL AS absent FROM sched;
CREATE PERFETTO TABLE marks AS SELECT ts + 0.5 AS ts, name AS mark FROM slice;
CREATE PERFETTO TABLE nothing_here AS SELECT ts, dur, utid FROM sched WHERE 0;
"""


@pytest.mark.parametrize(
    "first, second",
    [
        ("turns PARTITIONED utid", "thread_state PARTITIONED utid"),
        ("turns PARTITIONED utid", "thread_slice PARTITIONED utid"),
        ("turns PARTITIONED utid", "b.thread_slice PARTITIONED utid"),
        ("b.slice PARTITIONED id", "marks"),
        ("slice PARTITIONED cat", "marks"),
        ("turns PARTITIONED utid", "nothing_here PARTITIONED utid"),
    ],
)
def test_the_rows_are_those_of_a_copy(first, second):
    setup = load(launch()) + load(launch(), "b") + execute(SCRIPT_TABLES)
    viewed = []
    for view, (table, _, partition) in zip("xy", [first.partition(" "), second.partition(" ")]):
        setup += f"CREATE TEMP VIEW {view} AS SELECT * FROM {table};"
        viewed.append(f"{view} {partition}")
    setup += f"CREATE VIRTUAL TABLE temp.direct USING span_outer_join({first}, {second});"
    setup += f"CREATE VIRTUAL TABLE temp.copied USING span_outer_join({', '.join(viewed)});"
    expected = rows("SELECT * FROM copied", setup)
    assert expected and rows("SELECT * FROM direct", setup) == expected


def test_a_view_that_shows_the_hidden_column_is_not_taken_for_its_table():
    setup = f"""{load(launch())}
        CREATE TEMP VIEW one AS SELECT ts, dur, __fold FROM sched WHERE id = 1;
        CREATE TEMP VIEW whole AS SELECT trace_start() AS ts, trace_dur() AS dur;
        CREATE VIRTUAL TABLE temp.j USING span_join(one, whole);"""
    assert rows("SELECT ts, dur FROM j", setup) == rows("SELECT ts, dur FROM one", setup)


def test_a_join_under_way_keeps_the_tables_that_it_began_with():
    assert (
        python(
            f"""
        db = connect()
        db.execute("SELECT perfetto_load(?)", [{str(save(launch()))!r}])
        db.execute("SELECT perfetto_exec(?)", [{SCRIPT_TABLES!r}])
        db.execute("CREATE VIRTUAL TABLE temp.j USING span_join("
                   "turns PARTITIONED utid, thread_state PARTITIONED utid)")
        whole = db.execute("SELECT * FROM j").fetchall()
        cursor = db.execute("SELECT * FROM j")
        first = cursor.fetchone()
        db.execute("SELECT perfetto_load(CAST('[]' AS BLOB))")
        print(len(whole) > 2, [first, *cursor] == whole)
        """
        )
        == ["True True"]
    )
