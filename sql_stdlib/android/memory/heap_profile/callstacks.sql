-- The call stacks of chosen allocations, as a tree.

-- The calls on the given stacks, each with the sums of the rows whose stack ends there.
CREATE PERFETTO MACRO _android_heap_profile_callstacks_for_allocations(
  -- Rows with callsite_id, size, count, alloc_size and alloc_count.
  allocations TableOrSubquery
) RETURNS TableOrSubquery AS
(
  WITH given AS MATERIALIZED (SELECT * FROM $allocations)
  SELECT
    call.id, call.parent_id, call.name, call.mapping_name, call.source_file, call.line_number,
    coalesce(own.size, 0) AS self_size, coalesce(own.count, 0) AS self_count,
    coalesce(own.alloc_size, 0) AS self_alloc_size, coalesce(own.alloc_count, 0) AS self_alloc_count
  FROM _callstacks_for_stack_profile_samples!(given) AS call
  LEFT JOIN (
    SELECT
      callsite_id, sum(size) AS size, sum(count) AS count, sum(alloc_size) AS alloc_size,
      sum(alloc_count) AS alloc_count
    FROM given
    GROUP BY callsite_id
  ) AS own ON own.callsite_id = call.callsite_id AND call.is_leaf_function_in_callsite_frame
);
