"""Names from the binaries on this machine, for recordings written around a small library."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from shell import load, needs_libraries, needs_this_machine, python, query, quote, rows, save
from traces import perf_data as perf
from traces.perf_data import KERNEL, Event, perf_file, sized
from traces.proto import message, packet, trace

pytestmark = needs_libraries
SOURCE = """\
int imported(int);
static inline __attribute__((always_inline)) int step(int n) {
    return imported(n) + 1;
}
int work(int n) {
    return step(n) * 3;
}
"""
BUILD_ID = bytes(range(1, 21))
BASE, PAGE = 0x7F0000000000, 0x1000
CLOCK = Event()
STACKS = "SELECT callsite_text(callsite_id) FROM perf_sample"
PROBLEM = "SELECT substr(problem, 1, 21) FROM symbol_files"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@dataclass
class Library:
    path: Path
    code: int  # the page of its code, in the file
    call: int  # the offset that imported() returns to
    stub: int

    def mapped(self, path="/elsewhere/lib.so", **identity):
        identity = identity or {"build_id": BUILD_ID}
        return CLOCK.mmap(1, 10, BASE + self.code, PAGE, str(path), self.code, **identity)

    def recording(self, *place, **identity):
        sample = CLOCK.sample(2, [BASE + self.call - 1])
        return perf_file([CLOCK], [self.mapped(*place, **identity), sample])


def build(path, flags=("-g",)):
    """Its addresses are 0x10000 above its offsets."""
    path.with_suffix(".c").write_text(SOURCE)
    linking = f"-Wl,--build-id=0x{BUILD_ID.hex()},-Ttext-segment=0x10000"
    output("gcc", "-O1", "-shared", "-fPIC", *flags, linking, path.with_suffix(".c"), "-o", path)
    lines = output("objdump", "-d", "--no-show-raw-insn", "--disassemble=work", path).splitlines()
    at = next(i for i, line in enumerate(lines) if "<imported@plt>" in line)
    call, stub = int(lines[at + 1].split(":")[0], 16), int(lines[at].split()[-2], 16)
    return Library(path, (call - 0x10000) & -PAGE, call - 0x10000, stub - 0x10000)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("built") / "lib.so")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


def search(folders):
    return f"SELECT perfetto_setting('symbol_path', {quote(folders)});\n"


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def test_names_lines_and_inlined_calls(library):
    recording = library.recording(library.path)
    source = str(library.path.with_suffix(".c"))
    assert (
        query(
            recording,
            """SELECT f.name, s.name, source_file, line_number, inlined
           FROM stack_profile_frame f JOIN stack_profile_symbol s USING (symbol_set_id)""",
        )
        == [("work", "step", source, 3, 1), ("work", "work", source, 6, 0)]
    )
    path = str(library.path)
    assert query(recording, "SELECT * FROM symbol_files") == [
        (path, BUILD_ID.hex(), path, path, 1, 1, None)
    ]


@needs_this_machine
def test_a_stub_is_named_for_what_it_calls(library):
    records = [library.mapped(library.path), CLOCK.sample(2, [BASE + library.stub])]
    assert query(perf_file([CLOCK], records), STACKS) == [("imported@plt",)]


@pytest.mark.parametrize(
    "place",
    [
        "symbols/lib.so",
        "symbols/elsewhere/lib.so",
        "symbols/deep/down/renamed",
        f"symbols/.build-id/01/{BUILD_ID.hex()[2:]}.debug",
        f"home/.debug/.build-id/01/{BUILD_ID.hex()[2:]}/elf",
    ],
)
def test_where_a_binary_is_found(library, tmp_path, place):
    copy(library.path, tmp_path / place)
    setting = search(f"/nowhere:{tmp_path}/symbols")
    assert rows(STACKS, setting + load(library.recording())) == [("work > step",)]
    assert rows(STACKS, load(library.recording()) + setting) == [("work > step",)]


def test_loading_again_uses_a_new_symbol_path(library):
    before = load(library.recording()) + STACKS + ";\n"
    assert rows(STACKS, before + search(library.path.parent) + load(library.recording())) == [
        ("work > step",)
    ]


def test_a_stripped_binary_and_its_debug_file(library, tmp_path):
    stripped, debug = tmp_path / "lib.so", tmp_path / "debug" / "any.dbg"
    debug.parent.mkdir()
    output("objcopy", "--strip-all", library.path, stripped)
    output("objcopy", "--only-keep-debug", "--compress-debug-sections", library.path, debug)
    assert query(library.recording(stripped), STACKS) == [("work",)]
    for recording in library.recording(stripped), library.recording():
        assert rows(STACKS, search(debug.parent) + load(recording)) == [("work > step",)]


def test_another_build_gives_no_names(library):
    recording = library.recording(library.path, build_id=b"\x07" * 20)
    assert query(recording, STACKS) == [("[lib.so]",)]
    assert query(recording, PROBLEM) == [("The file at this path",)]
    assert query(library.recording(), PROBLEM) == [("No file with this bui",)]


def test_without_a_build_id_only_the_very_file_serves(library, tmp_path):
    path = copy(library.path, tmp_path / "lib.so")
    recording = tmp_path / "perf.data"
    recording.write_bytes(library.recording(path, inode=path.stat().st_ino + 1))
    assert query(recording, STACKS) == [("[lib.so]",)]
    recording.write_bytes(library.recording(path, inode=path.stat().st_ino))
    assert query(recording, STACKS) == [("work > step",)]
    os.utime(path, ns=(0, recording.stat().st_mtime_ns + 1))
    assert query(recording, STACKS) == [("[lib.so]",)]


def test_only_regular_files_are_read(library, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    (tmp_path / "cut").write_bytes(library.path.read_bytes()[:2000])
    for name in "pipe", "cut", "folder":
        assert rows(STACKS, search(tmp_path) + load(library.recording(tmp_path / name))) == [
            (f"[{name}]",)
        ]


def test_binaries_are_read_on_first_use_or_before_locking(library, tmp_path):
    path = tmp_path / "lib.so"
    loading = load(library.recording(path))
    locking = "SELECT perfetto_setting('locked', 1);\n"
    appears = f".system cp {library.path} {path}\n"
    assert rows(STACKS, loading + locking + appears) == [("[lib.so]",)]
    assert rows(STACKS, loading + locking) == [("work > step",)]
    path.unlink()
    assert rows(STACKS, loading + appears) == [("work > step",)]


def test_a_snapshot_keeps_the_names(library, tmp_path):
    path, snapshot = copy(library.path, tmp_path / "lib.so"), tmp_path / "snapshot"
    query(library.recording(path), f"SELECT perfetto_save({quote(snapshot)})")
    path.unlink()
    assert query(snapshot, STACKS) == [("work > step",)]
    assert query(snapshot, "SELECT path FROM symbol_files") == [(str(path),)]


def test_each_file_of_a_merge_has_names(library, tmp_path):
    stub = [library.mapped(library.path), CLOCK.sample(3, [BASE + library.stub])]
    (tmp_path / "a").write_bytes(library.recording(library.path))
    (tmp_path / "b").write_bytes(perf_file([CLOCK], stub))
    assert query(tmp_path, STACKS) == [("work > step",), ("imported@plt",)]


@pytest.mark.parametrize("bias", [0, 0x10000])
def test_frames_of_perfettos_profilers(library, bias):
    interned = message(
        build_ids_16=message(iid_1=1, str_2=BUILD_ID),
        mapping_paths_17=message(iid_1=1, str_2="lib.so"),
        mappings_19=message(iid_1=1, build_id_2=1, path_7=1, load_bias_6=bias),
        frames_6=message(iid_1=1, mapping_3=1, rel_pc_4=library.call - 1 + bias),
        callstacks_7=message(iid_1=1, frames_2=1),
    )
    sample = message(cpu_1=0, pid_2=10, tid_3=10, stack_4=1)
    only = packet(5, 2, sequence_flags_13=1, interned_data_12=interned, perf_sample_66=sample)
    assert rows(STACKS, search(library.path.parent) + load(trace(only))) == [("work > step",)]


def test_a_jit_map(tmp_path):
    (tmp_path / "perf-10.map").write_text("1000 100 old\r\n0x1040 10 JS:*new one\r\nnonsense\n")
    samples = [CLOCK.sample(2, [address]) for address in (0x1000, 0x1044, 0x1050, 0x1100)]
    recording = perf_file([CLOCK], [CLOCK.mmap(1, 10, 0x1000, PAGE, "//anon"), *samples])
    assert rows(STACKS, search(tmp_path) + load(recording)) == [
        ("old",),
        ("JS:*new one",),
        ("old",),
        ("[anon]",),
    ]


@pytest.mark.parametrize("moved, in_module", [(0, "snd_probe"), (0x200000, "[snd-hda.ko]")])
def test_kernel_symbols_from_perfs_cache(tmp_path, moved, in_module):
    text, module = 0xFFFFFFFF81000000 + moved, 0xFFFFFFFFC0000000
    listed = tmp_path / f"home/.debug/.build-id/01/{BUILD_ID.hex()[2:]}/kallsyms"
    listed.parent.mkdir(parents=True)
    listed.write_text(
        "ffffffff81000000 T _text\nffffffff81000100 t vfs_read\nffffffff81000180 d data\n"
        "ffffffff81000200 T vfs_write\nffffffffc0000000 t snd_probe\t[snd_hda]\n"
    )
    records = [
        CLOCK.mmap(0, 0, text, 0x9000, "[kernel.kallsyms]_text", text, KERNEL),
        CLOCK.mmap(0, 0, module, PAGE, "/lib/modules/snd-hda.ko", 0, KERNEL),
        CLOCK.sample(1, [module + 4, text + 0x200, text + 0x201], mode=KERNEL),
    ]
    ids = perf.build_id_record("[kernel.kallsyms]", BUILD_ID)
    recording = perf_file([CLOCK], records, {perf.BUILD_IDS: ids})
    assert query(recording, STACKS) == [(f"vfs_write > vfs_read > {in_module}",)]


def test_kernel_symbols_from_vmlinux(library):
    """The library stands in for it, and its function for the symbol that places the kernel."""
    address = int(output("nm", "-P", library.path).split("\nwork T ")[1].split()[0], 16)
    start = 0xFFFFFFFF85000000
    records = [
        CLOCK.mmap(0, 0, start, PAGE, "[kernel.kallsyms]work", start, KERNEL, BUILD_ID),
        CLOCK.sample(1, [start + 0x10000 + library.call - 1 - address], mode=KERNEL),
    ]
    setting = search(library.path.parent)
    assert rows(STACKS, setting + load(perf_file([CLOCK], records))) == [("work > step",)]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it lays out a stack of x86-64")
@pytest.mark.parametrize("flags", [("-g",), ("-g", "-fno-asynchronous-unwind-tables")])
def test_a_stack_copy_is_unwound(tmp_path, flags):
    library = build(tmp_path / "lib.so", flags)
    event = Event(fields=CLOCK.fields | perf.REGISTERS | perf.STACK, registers=0b111 << 6)
    returns = BASE + library.call

    def sample(ts, *stack):
        registers = perf.words(2, 0, 0x7000, returns - 1)
        copy = perf.words(64, *stack, *[1] * (8 - len(stack)), 8 * len(stack))
        return event.sample(ts, [], tail=registers + copy)

    records = [
        library.mapped(library.path),
        sample(2, 9, returns, 9, 0),
        sample(3, 9, returns, 9),
        sample(4, 9, 0x1235),
    ]
    recording = perf_file([event], records, {6: sized(perf.padded("x86_64"))})
    assert query(recording, "SELECT callsite_text(callsite_id), unwind_error FROM perf_sample") == [
        ("work > step > work > step", None),
        ("work > step > work > step", "memory_invalid"),
        ("[unknown] > work > step", "unwind_info"),
    ]
    assert query(recording, "SELECT name, amount FROM trace_warnings") == [
        ("perf_stacks_not_unwound", 1),
        ("perf_stacks_too_deep", 1),
    ]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it lays out a stack of x86-64")
@needs_this_machine
def test_a_stub_is_unwound(library):
    event = Event(fields=CLOCK.fields | perf.REGISTERS | perf.STACK, registers=0b111 << 6)
    stack = perf.words(24, BASE + library.call, 9, 0, 24)
    sample = event.sample(2, [], tail=perf.words(2, 0, 0x7000, BASE + library.stub) + stack)
    recording = perf_file([event], [library.mapped(library.path), sample])
    assert query(recording, STACKS) == [("work > step > imported@plt",)]


@pytest.mark.skipif(not shutil.which("clang") or not shutil.which("ld.lld"), reason="needs LLVM")
@pytest.mark.parametrize("machine", ["aarch64", "i686"])
def test_a_stack_of_another_architecture(tmp_path, machine):
    """leaf() has just been called by outer(), which has saved its own return address, 0."""
    is_arm = machine == "aarch64"
    saved = ".cfi_def_cfa_offset 16; .cfi_offset 30, -8" if is_arm else ".cfi_def_cfa_offset 8"
    (tmp_path / "a.s").write_text(
        f"""leaf: .cfi_startproc; .fill 16; .cfi_endproc
            outer: .cfi_startproc; {saved}; .fill 16; .cfi_endproc"""
    )
    linking = f"-Wl,--build-id=0x{BUILD_ID.hex()},-Ttext=0x1000"
    options = f"--target={machine}-linux-gnu", "-fuse-ld=lld", "-shared", "-nostdlib", linking
    output("clang", *options, tmp_path / "a.s", "-o", tmp_path / "a.so")
    offset = int(output("readelf", "-SW", tmp_path / "a.so").split(".text")[1].split()[2], 16)
    returns = 0x1018
    if is_arm:
        present, registers, stack = 0b111 << 30, (2, returns, 0x7000, 0x1004), perf.words(9, 0)
    else:
        present, registers, stack = 0b11 << 7, (1, 0x7000, 0x1004), perf.words(9 << 32 | returns, 0)
    event = Event(fields=CLOCK.fields | perf.REGISTERS | perf.STACK, registers=present)
    records = [
        event.mmap(1, 10, 0x1000, PAGE, str(tmp_path / "a.so"), offset, build_id=BUILD_ID),
        event.sample(2, [], tail=perf.words(*registers, 16) + stack + perf.words(16)),
    ]
    recording = perf_file([event], records, {6: sized(perf.padded(machine))})
    select = "SELECT callsite_text(callsite_id), unwind_error FROM perf_sample"
    assert query(recording, select) == [("outer > leaf", None)]


EARLIER = ["S_", *(f"S{digit}_" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")]
DOUBLING = "_Z1f1a" + "".join(f"Fv{part}{part}E" for part in EARLIER)


@pytest.mark.parametrize(
    "mangled, plain",
    [
        ("_ZN3BoxIS_IiEE5clearEv", "Box<Box<int>>::clear()"),
        ("_ZN3foo3barEv@plt", "foo::bar()@plt"),
        ("_ZN3foo3barEv.cold", "foo::bar() [clone .cold]"),
        ("_ZN4core3ptr14drop$LT$u8$GT$17h1a2b3c4d5e6f7089E", "core::ptr::drop<u8>"),
        ("_RNvMsr_NtCs3ssYzQotkvD_3std4pathNtB5_7PathBuf3new", "<std::path::PathBuf>::new"),
        ("_Z2000" + "a" * 2000 + "v", "a" * 2000 + "()"),
        ("_Run", None),
        (DOUBLING, None),
    ],
    ids=range(8),
)
def test_demangle(mangled, plain):
    assert rows(f"SELECT demangle({quote(mangled)})") == [(plain,)]


def test_a_small_stack_is_enough(library):
    path = save(library.recording(library.path))
    code = f"""
        def work():
            db = connect()
            for size in 150, 900, 8000:
                for name in "_Z1f" + "P" * size + "i", "_RINvC1a1b" + "R" * size + "hE", "_RNvB_1a":
                    db.execute("SELECT demangle(?)", [name])
            print(db.execute("SELECT length(demangle(?))", ["_Z1f" + "P" * 900 + "i"]).fetchall())
            db.execute("SELECT perfetto_load(?)", [{str(path)!r}])
            print(db.execute({STACKS!r}).fetchall())
        threading.stack_size(256 * 1024)
        threading.Thread(target=work).start()
        """
    assert python(code) == ["[(906,)]", "[('work > step',)]"]
