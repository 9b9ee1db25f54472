-- The logs table, by source.

-- Messages from logcat.
CREATE PERFETTO VIEW android_logs(
  -- The message.
  id LONG,
  -- When it was logged.
  ts TIMESTAMP,
  -- The thread that logged it.
  utid LONG,
  -- Its priority, from 2 for verbose to 7 for fatal.
  prio LONG,
  -- The component that it came from.
  tag STRING,
  -- Its text.
  msg STRING
) AS
SELECT id, ts, utid, prio, tag, msg
FROM logs
WHERE log_source = 'android_logcat';
