-- Help for writing macros.

-- The items of a list, without its parentheses.
CREATE PERFETTO MACRO metasql_unparenthesize_exprlist(
  -- A list, such as (a, b).
  expr ExprList
) RETURNS UnparenExprList AS
_list!($expr);
