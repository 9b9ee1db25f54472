-- What a thread's state was during the innermost slice open at each moment.

CREATE VIRTUAL TABLE _flat_slices_by_state
USING SPAN_JOIN(_slice_flattened PARTITIONED utid, thread_state PARTITIONED utid);

-- The slices of threads, cut wherever the innermost slice or the state changes.
CREATE PERFETTO TABLE _flat_slice_states(
  ts TIMESTAMP, dur DURATION, utid LONG, depth LONG, name STRING, slice_id LONG, track_id LONG,
  cpu LONG, state STRING, io_wait LONG, blocked_function STRING, waker_utid LONG, irq_context LONG
) AS
SELECT
  ts, dur, utid, depth, name, slice_id, track_id,
  cpu, state, io_wait, blocked_function, waker_utid, irq_context
FROM _flat_slices_by_state;

-- The pieces within one slice. With a NULL slice_id, that is the thread's first slice.
CREATE PERFETTO FUNCTION _get_flattened_thread_state(slice_id LONG, utid LONG) RETURNS TABLE(
  ts TIMESTAMP, dur DURATION, utid LONG, depth LONG, name STRING, slice_id LONG, track_id LONG,
  cpu LONG, state STRING, io_wait LONG, blocked_function STRING, waker_utid LONG, irq_context LONG
) AS
SELECT piece.*
FROM thread_slice AS s
CROSS JOIN _flat_slice_states AS piece
  ON piece.track_id = s.track_id AND piece.ts >= s.ts AND piece.ts < s.ts + s.dur
WHERE s.utid = ifnull($utid, s.utid)
  AND s.id = ifnull($slice_id, (SELECT min(id) FROM thread_slice WHERE utid = ifnull($utid, utid)));

-- The time in each state of that slice and of each nested in it, less that of their children.
CREATE PERFETTO FUNCTION _get_flattened_thread_state_aggregated(slice_id LONG, utid LONG)
RETURNS TABLE(
  slice_id LONG, slice_name STRING, uninterruptible_sleep_nonio LONG, uninterruptible_sleep_io LONG,
  runnable LONG, sleeping LONG, stopped LONG, traced LONG, exit_dead LONG, exit_zombie LONG,
  task_dead LONG, wake_kill LONG, waking LONG, parked LONG, no_load LONG, runnable_preempted LONG,
  running LONG, idle LONG, dur DURATION, depth LONG
) AS
SELECT
  slice_id, name
  _for_each!((0, 1), (, sum(dur) FILTER (WHERE state = 'D' AND io_wait = {item})))
  _for_each!(
    ('R', 'S', 'T', 't', 'X', 'Z', 'x', 'K', 'W', 'P', 'N', 'R+', 'Running', 'I'),
    (, sum(dur) FILTER (WHERE state = {item}))
  ),
  sum(dur), depth
FROM _get_flattened_thread_state($slice_id, $utid)
GROUP BY slice_id;
