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
