"""System traces long enough for many chunks, and the holes in a CPU's events."""

import functools
import gzip
import zlib

import pytest
from shell import load, needs_posix, python, query, rows, save
from traces.ftrace import RUNNABLE, SLEEPING, bundle, compact_sched, mark, switch
from traces.proto import message, packet, trace

CPUS, BUNDLES, EVENTS = 3, 24, 300
EVERYTHING = """
    SELECT (SELECT sum(id * ts + dur * utid + cpu) FROM sched),
           (SELECT sum(id * (ts + dur + ifnull(waker_id, 0)) + unicode(state)) FROM thread_state),
           (SELECT sum(id * ts + dur + length(name)) FROM slice),
           (SELECT sum(id * (ts + utid + cpu + common_flags + arg_set_id)) FROM ftrace_event),
           (SELECT count(*) FROM trace_warnings)"""


def times(cpu, number):
    return range(number * EVENTS * 10 + cpu + 10, (number + 1) * EVENTS * 10 + 10, 10)


def text_at(ts):
    return "E|9" if ts // 10 % 2 == 0 else f"B|9|step {ts % 7001}"


@functools.cache
def bundles():
    return [
        bundle(
            cpu,
            *(mark(ts, 10 + cpu, text_at(ts)) for ts in times(cpu, number)),
            compact_sched_4=compact_sched(
                [(ts + 3, SLEEPING, 100 * cpu + 20 + ts % 97) for ts in times(cpu, number)],
                [(ts + 6, 20 + ts % 89, ts % 3 * 8) for ts in times(cpu, number)],
            ),
        )
        for number in range(BUNDLES)
        for cpu in range(CPUS)
    ]


def test_every_mark_keeps_its_time_thread_and_text():
    assert query(
        trace(*bundles()),
        """SELECT ts, tid, cpu, extract_arg(e.arg_set_id, 'buf')
           FROM ftrace_event e JOIN thread USING (utid) WHERE e.name = 'print' ORDER BY e.id""",
    ) == sorted(
        (ts, 10 + cpu, cpu, text_at(ts))
        for cpu in range(CPUS)
        for number in range(BUNDLES)
        for ts in times(cpu, number)
    )


def deflated(count):
    packets = bundles()
    return trace(
        *(
            packet(deflated_50=zlib.compress(trace(*packets[at : at + count])))
            for at in range(0, len(packets), count)
        )
    )


@pytest.mark.parametrize(
    "form",
    [lambda: gzip.compress(trace(*bundles()), 1), lambda: deflated(2), lambda: deflated(50)],
    ids=["gzip", "small compressed packets", "large compressed packets"],
)
def test_compression_changes_no_row(form):
    assert query(form(), EVERYTHING) == query(trace(*bundles()), EVERYTHING)


def test_a_blob_gives_the_same_rows():
    """Which events share an arg set depends on the strings' numbers, and a blob has no name."""
    values = EVERYTHING.replace("arg_set_id", "ifnull(extract_arg(arg_set_id, 'next_pid'), 0)")
    data = trace(*bundles())
    blob = f"SELECT perfetto_load(readfile('{save(data)}'));"
    assert rows(values, blob) == query(data, values)


@needs_posix
def test_a_pipe_and_one_core_give_the_same_rows(tmp_path):
    path = str(save(trace(*bundles())))
    lines = python(
        f"""
        import os
        def show(source):
            db = connect()
            db.execute("SELECT perfetto_load(?)", [source])
            print(db.execute({EVERYTHING!r}).fetchall())
            db.close()
        data, pipe = open({path!r}, "rb").read(), {str(tmp_path / "pipe")!r}
        os.mkfifo(pipe)
        threading.Thread(target=lambda: open(pipe, "wb", buffering=0).write(data)).start()
        show(pipe)
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        show({path!r})
        """
    )
    assert lines == [str(rows(EVERYTHING, load(trace(*bundles()))))] * 2


def test_a_cut_in_a_late_chunk_keeps_the_whole_packets():
    whole = "SELECT count(*) FROM ftrace_event"
    cut = trace(*bundles()[:60]) + trace(bundles()[60])[:1000]
    assert query(cut, whole) == query(trace(*bundles()[:60]), whole)
    assert query(cut, "SELECT name FROM trace_warnings") == [("trace_truncated",)]


@needs_posix
def test_a_stalled_pipe_can_be_interrupted(tmp_path):
    assert python(
        f"""
        import os
        pipe, db = {str(tmp_path / "pipe")!r}, connect(check_same_thread=False)
        os.mkfifo(pipe)
        done = threading.Event()
        def interrupt():
            while not done.wait(0.05):
                db.interrupt()
        threading.Thread(target=interrupt).start()
        try:
            db.execute("SELECT perfetto_load(?)", [pipe])
        except sqlite3.OperationalError as error:
            print("interrupted" in str(error))
        done.set()
        """
    ) == ["True"]


def test_no_thread_is_given_the_time_of_lost_events():
    data = trace(
        bundle(0, compact_sched_4=compact_sched([(10, RUNNABLE, 6), (20, SLEEPING, 7)])),
        bundle(
            0,
            compact_sched_4=compact_sched([(900, SLEEPING, 8), (950, SLEEPING, 6)]),
            lost_events_3=1,
            previous_bundle_end_timestamp_10=25,
        ),
    )
    assert query(data, "SELECT tid, ts, dur, end_state FROM sched JOIN thread USING (utid)") == [
        (7, 20, 5, None),
        (8, 900, 50, "S"),
        (6, 950, -1, None),
    ]
    assert query(
        data, "SELECT ts, dur, state FROM thread_state JOIN thread USING (utid) WHERE tid = 7"
    ) == [(20, 5, "Running"), (25, -1, None)]


def test_a_switch_before_every_cpu_has_data_is_still_an_event():
    data = trace(
        bundle(0, switch(10, 0, 7), switch(60, 7, 8), previous_bundle_end_timestamp_10=5),
        bundle(1, previous_bundle_end_timestamp_10=50),
    )
    assert query(data, "SELECT ts FROM ftrace_event") == [(10,), (60,)]
    assert query(data, "SELECT ts FROM sched") == [(60,)]


def test_pages_that_the_recorder_could_not_read_are_a_warning():
    errors = [message(status_2=status) for status in (9, 12, 5)]
    data = trace(bundle(0, switch(10, 0, 7), error_8=errors))
    assert query(data, "SELECT name, value FROM trace_warnings JOIN stats USING (name)") == [
        ("ftrace_page_unreadable", 2)
    ]
