"""The BatchTraceProcessor of Perfetto's Python package: many traces, all kept loaded."""

import dataclasses
import enum
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Iterable, Optional, Sequence, Union

from .processor import TraceProcessor, TraceProcessorConfig
from .results import TraceProcessorException, require
from .traces import Source, TraceReference, resolve

Question = Callable[[TraceProcessor], Any]


class FailureHandling(enum.Enum):
    RAISE_EXCEPTION = 0
    INCREMENT_STAT = 1


@dataclasses.dataclass
class BatchTraceProcessorConfig:
    tp_config: TraceProcessorConfig = dataclasses.field(default_factory=TraceProcessorConfig)
    load_failure_handling: FailureHandling = FailureHandling.RAISE_EXCEPTION
    execute_failure_handling: FailureHandling = FailureHandling.RAISE_EXCEPTION


@dataclasses.dataclass
class Stats:
    load_failures: int = 0
    execute_failures: int = 0


def _side_by_side(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    workers = ThreadPoolExecutor(os.cpu_count())
    try:
        return list(workers.map(work, items))
    finally:
        workers.shutdown(cancel_futures=True)


class BatchTraceProcessor:
    """Each method gives its answers in the order of the traces."""

    class Observer:
        def trace_processed(self, metadata: dict[str, str], execution_time_seconds: float) -> None:
            """Called for each trace by the methods that flatten."""

    def __init__(
        self,
        traces: Union[TraceReference, list[TraceReference]],
        config: Optional[BatchTraceProcessorConfig] = None,
        observer: Optional["BatchTraceProcessor.Observer"] = None,
    ) -> None:
        self.config = config or BatchTraceProcessorConfig()
        self.observer = observer
        self._stats = Stats()
        self._stats_lock = threading.Lock()
        references: Sequence[Any] = traces if isinstance(traces, (list, tuple)) else [traces]
        found = [each for reference in references for each in resolve(reference)]
        self._processors: list[TraceProcessor] = [
            tp for tp in _side_by_side(self._load, found) if tp
        ]

    def _load(self, found: tuple[Source, dict[str, str]]) -> Optional[TraceProcessor]:
        try:
            return TraceProcessor(found[0], config=self.config.tp_config, metadata=found[1])
        except (TraceProcessorException, OSError):
            if self.config.load_failure_handling == FailureHandling.RAISE_EXCEPTION:
                raise
        with self._stats_lock:
            self._stats.load_failures += 1
        return None

    def _ask(self, question: Question, tp: TraceProcessor, library: str = "pandas") -> Any:
        """A failure that is only counted gives an empty data frame."""
        try:
            return question(tp)
        except TraceProcessorException as error:
            if self.config.execute_failure_handling == FailureHandling.RAISE_EXCEPTION:
                raise TraceProcessorException(f"{tp.metadata} {error}") from None
        with self._stats_lock:
            self._stats.execute_failures += 1
        return require(library).DataFrame()

    def _frames(self, question: Question, library: str) -> list[tuple[Any, dict[str, str]]]:
        def observed(tp: TraceProcessor) -> tuple[Any, dict[str, str]]:
            start = time.monotonic()
            frame = self._ask(question, tp, library)
            if self.observer:
                self.observer.trace_processed(tp.metadata, time.monotonic() - start)
            return frame, tp.metadata

        return _side_by_side(observed, self._processors)

    def execute(self, fn: Question) -> list[Any]:
        return _side_by_side(lambda tp: self._ask(fn, tp), self._processors)

    def execute_and_flatten(self, fn: Question) -> Any:
        """One pandas frame of those that `fn` gives, with each trace's labels as more columns."""
        pandas = require("pandas")
        frames = [frame.assign(**labels) for frame, labels in self._frames(fn, "pandas")]
        return pandas.concat(frames, ignore_index=True) if frames else pandas.DataFrame()

    def execute_and_flatten_polars(self, fn: Question) -> Any:
        polars = require("polars")
        frames = [
            frame.with_columns(**{key: polars.lit(value) for key, value in labels.items()})
            for frame, labels in self._frames(fn, "polars")
            if frame.width
        ]
        return polars.concat(frames, how="diagonal_relaxed") if frames else polars.DataFrame()

    def query(self, sql: str) -> list[Any]:
        return self.execute(lambda tp: tp.query(sql).as_pandas_dataframe())

    def query_polars(self, sql: str) -> list[Any]:
        return self.execute(lambda tp: tp.query(sql).as_polars_dataframe())

    def query_and_flatten(self, sql: str) -> Any:
        return self.execute_and_flatten(lambda tp: tp.query(sql).as_pandas_dataframe())

    def query_and_flatten_polars(self, sql: str) -> Any:
        return self.execute_and_flatten_polars(lambda tp: tp.query(sql).as_polars_dataframe())

    def query_single_result(self, sql: str) -> list[Any]:
        def only_value(tp: TraceProcessor) -> Any:
            rows = tp.query(sql)
            if (rows.row_count, rows.column_count) != (1, 1):
                raise TraceProcessorException("the query must give one row of one column")
            return getattr(next(rows), rows.column_names[0])

        return self.execute(only_value)

    def metric(self, metrics: Sequence[str]) -> list[Any]:
        return self.execute(lambda tp: tp.metric(metrics))

    def stats(self) -> Stats:
        return self._stats

    def close(self) -> None:
        for tp in self._processors:
            tp.close()

    def __enter__(self) -> "BatchTraceProcessor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
