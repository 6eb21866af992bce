"""Sets Cruller's Gen compiler beside Intel's and Beignet's, over the yardstick's kernels on a simulated GPU.

It counts the instructions that run and the messages that are sent, and measures the CPU time of compiling.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from beignet import Beignet
from drivers import Driver, children_seconds, reported
from gen.simulator import INTEL, Counts, cruller, simulate
from spec import KERNELS

# The most that Cruller may take of each figure, as a share of Intel's and of Beignet's.
LIMITS = {"instructions": (1.25, 1.0), "sends": (1.25, 1.0), "milliseconds": (0.5, None)}
Figures = dict[str, Counts]


def count(build: Path, device: str, driver: Driver, variables: dict[str, str] | None = None) -> Figures:
    _, text = simulate(build, device, driver, ["gen.worker"], variables)
    figures: Figures = json.loads(reported(text)["counts"])
    return figures


def cpu_milliseconds(command: list[str | Path]) -> float:
    before = children_seconds()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return 1000 * (children_seconds() - before)


def report(figure: str, drivers: dict[str, Figures]) -> bool:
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
    return is_complete and all(
        not limit or ratio <= limit for ratio, limit in zip(ratios, LIMITS[figure], strict=False)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with gensim, libcruller.so and cruller-compiler")
    parser.add_argument("beignet", type=Path, help="where to keep Beignet's packages")
    parser.add_argument("--device", default="skl", choices=["bdw", "skl"])
    options = parser.parse_args()
    build, device = options.build.resolve(), options.device

    beignet = Beignet(build / "gensim", options.beignet.resolve())
    counts = {
        "Cruller": count(build, device, cruller(build)),
        "Intel": count(build, device, INTEL),
        "Beignet": count(build, device, Driver("Beignet", beignet.library / "libcl.so"), beignet.variables),
    }
    compilers: dict[str, list[str | Path]] = {
        "Cruller": [build / "cruller-compiler", "--target", device],
        "ocloc": ["ocloc", "compile", "-device", device, "-file"],
    }
    times = {
        name: {file.stem: {"milliseconds": cpu_milliseconds([*command, file])} for file in sorted(KERNELS.glob("*.cl"))}
        for name, command in compilers.items()
    }
    return int(not all([report("instructions", counts), report("sends", counts), report("milliseconds", times)]))


if __name__ == "__main__":
    sys.exit(main())
