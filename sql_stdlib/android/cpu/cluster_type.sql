-- Which CPUs are the little, the medium and the big ones.

-- Each CPU, with its kind.
CREATE PERFETTO TABLE android_cpu_cluster_mapping(
  -- The CPU, in the cpu table.
  ucpu LONG,
  -- Its number on its machine.
  cpu LONG,
  -- little, medium or big; NULL unless the device has two to four clusters.
  cluster_type STRING
) AS
SELECT
  ucpu,
  cpu,
  CASE
    WHEN clusters NOT BETWEEN 2 AND 4 THEN NULL
    WHEN cluster_id = 0 THEN 'little'
    WHEN cluster_id = clusters - 1 THEN 'big'
    WHEN cluster_id < clusters THEN 'medium'
  END
FROM cpu, (SELECT count(DISTINCT cluster_id) AS clusters FROM cpu);
