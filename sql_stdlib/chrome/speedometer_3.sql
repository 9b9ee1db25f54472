-- Speedometer 3, which measures each iteration and each part of a test itself.

CREATE PERFETTO TABLE _chrome_speedometer_3_runs(
  ts TIMESTAMP, dur DURATION, name STRING, iteration LONG
) AS
SELECT ts, dur, name, CAST(substr(name, length('iteration-') + 1) AS INTEGER) AS iteration
FROM _chrome_user_timings
WHERE name = 'iteration-' || iteration;

-- The parts of the tests that are timed. Iterations count from 0.
CREATE PERFETTO TABLE chrome_speedometer_3_measure(
  LIKE chrome_speedometer_measure
) AS
SELECT part.ts, part.dur, printf('%s.%s-%s', suite, test, ending), iteration, suite, test, ending
FROM _chrome_speedometer_3_runs AS run
CROSS JOIN _chrome_speedometer_timings AS part ON part.ts >= run.ts AND part.ts < run.ts + run.dur
WHERE ending IN ('sync', 'async') AND suite != 'Warmup'
ORDER BY part.ts;

-- A row for each run through the suites. The score is in runs per second.
CREATE PERFETTO TABLE chrome_speedometer_3_iteration(
  LIKE chrome_speedometer_iteration
) AS
SELECT run.ts, run.dur, run.name, iteration, geomean, 1000 / geomean
FROM _chrome_speedometer_means!(chrome_speedometer_3_measure)
JOIN _chrome_speedometer_3_runs AS run USING (iteration);

-- The benchmark's score: the mean of its iterations'.
CREATE PERFETTO FUNCTION chrome_speedometer_3_score() RETURNS DOUBLE AS
SELECT avg(score) FROM chrome_speedometer_3_iteration;

-- The thread that ran the tests.
CREATE PERFETTO FUNCTION chrome_speedometer_3_renderer_main_utid() RETURNS LONG AS
SELECT min(utid)
FROM _chrome_speedometer_timings
WHERE ending = 'start' AND suite IN (SELECT suite_name FROM chrome_speedometer_3_measure);
