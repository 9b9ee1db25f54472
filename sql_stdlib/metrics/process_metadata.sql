-- How the metrics name a process.

-- Another name for android_process_metadata.
CREATE PERFETTO TABLE process_metadata_table(LIKE android_process_metadata) AS
SELECT * FROM android_process_metadata;

-- The message AndroidProcessMetadata.
CREATE PERFETTO MACRO _process_message(upid Expr) RETURNS Expr AS (
  SELECT json_object(
    'name', _app.process_name,
    'pid', _app.pid,
    'uid', _app.uid,
    'android_user_id', _app.user_id,
    'android_user_type', _app.user_type,
    'is_kernel_task', _app.is_kernel_task,
    'package', iif(
      _app.package_name IS NULL,
      NULL,
      json_object(
        'package_name', _app.package_name,
        'apk_version_code', _app.version_code,
        'debuggable', _app.debuggable
      )
    )
  )
  FROM android_process_metadata AS _app
  WHERE _app.upid = $upid
);
