-- The shortest paths from GC roots in a Java heap dump, merged by class.

CREATE PERFETTO VIEW _heap_graph_object_min_depth_tree(
  LIKE heap_graph_shortest_path_tree(
    id, parent_id, cumulative_size, cumulative_native_size, cumulative_count
  )
) AS
SELECT id, parent_id, cumulative_size, cumulative_native_size, cumulative_count
FROM heap_graph_shortest_path_tree;

-- The objects that `edges` lead to from those on some paths, by class.
CREATE PERFETTO MACRO _heap_classes_reached(
  edges TableOrSubquery, path_hashes TableOrSubquery, chosen TableOrSubquery
) RETURNS TableOrSubquery AS
(
  SELECT
    coalesce(class.deobfuscated_name, class.name) AS class_name,
    object.heap_type, object.root_type, object.reachable,
    sum(object.self_size) AS total_size, sum(object.native_size) AS total_native_size,
    count(*) AS count
  FROM graph_reachable_bfs!(
    $edges,
    (SELECT id AS node_id FROM $path_hashes WHERE path_hash IN (SELECT path_hash FROM $chosen))
  ) AS reached
  JOIN heap_graph_object AS object ON object.id = reached.node_id
  JOIN heap_graph_class AS class ON class.id = object.type_id
  GROUP BY 1, 2, 3, 4
  ORDER BY count DESC
);

-- What lies below the objects on some paths, by class.
CREATE PERFETTO MACRO _heap_graph_retained_object_count_agg(
  path_hashes TableOrSubquery, path_hash_values TableOrSubquery
) RETURNS TableOrSubquery AS
_heap_classes_reached!(
  (SELECT parent_id AS source_node_id, id AS dest_node_id FROM heap_graph_shortest_path_tree),
  $path_hashes, $path_hash_values
);

-- What lies above them.
CREATE PERFETTO MACRO _heap_graph_retaining_object_count_agg(
  path_hashes TableOrSubquery, path_hash_values TableOrSubquery
) RETURNS TableOrSubquery AS
_heap_classes_reached!(
  (SELECT id AS source_node_id, parent_id AS dest_node_id FROM heap_graph_shortest_path_tree),
  $path_hashes, $path_hash_values
);

-- On how many paths each class is found.
CREATE PERFETTO MACRO _heap_graph_duplicate_objects_agg(path_hashes TableOrSubquery)
RETURNS TableOrSubquery AS
(
  SELECT
    count(DISTINCT placed.path_hash) AS path_count, count(*) AS object_count,
    sum(object.self_size) AS total_size, sum(object.native_size) AS total_native_size,
    coalesce(class.deobfuscated_name, class.name) AS class_name
  FROM $path_hashes AS placed
  JOIN heap_graph_object AS object ON object.id = placed.id
  JOIN heap_graph_class AS class ON class.id = object.type_id
  GROUP BY class_name
  ORDER BY path_count DESC
);
