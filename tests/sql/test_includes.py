"""tools/check_includes.py, on small trees."""

import subprocess
import sys

import pytest
from shell import ROOT


def faults(folder, includes):
    for file, header in includes:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "tools/check_includes.py", *(file for file, _ in includes)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == bool(done.stdout), done.stderr
    return done.stdout


def test_downward_includes_pass(tmp_path):
    assert not faults(tmp_path, [("ext/a.c", "store/b.h"), ("parsers/x/a.c", "parsers/load/b.h")])


@pytest.mark.parametrize(
    "includes, fault",
    [
        ([("store/a.c", "ext/b.h")], "store/a.c may not include ext/b.h"),
        ([("parsers/x/a.c", "parsers/y/b.h")], "may not include"),
        ([("functions/a.c", "parsers/input/b.h")], "may not include"),
        ([("ext/a.c", "ext/b.h"), ("ext/b.c", "ext/a.h")], "a circle"),
        ([("ext/x/a.c", "ext/y/b.h"), ("ext/y/c.c", "ext/x/d.h")], "a circle"),
    ],
)
def test_faults(tmp_path, includes, fault):
    assert fault in faults(tmp_path, includes)
