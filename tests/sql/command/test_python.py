"""The Python package's TraceProcessor and BatchTraceProcessor, laid out as the wheel has them."""

import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from command import COMMAND, output
from shell import EXTENSION, ROOT, TIMEOUT_S, environment, needs_this_machine, save
from traces.sample_android import launch

pytestmark = needs_this_machine
FOLDED = [b"main;parse 3\n", b"main;parse 3\nmain;draw 4\n"]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Runs code, with its own assertions, in another Python."""
    folder = tmp_path_factory.mktemp("package")
    shutil.copytree(ROOT / "bindings/python/perfetto_ext", folder / "perfetto_ext")
    (folder / "perfetto_ext/lib").mkdir()
    for built in Path(EXTENSION).resolve(), COMMAND, ROOT / "build/generated/metrics.pb":
        (folder / "perfetto_ext/lib" / built.name).symlink_to(built)
    prologue = f"""
import io, pathlib, pytest
from perfetto_ext import *
LAUNCH = {str(save(launch()))!r}
FOLDED = {[str(save(data)) for data in FOLDED]!r}
"""

    def run(code):
        command = [sys.executable, "-c", prologue + textwrap.dedent(code)]
        options = {"cwd": folder, "env": environment(False), "timeout": TIMEOUT_S}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr

    return run


def test_every_way_to_give_a_trace(check):
    check(
        """
        import perfetto_ext.processor
        data = pathlib.Path(LAUNCH).read_bytes()
        for perfetto_ext.processor.LARGEST_BLOB in 1 << 20, 150:
            chunks = (data[at : at + 100] for at in range(0, len(data), 100))
            for trace in LAUNCH, pathlib.Path(LAUNCH), data, io.BytesIO(data), chunks:
                with TraceProcessor(trace=trace) as tp:
                    rows = tp.query("SELECT package FROM android_startups")
                    assert [row.package for row in rows] == ["com.example.app"]
        assert TraceProcessor(file_path=LAUNCH).metadata == {"_path": LAUNCH}
        """
    )


def test_rows_and_errors(check):
    check(
        """
        tp = TraceProcessor(LAUNCH)
        assert len(tp.query("SELECT 1; CREATE PERFETTO TABLE t AS SELECT 1 AS a, x'07' AS b")) == 0
        rows = tp.query("SELECT 7; SELECT a, b, 0.5 AS a, NULL AS c FROM t")
        assert (len(rows), rows.column_names) == (1, ["a", "b", "a", "c"])
        assert str(next(rows)) == str({"a": 0.5, "b": bytes([7]), "c": None}) and not list(rows)
        with pytest.raises(TraceProcessorException, match="^line 2, column 8: no such column"):
            tp.query("SELECT 1;\\nSELECT nope")
        with pytest.raises(TraceProcessorException, match="/no/trace"):
            TraceProcessor("/no/trace")
        tp.close()
        with pytest.raises(TraceProcessorException, match="closed"):
            tp.query("SELECT 1")
        """
    )


def test_ctrl_c_stops_a_query(check):
    check(
        """
        import os, signal, threading
        tp = TraceProcessor()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            tp.query("WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n")
        assert next(tp.query("SELECT 1 AS a")).a == 1
        """
    )


def test_a_package_of_ones_own(check, tmp_path):
    (tmp_path / "mine.sql").write_text("CREATE PERFETTO TABLE answer AS SELECT 42 AS n;")
    check(
        f"""
        config = TraceProcessorConfig(add_sql_packages=[SqlPackage({str(tmp_path)!r}, "team")])
        tp = TraceProcessor(LAUNCH, config=config)
        assert next(tp.query("INCLUDE PERFETTO MODULE team.mine; SELECT n FROM answer")).n == 42
        """
    )


def test_metric(check):
    pytest.importorskip("google.protobuf")
    check(
        """
        metrics = TraceProcessor(LAUNCH).metric(["android_startup"])
        assert metrics.android_startup.startup[0].package_name == "com.example.app"
        assert not metrics.HasField("android_cpu")
        """
    )


def test_data_frames_and_batches(check):
    pytest.importorskip("pandas")
    check(
        """
        frame = TraceProcessor().query("VALUES ((1 << 60) + 1), (NULL)").as_pandas_dataframe()
        assert list(frame["column1"]) == [2**60 + 1, None]
        assert list(TraceProcessor().query("SELECT 1 AS a WHERE 0").as_pandas_dataframe()) == ["a"]

        total = "SELECT sum(value) AS total FROM aggregate_sample"
        with BatchTraceProcessor(FOLDED) as batch:
            assert batch.query_single_result(total) == [3, 7]
            assert [frame["total"][0] for frame in batch.query(total)] == [3, 7]
            flat = batch.query_and_flatten(total)
            assert flat.values.tolist() == [[3, FOLDED[0]], [7, FOLDED[1]]]
            with pytest.raises(TraceProcessorException, match=FOLDED[0]):
                batch.query("SELECT nope")

        class Builds(TraceUriResolver):
            def resolve(self):
                return [self.Result(path, {"build": path[-3:]}) for path in [FOLDED[0], "/no/one"]]

        counting = FailureHandling.INCREMENT_STAT
        config = BatchTraceProcessorConfig(TraceProcessorConfig(), counting, counting)
        batch = BatchTraceProcessor(Builds(), config)
        assert list(batch.query_and_flatten(total)["build"]) == [FOLDED[0][-3:]]
        assert batch.query_and_flatten("SELECT nope").empty
        assert (batch.stats().load_failures, batch.stats().execute_failures) == (1, 1)
        """
    )


def test_a_server_as_remote(check, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        output("server", "unix", "--name", "s", "--daemonize", launch())
        try:
            check(
                """
                with TraceProcessor(remote="s") as tp:
                    [row] = tp.query("SELECT 1; SELECT package, x'07' AS b FROM android_startups")
                    assert (row.package, row.b) == ("com.example.app", bytes([7]))
                with pytest.raises(TraceProcessorException, match="no server 'other'"):
                    TraceProcessor(remote="other")
                """
            )
        finally:
            output("server", "kill", "s")
