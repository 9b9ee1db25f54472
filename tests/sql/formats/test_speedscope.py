"""speedscope's JSON."""

import json

from shell import query
from traces.other_profiles import evented, sampled, speedscope
from traces.sample_formats import profiles

WARNINGS = "SELECT name, amount FROM trace_warnings ORDER BY 1"
TOP = "SELECT measure, name, self, total FROM cpu_profile_top_functions ORDER BY 1, 2"
SLICES = "SELECT name, ts, dur, depth FROM slice ORDER BY ts, depth"


def test_totals():
    assert query(profiles(), TOP) == [
        ("ui", "main", 2.5e6, 6e6),
        ("ui", "parse", 3.5e6, 3.5e6),
        ("worker", "main", 20e6, 60e6),
        ("worker", "parse", 10e6, 40e6),
        ("worker", "read", 30e6, 30e6),
    ]
    select = "SELECT DISTINCT source_file, line_number FROM cpu_profile_top_functions"
    assert query(profiles(), select + " WHERE name = 'parse'") == [("app.py", 7)]
    assert query(profiles(), WARNINGS) == []


def test_evented_profiles_in_time_are_slices():
    assert query(profiles(), SLICES) == [
        ("main", 0, 6_000_000, 0),
        ("parse", 1_000_000, 2_500_000, 1),
        ("parse", 4_000_000, 1_000_000, 1),
    ]
    assert query(profiles(), "SELECT name FROM track") == [("ui",)]


def test_other_units():
    trace = speedscope(
        ["a", "b"],
        evented("heap", "bytes", ("O", 0, 0), ("O", 1, 8), ("C", 1, 24), ("C", 0, 24)),
        sampled(None, "none", ([1], 1.5)),
    )
    assert query(trace, TOP) == [
        ("heap", "a", 8, 24),
        ("heap", "b", 16, 16),
        ("profile 1", "b", 1.5, 1.5),
    ]
    units = query(trace, "SELECT sample_type_unit FROM aggregate_profile")
    assert units == [("bytes",), ("count",)]
    assert query(trace, SLICES) == []


def test_profiles_of_one_name_stay_apart():
    trace = speedscope(["a"], *(sampled("pool", "none", ([0], n)) for n in (1, 2)))
    assert sorted(row[2] for row in query(trace, TOP)) == [1, 2]


def test_frames_after_a_long_profile():
    file = {"profiles": [sampled("t", "none", *[([0], 1)] * 20000)]}
    trace = json.dumps({**file, "shared": {"frames": [{"name": "a"}]}})
    assert query(trace, TOP) == [("t", "a", 20000, 20000)]


def test_bad_events_are_counted():
    events = [("C", 1, 0), ("O", 0, 0), ("O", 1, 5), ("X", 0, 6), ("C", 0, 9), ("O", 7, 8)]
    trace = speedscope(["a", "b"], evented("t", "nanoseconds", *events))
    assert query(trace, SLICES) == [("a", 0, 9, 0), ("b", 5, 4, 1), ("[unknown]", 9, -1, 0)]
    assert query(trace, WARNINGS) == [("profile_malformed_entry", 6)]


def test_trace_events_are_not_taken_for_it():
    trace = json.dumps({"traceEvents": [{"ph": "X", "ts": 1, "dur": 1, "name": "speedscope"}]})
    assert query(trace, "SELECT extract_metadata('trace_type')") == [("json",)]
