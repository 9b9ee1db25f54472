-- What `make demo` runs, from the project's root.
.load ./perfetto_ext
.mode box
.output /dev/null
SELECT perfetto_load('build/samples/launch.pftrace');
.output

.print Which apps were launched, and how long did they take?
SELECT package, startup_type, dur / 1e6 AS ms FROM android_startups;

.print
.print Where did the main thread of the launch spend its time?
SELECT b.dur_sum AS ms, b.state, b.stack_name
FROM android_startups s, slice_breakdown(s.ts, s.ts_end, s.package, TRUE) b
LIMIT 4;

.print
.print Whose code is that, by a table of our own?
CREATE TABLE owners(pattern, team);
INSERT INTO owners VALUES ('Database*', 'storage'), ('binder*', 'platform'), ('Choreographer*', 'ui');
SELECT team, count(*) AS slices, sum(dur) / 1e6 AS ms
FROM slice JOIN owners ON name GLOB pattern
GROUP BY team ORDER BY ms DESC;
