-- The track table, by what a track holds and whom it belongs to.

-- Slice tracks that belong to a thread.
CREATE PERFETTO TABLE thread_track(
  -- The track.
  id LONG,
  -- Its name, if it has one.
  name STRING,
  -- The kind of data on it.
  type STRING,
  -- The track that it is grouped under.
  parent_id LONG,
  -- Args about where it came from.
  source_arg_set_id ARGSETID,
  -- The machine that recorded it.
  machine_id LONG,
  -- The thread.
  utid LONG
) AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, _utid
FROM track
WHERE _events = 'slice' AND _utid IS NOT NULL;

-- Slice tracks that belong to a process.
CREATE PERFETTO TABLE process_track(
  LIKE thread_track(id, name, type, parent_id, source_arg_set_id, machine_id),
  -- The process.
  upid LONG
) AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, _upid
FROM track
WHERE _events = 'slice' AND _upid IS NOT NULL;

-- Slice tracks that belong to a CPU.
CREATE PERFETTO TABLE cpu_track(
  LIKE thread_track(id, name, type, parent_id, source_arg_set_id, machine_id),
  -- The CPU's number.
  cpu LONG
) AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, _cpu
FROM track
WHERE _events = 'slice' AND _cpu IS NOT NULL;

-- Tracks that hold counter values.
CREATE PERFETTO TABLE counter_track(
  -- The track.
  id LONG,
  -- The counter's name.
  name STRING,
  -- The track that it is grouped under.
  parent_id LONG,
  -- The kind of data on it.
  type STRING,
  -- The args that tell it from others of its type.
  dimension_arg_set_id ARGSETID,
  -- Args about where it came from.
  source_arg_set_id ARGSETID,
  -- The machine that recorded it.
  machine_id LONG,
  -- The unit of its values, if the trace gives one.
  unit STRING,
  -- What it measures, if the trace says.
  description STRING
) AS
SELECT
  id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, machine_id, _unit,
  extract_arg(source_arg_set_id, 'description')
FROM track
WHERE _events = 'counter';

-- Counter tracks that belong to a thread.
CREATE PERFETTO TABLE thread_counter_track(
  LIKE thread_track(id, name, type, parent_id, source_arg_set_id, machine_id),
  -- The unit of its values, if the trace gives one.
  unit STRING,
  -- What it measures, if the trace says.
  description STRING,
  -- The thread.
  utid LONG
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, _unit,
  extract_arg(source_arg_set_id, 'description'), _utid
FROM track
WHERE _events = 'counter' AND _utid IS NOT NULL;

-- Counter tracks that belong to a process.
CREATE PERFETTO TABLE process_counter_track(
  LIKE thread_track(id, name, type, parent_id, source_arg_set_id, machine_id),
  -- The unit of its values, if the trace gives one.
  unit STRING,
  -- What it measures, if the trace says.
  description STRING,
  -- The process.
  upid LONG
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, _unit,
  extract_arg(source_arg_set_id, 'description'), _upid
FROM track
WHERE _events = 'counter' AND _upid IS NOT NULL;

-- Counter tracks that belong to a CPU.
CREATE PERFETTO TABLE cpu_counter_track(
  LIKE thread_track(id, name, type, parent_id, source_arg_set_id, machine_id),
  -- The unit of its values, if the trace gives one.
  unit STRING,
  -- What it measures, if the trace says.
  description STRING,
  -- The CPU's number.
  cpu LONG
) AS
SELECT
  id, name, type, parent_id, source_arg_set_id, machine_id, _unit,
  extract_arg(source_arg_set_id, 'description'), _cpu
FROM track
WHERE _events = 'counter' AND _cpu IS NOT NULL;
