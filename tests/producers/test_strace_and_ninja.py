"""strace's output and Ninja's log, against what those tools say themselves."""

import shutil
import subprocess

import pytest
from shell import query


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_strace_agrees_with_its_own_summary(tmp_path):
    command = ["strace", "-f", "-ttt", "-T", "-C", "-U", "name,calls,errors", "-o", "calls"]
    if subprocess.run([*command, "sh", "-c", "ls / | wc -l"], cwd=tmp_path).returncode:
        pytest.skip("strace may not trace here")
    summary = (tmp_path / "calls").read_text().split("\n-----")[1].splitlines()[1:]
    counted = sorted((name, *map(int, (*n, 0)[:2])) for name, *n in map(str.split, summary))
    assert counted == query(
        tmp_path / "calls",
        """SELECT name, count(*), count(extract_arg(arg_set_id, 'errno')) FROM slice
           WHERE category = 'strace' AND name != 'exit_group' GROUP BY 1 ORDER BY 1""",
    )
    assert query(tmp_path / "calls", "SELECT count(parent_upid) FROM process") == [(2,)]


@pytest.mark.skipif(not shutil.which("ninja"), reason="ninja is not installed")
def test_ninja_agrees_with_its_own_progress(tmp_path):
    rules = "rule r\n command = touch $out\nbuild a b: r\nbuild c: r\nbuild d: r a c\n"
    (tmp_path / "build.ninja").write_text(rules)
    printed = subprocess.run(["ninja"], cwd=tmp_path, check=True, capture_output=True, text=True)
    ran = sorted((line.split("touch ")[1],) for line in printed.stdout.splitlines())
    assert query(tmp_path / ".ninja_log", "SELECT name FROM slice ORDER BY 1") == ran
