"""perfetto-sql: its queries, formats and other commands."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from command import failure, output, run
from shell import save
from traces import track_events as sdk
from traces.heap import Heap, allocation_profile, coarse_clock
from traces.proto import trace
from traces.sample_android import launch


def work(*names):
    packets = [sdk.process(1, 7, "app"), sdk.thread(2, 7, 8, "worker")]
    for i, name in enumerate(names):
        packets += [sdk.event(100 * i, sdk.BEGIN, 2, name), sdk.event(100 * i + 40, sdk.END, 2)]
    return trace(*packets)


WORK = work("first", "second")
NAMES = "SELECT name FROM slice"
PRINTED = '"name"\n"first"\n"second"\n'
VALUES = """SELECT 1 AS n, 0.1 AS n, NULL AS none, 'a,"b"' || char(10) AS text, x'00ff' AS bytes"""


def test_ways_to_give_the_sql(tmp_path):
    file = tmp_path / "names.sql"
    file.write_bytes(f"\ufeff-- Saved on Windows.\r\n{NAMES};\r\n".encode())
    for arguments in [
        ("query", WORK, NAMES),
        ("query", WORK, "-- a comment\n" + NAMES),
        ("query", "-f", file, WORK),
        ("query", WORK, f"--query-file={file}", "--full-sort"),
        ("-q", file, WORK),
        (WORK, "-Q", NAMES),
    ]:
        assert output(*arguments) == PRINTED
    for arguments in [("query", WORK), ("query", "-f", "-", WORK), (WORK,)]:
        assert output(*arguments, stdin=NAMES) == PRINTED


def test_csv_is_trace_processors():
    assert output("query", WORK, VALUES) == (
        '"n","n","none","text","bytes"\n1,0.100000,"[NULL]","a,""b""\n","<raw bytes>"\n'
    )


def test_every_result_is_printed():
    script = """CREATE PERFETTO TABLE t AS SELECT 1 AS a; SELECT IMPORT('slices.flow');
                SELECT * FROM t; SELECT 5 AS suppress_query_output; SELECT a AS b FROM t WHERE 0"""
    assert output("query", WORK, script) == '"a"\n1\n\n"b"\n'


def test_other_formats_keep_every_value():
    def printed(name):
        return output("query", "--format", name, WORK, VALUES)

    assert list(csv.reader(io.StringIO(printed("strict-csv"))))[1] == [
        *("1", "0.1", "", 'a,"b"\n', "AP8=")
    ]
    values = [1, 0.1, None, 'a,"b"\n', {"base64": "AP8="}]
    names = ["n", "n", "none", "text", "bytes"]
    assert json.loads(printed("json")) == [dict(zip(names, values))]
    assert json.loads(printed("json-arrays")) == [names, values]


def test_a_table_lines_up_and_spells_out_control_characters():
    data = work("a\nb", "\x1b[2J\u009b")
    assert output("query", "--format=table", data, "SELECT name, ts FROM slice").splitlines() == [
        r"name            ts",
        r"-------------  ---",
        r"a                0",
        r"b",
        r"\x1b[2J\u009b  100",
    ]
    text = output("query", "--format=json", data, NAMES)
    assert text.isascii() and json.loads(text)[1] == {"name": "\x1b[2J\u009b"}


def test_an_error_has_its_line_and_follows_earlier_results():
    done = run("query", WORK, f"{NAMES};\nSELECT nope FROM slice; SELECT 3")
    assert (done.returncode, done.stdout) == (1, PRINTED)
    assert "line 2, column 8: no such column: nope" in done.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("query", "/no/such/trace", NAMES), "/no/such/trace"),
        (("query", "-f", "/no/such/file", WORK), "cannot read /no/such/file"),
        (("query", WORK, " "), "no SQL"),
        (("query", "--colour", WORK), "no option --colour"),
        (("query", WORK, "--format"), "--format needs a value"),
        (("query", WORK, NAMES, "--format=xml"), "not 'xml'"),
        (("query", WORK, NAMES, "-Q", NAMES), "give the SQL once"),
        (("overview", WORK, "--daemonize"), "--daemonize does not go with overview"),
        (("save", WORK), "usage: perfetto-sql save TRACE SNAPSHOT"),
        (("flamegraph", WORK), "nothing of that kind"),
        (("timeline", WORK, "--of=moons"), "--of cannot be 'moons'"),
        (("timeline", WORK, "--dur=long"), "'long' is not a time"),
    ],
)
def test_mistakes_are_named(arguments, message):
    assert message in failure(*arguments)


def test_help_and_version():
    commands = "query server overview flamegraph timeline metrics save batch".split()
    assert all(f"\n  {name} " in output("--help") for name in commands)
    for name in commands:
        assert output(name, "--help").startswith(f"Usage: perfetto-sql {name} [OPTIONS]")
    assert output("--version").startswith("perfetto-sql 0.")


def test_packages_settings_and_files(tmp_path):
    (tmp_path / "mine.sql").write_text("CREATE PERFETTO TABLE answer AS SELECT 42 AS n;")
    script = f"""INCLUDE PERFETTO MODULE team.mine;
                 SELECT n, perfetto_setting('batch_threads') AS threads,
                        writefile('{tmp_path}/out', readfile('{tmp_path}/mine.sql')) AS size
                 FROM answer"""
    options = "--add-sql-package", f"{tmp_path}@team", "--set", "batch_threads=3"
    assert output("query", *options, WORK, script) == '"n","threads","size"\n42,3,47\n'
    assert (tmp_path / "out").read_text() == (tmp_path / "mine.sql").read_text()


def test_metrics():
    options = "--run-metrics", "android_startup", launch()
    assert 'package_name: "com.example.app"' in output(*options)
    for text in (
        output(*options, "--metrics-output=json"),
        output("metrics", "--run", "android_startup", "--output", "json", launch()),
    ):
        assert (
            json.loads(text)["android_startup"]["startup"][0]["package_name"] == "com.example.app"
        )


def test_overview():
    assert "busy process  app" in output("overview", WORK)


def text_of(svg):
    parts = ElementTree.fromstring(svg).iter()
    return " ".join(part.text or "" for part in parts if not part.tag.endswith(("script", "style")))


def test_flame_graphs_of_each_kind(tmp_path):
    heap = Heap()
    heap.root(heap.new("app.Cache", 64))
    allocations = trace(
        coarse_clock(), allocation_profile(5, {"main;keep": (1, 10), "main;churn": (1, 90, 1, 90)})
    )
    samples = b"app 1/1 [000] 1.5: 1000 cpu-clock:\n\t 4000 spin+0x1 (/bin/app)\n\n"
    assert "spin" in text_of(output("flamegraph", samples))
    assert "parse" in text_of(output("flamegraph", b"main;parse 3\nmain;draw 1\n"))
    assert "app.Cache" in text_of(output("flamegraph", heap.hprof()))
    assert "churn" not in text_of(output("flamegraph", allocations))
    assert output("flamegraph", "--of", "allocated", allocations, "-o", tmp_path / "a.svg") == ""
    assert "churn" in text_of((tmp_path / "a.svg").read_text())


def test_timelines():
    text = text_of(output("timeline", WORK, "--ts", "+90ns", "--dur", "1us", "--process", "a*"))
    assert "worker 8" in text and "second" in text and "first" not in text
    assert "nothing" in failure("timeline", WORK, "--process", "other")
    assert "Running" in text_of(output("timeline", launch(), "--of", "states"))
    assert "CPU " in text_of(output("timeline", launch(), "--of", "cpus"))


def test_a_snapshot_stands_in_for_its_trace(tmp_path):
    assert output("save", WORK, tmp_path / "saved") == ""
    assert output("query", tmp_path / "saved", NAMES) == PRINTED


def test_batch(tmp_path):
    files = [tmp_path / name for name in ("a.trace", "it's.trace")]
    for file, data in zip(files, [WORK, work("only")]):
        file.write_bytes(save(data).read_bytes())
    count = "SELECT count(*) AS n FROM slice"
    expected = f'"trace","n"\n"{files[0]}",2\n"{files[1]}",1\n'
    assert output("batch", tmp_path / "*.trace", count) == expected
    assert output("batch", *files, count) == expected
    (tmp_path / "bad.trace").write_text("\0\1junk")
    done = run("batch", tmp_path / "*.trace", stdin=count)
    assert (done.returncode, done.stdout) == (1, expected) and "bad.trace" in done.stderr
