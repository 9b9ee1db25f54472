-- The tables about launches that RUN_METRIC leaves, and that the startup metric is made from.

-- android_startups, with its older column names too.
CREATE PERFETTO TABLE launches(
  -- The same as startup_id.
  launch_id LONG,
  LIKE android_startups,
  -- The same as startup_type.
  launch_type STRING
) AS
SELECT startup_id, *, startup_type FROM android_startups;

-- android_startup_processes, likewise.
CREATE PERFETTO TABLE launch_processes(LIKE launches(launch_id), LIKE android_startup_processes) AS
SELECT startup_id, * FROM android_startup_processes;

-- android_startup_threads, likewise.
CREATE PERFETTO TABLE launch_threads(LIKE launches(launch_id), LIKE android_startup_threads) AS
SELECT startup_id, * FROM android_startup_threads;

-- The activity manager's "launching" slices.
CREATE PERFETTO TABLE launching_events(
  LIKE android_startups(ts, dur, ts_end),
  -- The package.
  package_name STRING
) AS
SELECT * FROM _startup_events;

-- Another name for android_thread_slices_for_all_startups.
CREATE PERFETTO TABLE thread_slices_for_all_launches(LIKE android_thread_slices_for_all_startups) AS
SELECT * FROM android_thread_slices_for_all_startups ORDER BY startup_id, slice_id;

-- The states of the app's threads, cut to each launch.
CREATE PERFETTO TABLE launch_threads_by_thread_state(
  LIKE thread_state(ts, dur),
  LIKE android_startup_threads(utid, startup_id, upid, pid, tid, thread_name, is_main_thread),
  LIKE thread_state(state, io_wait)
) AS
SELECT
  s.ts, s.dur, t.utid, startup_id, t.upid, pid, tid, t.thread_name, is_main_thread, state, io_wait
FROM android_startup_threads AS t
CROSS JOIN _thread_states_throughout(t.utid, t.ts, t.dur) AS s
WHERE t.dur > 0;

-- The megacycles that the whole device ran on each kind of CPU during each launch.
CREATE PERFETTO TABLE mcycles_per_core_type_per_launch(
  LIKE android_startups(startup_id),
  LIKE raw_metrics_per_core(core_type, mcycles)
) AS
SELECT startup_id, ifnull(core_type, 'unknown'), sum(millicycles) / 1000000000
FROM _launch_cpu_use
LEFT JOIN core_type_per_cpu ON cpu = ucpu
GROUP BY 1, 2;

-- What each process ran on each CPU during each launch.
CREATE PERFETTO TABLE _launch_cpu_use(
  startup_id LONG, upid LONG, ucpu LONG, dur DURATION, millicycles LONG
) AS
SELECT startup_id, upid, ucpu, sum(cut_dur), sum(cut_dur * freq / 1000)
FROM (
  SELECT
    startup_id, utid, ucpu, freq, min(run.ts_end, launch.ts_end) - max(run.ts, launch.ts) AS cut_dur
  FROM android_startups AS launch
  CROSS JOIN _cpu_runs AS run ON run.ts < launch.ts_end AND run.ts_end > launch.ts
)
CROSS JOIN thread USING (utid)
GROUP BY 1, 2, 3;

-- The slices that the app began during each launch. One that never ended is cut to the launch.
CREATE PERFETTO TABLE _launch_slices(
  startup_id LONG, id LONG, name STRING, ts TIMESTAMP, dur DURATION, utid LONG, tid LONG,
  thread_name STRING, is_main BOOL
) AS
SELECT
  startup_id, slice_id, slice_name, slice_ts,
  iif(slice_dur = -1, startup_ts_end - slice_ts, slice_dur), utid, tid, thread_name, is_main_thread
FROM thread_slices_for_all_launches;

CREATE PERFETTO MACRO _is_gc_slice(name Expr) RETURNS Expr AS
($name GLOB '* GC' AND $name REGEXP '(semispace|mark sweep|concurrent copying|mark compact) GC$');

-- ART's reports of how the app's code was compiled.
CREATE PERFETTO TABLE _launch_compilations(
  LIKE _launch_slices, location STRING, status STRING, compiled STRING, reason STRING
) AS
SELECT
  *, _text_between!(name, 'location=', ' status='), _text_between!(name, ' status=', ' filter='),
  _text_between!(name, ' filter=', ' reason='), str_split(name, ' reason=', 1)
FROM _launch_slices
WHERE name GLOB 'location=* status=* filter=* reason=*'
ORDER BY startup_id, name;

-- What the rest of the system did during each launch: `kind` is dispatched or received for a
-- broadcast, or unlock.
CREATE PERFETTO TABLE _launch_system_slices(
  startup_id LONG, kind STRING, id LONG, name STRING, ts TIMESTAMP, dur DURATION, tid LONG, pid LONG
) AS
WITH
  known(kind, pattern) AS (
    VALUES
      ('dispatched', 'Broadcast dispatched*'),
      ('received', 'broadcastReceiveReg*'),
      ('unlock', 'KeyguardUpdateMonitor#onAuthenticationSucceeded')
  )
SELECT startup_id, kind, slice.id, slice.name, slice.ts, slice.dur, owner.tid, owner.pid
FROM known
CROSS JOIN slice ON slice.name GLOB pattern
CROSS JOIN android_startups AS launch ON launch.ts <= slice.ts AND launch.ts_end >= slice.ts
LEFT JOIN _thread_track_owners AS owner ON owner.id = slice.track_id;

-- The other processes that ran during each launch, the busiest first.
CREATE PERFETTO TABLE _launch_rivals(startup_id LONG, place LONG, name STRING, dur DURATION) AS
SELECT
  startup_id,
  row_number() OVER (PARTITION BY startup_id ORDER BY sum(millicycles) DESC, sum(dur) DESC),
  process.name,
  sum(dur)
FROM _launch_cpu_use AS use
CROSS JOIN process USING (upid)
WHERE upid NOT IN (SELECT upid FROM android_startup_processes WHERE startup_id = use.startup_id)
GROUP BY startup_id, upid;

-- The pairs of launches that overlap.
CREATE PERFETTO TABLE _launch_overlaps(startup_id LONG, package STRING) AS
SELECT own.startup_id, other.package
FROM android_startups AS own
CROSS JOIN android_startups AS other ON other.ts < own.ts_end AND other.ts_end > own.ts
WHERE other.startup_id != own.startup_id
ORDER BY own.startup_id, other.startup_id;
