"""What Python's profilers save, against the pstats module."""

import cProfile
import json
import marshal
import profile
import pstats

import pytest
from shell import query
from traces.other_profiles import pstats_file

WARNINGS = "SELECT name, amount FROM trace_warnings ORDER BY 1"
FUNCTIONS = """SELECT name, source_file, line_number, calls, primitive_calls, self_dur, total_dur
               FROM pstats_function ORDER BY name"""


def key(table):
    return f"coalesce({table}.source_file, '~'), coalesce({table}.line_number, 0), {table}.name"


@pytest.mark.parametrize("version", [2, 3, 4])
def test_functions(version):
    assert query(pstats_file(version), FUNCTIONS) == [
        ("<len>", None, None, 2**33, 2**33, 250_000_000, 250_000_000),
        ("main", "app.py", 1, 1, 1, 500_000_000, 2_000_000_000),
        ("wälk", "app.py", 9, 5, 1, 1_250_000_000, 1_500_000_000),
    ]
    assert query(pstats_file(version), WARNINGS) == []


def work(n):
    return len(json.dumps(list(range(50)), indent=1)) if n < 2 else work(n - 1) + work(n - 2)


@pytest.mark.parametrize("module", [cProfile, profile])
def test_agrees_with_pstats(module, tmp_path):
    profiler, path = module.Profile(), tmp_path / "profile"
    profiler.runcall(work, 6)
    profiler.dump_stats(path)
    stats = pstats.Stats(str(path)).stats

    def ns(*seconds):
        return [pytest.approx(each * 1e9, abs=0.51) for each in seconds]

    select = f"""SELECT {key('f')}, primitive_calls, calls, self_dur, total_dur
                 FROM pstats_function f"""
    assert {row[:3]: row[3:] for row in query(path, select)} == {
        function: (*totals[:2], *ns(*totals[2:4])) for function, totals in stats.items()
    }
    select = f"""SELECT {key('a')}, {key('b')}, c.calls, c.primitive_calls, c.self_dur, c.total_dur
                 FROM pstats_call c JOIN pstats_function a ON a.id = caller_id
                 JOIN pstats_function b ON b.id = callee_id"""
    assert {row[:6]: row[6:] for row in query(path, select)} == {
        caller + callee: (*each[:2], *ns(*each[2:])) if module is cProfile else (each, *[None] * 3)
        for callee, totals in stats.items()
        for caller, each in totals[4].items()
    }
    assert query(path, "SELECT count(*) FROM stack_profile_callsite") == [(0,)]


def test_damage():
    assert len(query(pstats_file()[:-1], FUNCTIONS)) == 3
    assert query(pstats_file()[:-1] + b"?", WARNINGS) == [("trace_corrupt", 1)]
    assert ("profile_without_samples", 1) in query(marshal.dumps({}), WARNINGS)
    deep = marshal.dumps({("a", 1, "f"): None})[:-2] + b")\1" * 9999
    assert ("trace_corrupt", 1) in query(deep, WARNINGS)
    odd = marshal.dumps({("a", 1, "f"): (1, 1, 0.0, 0.0, {}), 5: 6})
    assert query(odd, WARNINGS) == [("profile_malformed_entry", 1)]
