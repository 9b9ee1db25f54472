-- Where to begin with a trace that you do not know.

CREATE PERFETTO MACRO _readable_dur(ns Expr) RETURNS Expr AS
CASE
  WHEN $ns >= 1e9 THEN printf('%.2f s', $ns / 1e9)
  WHEN $ns >= 1e6 THEN printf('%.1f ms', $ns / 1e6)
  ELSE printf('%d ns', $ns)
END;

CREATE PERFETTO MACRO _counted(number Expr, noun Expr) RETURNS Expr AS
printf('%,d %s%s', $number, $noun, iif($number = 1, '', 's'));

CREATE PERFETTO MACRO _process_label(key Expr) RETURNS Expr AS
(SELECT ifnull(name, 'pid ' || pid) FROM process AS labelled WHERE labelled.upid = $key);

CREATE PERFETTO TABLE _overview_basics(LIKE trace_overview) AS
SELECT
  'kind', group_concat(DISTINCT str_value),
  _counted!((SELECT count(*) FROM thread), 'thread'),
  'SELECT name, coalesce(str_value, int_value) AS value FROM metadata'
FROM metadata
WHERE name = 'trace_type'
UNION ALL
SELECT 'span', _readable_dur!(trace_dur()), 'from ts ' || trace_start(), 'SELECT * FROM trace_bounds'
WHERE trace_dur() > 1
UNION ALL
SELECT
  'slices', NULL, _counted!(sum(slice_count), 'slice'),
  'SELECT name, count(*), sum(dur) FROM slice WHERE dur > 0 GROUP BY 1 ORDER BY 3 DESC LIMIT 20'
FROM _process_activity
HAVING sum(slice_count) > 0
UNION ALL
SELECT
  'counters', NULL, _counted!(count(*), 'track'),
  'SELECT name, count(*) AS tracks FROM counter_track GROUP BY 1'
FROM track
WHERE _events = 'counter'
HAVING count(*) > 0
UNION ALL
SELECT 'logs', NULL, _counted!(count(*), 'line'), 'SELECT * FROM logs LIMIT 100'
FROM logs
HAVING count(*) > 0;

CREATE PERFETTO TABLE _overview_processes(LIKE trace_overview) AS
SELECT
  'busy process', _process_label!(own.upid),
  iif(cpu_dur > 0, _readable_dur!(cpu_dur) || ' of CPU', _counted!(slice_count, 'slice')),
  printf(
    iif(
      cpu_dur > 0,
      'SELECT name, sum(dur) FROM sched JOIN thread USING (utid) WHERE upid = %d AND dur > 0 '
        || 'GROUP BY utid ORDER BY 2 DESC',
      'SELECT name, ts, dur FROM thread_or_process_slice WHERE upid = %d ORDER BY dur DESC LIMIT 20'
    ),
    upid
  )
FROM _process_activity AS own
WHERE upid IS NOT NULL
ORDER BY cpu_dur DESC, slice_count DESC, upid
LIMIT 5;

-- Each condition spares other traces the cost of the table that it guards.
CREATE PERFETTO TABLE _overview_android(LIKE trace_overview) AS
SELECT *
FROM (
  SELECT
    'startup', package, ifnull(startup_type || ', ', '') || _readable_dur!(dur),
    'SELECT reason, sum(dur) FROM android_startup_opinionated_breakdown WHERE startup_id = '
      || startup_id || ' GROUP BY 1 ORDER BY 2 DESC'
  FROM android_startups
  WHERE EXISTS (SELECT * FROM slice WHERE name GLOB 'launching*')
  ORDER BY dur DESC
  LIMIT 5
)
UNION ALL
SELECT *
FROM (
  SELECT
    'missed frames', _process_label!(own.upid),
    _counted!(count(*), 'frame') || ', the longest ' || _readable_dur!(max(dur)),
    'SELECT * FROM android_jank_causes WHERE upid = ' || upid
  FROM _missed_frames AS own
  WHERE EXISTS (SELECT * FROM track WHERE type = 'android_actual_frame_timeline')
  GROUP BY upid
  ORDER BY count(*) DESC
  LIMIT 5
);

CREATE PERFETTO TABLE _overview_profiles(LIKE trace_overview) AS
SELECT
  'heap dump', _process_label!(own.upid), _counted!(count(*), 'dump'),
  'SELECT class_name, retained_size, path FROM heap_leak_suspects WHERE rank <= 10 AND upid = '
    || upid
FROM heap_graph AS own
GROUP BY upid
UNION ALL
SELECT
  'heap profile', _process_label!(own.upid),
  printf('%s: %,d bytes not freed', ifnull(heap_name, 'unknown'), sum(size)),
  'SELECT caller, unreleased_size, allocated_size FROM heap_top_allocations '
    || 'WHERE rank <= 10 AND upid = ' || upid
FROM heap_profile_allocation AS own
GROUP BY upid, heap_name
UNION ALL
SELECT
  'cpu profile', NULL, _counted!(count(*), 'sample'),
  'SELECT * FROM cpu_profile_top_functions LIMIT 20'
FROM _sample
WHERE callsite_id >= 0
HAVING count(*) > 0
UNION ALL
SELECT
  'profile', sample_type_type, 'in ' || sample_type_unit,
  'SELECT callsite_text(callsite_id), sum(value) FROM aggregate_sample '
    || 'WHERE aggregate_profile_id = ' || id || ' GROUP BY callsite_id ORDER BY 2 DESC LIMIT 20'
FROM aggregate_profile
UNION ALL
SELECT 'gpu work', NULL, _counted!(jobs, 'job'), 'SELECT * FROM gpu_kernel_summary LIMIT 20'
FROM (
  WITH
    gpu_job AS NOT MATERIALIZED (
      SELECT arg_set_id
      FROM slice
      WHERE category IN ('kernel', 'gpu_memcpy', 'gpu_memset', 'Kernel', 'Memcpy', 'Memset')
    )
  SELECT
    (
      SELECT count(*)
      FROM gpu_job
      WHERE EXISTS (SELECT * FROM gpu_job WHERE extract_arg(arg_set_id, 'args.stream') IS NOT NULL)
    ) + (
      SELECT count(*)
      FROM track
      CROSS JOIN slice ON slice.track_id = track.id
      WHERE track.type = 'gpu_render_stage'
    ) AS jobs
)
WHERE jobs > 0;

-- What this trace holds, with the query to run next about each thing. Of processes, startups and
-- apps with missed frames, it has the top five.
CREATE PERFETTO TABLE trace_overview(
  -- 'kind', 'span', 'slices', 'counters', 'logs', 'busy process', 'startup', 'missed frames',
  -- 'heap dump', 'heap profile', 'cpu profile', 'profile', 'gpu work' or 'warning'.
  topic STRING,
  -- Which one, such as the name of a process.
  name STRING,
  -- How much, in words.
  detail STRING,
  -- SQL that says more.
  query STRING
) AS
SELECT * FROM _overview_basics
UNION ALL
SELECT * FROM _overview_processes
UNION ALL
SELECT * FROM _overview_android
UNION ALL
SELECT * FROM _overview_profiles
UNION ALL
SELECT 'warning', name, _counted!(sum(amount), 'time'), 'SELECT * FROM trace_warnings'
FROM trace_warnings
GROUP BY name;
