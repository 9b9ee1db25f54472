"""Times two workloads that have no counterpart in Perfetto, against our own plain load.

reopen  Open a snapshot and count its slices: at most a tenth of the load's time. The snapshot may
        be no larger than its trace plus 1 MB.
spill   Load with memory_limit at a quarter of the trace's size: the same answers, in at most 1.25
        times the limit and twice the time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from runpy import run_path
from typing import NamedTuple

COUNT = "SELECT count(*) FROM slice"
TOTALS = """SELECT count(*), sum(dur), max(depth), sum(length(name)),
    (SELECT sum(dur) FROM thread_state WHERE state = 'R') FROM slice"""
MB = 1 << 20


class Run(NamedTuple):
    seconds: float
    megabytes: float
    answer: str


def measure(args: argparse.Namespace, *statements: str) -> Run:
    """The fastest run. GNU time reports memory, so that this process's own does not count."""
    shell = [args.sqlite3, "-batch", "-bail", "-init", os.devnull, ":memory:"]
    shell.append(f".load '{args.ext}'")
    runs = []
    for _ in range(args.runs):
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "\n%M", *shell, *statements], capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(done.stderr)
        runs.append(Run(seconds, int(done.stderr.split()[-1]) / 1024, done.stdout.split()[-1]))
    return min(runs)


def load(path: Path) -> str:
    return f"SELECT perfetto_load('{path}')"


def reopen(args: argparse.Namespace, trace: Path) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as folder:
        snapshot = Path(folder) / "snapshot"
        saved = measure(args, load(trace), f"SELECT perfetto_save('{snapshot}')")
        plain, opened = (measure(args, load(path), COUNT) for path in (trace, snapshot))
    size = int(saved.answer)
    return (
        opened.answer == plain.answer
        and opened.seconds <= plain.seconds / 10
        and size <= trace.stat().st_size + MB,
        f"load {plain.seconds:.3f} s, and save {saved.seconds:.3f} s, "
        f"reopen {opened.seconds:.3f} s; {size / trace.stat().st_size:.0%} of the size",
    )


def spill(args: argparse.Namespace, trace: Path) -> tuple[bool, str]:
    limit = trace.stat().st_size // 4
    plain = measure(args, load(trace), TOTALS)
    setting = f"SELECT perfetto_setting('memory_limit', {limit})"
    limited = measure(args, setting, load(trace), TOTALS)
    return (
        limited.answer == plain.answer
        and limited.megabytes <= 1.25 * limit / MB
        and limited.seconds <= 2 * plain.seconds,
        f"{plain.seconds:.2f} s in {plain.megabytes:.0f} MB; limited to {limit / MB:.0f} MB, "
        f"{limited.seconds:.2f} s in {limited.megabytes:.0f} MB",
    )


# Each with its inputs from the shared benchmark, and their scale. The shell's own few megabytes
# would swamp the limit of a small trace.
WORKLOADS = [
    (reopen, "android-100", 1),
    (spill, "android-100", 4),
    (spill, "json", 2),
]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="keep the workloads whose name has one")
    parser.add_argument("--scale", type=int, default=1, help="multiply the inputs' sizes")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ext", default="./perfetto_ext")
    parser.add_argument("--sqlite3", default="sqlite3")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--peer", help="ignored, so that both benchmarks take the same options")
    args = parser.parse_args()
    if not (args.shared / "bench" / "run").exists():
        print(f"reopen and spill were skipped: there is no {args.shared}/bench/run.")
        return 0
    sys.path.insert(0, str(args.shared / "bench"))
    input_file: Callable[[str, int], Path] = run_path(str(args.shared / "bench/run"))["input_file"]
    missed = 0
    for workload, source, scale in WORKLOADS:
        name = f"{workload.__name__}-{source}"
        if not args.words or any(word in name for word in args.words):
            trace = input_file(source, scale * args.scale)
            met, figures = workload(args, trace)
            missed += not met
            size = trace.stat().st_size / MB
            print(f"{'ok  ' if met else 'MISS'} {name:<20} {size:.0f} MB: {figures}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
