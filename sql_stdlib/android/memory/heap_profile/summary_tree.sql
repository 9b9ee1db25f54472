-- Where the memory of an allocation profile went, as a tree of calls.

-- The call stacks of heap_profile_allocation, with all processes, heaps and dumps added together.
CREATE PERFETTO TABLE android_heap_profile_summary_tree(
  -- The node.
  id LONG,
  -- The node that called it; NULL for a root.
  parent_id LONG,
  -- The function.
  name STRING,
  -- The binary that it is in.
  mapping_name STRING,
  -- The file that defines it, if known.
  source_file STRING,
  -- The line in that file.
  line_number LONG,
  -- The bytes that it allocated itself and that were not freed.
  self_size LONG,
  -- The same, with those of the functions that it called.
  cumulative_size LONG,
  -- The bytes that it allocated itself, freed or not.
  self_alloc_size LONG,
  -- The same, with those of the functions that it called.
  cumulative_alloc_size LONG
) AS
SELECT
  kept.id, kept.parent_id, kept.name, kept.mapping_name, kept.source_file, kept.line_number,
  coalesce(kept.self_weight, 0), kept.total_weight,
  coalesce(taken.self_weight, 0), taken.total_weight
FROM _callstack_forest((SELECT _rows(callsite_id, size) FROM heap_profile_allocation)) AS kept
JOIN _heap_profile_allocated AS taken ON taken.id = kept.id;

CREATE PERFETTO TABLE _heap_profile_allocated(id LONG, self_weight LONG, total_weight LONG) AS
SELECT id, self_weight, total_weight
FROM _callstack_forest((SELECT _rows(callsite_id, max(size, 0)) FROM heap_profile_allocation));
