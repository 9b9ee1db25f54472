-- The jobs that JobScheduler ran, from the ss atrace category.

-- Each run of a job. Its slice is named "*job*<UID>PACKAGE/SERVICE#ID".
CREATE PERFETTO TABLE android_job_scheduler_events(
  -- The id that the app gave the job.
  job_id LONG,
  -- The app's uid.
  uid LONG,
  -- Its package.
  package_name STRING,
  -- The class that ran the job.
  job_service_name STRING,
  -- Its track.
  track_id LONG,
  -- Its slice.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it ran, at most until the trace ended.
  dur DURATION
) AS
SELECT
  CAST(str_split(name, '#', 1) AS INT),
  CAST(_text_between!(name, '<', '>') AS INT),
  _text_between!(name, '>', '/'),
  _text_between!(name, '/', '#'),
  track_id,
  id,
  ts,
  ifnull(nullif(dur, -1), trace_end() - ts)
FROM process_slice
WHERE track_name = 'JobScheduler' AND _may_be_system_server!(process_name) AND instr(name, 'job')
ORDER BY id;
