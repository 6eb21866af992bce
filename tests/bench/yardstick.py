#!/usr/bin/env python3
"""Measures an OpenCL driver (the first --driver) against its peers. See README.md."""

import argparse
import json
import os
import pickle
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from statistics import geometric_mean, median

sys.dont_write_bytecode = True
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle BLAS threads spin, and would disturb the drivers

import numpy as np  # noqa: E402
import plan  # noqa: E402
import scores  # noqa: E402
import spec  # noqa: E402
from drivers import BENCH, Driver, Failure, parser_with_drivers, reported  # noqa: E402

SCALE = {"ms": 1e3, "us": 1e6, "MiB": 2.0**-20}
LATENCIES = {
    "context": "ms",
    "cold_start": "ms",
    "warm_start": "ms",
    "cold_build_all": "ms",
    "round_trip": "us",
    "queued_command": "us",
    "peak_rss": "MiB",
}


@dataclass
class Row:
    """One case: a sample per driver and round, in seconds or bytes."""

    name: str
    part: str
    unit: str
    samples: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def value(self, driver: str) -> float | None:
        return None if driver in self.failures else median(self.samples[driver])

    def ratio(self, subject: str, *peers: str) -> float | None:
        """Best peer / subject: above 1, the subject wins."""
        return scores.over_best_peer(self.value(subject), map(self.value, peers))


@dataclass
class Yardstick:
    options: argparse.Namespace
    cases: dict[str, spec.Case]
    folder: Path
    devices: dict[str, str] = field(default_factory=dict)  # what each driver calls its device

    def run(self, driver: Driver, command: list[str], cwd: Path | None = None, cold: bool = False) -> dict[str, str]:
        """What the command reports. A cold run starts with empty caches."""
        home = Path(tempfile.mkdtemp(dir=self.folder)) if cold else self.folder / f"home-{driver.name}"
        report = reported(driver.run(command, home, self.options.timeout, cwd or self.folder))
        if "device" in report:
            self.devices[driver.name] = report["device"]
        if "seconds" not in report:
            raise Failure(report.get("error", "it ended without a result"))
        return report

    def launches(self, name: str, round_number: int, small: bool) -> list[spec.Launch]:
        rng = np.random.default_rng([self.options.seed, round_number, zlib.crc32(name.encode())])
        return self.cases[name](rng, small)

    def prepare(self, row: Row, round_number: int) -> Callable[[Driver], float]:
        """Draws this round's inputs, the same for every driver; returns the measurement."""
        if row.part == "kernels":
            self.write_case(self.launches(row.name, round_number, self.options.small))
            return partial(self.work, "check" if self.options.small else "time")
        if row.name == "cold_build_all":
            every = [x for name in self.cases for x in self.launches(name, round_number, True)]
            return partial(self.build_all, every)
        count = "10" if self.options.small else "10000"
        measurements: dict[str, Callable[[Driver], float]] = {
            "context": partial(self.repeat, ["context"]),
            "cold_start": partial(self.repeat, ["result"], cold=True),
            "warm_start": partial(self.repeat, ["result"]),
            "round_trip": partial(self.repeat, ["round_trip", count]),
            "queued_command": partial(self.repeat, ["queued", count]),
            "peak_rss": partial(self.repeat, ["result"], key="bytes"),
        }
        return measurements[row.name]

    def write_case(self, launches: list[spec.Launch]) -> None:
        with open(self.folder / "case", "wb") as file:
            pickle.dump(launches, file, pickle.HIGHEST_PROTOCOL)

    def work(self, mode: str, driver: Driver) -> float:
        command = [sys.executable, "-B", str(BENCH / "worker.py"), self.options.device_type]
        command += [str(self.options.cases), "case", mode]
        return float(self.run(driver, command)["seconds"])

    def prebuild(self, names: list[str], drivers: list[Driver]) -> None:
        """Saves time: one process fills a driver's disk cache faster than one per case would."""
        self.write_case([x for name in names for x in self.launches(name, 0, True)])
        for driver in drivers:
            with suppress(Failure):  # it will recur in the case at fault
                self.work("build", driver)

    @cached_property
    def probe(self) -> list[str]:
        binary = str(self.folder / "latency")
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", str(BENCH / "latency.c"), "-o", binary]
        if not shutil.which(command[0]) or subprocess.call([*command, "-l:libOpenCL.so.1"]):
            sys.exit("cannot compile latency.c: it needs a C compiler, OpenCL headers and a loader")
        return [*self.options.emulator, binary, self.options.device_type]

    def repeat(self, args: list[str], driver: Driver, key: str = "seconds", cold: bool = False) -> float:
        """Median over fresh processes. The first only fills the caches and is dropped."""
        values = []
        for _ in range(2 if self.options.small else 4):
            values.append(float(self.run(driver, self.probe + args, cold=cold)[key]))
        return median(values[1:])

    def build_all(self, launches: list[spec.Launch], driver: Driver) -> float:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        plan.write(launches, self.options.cases, folder)
        report = self.run(driver, [*self.probe, "plan"], folder, cold=True)
        plan.check(launches, folder)
        return float(report["seconds"])

    def measure(self, rows: list[Row], drivers: list[Driver]) -> None:
        kernels = [row.name for row in rows if row.part == "kernels"]
        if len(kernels) > 1:
            self.prebuild(kernels, drivers)
        for round_number in range(self.options.rounds):
            for position, row in enumerate(rows):
                if sys.stderr.isatty():
                    print(f"round {round_number + 1}: {row.name}\033[K", end="\r", file=sys.stderr)
                measurement = self.prepare(row, round_number)
                first = (round_number + position) % len(drivers)
                for driver in drivers[first:] + drivers[:first]:
                    try:
                        if driver.name not in row.failures:
                            value = measurement(driver)
                            row.samples.setdefault(driver.name, []).append(value)
                    except Failure as failure:
                        row.failures[driver.name] = str(failure)
                        row.samples.pop(driver.name, None)
        if sys.stderr.isatty():
            print("\033[K", end="", file=sys.stderr, flush=True)


def print_table(rows: list[Row], names: list[str], ratios: dict[str, float], small: bool) -> None:
    def cell(row: Row, name: str) -> str:
        value = row.value(name)
        return "FAIL" if value is None else "ok" if small else f"{value * SCALE[row.unit]:.2f}"

    table = [["case", "unit", *names, "ratio"]]
    for row in rows:
        ratio = f"{ratios[row.name]:.3f}" if row.name in ratios else "-"
        table.append([row.name, row.unit, *(cell(row, name) for name in names), ratio])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    for row in rows:
        for name, reason in row.failures.items():
            print(f"FAIL {row.name} on {name}: {reason}")


def report(rows: list[Row], devices: dict[str, str], options: argparse.Namespace) -> bool:
    """Prints the results; returns whether they satisfy --need."""
    names = [driver.name for driver in options.drivers]
    ratios = {row.name: r for row in rows if not options.small and (r := row.ratio(*names))}
    for name, device in devices.items():
        print(f"{name}: {device}")
    print(f"seed {options.seed}, rounds {options.rounds}, ratio = best peer / {names[0]}")
    print_table(rows, names, ratios, options.small)

    geomeans: dict[str, float | None] = {}
    for part in dict.fromkeys(row.part for row in rows):
        members = [row.name for row in rows if row.part == part]
        scored = {name: ratios[name] for name in members if name in ratios}
        geomeans[part] = geometric_mean(scored.values()) if scored else None
        if scored:
            print(scores.summary(part, scored))
    failures = sum(len(row.failures) for row in rows)
    print(f"failures {failures}")

    if options.json:
        result = {
            "subject": names[0],
            "devices": devices,
            "seed": options.seed,
            "small": options.small,
            "geomean": geomeans,
            "failures": failures,
            "cases": [asdict(row) | {"ratio": ratios.get(row.name)} for row in rows],
        }
        options.json.write_text(json.dumps(result, indent=1) + "\n")
    if options.need is None:
        return True
    return not failures and all((mean or 0) >= options.need for mean in geomeans.values())


def make_parser() -> argparse.ArgumentParser:
    parser = parser_with_drivers(__doc__)
    add = parser.add_argument
    add("--device-type", choices=["cpu", "gpu"], default="cpu")
    add("--part", choices=["kernels", "latency"], help="default: both")
    add("--only", type=lambda text: text.split(","), metavar="A,B", help="run only these cases")
    add("--cases", type=Path, default=spec.KERNELS, metavar="DIR", help="another case set")
    add("--emulator", type=shlex.split, default=[], metavar="COMMAND", help="runs what $CC builds, for cold_build_all")
    add("--rounds", type=int, help="default: 3, or 1 with --small")
    add("--small", action="store_true", help="tiny problem sizes, correctness only")
    add("--seed", type=int, default=secrets.randbits(32), help="repeat the inputs of a run")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="per process (default 120)")
    add("--json", type=Path, metavar="FILE", help="write every sample, in seconds or bytes")
    add("--need", type=float, metavar="X", help="exit 1 on a geomean under X, or on any failure")
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    options.cases = options.cases.resolve()
    if options.rounds is None:
        options.rounds = 1 if options.small else 3
    if options.rounds < 1 or options.seed < 0:
        parser.error("--rounds must be positive and --seed not negative")
    if len({driver.name for driver in options.drivers}) < len(options.drivers):
        parser.error("driver names must differ")
    if not (options.cases / "cases.py").is_file():
        parser.error(f"no cases.py in {options.cases}")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"no folder {options.json.parent}")

    cases = spec.load_cases(options.cases)
    rows = [Row(name, "kernels", "ms") for name in cases]
    rows += [Row(name, "latency", unit) for name, unit in LATENCIES.items()]
    rows = [row for row in rows if options.part in (None, row.part)]
    if options.only:
        if not set(options.only) <= {row.name for row in rows}:
            parser.error(f"--only takes: {', '.join(row.name for row in rows)}")
        rows = [row for row in rows if row.name in options.only]

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as on Ctrl-C
    with tempfile.TemporaryDirectory(prefix="yardstick-") as temporary:
        yardstick = Yardstick(options, cases, Path(temporary))
        yardstick.measure(rows, options.drivers)
    return 0 if report(rows, yardstick.devices, options) else 1


if __name__ == "__main__":
    sys.exit(main())
