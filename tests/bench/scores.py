"""Sets the subject's figures beside its peers'. A ratio above 1 means that the subject wins."""

from collections.abc import Iterable
from statistics import geometric_mean

Ratios = dict[str, float]


def over_best_peer(own: float | None, peers: Iterable[float | None]) -> float | None:
    """The ratio for a cost, such as a time. A driver that has no figure is given as None."""
    others = [cost for cost in peers if cost]
    return min(others) / own if own and others else None


def summary(title: str, ratios: Ratios) -> str:
    if not ratios:
        return f"{title}: nothing to compare"
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    return f"{title}: geometric mean {mean:.2f} over {len(ratios)}, worst {worst} {ratios[worst]:.2f}"


def verdict(failed: list[str]) -> int:
    """Names the cases in which the subject failed, and returns the exit status."""
    print("wrong or failed:", ", ".join(failed) or "none")
    return int(bool(failed))
