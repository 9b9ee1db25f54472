-- The dominator tree of a Java heap dump, without sizes.

CREATE PERFETTO VIEW _raw_heap_graph_dominator_tree(id LONG, idom_id LONG) AS
SELECT id, idom_id FROM heap_graph_dominator_tree;
