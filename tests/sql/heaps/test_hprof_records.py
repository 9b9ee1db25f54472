"""The records of an .hprof file around its dumps. tests/producers has dumps of a real JVM."""

import struct

from shell import query
from traces.heap import Heap

HEADER_SIZE, RECORD_HEAD_SIZE = 31, 9


def dump_of(count):
    heap = Heap()
    heap.root(heap.array([heap.new("app.Item") for _ in range(count)]))
    return heap.hprof()


def test_each_dump_of_a_file_stands_alone():
    assert query(
        dump_of(2) + dump_of(5)[HEADER_SIZE:],
        """SELECT graph_sample_ts, sum(reachable) FROM heap_graph_object o
           JOIN heap_graph_class c ON c.id = type_id WHERE name = 'app.Item' GROUP BY 1""",
    ) == [(1234, 2), (1235, 5)]


def test_records_that_are_not_read_are_counted():
    cpu_samples = struct.pack(">BII", 13, 0, 8) + bytes(8)
    assert query(dump_of(1), "SELECT * FROM trace_warnings") == []
    assert query(dump_of(1) + cpu_samples, "SELECT name FROM trace_warnings") == [
        ("hprof_unread_records",)
    ]


def test_a_file_cut_between_segments_says_so():
    assert query(dump_of(1)[:-RECORD_HEAD_SIZE], "SELECT name FROM trace_warnings") == [
        ("trace_truncated",)
    ]


def test_two_files_of_the_same_millisecond_stay_apart(tmp_path):
    for count in 2, 5:
        (tmp_path / f"{count}.hprof").write_bytes(dump_of(count))
    assert query(tmp_path, "SELECT reachable_obj_count FROM android_heap_graph_stats") == [
        (3,),
        (6,),
    ]
