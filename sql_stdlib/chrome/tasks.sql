-- The tasks that Chrome's threads ran, named for what they did. From the category toplevel, and on
-- Android also Java.

-- The tasks that Chrome's scheduler ran, with the code that posted each.
CREATE PERFETTO VIEW chrome_scheduler_tasks(
  LIKE thread_slice(id),
  -- Always chrome_scheduler_tasks.
  type STRING,
  -- RunTask(posted_from=...).
  name STRING,
  LIKE thread_slice(
    ts, dur, utid, thread_name, upid, process_name, track_id, category, depth, parent_id,
    arg_set_id, thread_ts, thread_dur
  ),
  -- The file and the function that posted it, with a colon between.
  posted_from STRING
) AS
SELECT
  s.id, 'chrome_scheduler_tasks', printf('RunTask(posted_from=%s)', task.posted_from), s.ts, s.dur,
  s.utid, s.thread_name, s.upid, s.process_name, s.track_id, s.category, s.depth, s.parent_id,
  s.arg_set_id, s.thread_ts, s.thread_dur, task.posted_from
FROM _chrome_posted_tasks AS task
JOIN _chrome_slice AS s ON s.id = task.id;

CREATE PERFETTO TABLE _chrome_posted_tasks(id LONG, posted_from STRING) AS
SELECT
  id,
  extract_arg(arg_set_id, 'task.posted_from.file_name') || ':' ||
    extract_arg(arg_set_id, 'task.posted_from.function_name')
FROM slice
WHERE name IN ('ThreadControllerImpl::RunTask', 'ThreadPool_RunTask')
  AND category GLOB '*toplevel*';

-- The slices of Java views, but for the containers that every screen has.
CREATE PERFETTO TABLE _chrome_telling_views(id LONG, name STRING) AS
WITH views AS (
  SELECT
    id,
    replace(replace(replace(replace(replace(name,
      '.draw', ''), '.onLayout', ''), '.onMeasure', ''), '.Layout', ''), '.Measure', '') AS view
  FROM slice
  WHERE category GLOB '*Java*' AND category NOT GLOB '*toplevel*' AND dur > 0
)
SELECT id, view
FROM views
WHERE view NOT IN (
  'AppCompatImageButton', 'ComponentHost', 'CompositorView:finalizeLayers', 'CompositorViewHolder',
  'CompositorViewHolder:layout', 'CompositorViewHolder:updateContentViewChildrenDimension',
  'ContentFrameLayout', 'CoordinatorLayout', 'CoordinatorLayoutForPointer', 'FitWindowsFrameLayout',
  'FitWindowsLinearLayout', 'LayoutDriver:onUpdate', 'OptimizedFrameLayout',
  'ScrollingBottomViewResourceFrameLayout', 'ViewResourceAdapter:captureWithHardwareDraw',
  'ViewResourceAdapter:captureWithSoftwareDraw', 'ViewResourceAdapter:getBitmap',
  'ViewResourceFrameLayout'
);

-- The outermost Java views that were measured, laid out or drawn, less the containers that every
-- screen has.
CREATE PERFETTO TABLE chrome_java_views(
  -- The view's class.
  filtered_name STRING,
  -- 1 if it was for a screenshot drawn in software.
  is_software_screenshot BOOL,
  -- 1 if it was for one drawn by the GPU.
  is_hardware_screenshot BOOL,
  -- Its slice.
  slice_id LONG
) AS
SELECT
  view.name,
  count(*) FILTER (WHERE outer_slice.name = 'ViewResourceAdapter:captureWithSoftwareDraw') > 0,
  count(*) FILTER (WHERE outer_slice.name = 'ViewResourceAdapter:captureWithHardwareDraw') > 0,
  view.id
FROM _chrome_telling_views AS view
LEFT JOIN ancestor_slice(view.id) AS outer_slice
LEFT JOIN _chrome_telling_views AS outer_view ON outer_view.id = outer_slice.id
GROUP BY view.id
HAVING count(outer_view.id) = 0;

CREATE PERFETTO FUNCTION _chrome_views_within(id LONG) RETURNS STRING AS
SELECT group_concat(DISTINCT view.filtered_name)
FROM descendant_slice($id) AS s
CROSS JOIN chrome_java_views AS view ON view.slice_id = s.id;

-- The Mojo message that a task received, as "<interface> <message or reply> (hash=<method>)".
-- Chrome once put the hash in a slice of its own.
CREATE PERFETTO FUNCTION _chrome_message_within(id LONG) RETURNS STRING AS
WITH receipt AS (
  SELECT id, name, category, arg_set_id, name GLOB 'Receive *' AS is_recent
  FROM descendant_slice($id)
  WHERE category GLOB '*toplevel*'
    AND name NOT IN ('SimpleWatcher::OnHandleReady', 'MessagePipe peer closed')
  ORDER BY depth, ts
  LIMIT 1
)
SELECT printf(
  '%s %s (hash=%d)',
  CASE
    WHEN is_recent THEN extract_arg(arg_set_id, 'chrome_mojo_event_info.mojo_interface_tag')
    WHEN name GLOB '*.mojom.*' THEN name
    ELSE ifnull(
      extract_arg(arg_set_id, 'chrome_mojo_event_info.watcher_notify_interface_tag'),
      extract_arg(arg_set_id, 'chrome_mojo_event_info.mojo_interface_tag')
    )
  END,
  CASE
    WHEN name = 'Receive mojo reply' THEN 'reply'
    WHEN name = 'Receive mojo message' OR NOT is_recent THEN 'message'
  END,
  extract_arg(
    iif(is_recent, arg_set_id, (
      SELECT arg_set_id FROM descendant_slice(receipt.id) WHERE name = 'ScopedSetIpcHash'
    )),
    'chrome_mojo_event_info.ipc_hash'
  )
)
FROM receipt
WHERE is_recent OR name = 'Connector::DispatchMessage'
  OR (name GLOB '*.mojom.*' AND category GLOB '*mojom*');

CREATE PERFETTO FUNCTION _chrome_navigating_frame_type(id LONG) RETURNS STRING AS
SELECT extract_arg(arg_set_id, 'render_frame_host.frame_type')
FROM descendant_slice($id)
WHERE name IN (
  'RenderFrameHostImpl::BeginNavigation', 'RenderFrameHostImpl::DidCommitProvisionalLoad',
  'RenderFrameHostImpl::DidCommitSameDocumentNavigation', 'RenderFrameHostImpl::DidStopLoading'
);

CREATE PERFETTO TABLE _chrome_task_names(id LONG, name STRING, task_type STRING) AS
WITH
  candidates AS (
    SELECT id, name, category NOT GLOB '*toplevel*' AS is_java
    FROM _chrome_slice
    WHERE utid IS NOT NULL AND (
      category IN ('toplevel', 'toplevel,viz', 'toplevel,Java')
      OR (category GLOB '*Java*' AND category NOT GLOB '*toplevel*')
    )
  ),
  outermost AS MATERIALIZED (
    SELECT
      task.id, task.name, is_java, posted.id IS NOT NULL AS is_posted, posted_from,
      iif(
        posted_from IN (
          'ipc/ipc_mojo_bootstrap.cc:Accept',
          'mojo/public/cpp/bindings/lib/connector.cc:PostDispatchNextMessageFromPipe',
          'mojo/public/cpp/system/simple_watcher.cc:ArmOrNotify',
          'mojo/public/cpp/system/simple_watcher.cc:Notify'
        ),
        _chrome_message_within(task.id), NULL
      ) AS message
    FROM candidates AS task
    LEFT JOIN _chrome_posted_tasks AS posted ON posted.id = task.id
    WHERE NOT EXISTS (
      SELECT 1 FROM ancestor_slice(task.id)
      WHERE category GLOB '*toplevel*' OR (is_java AND category GLOB '*Java*')
    )
  ),
  navigation_steps(hash, method) AS (
    VALUES
      (2168461044, 'BeginNavigation'), (3561497419, 'DidCommitProvisionalLoad'),
      (1421450774, 'DidCommitSameDocumentNavigation'), (368650583, 'DidStopLoading')
  ),
  typed AS (
    SELECT
      outermost.*, method,
      CASE
        WHEN is_java THEN 'java'
        WHEN method IS NOT NULL THEN 'navigation_task'
        WHEN name GLOB 'Looper.dispatch: android.view.Choreographer$FrameHandler*'
          THEN 'choreographer'
        WHEN posted_from = 'cc/trees/single_thread_proxy.cc:ScheduledActionSendBeginMainFrame'
          THEN 'ui_thread_begin_main_frame'
        WHEN message IS NOT NULL THEN 'mojo'
        ELSE iif(is_posted, 'scheduler', 'other')
      END AS task_type
    FROM outermost
    LEFT JOIN navigation_steps
      ON message = 'content.mojom.FrameHost message (hash=' || hash || ')'
  )
SELECT
  id,
  CASE task_type
    WHEN 'navigation_task' THEN printf(
      'FrameHost::%s (%s)', method, ifnull(_chrome_navigating_frame_type(id), 'unknown frame type')
    )
    WHEN 'choreographer' THEN printf('Choreographer(java_views=%s)', _chrome_views_within(id))
    WHEN 'ui_thread_begin_main_frame'
      THEN printf('SingleThreadProxy::BeginMainFrame(java_views=%s)', _chrome_views_within(id))
    WHEN 'mojo' THEN message
    WHEN 'scheduler' THEN printf('RunTask(posted_from=%s)', posted_from)
    ELSE name
  END,
  task_type
FROM typed
ORDER BY id;

-- The tasks that lie within no other, so that their durations can be added up.
CREATE PERFETTO VIEW chrome_tasks(
  LIKE thread_slice(id),
  -- What it did: the message that it received, the views that it drew, or the code that posted it.
  name STRING,
  -- scheduler, mojo, navigation_task, choreographer, ui_thread_begin_main_frame, java or other.
  task_type STRING,
  LIKE thread_slice(
    thread_name, utid, process_name, upid, ts, dur, track_id, category, arg_set_id, thread_ts,
    thread_dur
  ),
  -- The same as name.
  full_name STRING
) AS
SELECT
  s.id, task.name, task.task_type, s.thread_name, s.utid, s.process_name, s.upid, s.ts, s.dur,
  s.track_id, s.category, s.arg_set_id, s.thread_ts, s.thread_dur, task.name
FROM _chrome_task_names AS task
JOIN _chrome_slice AS s ON s.id = task.id;
