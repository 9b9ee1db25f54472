-- The sizes below each object in the tree of shortest paths from GC roots.

-- An unreachable object has only itself.
CREATE PERFETTO VIEW _heap_graph_object_tree_aggregation(
  id LONG, cumulative_size LONG, cumulative_native_size LONG, cumulative_count LONG
) AS
SELECT
  object.id, coalesce(tree.cumulative_size, object.self_size),
  coalesce(tree.cumulative_native_size, object.native_size), coalesce(tree.cumulative_count, 1)
FROM heap_graph_object AS object
LEFT JOIN heap_graph_shortest_path_tree AS tree ON tree.id = object.id;
