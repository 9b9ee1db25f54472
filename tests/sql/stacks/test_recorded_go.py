"""Profiles that Go wrote, against what `go tool pprof -top` said of them."""

import re

import pytest
from shell import ROOT, query

GO = ROOT / "tests" / "recorded" / "go"
AMOUNT = r" *(-?\d+)\w* +(\S+)% +"
LINE = re.compile(rf"^{AMOUNT}\S+% {AMOUNT}(.*?)(?: \(\S*inline\))?$", re.M)


def reported(name):
    """Each function's flat and cumulative amounts, and their shares, which have no sign."""
    return {row[4]: tuple(map(float, row[:4])) for row in LINE.findall((GO / name).read_text())}


@pytest.mark.parametrize("name, measure", [("cpu", "cpu"), ("diff", "inuse_space")])
def test_top_functions(name, measure):
    ours = query(
        GO / f"{name}.pb.gz",
        f"""SELECT name, self, abs(self_pct), total, abs(total_pct)
            FROM cpu_profile_top_functions WHERE measure = '{measure}'""",
    )
    theirs = reported(f"{name}.txt")
    assert len(theirs) > 5 and {row[0] for row in ours} == set(theirs)
    for function, *numbers in ours:
        assert numbers == pytest.approx(theirs[function], abs=0.06), function
    assert query(GO / f"{name}.pb.gz", "SELECT * FROM trace_warnings") == []


def test_labels():
    select = """SELECT sum(value) FROM aggregate_sample
                WHERE aggregate_profile_id = 1 AND extract_arg(arg_set_id, 'route') = '/deep'"""
    assert query(GO / "cpu.pb.gz", select) == [(reported("cpu_deep.txt")["main.main"][2],)]
