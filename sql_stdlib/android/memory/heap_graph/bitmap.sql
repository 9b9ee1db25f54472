-- The bitmaps of a Java heap dump.

-- Android numbers a bitmap pid * 10^7 + storage * 10^6 + a counter.
CREATE PERFETTO MACRO _bitmap_pid(number Expr) RETURNS Expr AS ($number / 10000000);

CREATE PERFETTO MACRO _bitmap_storage(number Expr) RETURNS Expr AS
CASE $number / 1000000 % 10
  WHEN 0 THEN 'wrapped_pixel_ref' WHEN 1 THEN 'heap' WHEN 2 THEN 'ashmem' WHEN 3 THEN 'hardware'
END;

CREATE PERFETTO MACRO _bitmap_field(field Expr) RETURNS Expr AS
(
  SELECT _value
  FROM heap_graph_primitive
  WHERE field_set_id = contents.field_set_id AND +field_name = 'android.graphics.Bitmap.' || $field
);

-- Each android.graphics.Bitmap, with what its fields tell. A field that the dump lacks is NULL.
CREATE PERFETTO TABLE heap_graph_bitmaps(
  -- The Bitmap object.
  object_id JOINID(heap_graph_object.id),
  -- The process that was dumped.
  upid JOINID(process.upid),
  -- When it was dumped.
  graph_sample_ts TIMESTAMP,
  -- Its width in pixels.
  width LONG,
  -- Its height in pixels.
  height LONG,
  -- The dots per inch that it is meant for.
  density LONG,
  -- The number that Android gave it.
  bitmap_id LONG,
  -- The pid that created it, from that number.
  bitmap_pid LONG,
  -- Where its pixels are: 'heap', 'ashmem', 'hardware' or 'wrapped_pixel_ref'.
  bitmap_storage_type STRING,
  -- If it came in a parcel, the number of the bitmap that was sent.
  source_id LONG,
  -- The pid that created that one.
  source_pid LONG,
  -- Where that one's pixels were.
  source_storage_type STRING,
  -- The process that had source_pid at the time of the dump.
  source_upid JOINID(process.upid),
  -- That process's name.
  source_process_name STRING,
  -- The object's bytes on the Java heap.
  self_size LONG,
  -- The native bytes that are registered to it: usually its pixels.
  native_size LONG,
  -- Whether a GC root leads to it.
  reachable BOOL
) AS
WITH
  bitmap AS MATERIALIZED (
    SELECT
      object.*,
      _bitmap_field!('mWidth') AS width,
      _bitmap_field!('mHeight') AS height,
      _bitmap_field!('mDensity') AS density,
      _bitmap_field!('mId') AS own,
      nullif(_bitmap_field!('mSourceId'), -1) AS sent
    FROM heap_graph_object AS object
    LEFT JOIN heap_graph_object_data AS contents ON contents.id = object.object_data_id
    WHERE object.type_id IN (
      SELECT id FROM heap_graph_class WHERE 'android.graphics.Bitmap' IN (name, deobfuscated_name)
    )
  )
SELECT
  b.id, b.upid, b.graph_sample_ts, b.width, b.height, b.density,
  b.own, _bitmap_pid!(b.own), _bitmap_storage!(b.own),
  b.sent, _bitmap_pid!(b.sent), _bitmap_storage!(b.sent), sender.upid, sender.name,
  b.self_size, b.native_size, b.reachable
FROM bitmap AS b
LEFT JOIN process AS sender ON sender.upid = (
  SELECT max(alive.upid)
  FROM process AS alive
  WHERE alive.pid = _bitmap_pid!(b.sent)
    AND (alive.start_ts > b.graph_sample_ts) IS NOT TRUE
    AND (alive.end_ts < b.graph_sample_ts) IS NOT TRUE
)
ORDER BY b.id;
