"""A recording of a real JVM, against `jfr print` and `jfr summary`."""

import json
import re
import shutil
import subprocess
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from shell import query

pytestmark = pytest.mark.skipif(not shutil.which("jfr"), reason="no JDK is installed")

STACKS = """
WITH RECURSIVE up(id, callsite, text) AS (
  SELECT id, callsite_id, '' FROM stack_sample
  UNION ALL
  SELECT up.id, c.parent_id,
         text || substr(f.name, 1, instr(f.name, '(')) || coalesce(s.line_number, '') || ' '
  FROM up JOIN stack_profile_callsite c ON c.id = up.callsite
  JOIN stack_profile_frame f ON f.id = c.frame_id
  LEFT JOIN stack_profile_symbol s USING (symbol_set_id)
)
SELECT timebase, tid, t.name, trim(text), weight, ts
FROM up JOIN _sample USING (id) JOIN thread t USING (utid) WHERE callsite IS NULL"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("jfr") / "flight.jfr"
    subprocess.run(["java", Path(__file__).parent / "programs" / "Flight.java", path], check=True)
    return path


@pytest.fixture(scope="module")
def events(recording):
    text = subprocess.check_output(["jfr", "print", "--json", "--stack-depth", "99", recording])
    return [(event["type"], event["values"]) for event in json.loads(text)["recording"]["events"]]


def test_counts(recording):
    summary = subprocess.check_output(["jfr", "summary", recording], text=True)
    assert int(re.search(r"Chunks: (\d+)", summary)[1]) > 1
    lines = re.findall(r"^ (\S+) +([1-9]\d*) +\d+$", summary, re.M)
    own = ("jdk.checkpoint", "jdk.metadata")
    select = """SELECT timebase, count(*) FROM _sample GROUP BY 1
                UNION ALL SELECT name, count(*) FROM slice GROUP BY 1"""
    ours = dict(query(recording, select))
    assert ours == {name: int(count) for name, count in lines if name.lower() not in own}
    assert ours["jdk.ExecutionSample"] and ours["jdk.ObjectAllocationSample"]
    assert query(recording, "SELECT name FROM trace_warnings") == []


def test_samples(recording, events):
    def frame(each):
        method, line = each["method"], each["lineNumber"]
        owner = method["type"]["name"].replace("/", ".")
        return f"{owner}.{method['name']}({line if line > 0 else ''}"

    theirs, times = Counter(), []
    for kind, values in events:
        if "Sample" in kind or "TLAB" in kind:
            thread = values.get("sampledThread") or values["eventThread"]
            stack = " ".join(map(frame, (values["stackTrace"] or {"frames": []})["frames"]))
            weight = values.get("weight", values.get("tlabSize"))
            theirs[kind, thread["osThreadId"], thread["javaName"], stack, weight] += 1
            times.append(datetime.fromisoformat(values["startTime"]).timestamp())
    ours = query(recording, STACKS)
    assert Counter(row[:-1] for row in ours) == theirs
    # `jfr` times every chunk by the first one's clock.
    assert sorted(row[-1] / 1e9 for row in ours) == pytest.approx(sorted(times), abs=0.05, rel=0)


def test_fields(recording, events):
    select = """SELECT extract_arg(arg_set_id, 'cause'), extract_arg(arg_set_id, 'sumOfPauses'), dur
                FROM slice WHERE name = 'jdk.GarbageCollection' ORDER BY ts DESC LIMIT 1"""
    collections = [values for kind, values in events if kind == "jdk.GarbageCollection"]
    last = max(collections, key=lambda values: values["gcId"])
    seconds = [float(last[key][2:-1]) for key in ("sumOfPauses", "duration")]
    spans = [pytest.approx(each * 1e9, abs=2) for each in seconds]
    assert query(recording, select) == [("System.gc()", *spans)]
    select = """SELECT thread_name, extract_arg(arg_set_id, 'item'),
                       extract_arg(arg_set_id, 'change')
                FROM thread_slice WHERE name = 'Flight$Order'"""
    assert query(recording, select) == [("main", "café", -3)]
