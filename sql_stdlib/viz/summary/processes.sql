-- How much the trace holds about each process.

-- A row for each process with something to show.
CREATE PERFETTO TABLE _process_available_info_summary(
  upid LONG, max_running_dur DURATION, sum_running_dur DURATION, running_count LONG,
  thread_slice_count LONG, stack_sample_count LONG, process_slice_count LONG,
  allocation_count LONG, graph_object_count LONG
) AS
WITH
  part(upid, longest, running, runs, thread_slices, samples, slices, allocations, objects) AS (
    SELECT
      upid, max_running_dur, sum_running_dur, running_count, slice_count, stack_sample_count, 0, 0, 0
    FROM _thread_available_info_summary
    JOIN thread USING (utid)
    UNION ALL
    SELECT upid, 0, 0, 0, 0, 0, cnt, 0, 0 FROM _slice_track_summary JOIN process_track USING (id)
    UNION ALL
    SELECT upid, 0, 0, 0, 0, 0, 0, count(*), 0 FROM heap_profile_allocation GROUP BY upid
    UNION ALL
    SELECT upid, 0, 0, 0, 0, 0, 0, 0, count(*) FROM heap_graph_object GROUP BY upid
    UNION ALL
    SELECT _upid, 0, 0, 0, 0, 0, 0, 0, 0 FROM track WHERE _events IN ('counter', 'state')
    UNION ALL
    SELECT upid, 0, 0, 0, 0, 0, 0, 0, 0 FROM profiler_smaps GROUP BY upid
  )
SELECT
  upid, max(longest), sum(running), sum(runs), sum(thread_slices), sum(samples), sum(slices),
  sum(allocations), sum(objects)
FROM part
WHERE upid IS NOT NULL
GROUP BY upid;
