-- The main metadata of each file in the trace.

CREATE PERFETTO TABLE _metadata_by_trace(
  trace_id LONG, unique_session_name STRING, trace_uuid STRING, trace_type STRING,
  trace_size_bytes LONG, trace_trigger STRING, machines STRING
) AS
WITH
  origin AS (
    SELECT
      trace_id,
      coalesce(extract_metadata_for_machine(machine_id, 'system_name'), 'Machine ' || machine_id)
        AS machine
    FROM metadata
    WHERE trace_id IS NOT NULL
    GROUP BY trace_id, machine_id
  )
SELECT
  trace_id
  _for_each!(
    (unique_session_name, trace_uuid, trace_type, trace_size_bytes, trace_trigger),
    (, extract_metadata_for_trace(trace_id, _text!({item})))
  ),
  ifnull(group_concat(machine, ', '), '')
FROM origin
GROUP BY trace_id;
