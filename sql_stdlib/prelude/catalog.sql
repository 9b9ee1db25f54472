-- Ways to find a name in perfetto_catalog.

-- The objects in which every word is found, the likeliest first. It looks at their names, modules
-- and descriptions, and at those of their columns and arguments, in any case.
CREATE PERFETTO FUNCTION perfetto_search(
  -- The words, with spaces between. A part of a word matches too.
  words STRING
) RETURNS TABLE(
  LIKE perfetto_catalog(name, kind, module, description),
  -- Its columns and arguments that have one of the words.
  matching_columns STRING
) AS
WITH RECURSIVE
  split(word, rest) AS (
    SELECT '', lower($words) || ' '
    UNION ALL
    SELECT substr(rest, 1, instr(rest, ' ') - 1), substr(rest, instr(rest, ' ') + 1)
    FROM split
    WHERE rest != ''
  ),
  wanted AS MATERIALIZED (SELECT DISTINCT word FROM split WHERE word != ''),
  found(name, kind, word, weight, member) AS (
    SELECT name, kind, word, iif(instr(name, word), 4, iif(instr(lower(description), word), 3, 2)), NULL
    FROM perfetto_catalog
    CROSS JOIN wanted
    WHERE instr(lower(printf('%s %s %s', name, module, description)), word)
    UNION ALL
    SELECT object, kind, word, 1, name
    FROM perfetto_columns
    CROSS JOIN wanted
    WHERE instr(lower(printf('%s %s', name, description)), word)
  ),
  scored AS MATERIALIZED (
    SELECT name, kind, sum(DISTINCT weight) AS score, group_concat(DISTINCT member) AS members
    FROM found
    GROUP BY name, kind
    HAVING count(DISTINCT word) = (SELECT count(*) FROM wanted)
  )
SELECT name, kind, module, description, replace(members, ',', ', ')
FROM scored
CROSS JOIN perfetto_catalog USING (name, kind)
ORDER BY score DESC, length(name), name;

-- The names of a trace's tables, under the name that Perfetto lists them by.
CREATE PERFETTO VIEW perfetto_tables(LIKE perfetto_catalog(name)) AS
SELECT name FROM perfetto_catalog WHERE kind = 'table' AND module GLOB 'prelude*' AND name NOT GLOB 'perfetto_*';

-- The catalog in the shape that Perfetto's agent skills search.
CREATE PERFETTO VIEW __intrinsic_stdlib_objects(
  package STRING, module STRING, name STRING, qualified_name STRING, object_type STRING,
  exposed BOOL, short_description STRING, summary STRING, description STRING, return_type STRING,
  return_description STRING, args STRING, cols STRING
) AS
WITH
  members AS MATERIALIZED (
    SELECT
      object AS name,
      kind,
      json_group_array(json_object('name', name, 'type', type, 'description', description))
        FILTER (WHERE role GLOB '*argument') AS args,
      json_group_array(json_object('name', name, 'type', type, 'description', description))
        FILTER (WHERE role = 'column') AS cols,
      group_concat(printf('%s %s %s: %s', role, name, type, description), char(10)) AS listed
    FROM perfetto_columns
    GROUP BY object, kind
  ),
  objects AS (
    SELECT
      module, name, module || '.' || name AS qualified_name,
      iif(kind IN ('aggregate', 'window function'), 'FUNCTION', upper(replace(kind, ' ', '_'))) AS type,
      description, "returns" AS return_type, args, cols, listed
    FROM perfetto_catalog
    LEFT JOIN members USING (name, kind)
    UNION ALL
    SELECT name, name, name, 'MODULE', description, NULL, NULL, NULL, NULL FROM perfetto_modules
  )
SELECT
  str_split(module, '.', 0), module, name, qualified_name, type, 1,
  substr(description, 1, instr(description || '. ', '. ')),
  rtrim(printf(
    '%s %s (%s)%s%s%s', type, qualified_name, replace(name, '_', ' '), char(10) || description,
    char(10) || 'Returns ' || return_type, char(10) || listed
  )),
  description, ifnull(return_type, ''), '', ifnull(args, '[]'), ifnull(cols, '[]')
FROM objects;
