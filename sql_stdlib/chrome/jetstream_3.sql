-- The JetStream 3 benchmark, from the category blink.user_timing.

-- How many of a benchmark's slowest iterations make up its worst case.
CREATE PERFETTO FUNCTION _chrome_jetstream_worst_count(name STRING) RETURNS LONG AS
SELECT CASE
  WHEN $name GLOB '*-intl'
    OR $name IN ('bigint-noble-bls12-381', 'Kotlin-compose-wasm', 'transformersjs-whisper-wasm')
    THEN 1
  WHEN $name GLOB '*-wtb' OR $name GLOB 'Dart-flute-*' OR $name GLOB 'dotnet-*'
    OR $name IN (
      '8bitbench-wasm', 'bigint-paillier', 'jsdom-d3-startup', 'json-parse-inspector',
      'json-stringify-inspector', 'sqlite3-wasm', 'typescript-octane'
    )
    THEN 2
  WHEN $name IN ('argon2-wasm', 'cdjs', 'mobx-startup', 'segmentation') THEN 3
  WHEN $name IN ('async-fs', 'sync-fs') THEN 6
  WHEN $name = 'proxy-mobx' THEN 12
  WHEN $name = 'bigint-bigdenary' THEN 16
  ELSE 4
END;

-- A row for each iteration of each benchmark.
CREATE PERFETTO TABLE chrome_jetstream_3_measure(
  LIKE thread_slice(id, ts, dur),
  -- The benchmark.
  name STRING,
  -- The group that it is scored with: Sunspider, intl, or itself alone.
  top_level_name STRING,
  -- The iteration, from 0.
  iteration LONG,
  -- First, Worst for the slowest few of the rest, or Average; for WSL, the name of its part.
  subtest STRING
) AS
WITH
  iterations AS (
    SELECT
      id, ts, dur, substr(name, 1, instr(name, '-iteration-') - 1) AS name,
      CAST(substr(name, instr(name, '-iteration-') + length('-iteration-')) AS INTEGER) AS number
    FROM _chrome_user_timings
    WHERE name GLOB '?*-iteration-[0-9]*' AND dur > 0
  ),
  ranked AS (
    SELECT *, row_number() OVER (PARTITION BY name, number = 0 ORDER BY dur DESC, id) AS slowness
    FROM iterations
  )
SELECT
  id, ts, dur, name,
  CASE WHEN name GLOB '*-SP' THEN 'Sunspider' WHEN name GLOB '*-intl' THEN 'intl' ELSE name END,
  number,
  CASE
    WHEN number = 0 THEN 'First'
    WHEN slowness <= _chrome_jetstream_worst_count(name) THEN 'Worst'
    ELSE 'Average'
  END
FROM ranked
UNION ALL
SELECT id, ts, dur, 'WSL', 'WSL', 0, name
FROM _chrome_user_timings
WHERE name GLOB 'WSL-*' AND dur > 0;

-- The score of each group. A part scores 5000 over its mean time in milliseconds, and scores are
-- combined by their geometric mean.
CREATE PERFETTO TABLE chrome_jetstream_3_benchmark_score(
  LIKE chrome_jetstream_3_measure(top_level_name),
  -- Its score: higher is faster.
  score DOUBLE
) AS
WITH
  -- The worst iterations count toward the average too.
  counted AS (
    SELECT top_level_name, name, subtest, dur FROM chrome_jetstream_3_measure
    UNION ALL
    SELECT top_level_name, name, 'Average', dur FROM chrome_jetstream_3_measure
    WHERE subtest = 'Worst'
  ),
  parts AS (
    SELECT top_level_name, name, ln(5e9 / avg(dur)) AS log_score
    FROM counted
    GROUP BY name, subtest
  ),
  benchmarks AS (SELECT top_level_name, avg(log_score) AS log_score FROM parts GROUP BY name)
SELECT top_level_name, exp(avg(log_score)) FROM benchmarks GROUP BY top_level_name;

-- The whole benchmark's score.
CREATE PERFETTO FUNCTION chrome_jetstream_3_score() RETURNS DOUBLE AS
SELECT exp(avg(ln(score))) FROM chrome_jetstream_3_benchmark_score;

-- The thread that ran the benchmarks.
CREATE PERFETTO FUNCTION chrome_jetstream_3_renderer_main_utid() RETURNS TABLE(
  -- The thread.
  utid LONG
) AS
SELECT DISTINCT utid
FROM _chrome_user_timings
WHERE utid IS NOT NULL AND name IN (SELECT name FROM chrome_jetstream_3_measure);
