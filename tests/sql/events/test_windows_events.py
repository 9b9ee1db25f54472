"""The events of the Windows kernel (ETW) in Chrome's traces."""

from event_queries import args_of, slices
from shell import query
from traces.proto import message, packet, trace

READY, WAITING = 1, 5
READ_FILE, SET_INFORMATION, DISK_WRITE = 67, 69, 11


def event(ts, tid=None, **body):
    return message(timestamp_1=ts, thread_id_5=tid, **body)


def bundle(*events, cpu=0):
    return trace(packet(etw_events_95=message(cpu_1=cpu, event_2=list(events))))


def switch(ts, old, new, state=READY, reason=None):
    """The state and the priority, 8, are zigzag numbers."""
    body = message(new_1=new, old_2=old, priority_3=16, state_13=2 * state, reason_11=reason)
    return event(ts, c_switch_2=body)


def test_switches_and_wakeups_give_sched_rows_and_thread_states():
    page_in = 2
    data = bundle(
        switch(10, 0, 7),
        switch(30, 7, 8, WAITING, page_in),
        event(40, 8, ready_thread_3=message(t_thread_id_1=7)),
        switch(50, 8, 7),
        cpu=3,
    )
    sql = "SELECT ts, dur, cpu, tid, end_state, priority FROM sched JOIN thread USING (utid)"
    assert query(data, f"{sql} WHERE dur > 0") == [
        (10, 20, 3, 7, "Waiting", 8),
        (30, 20, 3, 8, "Ready", 8),
    ]
    sql = "SELECT ts, state, io_wait, blocked_function FROM thread_state JOIN thread USING (utid)"
    assert query(data, f"{sql} WHERE tid = 7") == [
        (10, "Running", None, None),
        (30, "Waiting", 1, "PageIn"),
        (40, "R", None, None),
        (50, "Running", None, None),
    ]


def test_a_thread_whose_id_is_left_out_is_not_the_idle_one():
    data = bundle(switch(10, 7, None), switch(20, None, 7))
    sql = "SELECT name, dur FROM sched JOIN thread USING (utid) WHERE ts = 10"
    assert query(data, sql) == [("Anonymized Process", 10)]


def test_page_counts():
    data = bundle(event(10, mem_info_6=message(free_3=5, standby_7=[6, 7], commit_13=8)))
    sql = "SELECT name, value FROM counter JOIN counter_track t ON t.id = track_id WHERE value"
    assert dict(query(data, sql)) == {
        "Free Page Count": 5,
        "Standby Pri-0 Page Count": 6,
        "Standby Pri-1 Page Count": 7,
        "Commit Page Count": 8,
    }


def read(ts, tid, irp):
    return event(ts, tid, read_write_10=message(irp_2=irp, io_size_6=4096, opcode_8=READ_FILE))


def end(ts, tid, irp):
    return event(ts, tid, op_end_12=message(irp_1=irp, nt_status_3=0))


def test_a_request_may_end_on_another_thread():
    data = bundle(read(10, 7, 1), read(20, 7, 2), end(30, 9, 1), end(50, 7, 2))
    sql = "SELECT ts, dur, name, tid FROM thread_slice ORDER BY ts"
    assert query(data, sql) == [(10, 20, "ReadFile", 7), (20, 30, "ReadFile", 7)]


def test_a_request_without_its_start_or_its_end_says_so():
    data = bundle(read(10, 7, 1), read(20, 7, 1), end(30, 7, 1), end(40, 7, 2), read(50, 7, 3))
    sql = "SELECT ts, dur, extract_arg(arg_set_id, 'Missing Event') FROM slice ORDER BY ts"
    assert query(data, sql) == [(10, 0, "End"), (20, 10, None), (40, 0, "Start"), (50, 0, "End")]


def test_the_class_of_information_names_its_number():
    body = message(extra_info_4=512, info_class_6=20, opcode_7=SET_INFORMATION)
    data = bundle(event(10, 7, file_io_info_9=body))
    assert slices(data) == [(10, 0, "SetInformation")]
    assert args_of(data) == {"File Size": 512, "Info Class": "FileEndOfFileInformation"}


def test_disk_requests():
    data = bundle(event(10, 7, disk_io_15=message(size_3=512, opcode_9=DISK_WRITE)))
    assert slices(data) == [(10, 0, "DiskWrite")]
    assert args_of(data) == {"Transfer Size": 512}


def test_events_that_are_not_read_are_warned_of():
    events = read(5, 7, 1), event(10, stack_walk_13=b""), event(None), switch(20, 1, 2)
    data = bundle(*events, cpu=None)
    assert dict(query(data, "SELECT name, amount FROM trace_warnings")) == {
        "packet_part_not_understood:etw_events": 1,
        "etw_event_errors": 2,
    }
