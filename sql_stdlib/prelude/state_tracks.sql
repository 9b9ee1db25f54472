-- The tracks that the rows of `state` lie on.

-- Tracks that hold states: values that each last until the next.
CREATE PERFETTO TABLE state_track(
  LIKE track(id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, machine_id)
) AS
SELECT id, name, parent_id, type, dimension_arg_set_id, source_arg_set_id, machine_id
FROM track
WHERE _events = 'state';

-- State tracks that belong to a process.
CREATE PERFETTO TABLE process_state_track(
  LIKE process_track
) AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, _upid
FROM track
WHERE _events = 'state' AND _upid IS NOT NULL;

-- State tracks that belong to a thread.
CREATE PERFETTO TABLE thread_state_track(
  LIKE thread_track
) AS
SELECT id, name, type, parent_id, source_arg_set_id, machine_id, _utid
FROM track
WHERE _events = 'state' AND _utid IS NOT NULL;
