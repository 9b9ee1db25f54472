-- Network traffic by app, from the android.network_packets data source.

-- Each packet, or bundle of like packets.
CREATE PERFETTO VIEW android_network_packets(
  -- Its slice.
  id LONG,
  -- When the first packet passed.
  ts TIMESTAMP,
  -- The time from then until the last.
  dur DURATION,
  -- The interface and the direction.
  track_name STRING,
  -- The app.
  package_name STRING,
  -- The interface.
  iface STRING,
  -- Received or Transmitted.
  direction STRING,
  -- The number of packets.
  packet_count LONG,
  -- Their bytes.
  packet_length LONG,
  -- Their protocol, such as IPPROTO_TCP.
  packet_transport STRING,
  -- Their TCP flags, as letters.
  packet_tcp_flags STRING,
  -- The socket's tag, in hex.
  socket_tag STRING,
  -- The socket's owner.
  socket_uid LONG,
  -- The port on the device.
  local_port LONG,
  -- The port on its peer.
  remote_port LONG,
  -- Their ICMP type.
  packet_icmp_type LONG,
  -- Their ICMP code.
  packet_icmp_code LONG,
  -- Their TCP flags, as a number.
  packet_tcp_flags_int LONG,
  -- The socket's tag, as a number.
  socket_tag_int LONG
) AS
SELECT
  s.id, s.ts, s.dur, s.category, s.name, p.iface, p.direction, p.packet_count, p.packet_length,
  p.packet_transport, p.packet_tcp_flags_str, p.socket_tag_str, p.socket_uid, p.local_port,
  p.remote_port, p.packet_icmp_type, p.packet_icmp_code, p.packet_tcp_flags, p.socket_tag
FROM _android_network_packets AS p
JOIN slice AS s ON s.id = p.id;

-- The rows of $src with _idle, the time since the partition's earlier traffic ended, and _burst,
-- which goes up by one wherever that is more than $timeout.
CREATE PERFETTO MACRO _network_bursts(src TableOrSubquery, keys ColumnNameList, timeout Expr)
RETURNS TableOrSubquery AS (
  WITH
    _traffic AS (
      SELECT *, ts - max(ts + dur) OVER _earlier AS _idle
      FROM $src
      WINDOW _earlier AS (
        PARTITION BY _list!($keys) ORDER BY ts ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW
      )
    )
  SELECT
    *,
    count(*) FILTER (WHERE _idle > $timeout) OVER (PARTITION BY _list!($keys) ORDER BY ts) AS _burst
  FROM _traffic
);

-- When a radio was kept up by traffic. The columns are the partition columns, ts, dur, packet_count
-- and packet_length.
CREATE PERFETTO MACRO android_network_uptime_spans(
  -- Rows with ts, dur, packet_count, packet_length and the partition columns.
  src TableOrSubquery,
  -- The columns that tell radios apart, such as (iface).
  partition_columns ColumnNameList,
  -- How long a radio stays up after a packet, in nanoseconds.
  timeout Expr
) RETURNS TableOrSubquery AS (
  SELECT
    _list!($partition_columns),
    min(ts) AS ts,
    $timeout + max(ts + dur) - min(ts) AS dur,
    sum(packet_count) AS packet_count,
    sum(packet_length) AS packet_length
  FROM _network_bursts!($src, $partition_columns, $timeout)
  GROUP BY _list!($partition_columns), _burst
);

-- By how much each row lengthened the time that a radio was up. Rows that overlap share their time
-- by their numbers of packets. The columns are id and uptime_cost.
CREATE PERFETTO MACRO android_network_uptime_cost(
  -- Rows with id, ts, dur, packet_count and the partition columns.
  src TableOrSubquery,
  -- The columns that tell radios apart, such as (iface).
  partition_columns ColumnNameList,
  -- How long a radio stays up after a packet, in nanoseconds.
  timeout Expr
) RETURNS TableOrSubquery AS (
  SELECT
    id,
    CASE WHEN _idle < 0 THEN 0 WHEN _idle < $timeout THEN _idle ELSE $timeout END
      + packet_count * (max(ts + dur) OVER _together - min(ts) OVER _together)
        / sum(packet_count) OVER _together AS uptime_cost
  FROM _network_bursts!($src, $partition_columns, 0)
  WINDOW _together AS (PARTITION BY _list!($partition_columns), _burst)
);
