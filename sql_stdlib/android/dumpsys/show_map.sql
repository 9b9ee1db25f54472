-- The memory maps of processes, from the SHOW MAP sections of a bug report.

-- A line of showmap has 16 numbers and then a name. This is the number at a position, from 0.
CREATE PERFETTO MACRO _show_map_number(position Expr) RETURNS Expr AS
CAST(regexp_extract(line, '^ *(?:\d+ +){' || $position || '}(\d+)') AS INT);

-- Each file or named region that a process had mapped. Sizes are in kilobytes.
CREATE PERFETTO TABLE android_dumpsys_show_map(
  -- The name of the process.
  process_name STRING,
  -- The system's id of the process.
  pid LONG,
  -- Its address space.
  vss_kb LONG,
  -- The part of it in memory.
  rss_kb LONG,
  -- The same, with each shared page divided among those who share it.
  pss_kb LONG,
  -- Shared pages that are unchanged.
  shared_clean_kb LONG,
  -- Shared pages that were written to.
  shared_dirty_kb LONG,
  -- Private pages that are unchanged.
  private_clean_kb LONG,
  -- Private pages that were written to.
  private_dirty_kb LONG,
  -- Pages in swap.
  swap_kb LONG,
  -- The same, with shared ones divided.
  swap_pss_kb LONG,
  -- Anonymous memory in transparent huge pages.
  anon_huge_pages_kb LONG,
  -- Shared memory in such pages.
  shmem_pmd_mapped_kb LONG,
  -- Files in such pages.
  file_pmd_mapped_kb LONG,
  -- Shared pages of hugetlbfs.
  shared_huge_tlb_kb LONG,
  -- Private pages of hugetlbfs.
  private_hugetlb_kb LONG,
  -- Pages that are locked in memory.
  locked_kb LONG,
  -- The number of mappings.
  mapping_count LONG,
  -- The file or the region's name.
  mapped_object STRING
) AS
SELECT
  str_split(section, ' ', 3), CAST(str_split(section, ' ', 2) AS INT),
  _show_map_number!(0), _show_map_number!(1), _show_map_number!(2), _show_map_number!(3),
  _show_map_number!(4), _show_map_number!(5), _show_map_number!(6), _show_map_number!(7),
  _show_map_number!(8), _show_map_number!(9), _show_map_number!(10), _show_map_number!(11),
  _show_map_number!(12), _show_map_number!(13), _show_map_number!(14), _show_map_number!(15),
  regexp_extract(line, '^ *(?:\d+ +){16}(.*\S)') AS object
FROM android_dumpstate
WHERE section GLOB 'SHOW MAP*' AND object != 'TOTAL';
