"""The table functions over slices and flows, and the slices.* modules."""

import json

import pytest
from shell import SqlError, query, rows, script
from traces.sample_intervals import two_threads


def work(name, tid, ts, dur, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur, **more}


# Flows lead from send to receive, and from reply (within receive) to done.
NESTED = json.dumps(
    [
        work("root", 1, 0, 100),
        work("send", 1, 10, 30, bind_id=1, flow_out=True),
        work("leaf", 1, 20, 10),
        work("tail", 1, 50, 10),
        work("receive", 2, 60, 50, bind_id=1, flow_in=True),
        work("reply", 2, 70, 10, bind_id=2, flow_out=True),
        work("done", 3, 120, 10, bind_id=2, flow_in=True),
    ]
)


def named(name):
    return f"(SELECT id FROM slice WHERE name = '{name}')"


def names(source):
    return [name for name, in query(NESTED, f"SELECT name FROM {source}")]


def test_ancestors_and_descendants():
    assert names(f"ancestor_slice({named('leaf')})") == ["root", "send"]
    assert names(f"descendant_slice({named('root')})") == ["send", "leaf", "tail"]
    assert names(f"descendant_slice({named('send')})") == ["leaf"]
    assert names(f"_slice_ancestor_and_self({named('leaf')})") == ["leaf", "root", "send"]
    assert names(f"_slice_descendant_and_self({named('send')})") == ["send", "leaf"]
    assert names("ancestor_slice(NULL)") == []


@pytest.mark.parametrize(
    "call, message",
    [
        ("ancestor_slice(99)", "no slice has the id 99"),
        ("descendant_slice('x')", "must be an integer"),
        ("following_flow(-1)", "no slice has the id -1"),
        ("experimental_flat_slice('a', 'b')", "must be integers"),
        ("experimental_slice_layout('1,x')", "'x' is not a track's id"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(SqlError, match=message):
        query(NESTED, f"SELECT * FROM {call}")


def test_slice_is_ancestor():
    assert (
        query(
            NESTED,
            f"""
        SELECT slice_is_ancestor({named('root')}, {named('leaf')}),
          slice_is_ancestor({named('leaf')}, {named('root')}),
          slice_is_ancestor({named('root')}, {named('reply')}), slice_is_ancestor(0, 99)
    """,
        )
        == [(1, 0, 0, None)]
    )


def test_deep_nesting():
    depth = 400
    deep = json.dumps([work("level", 1, i, 2 * (depth - i)) for i in range(depth)])
    assert (
        query(
            deep,
            f"""
        SELECT (SELECT count(*) FROM ancestor_slice({depth - 1})),
          (SELECT count(*) FROM descendant_slice(0)), count(DISTINCT stack_id) FROM slice
    """,
        )
        == [(depth - 1, depth - 1, depth)]
    )


def test_flat_slices():
    select = """
        SELECT ts / 1000, dur / 1000, name FROM experimental_flat_slice({}, {})
        WHERE track_id = (SELECT track_id FROM slice WHERE name = 'root') AND dur > 0"""
    assert query(NESTED, select.format(0, 130000)) == [
        (0, 10, "root"),
        (10, 10, "send"),
        (20, 10, "leaf"),
        (30, 10, "send"),
        (40, 10, "root"),
        (50, 10, "tail"),
        (60, 40, "root"),
        (100, 30, None),
    ]
    assert query(NESTED, select.format(0, 15000)) == [(0, 10, "root"), (10, 5, "send")]
    assert query(
        two_threads(), "SELECT ts, dur, name, depth FROM _slice_flattened ORDER BY ts"
    ) == [
        (2000, 1000, "outer", 0),
        (3000, 6000, "inner", 1),
        (9000, 1000, "outer", 0),
    ]


def test_layout():
    assert (
        query(
            NESTED,
            """
        SELECT name, layout_depth
        FROM experimental_slice_layout((SELECT group_concat(id) FROM thread_track))
        JOIN slice USING (id) ORDER BY ts
    """,
        )
        == [
            ("root", 0),
            ("send", 1),
            ("leaf", 2),
            ("tail", 1),
            ("receive", 3),
            ("reply", 4),
            ("done", 0),
        ]
    )


@pytest.mark.parametrize(
    "function, start, reached",
    [
        ("directly_connected_flow", "send", [("send", "receive")]),
        ("directly_connected_flow", "root", []),
        ("following_flow", "root", [("send", "receive"), ("reply", "done")]),
        ("preceding_flow", "done", [("reply", "done"), ("send", "receive")]),
        ("preceding_flow", "send", []),
    ],
)
def test_connected_flows(function, start, reached):
    assert (
        query(
            NESTED,
            f"""
        SELECT a.name, b.name FROM {function}({named(start)})
        CROSS JOIN slice AS a ON a.id = slice_out CROSS JOIN slice AS b ON b.id = slice_in
    """,
        )
        == reached
    )


def test_flows_from_many_slices():
    assert (
        script(
            NESTED,
            f"""
        SELECT name FROM _slice_following_flow!({named('send')}) JOIN slice ON id = node_id
        ORDER BY ts
    """,
        )
        == [("send",), ("receive",)]
    )


def test_reparenting():
    assert (
        script(
            NESTED,
            """
        SELECT kept.name, parent.name
        FROM _slice_remove_nulls_and_reparent!(
          (SELECT id, parent_id, depth, nullif(name, 'send') AS name FROM slice WHERE ts < 50000),
          name) AS kept
        LEFT JOIN slice AS parent ON parent.id = kept.parent_id
    """,
        )
        == [("root", None), ("leaf", "root")]
    )


def test_stacks():
    stack = "(SELECT stack_id FROM slice_with_stack_id WHERE name = 'send')"
    assert names(f"ancestor_slice_by_stack({stack})") == ["root", "send"]
    assert names(f"descendant_slice_by_stack({stack})") == ["send", "leaf"]


def test_self_dur():
    assert (
        query(
            NESTED,
            """
        SELECT name, self_dur / 1000 FROM slice_self_dur JOIN slice USING (id) ORDER BY id LIMIT 3
    """,
        )
        == [("root", 60), ("send", 20), ("leaf", 10)]
    )


@pytest.mark.parametrize(
    "select, expected",
    [
        (
            "name, tid, is_main_thread, process_name FROM thread_slice",
            [("outer", 10, 1, "app"), ("inner", 10, 1, "app")],
        ),
        ("name, dur, pid FROM process_slice", [("fetch", 1000, 10)]),
        (
            "name, tid, pid FROM thread_or_process_slice",
            [("outer", 10, 10), ("inner", 10, 10), ("fetch", None, 10)],
        ),
        ("name, cpu_time FROM thread_slice_cpu_time", [("outer", 5000), ("inner", 3000)]),
        ("name, millicycles FROM thread_slice_cpu_cycles", [("outer", None), ("inner", None)]),
        (
            "state, dur FROM thread_slice_time_in_state WHERE name = 'inner'",
            [("D", 2000), ("R", 1000), ("Running", 3000)],
        ),
        (
            "ts, state FROM _get_flattened_thread_state(1, NULL)",
            [(3000, "Running"), (4000, "D"), (6000, "R"), (7000, "Running")],
        ),
        (
            "slice_name, running, runnable, dur FROM"
            " _get_flattened_thread_state_aggregated(0, NULL)",
            [("outer", 2000, None, 2000), ("inner", 3000, 1000, 6000)],
        ),
    ],
)
def test_slices_with_scheduling(select, expected):
    assert query(two_threads(), f"SELECT {select}") == expected


@pytest.mark.parametrize(
    "name, standard",
    [
        ("Choreographer#doFrame 8812", "Choreographer#doFrame"),
        ("monitor contention with owner main (12)", "monitor contention with <...>"),
        ("/data/app/~~x/base.apk", "APK load"),
        (
            "Lock contention on thread list lock (owner tid: 7)",
            "Lock contention on thread list lock <...>",
        ),
        ("binder 0x7f3a took 250 ms", "binder 0x<num> took <num> ms"),
        ("onComposerHalVsync 99", "onComposerHalVsync <...>"),
        ("StatsPull-10001", "StatsPull-10001"),
        ("inflate", "inflate"),
        ("", ""),
    ],
)
def test_standard_names(name, standard):
    assert rows(f"SELECT android_standardize_slice_name('{name}')") == [(standard,)]


def test_a_breakdown_of_stacks_by_state_runs_as_plain_sql():
    setup = """
        SELECT import('android.slices');
        CREATE VIEW pieces AS
        SELECT piece.ts, piece.dur, utid, s.stack_id,
          (SELECT group_concat(name, '/') FROM ancestor_slice(source_id)) AS above, s.name
        FROM experimental_flat_slice(1000, 12000) AS piece
        JOIN slice AS s ON s.id = source_id
        JOIN thread_track AS t ON t.id = piece.track_id;
        CREATE VIRTUAL TABLE by_state
        USING SPAN_JOIN(pieces PARTITIONED utid, thread_state PARTITIONED utid);
    """
    assert (
        query(
            two_threads(),
            """
        SELECT above, name, state, sum(dur) AS total, percentile(dur, 50) FROM by_state
        GROUP BY stack_id, state ORDER BY total DESC, name
    """,
            setup,
        )
        == [
            ("outer", "inner", "Running", 3000, 1500),
            ("outer", "inner", "D", 2000, 2000),
            (None, "outer", "Running", 2000, 1000),
            ("outer", "inner", "R", 1000, 1000),
        ]
    )
