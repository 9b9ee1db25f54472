-- Which device a trace was recorded on.

-- The device's code name, such as oriole.
CREATE PERFETTO FUNCTION android_device_name_from_fingerprint(
  -- A build fingerprint: BRAND/PRODUCT/DEVICE:RELEASE/...
  fingerprint STRING
) RETURNS STRING AS
SELECT regexp_extract($fingerprint, '^[^/]*/[^/]*/([^/:]*)');

-- The code name of each machine that runs Android.
CREATE PERFETTO TABLE android_device_name(
  -- The code name.
  name STRING,
  -- The machine.
  machine_id LONG
) AS
SELECT android_device_name_from_fingerprint(build), id
FROM (SELECT id, android_build_fingerprint AS build FROM machine)
WHERE build IS NOT NULL;
