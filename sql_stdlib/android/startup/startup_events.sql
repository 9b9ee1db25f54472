-- The activity manager's own marks of launches.

-- The async slices "launching: PACKAGE" of system_server.
CREATE PERFETTO TABLE _startup_events(
  ts TIMESTAMP, dur DURATION, ts_end TIMESTAMP, package_name STRING
) AS
SELECT ts, dur, ts + dur, str_split(name, ': ', 1)
FROM process_slice
WHERE name GLOB 'launching: *' AND _may_be_system_server!(process_name)
ORDER BY ts;
