-- Casts, written as macros.

-- A value as an integer.
CREATE PERFETTO MACRO cast_int(
  -- Any expression.
  value Expr
) RETURNS Expr AS
CAST($value AS INT);

-- A value as a real number.
CREATE PERFETTO MACRO cast_double(
  -- Any expression.
  value Expr
) RETURNS Expr AS
CAST($value AS REAL);

-- A value as text.
CREATE PERFETTO MACRO cast_string(
  -- Any expression.
  value Expr
) RETURNS Expr AS
CAST($value AS TEXT);
