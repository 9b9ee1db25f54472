-- The names of threads, made fit for grouping.

-- A thread's name without the numbers and suffixes that tell the threads of a pool apart.
CREATE PERFETTO FUNCTION android_standardize_thread_name(
  -- The name as recorded.
  thread_name STRING
) RETURNS STRING AS
SELECT iif(
  $thread_name GLOB 'kworker/*',
  'kworker',
  _mask_numbers(regexp_extract($thread_name, '^([^-:[ ]*)'), 1)
);
