-- Between nanoseconds, which every ts and dur is in, and other units.

-- Nanoseconds as they are, to make the unit plain.
CREATE PERFETTO FUNCTION time_from_ns(
  -- A number of nanoseconds.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos;

-- Microseconds as nanoseconds.
CREATE PERFETTO FUNCTION time_from_us(
  -- A number of microseconds.
  micros LONG
) RETURNS LONG AS
SELECT $micros * 1000;

-- Milliseconds as nanoseconds.
CREATE PERFETTO FUNCTION time_from_ms(
  -- A number of milliseconds.
  millis LONG
) RETURNS LONG AS
SELECT $millis * 1000000;

-- Seconds as nanoseconds.
CREATE PERFETTO FUNCTION time_from_s(
  -- A number of seconds.
  seconds LONG
) RETURNS LONG AS
SELECT $seconds * 1000000000;

-- Minutes as nanoseconds.
CREATE PERFETTO FUNCTION time_from_min(
  -- A number of minutes.
  minutes LONG
) RETURNS LONG AS
SELECT $minutes * 60000000000;

-- Hours as nanoseconds.
CREATE PERFETTO FUNCTION time_from_hours(
  -- A number of hours.
  hours LONG
) RETURNS LONG AS
SELECT $hours * 3600000000000;

-- Days as nanoseconds.
CREATE PERFETTO FUNCTION time_from_days(
  -- A number of days.
  days LONG
) RETURNS LONG AS
SELECT $days * 86400000000000;

-- Nanoseconds as they are, to make the unit plain.
CREATE PERFETTO FUNCTION time_to_ns(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos;

-- Nanoseconds as whole microseconds.
CREATE PERFETTO FUNCTION time_to_us(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 1000;

-- Nanoseconds as whole milliseconds.
CREATE PERFETTO FUNCTION time_to_ms(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 1000000;

-- Nanoseconds as whole seconds.
CREATE PERFETTO FUNCTION time_to_s(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 1000000000;

-- Nanoseconds as whole minutes.
CREATE PERFETTO FUNCTION time_to_min(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 60000000000;

-- Nanoseconds as whole hours.
CREATE PERFETTO FUNCTION time_to_hours(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 3600000000000;

-- Nanoseconds as whole days.
CREATE PERFETTO FUNCTION time_to_days(
  -- A ts or dur.
  nanos LONG
) RETURNS LONG AS
SELECT $nanos / 86400000000000;
