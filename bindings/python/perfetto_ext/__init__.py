"""Query Perfetto traces and their kin, with Perfetto's own Python API or from SQLite.

with TraceProcessor(trace="startup.pftrace") as tp:
    tp.query("SELECT * FROM android_startups").as_pandas_dataframe()

db = sqlite3.connect(":memory:")
perfetto_ext.load(db)
db.execute("SELECT perfetto_load(?)", ["startup.pftrace"])
"""

from .batch import BatchTraceProcessor, BatchTraceProcessorConfig, FailureHandling
from .extension import load, loadable_path
from .processor import SqlPackage, TraceProcessor, TraceProcessorConfig
from .results import QueryResultIterator, TraceProcessorException
from .traces import TraceReference, TraceUriResolver

PerfettoException = TraceProcessorException

__all__ = [
    "BatchTraceProcessor",
    "BatchTraceProcessorConfig",
    "FailureHandling",
    "PerfettoException",
    "QueryResultIterator",
    "SqlPackage",
    "TraceProcessor",
    "TraceProcessorConfig",
    "TraceProcessorException",
    "TraceReference",
    "TraceUriResolver",
    "load",
    "loadable_path",
]
