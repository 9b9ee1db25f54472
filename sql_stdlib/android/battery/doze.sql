-- The two state machines of Doze, which holds back apps' work while the device is not in use.

-- The stretches with one state of light Doze.
CREATE PERFETTO TABLE android_light_idle_state(
  -- The reading that began it, in counter.
  id LONG,
  -- When it began.
  ts TIMESTAMP,
  -- How long it lasted.
  dur DURATION,
  -- Such as active, idle or idle_maintenance; unmapped for an unknown number.
  light_idle_state STRING
) AS
SELECT
  id,
  ts,
  dur,
  ifnull(
    _word_at!(value, 'active,inactive,,,idle,waiting_for_network,idle_maintenance,override'),
    'unmapped'
  )
FROM _device_setting('DozeLightState');

-- The stretches with one state of deep Doze.
CREATE PERFETTO TABLE android_deep_idle_state(
  LIKE android_light_idle_state(id, ts, dur),
  -- Such as active, sensing or idle; unmapped for an unknown number.
  deep_idle_state STRING
) AS
SELECT
  id,
  ts,
  dur,
  ifnull(
    _word_at!(
      value,
      'active,inactive,idle_pending,sensing,locating,idle,idle_maintenance,quick_doze_delay'
    ),
    'unmapped'
  )
FROM _device_setting('DozeDeepState');
