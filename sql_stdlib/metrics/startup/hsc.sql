-- When some well-known apps count as fully started, by the rules of Perfetto's metric.

-- An app is ready with its nth frame, or with the first frame after a mark: the end of its last
-- animation, the end of a slice of its own, or the start of its first animation. With `during`, a
-- frame that spans the mark counts; with `before`, it is the last frame before the mark.
CREATE PERFETTO TABLE _hsc_rules(
  package STRING, frame STRING, nth LONG, mark STRING, edge STRING
) AS
VALUES
  ('*roid.calcul*', 'Choreographer#doFrame*', 2, NULL, NULL),
  ('*GoogleCamera*', 'Choreographer#doFrame*', 2, NULL, NULL),
  ('*chrome*', 'Choreographer#doFrame*', 4, NULL, NULL),
  ('*id.contacts', 'Choreographer#doFrame*', 3, NULL, NULL),
  ('*maps*', 'Choreographer#doFrame*', 8, NULL, NULL),
  ('*napchat.android', 'Choreographer#doFrame*', 1, NULL, NULL),
  ('*id.calendar*', 'DrawFrame*', 5, NULL, NULL),
  ('*id.youtube', 'DrawFrame*', 10, NULL, NULL),
  ('*id.deskclock', 'Choreographer#doFrame*', 1, 'animator*translationZ', 'last end'),
  ('*id.dialer', 'Choreographer#doFrame*', 1, 'animator:*', 'last end'),
  ('*android.gm', 'Choreographer#doFrame*', 1, 'animator*elevation', 'last end'),
  ('*apps.photos*', 'Choreographer#doFrame*', 1, 'animator*translationZ', 'last end'),
  ('*apps.messaging*', 'Choreographer#doFrame*', 1, 'animator*translationZ', 'during last end'),
  ('*ok.katana', 'Choreographer#doFrame*', 1, 'fb_startup_complete', 'first end'),
  ('*book.orca', 'Choreographer#doFrame*', 1, 'msgr_cold_start_to_cached_content', 'first end'),
  ('*gram.android', 'Choreographer#doFrame*', 1, 'ig_cold_start_to_cached_content', 'first end'),
  ('*om.whatsapp', 'Choreographer#doFrame*', 1, 'wa_startup_complete', 'first end'),
  ('*tter.android', 'Choreographer#doFrame*', 1, 'animator*', 'during first start'),
  ('*lix.mediaclient*', 'Choreographer#doFrame*', 1, 'animator:*', 'before first start');

-- The time from each launch of such an app until the end of that frame.
CREATE PERFETTO TABLE hsc_based_startup_times(
  -- The package.
  package STRING,
  -- The launch's startup_id.
  id LONG,
  -- The time.
  ts_total DURATION
) AS
WITH
  launch AS MATERIALIZED (
    SELECT
      own.startup_id, own.package, own.ts, app.upid, frame, nth, edge,
      (
        SELECT
          CASE
            WHEN edge GLOB '*last end' THEN max(ts + dur)
            WHEN edge = 'first end' THEN min(ts + dur)
            ELSE min(ts)
          END
        FROM thread_or_process_slice
        WHERE upid = app.upid AND name GLOB mark AND ts >= own.ts
      ) AS mark_ts
    FROM android_startups AS own
    CROSS JOIN _hsc_rules AS rule ON own.package GLOB rule.package
    CROSS JOIN android_startup_processes AS app ON app.startup_id = own.startup_id
  ),
  candidate AS (
    SELECT
      package, startup_id, nth, drawn.ts + drawn.dur - launch.ts AS total,
      row_number() OVER (
        PARTITION BY startup_id ORDER BY iif(edge GLOB 'before*', -drawn.ts, drawn.ts)
      ) AS place
    FROM launch
    CROSS JOIN thread_slice AS drawn ON drawn.upid = launch.upid AND drawn.ts > launch.ts
    WHERE drawn.name GLOB frame AND drawn.name NOT GLOB '*resynced*'
      AND CASE
        WHEN edge IS NULL THEN TRUE
        WHEN edge GLOB 'before*' THEN drawn.ts < mark_ts
        WHEN edge GLOB 'during*' THEN drawn.ts + drawn.dur > mark_ts
        ELSE drawn.ts > mark_ts
      END
  )
SELECT package, startup_id, total FROM candidate WHERE place = nth;
