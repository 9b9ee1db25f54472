"""Every kind of ftrace event, against the numbers, names and types that Perfetto publishes."""

from shell import query
from traces.ftrace import EVENTS, bundle, numbered_event
from traces.proto import field, trace


def sample(position, word):
    """A value for a field, and the type of its arg."""
    if word[0] == "$":
        return f"text{position}", "string"
    return (-position, "int") if word[0] == "-" else (position, "uint")


def test_every_field_of_every_event_is_an_arg_of_its_name_and_type():
    events, expected = [], []
    for kind, (number, words) in EVENTS.items():
        body = b""
        for position, word in enumerate(words, 1):
            if word != ".":
                value, value_type = sample(position, word)
                body += field(position, value)
                expected.append((kind, word.lstrip("-$"), value_type, value))
        expected += [] if words else [(kind, None, None, None)]
        events.append(numbered_event(number, 7, number, body))
    sql = """SELECT name, key, value_type, coalesce(int_value, string_value)
             FROM ftrace_event LEFT JOIN args USING (arg_set_id)"""
    assert set(query(trace(bundle(0, *events)), sql)) == set(expected)
