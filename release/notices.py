"""The notices of all that a release links in. docs/installing.md says why each may be."""

import json
from pathlib import Path

TOOLS = Path("build/release-tools")
SOURCES = TOOLS / "sources"
LIBC = TOOLS / "zig/lib/zig/libc"

LICENCE_FILES = {
    "bzip2": SOURCES / "bzip2/LICENSE",
    "libarchive": SOURCES / "libarchive/COPYING",
    "liblzma, of XZ Utils": SOURCES / "xz-utils/COPYING",
    "PCRE2": SOURCES / "pcre2/LICENCE",
    "protobuf-c": SOURCES / "protobuf-c/LICENSE",
    "xxHash": SOURCES / "xxhash/LICENSE",
    "zlib": SOURCES / "zlib/LICENSE",
    "Zstandard": SOURCES / "libzstd/LICENSE",
}
# These state their terms in their first comment.
SOURCE_FILES = {
    "libiberty's C++ demangler": SOURCES / "libiberty/libiberty/cp-demangle.c",
    "libiberty's Rust demangler": SOURCES / "libiberty/libiberty/rust-demangle.c",
    "SQLite, in perfetto-sql": SOURCES / "sqlite3/src/main.c",
}


def first_comment(path: Path) -> str:
    return path.read_text().partition("/*")[2].partition("*/")[0]


def zig_licence() -> str:
    record = next((TOOLS / "zig/conda-meta").glob("zig-*.json"))
    package = Path(json.loads(record.read_text())["link"]["source"])
    return next((package / "info/licenses").rglob("LICENSE")).read_text()


def notices(family: str) -> str:
    texts = {name: path.read_text() for name, path in LICENCE_FILES.items()}
    texts |= {name: first_comment(path) for name, path in SOURCE_FILES.items()}
    texts["Zig's compiler runtime"] = zig_licence()
    if family == "musl":
        texts["musl's start files"] = (LIBC / "musl/COPYRIGHT").read_text()
    if family == "windows":
        texts["The MinGW-w64 runtime"] = (LIBC / "mingw/COPYING").read_text()
        texts["MinGW-w64's gdtoa"] = first_comment(LIBC / "mingw/gdtoa/gdtoa.c")
        pthreads = (LIBC / "include/any-windows-any/pthread.h").read_text()
        texts["winpthreads"] = pthreads.partition("#")[0]
    parts = [f"{name}\n{'=' * len(name)}\n\n{text.strip()}\n" for name, text in texts.items()]
    return "\n\n".join(["perfetto_ext's binaries hold code of these projects.\n", *parts])
