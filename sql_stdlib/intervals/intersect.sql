-- The overlaps of intervals.

-- The terms that add one table to the argument of _intersect_intervals.
CREATE PERFETTO MACRO _interval_input(
  -- Its position among the tables.
  input Expr,
  -- The table.
  tab TableOrSubquery,
  -- The partition columns.
  agg_columns ColumnNameList
) RETURNS TableOrSubquery AS
UNION ALL SELECT ts, dur, id, $input _for_each!($agg_columns, (, {item})) FROM $tab;

-- A row for each way to pick one interval from every table so that all overlap: ts and dur of the
-- overlap, id_0, id_1 and so on, and the partition columns.
CREATE PERFETTO MACRO _interval_intersect(
  -- Up to 15 tables with id, ts and a dur that is not negative.
  tabs _TableNameList,
  -- Columns of every table, in which the intervals must agree; () for none.
  agg_columns ColumnNameList
) RETURNS TableOrSubquery AS (
  SELECT ts, dur _for_each!($tabs, (, id_{index})) _for_each!($agg_columns, (, key_{index} AS {item}))
  FROM _intersect_intervals(
    (
      SELECT _rows(ts, dur, id, input _for_each!($agg_columns, (, key_{index})))
      FROM (
        SELECT NULL AS ts, NULL AS dur, NULL AS id, NULL AS input
          _for_each!($agg_columns, (, NULL AS key_{index}))
        WHERE 0
        _for_each!($tabs, (_interval_input!({index}, {item}, $agg_columns)))
      )
    ),
    0 _for_each!($tabs, (+ 1))
  )
);

-- The intervals of a table (id, ts, dur), cut to one window.
CREATE PERFETTO MACRO _interval_intersect_single(
  -- When the window begins.
  ts Expr,
  -- How long it lasts.
  dur Expr,
  -- Rows with id, ts and dur.
  t TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT id_0 AS id, ts, dur
  FROM _interval_intersect!(($t, (SELECT $ts AS ts, $dur AS dur, 0 AS id)), ())
);

-- A table with its columns named as _interval_intersect wants them.
CREATE PERFETTO MACRO _interval_rename_cols(
  -- The table.
  tab TableOrSubquery,
  -- The partition columns.
  agg_columns ColumnNameList,
  -- What becomes id.
  id_col ColumnName,
  -- What becomes ts.
  ts_col ColumnName,
  -- What becomes dur.
  dur_col ColumnName
) RETURNS TableOrSubquery AS (
  SELECT $id_col AS id, $ts_col AS ts, $dur_col AS dur _for_each!($agg_columns, (, {item}))
  FROM $tab
);

-- _interval_intersect for two tables whose columns have other names.
CREATE PERFETTO MACRO _interval_intersect_with_col_names(
  -- The first table.
  tab1 TableOrSubquery,
  -- Its id.
  id_col1 ColumnName,
  -- Its ts.
  ts_col1 ColumnName,
  -- Its dur.
  dur_col1 ColumnName,
  -- The second table.
  tab2 TableOrSubquery,
  -- Its id.
  id_col2 ColumnName,
  -- Its ts.
  ts_col2 ColumnName,
  -- Its dur.
  dur_col2 ColumnName,
  -- The partition columns.
  agg_columns ColumnNameList
) RETURNS TableOrSubquery AS
_interval_intersect!(
  (
    _interval_rename_cols!($tab1, $agg_columns, $id_col1, $ts_col1, $dur_col1),
    _interval_rename_cols!($tab2, $agg_columns, $id_col2, $ts_col2, $dur_col2)
  ),
  $agg_columns
);

-- Cuts time at every start and end of a table's intervals, and lists for each piece the intervals
-- that cover it or end where it begins. The columns are ts, dur, group_id (the piece, from 1), id
-- and interval_ends_at_ts.
CREATE PERFETTO MACRO interval_self_intersect(
  -- Rows with id, ts and dur.
  intervals TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH _pieces AS MATERIALIZED (
    SELECT row_number() OVER by_time AS id, ts, lead(ts, 1, ts) OVER by_time - ts AS dur
    FROM intervals_overlap_count!($intervals, ts, dur)
    WINDOW by_time AS (ORDER BY ts)
  )
  SELECT ts, dur, id_0 AS group_id, id_1 AS id, 0 AS interval_ends_at_ts
  FROM _interval_intersect!((_pieces, $intervals), ())
  WHERE dur > 0
  UNION ALL
  SELECT piece.ts, piece.dur, piece.id, ending.id, 1
  FROM (SELECT DISTINCT id, ts + dur AS ts FROM $intervals) AS ending
  JOIN _pieces AS piece USING (ts)
);

-- The rows that overlap a window, with all their columns, and the overlap as cut_ts and cut_dur.
-- Filters on the result reach the table's indexes.
CREATE PERFETTO MACRO _cut_to_window(
  -- A table or view with ts and dur, and so with ts_end, which has an index.
  t TableOrSubquery,
  -- When the window begins.
  window_ts Expr,
  -- How long it lasts.
  window_dur Expr
) RETURNS TableOrSubquery AS (
  SELECT
    *,
    max(ts, $window_ts) AS cut_ts,
    min(ts + dur, $window_ts + $window_dur) - max(ts, $window_ts) AS cut_dur
  FROM $t
  WHERE ts < $window_ts + max($window_dur, 1) AND ts_end >= $window_ts
    AND ts + max(dur, 1) > $window_ts
);
