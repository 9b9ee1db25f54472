"""Trace-event JSON from the tools that write it, against what those tools say themselves."""

import json
import shutil
import subprocess

import pytest
from shell import query

WARNINGS = "SELECT name FROM trace_warnings"


def tool(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not installed")


def test_clang_agrees_with_its_own_totals(tmp_path):
    """Clang adds up each name's time, leaving out an event inside another of that name."""
    (tmp_path / "a.c").write_text("#include <stdio.h>\nint f(int n) { return printf(\"%d\", n); }")
    options = ["-O1", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.c"]
    subprocess.run([tool("clang", "clang-14", "clang-19"), *options], cwd=tmp_path, check=True)
    found = query(
        tmp_path / "a.json",
        """SELECT total.name, total.dur, extract_arg(total.arg_set_id, 'args.count'), sum(s.dur),
                  count(*)
           FROM slice AS total JOIN slice AS s ON 'Total ' || s.name = total.name
           WHERE s.name IN ('ExecuteCompiler', 'Frontend', 'Backend', 'Source')
             AND NOT EXISTS (SELECT 1 FROM ancestor_slice(s.id) AS a WHERE a.name = s.name)
           GROUP BY 1""",
    )
    assert len(found) == 4
    for name, its_dur, its_count, our_dur, our_count in found:
        assert our_count == its_count, name
        assert our_dur == pytest.approx(its_dur, abs=1000 * (its_count + 1)), name
    assert query(tmp_path / "a.json", WARNINGS) == []


def test_node_agrees_with_its_own_timers(tmp_path):
    program = """
        const fs = require('fs');
        console.time('outer'); console.time('other');
        for (let i = 0; i < 5; i++) { fs.statSync('.'); console.count('turns'); }
        setTimeout(() => console.timeEnd('outer'), 20);
        setTimeout(() => console.timeEnd('other'), 40);"""
    options = ["--trace-event-categories", "node.console,node.fs.sync,v8", "-e", program]
    printed = subprocess.run(
        [tool("node"), *options], cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout
    recording = tmp_path / "node_trace.1.log"
    written = json.loads(recording.read_text())["traceEvents"]
    for name in ("time::outer", "time::other"):
        start, end = (e["ts"] for e in written if e["name"] == name)
        assert query(recording, f"SELECT dur FROM slice WHERE name = '{name}'") == [
            ((end - start) * 1000,)
        ]
    assert query(recording, "SELECT count(*) FROM slice WHERE name = 'fs.sync.stat'") == [(5,)]
    assert query(recording, "SELECT max(value) FROM counter") == [(printed.count("turns"),)]
    assert query(recording, WARNINGS) == []


def test_tsc_agrees_with_its_own_diagnostics(tmp_path):
    (tmp_path / "a.ts").write_text("export const n: number = [1, 2].length;")
    options = ["--generateTrace", ".", "--listFiles", "--lib", "es2015", "--skipLibCheck", "a.ts"]
    files = subprocess.run(
        [tool("tsc"), *options], cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout.split()
    recording = tmp_path / "trace.json"
    assert query(
        recording,
        """SELECT count(*) FROM slice AS p, descendant_slice(p.id) AS s
           WHERE p.name = 'createProgram' AND s.name = 'createSourceFile' AND s.dur >= 0""",
    ) == [(len(files),)]
    assert query(recording, WARNINGS) == []
