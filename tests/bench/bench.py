"""Times Cruller's CPU device beside the peers that can be installed, prints the tables and draws a chart."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import chart

HERE = Path(__file__).resolve().parent
CONDA_PEERS = {"pocl": "pocl-cpu", "intel": "intel-opencl-rt"}
DEBIAN_POCL = Path("/etc/OpenCL/vendors/pocl.icd")
YARDSTICK_PARTS = {
    "yardstick": ["--part", "kernels"],
    "latency": ["--part", "latency"],
    "applications": ["--part", "kernels", "--cases", str(HERE / "applications")],
}
PROGRAM_PARTS = ["clpeak", "clblast", "hashcat"]

Scores = dict[str, float]


def install_peers(folder: Path) -> dict[str, Path]:
    """The .icd file of each peer."""
    peers = {}
    for name, package in CONDA_PEERS.items():
        prefix = folder / name
        if not prefix.exists() and shutil.which("micromamba"):
            print(f"installing {package} from conda-forge", flush=True)
            subprocess.call(["micromamba", "create", "--quiet", "--yes", "-p", prefix, "-c", "conda-forge", package])
        if icd := next(prefix.glob("etc/OpenCL/vendors/*.icd"), None):
            peers[name] = icd
        else:
            print(f"could not install {package}: it takes micromamba and conda-forge", flush=True)
    if "pocl" not in peers and DEBIAN_POCL.exists():
        print("using Debian's older PoCL instead", flush=True)
        peers["pocl"] = DEBIAN_POCL
    return peers


def yardstick(part: str, drivers: dict[str, Path], results: Path) -> Scores:
    """Prints one part's table, and returns each case's ratio."""
    report = results / f"{part}.json"
    names = [f"{name}={path}" for name, path in drivers.items()]
    script = HERE.parent / "yardstick/yardstick.py"
    subprocess.run(
        [sys.executable, "-B", script, *YARDSTICK_PARTS[part], "--json", report, "--driver", *names], check=True
    )
    return {case["name"]: case["ratio"] for case in json.loads(report.read_text())["cases"] if case["ratio"]}


def output_of(command: str, driver: Path) -> str:
    library = driver if driver.suffix == ".so" else Path(driver.read_text().strip())
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], home)
        variables["OCL_ICD_VENDORS"] = str(library)
        # A driver from conda-forge needs the newer C++ library beside it.
        for runtime in (
            folder / "libstdc++.so.6" for folder in library.parents[:2] if "conda-meta" in os.listdir(folder.parent)
        ):
            variables["LD_PRELOAD"] = str(runtime)
        return subprocess.run(command.split(), env=variables, cwd=home, capture_output=True, text=True).stdout


def clpeak(driver: Path) -> Scores:
    text = output_of("clpeak --global-bandwidth --compute-sp --compute-dp --compute-integer", driver)
    scores, unit = {}, ""
    for line in text.splitlines():
        if heading := re.search(r"\((G\w+)\)", line):
            unit = heading[1]
        elif row := re.match(r"\s+((?:float|double|int)\d*)\s+: ([\d.]+)", line):
            scores[f"{row[1]} {unit}"] = float(row[2])
    return scores


def clblast(driver: Path) -> Scores:
    text = output_of(f"{sys.executable} -B {HERE / 'sgemm.py'}", driver)
    return {"SGEMM GFLOPS": float(text)} if text else {}


def hashcat(driver: Path) -> Scores:
    scores = {}
    for name, mode in {"MD5": 0, "SHA-256": 1400}.items():
        text = output_of(f"hashcat --benchmark --machine-readable --quiet --force -D 1 --hash-type {mode}", driver)
        if speed := re.search(rf"^1:{mode}:.*:(\d+)$", text, re.MULTILINE):
            scores[f"{name} MH/s"] = int(speed[1]) / 1e6
    return scores


def compare(part: str, drivers: dict[str, Path]) -> Scores:
    """Prints a program's scores, of which more is better, and returns Cruller's over the best peer's."""
    measure = {"clpeak": clpeak, "clblast": clblast, "hashcat": hashcat}[part]
    scores = {name: measure(driver) for name, driver in drivers.items()}
    own = scores["cruller"]
    if not own:
        sys.exit(f"{part} gave no result on Cruller")
    print(f"{part:20}", *(f"{name:>9}" for name in scores), f"{'ratio':>7}")
    ratios = {}
    for row, score in own.items():
        if best := max((peer.get(row, 0) for peer in scores.values() if peer is not own), default=0):
            ratios[row] = score / best
        cells = (f"{peer[row]:9.1f}" if row in peer else f"{'failed':>9}" for peer in scores.values())
        print(f"{row:20}", *cells, f"{ratios[row]:7.2f}" if best else "", flush=True)
    return ratios


def main() -> None:
    parts = [*YARDSTICK_PARTS, *PROGRAM_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--library", type=Path, required=True, help="libcruller.so")
    parser.add_argument("--peers", type=Path, required=True, help="the folder that the peers are installed in")
    parser.add_argument("--results", type=Path, required=True, help="a folder for the samples and the chart")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    options.results.mkdir(parents=True, exist_ok=True)
    drivers = {"cruller": options.library.resolve(), **install_peers(options.peers.resolve())}

    ratios = {}
    for part in options.parts or parts:
        print(flush=True)
        ratios[part] = yardstick(part, drivers, options.results) if part in YARDSTICK_PARTS else compare(part, drivers)
    if kernels := {part: ratios[part] for part in ("yardstick", "applications") if ratios.get(part)}:
        (options.results / "kernels.svg").write_text(chart.draw(kernels))
        print(f"\nthe chart is {options.results / 'kernels.svg'}")


if __name__ == "__main__":
    main()
