-- The operations that Arm's Statistical Profiling Extension sampled: `perf record -e arm_spe//`.

-- Each sampled operation, with its latencies and what it met on its way.
CREATE PERFETTO VIEW linux_perf_spe_record(
  LIKE _spe_record(ts, utid, exception_level, instruction_frame_id, operation),
  LIKE _spe_record(data_virtual_address, data_physical_address),
  LIKE _spe_record(total_latency, issue_latency, translation_latency, data_source),
  -- 1 if it raised an exception.
  exception_gen BOOL,
  -- 1 if it retired, and so was not just speculated.
  retired BOOL,
  -- 1 if it accessed the level 1 data cache.
  l1d_access BOOL,
  -- 1 if it missed that cache.
  l1d_refill BOOL,
  -- 1 if it accessed the TLB.
  tlb_access BOOL,
  -- 1 if it needed a walk of the page tables.
  tlb_refill BOOL,
  -- 1 if its condition failed.
  not_taken BOOL,
  -- 1 if it is a branch that was mispredicted.
  mispred BOOL,
  -- 1 if it accessed the last level of cache.
  llc_access BOOL,
  -- 1 if it missed that cache.
  llc_refill BOOL,
  -- 1 if it accessed another socket.
  remote_access BOOL,
  -- 1 if its data's alignment slowed it.
  alignment BOOL,
  -- 1 if it ran in a memory transaction.
  tme_transaction BOOL,
  -- 1 if its SVE predicate was false for some elements.
  sve_partial_pred BOOL,
  -- 1 if its SVE predicate was false for all of them.
  sve_empty_pred BOOL,
  -- 1 if it accessed the level 2 data cache.
  l2d_access BOOL,
  -- 1 if it accessed that cache and did not miss.
  l2d_hit BOOL,
  -- 1 if the cache line that it accessed had been modified.
  cache_data_modified BOOL,
  -- 1 if that line had just been fetched. The spelling is Perfetto's.
  recenty_fetched BOOL,
  -- 1 if its data came from another cache, by a snoop.
  data_snooped BOOL
) AS
SELECT
  ts, utid, exception_level, instruction_frame_id, operation,
  data_virtual_address, data_physical_address,
  total_latency, issue_latency, translation_latency, data_source,
  events & 1,
  events >> 1 & 1,
  events >> 2 & 1,
  events >> 3 & 1,
  events >> 4 & 1,
  events >> 5 & 1,
  events >> 6 & 1,
  events >> 7 & 1,
  events >> 8 & 1,
  events >> 9 & 1,
  events >> 10 & 1,
  events >> 11 & 1,
  events >> 16 & 1,
  events >> 17 & 1,
  events >> 18 & 1,
  events >> 19 & 1,
  events >> 19 & 3 = 1,
  events >> 21 & 1,
  events >> 22 & 1,
  events >> 23 & 1
FROM _spe_record;
