-- Java heap dumps that were taken because memory ran out.

-- The OutOfMemoryError behind each such dump.
CREATE PERFETTO VIEW android_heap_graph_java_oome_details(
  -- The error.
  id ID,
  -- The dump that it caused.
  heap_graph_id JOINID(heap_graph.id),
  -- The bytes that could not be allocated.
  allocation_size_bytes LONG,
  -- The free bytes in the heap at the time.
  total_bytes_free LONG,
  -- The bytes that were left below the heap's limit.
  free_bytes_until_oom LONG,
  -- The error's message.
  error_msg STRING
) AS
SELECT * FROM _heap_graph_oome;
