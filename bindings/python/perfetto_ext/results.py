"""The rows of a query."""

import importlib
from types import ModuleType, SimpleNamespace
from typing import Any, Iterator, Sequence


class TraceProcessorException(Exception):
    """A trace could not be loaded, or a query failed."""


def require(module: str, package: str = "") -> ModuleType:
    """A module that only some of the API needs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TraceProcessorException(f"this needs: pip install {package or module}") from error


class QueryResultIterator:
    """Yields each row once. Its length and its data frames always have all of them."""

    class Row(SimpleNamespace):
        """Has an attribute for each column."""

        def __repr__(self) -> str:
            return repr(vars(self))

    def __init__(self, column_names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self.column_names = list(column_names)
        self.column_count = len(column_names)
        self.row_count = len(rows)
        self._rows = rows
        self._unread = iter(rows)

    def __len__(self) -> int:
        return self.row_count

    def __iter__(self) -> Iterator["QueryResultIterator.Row"]:
        return self

    def __next__(self) -> "QueryResultIterator.Row":
        row = self.Row()
        vars(row).update(zip(self.column_names, next(self._unread)))
        return row

    def as_pandas_dataframe(self) -> Any:
        """Its columns hold Python objects, so NULL is None and no timestamp is rounded."""
        return require("pandas").DataFrame(self._rows, columns=self.column_names, dtype=object)

    def as_polars_dataframe(self) -> Any:
        columns = {name: [row[i] for row in self._rows] for i, name in enumerate(self.column_names)}
        return require("polars").DataFrame(columns, strict=False)
