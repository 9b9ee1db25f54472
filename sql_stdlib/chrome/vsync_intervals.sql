-- The display's refreshes, as Chrome saw them.

-- A row for each VSync slice.
CREATE PERFETTO TABLE chrome_vsync_intervals(
  -- The slice.
  slice_id LONG,
  LIKE thread_slice(ts, dur, track_id),
  -- The time until the next on its track; NULL for the last.
  time_to_next_vsync LONG
) AS
SELECT id, ts, dur, track_id, lead(ts) OVER (PARTITION BY track_id ORDER BY ts) - ts
FROM slice
WHERE name = 'VSync';

-- The mean time between refreshes, in nanoseconds; that of 60 Hz if the trace has none then.
CREATE PERFETTO FUNCTION chrome_calculate_avg_vsync_interval(
  -- Only refreshes after this count.
  begin_ts TIMESTAMP,
  -- And only those before this.
  end_ts TIMESTAMP
) RETURNS DOUBLE AS
SELECT ifnull(avg(time_to_next_vsync), 1e9 / 60)
FROM chrome_vsync_intervals
WHERE ts > $begin_ts AND ts < $end_ts;
