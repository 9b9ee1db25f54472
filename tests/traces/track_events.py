"""Packets of the Perfetto SDK: track descriptors, track events and what they refer to."""

from traces.proto import message, packet

BEGIN, END, INSTANT, COUNTER, STATE = 1, 2, 3, 4, 5
REALTIME, MONOTONIC, BOOTTIME = 1, 3, 6


def track(uuid, name=None, parent=None, sequence=1, **fields):
    descriptor = message(uuid_1=uuid, name_2=name, parent_uuid_5=parent, **fields)
    return packet(0, sequence, track_descriptor_60=descriptor)


def process(uuid, pid, name=None, **fields):
    return track(uuid, process_3=message(pid_1=pid, process_name_6=name), **fields)


def thread(uuid, pid, tid, name=None, **fields):
    return track(uuid, thread_4=message(pid_1=pid, tid_2=tid, thread_name_5=name), **fields)


def counter_track(uuid, name=None, parent=None, **fields):
    return track(uuid, name, parent, counter_8=message(**fields))


def event(ts, kind, uuid=None, name=None, sequence=1, **fields):
    body = message(type_9=kind, track_uuid_11=uuid, name_23=name, **fields)
    return packet(ts, sequence, track_event_11=body)


def legacy(ts, phase, name=None, event_fields=None, **fields):
    """An event with one of the phases of Chrome's JSON format."""
    body = message(phase_2=ord(phase), **fields)
    return event(ts, None, None, name, legacy_event_6=body, **(event_fields or {}))


def cleared(sequence=1, **fields):
    """The packet that starts a sequence's incremental state afresh."""
    return packet(None, sequence, sequence_flags_13=1, **fields)


def writer(pid, tid, sequence=1, **fields):
    """Makes a thread the owner of the sequence's events that name no track."""
    return cleared(sequence, thread_descriptor_44=message(pid_1=pid, tid_2=tid, **fields))


def interned(*texts):
    """The entries of one field of InternedData, with ids from 1."""
    return [message(iid_1=iid, text_2=text) for iid, text in enumerate(texts, 1)]


def annotation(name, value):
    """A debug annotation for a Python value. An array's items have no name."""
    if isinstance(value, dict):
        return message(name_10=name, entries_11=[annotation(*item) for item in value.items()])
    if isinstance(value, list):
        return message(name_10=name, items_12=[annotation(None, item) for item in value])
    kind = {bool: "bool_2", int: "int_4", float: "double_5", str: "string_6"}[type(value)]
    return message(name_10=name, **{kind: value})


def annotations(**values):
    return [annotation(*item) for item in values.items()]


def clock(clock_id, value, **fields):
    return message(clock_id_1=clock_id, timestamp_2=value, **fields)


def snapshot(*clocks, sequence=1, primary=None):
    body = message(clocks_1=list(clocks), primary_trace_clock_2=primary)
    return packet(None, sequence, clock_snapshot_6=body)
