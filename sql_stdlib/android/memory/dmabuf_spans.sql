-- The buffers that each process shares with devices, from its mem.dmabuf_rss counter.

-- The stretches with one total size, in bytes.
CREATE PERFETTO TABLE _dmabuf_spans(upid LONG, ts TIMESTAMP, dur DURATION, dmabuf_rss LONG) AS
SELECT track.upid, s.ts, s.dur, CAST(s.value AS INT)
FROM _counter_stretches!(name = 'mem.dmabuf_rss') AS s
CROSS JOIN process_counter_track AS track ON track.id = s.track_id;
