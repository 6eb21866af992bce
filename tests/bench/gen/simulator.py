"""Runs Python modules on a simulated GPU, and adds up what it executed."""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from drivers import Command, Driver

INTEL = Driver("Intel", Path("/etc/OpenCL/vendors/intel.icd"))
FIGURES = ["instructions", "sends", "cache_lines"]
STATISTICS = Path("statistics")  # in the module's working folder: a line of JSON for each dispatch

Counts = dict[str, float]


def cruller(build: Path) -> Driver:
    return Driver("Cruller", build / "libcruller.so")


def totals(lines: bytes) -> Counts:
    dispatches = [json.loads(line) for line in lines.splitlines()]
    return {figure: sum(each[figure] for each in dispatches) for figure in FIGURES}


def simulate(
    build: Path, device: str, driver: Driver, module: list[str], variables: Mapping[str, str] | None = None
) -> tuple[Counts, str]:
    """The totals over every dispatch, and the module's output."""
    with tempfile.TemporaryDirectory() as home:
        statistics = home / STATISTICS
        statistics.touch()
        command: Command = [build / "gensim", "--device", device, "--stats", statistics, "--", sys.executable, "-m"]
        text = driver.run([*command, *module], Path(home), variables={"CRULLER_DEVICES": "gen", **(variables or {})})
        return totals(statistics.read_bytes()), text
