-- The entries of systemd's journal.

-- The journal entries that were recorded.
CREATE PERFETTO VIEW linux_systemd_journald_logs(
  -- The row of logs.
  id LONG,
  -- When it was logged.
  ts TIMESTAMP,
  -- The thread that logged it.
  utid LONG,
  -- Its syslog priority, from 0 for an emergency to 7 for debugging.
  prio LONG,
  -- The name that the program logs under.
  tag STRING,
  -- The message.
  msg STRING,
  -- The user that the program ran as.
  uid LONG,
  -- The program's command name.
  comm STRING,
  -- The unit that it ran in.
  systemd_unit STRING,
  -- The host that it ran on.
  hostname STRING,
  -- How the entry reached the journal.
  transport STRING
) AS
SELECT
  id, ts, utid, prio, tag, msg,
  CAST(extract_arg(arg_set_id, 'uid') AS INT),
  extract_arg(arg_set_id, 'comm'),
  extract_arg(arg_set_id, 'systemd_unit'),
  extract_arg(arg_set_id, 'hostname'),
  extract_arg(arg_set_id, 'transport')
FROM logs
WHERE log_source = 'systemd_journald';
