-- The files that are generated from the catalog, as the view page(path, text). `make docs` writes
-- them, and a test fails if they are stale.

CREATE TEMP TABLE object AS
SELECT
  *,
  CASE
    WHEN module NOT GLOB 'prelude*' THEN 'docs/library/' || str_split(module, '.', 0) || '.md'
    WHEN kind IN ('table', 'view') THEN 'docs/tables.md'
    ELSE 'docs/functions.md'
  END AS path,
  iif(module GLOB 'prelude*', '', module) AS section
FROM perfetto_catalog;

CREATE TEMP TABLE member AS
SELECT object, kind, role GLOB '*argument' AS is_argument, role, position, name, type, description
FROM perfetto_columns
ORDER BY object, kind, is_argument, position;

CREATE TEMP TABLE member_table AS
SELECT
  object,
  kind,
  is_argument,
  char(10) || iif(is_argument, '| Argument', '| Column') || ' | Type | Description |' || char(10)
    || '|---|---|---|' || char(10) || group_concat(
      '| `' || name || '` | ' || type
        || CASE role WHEN 'hidden column' THEN ', hidden' WHEN 'optional argument' THEN ', optional'
           ELSE '' END
        || ' | ' || replace(description, '|', '\|') || ' |' || char(10),
      ''
    ) AS text,
  group_concat(
    name || CASE role WHEN 'hidden column' THEN '*' WHEN 'optional argument' THEN '?' ELSE '' END,
    ' '
  ) AS names
FROM member
GROUP BY object, kind, is_argument;

CREATE TEMP TABLE entry AS
SELECT
  o.*,
  ifnull(arguments.names, '') AS argument_names,
  ifnull(columns.names, '') AS column_names,
  char(10) || iif(section = '', '## ', '### ') || o.name || char(10, 10)
    || '*' || o.kind || ifnull(', returns ' || returns, '') || '.* ' || description || char(10)
    || ifnull(arguments.text, '') || ifnull(columns.text, '') AS text
FROM object AS o
LEFT JOIN member_table AS arguments
  ON (arguments.object, arguments.kind, arguments.is_argument) = (o.name, o.kind, TRUE)
LEFT JOIN member_table AS columns
  ON (columns.object, columns.kind, columns.is_argument) = (o.name, o.kind, FALSE)
ORDER BY path, section, o.name, o.kind;

CREATE TEMP TABLE section AS
SELECT
  path,
  ifnull(char(10) || '## ' || m.name || char(10, 10) || m.description || char(10), '')
    || group_concat(text, '') AS text
FROM entry
LEFT JOIN perfetto_modules AS m ON m.name = section
GROUP BY path, section
ORDER BY path, section;

CREATE TEMP VIEW page(path, text) AS
SELECT
  path,
  '# ' || CASE path
    WHEN 'docs/tables.md' THEN 'Tables'
    WHEN 'docs/functions.md' THEN 'Functions and macros'
    ELSE 'Library: ' || regexp_extract(path, '(\w+)\.md')
  END || char(10, 10)
    || '`make docs` generates this page from `perfetto_catalog`. Times are in nanoseconds.'
    || char(10) || group_concat(text, '')
FROM section
GROUP BY path
UNION ALL
SELECT
  'tests/sql/surface.txt',
  group_concat(
    rtrim(kind || ': ' || name || '(' || argument_names || ') ' || column_names) || char(10), ''
  )
FROM (SELECT * FROM entry ORDER BY name, kind);
