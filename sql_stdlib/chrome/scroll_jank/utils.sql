-- Mojo messages within long tasks, from the category scheduler.long_tasks.

-- The slices of that category with a given name, and the message that each was for.
CREATE PERFETTO FUNCTION chrome_select_long_task_slices(
  -- The slices' name.
  name STRING
) RETURNS TABLE(
  -- The Mojo interface.
  interface_name STRING,
  -- The hash of its method.
  ipc_hash LONG,
  -- message or reply.
  message_type STRING,
  -- The slice.
  id LONG
) AS
SELECT
  extract_arg(arg_set_id, 'chrome_mojo_event_info.mojo_interface_tag'),
  extract_arg(arg_set_id, 'chrome_mojo_event_info.ipc_hash'),
  iif(extract_arg(arg_set_id, 'chrome_mojo_event_info.is_reply'), 'reply', 'message'),
  id
FROM slice
WHERE name = $name AND category GLOB '*scheduler.long_tasks*';
