-- Waits for Java monitors. ART names the slice of such a wait like this:
--
--   monitor contention with owner THREAD (TID) at void a.B.held(int)(B.java:10) waiters=0
--   blocking from void a.B.wanted()(B.java:20)
--
-- It leaves out "at ..." when it cannot tell where the owner took the monitor.

-- The method that follows `lead` in a slice's name: up to its second opening parenthesis.
CREATE PERFETTO MACRO _monitor_method(name Expr, lead Expr) RETURNS Expr AS
_text_between!($name, $lead, '(') || '(' || str_split(str_split($name, $lead, 1), '(', 1);

-- The name of the thread that holds the monitor.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocking_thread(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT regexp_extract($slice_name, 'with owner (.*?) \(\d+\)(?: at | waiters=|$)');

-- The tid of the thread that holds the monitor.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocking_tid(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS LONG AS
SELECT CAST(regexp_extract($slice_name, ' \((\d+)\)(?: at | waiters=|$)') AS INT);

-- The method that holds the monitor, with its types.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocking_method(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _monitor_method!($slice_name, ') at ');

-- The method that holds the monitor, without its types.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_short_blocking_method(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _text_between!(_monitor_method!($slice_name, ') at '), ' ', '(');

-- The method that waits for the monitor, with its types.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocked_method(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _monitor_method!($slice_name, 'blocking from ');

-- The method that waits for the monitor, without its types.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_short_blocked_method(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _text_between!(_monitor_method!($slice_name, 'blocking from '), ' ', '(');

-- How many threads were already waiting for the monitor.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_waiter_count(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS LONG AS
SELECT CAST(_text_between!($slice_name, 'waiters=', ' ') AS INT);

-- The file and line where the monitor is held.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocking_src(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _text_between!(str_split($slice_name, 'blocking from ', 0), ')(', ')');

-- The file and line where the monitor is waited for.
CREATE PERFETTO FUNCTION android_extract_android_monitor_contention_blocked_src(
  -- The name of a monitor contention slice.
  slice_name STRING
) RETURNS STRING AS
SELECT _text_between!(str_split($slice_name, 'blocking from ', 1), ')(', ')');

-- Some locks have slices of their own: NAME_lock_acquire just before the wait, and NAME_lock_held
-- just after it.
CREATE PERFETTO TABLE _monitor_lock_names(id LONG, lock_name STRING) AS
WITH
  neighbours AS (
    SELECT
      id,
      lag(name) OVER in_order AS before,
      lead(name, 1) OVER in_order AS next,
      lead(name, 2) OVER in_order AS second
    FROM slice
    WHERE track_id IN (SELECT track_id FROM slice WHERE name GLOB '*_lock_acquire')
    WINDOW in_order AS (PARTITION BY track_id ORDER BY ts, id)
  )
SELECT id, replace(before, '_lock_acquire', '') AS lock_name
FROM neighbours
WHERE before GLOB '*_lock_acquire'
  AND lock_name || '_lock_held' = iif(next GLOB 'Lock contention*', second, next);

-- Each wait for a Java monitor, with the thread and the method that held it.
CREATE PERFETTO TABLE android_monitor_contention(
  -- The method that held the monitor, with its types; NULL if ART could not tell.
  blocking_method STRING,
  -- The method that waited, with its types.
  blocked_method STRING,
  -- blocking_method without the types.
  short_blocking_method STRING,
  -- blocked_method without the types.
  short_blocked_method STRING,
  -- The file and line where the monitor was held.
  blocking_src STRING,
  -- The file and line of the wait.
  blocked_src STRING,
  -- How many threads were already waiting.
  waiter_count LONG,
  -- The thread that waited.
  blocked_utid LONG,
  -- Its name.
  blocked_thread_name STRING,
  -- The thread that held the monitor, if the trace has it.
  blocking_utid LONG,
  -- Its name, as the slice gives it.
  blocking_thread_name STRING,
  -- Its tid, as the slice gives it.
  blocking_tid LONG,
  -- The process.
  upid LONG,
  -- The name of the process.
  process_name STRING,
  -- The slice of the wait.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted: until the end of the trace, if it never got the monitor.
  dur DURATION,
  -- dur without the time that the device was suspended.
  monotonic_dur DURATION,
  -- The track that it lies on.
  track_id LONG,
  -- 1 if the main thread waited.
  is_blocked_thread_main LONG,
  -- The tid of the thread that waited.
  blocked_thread_tid LONG,
  -- 1 if the main thread held the monitor.
  is_blocking_thread_main LONG,
  -- The tid of blocking_utid.
  blocking_thread_tid LONG,
  -- The binder call that the waiting thread was serving, if any.
  binder_reply_id LONG,
  -- When it took that call.
  binder_reply_ts TIMESTAMP,
  -- The tid of the thread that served it.
  binder_reply_tid LONG,
  -- The system's id of the process.
  pid LONG,
  -- The name of the lock, where the platform traces it by name.
  lock_name STRING
) AS
WITH
  -- A waiting thread does nothing else, so a wait with more in it than ART's own inner slice is
  -- one whose end the trace lost.
  wait AS MATERIALIZED (
    SELECT
      id, name, ts, track_id, utid, tid, thread_name, is_main_thread, upid, pid, process_name,
      iif(dur = -1, trace_end() - ts, dur) AS dur,
      android_extract_android_monitor_contention_blocking_tid(name) AS owner_tid
    FROM thread_slice AS own
    WHERE name GLOB 'monitor contention*'
      AND ifnull(
        (
          SELECT max(
            child.name GLOB 'Lock contention*'
            AND NOT EXISTS (SELECT 1 FROM slice WHERE parent_id = child.id)
          )
          FROM slice AS child
          WHERE child.parent_id = own.id
        ),
        TRUE
      )
  )
SELECT
  android_extract_android_monitor_contention_blocking_method(wait.name),
  android_extract_android_monitor_contention_blocked_method(wait.name),
  android_extract_android_monitor_contention_short_blocking_method(wait.name),
  android_extract_android_monitor_contention_short_blocked_method(wait.name),
  android_extract_android_monitor_contention_blocking_src(wait.name),
  android_extract_android_monitor_contention_blocked_src(wait.name),
  android_extract_android_monitor_contention_waiter_count(wait.name),
  wait.utid,
  wait.thread_name,
  owner.id,
  android_extract_android_monitor_contention_blocking_thread(wait.name),
  owner_tid,
  wait.upid, wait.process_name, wait.id, wait.ts, wait.dur,
  _android_awake_dur!(wait.ts, wait.dur),
  wait.track_id, wait.is_main_thread, wait.tid, owner.is_main_thread, owner.tid,
  reply.id, reply.ts, iif(reply.id IS NULL, NULL, wait.tid),
  wait.pid,
  (SELECT lock_name FROM _monitor_lock_names WHERE id = wait.id)
FROM wait
LEFT JOIN thread AS owner
  ON owner.id = (
    SELECT min(id) FROM thread WHERE tid = owner_tid AND (upid = wait.upid OR upid IS NULL)
  )
LEFT JOIN slice AS reply
  ON reply.id = (SELECT min(id) FROM ancestor_slice(wait.id) WHERE name = 'binder reply')
ORDER BY wait.id;

-- A child began to wait for a thread while that thread was itself waiting, in the parent.
CREATE PERFETTO TABLE _monitor_links(parent_id LONG, child_id LONG) AS
SELECT parent.id, child.id
FROM android_monitor_contention AS parent
CROSS JOIN android_monitor_contention AS child
WHERE child.blocking_utid = parent.blocked_utid
  AND child.ts >= parent.ts AND child.ts <= parent.ts + parent.dur;

-- The waits, linked where the thread that held a monitor was itself waiting for another.
CREATE PERFETTO TABLE android_monitor_contention_chain(
  -- The wait that the holder was in when this one began.
  parent_id LONG,
  LIKE android_monitor_contention(
    blocking_method, blocked_method, short_blocking_method, short_blocked_method, blocking_src,
    blocked_src, waiter_count, blocked_utid, blocked_thread_name, blocking_utid,
    blocking_thread_name, blocking_tid, upid, process_name, id, ts, dur, monotonic_dur, track_id,
    is_blocked_thread_main, blocked_thread_tid, is_blocking_thread_main, blocking_thread_tid,
    binder_reply_id, binder_reply_ts, binder_reply_tid, pid
  ),
  -- The first wait that has this one as its parent.
  child_id LONG,
  -- The name of the lock, where the platform traces it by name.
  lock_name STRING
) AS
SELECT
  link.parent_id, w.blocking_method, w.blocked_method, w.short_blocking_method,
  w.short_blocked_method, w.blocking_src, w.blocked_src, w.waiter_count, w.blocked_utid,
  w.blocked_thread_name, w.blocking_utid, w.blocking_thread_name, w.blocking_tid, w.upid,
  w.process_name, w.id, w.ts, w.dur, w.monotonic_dur, w.track_id, w.is_blocked_thread_main,
  w.blocked_thread_tid, w.is_blocking_thread_main, w.blocking_thread_tid, w.binder_reply_id,
  w.binder_reply_ts, w.binder_reply_tid, w.pid,
  (SELECT min(child_id) FROM _monitor_links WHERE parent_id = w.id),
  w.lock_name
FROM android_monitor_contention AS w
LEFT JOIN _monitor_links AS link ON link.child_id = w.id;

-- The states of the thread that held a monitor, from when the first thread began to wait for it
-- until any waiter got it.
CREATE PERFETTO TABLE android_monitor_contention_chain_thread_state(
  -- The wait of the first thread.
  id LONG,
  -- When the holder entered the state, or the wait began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- The thread that held the monitor, if the trace has it.
  blocking_utid LONG,
  -- The kernel function that the holder was blocked in.
  blocked_function STRING,
  -- The state of the holder.
  state STRING
) AS
WITH
  held AS (
    SELECT first.id, first.blocking_utid, first.ts, min(waiter.ts + waiter.dur) AS released
    FROM android_monitor_contention AS first
    CROSS JOIN android_monitor_contention AS waiter
      ON waiter.blocking_utid = first.blocking_utid
        AND waiter.blocking_method IS first.blocking_method
    WHERE first.waiter_count = 0 AND waiter.ts >= first.ts AND waiter.ts <= first.ts + first.dur
    GROUP BY first.id
  )
SELECT held.id, s.ts, s.dur, held.blocking_utid, s.blocked_function, s.state
FROM held, _thread_states_during(held.blocking_utid, held.ts, held.released - held.ts) AS s;

-- The time that the holder spent in each state during each such wait.
CREATE PERFETTO VIEW android_monitor_contention_chain_thread_state_by_txn(
  -- The wait of the first thread.
  id LONG,
  -- The state of the holder.
  thread_state STRING,
  -- The time in it.
  thread_state_dur DURATION,
  -- How many times the holder was in it.
  thread_state_count LONG
) AS
SELECT id, state, sum(dur), count(*)
FROM android_monitor_contention_chain_thread_state
GROUP BY 1, 2;

-- The time that the holder was blocked in each kernel function during each such wait.
CREATE PERFETTO VIEW android_monitor_contention_chain_blocked_functions_by_txn(
  -- The wait of the first thread.
  id LONG,
  -- The kernel function that the holder was blocked in.
  blocked_function STRING,
  -- The time blocked in it.
  blocked_function_dur DURATION,
  -- How many times the holder blocked in it.
  blocked_function_count LONG
) AS
SELECT id, blocked_function, sum(dur), count(*)
FROM android_monitor_contention_chain_thread_state
GROUP BY 1, 2
HAVING blocked_function IS NOT NULL;

CREATE PERFETTO MACRO _monitor_frame(thread Expr, method Expr) RETURNS Expr AS
iif($thread GLOB 'binder:*', 'binder', ifnull($thread, '[unknown]'))
  || ':' || ifnull($method, '[unknown]');

-- The waits in a process as a pprof profile. A stack leads from the waiter through each holder.
CREATE PERFETTO FUNCTION android_monitor_contention_graph(
  -- The process.
  upid LONG
) RETURNS TABLE(
  -- The profile.
  pprof BYTES
) AS
WITH RECURSIVE
  wait AS MATERIALIZED (
    SELECT
      id,
      dur,
      min(parent_id) AS parent_id,
      cat_stacks(
        _monitor_frame!(blocked_thread_name, short_blocked_method),
        _monitor_frame!(blocking_thread_name, short_blocking_method)
      ) AS frames
    FROM android_monitor_contention_chain
    WHERE upid = $upid
    GROUP BY id
  ),
  -- With one parent each, no cycle can be reached from a root.
  chain AS (
    SELECT id, dur, frames FROM wait WHERE parent_id IS NULL
    UNION ALL
    SELECT wait.id, wait.dur, cat_stacks(wait.frames, chain.frames)
    FROM chain
    JOIN wait ON wait.parent_id = chain.id
  )
SELECT experimental_profile(frames, 'duration', 'ns', dur) FROM chain;
