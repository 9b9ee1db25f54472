"""Protobuf messages, written with each field's name and number in one keyword.

    trace(message(timestamp_8=100, track_event_11=message(type_9=1, name_23="work")))

An int is a varint, a float a double, a str or bytes is length-delimited, a list repeats the field
and None leaves it out. Messages are bytes, so `+` merges them.
"""

import struct
from dataclasses import dataclass


@dataclass
class Fixed:
    """A fixed-width number, in one of struct's formats: Fixed("f", 1.5), Fixed("Q", 7)."""

    format: str
    value: float


def varint(number):
    number %= 1 << 64
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def packed(numbers):
    return b"".join(map(varint, numbers))


def field(number, value):
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        value = Fixed("d", value)
    if isinstance(value, Fixed):
        data = struct.pack("<" + value.format, value.value)
        return varint(number << 3 | (1 if len(data) == 8 else 5)) + data
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message(**fields):
    return b"".join(field(int(key.rpartition("_")[2]), value) for key, value in fields.items())


def packet(ts=None, sequence=1, **fields):
    """A TracePacket."""
    return message(timestamp_8=ts, trusted_packet_sequence_id_10=sequence, **fields)


def trace(*packets):
    return field(1, list(packets))
