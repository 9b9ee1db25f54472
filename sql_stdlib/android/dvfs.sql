-- The frequencies of the CPU clusters, buses and memory of Google's Tensor chips.

-- Each value of each of those frequencies.
CREATE PERFETTO TABLE android_dvfs_counters(
  -- The counter.
  name STRING,
  -- When it began.
  ts TIMESTAMP,
  -- The frequency, in kHz.
  value DOUBLE,
  -- How long it held, at most until the trace ended.
  dur DURATION
) AS
SELECT name, ts, value, lead(ts, 1, trace_end()) OVER (PARTITION BY track.id ORDER BY ts) - ts
FROM counter_track AS track
CROSS JOIN counter ON counter.track_id = track.id
WHERE name GLOB 'domain@[0-2] Frequency'
  OR name GLOB 'cpu[0-8]dsu Frequency'
  OR name GLOB 'gs_memlat_devfreq:devfreq_mif_cpu[0-8]_memlat@17000010 Frequency'
  OR name GLOB '* Frequency' AND str_split(name, ' ', 0) IN (
    'bus_throughput', 'dsu_throughput', '17000010.devfreq_mif', '17000020.devfreq_int',
    '17000090.devfreq_dsu', '170000a0.devfreq_bci'
  )
ORDER BY ts, counter.id;

-- The range and mean of each frequency.
CREATE PERFETTO VIEW android_dvfs_counter_stats(
  -- The counter.
  name STRING,
  -- Its highest value.
  max DOUBLE,
  -- Its lowest value.
  min DOUBLE,
  -- The time from its first value until its last one began.
  dur DURATION,
  -- Its mean over time.
  wgt_avg DOUBLE
) AS
SELECT c.name, max(c.value), min(c.value), max(c.ts) - min(c.ts), sum(c.value * c.dur) / sum(c.dur)
FROM android_dvfs_counters AS c
WHERE c.dur > 0
GROUP BY 1;

-- The time that each frequency spent at each value.
CREATE PERFETTO VIEW android_dvfs_counter_residency(
  -- The counter.
  name STRING,
  -- The value.
  value DOUBLE,
  -- The time at that value.
  dur DURATION,
  -- The same as a percentage of the counter's time.
  pct DOUBLE
) AS
SELECT c.name, c.value, sum(c.dur), 100.0 * sum(c.dur) / sum(sum(c.dur)) OVER (PARTITION BY c.name)
FROM android_dvfs_counters AS c
WHERE c.dur > 0
GROUP BY 1, 2;
