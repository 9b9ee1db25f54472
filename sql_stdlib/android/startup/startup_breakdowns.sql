-- What the main thread of an app was doing at each moment of its launch.

CREATE PERFETTO TABLE _startup_phases(pattern STRING, reason STRING) AS
VALUES
  ('bindApplication', 'bind_application'),
  ('clientTransactionExecuted', 'client_transaction_executed'),
  ('activityStart', 'activity_start'),
  ('activityRestart', 'activity_restart'),
  ('activityResume', 'activity_resume'),
  ('Choreographer#doFrame*', 'choreographer_do_frame'),
  ('inflate', 'inflate'),
  ('ResourcesManager#getResources', 'resources_manager_get_resources'),
  ('OpenDexFilesFromOat*', 'open_dex_files_from_oat'),
  ('VerifyClass*', 'verify_class'),
  ('dlopen*', 'dlopen');

-- The main thread of each launch, but for a launch that begins while the thread is in another.
CREATE PERFETTO TABLE _startup_main_threads(
  tree LONG, startup_id LONG, utid LONG, ts TIMESTAMP, ts_end TIMESTAMP
) AS
WITH
  launch AS MATERIALIZED (
    SELECT startup_id, utid, ts, ts + dur AS ts_end
    FROM android_startup_threads
    WHERE is_main_thread AND dur > 0
  )
SELECT row_number() OVER (ORDER BY ts), *
FROM launch
WHERE NOT EXISTS (
  SELECT 1
  FROM launch AS other
  WHERE other.utid = launch.utid AND other.startup_id != launch.startup_id
    AND other.ts <= launch.ts AND launch.ts < other.ts_end
);

-- The slices that give a reason, cut to the launch.
CREATE PERFETTO TABLE _startup_reason_slices(
  tree LONG, id LONG, depth LONG, ts TIMESTAMP, ts_end TIMESTAMP, reason STRING
) AS
WITH
  during AS MATERIALIZED (
    SELECT
      tree,
      slice.id,
      slice.depth,
      max(slice.ts, launch.ts),
      min(slice.ts + slice.dur, launch.ts_end),
      ifnull(
        _android_wait_reason(slice.name),
        (SELECT reason FROM _startup_phases WHERE slice.name GLOB pattern)
      ) AS reason
    FROM _startup_main_threads AS launch
    CROSS JOIN thread_track AS track ON track.utid = launch.utid
    CROSS JOIN slice ON slice.track_id = track.id AND slice.ts < launch.ts_end
    WHERE slice.dur > 0 AND slice.ts_end > launch.ts
  )
SELECT * FROM during WHERE reason IS NOT NULL;

-- Each launch in consecutive pieces, with the likeliest reason for the time that each took.
CREATE PERFETTO TABLE android_startup_opinionated_breakdown(
  -- The launch.
  startup_id LONG,
  -- The innermost slice of the main thread that gives a reason, if any.
  slice_id LONG,
  -- The state of the main thread.
  thread_state_id LONG,
  -- When the piece began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- io if the thread was blocked on I/O; else the slice's reason, such as binder or inflate; else
  -- irq if an interrupt woke the thread; else its state. launch_delay is the time before the
  -- thread's first state.
  reason STRING
) AS
WITH
  node AS MATERIALIZED (
    SELECT tree, NULL AS id, NULL AS parent_id, 0 AS depth, ts, ts_end FROM _startup_main_threads
    UNION ALL
    SELECT
      tree,
      id,
      (
        SELECT max(above.id)
        FROM ancestor_slice(below.id) AS above
        CROSS JOIN _startup_reason_slices AS known ON known.id = above.id
      ),
      depth + 1,
      ts,
      ts_end
    FROM _startup_reason_slices AS below
  ),
  piece AS MATERIALIZED (
    SELECT
      launch.tree,
      launch.startup_id,
      stretch.id AS slice_id,
      state.id AS thread_state_id,
      state.ts,
      state.dur,
      coalesce(
        iif(state.io_wait, 'io', NULL),
        (SELECT reason FROM _startup_reason_slices WHERE id = stretch.id),
        iif(state.irq_context, 'irq', state.state)
      ) AS reason
    FROM _android_self_time!(node) AS stretch
    CROSS JOIN _startup_main_threads AS launch ON launch.tree = stretch.tree
    CROSS JOIN _thread_states_during(launch.utid, stretch.ts, stretch.dur) AS state
    WHERE state.dur > 0
  )
SELECT startup_id, slice_id, thread_state_id, ts, dur, reason FROM piece
UNION ALL
SELECT launch.startup_id, NULL, NULL, launch.ts, min(piece.ts) - launch.ts, 'launch_delay'
FROM piece
JOIN _startup_main_threads AS launch USING (tree)
GROUP BY tree
HAVING min(piece.ts) > launch.ts
ORDER BY 1, 4;
