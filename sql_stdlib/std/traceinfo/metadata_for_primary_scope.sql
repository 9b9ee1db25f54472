-- One value for each name in `metadata`: that of the first file and machine.

CREATE PERFETTO TABLE _metadata_for_primary_scope(
  LIKE metadata(name, str_value, int_value, key_type)
) AS
WITH
  ranked AS (
    SELECT
      *,
      row_number() OVER (
        PARTITION BY name ORDER BY trace_id NULLS LAST, machine_id NULLS LAST, id
      ) AS place
    FROM metadata
  )
SELECT name, str_value, int_value, key_type FROM ranked WHERE place = 1;
