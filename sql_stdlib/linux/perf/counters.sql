-- The counter values that traced_perf and perf read with each sample.

-- Each perf_sample, once for every counter that was read with it.
CREATE PERFETTO VIEW linux_perf_sample_with_counters(
  -- The sample.
  sample_id LONG,
  LIKE perf_sample(ts, utid, cpu, cpu_mode, callsite_id, unwind_error, perf_session_id),
  -- The value's row of counter.
  counter_id LONG,
  -- The counter, in perf_counter_track.
  track_id LONG,
  -- What it had counted by then.
  counter_value DOUBLE
) AS
SELECT
  s.id, s.ts, s.utid, s.cpu, s.cpu_mode, s.callsite_id, s.unwind_error, s.perf_session_id,
  c.id, c.track_id, c.value
FROM perf_sample AS s
JOIN _sample_counter AS link ON link.sample_id = s.id
JOIN counter AS c ON c.id = link.counter_id;

-- What a counter had counted at a sample; NULL if it was not read with that sample.
CREATE PERFETTO FUNCTION linux_perf_counter_for_sample(
  -- The sample.
  sample_id LONG,
  -- The counter, such as instructions.
  counter_name STRING
) RETURNS DOUBLE AS
SELECT c.value
FROM _sample_counter AS link
CROSS JOIN counter AS c ON c.id = link.counter_id
CROSS JOIN track AS t ON t.id = c.track_id
WHERE link.sample_id = $sample_id AND t.name = $counter_name
LIMIT 1;
