"""The targets under test, their packages in dist/, and how their programs run here."""

import json
import os
import subprocess

import pytest
from shell import ROOT, TIMEOUT_S

TARGETS = os.environ["TARGETS"].split()
RUNNABLE = [target for target in TARGETS if not target.startswith("macos")]
DIST = ROOT / "dist"
HOSTS = ROOT / "build/release-tools/hosts"
SAMPLES = ROOT / "build/samples"
VERSION = json.loads((ROOT / "bindings/node/package.json").read_text())["version"]


def each(*families):
    """Runs a test for each target of those families, or of all."""
    chosen = [target for target in TARGETS if target.startswith(families or "")]
    return pytest.mark.parametrize("target", chosen)


def extension_name(target):
    return "perfetto_ext." + {"macos": "dylib", "windows": "dll"}.get(target.split("-")[0], "so")


def program_name(target, name="perfetto-sql"):
    return name + ".exe" * target.startswith("windows")


def call(*command, stdin="", **options):
    done = subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=TIMEOUT_S, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_on(target, *command):
    return call(HOSTS / target / "run", *command)


def shell_on(target, extension, statements):
    script = f'.load "{extension}"\n{statements}\n'
    return call(HOSTS / target / "sqlite3", "-batch", "-bail", ":memory:", stdin=script)
