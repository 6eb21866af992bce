"""Runs cases on simulated GPUs under Cruller and under Intel's driver, and compares what they executed."""

import argparse
import re
import sys
from pathlib import Path
from statistics import geometric_mean

import scores
from drivers import BENCH, Driver, Failure
from gen import kernels, networks
from gen.simulator import FIGURES, INTEL, Counts, cruller, simulate


def count(build: Path, device: str, driver: Driver, module: list[str], packages: Path) -> Counts | None:
    """None if the case fails or dispatches nothing."""
    try:
        counts, _ = simulate(build, device, driver, module, {"PYTHONPATH": f"{BENCH}:{packages.resolve()}"})
    except Failure as failure:
        print(f"{driver.name} on {device}: {failure}", file=sys.stderr)
        return None
    return counts if all(counts.values()) else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with gensim and libcruller.so")
    parser.add_argument("--packages", type=Path, default=BENCH, help="a folder with OpenVINO and OpenCV for Python")
    parser.add_argument("--devices", default="skl,tgl")
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose names match")
    options = parser.parse_args()
    build = options.build.resolve()
    modules = {case: module.__name__ for module in (kernels, networks) for case in module.CASES}
    print(f"{'Cruller / Intel':28}", *(f"{figure:>28}" for figure in FIGURES))
    shares: dict[str, list[float]] = {figure: [] for figure in FIGURES}
    failed = []
    for case in filter(re.compile(options.only).search, modules):
        for device in options.devices.split(","):
            name = f"{case} on {device}"
            own, intel = (
                count(build, device, driver, [modules[case], case], options.packages)
                for driver in (cruller(build), INTEL)
            )
            if not own:
                failed.append(name)
            elif intel:
                for figure in FIGURES:
                    shares[figure].append(own[figure] / intel[figure])
                cells = (f"{own[figure]:10} /{intel[figure]:10} {shares[figure][-1]:5.2f}" for figure in FIGURES)
                print(f"{name:28}", *cells, flush=True)
    for figure, values in shares.items():
        if values:
            print(f"{figure}: geometric mean {geometric_mean(values):.2f}, worst {max(values):.2f}")
    return scores.verdict(failed)


if __name__ == "__main__":
    sys.exit(main())
