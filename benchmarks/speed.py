"""The median time and the peak memory of each feature, through Python, the command line and the app's API."""

import argparse
import os
import re
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from rows import Row, all_rows, write_inputs


def measure(row: Row, folder: Path) -> tuple[float, int]:
    """Seconds and bytes. Work that is repeated is done once more beforehand, to warm it up."""
    os.chdir(folder)
    work, times = row.prepare(), []
    for _ in range(row.repeats + (row.repeats > 1)):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return statistics.median(times[-row.repeats :]), peak * (1 if sys.platform == "darwin" else 1024)


def own_process() -> ProcessPoolExecutor:
    """So that no row inherits another's caches or peak."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def report(rows: list[Row], folder: Path) -> None:
    with own_process() as pool:
        pool.submit(write_inputs, folder).result()
    baseline = None
    for row in rows:
        with own_process() as pool:
            seconds, peak = pool.submit(measure, row, folder).result()
        baseline = seconds if row.interface == "peer" else baseline
        ratio = f"{baseline / seconds:7.1f}x" if baseline and " px " in row.name else ""
        print(f"{row.interface:<8}{row.name:<44}{seconds:9.3f} s{peak / 1e9:6.2f} GB{ratio}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a checkout of NVlabs/stylegan2-ada-pytorch, to time beside ours")
    parser.add_argument("--anime", type=Path, help="and one of bryandlee/animegan2-pytorch")
    parser.add_argument("--only", default="", metavar="PATTERN", help="rows to time, such as 'Python.*12 MP'")
    flags = parser.parse_args()
    every = all_rows(*(x and x.resolve() for x in (flags.peer, flags.anime)))
    with tempfile.TemporaryDirectory() as scratch:
        report([x for x in every if re.search(f"^peer|{flags.only}", f"{x.interface} {x.name}")], Path(scratch))
