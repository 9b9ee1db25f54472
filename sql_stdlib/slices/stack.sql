-- Slices by their stack: the categories and names from the outermost slice down.

-- Slices, with an id that those with equal stacks share.
CREATE PERFETTO VIEW slice_with_stack_id(
  LIKE thread_slice(
    id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
  ),
  -- The thread's instruction count when it began.
  thread_instruction_count LONG,
  -- The instructions that the thread ran in it.
  thread_instruction_delta LONG,
  -- A hash of its stack.
  stack_id LONG,
  -- Its parent's stack_id, or 0 if it has no parent.
  parent_stack_id LONG
) AS
SELECT
  id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur,
  thread_instruction_count, thread_instruction_delta, stack_id, parent_stack_id
FROM slice;

-- The slices with a stack, and all that enclose them.
CREATE PERFETTO FUNCTION ancestor_slice_by_stack(
  -- A stack_id.
  stack_hash LONG
) RETURNS TABLE(
  LIKE thread_slice(
    id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
  )
) AS
SELECT *
FROM _slices_with_ids!((
  SELECT id FROM slice WHERE stack_id = $stack_hash
  UNION ALL
  SELECT relative.id FROM slice AS s, ancestor_slice(s.id) AS relative WHERE s.stack_id = $stack_hash
))
ORDER BY ts;

-- The slices with a stack, and all that are nested in them.
CREATE PERFETTO FUNCTION descendant_slice_by_stack(
  -- A stack_id.
  stack_hash LONG
) RETURNS TABLE(LIKE ancestor_slice_by_stack) AS
SELECT *
FROM _slices_with_ids!((
  SELECT id FROM slice WHERE stack_id = $stack_hash
  UNION ALL
  SELECT relative.id FROM slice AS s, descendant_slice(s.id) AS relative WHERE s.stack_id = $stack_hash
))
ORDER BY ts;
