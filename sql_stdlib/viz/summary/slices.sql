-- How many slices each track has, how long and how deep.

CREATE PERFETTO TABLE _slice_track_summary(
  id LONG, cnt LONG, min_dur DURATION, max_dur DURATION, max_depth LONG
) AS
SELECT track_id, count(*), min(dur), max(dur), max(depth) FROM slice GROUP BY 1;
