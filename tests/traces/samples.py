"""Writes the sample files of the docs, the demo and the sweeps: python -m traces.samples DIR"""

import importlib
import sys
from pathlib import Path


def write_samples(folder):
    for module in sorted(Path(__file__).parent.glob("sample_*.py")):
        for name, write in importlib.import_module(f"traces.{module.stem}").FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(write())


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
