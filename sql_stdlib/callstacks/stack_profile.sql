-- Trees of the call stacks that samples or allocations name, with inlined calls spelled out.

-- Every call on every stack of the trace.
CREATE PERFETTO TABLE _callstack_spc_forest(
  id LONG,
  parent_id LONG,
  name STRING,
  mapping_id LONG,
  source_file STRING,
  line_number LONG,
  column_number LONG,
  inlined BOOL,
  callsite_id LONG,
  is_leaf_function_in_callsite_frame BOOL
) AS
SELECT id, parent_id, name, mapping_id, source_file, line_number, 0, inlined, callsite_id, is_leaf
FROM _callstack_forest((SELECT _rows(id, 0) FROM stack_profile_callsite));

-- The calls on the given stacks, each with its callsite.
CREATE PERFETTO MACRO _callstacks_for_stack_profile_samples(
  -- Rows with a callsite_id.
  spc_samples TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT
    id, parent_id, callsite_id, name, mapping_name, source_file, line_number, inlined,
    is_leaf AS is_leaf_function_in_callsite_frame
  FROM _callstack_forest((SELECT _rows(callsite_id, 0) FROM $spc_samples))
);

-- The calls on the given stacks, each with the number of rows whose stack ends there.
CREATE PERFETTO MACRO _callstacks_for_callsites(
  -- Rows with a callsite_id.
  samples TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT
    id, parent_id, name, mapping_name, source_file, line_number,
    coalesce(self_weight, 0) AS self_count
  FROM _callstack_forest((SELECT _rows(callsite_id, 1) FROM $samples))
);

-- The calls on the given stacks, each with the summed value of the rows whose stack ends there.
CREATE PERFETTO MACRO _callstacks_for_callsites_weighted(
  -- Rows with a callsite_id and a value.
  samples TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT
    id, parent_id, name, mapping_name, source_file, line_number,
    coalesce(self_weight, 0) AS self_value
  FROM _callstack_forest((SELECT _rows(callsite_id, value) FROM $samples))
);

-- Each node's self_count added to that of all its descendants, as cumulative_count.
CREATE PERFETTO MACRO _callstacks_self_to_cumulative(
  -- Rows with id, parent_id and self_count.
  callstacks TableOrSubquery
) RETURNS TableOrSubquery AS (
  SELECT id, total AS cumulative_count
  FROM _tree_totals((SELECT _rows(id, parent_id, self_count) FROM $callstacks))
);
