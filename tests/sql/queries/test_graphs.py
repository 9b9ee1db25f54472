"""The graphs.* modules, as macros and as table functions."""

import pytest
from shell import SqlError, rows, script

# 1 leads to 4 by way of 2 or 3. Nothing leads to 9.
EDGES = """CREATE TABLE edges(source_node_id, dest_node_id, edge_weight);
INSERT INTO edges VALUES (1, 2, 1), (1, 3, 5), (2, 3, 1), (2, 4, 1), (3, 4, 1), (4,
   5, 1), (9, 4, 1);
"""
ORIGIN = "(SELECT 1 AS node_id)"
DOMINATORS = [(1, None), (2, 1), (3, 1), (4, 1), (5, 4)]
BREADTH_FIRST = [(1, None), (2, 1), (3, 1), (4, 2), (5, 4)]
DEPTH_FIRST = [(1, None), (2, 1), (3, 2), (4, 3), (5, 4)]
TREE = """(SELECT column1 AS id, column2 AS parent_id, column3 AS group_key
  FROM (VALUES (1, NULL, 7), (2, 1, 8), (3, 2, 7), (4, 1, 8)))"""


def macro(call):
    return script(None, f"INCLUDE PERFETTO MODULE graphs.*; {EDGES} SELECT * FROM {call}")


@pytest.mark.parametrize(
    "name, start, expected",
    [
        ("graph_dominator_tree", "1", DOMINATORS),
        ("graph_reachable_bfs", ORIGIN, BREADTH_FIRST),
        ("graph_reachable_dfs", ORIGIN, DEPTH_FIRST),
    ],
)
def test_searches(name, start, expected):
    assert macro(f"{name}!(edges, {start}) ORDER BY 1") == expected
    assert rows(f"SELECT * FROM {name}('edges', 1) ORDER BY 1", EDGES) == expected


def test_starts_from_a_table():
    setup = EDGES + "CREATE TABLE starts AS SELECT 9 AS node_id UNION SELECT -1 << 40;"
    found = rows("SELECT node_id FROM graph_reachable_bfs('edges', 'starts')", setup)
    assert found == [(-1 << 40,), (9,), (4,), (5,)]


def test_depth_costs_nothing():
    chain = """CREATE VIEW chain AS
        SELECT value AS source_node_id, value + 1 AS dest_node_id FROM
           generate_series(1, 300000);"""
    select = "SELECT count(*), max(dominator_node_id) FROM graph_dominator_tree('chain', 1)"
    assert rows(select, chain) == [(300001, 300000)]


def test_bad_input_is_named():
    with pytest.raises(SqlError, match="no such table"):
        rows("SELECT * FROM graph_reachable_bfs('absent', 1)")
    with pytest.raises(SqlError, match="not an integer"):
        rows("SELECT * FROM graph_reachable_bfs('edges', 1)", EDGES.replace("(9,", "('x',"))


@pytest.mark.parametrize("floor, nodes", [("FALSE", [1, 2, 3]), ("TRUE", [1, 2, 3, 4])])
def test_weight_bounded_search(floor, nodes):
    roots = "(SELECT 1 AS root_node_id, 2 AS root_target_weight)"
    found = macro(f"graph_reachable_weight_bounded_dfs!(edges, {roots}, {floor})")
    assert [node for _, node, _ in found] == nodes


def test_next_sibling():
    nodes = f"(SELECT id AS node_id, parent_id AS node_parent_id, -id AS sort_key FROM {TREE})"
    assert macro(f"graph_next_sibling!({nodes}) WHERE next_node_id") == [(4, 2)]


def test_ancestors():
    found = macro(f"_tree_reachable_ancestors_or_self!({TREE}, (SELECT 3 AS id)) ORDER BY 1")
    assert found == [(1,), (2,), (3,)]


def test_partition():
    assert macro(f"tree_structural_partition_by_group!({TREE}) ORDER BY 1") == [
        (1, None, 7),
        (2, None, 8),
        (3, 1, 7),
        (4, None, 8),
    ]


def test_scan_follows_every_path():
    assert (
        macro(
            """_graph_scan!(edges, (SELECT 1 AS id, '1' AS path), (path),
        (SELECT id, path || id FROM $table)) WHERE id = 4 ORDER BY 2"""
        )
        == [(4, "1234"), (4, "124"), (4, "134")]
    )


def test_aggregating_scan_visits_each_node_once():
    call = """_graph_aggregating_scan!({}, (SELECT 1 AS id, 1 AS ways), (ways),
        (SELECT id, sum(ways) FROM $table GROUP BY id)) ORDER BY 1"""
    assert macro(call.format("edges")) == [(1, 1), (2, 1), (3, 2), (4, 3), (5, 3)]
    with pytest.raises(SqlError, match="cycle"):
        macro(call.format("(SELECT * FROM edges UNION SELECT 5, 2, 0)"))
