-- The references of a Java heap dump that keep nothing alive.

CREATE PERFETTO VIEW _excluded_refs(id LONG) AS SELECT id FROM heap_graph_reference WHERE _weak = 1;
