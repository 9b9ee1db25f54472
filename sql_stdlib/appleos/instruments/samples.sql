-- The samples of Apple's Instruments: StackSample packets whose source is 'instruments'.

-- Each sample.
CREATE PERFETTO VIEW instruments_sample(LIKE perf_sample(id, ts, utid, callsite_id, cpu)) AS
SELECT id, ts, utid, callsite_id, cpu FROM _sample WHERE source = 'instruments';

-- Their call stacks, as a tree with counts.
CREATE PERFETTO TABLE appleos_instruments_samples_summary_tree(
  LIKE linux_perf_samples_summary_tree(
    id, parent_id, name, mapping_name, source_file, line_number, self_count, cumulative_count
  )
) AS
SELECT
  id, parent_id, name, mapping_name, source_file, line_number, ifnull(self_weight, 0), total_weight
FROM _callstack_forest((SELECT _rows(callsite_id, 1) FROM instruments_sample));
