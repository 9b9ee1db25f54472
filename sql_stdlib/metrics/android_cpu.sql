-- The parts of perfetto_metric('android_cpu'), and the tables that RUN_METRIC leaves for it.

-- For each device that the metrics know, the cluster of each CPU.
CREATE PERFETTO TABLE _device_clusters(devices STRING, clusters STRING) AS
VALUES
  (' marlin sailfish ', '0011'),
  (' walleye taimen blueline crosshatch ', '00001111'),
  (' sargo bonito sunfish ', '00000011'),
  (' flame coral ', '00001112'),
  (' bramble redfin barbet ', '00000012'),
  (' oriole raven bluejay ', '00001122'),
  (' shiba husky ', '000011112');

-- The kind of each CPU of a Pixel phone, as the metrics name it. For any device, see
-- android_cpu_cluster_mapping.
CREATE PERFETTO TABLE core_type_per_cpu(
  -- The CPU.
  cpu LONG,
  -- little, big or bigger.
  core_type STRING
) AS
WITH RECURSIVE
  core(cpu, rest) AS (
    SELECT 0, clusters
    FROM _device_clusters
    JOIN android_device_name ON machine_id = 0 AND instr(devices, ' ' || name || ' ')
    UNION ALL
    SELECT cpu + 1, substr(rest, 2) FROM core WHERE length(rest) > 1
  )
SELECT cpu, str_split('little,big,bigger', ',', CAST(substr(rest, 1, 1) AS INT)) FROM core;

-- Each reading of each CPU's frequency.
CREATE PERFETTO TABLE cpu_freq_view(
  LIKE cpu_frequency_counters(cpu, ts, dur),
  -- The frequency.
  freq_khz LONG
) AS
SELECT cpu, ts, dur, freq FROM cpu_frequency_counters;

CREATE VIRTUAL TABLE _sched_with_freq
USING SPAN_LEFT_JOIN(sched PARTITIONED ucpu, _cpu_speeds PARTITIONED ucpu);

-- The rows of sched, cut wherever the frequency changed.
CREATE PERFETTO TABLE cpu_freq_sched_per_thread(
  LIKE sched(ts, dur, cpu, id, utid, end_state, priority, ucpu),
  -- The frequency, if the trace has it.
  freq_khz LONG
) AS
SELECT ts, dur, cpu, id, utid, end_state, priority, ucpu, freq FROM _sched_with_freq;

-- What each thread ran on each CPU.
CREATE PERFETTO TABLE raw_metrics_per_core(
  LIKE cpu_cycles_per_thread_per_cpu(utid, cpu),
  -- As in core_type_per_cpu, or unknown.
  core_type STRING,
  LIKE cpu_cycles_per_thread_per_cpu(millicycles),
  -- Whole millions of cycles.
  mcycles LONG,
  -- The time on the CPU.
  runtime_ns DURATION,
  -- The lowest frequency in that time.
  min_freq_khz LONG,
  -- The highest.
  max_freq_khz LONG,
  -- The mean, over the time with a known frequency.
  avg_freq_khz LONG
) AS
SELECT
  utid, cpu, ifnull(core_type, 'unknown'), millicycles, megacycles, runtime, min_freq, max_freq,
  avg_freq
FROM cpu_cycles_per_thread_per_cpu
LEFT JOIN core_type_per_cpu USING (cpu);

CREATE PERFETTO TABLE _cpu_metric_parts(
  LIKE _cpu_run_totals, upid LONG, cpu LONG, core_type STRING
) AS
SELECT run.*, upid, cpu.cpu, ifnull(core_type, 'unknown')
FROM _cpu_run_totals AS run
CROSS JOIN thread ON thread.id = run.utid
LEFT JOIN cpu ON cpu.id = run.ucpu
LEFT JOIN core_type_per_cpu AS kind ON kind.cpu = cpu.cpu;

-- The message Metrics, as an aggregate. mcycles is rounded down for each thread and CPU, so that
-- the parts add up.
CREATE PERFETTO MACRO _cpu_metrics() RETURNS Expr AS
json_object(
  'mcycles', sum(millicycles / 1000000000),
  'runtime_ns', sum(runtime),
  'min_freq_khz', min(min_freq),
  'max_freq_khz', max(max_freq),
  'avg_freq_khz', _mean_frequency!(sum(millicycles), sum(clocked))
);

-- A list of them, by some column, for the parts that meet a condition.
CREATE PERFETTO MACRO _cpu_metrics_by(field Expr, key ColumnName, condition Expr) RETURNS Expr AS (
  SELECT json_group_array(json_object($field, $key, 'metrics', json(metrics)))
  FROM (SELECT $key, _cpu_metrics!() AS metrics FROM _cpu_metric_parts WHERE $condition GROUP BY 1)
);

-- The CPU use of each process that ran. Threads of no known process share the row with a NULL upid.
CREATE PERFETTO TABLE android_cpu_process_info(
  -- The process.
  upid LONG,
  -- Its name.
  name STRING,
  -- JSON: its package and user.
  process STRING,
  -- JSON: mcycles, runtime_ns, and the minimum, maximum and mean frequency.
  metrics STRING,
  -- JSON: the same for each CPU.
  core STRING,
  -- JSON: the same for each kind of CPU.
  core_type STRING,
  -- JSON: the same for each thread.
  threads STRING
) AS
SELECT
  own.upid,
  (SELECT name FROM process WHERE id = own.upid),
  _process_message!(own.upid),
  metrics,
  _cpu_metrics_by!('id', cpu, upid IS own.upid),
  _cpu_metrics_by!('type', core_type, upid IS own.upid),
  (
    SELECT json_group_array(json_object(
      'name', t.name,
      'metrics', json((
        SELECT _cpu_metrics!() FROM _cpu_metric_parts WHERE utid = t.id GROUP BY utid
      )),
      'core', json(_cpu_metrics_by!('id', cpu, utid = t.id)),
      'core_type', json(_cpu_metrics_by!('type', core_type, utid = t.id))
    ))
    FROM thread AS t
    WHERE t.upid IS own.upid AND (t.upid IS NOT NULL OR t.id IN (SELECT utid FROM _cpu_run_totals))
  )
FROM (SELECT upid, _cpu_metrics!() AS metrics FROM _cpu_metric_parts GROUP BY upid) AS own
ORDER BY own.upid NULLS LAST;
