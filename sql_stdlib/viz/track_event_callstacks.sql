-- The tracks whose events carry call stacks.

CREATE PERFETTO TABLE _track_event_tracks_with_callstacks(track_id LONG) AS
SELECT track_id FROM _track_event_callstacks GROUP BY 1;
