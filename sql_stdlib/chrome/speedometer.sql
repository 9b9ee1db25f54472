-- The Speedometer benchmark, in whichever version the trace has the most of. From the category
-- blink.user_timing.

-- The marks and measures named "<suite>.<test>-<ending>".
CREATE PERFETTO TABLE _chrome_speedometer_timings(
  ts TIMESTAMP, dur DURATION, utid LONG, suite STRING, test STRING, ending STRING
) AS
WITH
  endings(ending) AS (VALUES ('start'), ('sync'), ('async'), ('sync-end'), ('async-end')),
  timings AS (
    SELECT ts, dur, utid, ending, substr(name, 1, length(name) - length(ending) - 1) AS step
    FROM _chrome_user_timings
    CROSS JOIN endings ON name GLOB '?*.?*-' || ending
  )
SELECT
  ts, dur, utid, substr(step, 1, instr(step, '.') - 1), substr(step, instr(step, '.') + 1), ending
FROM timings;

-- By iteration: its extent, and the geometric mean of its suites' times in milliseconds.
CREATE PERFETTO MACRO _chrome_speedometer_means(measures TableOrSubquery)
RETURNS TableOrSubquery AS (
  WITH suites AS (
    SELECT iteration, min(ts) AS ts, max(ts + dur) AS end_ts, sum(dur / 1e6) AS ms
    FROM $measures
    GROUP BY iteration, suite_name
  )
  SELECT iteration, min(ts) AS ts, max(end_ts) - min(ts) AS dur, exp(avg(ln(ms))) AS geomean
  FROM suites
  GROUP BY iteration
);

CREATE PERFETTO FUNCTION _chrome_is_speedometer_3() RETURNS BOOL AS
SELECT
  (SELECT count(*) FROM chrome_speedometer_3_measure) >
  (SELECT count(*) FROM chrome_speedometer_2_1_measure);

-- The parts of the tests that are timed.
CREATE PERFETTO TABLE chrome_speedometer_measure(
  -- When it began.
  ts TIMESTAMP,
  -- How long it took.
  dur DURATION,
  -- "<suite>.<test>-<type>".
  name STRING,
  -- The iteration that it is in.
  iteration LONG,
  -- The suite, such as TodoMVC-Vue.
  suite_name STRING,
  -- The test, such as Adding100Items.
  test_name STRING,
  -- sync for the test's script, or async for the work that it leaves behind.
  measure_type STRING
) AS
SELECT * FROM chrome_speedometer_3_measure WHERE _chrome_is_speedometer_3()
UNION ALL
SELECT * FROM chrome_speedometer_2_1_measure WHERE NOT _chrome_is_speedometer_3();

-- A row for each run through the suites.
CREATE PERFETTO TABLE chrome_speedometer_iteration(
  LIKE chrome_speedometer_measure(ts, dur),
  -- "iteration-<number>".
  name STRING,
  -- Its number.
  iteration LONG,
  -- The geometric mean of its suites' times, in milliseconds.
  geomean DOUBLE,
  -- Its score: higher is faster.
  score DOUBLE
) AS
SELECT * FROM chrome_speedometer_3_iteration WHERE _chrome_is_speedometer_3()
UNION ALL
SELECT * FROM chrome_speedometer_2_1_iteration WHERE NOT _chrome_is_speedometer_3();

-- The benchmark's score: the mean of its iterations'.
CREATE PERFETTO FUNCTION chrome_speedometer_score() RETURNS DOUBLE AS
SELECT avg(score) FROM chrome_speedometer_iteration;

-- The thread that ran the tests.
CREATE PERFETTO FUNCTION chrome_speedometer_renderer_main_utid() RETURNS LONG AS
SELECT iif(
  _chrome_is_speedometer_3(),
  chrome_speedometer_3_renderer_main_utid(), chrome_speedometer_2_1_renderer_main_utid()
);
