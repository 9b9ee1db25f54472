-- The tracks of track events, in the order that their parents ask for.

CREATE PERFETTO TABLE _track_first_events(id LONG, ts TIMESTAMP) AS
SELECT track_id, min(ts) FROM slice GROUP BY 1
UNION ALL
SELECT track_id, min(ts) FROM counter GROUP BY 1
UNION ALL
SELECT track_id, min(ts) FROM state GROUP BY 1;

-- A row for each track, or for all the lanes of one. order_id is its place among its siblings.
CREATE PERFETTO TABLE _track_event_tracks_ordered_groups(
  upid LONG, utid LONG, parent_id LONG, is_counter BOOL, is_state BOOL, name STRING,
  description STRING, unit STRING, builtin_counter_type STRING, y_axis_share_key STRING,
  has_data BOOL, has_children BOOL, has_callstacks BOOL, min_track_id LONG, track_ids STRING,
  order_id LONG
) AS
WITH
  lane AS MATERIALIZED (
    SELECT
      t.id, t.name, t.type, t.parent_id, t.track_group_id, t._upid, t._utid, t._unit,
      t.source_arg_set_id AS source, first.ts,
      CASE extract_arg(parent.source_arg_set_id, 'child_ordering')
        WHEN 'chronological' THEN first.ts
        WHEN 'explicit' THEN ifnull(extract_arg(t.source_arg_set_id, 'sibling_order_rank'), 0)
        ELSE t.name
      END AS sort_key
    FROM track AS t
    LEFT JOIN track AS parent ON parent.id = t.parent_id
    LEFT JOIN _track_first_events AS first ON first.id = t.id
    WHERE t.type GLOB '*_track_event'
  ),
  placed AS (
    SELECT *, row_number() OVER (PARTITION BY parent_id ORDER BY sort_key, id) AS place FROM lane
  )
SELECT
  _upid, _utid, parent_id, type GLOB '*counter*', type GLOB '*state*', name,
  min(extract_arg(source, 'description')), min(_unit),
  min(extract_arg(source, 'builtin_counter_type')), min(extract_arg(source, 'y_axis_share_key')),
  count(ts) > 0,
  max(id IN (SELECT parent_id FROM lane WHERE parent_id IS NOT NULL)),
  max(id IN _track_event_tracks_with_callstacks),
  min(id), group_concat(id), min(place)
FROM placed
GROUP BY track_group_id, iif(track_group_id IS NULL, id, NULL)
ORDER BY parent_id, min(place);
