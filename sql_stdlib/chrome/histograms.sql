-- The values that Chrome logged to its histograms, from the category disabled-by-default-
-- histogram_samples.

-- A row for each value.
CREATE PERFETTO TABLE chrome_histograms(
  -- The histogram.
  name STRING,
  -- The value.
  value LONG,
  -- When it was logged.
  ts TIMESTAMP,
  LIKE thread_slice(thread_name, utid, tid, process_name, upid, pid)
) AS
SELECT
  extract_arg(arg_set_id, 'chrome_histogram_sample.name'),
  extract_arg(arg_set_id, 'chrome_histogram_sample.sample'),
  ts, thread_name, utid, tid, process_name, upid, pid
FROM _chrome_slice
WHERE name = 'HistogramSample' AND category = 'disabled-by-default-histogram_samples';
