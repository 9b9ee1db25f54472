-- Older names for the sched and ftrace_event tables.

-- The sched table, without ts_end.
CREATE PERFETTO VIEW sched_slice(
  -- The turn on a CPU.
  id LONG,
  -- When the thread was switched in.
  ts TIMESTAMP,
  -- How long it ran; -1 if the trace does not show the end.
  dur DURATION,
  -- The same as ucpu.
  cpu LONG,
  -- The thread that ran.
  utid LONG,
  -- The state that it left the CPU in.
  end_state STRING,
  -- Its kernel priority. Lower is more urgent.
  priority LONG,
  -- The CPU that it ran on.
  ucpu LONG
) AS
SELECT id, ts, dur, cpu, utid, end_state, priority, ucpu
FROM sched;

-- The same as ftrace_event.
CREATE PERFETTO VIEW raw(
  -- The event.
  id LONG,
  -- When it happened.
  ts TIMESTAMP,
  -- Its kind, such as sched_switch.
  name STRING,
  -- The same as ucpu.
  cpu LONG,
  -- The thread that was running.
  utid LONG,
  -- Its fields.
  arg_set_id ARGSETID,
  -- The kernel's interrupt flags, where they were recorded.
  common_flags LONG,
  -- The CPU that it happened on.
  ucpu LONG
) AS
SELECT id, ts, name, cpu, utid, arg_set_id, common_flags, ucpu
FROM ftrace_event;
