"""Sets Cruller's Gen compiler beside Intel's and Beignet's, over the yardstick's kernels on a simulated GPU.

It counts the instructions that run and the messages that are sent, and measures the CPU time of compiling.
"""

import argparse
import json
import os
import resource
import runpy
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path
from statistics import geometric_mean

TESTS = Path(__file__).resolve().parent.parent
KERNELS = TESTS / "yardstick/kernels"
sys.path[:0] = [str(TESTS / "yardstick"), str(TESTS / "gensim")]

INTEL_DRIVER = "/etc/OpenCL/vendors/intel.icd"
# The most that Cruller may take of each figure, as a share of Intel's and of Beignet's.
LIMITS = {"instructions": (1.25, 1.0), "sends": (1.25, 1.0), "milliseconds": (0.5, None)}
Figures = dict[str, dict[str, float]]


def count_cases(stats: Path) -> Figures:
    """Runs on the simulator. Leaves out the cases that the driver cannot build or gets wrong."""
    import numpy as np
    import pyopencl as cl
    import spec
    import worker

    figures = {}
    device = worker.find_device("gpu")
    for case in runpy.run_path(str(KERNELS / "cases.py"))["CASES"]:
        launches = case(np.random.default_rng(zlib.crc32(case.__name__.encode())), True)
        try:
            bench = worker.Bench(device, KERNELS, launches)
            bench.queue.finish()
            start = stats.stat().st_size if stats.exists() else 0
            for kernel, launch in bench.steps:
                cl.enqueue_nd_range_kernel(bench.queue, kernel, launch.global_size, launch.local_size)
            bench.queue.finish()
            dispatches = [json.loads(line) for line in stats.read_bytes()[start:].splitlines()]
            bench.check()
        except (spec.Failure, cl.Error) as error:
            print(f"{case.__name__} fails on {device.platform.name}: {str(error)[:200]}", file=sys.stderr)
            continue
        figures[case.__name__] = {name: sum(each[name] for each in dispatches) for name in ("instructions", "sends")}
    return figures


def count(gensim: Path, device: str, environment: dict[str, str]) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        stats, answer = Path(folder, "stats"), Path(folder, "answer")
        child: list[str | Path] = [sys.executable, "-B", __file__, "--count", stats, answer]
        settings = os.environ | environment | {"PYOPENCL_NO_CACHE": "1", "CRULLER_CACHE_DIR": "off"}
        subprocess.run([gensim, "--device", device, "--stats", stats, "--", *child], env=settings, check=True)
        figures: Figures = json.loads(answer.read_text())
    return figures


def cpu_milliseconds(command: list[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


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
    if sys.argv[1:2] == ["--count"]:
        Path(sys.argv[3]).write_text(json.dumps(count_cases(Path(sys.argv[2]))))
        return 0
    from beignet import Beignet

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with gensim, libcruller.so and cruller-compiler")
    parser.add_argument("beignet", type=Path, help="where to keep Beignet's packages")
    parser.add_argument("--device", default="skl", choices=["bdw", "skl"])
    options = parser.parse_args()
    build, device = options.build.resolve(), options.device

    drivers = {
        "Cruller": {"OCL_ICD_VENDORS": str(build / "libcruller.so"), "CRULLER_DEVICES": "gen"},
        "Intel": {"OCL_ICD_VENDORS": INTEL_DRIVER},
        "Beignet": Beignet(build / "gensim", options.beignet.resolve()).environment,
    }
    counts = {name: count(build / "gensim", device, environment) for name, environment in drivers.items()}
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
