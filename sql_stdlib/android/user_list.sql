-- The users and profiles of the device.

-- One row for each Android user.
CREATE PERFETTO VIEW android_user_list(
  -- The user.
  android_user_id LONG,
  -- Its kind, such as FULL, SYSTEM or PROFILE.
  type STRING
) AS
SELECT android_user_id, type FROM _android_user_list;
