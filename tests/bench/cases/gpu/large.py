"""Buffers of gigabytes that are cheap to describe: inputs repeat, and outputs are compared at a sample of places."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from drivers import Failure
from numpy.typing import DTypeLike
from spec import Array, Buffer, Rng

PERIOD = 1_000_003  # a prime, so that no row or block repeats its neighbour
SAMPLES = 20_000


class Deferred:
    """An array that is made when the worker unpickles it."""

    def __init__(self, function: Callable[..., Array], *arguments: Any) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


def deferred(function: Callable[..., Array], *arguments: Any) -> Array:
    return cast(Array, Deferred(function, *arguments))


class Repeated:
    """An input of `size` elements, which can be indexed without being made."""

    def __init__(self, period: Array, size: int) -> None:
        self.period, self.data = period, deferred(np.resize, period, size)

    def __getitem__(self, index: Array) -> Array:
        return self.period[index % self.period.size]

    def buffer(self) -> Buffer:
        return Buffer(self.data)


@dataclass(eq=False)
class Sampled(Buffer):
    """An output whose `expect` holds the values at `places`. No element anywhere may stay poisoned."""

    places: Array | None = None

    def check(self, got: Array) -> None:
        if self.poisoned and (np.isnan(got.max()) if got.dtype.kind == "f" else got.min() < 0):
            raise Failure("wrong result: NaN, or output never written")
        Buffer(got, self.expect, rtol=self.rtol, atol=self.atol, outliers=self.outliers).check(got[self.places])


def places(rng: Rng, size: int) -> Array:
    return np.concatenate([[0, size - 1], rng.integers(0, size, SAMPLES)])


def sampled(size: int, at: Array, expect: Array, dtype: DTypeLike = np.float32, **tolerance: Any) -> Sampled:
    kind = np.dtype(dtype).kind
    poison = deferred(np.full, size, {"f": np.nan, "i": -1, "u": 0xDEADBEEF}[kind], dtype)
    want = np.asarray(expect, dtype).ravel()
    return Sampled(poison, want, writable=True, poisoned=kind != "u", places=at.ravel(), **tolerance)
