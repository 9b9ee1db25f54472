"""Builds the wheel for pip (PEP 517): make, then a zip. It needs no package from any index."""

import base64
import hashlib
import os
import re
import stat
import subprocess
import sysconfig
import zipfile
from pathlib import Path
from typing import Optional

PACKAGE = Path(__file__).parent / "perfetto_ext"
ROOT = PACKAGE.parents[2]
VERSION = re.findall(r'"(.*)"', (ROOT / "ext/version.h").read_text())[0]
RELEASE = f"perfetto_ext-{VERSION}"
COMMAND = "perfetto_ext/lib/perfetto-sql"
ENTRY_POINTS = "[console_scripts]\nperfetto-sql = perfetto_ext.__main__:main\n"
METADATA = f"""Metadata-Version: 2.1
Name: perfetto-ext
Version: {VERSION}
Summary: Query Perfetto traces and their kin from SQLite
License: Apache-2.0
Requires-Python: >=3.9
"""


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: Optional[str] = None
) -> str:
    subprocess.run(["make", "-s", f"-j{os.cpu_count() or 1}"], cwd=ROOT, check=True)
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"{RELEASE}.dist-info"
    files = {
        **{f"perfetto_ext/{path.name}": path.read_bytes() for path in sorted(PACKAGE.glob("*.py"))},
        "perfetto_ext/py.typed": b"",
        "perfetto_ext/lib/perfetto_ext.so": (ROOT / "perfetto_ext.so").read_bytes(),
        COMMAND: (ROOT / "perfetto-sql").read_bytes(),
        "perfetto_ext/lib/metrics.pb": (ROOT / "build/generated/metrics.pb").read_bytes(),
        f"{info}/entry_points.txt": ENTRY_POINTS.encode(),
        f"{info}/LICENSE": (ROOT / "LICENSE").read_bytes(),
        f"{info}/METADATA": METADATA.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = "".join(_record_line(*item) for item in files.items()) + f"{info}/RECORD,,\n"
    name = f"{RELEASE}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory) / name, "w") as wheel:
        for path, data in {**files, f"{info}/RECORD": record.encode()}.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | (0o755 if path == COMMAND else 0o644)) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory).resolve() / f"{RELEASE}.tar.gz"
    command = ["git", "archive", f"--prefix={RELEASE}/", f"--output={archive}"]
    command += [f"--add-virtual-file={RELEASE}/PKG-INFO:{METADATA}", "HEAD"]
    subprocess.run(command, cwd=ROOT, check=True)
    return archive.name
