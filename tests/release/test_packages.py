"""Each package of dist/ is installed elsewhere, and answers a query if it can run here."""

import json
import os
import shutil
import sys
import tarfile

from shell import ROOT
from targets import (
    DIST,
    HOSTS,
    RUNNABLE,
    SAMPLES,
    VERSION,
    call,
    each,
    extension_name,
    program_name,
    run_on,
    shell_on,
)

TRACE = SAMPLES / "launch.pftrace"
SELECT = "SELECT package FROM android_startups"
WHEEL_TAGS = {
    "linux": "manylinux_2_28_{cpu}",
    "musl": "musllinux_1_2_{cpu}",
    "macos": "macosx_11_0_{apple_cpu}",
    "windows": "win_amd64",
}


def check_extension(target, folder):
    file = folder / extension_name(target)
    assert file.read_bytes() == (ROOT / "build" / target / file.name).read_bytes()
    notices = (folder / "THIRD_PARTY_NOTICES.txt").read_text()
    for holder in ["Julian R Seward", "Kientzle", "Philip Hazel", "Dave Benson", "Mark Adler"]:
        assert holder in notices
    if target in RUNNABLE:
        answer = shell_on(target, file, f"SELECT perfetto_load('{TRACE}'); {SELECT};")
        assert answer == "trace\ncom.example.app\n"


def check_command(target, folder):
    command = folder / program_name(target)
    assert target.startswith("windows") or os.access(command, os.X_OK)
    if target in RUNNABLE:
        assert run_on(target, command, "query", TRACE, SELECT) == '"package"\n"com.example.app"\n'


def test_every_file_has_its_checksum():
    checked = call("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=DIST)
    assert checked.count(": OK\n") == len(list(DIST.iterdir())) - 1


@each()
def test_archive(target, tmp_path):
    [archive] = DIST.glob(f"perfetto_ext-{VERSION}-{target}.*")
    shutil.unpack_archive(archive, tmp_path)
    [folder] = tmp_path.iterdir()
    check_extension(target, folder)
    check_command(target, folder)
    assert {"LICENSE", "libperfetto_ext.a", "perfetto_ext.h"} < set(os.listdir(folder))


@each()
def test_wheel(target, tmp_path):
    family, cpu = target.split("-")
    tag = WHEEL_TAGS[family].format(cpu=cpu, apple_cpu=cpu.replace("aarch64", "arm64"))
    install = ["install", "-q", "--no-index", "--no-compile", "--only-binary=:all:", "-f", DIST]
    call(sys.executable, "-m", "pip", *install, "--platform", tag, "-t", tmp_path, "perfetto-ext")
    check_extension(target, tmp_path / "perfetto_ext/lib")
    check_command(target, tmp_path / "perfetto_ext/lib")
    python = sys.executable if target == "linux-x86_64" else HOSTS / target / "python"
    if os.path.exists(python):
        code = f"""from perfetto_ext import TraceProcessor
print(next(TraceProcessor(open({str(TRACE)!r}, "rb")).query({SELECT!r})).package)"""
        assert call(python, "-c", code, cwd=tmp_path) == "com.example.app\n"
    if target in ["linux-x86_64", "windows-x86_64"]:
        command = [python, "-m", "perfetto_ext", "query", TRACE, SELECT]
        assert "com.example.app" in call(*command, cwd=tmp_path)


@each()
def test_npm_package(target, tmp_path):
    """npm is told of the platform, and node that it runs there."""
    family, cpu = target.split("-")
    system = {"macos": "darwin", "windows": "win32"}.get(family, "linux")
    cpu = {"x86_64": "x64", "aarch64": "arm64"}[cpu]
    files = {p.name.removesuffix(f"-{VERSION}.tgz"): f"file:{p}" for p in DIST.glob("*.tgz")}
    manifest = {"dependencies": {"perfetto-ext": files.pop("perfetto-ext")}}
    manifest["optionalDependencies"] = files
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    libc = ["--libc", family.replace("linux", "glibc")] if system == "linux" else []
    platform = ["--os", system, "--cpu", cpu, *libc]
    call("npm", "install", "--offline", "--no-audit", *platform, cwd=tmp_path)
    header = {"glibcVersionRuntime": "2.28"} if family == "linux" else {}
    code = f"""
        Object.defineProperty(process, "platform", {{ value: "{system}" }});
        Object.defineProperty(process, "arch", {{ value: "{cpu}" }});
        process.report.getReport = () => ({json.dumps({"header": header})});
        require("perfetto-ext").getLoadablePath()"""
    [folder] = (tmp_path / "node_modules").glob("perfetto-ext-*")
    assert call("node", "-p", code, cwd=tmp_path) == f"{folder / extension_name(target)}\n"
    check_extension(target, folder)


def test_the_sdist_has_all_that_make_reads(tmp_path):
    """tests/recipes installs one, which compiles it."""
    with tarfile.open(next(DIST.glob(f"perfetto?ext-{VERSION}.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    folders = "base cli ext functions parsers protos sql_stdlib store".split()
    assert set(call("git", "ls-files", *folders, cwd=ROOT).split()) < names
    assert not [name for name in names if name.startswith("build/")]
