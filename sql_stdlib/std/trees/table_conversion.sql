-- A table of parent links as one value, and back with its nodes numbered from the roots down.

-- The tree in a table with id and parent_id, with up to twelve more of its columns.
CREATE PERFETTO MACRO _tree_from_table(source_table TableOrSubquery, columns ColumnNameList)
RETURNS Expr AS
(SELECT _rows(id, parent_id _for_each!($columns, (, {item}))) FROM $source_table);

-- Its rows, each after its parent. _tree_id is a row's position, and _tree_parent_id its parent's.
CREATE PERFETTO MACRO _tree_to_table(tree_ptr Expr, columns ColumnNameList)
RETURNS TableOrSubquery AS
(
  SELECT _tree_id, _tree_parent_id, id, parent_id _for_each!($columns, (, c{index} AS {item}))
  FROM _tree_in_order($tree_ptr)
);
