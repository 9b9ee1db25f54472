-- Requests to block devices.

-- How many requests each device had outstanding, over time.
CREATE PERFETTO TABLE linux_active_block_io_operations_by_device(
  -- When the count took this value.
  ts LONG,
  -- The requests that were queued or being served.
  ops_in_queue_or_device LONG,
  -- The device's number.
  dev LONG
) AS
WITH requests AS (
  SELECT s.ts, s.dur, extract_arg(t.dimension_arg_set_id, 'block_device') AS dev
  FROM track AS t
  JOIN slice AS s ON s.track_id = t.id
  WHERE t.type = 'block_io'
)
SELECT * FROM intervals_overlap_count_by_group!(requests, ts, dur, dev);

-- The major part of a device's number.
CREATE PERFETTO FUNCTION linux_device_major_id(
  -- The number, as user space encodes it.
  dev LONG
) RETURNS LONG AS
SELECT $dev >> 8 & 0xfff;

-- The minor part of a device's number.
CREATE PERFETTO FUNCTION linux_device_minor_id(
  -- The number, as user space encodes it.
  dev LONG
) RETURNS LONG AS
SELECT ($dev >> 20 << 8) | ($dev & 0xff);
