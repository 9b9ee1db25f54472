-- What kind of system a trace is from.

CREATE PERFETTO FUNCTION _is_linux_machine(machine_id LONG) RETURNS BOOL AS
SELECT extract_metadata_for_machine($machine_id, 'system_name') IS 'Linux';
