-- The kernel's own threads.

-- The threads of kthreadd, which has pid 2, and of its children.
CREATE PERFETTO TABLE linux_kernel_threads(
  -- The process.
  upid LONG,
  -- The thread.
  utid LONG,
  -- The system's process id.
  pid LONG,
  -- The system's thread id.
  tid LONG,
  -- The process's name.
  process_name STRING,
  -- The thread's name.
  thread_name STRING,
  -- The machine.
  machine_id LONG
) AS
SELECT p.upid, t.utid, p.pid, t.tid, p.name, t.name, p.machine_id
FROM process AS p
JOIN thread AS t ON t.upid = p.id
WHERE p.pid = 2 OR p.parent_upid IN (SELECT id FROM process WHERE pid = 2);
