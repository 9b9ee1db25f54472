-- The counter tracks that have values.

CREATE PERFETTO TABLE _counter_track_summary(id LONG) AS SELECT track_id FROM counter GROUP BY 1;
