-- Every slice, with its thread and process if it has them.

CREATE PERFETTO VIEW _viz_slices_for_ui_table(
  id LONG, ts TIMESTAMP, dur DURATION, category STRING, name STRING, track_id LONG,
  track_name STRING, thread_name STRING, utid LONG, tid LONG, process_name STRING, upid LONG,
  pid LONG, depth LONG, parent_id LONG, arg_set_id ARGSETID
) AS
SELECT
  s.id, s.ts, s.dur, s.category, s.name, s.track_id, track.name, t.name, t.utid, t.tid, p.name,
  p.upid, p.pid, s.depth, s.parent_id, s.arg_set_id
FROM slice AS s
JOIN track ON track.id = s.track_id
LEFT JOIN thread AS t ON t.utid = track._utid
LEFT JOIN process AS p ON p.upid = coalesce(t.upid, track._upid);
