-- Time in Android's protected hypervisor, from ftrace's hyp events.

-- Each time that a CPU entered the hypervisor.
CREATE PERFETTO VIEW pkvm_hypervisor_events(
  -- The slice, whose args have the details.
  slice_id JOINID(slice.id),
  -- The CPU.
  cpu LONG,
  -- When it entered.
  ts TIMESTAMP,
  -- How long it stayed.
  dur DURATION,
  -- Why, such as host_hcall or host_mem_abort; NULL if no event said.
  reason STRING
) AS
SELECT s.id, t._cpu, s.ts, s.dur, extract_arg(s.arg_set_id, 'hyp_enter_reason')
FROM track AS t
JOIN slice AS s ON s.track_id = t.id
WHERE t.type = 'pkvm_hypervisor';
