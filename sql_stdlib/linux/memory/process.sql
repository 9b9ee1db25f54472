-- The memory of each process over time.

-- The mem.rss.anon counter.
CREATE PERFETTO VIEW _anon_rss_levels(ts TIMESTAMP, dur DURATION, upid LONG, anon_rss LONG) AS
SELECT ts, dur, upid, bytes FROM _memory_levels WHERE name = 'mem.rss.anon';

-- The mem.swap counter.
CREATE PERFETTO VIEW _swap_levels(ts TIMESTAMP, dur DURATION, upid LONG, swap LONG) AS
SELECT ts, dur, upid, bytes FROM _memory_levels WHERE name = 'mem.swap';

-- The mem.rss.file counter.
CREATE PERFETTO VIEW _file_rss_levels(ts TIMESTAMP, dur DURATION, upid LONG, file_rss LONG) AS
SELECT ts, dur, upid, bytes FROM _memory_levels WHERE name = 'mem.rss.file';

-- The mem.rss.shmem counter.
CREATE PERFETTO VIEW _shmem_rss_levels(ts TIMESTAMP, dur DURATION, upid LONG, shmem_rss LONG) AS
SELECT ts, dur, upid, bytes FROM _memory_levels WHERE name = 'mem.rss.shmem';

-- The counters side by side, joined one at a time.
CREATE VIRTUAL TABLE _two_memory_levels
USING SPAN_OUTER_JOIN(_anon_rss_levels PARTITIONED upid, _swap_levels PARTITIONED upid);

-- With file_rss.
CREATE VIRTUAL TABLE _three_memory_levels
USING SPAN_OUTER_JOIN(_two_memory_levels PARTITIONED upid, _file_rss_levels PARTITIONED upid);

-- With shmem_rss.
CREATE VIRTUAL TABLE _four_memory_levels
USING SPAN_OUTER_JOIN(_three_memory_levels PARTITIONED upid, _shmem_rss_levels PARTITIONED upid);

-- The intervals in which a process's memory counters stay the same. Sizes are in bytes.
CREATE PERFETTO TABLE memory_rss_and_swap_per_process(
  -- When the interval begins.
  ts TIMESTAMP,
  -- How long it lasts.
  dur DURATION,
  -- The process.
  upid LONG,
  -- The system's process id.
  pid LONG,
  -- The process's name.
  process_name STRING,
  -- Resident memory that no file backs.
  anon_rss LONG,
  -- Resident memory that a file backs.
  file_rss LONG,
  -- Resident shared memory.
  shmem_rss LONG,
  -- The sum of those three.
  rss LONG,
  -- Memory that is swapped out.
  swap LONG,
  -- anon_rss plus swap.
  anon_rss_and_swap LONG,
  -- rss plus swap.
  rss_and_swap LONG
) AS
WITH levels AS (
  SELECT *, anon_rss + file_rss + ifnull(shmem_rss, 0) AS rss FROM _four_memory_levels
)
SELECT
  ts, dur, upid, pid, name, anon_rss, file_rss, shmem_rss, rss, swap,
  anon_rss + ifnull(swap, 0), rss + ifnull(swap, 0)
FROM levels
CROSS JOIN process USING (upid);
