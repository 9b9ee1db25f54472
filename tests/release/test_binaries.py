"""What each binary needs of its system, and what it shows to it."""

import hashlib
import re
import struct

import pytest
from shell import ROOT
from targets import RUNNABLE, SAMPLES, call, each, extension_name, program_name, run_on, shell_on

ENTRY_POINTS = {"sqlite3_extension_init", "sqlite3_perfettoext_init"}


def extension(target):
    return ROOT / "build" / target / extension_name(target)


def binaries(target):
    return extension(target), ROOT / "build" / target / program_name(target)


@each("linux", "musl")
def test_elf(target):
    for binary in binaries(target):
        text = call("llvm-readelf", "--file-header", "--dynamic", "--version-info", "-l", binary)
        assert ("AArch64" if "aarch64" in target else "X86-64") in text
        for needed in re.findall(r"Shared library: \[(.*)\]", text):
            assert re.fullmatch(r"lib(c|m|dl|pthread)\.so(\.\d)?|ld-linux.*", needed)
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", text))
        assert re.search(r"GNU_STACK.* RW ", text) and "RUNPATH" not in text
    assert set(call("llvm-nm", "-Dj", "--defined-only", extension(target)).split()) == ENTRY_POINTS


@each("windows")
def test_portable_executable(target):
    for binary, exports in zip(binaries(target), [ENTRY_POINTS, set()]):
        for needed in re.findall(r"Name: (.*)", call("llvm-readobj", "--coff-imports", binary)):
            assert re.fullmatch(r"(api-ms-win-crt-.*|KERNEL32|ADVAPI32|SHELL32)\.dll", needed)
        listing = call("llvm-readobj", "--coff-exports", binary)
        assert set(re.findall(r"Name: (.*)", listing)) == exports


@each()
def test_copies_and_comparisons_are_the_systems(target):
    """zig would link in its own, which take several times as long."""
    lister = ["llvm-readobj", "--coff-imports"] if "windows" in target else ["llvm-nm", "-u"]
    for binary in binaries(target):
        imports = call(*lister, *["-D"] * target.startswith(("linux", "musl")), binary)
        assert all(name in imports for name in ["memcpy", "memcmp", "memset", "memmove"])


@each("macos")
def test_mach_o(target):
    for binary, kind in zip(binaries(target), ["DYLIB", "EXECUTE"]):
        text = call("llvm-objdump", "--macho", "--private-headers", binary)
        assert re.search(rf"{'ARM64' if 'aarch64' in target else 'X86_64'} .* {kind} ", text)
        assert "NOUNDEFS" in text and "TWOLEVEL" in text and re.search(r"minos 11\.0\n", text)
        needed = re.findall(r"LC_LOAD_DYLIB\n.*\n +name (\S+)", text)
        assert sorted(needed) == ["/usr/lib/libSystem.B.dylib", "/usr/lib/libiconv.2.dylib"]
    listing = call("llvm-objdump", "--macho", "--exports-trie", extension(target))
    # The other two are the linker's names for the file's own header.
    exported = set(re.findall(r"^0x\w+ +_(\S+)", listing, re.M))
    assert exported - {"_mh_dylib_header", "__dso_handle"} == ENTRY_POINTS


@each("macos-aarch64")
def test_the_ad_hoc_signature_covers_every_page(target):
    """Apple's processors run nothing unsigned. The layout is that of xnu's cs_blobs.h."""
    for binary in binaries(target):
        data = binary.read_bytes()
        text = call("llvm-objdump", "--macho", "--private-headers", binary)
        start = int(re.search(r"LC_CODE_SIGNATURE\n.*\n +dataoff (\d+)", text)[1])
        magic, _, _, kind, offset = struct.unpack_from(">5I", data, start)
        assert (magic, kind) == (0xFADE0CC0, 0)
        directory = data[start + offset :]
        magic, _, _, flags, hashes, _, _, count, limit, size, _, _, page_bits = struct.unpack_from(
            ">9I4B", directory
        )
        assert magic == 0xFADE0C02 and flags & 2 and limit == start and size == 32
        pages = [data[at : min(at + 2**page_bits, limit)] for at in range(0, limit, 2**page_bits)]
        digests = b"".join(hashlib.sha256(page).digest() for page in pages)
        assert count == len(pages) and directory[hashes : hashes + count * size] == digests


@each()
def test_the_static_library_has_no_name_that_could_clash(target):
    library = ROOT / "build" / target / "libperfetto_ext.a"
    listing = call("llvm-nm", "-gj", "--defined-only", library)
    names = {name for name in listing.split() if not name.endswith(":")}
    plain = {name.lstrip("_") for name in names if not name.startswith("perfetto_ext.")}
    assert plain == {"perfetto_ext_init", "sqlite3_perfettoext_init"}


@pytest.mark.parametrize("target", RUNNABLE)
def test_the_example_of_the_static_library(target):
    example = ROOT / "build" / target / program_name(target, "count_slices")
    count = f"SELECT perfetto_load('{SAMPLES}/launch.pftrace'); SELECT count(*) FROM slice;"
    expected = shell_on(target, extension(target), count).split()[1]
    assert int(expected) and run_on(target, example, SAMPLES / "launch.pftrace") == expected + "\n"


def test_a_snapshot_of_each_target_opens_on_all(tmp_path):
    traces = ["phone.pftrace", "train.pt.trace.json.gz", "app.hprof", "cpu.pftrace"]
    tables = "slice counter sched args heap_graph_object stack_profile_callsite ftrace_event"
    digests = "".join(f"SELECT hex(sha3_query('SELECT * FROM {name}'));" for name in tables.split())
    answers = set()
    for target in RUNNABLE:
        save = "SELECT perfetto_load('{0}/{1}'), perfetto_save('{2}/{3}-{1}') > 0;"
        steps = [save.format(SAMPLES, trace, tmp_path, target) + digests for trace in traces]
        answers.add(shell_on(target, extension(target), "".join(steps)))
    for target in RUNNABLE:
        for writer in RUNNABLE:
            paths = [f"{tmp_path}/{writer}-{trace}" for trace in traces]
            steps = [f"SELECT perfetto_load('{path}'), 1;{digests}" for path in paths]
            answers.add(shell_on(target, extension(target), "".join(steps)))
    assert len(answers) == 1 and len(set(answers.pop().split())) > len(tables.split())
