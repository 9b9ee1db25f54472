"""Puts the packages of targets that are built in dist/. Usage: pack.py TARGET..."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from notices import notices

DIST = Path("dist").resolve()
MANIFEST = json.loads(Path("bindings/node/package.json").read_text())
VERSION = MANIFEST["version"]
NOTICES = "THIRD_PARTY_NOTICES.txt"


class Platform(NamedTuple):
    wheel_tag: str
    node_name: str  # process.platform, process.arch, and perhaps "musl"
    extension: str = "perfetto_ext.so"
    command: str = "perfetto-sql"


PLATFORMS = {
    "linux-x86_64": Platform("manylinux_2_28_x86_64", "linux-x64"),
    "linux-aarch64": Platform("manylinux_2_28_aarch64", "linux-arm64"),
    "musl-x86_64": Platform("musllinux_1_2_x86_64", "linux-x64-musl"),
    "musl-aarch64": Platform("musllinux_1_2_aarch64", "linux-arm64-musl"),
    "macos-x86_64": Platform("macosx_11_0_x86_64", "darwin-x64", "perfetto_ext.dylib"),
    "macos-aarch64": Platform("macosx_11_0_arm64", "darwin-arm64", "perfetto_ext.dylib"),
    "windows-x86_64": Platform("win_amd64", "win32-x64", "perfetto_ext.dll", "perfetto-sql.exe"),
}


def gather(folder: Path, *files: Path | str) -> Path:
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    return folder


def build_python(kind: str, **variables: str) -> None:
    command = [sys.executable, "-m", "build", "--no-isolation", kind, "--outdir", str(DIST)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def pack_npm(folder: Path, **members: object) -> None:
    common = {key: MANIFEST[key] for key in ["name", "version", "description", "license"]}
    (folder / "package.json").write_text(json.dumps(common | members, indent=2))
    command = ["npm", "pack", "--silent", "--pack-destination", str(DIST)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def pack_target(target: str, work: Path) -> None:
    platform, built = PLATFORMS[target], Path("build", target)
    family = target.split("-")[0]
    (work / NOTICES).write_text(notices(family))
    library = [built / platform.extension, work / NOTICES]
    both = [*library, built / platform.command]

    name = f"perfetto_ext-{VERSION}-{target}"
    static = [built / "libperfetto_ext.a", Path("bindings/c/perfetto_ext.h")]
    gather(work / name, *both, *static, "LICENSE")
    shutil.make_archive(str(DIST / name), "zip" if family == "windows" else "gztar", work, name)

    files = gather(work / f"wheel-{target}", *both, "build/generated/metrics.pb")
    build_python("--wheel", PERFETTO_EXT_FILES=str(files), PERFETTO_EXT_PLATFORM=platform.wheel_tag)

    system, cpu, *musl = platform.node_name.split("-")
    pack_npm(
        gather(work / f"npm-{target}", *library, "LICENSE"),
        name=f"perfetto-ext-{platform.node_name}",
        main=platform.extension,
        os=[system],
        cpu=[cpu],
        **({"libc": musl or ["glibc"]} if system == "linux" else {}),
    )


def pack_for_all(work: Path) -> None:
    build_python("--sdist")
    names = [f"perfetto-ext-{platform.node_name}" for platform in PLATFORMS.values()]
    sources = ["bindings/node/index.js", "bindings/node/index.d.ts", "LICENSE", "README.md"]
    pack_npm(gather(work / "npm", *sources), optionalDependencies=dict.fromkeys(names, VERSION))


def main(targets: list[str]) -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    with tempfile.TemporaryDirectory() as work:
        for target in targets:
            pack_target(target, Path(work))
        pack_for_all(Path(work))
    files = sorted(DIST.iterdir())
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files]
    (DIST / "SHA256SUMS").write_text("".join(sums))


if __name__ == "__main__":
    main(sys.argv[1:])
