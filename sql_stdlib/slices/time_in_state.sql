-- What the scheduler was doing with a thread during each of its slices.

-- The slices that the scheduler can account for.
CREATE PERFETTO VIEW _timed_thread_slices(id LONG, ts TIMESTAMP, dur DURATION, utid LONG) AS
SELECT id, ts, dur, utid FROM thread_slice WHERE dur > 0 AND utid > 0;

-- How long each slice's thread was in each state during it.
CREATE PERFETTO TABLE thread_slice_time_in_state(
  LIKE thread_slice(id, name, utid, thread_name, upid, process_name),
  -- The thread's state, as thread_state has it.
  state STRING,
  -- Whether an uninterruptible sleep was for I/O.
  io_wait BOOL,
  -- The kernel function that it slept in.
  blocked_function STRING,
  -- The time in that state.
  dur DURATION
) AS
WITH totals AS (
  SELECT both.id_0 AS id, t.state, t.io_wait, t.blocked_function, sum(both.dur) AS dur
  FROM _interval_intersect!(
    (_timed_thread_slices, (SELECT id, ts, dur, utid FROM thread_state WHERE dur > 0)),
    (utid)
  ) AS both
  CROSS JOIN thread_state AS t ON t.id = both.id_1
  GROUP BY 1, 2, 3, 4
)
SELECT id, name, utid, thread_name, upid, process_name, state, io_wait, blocked_function, totals.dur
FROM totals
CROSS JOIN thread_slice USING (id);
