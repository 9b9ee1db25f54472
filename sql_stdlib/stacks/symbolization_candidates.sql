-- The addresses on sampled and allocating stacks that a symbolizer could still name.

-- Breakpad names a binary by the first 16 bytes of its build id, read as a little-endian GUID.
CREATE PERFETTO FUNCTION _breakpad_id(build_id STRING) RETURNS STRING AS
SELECT group_concat(substr($build_id, 2 * column1 + 1, 2), '') || substr($build_id, 17, 16) || '0'
FROM (VALUES (3), (2), (1), (0), (5), (4), (7), (6));

-- Each process's frames that have a build id and no symbols. Only Chrome uses Breakpad ids.
CREATE PERFETTO TABLE _stacks_symbolization_candidates(
  upid LONG,
  module STRING,
  build_id STRING,
  rel_pc LONG,
  breakpad_module_id STRING
) AS
WITH RECURSIVE
  used(upid, callsite_id) AS (
    SELECT t.upid, s.callsite_id FROM cpu_profiling_samples AS s JOIN thread AS t USING (utid)
    UNION
    SELECT upid, callsite_id FROM heap_profile_allocation
    UNION
    SELECT used.upid, c.parent_id
    FROM used
    JOIN stack_profile_callsite AS c ON c.id = used.callsite_id
  ),
  unnamed AS (
    SELECT DISTINCT used.upid, f.mapping, f.rel_pc
    FROM used
    JOIN stack_profile_callsite AS c ON c.id = used.callsite_id
    JOIN stack_profile_frame AS f ON f.id = c.frame_id
    WHERE f.symbol_set_id IS NULL
  )
SELECT
  u.upid, m.name, m.build_id, u.rel_pc,
  iif(
    length(m.build_id) >= 40
    AND m.name REGEXP 'lib(chrome|monochrome(_64)?|webviewchromium|chromium_android_linker)\.so$',
    _breakpad_id(m.build_id),
    NULL
  )
FROM unnamed AS u
JOIN stack_profile_mapping AS m ON m.id = u.mapping
WHERE m.build_id != '';
