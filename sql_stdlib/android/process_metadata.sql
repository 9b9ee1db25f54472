-- Which package and user each process belongs to.

-- Every process, with its package where the trace's package list gives one.
CREATE PERFETTO TABLE android_process_metadata(
  -- The process.
  upid LONG,
  -- The system's id of the process.
  pid LONG,
  -- Its name, taken from the command line where the kernel cut it short.
  process_name STRING,
  -- The app id: its uid without the user.
  uid LONG,
  -- 1 if several packages have that uid; otherwise NULL.
  shared_uid BOOL,
  -- The Android user that it runs for.
  user_id LONG,
  -- The kind of that user, such as FULL or SYSTEM.
  user_type STRING,
  -- Its package.
  package_name STRING,
  -- The version of the package.
  version_code LONG,
  -- 1 if the package is a debug build.
  debuggable LONG,
  -- 1 for a kernel thread or the idle task.
  is_kernel_task BOOL
) AS
WITH
  -- The SDK sandbox (20000 up) and private compute (30000 up) mirror the app ids from 10000 up.
  task AS (
    SELECT
      *,
      iif(android_appid BETWEEN 20000 AND 39999, 10000 + android_appid % 10000, android_appid)
        AS package_uid
    FROM process
  ),
  sharers AS MATERIALIZED (
    SELECT uid, count(*) AS packages FROM package_list GROUP BY uid
  ),
  candidate AS (
    SELECT task.upid, package.id
    FROM task
    JOIN sharers ON sharers.uid = task.package_uid
    JOIN package_list AS package ON package.uid = task.package_uid
    WHERE sharers.packages = 1 OR instr(task.name, package.package_name) = 1
    UNION ALL
    -- An isolated process has a uid of its own, so only its name tells.
    SELECT task.upid, package.id
    FROM task
    CROSS JOIN package_list AS package
    WHERE task.package_uid BETWEEN 90000 AND 99999 AND instr(task.name, package.package_name) = 1
  ),
  best AS MATERIALIZED (
    SELECT upid, package_name, version_code, debuggable, max(length(package_name))
    FROM candidate
    JOIN package_list USING (id)
    GROUP BY upid
  )
SELECT
  task.upid,
  task.pid,
  -- The kernel keeps 15 characters of a name.
  CASE
    WHEN length(task.name) != 15 THEN task.name
    WHEN substr(task.cmdline, -15) = task.name THEN task.cmdline
    WHEN task.cmdline IN ('<pre-initialized>', 'zygote', 'zygote64') THEN task.cmdline
    ELSE task.name
  END,
  task.android_appid,
  iif(sharers.packages > 1, 1, NULL),
  task.android_user_id,
  (SELECT type FROM _android_user_list WHERE android_user_id = task.android_user_id),
  best.package_name,
  best.version_code,
  best.debuggable,
  task.pid IS 0 OR parent.pid IS 0 OR parent.name IS 'kthreadd'
FROM task
LEFT JOIN process AS parent ON parent.id = task.parent_upid
LEFT JOIN sharers ON sharers.uid = task.package_uid
LEFT JOIN best ON best.upid = task.upid
ORDER BY task.upid;

-- Whether a process is a kernel thread or the idle task.
CREATE PERFETTO FUNCTION android_is_kernel_task(
  -- The process.
  upid LONG
) RETURNS BOOL AS
SELECT ifnull((SELECT is_kernel_task FROM android_process_metadata WHERE upid = $upid), 0);

-- The process that had a pid at some time.
CREATE PERFETTO FUNCTION _android_process_at(pid LONG, ts TIMESTAMP) RETURNS LONG AS
SELECT max(upid)
FROM process
WHERE pid = $pid AND ifnull(start_ts <= $ts, 1) AND ifnull($ts <= end_ts, 1);
