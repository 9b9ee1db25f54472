-- The device's aconfig feature flags, from the android.aflags data source.

-- Each flag, each time that the flags were read.
CREATE PERFETTO VIEW android_aflags(
  -- When it was read.
  ts TIMESTAMP,
  -- The package that declares the flag.
  package STRING,
  -- The flag.
  name STRING,
  -- Its namespace.
  flag_namespace STRING,
  -- The partition or module that ships it.
  container STRING,
  -- Its value.
  value STRING,
  -- The value that it will have after a reboot.
  staged_value STRING,
  -- read-only or read-write.
  permission STRING,
  -- default, server or local.
  value_picked_from STRING,
  -- none, aconfigd or device_config.
  storage_backend STRING,
  -- boolean or integer.
  type STRING
) AS
SELECT
  f.ts, f.package, f.name, f.flag_namespace, f.container, f.value, f.staged_value, f.permission,
  f.value_picked_from, f.storage_backend, f.type
FROM _android_aflags AS f;
