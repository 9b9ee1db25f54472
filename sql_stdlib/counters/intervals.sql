-- Counter readings as intervals.

-- Each reading of a counter, lasting until the next on its track or until the end of the trace.
-- Of a run of equal readings only the first two are kept, and the last if a change follows.
-- The columns are id, ts, dur, track_id, value, next_value and delta_value, which is the change
-- from the reading before.
CREATE PERFETTO MACRO counter_leading_intervals(
  -- Readings, with id, ts, track_id and value.
  counter_table TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT id, ts, dur, track_id, value, next_value, delta_value
  FROM _counter_levels((SELECT _rows(ts, 0, id, value, track_id) FROM $counter_table), trace_end())
);
