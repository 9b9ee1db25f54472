"""What holds for heap snapshots, flight recordings, speedscope files and pstats alike."""

import io
import zipfile

import pytest
from shell import load, query, quote, run
from traces.sample_formats import FILES

TOTALS = """SELECT (SELECT total(self_size) FROM heap_graph_object WHERE reachable),
                   (SELECT count(*) FROM heap_graph), (SELECT count(*) FROM stack_sample),
                   (SELECT total(value) FROM aggregate_sample), (SELECT total(dur) FROM slice),
                   (SELECT total(self_dur) FROM pstats_function),
                   (SELECT count(*) FROM pstats_call),
                   (SELECT count(*) FROM trace_warnings WHERE name GLOB 'trace_*')"""
ONE_OF_EACH = (20216, 1, 5, 66e6, 9.75e6, 2e9, 3, 0)


def archive(copies):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        for copy in range(copies):
            for position, write in enumerate(FILES.values()):
                file.writestr(zipfile.ZipInfo(f"{copy}/{position}"), write())
    return data.getvalue()


def test_known_by_content():
    types = [query(write(), "SELECT extract_metadata('trace_type')") for write in FILES.values()]
    assert types == [[("heapsnapshot",)], [("jfr",)], [("speedscope",)], [("pstats",)]]


def test_in_an_archive():
    assert query(archive(2), TOTALS) == [tuple(2 * total for total in ONE_OF_EACH)]


def test_saved(tmp_path):
    query(archive(1), f"SELECT perfetto_save({quote(tmp_path / 'saved')})")
    assert query(tmp_path / "saved", TOTALS) == [ONE_OF_EACH]


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_loads_with_a_warning(name, tmp_path):
    data = FILES[name]()
    first = {"server.heapsnapshot": data.find(b'"nodes"'), "app.speedscope.json": 25}.get(name, 5)
    sizes = range(first, len(data), len(data) // 40)
    script = ""
    for size in sizes:
        (tmp_path / str(size)).write_bytes(data[:size])
        script += load(tmp_path / str(size))
        script += "SELECT amount FROM trace_warnings WHERE name = 'trace_truncated';\n"
        script += "DETACH trace;\n"
    done = run(script)
    assert (done.stderr, done.stdout.split()) == ("", ["trace", "1"] * len(sizes))
