"""Heap dumps of a real JVM, against its own GC.class_histogram."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from shell import query

pytestmark = pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed")

PRIMITIVES = dict(zip("ZCFDBSIJ", "boolean char float double byte short int long".split()))
OBJECTS = "heap_graph_object o JOIN heap_graph_class c ON c.id = o.type_id"


def source_name(name):
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    if dimensions:
        element = PRIMITIVES.get(element) or element[1:-1]
    return element.replace("/", "+") + "[]" * dimensions


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Runs the program with these options. Gives its dump, and (count, bytes) by class."""
    folder = tmp_path_factory.mktemp("jvm")
    program = Path(__file__).parent / "programs" / "Heaps.java"
    subprocess.run(["javac", "-nowarn", "-d", folder, program], check=True, capture_output=True)

    def run(*options):
        dump = folder / f"{len(list(folder.iterdir()))}.hprof"
        text = subprocess.check_output(["java", *options, "-cp", folder, "Heaps", dump], text=True)
        lines = re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)", text, re.MULTILINE)
        return dump, {source_name(name): (int(count), int(size)) for count, size, name in lines}

    return run


@pytest.fixture(scope="module")
def dump(record):
    return record()[0]


@pytest.mark.parametrize(
    "options",
    [
        "-XX:+UseG1GC",
        "-XX:+UseSerialGC -XX:-UseCompressedOops",
        "-XX:+UseParallelGC -XX:-UseCompressedClassPointers",
        "-XX:+UseG1GC -XX:ObjectAlignmentInBytes=32",
    ],
)
def test_sizes_agree_with_the_histogram(record, options):
    dump, histogram = record(*options.split())
    ours = query(dump, f"SELECT name, count(*), sum(self_size) FROM {OBJECTS} GROUP BY name")
    ours = {name: (count, size) for name, count, size in ours}
    # The program ran on between the two, so the JDK's own classes can differ in their counts.
    exact = [name for name in histogram if re.fullmatch(r"Heaps\$[A-Z][\w\[\]]+|double\[\]", name)]
    assert len(exact) >= 10
    assert {name: ours[name] for name in exact} == {name: histogram[name] for name in exact}
    fixed = {name for name in histogram.keys() & ours.keys() if not name.endswith("[]")}
    assert len(fixed) > 300
    assert [
        (name, ours[name], histogram[name])
        for name in fixed - {"java.lang.Class"}
        if ours[name][1] / ours[name][0] != histogram[name][1] / histogram[name][0]
    ] == []
    total = sum(size for _, size in histogram.values())
    assert sum(size for _, size in ours.values()) == pytest.approx(total, rel=0.03)


def test_a_class_loader_leak_is_the_top_suspect(dump):
    ((size, path),) = query(
        dump, "SELECT retained_size, path FROM heap_leak_suspects WHERE rank = 1"
    )
    assert size == pytest.approx(5_000_000, abs=20_000)
    assert "Heaps$Plugin [1] -> java.lang.Class<Heaps$Plugin> [1]" in path
    steps = query(dump, "SELECT field_name FROM heap_retention_path('Heaps$Loader') ORDER BY step")
    assert steps[-3:] == [("Heaps.plugin",), ("<class>",), ("<classloader>",)]


def test_finalizer_references_hold_nothing(dump):
    assert query(
        dump,
        f"""SELECT dominated_obj_count FROM {OBJECTS}
            JOIN heap_graph_dominator_tree d ON d.id = o.id WHERE name = 'Heaps$Owner'""",
    ) == [(3 + 2 * 50,)]  # with itself, its array and the class of that


def test_values(dump):
    assert query(
        dump,
        """SELECT (SELECT value_string FROM heap_graph_object_data WHERE value_string GLOB 'caf*'),
                  (SELECT max(byte_value) FROM heap_graph_primitive
                   WHERE field_name = 'Heaps$OneByte.a'),
                  (SELECT count(*) FROM trace_warnings)""",
    ) == [("café ☃ \ufffd end", -2, 0)]


def test_threads_have_their_stacks(dump):
    ((stack,),) = query(
        dump,
        """SELECT callsite_text(callsite_id) FROM heap_graph_thread_callsite
           JOIN thread USING (utid) WHERE thread.name = 'resting'""",
    )
    assert re.search(r"^java.lang.Thread.run > .* > Heaps.rest > \S+LockSupport.park > ", stack)
