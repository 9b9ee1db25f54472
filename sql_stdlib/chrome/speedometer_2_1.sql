-- Speedometer 2.1, which marks the start of each test and the ends of its two parts.

-- The parts of the tests that are timed. Iterations count from 1.
CREATE PERFETTO TABLE chrome_speedometer_2_1_measure(
  LIKE chrome_speedometer_measure
) AS
WITH
  marks AS (
    SELECT *, row_number() OVER (PARTITION BY suite, test, ending ORDER BY ts) AS iteration
    FROM _chrome_speedometer_timings
    WHERE suite GLOB '*-TodoMVC'
  ),
  tests AS (
    SELECT
      iteration, suite, test, min(ts) FILTER (WHERE ending = 'start') AS start_ts,
      min(ts) FILTER (WHERE ending = 'sync-end') AS middle_ts,
      min(ts) FILTER (WHERE ending = 'async-end') AS end_ts
    FROM marks
    GROUP BY iteration, suite, test
    HAVING start_ts <= middle_ts AND middle_ts <= end_ts
  ),
  parts(part) AS (VALUES ('sync'), ('async'))
SELECT
  iif(part = 'sync', start_ts, middle_ts),
  iif(part = 'sync', middle_ts - start_ts, end_ts - middle_ts),
  printf('%s.%s-%s', suite, test, part), iteration, suite, test, part
FROM tests
CROSS JOIN parts
ORDER BY 1;

-- A row for each run through the suites. The score is a third of the runs per minute.
CREATE PERFETTO TABLE chrome_speedometer_2_1_iteration(
  LIKE chrome_speedometer_iteration
) AS
SELECT ts, dur, 'iteration-' || iteration, iteration, geomean, 20000 / geomean
FROM _chrome_speedometer_means!(chrome_speedometer_2_1_measure);

-- The benchmark's score: the mean of its iterations'.
CREATE PERFETTO FUNCTION chrome_speedometer_2_1_score() RETURNS DOUBLE AS
SELECT avg(score) FROM chrome_speedometer_2_1_iteration;

-- The thread that ran the tests.
CREATE PERFETTO FUNCTION chrome_speedometer_2_1_renderer_main_utid() RETURNS LONG AS
SELECT min(utid) FROM _chrome_speedometer_timings WHERE suite GLOB '*-TodoMVC';
