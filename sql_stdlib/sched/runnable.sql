-- The waits for a CPU that come before running.

-- For each time that a thread ran, when it had last been runnable.
CREATE PERFETTO TABLE sched_previous_runnable_on_thread(
  -- The Running row of thread_state.
  id LONG,
  -- The latest runnable row before it.
  prev_runnable_id LONG,
  -- The latest that a thread caused, and not an interrupt or a preemption.
  prev_wakeup_runnable_id LONG
) AS
WITH history AS (
  SELECT
    id,
    state,
    last_non_null(iif(state = 'Running', NULL, id)) OVER so_far AS waited,
    last_non_null(iif(waker_utid IS NULL OR irq_context IS 1, NULL, id)) OVER so_far AS woken
  FROM thread_state
  WHERE state GLOB 'R*' AND dur != -1
  WINDOW so_far AS (PARTITION BY utid ORDER BY id ROWS UNBOUNDED PRECEDING)
)
SELECT id, waited, woken FROM history WHERE state = 'Running' ORDER BY id;
