"""Sets Cruller's Gen compiler beside Intel's and Beignet's, over the yardstick's kernels on a simulated GPU.

It counts the instructions that run and the messages that are sent, and measures the CPU time of compiling.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from beignet import Beignet
from drivers import Driver, children_seconds, reported
from gen.simulator import INTEL, Counts, cruller, simulate
from spec import KERNELS

# For each device and each peer that drives it, the most that Cruller may take of the peer's instructions and messages.
LIMITS = {
    "hsw": {"Beignet": 0.7},
    "bdw": {"Intel": 1.25, "Beignet": 1.0},
    "skl": {"Intel": 0.9, "Beignet": 0.7},
    "tgl": {"Intel": 0.9},
}
TIME_LIMITS = {"ocloc": 0.5}
Figures = dict[str, Counts]


def count(build: Path, device: str, cases: Path, driver: Driver, variables: dict[str, str] | None = None) -> Figures:
    _, text = simulate(build, device, driver, ["gen.worker", str(cases)], variables)
    figures: Figures = json.loads(reported(text)["counts"])
    return figures


def cpu_milliseconds(command: list[str | Path]) -> float:
    before = children_seconds()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return 1000 * (children_seconds() - before)


def compile_times(build: Path, device: str) -> dict[str, Figures]:
    compilers: dict[str, list[str | Path]] = {
        "Cruller": [build / "cruller-compiler", "--target", device],
        "ocloc": ["ocloc", "compile", "-device", device, "-file"],
    }
    return {
        name: {file.stem: {"milliseconds": cpu_milliseconds([*command, file])} for file in sorted(KERNELS.glob("*.cl"))}
        for name, command in compilers.items()
    }


def report(figure: str, drivers: dict[str, Figures], limits: dict[str, float]) -> bool:
    """Prints one figure's table, and returns whether Cruller is within its limits."""
    columns = {name: {case: row[figure] for case, row in rows.items()} for name, rows in drivers.items()}
    print(f"\n| {figure} | " + " | ".join(columns) + " |\n|---|" + "--:|" * len(columns))
    own, *peers = columns.values()
    for case in own:
        cells = (f"{column[case]:,.0f}" if case in column else "fails" for column in columns.values())
        print(f"| {case} | " + " | ".join(cells) + " |")
    ratios = [geometric_mean(own[case] / peer[case] for case in own if case in peer) for peer in peers]
    print("| Cruller's share, geometric mean | | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")
    is_complete = all(case in own for peer in peers for case in peer)
    return is_complete and all(ratio <= limit for ratio, limit in zip(ratios, limits.values(), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with gensim, libcruller.so and cruller-compiler")
    parser.add_argument("beignet", type=Path, help="where to keep Beignet's packages")
    parser.add_argument("--device", default="skl", choices=LIMITS)
    parser.add_argument("--cases", type=Path, default=KERNELS, help="a folder with cases.py and its kernels")
    parser.add_argument("--peer", choices=["Intel", "Beignet"], help="the only peer to run")
    parser.add_argument("--time", action="store_true", help="also time Cruller's compiler beside ocloc")
    options = parser.parse_args()
    build, device = options.build.resolve(), options.device

    count_under = partial(count, build, device, options.cases.resolve())
    limits = {peer: limit for peer, limit in LIMITS[device].items() if options.peer in (None, peer)}
    if not limits:
        parser.error(f"{options.peer}'s driver does not run on {device}")
    counts = {"Cruller": count_under(cruller(build))}
    if "Intel" in limits:
        counts["Intel"] = count_under(INTEL)
    if "Beignet" in limits:
        beignet = Beignet(build / "gensim", options.beignet.resolve())
        counts["Beignet"] = count_under(Driver("Beignet", beignet.library / "libcl.so"), beignet.variables)
    verdicts = [report(figure, counts, limits) for figure in ("instructions", "sends")]
    if options.time:
        verdicts.append(report("milliseconds", compile_times(build, device), TIME_LIMITS))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
