-- What processes had mapped.

-- The rows of profiler_smaps, with the columns that Linux reports. Sizes are in KiB.
CREATE PERFETTO VIEW process_memory_mappings(
  LIKE profiler_smaps(id, upid, ts),
  -- What is mapped, without a final ' (deleted)'.
  path STRING,
  LIKE profiler_smaps(aggregate_count, is_deleted, size_kb, rss_kb, anonymous_kb, swap_kb),
  -- Unmodified pages that others map too.
  shared_clean_kb LONG,
  -- Modified pages that others map too.
  shared_dirty_kb LONG,
  -- Unmodified pages that only this process maps.
  private_clean_kb LONG,
  LIKE profiler_smaps(private_dirty_kb, locked_kb),
  -- PSS: each resident page, divided among its users.
  pss_kb LONG,
  LIKE profiler_smaps(pss_dirty_kb, swap_pss_kb)
) AS
SELECT
  id, upid, ts, path_trimmed, aggregate_count, is_deleted, size_kb, rss_kb, anonymous_kb, swap_kb,
  shared_clean_resident_kb, shared_dirty_resident_kb, private_clean_resident_kb, private_dirty_kb,
  locked_kb, proportional_resident_kb, pss_dirty_kb, swap_pss_kb
FROM profiler_smaps;
