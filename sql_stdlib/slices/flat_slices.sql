-- Thread slices cut into the pieces in which each is the innermost.

-- The pieces, with the outermost slice that each lies in.
CREATE PERFETTO TABLE _slice_flattened(
  slice_id LONG, ts TIMESTAMP, dur DURATION, depth LONG, name STRING, root_id LONG, track_id LONG,
  utid LONG, tid LONG, thread_name STRING, upid LONG, pid LONG, process_name STRING
) AS
SELECT
  s.id, piece.ts, piece.dur, s.depth, s.name,
  ifnull((SELECT id FROM ancestor_slice(s.id) WHERE depth = 0), s.id),
  s.track_id, s.utid, s.tid, s.thread_name, s.upid, s.pid, s.process_name
FROM experimental_flat_slice(trace_start(), trace_end()) AS piece
CROSS JOIN thread_slice AS s ON s.id = piece.source_id
WHERE piece.dur > 0 AND s.dur > 0;
