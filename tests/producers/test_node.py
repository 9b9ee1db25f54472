"""Profiles that Node writes now, against V8's own counts and the script's own positions."""

import json
import subprocess
from collections import Counter

import pytest
from shell import query

SCRIPT = """\
const until = ms => { for (const end = Date.now() + ms; Date.now() < end;) Math.sqrt(ms); };
const slow = {
  run() { until(240); },
};
const quick = {
  run() { until(60); },
};
function hoard() { return Array.from({length: 100000}, (_, i) => ({i})); }
slow.run();
quick.run();
globalThis.kept = hoard();
"""
RUNS = """SELECT line_number, total FROM cpu_profile_top_functions
          WHERE name = 'run' AND source_file GLOB '*/app.js' ORDER BY 1"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    (folder / "app.js").write_text(SCRIPT)
    options = ["--cpu-prof", "--cpu-prof-name=cpu", "--heap-prof", "--heap-prof-name=heap"]
    subprocess.run(["node", *options, "app.js"], cwd=folder, check=True)
    return folder


def test_cpu_profile(folder):
    profile = json.loads((folder / "cpu").read_text())
    frames = {node["id"]: node["callFrame"] for node in profile["nodes"]}
    by_function = Counter(tuple(frames[node].values()) for node in profile["samples"])
    ours = query(folder / "cpu", "SELECT self FROM cpu_profile_top_functions WHERE self")
    assert [count for (count,) in ours] == sorted(by_function.values(), reverse=True)
    [(slow_line, slow), (quick_line, quick)] = query(folder / "cpu", RUNS)
    assert (slow_line, quick_line) == (3, 6) and slow > quick
    [(cpu_pct,)] = query(folder / "cpu", "SELECT cpu_pct FROM cpu_profile_by_thread")
    assert 50 < cpu_pct <= 100
    assert query(folder / "cpu", "SELECT * FROM trace_warnings") == []


def test_heap_profile(folder):
    def size(node):
        return node["selfSize"] + sum(map(size, node["children"]))

    total = size(json.loads((folder / "heap").read_text())["head"])
    select = """SELECT extract_metadata('trace_type'), unit, total
                FROM cpu_profile_top_functions WHERE name = '(root)'"""
    assert query(folder / "heap", select) == [("heapprofile", "bytes", total)]
    assert query(folder / "heap", "SELECT * FROM trace_warnings") == []
