-- The memory of each process beside its OOM score.

CREATE PERFETTO VIEW _resident_levels(
  ts TIMESTAMP, dur DURATION, upid LONG, anon LONG, file LONG, shmem LONG, resident LONG,
  swapped LONG, anon_total LONG, total LONG
) AS
SELECT ts, dur, upid, anon_rss, file_rss, shmem_rss, rss, swap, anon_rss_and_swap, rss_and_swap
FROM memory_rss_and_swap_per_process;

CREATE VIRTUAL TABLE _scores_and_levels USING SPAN_OUTER_JOIN(
  android_oom_adj_intervals PARTITIONED upid, _resident_levels PARTITIONED upid
);

-- The stretches in which neither the OOM score of a process nor its memory changed. Sizes are in
-- bytes.
CREATE PERFETTO TABLE memory_oom_score_with_rss_and_swap_per_process(
  LIKE android_oom_adj_intervals(ts, dur, score, bucket, upid),
  -- The name of the process; NULL where its score is not known.
  process_name STRING,
  -- The system's id of the process.
  pid LONG,
  -- The slice of the adjuster's last run before the score was set.
  oom_adj_id LONG,
  LIKE android_oom_adj_intervals(
    oom_adj_ts, oom_adj_dur, oom_adj_track_id, oom_adj_thread_name, oom_adj_reason, oom_adj_trigger
  ),
  -- Resident anonymous memory.
  anon_rss LONG,
  -- Resident pages of files.
  file_rss LONG,
  -- Resident shared memory.
  shmem_rss LONG,
  -- The sum of the three.
  rss LONG,
  -- Memory in swap.
  swap LONG,
  -- anon_rss and swap together.
  anon_rss_and_swap LONG,
  -- rss and swap together.
  rss_and_swap LONG
) AS
SELECT
  ts, dur, score, bucket, upid, process_name, (SELECT pid FROM process WHERE id = both.upid),
  oom_adj_id, oom_adj_ts, oom_adj_dur, oom_adj_track_id, oom_adj_thread_name, oom_adj_reason,
  oom_adj_trigger, anon, file, shmem, resident, swapped, anon_total, total
FROM _scores_and_levels AS both;
