"""Every case. Each family runs in a process of its own."""

import re

from features import buffers, functions, images, launches, programs
from features.rig import Case

FAMILIES = buffers.FAMILIES | images.FAMILIES | launches.FAMILIES | functions.FAMILIES | programs.FAMILIES


def chosen(family: str, pattern: str, small: bool) -> dict[str, tuple[Case, int]]:
    """The cases and sizes whose names match."""
    every = {
        f"{family}/{case.name}/{size}": (case, size)
        for case in FAMILIES[family]
        for size in (case.sizes[:1] if small else case.sizes)
    }
    return {name: each for name, each in every.items() if re.search(pattern, name)}
