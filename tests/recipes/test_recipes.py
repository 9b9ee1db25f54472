"""The packages, installed outside the checkout, and the recipes of docs/recipes.md against the real
tools. `make test-recipes` gives TOOLS, a conda-forge environment that has them."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from shell import ROOT, SQLITE3, query, run
from traces.samples import write_samples

TOOLS = Path(os.environ["TOOLS"]) / "bin"
# For Debian's Python, the build's backend comes from Debian's wheels.
PIP_OPTIONS = ["-q", "--no-index", "--find-links", "/usr/share/python-wheels"]
STARTUP = "[('com.example.app', 500000000)]\n"


def recipe(heading, language):
    section = (ROOT / "docs/recipes.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.S)[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere")
    write_samples(path)
    return path


@pytest.fixture(scope="module")
def call(folder):
    def output(*command):
        return subprocess.check_output(command, cwd=folder, text=True, timeout=1800)

    return output


@pytest.fixture(scope="module")
def wheel(folder, call):
    call(TOOLS / "pip", "wheel", *PIP_OPTIONS, "--no-build-isolation", ROOT)
    [path] = folder.glob("*.whl")
    call(TOOLS / "pip", "install", *PIP_OPTIONS, "--force-reinstall", path)
    return path


@pytest.fixture
def run_python(folder, call):
    def output(heading, python=TOOLS / "python"):
        (folder / "recipe.py").write_text(recipe(heading, "python"))
        return call(python, "recipe.py")

    return output


@pytest.mark.parametrize("source", ["wheel", "git", "sdist"])
def test_python_package(source, wheel, folder, call, run_python):
    call(sys.executable, "-m", "venv", source)
    package = wheel if source == "wheel" else f"git+file://{ROOT}"
    if source == "sdist":
        call(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--outdir", ".", ROOT)
        [package] = folder.glob("*.tar.gz")
    call(folder / source / "bin/pip", "install", *PIP_OPTIONS, package)
    assert run_python("Python", folder / source / "bin/python") == STARTUP


def test_a_python_that_cannot_load_extensions(wheel, call):
    code = "import perfetto_ext\ntry: perfetto_ext.load(object())\nexcept Exception as e: print(e)"
    assert "without support for SQLite extensions" in call(TOOLS / "python", "-c", code)


def test_pandas(wheel, run_python):
    assert re.search(r"storage +\d+", run_python("pandas"))


def test_dask(wheel, run_python):
    printed = run_python("Dask")
    assert re.findall(r"^(dump-\d.pftrace),", printed, re.M) == ["dump-1.pftrace", "dump-2.pftrace"]
    assert "0 failed" in printed


def test_datasette(wheel, folder, call):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "examples").symlink_to(ROOT / "examples")
    commands = recipe("Datasette", "sh").replace(" datasette ", " exec datasette ").strip()
    environment = {**os.environ, "PATH": f"{TOOLS}:{os.environ['PATH']}"}
    server = subprocess.Popen(["bash", "-c", f"{commands} -p {port}"], cwd=folder, env=environment)

    def get(path, **parameters):
        url = f"http://127.0.0.1:{port}/{path}?{urllib.parse.urlencode(parameters)}"
        for _ in range(300):
            try:
                return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
            except urllib.error.HTTPError as refusal:
                return refusal.read()
            except urllib.error.URLError:
                time.sleep(0.2)

    try:
        assert b"com.example.app" in get("views/startups")
        counted = get("views.json", sql="SELECT count(*) AS n FROM thread_slice", _shape="array")
        [(expected,)] = query(folder / "launch.pftrace", "SELECT count(*) FROM thread_slice")
        assert json.loads(counted) == [{"n": expected}]
        assert b"is locked" in get("views.json", sql="SELECT perfetto_load('boot.pftrace')")
    finally:
        server.terminate()
        server.wait()


def test_a_copy_opens_without_the_extension(folder, call):
    assert not run(recipe("Copying tables to a plain file", "sql"), folder=folder).stderr
    assert call(SQLITE3, "copy.db", "SELECT package FROM startups") == "com.example.app\n"


def test_node_package(folder, call):
    (folder / "package.json").write_text("{}")
    package = call("npm", "pack", "--silent", ROOT / "bindings/node").strip()
    [(version,)] = query(None, "SELECT perfetto_version()")
    assert package == f"perfetto-ext-{version}.tgz"
    call("npm", "install", "--silent", package, "better-sqlite3@12")
    batch = """db.exec("CREATE VIRTUAL TABLE temp.t USING perfetto_batch('dump-*', 'SELECT 1')");
               console.log(db.prepare("SELECT count(*) AS traces FROM t").get());"""
    printed = call("node", "-e", recipe("Node.js", "js") + batch)
    assert "dur: 500000000n" in printed and "traces: 2n" in printed


def test_node_package_from_git(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    subprocess.run(["npm", "install", "--silent", f"git+file://{ROOT}"], cwd=tmp_path, check=True)
    code = "require('perfetto-ext').getLoadablePath()"
    path = subprocess.check_output(["node", "-p", code], cwd=tmp_path, text=True).strip()
    version = json.loads((ROOT / "package.json").read_text())["version"]
    command = [SQLITE3, ":memory:", f".load {path}", "SELECT perfetto_version()"]
    assert subprocess.check_output(command, text=True) == f"{version}\n"
