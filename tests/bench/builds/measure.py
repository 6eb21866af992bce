"""Times the way from source to a first result for large programs, on a driver (the first) and its peers."""

import re
import sys
import tempfile
from pathlib import Path

import scores
from builds.programs import HEAD, PROGRAMS
from drivers import Driver, Failure, parser_with_drivers, reported

LIMIT = 60  # processor seconds; a peer that fails is given this time
FLOOR = 0.1  # seconds; less is noise


def first_result(driver: Driver, source: str) -> tuple[float, str | None]:
    """The processor seconds, and the result's checksum if there is one."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "k.cl").write_text(source)
        try:
            seconds, text = driver.run_on_one_core([sys.executable, "-m", "builds.worker", "k.cl"], Path(home), LIMIT)
        except Failure:
            return LIMIT, None
    return seconds, reported(text)["checksum"]


def main() -> int:
    parser = parser_with_drivers(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="run the programs whose names match")
    options = parser.parse_args()
    drivers = options.drivers
    empty = f"{HEAD}) {{ out[0] = n; }}"
    start_up = [min(first_result(driver, empty)[0] for _ in range(3)) for driver in drivers]
    print(f"{'seconds over an empty kernel':28}", *(f"{driver.name:>8}" for driver in drivers), "   ratio")
    ratios, failed = {}, []
    for generate, sizes in PROGRAMS.items():
        for size in sizes if re.search(options.only, generate.__name__) else ():
            name = f"{generate.__name__} {size}"
            totals, checksums = zip(*(first_result(driver, generate(size)) for driver in drivers), strict=True)
            times = [max(total - base, FLOOR) for total, base in zip(totals, start_up, strict=True)]
            own, *others = checksums
            if not own or (any(others) and own not in others):
                failed.append(name)
            if size == sizes[-1] and (ratio := scores.over_best_peer(times[0], times[1:])):
                ratios[name] = ratio
            cells = (f"{time:8.2f}" if done else f"{'fails':>8}" for time, done in zip(times, checksums, strict=True))
            print(f"{name:28}", *cells, f"{ratios[name]:8.2f}" if name in ratios else "", flush=True)
    print(scores.summary("builds", ratios))
    return scores.verdict(failed)


if __name__ == "__main__":
    sys.exit(main())
