-- Carries values along the edges of a graph, with a query of your own at each step.

-- The starting rows, and a row for every path out of them: (id, and the scanned columns). On a
-- graph with a cycle, the query has to drop rows for the scan to end.
CREATE PERFETTO MACRO _graph_scan(
  -- The edges: source_node_id and dest_node_id.
  graph_table TableOrSubquery,
  -- The starting rows: id and the scanned columns.
  init_table TableOrSubquery,
  -- Up to twelve names, in parentheses.
  scan_columns ColumnNameList,
  -- Reads $table, which has each next node's id with its predecessor's values, and gives the id and
  -- that node's own values.
  step_query TableOrSubquery
) RETURNS TableOrSubquery AS
_graph_scan_with!($graph_table, $init_table, $scan_columns, $step_query, FALSE);

-- The same for a graph without cycles, where a node's turn comes once, after all its predecessors'.
CREATE PERFETTO MACRO _graph_aggregating_scan(
  -- The edges: source_node_id and dest_node_id.
  graph_table TableOrSubquery,
  -- The starting rows: id and the scanned columns.
  init_table TableOrSubquery,
  -- Up to twelve names, in parentheses.
  agg_columns ColumnNameList,
  -- Reads $table, which has a row for each edge into a node, and groups it by id.
  agg_query TableOrSubquery
) RETURNS TableOrSubquery AS
_graph_scan_with!($graph_table, $init_table, $agg_columns, $agg_query, TRUE);

CREATE PERFETTO MACRO _graph_scan_with(
  edges TableOrSubquery,
  seeds TableOrSubquery,
  names ColumnNameList,
  step TableOrSubquery,
  aggregating Expr
) RETURNS TableOrSubquery AS
(
  SELECT id _for_each!($names, (, c{index} AS {item}))
  FROM _graph_scan_rows(
    (SELECT _rows(edge.source_node_id, edge.dest_node_id) FROM $edges AS edge),
    (SELECT _rows(seed.id _for_each!($names, (, seed.{item}))) FROM $seeds AS seed),
    _text!(_list!($names)),
    _text!($step),
    $aggregating
  )
);
