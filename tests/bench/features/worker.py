"""Checks and times one family's cases: FAMILY PATTERN check|time. The output is printf's, so it reports on stderr."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyopencl as cl
from drivers import Failure, children_seconds
from features.cases import chosen
from features.rig import Rig, Trial

# Processor seconds. The warm-up is long enough for a driver to decide that a kernel deserves better code.
WARM_UP, BATCH = 0.03, 0.01
BATCHES = 3
POLL = 0.01
PROC = Path("/proc")
# Fields of /proc/PID/stat, counted from the one after the name.
STATE, TIMES = slice(0, 1), slice(11, 15)


def descendants(process: Path) -> Iterator[Path]:
    """The folder in /proc of each process that the driver has started, such as a compiler."""
    for children in process.glob("task/*/children"):
        for child in contents(children).split():
            yield PROC / child
            yield from descendants(PROC / child)


def contents(file: Path) -> str:
    """Empty if the file's thread has ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return file.read_text()
    return ""


def status(folder: Path) -> list[str]:
    return contents(folder / "stat").rpartition(")")[2].split()


def helpers_seconds() -> float:
    ticks = sum(int(field) for helper in descendants(PROC / "self") for field in status(helper)[TIMES])
    return children_seconds() + ticks / os.sysconf("SC_CLK_TCK")


def wait_for_helpers() -> None:
    """A driver may build better code in the background."""
    is_busy = True
    while is_busy:
        time.sleep(POLL)
        threads = (thread for helper in descendants(PROC / "self") for thread in helper.glob("task/*"))
        is_busy = any(status(thread)[STATE] in (["R"], ["D"]) for thread in threads)


def batch(rig: Rig, trial: Trial, seconds: float) -> float:
    """The processor seconds of one run, over runs that last about `seconds`."""
    helpers, start, runs = helpers_seconds(), time.process_time(), 0
    while not runs or time.process_time() - start < seconds:
        # The clock is slow to read.
        for _ in range(runs // 8 + 1):
            trial.run()
            rig.queue.finish()
            runs += 1
    return (time.process_time() - start + helpers_seconds() - helpers) / runs


def measure(rig: Rig, trial: Trial, is_timed: bool) -> float:
    seconds = batch(rig, trial, 0)
    trial.check()
    if is_timed:
        batch(rig, trial, WARM_UP)
        wait_for_helpers()
        seconds = min(batch(rig, trial, BATCH) for _ in range(BATCHES))
        trial.check()
    return seconds


def main(family: str, pattern: str, mode: str) -> None:
    rig = Rig()
    for name, (case, size) in chosen(family, pattern, mode == "check").items():
        if case.needs and case.needs not in rig.features:
            outcome = "lacks"
        else:
            try:
                outcome = f"takes {measure(rig, case.prepare(rig, size), mode == 'time')}"
            except (Failure, cl.Error) as error:
                outcome = f"fails {' '.join(str(error).split())[:300]}"
        rig.kept.clear()
        print(f"\n@{name} {outcome}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
