-- The way of a touch through a Pixel phone: the interrupt, the driver's thread and Twoshay.

-- The number that follows a label in a slice's name.
CREATE PERFETTO MACRO _number_after(name Expr, label Expr) RETURNS Expr AS
CAST(str_split($name, $label, 1) AS INTEGER);

-- The driver numbers each interrupt with a counter, from inside its handler.
CREATE PERFETTO TABLE _touch_top_halves(LIKE slice(id, ts, dur, track_id), irq LONG) AS
WITH
  handler AS (SELECT id, ts, dur FROM slice WHERE name GLOB 'IRQ (*)' AND dur > 0),
  number AS (
    SELECT id, ts, 0 AS dur
    FROM counter
    WHERE track_id IN (SELECT id FROM track WHERE name = 'gti_th_irq_index')
  )
SELECT slice.id, slice.ts, slice.dur, slice.track_id, CAST(counter.value AS INTEGER)
FROM _interval_intersect!((handler, number), ()) AS inside
JOIN slice ON slice.id = inside.id_0
JOIN counter ON counter.id = inside.id_1;

CREATE PERFETTO TABLE _touch_bottom_halves(LIKE _touch_top_halves, in_ts LONG) AS
SELECT
  id, ts, dur, track_id, _number_after!(name, 'IRQ_IDX='),
  (
    SELECT _number_after!(child.name, 'IN_TS=')
    FROM slice AS child
    WHERE child.parent_id = half.id AND +child.name GLOB 'goog_offload_populate_frame:*'
  )
FROM slice AS half
WHERE name GLOB 'gti_irq_thread_fn: IRQ_IDX=*';

-- Each touch frame that Twoshay processed, with the halves of its interrupt if they were traced.
CREATE PERFETTO TABLE pixel_touch_events(
  -- The hardware's time for the touch.
  in_ts LONG,
  -- When the interrupt's handler began.
  ts_pixel_touch_th TIMESTAMP,
  -- How long it ran.
  dur_pixel_touch_th DURATION,
  -- Its slice.
  id_pixel_touch_th LONG,
  -- That slice's track.
  track_pixel_touch_th JOINID(track.id),
  -- When the driver's thread began on it.
  ts_pixel_touch_bh TIMESTAMP,
  -- How long that took.
  dur_pixel_touch_bh DURATION,
  -- Its slice.
  id_pixel_touch_bh LONG,
  -- That slice's track.
  track_pixel_touch_bh JOINID(track.id),
  -- When Twoshay began on the frame.
  ts_pixel_touch TIMESTAMP,
  -- How long that took.
  dur_pixel_touch DURATION,
  -- Its slice.
  id_pixel_touch LONG,
  -- That slice's track.
  track_pixel_touch JOINID(track.id),
  -- The nanoseconds by which resampling moved it; 0 if it did not.
  resample_latency_offset LONG
) AS
WITH
  frame AS MATERIALIZED (
    SELECT id, ts, dur, track_id, _number_after!(name, 'IN_TS=') AS in_ts
    FROM slice
    WHERE name GLOB 'algo->processFrame:*'
  )
SELECT
  frame.in_ts,
  top.ts, top.dur, top.id, top.track_id,
  bottom.ts, bottom.dur, bottom.id, bottom.track_id,
  frame.ts, frame.dur, frame.id, frame.track_id,
  ifnull(
    (
      SELECT CAST(moved.value AS INTEGER)
      FROM counter AS moved
      WHERE moved.track_id = (SELECT min(id) FROM track WHERE name = 'Resample latency offset')
        AND moved.ts BETWEEN frame.ts AND frame.ts + frame.dur
    ),
    0
  )
FROM frame
LEFT JOIN _touch_bottom_halves AS bottom ON bottom.in_ts = frame.in_ts
LEFT JOIN _touch_top_halves AS top ON top.irq = bottom.irq;
