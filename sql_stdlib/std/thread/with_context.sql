-- Threads with their processes.

CREATE PERFETTO TABLE _thread_with_process(
  utid LONG, tid LONG, thread_name STRING, is_main_thread BOOL, upid LONG, pid LONG,
  process_name STRING
) AS
SELECT t.utid, t.tid, t.name, t.is_main_thread, p.upid, p.pid, p.name
FROM thread AS t
LEFT JOIN process AS p ON p.upid = t.upid;
