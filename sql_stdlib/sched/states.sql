-- The kernel's thread states in words.

-- A state in words. One that it does not know comes back as it is.
CREATE PERFETTO FUNCTION sched_state_to_human_readable_string(
  -- The state, such as R+.
  short_name STRING
) RETURNS STRING AS
SELECT
  CASE $short_name
    WHEN 'R' THEN 'Runnable'
    WHEN 'R+' THEN 'Runnable (Preempted)'
    WHEN 'S' THEN 'Sleeping'
    WHEN 'D' THEN 'Uninterruptible Sleep'
    WHEN 'I' THEN 'Idle'
    WHEN 'K' THEN 'Wakekill'
    WHEN 'N' THEN 'No Load'
    WHEN 'P' THEN 'Parked'
    WHEN 'T' THEN 'Stopped'
    WHEN 't' THEN 'Traced'
    WHEN 'W' THEN 'Waking'
    WHEN 'X' THEN 'Exit (Dead)'
    WHEN 'x' THEN 'Task Dead'
    WHEN 'Z' THEN 'Exit (Zombie)'
    ELSE $short_name
  END;

-- A state in words, followed by (IO) or (non-IO) where that is known.
CREATE PERFETTO FUNCTION sched_state_io_to_human_readable_string(
  -- The state, such as D.
  sched_state STRING,
  -- Whether an uninterruptible sleep was for I/O.
  io_wait BOOL
) RETURNS STRING AS
SELECT
  ifnull(sched_state_to_human_readable_string($sched_state), '')
  || iif($io_wait = 1, ' (IO)', iif($io_wait = 0, ' (non-IO)', ''));
