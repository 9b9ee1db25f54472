-- The threads that draw apps' views.

-- The render threads of each process.
CREATE PERFETTO TABLE _render_thread_per_process(upid LONG, render_thread_utid LONG) AS
SELECT upid, id FROM thread WHERE name = 'RenderThread';
