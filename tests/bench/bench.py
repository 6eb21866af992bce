"""Runs the benchmarks of the CPU device, part by part, and draws a chart. See README.md."""

import json
import os
import subprocess
import sys
from pathlib import Path

import chart
from drivers import BENCH, install_peers, parser_with_drivers

PYTHON = sys.executable
DEBIAN_PYTHON = "/usr/bin/python3"  # it has Debian's OpenCV
# The interpreter, the module and its options.
PARTS = {
    "applications": [DEBIAN_PYTHON, "applications.measure"],
    "builds": [PYTHON, "builds.measure"],
    "cliffs": [PYTHON, "yardstick", "--part", "kernels", "--cases", str(BENCH / "cases/cliffs")],
    "kernels": [PYTHON, "yardstick", "--part", "kernels"],
    "everyday": [PYTHON, "yardstick", "--part", "kernels", "--cases", str(BENCH / "cases/everyday")],
    "latency": [PYTHON, "yardstick", "--part", "latency"],
    "features": [PYTHON, "features.measure"],
    "clpeak": [PYTHON, "throughput.measure", "clpeak"],
    "clblast": [PYTHON, "throughput.measure", "clblast"],
    "hashcat": [PYTHON, "throughput.measure", "hashcat"],
}
CHARTED = ["kernels", "everyday", "cliffs"]


def draw_chart(reports: list[Path], file: Path) -> None:
    cases = {report.stem: json.loads(report.read_text())["cases"] for report in reports}
    ratios = {part: {case["name"]: case["ratio"] for case in each if case["ratio"]} for part, each in cases.items()}
    if any(ratios.values()):
        file.write_text(chart.draw(ratios))
        print(f"\nthe chart is {file}")


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument("--peers", type=Path, help="add PoCL and Intel's CPU runtime, installed in this folder")
    parser.add_argument("--results", type=Path, required=True, help="a folder for the samples and the chart")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    drivers = options.drivers + (install_peers(options.peers.resolve()) if options.peers else [])

    failed, reports = [], {}
    for part in options.parts or PARTS:
        print(f"\n== {part}", flush=True)
        python, module, *arguments = PARTS[part]
        if module == "yardstick":
            reports[part] = options.results / f"{part}.json"
            arguments += ["--json", str(reports[part])]
        command = [python, "-B", "-m", module, *arguments, "--driver", *map(str, drivers)]
        if subprocess.call(command, env=os.environ | {"PYTHONPATH": str(BENCH)}):
            failed.append(part)
    charted = [reports[part] for part in CHARTED if part in reports and part not in failed]
    draw_chart(charted, options.results / "kernels.svg")
    if failed:
        print("\nparts that failed:", ", ".join(failed))
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
