-- Counters that belong to the whole trace.

-- Whether a counter is told from others by its name alone, and so belongs to no CPU, process or
-- other thing.
CREATE PERFETTO FUNCTION _counter_track_is_only_name_dimension(track_id LONG) RETURNS BOOL AS
SELECT count(*) = 0
FROM args
WHERE arg_set_id = (SELECT dimension_arg_set_id FROM counter_track WHERE id = $track_id)
  AND key != 'name';
