-- A coarse picture of many intervals: for each bucket of time, the kind that fills most of it.

-- The extent of each partition, and how many buckets cover it. The columns are the partition,
-- trace_min_ts, trace_max_ts, bucket_duration_ns and bucket_count.
CREATE PERFETTO MACRO _mipmap_bucket_metadata(
  -- Rows with ts, dur and the partition column.
  source TableOrSubquery,
  -- The partition column.
  part ColumnName,
  -- The length of a bucket.
  width Expr
) RETURNS TableOrSubquery AS (
  SELECT
    $part, min(ts) AS trace_min_ts, max(ts + dur) AS trace_max_ts, $width AS bucket_duration_ns,
    (max(ts + dur) - min(ts) + ($width) - 1) / ($width) AS bucket_count
  FROM $source
  GROUP BY 1
);

-- The buckets of each partition, from its first ts on: id, the partition, bucket_index, ts and dur.
CREATE PERFETTO MACRO _mipmap_buckets_table(
  -- Rows with ts, dur and the partition column.
  source TableOrSubquery,
  -- The partition column.
  part ColumnName,
  -- The length of a bucket.
  width Expr
) RETURNS TableOrSubquery AS (
  WITH RECURSIVE _steps(part, origin, total, position) AS (
    SELECT $part, trace_min_ts, bucket_count, 0 FROM _mipmap_bucket_metadata!($source, $part, $width)
    UNION ALL
    SELECT part, origin, total, position + 1 FROM _steps WHERE position + 1 < total
  )
  SELECT
    row_number() OVER (ORDER BY part, position) AS id, part AS $part, position AS bucket_index,
    cast_int!(origin + position * ($width)) AS ts, $width AS dur
  FROM _steps
);

-- Each run of buckets that the same kind of interval fills most, as one row: the partition, id (the
-- lowest of those intervals'), ts, dur and group_hash. At a tie the kind that starts first wins.
CREATE PERFETTO MACRO _mipmap_merged(
  -- Rows with id, ts, dur, the partition column and group_hash, which is their kind.
  source TableOrSubquery,
  -- The result of _mipmap_buckets_table.
  buckets TableOrSubquery,
  -- The partition column.
  part ColumnName,
  -- The length of a bucket.
  width Expr
) RETURNS TableOrSubquery AS (
  WITH
    _shares AS (
      SELECT
        b.$part AS part, b.bucket_index AS position, b.ts, s.group_hash AS kind, min(s.id) AS id,
        rank() OVER (PARTITION BY b.id ORDER BY sum(cut.dur) DESC, min(s.ts), s.group_hash) AS place
      FROM _interval_intersect!(($buckets, $source), ($part)) AS cut
      CROSS JOIN $buckets AS b ON b.id = cut.id_0
      CROSS JOIN $source AS s ON s.id = cut.id_1
      GROUP BY b.id, s.group_hash
    ),
    -- Within a run both counts grow together, so their difference names it.
    _winners AS (
      SELECT
        *,
        row_number() OVER (PARTITION BY part ORDER BY position)
          - row_number() OVER (PARTITION BY part, kind ORDER BY position) AS run
      FROM _shares
      WHERE place = 1
    )
  SELECT
    part AS $part, min(id) AS id, min(ts) AS ts,
    (1 + max(position) - min(position)) * ($width) AS dur, kind AS group_hash
  FROM _winners
  GROUP BY part, kind, run
  ORDER BY ts, 1
);
