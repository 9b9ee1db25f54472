-- The camera of Pixel phones: the stages of each frame, and its processes' memory.

-- Each finished run of a node of the camera's graph: a slice "cam1_node:ports (frame 7)".
CREATE PERFETTO TABLE pixel_camera_frames(
  LIKE thread_slice(id, ts, dur, track_id, utid, thread_name),
  -- The node.
  node STRING,
  -- Its group of ports.
  port_group STRING,
  -- The frame that it worked on.
  frame_number LONG,
  -- The camera.
  cam_id LONG
) AS
WITH
  run AS (
    SELECT *, substr(name, 1, instr(name, ':') - 1) AS head, substr(name, instr(name, ':') + 1) AS tail
    FROM thread_slice
    WHERE name GLOB 'cam*_*:* (frame *)' AND dur != -1
  )
SELECT
  id, ts, dur, track_id, utid, thread_name,
  substr(head, instr(head, '_') + 1),
  substr(tail, 1, instr(tail, ' (') - 1),
  CAST(substr(tail, instr(tail, '(frame ') + length('(frame ')) AS INTEGER),
  CAST(substr(head, length('cam') + 1) AS INTEGER)
FROM run;

CREATE PERFETTO VIEW _camera_rss(ts TIMESTAMP, dur DURATION, upid LONG, name STRING, bytes LONG) AS
SELECT ts, dur, upid, process_name, ifnull(anon_rss, 0) + ifnull(file_rss, 0) + ifnull(shmem_rss, 0)
FROM memory_rss_and_swap_per_process;

-- Of several processes of the app, the one that grew largest.
CREATE PERFETTO TABLE _camera_app_rss(ts TIMESTAMP, dur DURATION, app LONG) AS
SELECT ts, dur, bytes
FROM _camera_rss
WHERE upid = (
  SELECT upid
  FROM _camera_rss
  WHERE name GLOB '*GoogleCamera' OR name GLOB '*GoogleCameraEng'
    OR name GLOB '*googlecamera.fishfood'
  ORDER BY bytes DESC, upid
  LIMIT 1
);

-- Of a service that restarted, the last process.
CREATE PERFETTO MACRO _camera_service_rss(pattern Expr) RETURNS TableOrSubquery AS
(
  SELECT ts, dur, bytes
  FROM _camera_rss
  WHERE upid = (
    SELECT upid FROM process WHERE name GLOB $pattern ORDER BY start_ts DESC, upid LIMIT 1
  )
);

CREATE PERFETTO TABLE _camera_hal_rss(ts TIMESTAMP, dur DURATION, hal LONG) AS
SELECT * FROM _camera_service_rss!('*camera.provider*');

CREATE PERFETTO TABLE _camera_server_rss(ts TIMESTAMP, dur DURATION, server LONG) AS
SELECT * FROM _camera_service_rss!('*cameraserver');

CREATE PERFETTO TABLE _dma_heap_levels(ts TIMESTAMP, dur DURATION, dma LONG) AS
SELECT ts, lead(ts, 1, trace_end()) OVER (ORDER BY ts) - ts, CAST(value AS INTEGER)
FROM counter
WHERE track_id = (
  SELECT min(id)
  FROM counter_track
  WHERE name = 'mem.dma_heap' AND _counter_track_is_only_name_dimension(id)
);

CREATE VIRTUAL TABLE _camera_clients USING SPAN_OUTER_JOIN(_camera_app_rss, _camera_hal_rss);

CREATE VIRTUAL TABLE _camera_processes USING SPAN_OUTER_JOIN(_camera_clients, _camera_server_rss);

CREATE VIRTUAL TABLE _camera_memory USING SPAN_OUTER_JOIN(_dma_heap_levels, _camera_processes);

-- The memory of the camera's processes and of DMA heaps, over time. What is not known counts as 0.
CREATE PERFETTO TABLE pixel_camera_memory_span(
  -- When these values began.
  ts TIMESTAMP,
  -- How long they held.
  dur DURATION,
  -- The resident bytes of the Google Camera app.
  gca_rss LONG,
  -- Those of the camera's HAL, camera.provider.
  hal_rss LONG,
  -- Those of cameraserver.
  cameraserver_rss LONG,
  -- The bytes in the system's DMA heaps.
  dma LONG,
  -- The sum of all four.
  rss_and_dma LONG
) AS
SELECT *, app + hal + server + dma
FROM (
  SELECT
    ts, dur, ifnull(app, 0) AS app, ifnull(hal, 0) AS hal, ifnull(server, 0) AS server,
    ifnull(dma, 0) AS dma
  FROM _camera_memory
);
