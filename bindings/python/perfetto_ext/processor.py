"""The TraceProcessor of Perfetto's Python package, on a connection in this process."""

import base64
import contextlib
import dataclasses
import functools
import json
import os
import sqlite3
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from typing import IO, Any, Callable, Iterable, Iterator, Optional, Sequence, TypeVar, Union, cast

from . import results
from .extension import BUILT, COMMAND, load
from .results import QueryResultIterator, TraceProcessorException, require
from .traces import Source, TraceReference, resolve

T = TypeVar("T")
# A stream up to this size is loaded from memory. A longer one goes through a temporary file, since
# SQLite takes no blob over 1 GB.
LARGEST_BLOB = 256 << 20
CHUNK_SIZE = 1 << 20


@dataclasses.dataclass
class SqlPackage:
    """A folder of modules, and their package if that is not the folder's name."""

    path: str
    package: Optional[str] = None


@dataclasses.dataclass
class TraceProcessorConfig:
    """Perfetto's options, of which only add_sql_packages has anything to do here; and settings."""

    bin_path: Optional[str] = None
    unique_port: bool = True
    verbose: bool = False
    ingest_ftrace_in_raw: bool = False
    enable_dev_features: bool = False
    resolver_registry: object = None
    load_timeout: int = 30
    extra_flags: Optional[list[str]] = None
    add_sql_packages: Optional[list[Union[str, SqlPackage]]] = None
    fetch_latest_trace_processor: bool = False
    enable_sql_file_access: bool = False
    settings: Optional[dict[str, Union[str, float]]] = None


@functools.lru_cache(maxsize=None)
def _metrics_class() -> Any:
    modules = "descriptor_pb2", "descriptor_pool", "message_factory"
    schema, pools, factory = (require(f"google.protobuf.{name}", "protobuf") for name in modules)
    pool = pools.DescriptorPool()
    for file in schema.FileDescriptorSet.FromString((BUILT / "metrics.pb").read_bytes()).file:
        pool.Add(file)
    descriptor = pool.FindMessageTypeByName("perfetto.protos.TraceMetrics")
    if hasattr(factory, "GetMessageClass"):
        return factory.GetMessageClass(descriptor)
    return factory.MessageFactory(pool).GetPrototype(descriptor)


def _chunks(source: Source) -> Iterable[Union[bytes, bytearray, memoryview]]:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return [source]
    if not hasattr(source, "read"):
        return cast(Iterable[bytes], source)
    return iter(lambda: cast(IO[bytes], source).read(CHUNK_SIZE) or b"", b"")


@contextlib.contextmanager
def _loadable(source: Source) -> Iterator[Union[str, bytearray]]:
    """A path or a blob, for perfetto_load."""
    if isinstance(source, (str, os.PathLike)):
        yield os.fspath(source)
        return
    head, chunks = bytearray(), iter(_chunks(source))
    for chunk in chunks:
        if len(head) + len(chunk) > LARGEST_BLOB:
            with tempfile.NamedTemporaryFile(prefix="perfetto-ext-") as file:
                file.writelines([head, chunk])
                file.writelines(chunks)
                file.flush()
                yield file.name
            return
        head += chunk
    yield head


def _ask_server(name: str, sql: str) -> QueryResultIterator:
    command = [str(COMMAND), "query", "--remote", name, "--format", "json-arrays"]
    done = subprocess.run(command, input=sql.encode(), capture_output=True)
    if done.returncode:
        raise TraceProcessorException(done.stderr.decode().strip().removeprefix("perfetto-sql: "))
    last = done.stdout.splitlines()[-1] if done.stdout else b"[[]]"
    names, *rows = json.loads(last, object_hook=lambda blob: base64.b64decode(blob["base64"]))
    return QueryResultIterator(names, rows)


class TraceProcessor:
    """One trace. Any thread may use it; queries run one at a time."""

    QueryResultIterator = results.QueryResultIterator
    Row = results.QueryResultIterator.Row

    def __init__(
        self,
        trace: Optional[TraceReference] = None,
        addr: Optional[str] = None,
        config: Optional[TraceProcessorConfig] = None,
        file_path: Optional[str] = None,
        metadata: Optional[dict[str, str]] = None,
        remote: Optional[str] = None,
    ) -> None:
        if addr:
            raise TraceProcessorException(
                "there is no HTTP server to connect to: give a trace, or the name of a "
                "`perfetto-sql server` as remote"
            )
        if sum(given is not None for given in (trace, file_path, remote)) > 1:
            raise TraceProcessorException("give only one of trace, file_path and remote")
        self.config = config or TraceProcessorConfig()
        self.metadata = dict(metadata or {})
        self._remote = remote
        self._lock = threading.Lock()
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        try:
            load(self._db)
            self._prepare(file_path if trace is None else trace)
        except BaseException:
            self.close()
            raise

    def _prepare(self, trace: Optional[TraceReference]) -> None:
        for setting in [("progress", 0), *(self.config.settings or {}).items()]:
            self._call("perfetto_setting", *setting)
        for given in self.config.add_sql_packages or []:
            folder = given if isinstance(given, SqlPackage) else SqlPackage(given)
            self._call("perfetto_add_modules", *filter(None, [str(folder.path), folder.package]))
        if self._remote:
            self.query("SELECT 1")
        if trace is None:
            return
        found = list(resolve(trace))
        if len(found) != 1:
            raise TraceProcessorException(
                f"the trace stands for {len(found)} traces; BatchTraceProcessor takes several"
            )
        self.metadata.update(found[0][1])
        with _loadable(found[0][0]) as loadable:
            self._call("perfetto_load", loadable)

    def _run(self, work: Callable[[], T]) -> T:
        """Python takes Ctrl-C on its main thread only, and not while that is inside SQLite."""
        try:
            with self._lock:
                if threading.current_thread() is not threading.main_thread():
                    return work()
                with ThreadPoolExecutor(1) as worker:
                    future = worker.submit(work)
                    try:
                        return future.result()
                    finally:
                        while not future.done():
                            self._db.interrupt()
                            wait([future], timeout=0.01)
        except sqlite3.Error as error:
            raise TraceProcessorException(str(error).removeprefix("perfetto_exec: ")) from None

    def _call(self, function: str, *arguments: object) -> None:
        select = f"SELECT {function}({', '.join('?' * len(arguments))})"
        self._run(lambda: self._db.execute(select, arguments).fetchall())

    def _last_result(self, sql: str) -> results.QueryResultIterator:
        self._db.execute("SELECT perfetto_exec(?)", [sql]).fetchall()
        cursor = self._db.execute("SELECT * FROM perfetto_result")
        rows = cursor.fetchall()
        if not rows and [column[0] for column in cursor.description] == ["no_rows"]:
            return QueryResultIterator([], [])
        names = self._db.execute(
            "SELECT name FROM perfetto_results "
            "WHERE result = (SELECT max(result) FROM perfetto_results) ORDER BY position"
        )
        return QueryResultIterator([name for (name,) in names], rows)

    def query(self, sql: str) -> results.QueryResultIterator:
        """Runs PerfettoSQL, and gives the rows of its last statement."""
        if self._remote:
            return _ask_server(self._remote, sql)
        return self._run(lambda: self._last_result(sql))

    def metric(self, metrics: Sequence[str]) -> Any:
        """A perfetto.protos.TraceMetrics message with these metrics. It needs protobuf."""
        names = ",".join(metrics).replace("'", "''")
        row = next(self.query(f"SELECT perfetto_metrics('{names}', 'proto') AS message"))
        return _metrics_class().FromString(row.message)

    def close(self) -> None:
        """Frees the trace. A server goes on running."""
        with self._lock:
            self._db.close()

    def __enter__(self) -> "TraceProcessor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()
