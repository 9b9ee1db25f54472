-- The history that Android's BatteryStats service keeps, from atrace or from a bug report.

-- For each counter that has them, the meanings of 0, 1, 2 and so on.
CREATE PERFETTO TABLE _battery_stats_meanings(counters STRING, words STRING) AS
VALUES
  (
    ' audio camera mobile_radio phone_in_call power_save video wifi_radio wifi_scan ',
    'inactive,active'
  ),
  (
    ' data_conn ',
    'Out of service,2.5G (GPRS),2.7G (EDGE),3G (UMTS),3G (CDMA),3G (EVDO Rel 0),3G (EVDO Rev A),'
      || '3G (LXRTT),3.5G (HSDPA),3.5G (HSUPA),3.5G (HSPA),2G (IDEN),3G (EVDO Rev B),4G (LTE),'
      || '3.5G (eHRPD),3.7G (HSPA+),2G (GSM),3G (TD SCDMA),Wifi calling (IWLAN),4.5G (LTE CA),'
      || '5G (NR),Emergency calls only,Other'
  ),
  (' phone_signal_strength wifi_signal_strength ', '0/4,1/4,2/4,3/4,4/4'),
  (' phone_state ', 'in,out,emergency,off'),
  (' wifi ', 'off,on'),
  (
    ' wifi_suppl ',
    'invalid,disconnected,disabled,inactive,scanning,authenticating,associating,associated,'
      || '4-way-handshake,group-handshake,completed,dormant,uninitialized'
  );

-- What a value of a BatteryStats counter means. A counter that holds a quantity gives the number.
CREATE PERFETTO FUNCTION android_battery_stats_counter_to_string(
  -- The counter's name, such as battery_stats.data_conn.
  track STRING,
  -- The value.
  value DOUBLE
) RETURNS STRING AS
SELECT ifnull(
  (
    SELECT ifnull(_word_at!($value, words), 'unknown')
    FROM _battery_stats_meanings
    WHERE instr(counters, ' ' || str_split($track, 'battery_stats.', 1) || ' ')
  ),
  CAST($value AS TEXT)
);

-- Each value of each BatteryStats counter.
CREATE PERFETTO TABLE android_battery_stats_state(
  -- When it began.
  ts TIMESTAMP,
  -- How long it held; -1 for the last one.
  dur DURATION,
  -- The same, but the last one holds until the trace ends.
  safe_dur DURATION,
  -- The counter, such as battery_stats.audio.
  track_name STRING,
  -- The value.
  value LONG,
  -- What it means.
  value_name STRING
) AS
WITH
  reading AS (
    SELECT ts, lead(ts) OVER (PARTITION BY name ORDER BY ts, counter.id) AS until, name, value
    FROM counter_track AS track
    CROSS JOIN counter ON counter.track_id = track.id
    WHERE name GLOB 'battery_stats.*'
  )
SELECT
  ts, ifnull(until - ts, -1), ifnull(until, trace_end()) - ts, name, CAST(value AS INT),
  android_battery_stats_counter_to_string(name, value)
FROM reading;

-- What BatteryStats saw begin and end, such as jobs and top apps. Its marks are instants named
-- +KIND=UID:"NAME" and -KIND=UID:"NAME".
CREATE PERFETTO TABLE android_battery_stats_event_slices(
  -- When it began; the start of the trace if only its end was seen.
  ts TIMESTAMP,
  -- How long it lasted; -1 if it did not end.
  dur DURATION,
  -- The same, but cut at the end of the trace.
  safe_dur DURATION,
  -- Its kind, such as battery_stats.top.
  track_name STRING,
  -- Its name, which is often a package.
  str_value STRING,
  -- Its number, which is usually a uid.
  int_value LONG
) AS
WITH
  mark AS (
    SELECT
      ts, track.name AS kind, slice.name GLOB '+*' AS begins, str_split(slice.name, '=', 1) AS who
    FROM track
    CROSS JOIN slice ON slice.track_id = track.id
    WHERE track.name GLOB 'battery_stats.*' AND slice.name GLOB '[-+]*'
  ),
  turn AS MATERIALIZED (
    SELECT *, row_number() OVER same AS place, lead(ts) OVER same AS until
    FROM mark
    WINDOW same AS (PARTITION BY kind, who ORDER BY ts)
  ),
  span AS (
    SELECT trace_start() AS ts, ts AS until, kind, who FROM turn WHERE place = 1 AND NOT begins
    UNION ALL
    SELECT ts, until, kind, who FROM turn WHERE begins
  )
SELECT
  ts, ifnull(until - ts, -1), ifnull(until, trace_end()) - ts, kind, str_split(who, '"', 1),
  CAST(who AS INT)
FROM span
ORDER BY kind, who, ts;
