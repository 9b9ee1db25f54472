-- Inheritance among the classes of a Java heap dump.

-- The given classes and all that extend them: (id, ancestor_class_id, ancestor_class_name), with a
-- row for each given class that one descends from.
CREATE PERFETTO MACRO android_heap_graph_class_find_descendants(
  -- Rows with an id of heap_graph_class.
  ancestor_class_ids TableOrSubquery
) RETURNS TableOrSubquery AS
(
  WITH RECURSIVE lineage(id, ancestor_class_id, ancestor_class_name) AS (
    SELECT base.id, base.id, base.name
    FROM heap_graph_class AS base
    WHERE base.id IN (SELECT given.id FROM $ancestor_class_ids AS given)
    UNION
    SELECT child.id, lineage.ancestor_class_id, lineage.ancestor_class_name
    FROM lineage
    JOIN heap_graph_class AS child ON child.superclass_id = lineage.id
  )
  SELECT * FROM lineage
);
