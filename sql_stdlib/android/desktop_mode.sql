-- The windows of desktop mode, from statsd's desktop_mode_session_task_update atom.

CREATE PERFETTO MACRO _desktop_field(name Expr) RETURNS Expr AS
extract_arg(arg_set_id, 'desktop_mode_session_task_update.' || $name);

CREATE PERFETTO TABLE _desktop_updates(
  ts TIMESTAMP, event STRING, session LONG, instance LONG, uid LONG
) AS
SELECT
  ts, _desktop_field!('task_event'), _desktop_field!('session_id'), _desktop_field!('instance_id'),
  _desktop_field!('uid')
FROM android_statsd_atoms
WHERE name = 'desktop_mode_session_task_update';

-- Each window that was open during the trace.
CREATE PERFETTO TABLE android_desktop_mode_windows(
  -- When it was opened, if the trace has that.
  raw_add_ts TIMESTAMP,
  -- When it was closed, if the trace has that.
  raw_remove_ts TIMESTAMP,
  -- When it was opened, or else the start of the trace.
  ts TIMESTAMP,
  -- How long until it was closed, or else until desktop mode restarted or the trace ended.
  dur DURATION,
  -- The window's task.
  instance_id LONG,
  -- The uid of its app.
  uid LONG
) AS
WITH
  task AS MATERIALIZED (
    SELECT
      instance,
      min(ts) FILTER (WHERE event = 'TASK_ADDED') AS opened,
      max(ts) FILTER (WHERE event = 'TASK_REMOVED') AS closed,
      ifnull(min(uid) FILTER (WHERE event != 'TASK_INFO_CHANGED'), min(uid)) AS uid
    FROM _desktop_updates
    WHERE event IN ('TASK_ADDED', 'TASK_REMOVED', 'TASK_INFO_CHANGED')
    GROUP BY session, instance
  ),
  seen_whole AS (SELECT instance FROM task WHERE ifnull(opened, closed) IS NOT NULL)
SELECT DISTINCT
  opened,
  closed,
  ifnull(opened, trace_start()),
  coalesce(
    closed,
    (SELECT min(ts) FROM _desktop_updates WHERE event = 'TASK_INIT_STATSD' AND ts > opened),
    trace_end()
  ) - ifnull(opened, trace_start()),
  instance,
  uid
FROM task
WHERE ifnull(opened, closed) IS NOT NULL OR instance NOT IN seen_whole
ORDER BY 1, 2, 5;
