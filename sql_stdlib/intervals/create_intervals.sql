-- Intervals from separate starts and ends.

-- An interval (ts, dur) from each start to the first end after it, if there is one.
CREATE PERFETTO MACRO _interval_create(
  -- Rows with a ts.
  starts_table TableOrSubquery,
  -- Rows with a ts.
  ends_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT ts, dur
  FROM _pair_timestamps(
    (SELECT _rows(ts, 0) FROM $starts_table),
    (SELECT _rows(ts, 0) FROM $ends_table)
  )
);
