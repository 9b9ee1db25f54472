-- Intervals padded to cover the whole trace.

-- The rows that have a duration, and a row with NULL data for each gap between them, so that every
-- group covers the trace. A row with a NULL ts makes sure that its group appears.
CREATE PERFETTO MACRO _intervals_fill_gaps(
  -- The columns that make a group, or (NULL) for one group.
  group_cols ColumnNameList,
  -- The other columns to keep.
  data_cols ColumnNameList,
  -- Rows with ts, dur and those columns.
  data TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT ts, dur _for_each!($group_cols, (, {item})) _for_each!($data_cols, (, {item}))
  FROM $data
  WHERE dur > 0
  UNION ALL
  SELECT ts, dur _for_each!($group_cols, (, key_{index})) _for_each!($data_cols, (, NULL))
  FROM _interval_gaps(
    (SELECT _rows(ts, dur _for_each!($group_cols, (, {item}))) FROM $data),
    trace_start(),
    trace_end()
  )
  ORDER BY 1
);
