"""Writes the trace that `make demo` reads: a phone that launches an app."""

import sys
from pathlib import Path

from traces.sample_android import launch

Path(sys.argv[1]).write_bytes(launch())
