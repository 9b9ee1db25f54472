-- How much the trace holds about each thread.

-- A row for each thread with something to show.
CREATE PERFETTO TABLE _thread_available_info_summary(
  utid LONG, max_running_dur DURATION, sum_running_dur DURATION, running_count LONG,
  slice_count LONG, stack_sample_count LONG
) AS
WITH
  part(utid, longest, running, runs, slices, samples) AS (
    SELECT utid, max(dur), sum(dur), count(*), 0, 0
    FROM sched
    WHERE dur != -1
    GROUP BY utid
    HAVING utid NOT IN (SELECT utid FROM thread WHERE is_idle)
    UNION ALL
    SELECT utid, 0, 0, 0, cnt, 0 FROM _slice_track_summary JOIN thread_track USING (id)
    UNION ALL
    SELECT utid, 0, 0, 0, 0, count(callsite_id) AS n FROM _sample GROUP BY utid HAVING n > 0
    UNION ALL
    SELECT utid, 0, 0, 0, 0, 0 FROM thread_counter_track
  )
SELECT utid, max(longest), sum(running), sum(runs), sum(slices), sum(samples)
FROM part
WHERE utid IS NOT NULL
GROUP BY utid;
