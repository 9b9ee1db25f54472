"""Adds what make builds to the package that pyproject.toml describes.

`make dist` names a folder of finished files in PERFETTO_EXT_FILES, and their platform in
PERFETTO_EXT_PLATFORM. Otherwise they are compiled for this machine.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PLATFORM = os.environ.get("PERFETTO_EXT_PLATFORM", sysconfig.get_platform())
WORK = Path("build/python", PLATFORM)


def built_files() -> list[Path]:
    if "PERFETTO_EXT_FILES" in os.environ:
        return list(Path(os.environ["PERFETTO_EXT_FILES"]).iterdir())
    subprocess.run(["make", "-s", f"-j{os.cpu_count() or 1}"], check=True)
    return [Path("perfetto_ext.so"), Path("perfetto-sql"), Path("build/generated/metrics.pb")]


class BuildPackage(build_py):  # type: ignore[misc]
    def run(self) -> None:
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()
        folder = Path(self.build_lib, "perfetto_ext", "lib")
        folder.mkdir()
        for file in built_files():
            shutil.copy(file, folder)


setup(
    version=re.findall(r'"(.*)"', Path("ext/version.h").read_text())[0],
    cmdclass={"build_py": BuildPackage},
    options={"build": {"build_base": str(WORK)}, "bdist_wheel": {"plat_name": PLATFORM}},
)
