-- What the Android modules share.

-- From `text`, what lies after the first `opening` and before the next `closing`.
CREATE PERFETTO MACRO _text_between(text Expr, opening Expr, closing Expr) RETURNS Expr AS
str_split(str_split($text, $opening, 1), $closing, 0);

-- A trace names its processes only if it was asked to. This lets one with no name pass for the
-- system's, where the names of the slices already leave little doubt.
CREATE PERFETTO MACRO _may_be_system_server(process_name Expr) RETURNS Expr AS
(ifnull($process_name, 'system_server') = 'system_server');

-- counter_leading_intervals for the counter tracks that meet a condition.
CREATE PERFETTO MACRO _counter_stretches(condition Expr) RETURNS TableOrSubquery AS
counter_leading_intervals!((
  SELECT id, ts, track_id, value
  FROM counter
  WHERE track_id IN (SELECT id FROM counter_track WHERE $condition)
));

-- The stretches of a setting of the whole device. Several sources may report it, each on a track
-- of its own, so they are taken together.
CREATE PERFETTO FUNCTION _device_setting(name STRING)
RETURNS TABLE(id LONG, ts TIMESTAMP, dur DURATION, value DOUBLE) AS
SELECT id, ts, dur, value
FROM counter_leading_intervals!((
  SELECT id, ts, 0 AS track_id, value
  FROM counter
  WHERE track_id IN (SELECT id FROM counter_track WHERE name = $name)
));

-- The same over the whole trace, numbered from 1. The value is NULL until it is first reported.
CREATE PERFETTO FUNCTION _device_setting_throughout(name STRING)
RETURNS TABLE(id LONG, ts TIMESTAMP, dur DURATION, value DOUBLE) AS
WITH
  known AS MATERIALIZED (SELECT ts, dur, value FROM _device_setting($name)),
  whole AS (
    SELECT trace_start() AS ts, ifnull(min(ts), trace_end()) - trace_start() AS dur, NULL AS value
    FROM known
    UNION ALL
    SELECT * FROM known
  )
SELECT row_number() OVER (ORDER BY ts), * FROM whole WHERE dur > 0;

-- The word at a position, from 0, of a list with commas between. NULL if there is none.
CREATE PERFETTO MACRO _word_at(position Expr, words Expr) RETURNS Expr AS
iif(
  $position >= 0 AND $position = CAST($position AS INT),
  nullif(str_split($words, ',', CAST($position AS INT)), ''),
  NULL
);
