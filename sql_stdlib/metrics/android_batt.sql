-- The parts of perfetto_metric('android_batt'), and the tables that RUN_METRIC leaves for it.

-- Another name for android_battery_charge.
CREATE PERFETTO TABLE battery_view(LIKE android_battery_charge) AS
SELECT * FROM android_battery_charge;

-- The stretches in which some wakelock was held.
CREATE PERFETTO TABLE android_batt_wakelocks_merged(
  -- When it begins.
  ts TIMESTAMP,
  -- When it ends.
  ts_end TIMESTAMP
) AS
WITH
  held AS (
    SELECT 0 AS lane, ts, iif(dur = -1, trace_end() - ts, dur) AS dur
    FROM slice
    WHERE name GLOB 'WakeLock *'
  )
SELECT min(ts), max(ts + dur) FROM _network_bursts!(held, (lane), 0) GROUP BY _burst;

-- The stretches in which the device was suspended.
CREATE PERFETTO TABLE suspend_slice_(LIKE android_suspend_state(ts, dur)) AS
SELECT ts, dur FROM android_suspend_state WHERE power_state = 'suspended';

-- The stretches with one state of the screen.
CREATE PERFETTO TABLE screen_state_span(
  -- The row of counter.
  id LONG,
  LIKE android_suspend_state(ts, dur),
  -- 1 for off, 2 for on and 3 for doze.
  value DOUBLE
) AS
SELECT * FROM _device_setting('ScreenState');

-- Each reading of the battery.
CREATE PERFETTO TABLE android_batt_battery_counters(
  -- When it was read.
  timestamp_ns TIMESTAMP,
  -- The charge left.
  charge_counter_uah DOUBLE,
  LIKE android_battery_charge(capacity_percent, current_ua, current_avg_ua, voltage_uv)
) AS
SELECT ts, charge_uah, capacity_percent, current_ua, current_avg_ua, voltage_uv
FROM android_battery_charge;

-- Each time that the device was suspended.
CREATE PERFETTO TABLE android_batt_suspend_period(
  -- When it began.
  timestamp_ns TIMESTAMP,
  -- How long it lasted.
  duration_ns DURATION
) AS
SELECT * FROM suspend_slice_;

-- The totals. There is no row if the trace has none of them.
CREATE PERFETTO TABLE android_batt_battery_aggregates(
  -- The time with the screen off.
  total_screen_off_ns DURATION,
  -- The time with it on.
  total_screen_on_ns DURATION,
  -- The time with it dozing.
  total_screen_doze_ns DURATION,
  -- The time suspended with the screen off.
  sleep_screen_off_ns DURATION,
  -- The time suspended with it on.
  sleep_screen_on_ns DURATION,
  -- The time suspended with it dozing.
  sleep_screen_doze_ns DURATION,
  -- The time suspended.
  sleep_ns DURATION,
  -- The time in which some wakelock was held.
  total_wakelock_ns DURATION,
  -- The mean of the battery's power counter, weighted by time.
  avg_power_mw DOUBLE,
  -- The mean power drawn, from the first and last reading of the energy left.
  avg_power_from_charge_diff_mw DOUBLE
) AS
WITH
  screen(state, total, asleep) AS (
    SELECT value, dur, 0 FROM screen_state_span
    UNION ALL
    SELECT id_0, 0, dur
    FROM _interval_intersect!(
      (
        (SELECT CAST(value AS INT) AS id, ts, dur FROM screen_state_span),
        (SELECT 0 AS id, ts, dur FROM suspend_slice_)
      ),
      ()
    )
  ),
  energy AS MATERIALIZED (
    SELECT ts, ifnull(energy_counter_uwh / 1e3, charge_uah * voltage_uv / 1e9) AS mwh
    FROM android_battery_charge
    WHERE mwh IS NOT NULL
  ),
  totals AS (
    SELECT
      sum(total * (state = 1)) AS screen, sum(total * (state = 2)), sum(total * (state = 3)),
      sum(asleep * (state = 1)), sum(asleep * (state = 2)), sum(asleep * (state = 3)),
      (SELECT sum(dur) FROM suspend_slice_) AS sleep,
      (SELECT sum(ts_end - ts) FROM android_batt_wakelocks_merged) AS held,
      (SELECT sum(value * dur) / sum(dur) FROM _counter_stretches!(name = 'batt.power_mw'))
        AS power,
      (
        SELECT (first.mwh - last.mwh) * 3600e9 / (last.ts - first.ts)
        FROM (SELECT min(ts) AS ts, mwh FROM energy) AS first
        CROSS JOIN (SELECT max(ts) AS ts, mwh FROM energy) AS last
      ) AS drawn
    FROM screen
  )
SELECT * FROM totals WHERE coalesce(screen, sleep, held, power, drawn) IS NOT NULL;
