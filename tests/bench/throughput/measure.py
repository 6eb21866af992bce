"""Runs a program that rates a device by itself, on a driver (the first) and its peers. More is better."""

import re
import sys
import tempfile
from pathlib import Path

import scores
from drivers import Driver, Failure, parser_with_drivers, reported

Rates = dict[str, float]


def output_of(command: str, driver: Driver) -> str:
    """Empty if the command fails."""
    with tempfile.TemporaryDirectory() as home:
        try:
            return driver.run(command.split(), Path(home))
        except Failure as failure:
            print(f"{driver.name}: {failure}", file=sys.stderr)
            return ""


def clpeak(driver: Driver) -> Rates:
    text = output_of("clpeak --global-bandwidth --compute-sp --compute-dp --compute-integer", driver)
    rates, unit = {}, ""
    for line in text.splitlines():
        if heading := re.search(r"\((G\w+)\)", line):
            unit = heading[1]
        elif row := re.match(r"\s+((?:float|double|int)\d*)\s+: ([\d.]+)", line):
            rates[f"{row[1]} {unit}"] = float(row[2])
    return rates


def clblast(driver: Driver) -> Rates:
    text = output_of(f"{sys.executable} -m throughput.sgemm", driver)
    return {"SGEMM GFLOPS": float(reported(text)["gflops"])} if text else {}


def hashcat(driver: Driver) -> Rates:
    rates = {}
    for name, mode in {"MD5": 0, "SHA-256": 1400}.items():
        text = output_of(f"hashcat --benchmark --machine-readable --quiet --force -D 1 --hash-type {mode}", driver)
        if speed := re.search(rf"^1:{mode}:.*:(\d+)$", text, re.MULTILINE):
            rates[f"{name} MH/s"] = int(speed[1]) / 1e6
    return rates


PROGRAMS = {program.__name__: program for program in (clpeak, clblast, hashcat)}


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    options = parser.parse_args()
    own, *peers = columns = [PROGRAMS[options.program](driver) for driver in options.drivers]
    print(f"{options.program:20}", *(f"{driver.name:>9}" for driver in options.drivers), f"{'ratio':>7}")
    for row, rate in own.items():
        best = max((peer.get(row, 0) for peer in peers), default=0)
        cells = (f"{column[row]:9.1f}" if row in column else f"{'fails':>9}" for column in columns)
        print(f"{row:20}", *cells, f"{rate / best:7.2f}" if best else "")
    return scores.verdict([] if own else [options.program])


if __name__ == "__main__":
    sys.exit(main())
