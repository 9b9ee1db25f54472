-- What woke the device from suspend, or kept it from suspending.

-- The instants of the suspend service. A reason and its attribution begin with the same key.
CREATE PERFETTO TABLE _wakeup_marks(
  ts TIMESTAMP, kind STRING, name STRING, key STRING, text STRING
) AS
SELECT
  ts, track.name, slice.name, regexp_extract(slice.name, '^(\S*) '),
  substr(slice.name, instr(slice.name, ' ') + 1)
FROM track
CROSS JOIN slice ON slice.track_id = track.id
WHERE track.name IN ('wakeup_reason', 'wakeup_attribution', 'suspend_backoff') AND dur = 0;

-- Each wakeup, with the backoff "QUALITY STATE REASON COUNT MILLISECONDS" that came just before it.
CREATE PERFETTO TABLE _wakeups(
  ts TIMESTAMP, next_ts TIMESTAMP, key STRING, reason STRING, backoff STRING
) AS
WITH
  marked AS (
    SELECT *, lag(iif(kind = 'suspend_backoff', name, NULL)) OVER (ORDER BY ts) AS backoff
    FROM _wakeup_marks
    WHERE kind != 'wakeup_attribution'
  ),
  event AS (
    SELECT ts, key, text, backoff FROM marked WHERE kind = 'wakeup_reason'
    UNION ALL
    SELECT ts, NULL, NULL, NULL FROM android_suspend_state WHERE power_state = 'suspended'
  )
SELECT *
FROM (SELECT ts, lead(ts) OVER (ORDER BY ts), key, text, backoff FROM event)
WHERE text IS NOT NULL;

-- Each cause of each wakeup.
CREATE PERFETTO TABLE android_wakeups(
  -- When the device woke.
  ts TIMESTAMP,
  -- The time awake that is put down to it: the backoff, or else at most 5 seconds.
  dur DURATION,
  -- The kernel's reason, which may list several causes.
  raw_wakeup STRING,
  -- What the platform put it down to.
  on_device_attribution STRING,
  -- normal, or for a suspend that failed abort_pending, abort_last_active or abort_other.
  type STRING,
  -- The cause: an interrupt or a wakeup source.
  item STRING,
  -- good, or bad if the suspend failed or was short.
  suspend_quality STRING,
  -- How the delay before the next attempt changed.
  backoff_state STRING,
  -- short, failed or none.
  backoff_reason STRING,
  -- The number of bad suspends in a row.
  backoff_count LONG,
  -- The delay before the next attempt.
  backoff_millis LONG
) AS
WITH RECURSIVE
  kind(place, prefix, type, separator) AS (
    VALUES
      (1, 'Abort: Pending Wakeup Sources: ', 'abort_pending', ' '),
      (1, 'Abort: Last active Wakeup Source: ', 'abort_last_active', char(10)),
      (2, 'Abort: ', 'abort_other', char(10)),
      (3, '', 'normal', ':')
  ),
  wakeup AS MATERIALIZED (
    SELECT w.*, min(place), type, separator, substr(reason, length(prefix) + 1) AS causes
    FROM (SELECT row_number() OVER () AS id, * FROM _wakeups) AS w
    JOIN kind ON reason GLOB prefix || '*'
    GROUP BY id
  ),
  -- The kernel keeps 256 bytes of a reason, so no real one has more causes than that.
  position(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM position WHERE n < 255),
  cause AS (
    SELECT *, str_split(causes, separator, n) AS text
    FROM wakeup
    CROSS JOIN position ON n <= length(causes) - length(replace(causes, separator, ''))
  )
SELECT
  cause.ts,
  CASE str_split(backoff, ' ', 0)
    WHEN 'bad' THEN CAST(str_split(backoff, ' ', 4) AS INT) * 1000000
    WHEN 'good' THEN ifnull(min(next_ts - cause.ts, 5000000000), 5000000000)
    ELSE 0
  END,
  reason,
  blame.text,
  type,
  ifnull(iif(type = 'normal', str_split(cause.text, ' ', 1), NULL), cause.text),
  str_split(backoff, ' ', 0),
  str_split(backoff, ' ', 1),
  ifnull(str_split(backoff, ' ', 2), 'none'),
  CAST(str_split(backoff, ' ', 3) AS INT),
  CAST(str_split(backoff, ' ', 4) AS INT)
FROM cause
LEFT JOIN _wakeup_marks AS blame ON blame.key = cause.key AND blame.kind = 'wakeup_attribution'
ORDER BY cause.ts, n;
