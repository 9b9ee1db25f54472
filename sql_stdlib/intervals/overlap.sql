-- Counting, merging and flattening intervals that overlap.

-- How many intervals are open (value) from each ts at which one begins or ends. One whose duration
-- is -1 stays open.
CREATE PERFETTO MACRO intervals_overlap_count(
  -- The intervals.
  segments TableOrSubquery,
  -- The column of their starts.
  ts_column ColumnName,
  -- The column of their durations.
  dur_column ColumnName
) RETURNS TableOrSubquery AS (
  SELECT ts, value
  FROM _count_intervals((SELECT _rows($ts_column, ifnull($dur_column, -1)) FROM $segments))
);

-- intervals_overlap_count for each group apart. The columns are ts, value and group_name.
CREATE PERFETTO MACRO intervals_overlap_count_by_group(
  -- The intervals.
  segments TableOrSubquery,
  -- The column of their starts.
  ts_column ColumnName,
  -- The column of their durations.
  dur_column ColumnName,
  -- The column to group by.
  group_column ColumnName
) RETURNS TableOrSubquery AS (
  SELECT ts, value, key AS group_name
  FROM _count_intervals(
    (SELECT _rows($ts_column, ifnull($dur_column, -1), $group_column) FROM $segments)
  )
  ORDER BY ts
);

-- The intervals (ts, dur) left when those that overlap or nearly touch are made one. Those with a
-- negative dur are left out.
CREATE PERFETTO MACRO interval_merge_overlapping(
  -- Rows with ts and dur.
  intervals TableOrSubquery,
  -- The longest gap to bridge, usually 0.
  epsilon Expr
) RETURNS TableOrSubquery AS (
  SELECT ts, dur
  FROM _merge_intervals((SELECT _rows(ts, dur) FROM $intervals WHERE dur >= 0), $epsilon)
);

-- The intervals left in each partition when those that overlap or touch are made one. The columns
-- are ts, dur and the partition columns.
CREATE PERFETTO MACRO interval_merge_overlapping_partitioned(
  -- Rows with ts, dur and the partition columns.
  intervals TableOrSubquery,
  -- The columns that make a partition.
  partition_columns ColumnNameList
) RETURNS TableOrSubquery AS (
  SELECT ts, dur _for_each!($partition_columns, (, key_{index} AS {item}))
  FROM _merge_intervals(
    (SELECT _rows(ts, dur, _list!($partition_columns)) FROM $intervals WHERE dur >= 0),
    0
  )
);

-- 1 if an interval starts before the one before it has ended, else 0.
CREATE PERFETTO MACRO _intervals_overlap_in_table(
  -- Rows with ts and dur.
  intervals TableOrSubquery
) RETURNS Expr AS (
  SELECT ifnull(max(starts_early), 0) AS has_overlaps
  FROM (
    SELECT ts < lag(ts + dur) OVER (ORDER BY ts) AS starts_early FROM $intervals WHERE dur != -1
  )
);

-- The input of _intervals_flatten, from children that name their root. A root that is nobody's
-- parent gets a row of NULLs.
CREATE PERFETTO MACRO _intervals_merge_root_and_children(
  -- Rows with id, ts and dur.
  roots_table TableOrSubquery,
  -- Rows with root_id, id, parent_id, ts and dur.
  children_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  WITH
    _lasting_roots AS (SELECT id, ts, dur FROM $roots_table WHERE dur > 0),
    _lasting_children AS (
      SELECT root_id, id, parent_id, ts, dur FROM $children_table WHERE dur > 0
    )
  SELECT r.id AS root_id, r.ts AS root_ts, r.dur AS root_dur, c.id, c.parent_id, c.ts, c.dur
  FROM _lasting_children AS c
  CROSS JOIN _lasting_roots AS r ON r.id = c.root_id
  UNION ALL
  SELECT id, ts, dur, NULL, NULL, NULL, NULL
  FROM _lasting_roots
  WHERE id NOT IN (SELECT parent_id FROM _lasting_children WHERE parent_id IS NOT NULL)
);

-- The input of _intervals_flatten, from children that belong to whichever roots they overlap.
-- They are cut to fit.
CREATE PERFETTO MACRO _intervals_merge_root_and_children_by_intersection(
  -- Rows with id, ts, dur and the key.
  roots_table TableOrSubquery,
  -- Rows with id, parent_id, ts, dur and the key.
  children_table TableOrSubquery,
  -- The column in which a child and its root agree.
  key ColumnName
) RETURNS TableOrSubquery AS (
  WITH
    _lasting_roots AS (SELECT * FROM $roots_table WHERE dur > 0),
    _lasting_children AS (SELECT * FROM $children_table WHERE dur > 0)
  SELECT
    cut.ts, cut.dur, c.id, ifnull(c.parent_id, r.id) AS parent_id,
    r.id AS root_id, r.ts AS root_ts, r.dur AS root_dur, cut.$key
  FROM _interval_intersect!((_lasting_children, _lasting_roots), ($key)) AS cut
  CROSS JOIN _lasting_children AS c ON c.id = cut.id_0
  CROSS JOIN _lasting_roots AS r ON r.id = cut.id_1
);

-- Cuts each root into pieces (root_id, id, ts, dur), where id is the innermost interval open.
CREATE PERFETTO MACRO _intervals_flatten(
  -- Rows with root_id, root_ts, root_dur, id, parent_id, ts and dur.
  children_with_roots_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT root_id, id, ts, dur
  FROM _flatten_intervals((
    SELECT _rows(ifnull(ts, root_ts), dur, id, parent_id, root_ts, root_dur, root_id)
    FROM $children_with_roots_table
    WHERE root_dur > 0 AND ifnull(dur, 1) > 0
  ))
);
