"""Times each of OpenCL's features through the API, on a driver (the first) and its peers."""

import sys
import tempfile
from pathlib import Path

import scores
from drivers import Driver, Failure, parser_with_drivers, reported
from features.cases import FAMILIES, chosen


def outcomes(driver: Driver, family: str, pattern: str, small: bool) -> dict[str, float | str]:
    """For each case its seconds, or `lacks`, or `fails`."""
    command = [sys.executable, "-m", "features.worker", family, pattern, "check" if small else "time"]
    with tempfile.TemporaryDirectory() as home:
        try:
            report = reported(driver.run_on_one_core(command, Path(home))[1])
        except Failure as failure:
            report = dict.fromkeys(chosen(family, pattern, small), f"fails {failure}")
    found: dict[str, float | str] = {}
    for name, line in report.items():
        outcome, _, detail = line.partition(" ")
        found[name] = float(detail) if outcome == "takes" else outcome
        if outcome == "fails":
            print(f"{name} fails on {driver.name}: {detail}", file=sys.stderr)
    return found


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the cases whose FAMILY/CASE/SIZE matches")
    parser.add_argument("--small", action="store_true", help="only check each case's result, at its least size")
    options = parser.parse_args()
    print(f"{'processor microseconds':44}", *(f"{driver.name:>10}" for driver in options.drivers), "  ratio")
    ratios, failed = {}, []
    for family in FAMILIES:
        names = chosen(family, options.only, options.small)
        columns = [outcomes(driver, family, options.only, options.small) for driver in options.drivers if names]
        for name in names:
            row = [column[name] for column in columns]
            own, *peers = (None if isinstance(cell, str) else cell for cell in row)
            if own is None:
                failed.append(name)
            elif not options.small and (ratio := scores.over_best_peer(own, peers)):
                ratios[name] = ratio
            cells = (cell if isinstance(cell, str) else "ok" if options.small else f"{cell * 1e6:.1f}" for cell in row)
            shown = f"{ratios[name]:7.2f}" if name in ratios else ""
            print(f"{name:44}", *(f"{cell:>10}" for cell in cells), shown, flush=True)
    print(scores.summary("features", ratios))
    return scores.verdict(failed)


if __name__ == "__main__":
    sys.exit(main())
