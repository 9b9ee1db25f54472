-- Slices with the thread or process that they belong to.

-- The thread and process of each thread track, so that a slice needs one lookup.
CREATE PERFETTO TABLE _thread_track_owners(
  id LONG, name STRING, utid LONG, tid LONG, thread_name STRING, is_main_thread BOOL, upid LONG,
  pid LONG, process_name STRING
) AS
SELECT track.id, track.name, t.utid, t.tid, t.name, t.is_main_thread, p.upid, p.pid, p.name
FROM thread_track AS track
CROSS JOIN thread AS t ON t.id = track.utid
LEFT JOIN process AS p ON p.id = t.upid;

-- The slices on the tracks of threads.
CREATE PERFETTO VIEW thread_slice(
  -- The slice.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted; -1 if it never ended.
  dur DURATION,
  -- The slice's category.
  category STRING,
  -- The slice's name.
  name STRING,
  -- The track that it lies on.
  track_id LONG,
  -- That track's name.
  track_name STRING,
  -- The thread's name.
  thread_name STRING,
  -- The thread.
  utid LONG,
  -- The system's thread id.
  tid LONG,
  -- 1 for the first thread of its process.
  is_main_thread BOOL,
  -- The process's name.
  process_name STRING,
  -- The process.
  upid LONG,
  -- The system's process id.
  pid LONG,
  -- How many slices enclose it.
  depth LONG,
  -- The slice that directly encloses it.
  parent_id LONG,
  -- Its args.
  arg_set_id ARGSETID,
  -- The thread's CPU time when it began.
  thread_ts TIMESTAMP,
  -- The CPU time that the thread spent in it.
  thread_dur DURATION
) AS
SELECT
  s.id, s.ts, s.dur, s.category, s.name, s.track_id, o.name, o.thread_name, o.utid, o.tid,
  o.is_main_thread, o.process_name, o.upid, o.pid, s.depth, s.parent_id, s.arg_set_id,
  s.thread_ts, s.thread_dur
FROM _thread_track_owners AS o
JOIN slice AS s ON s.track_id = o.id;

-- The slices on the tracks of processes.
CREATE PERFETTO VIEW process_slice(
  LIKE thread_slice(
    id, ts, dur, category, name, track_id, track_name, process_name, upid, pid, depth, parent_id,
    arg_set_id, thread_ts, thread_dur
  )
) AS
SELECT
  s.id, s.ts, s.dur, s.category, s.name, s.track_id, t.name, p.name, p.upid, p.pid, s.depth,
  s.parent_id, s.arg_set_id, s.thread_ts, s.thread_dur
FROM process_track AS t
JOIN process AS p ON p.id = t.upid
JOIN slice AS s ON s.track_id = t.id;

-- The rows of thread_slice and of process_slice. The latter have no thread.
CREATE PERFETTO VIEW thread_or_process_slice(
  LIKE thread_slice(
    id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid, process_name, upid,
    pid, depth, parent_id, arg_set_id
  )
) AS
SELECT
  id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid,
  process_name, upid, pid, depth, parent_id, arg_set_id
FROM thread_slice
UNION ALL
SELECT
  id, ts, dur, category, name, track_id, track_name, NULL, NULL, NULL,
  process_name, upid, pid, depth, parent_id, arg_set_id
FROM process_slice;
