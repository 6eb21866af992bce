#!/usr/bin/env python3
"""Writes polynomials.h: for float and for double, the shortest minimax polynomial that meets each tolerance.

Needs mpmath. Run it after changing a fit: `python3 fit_polynomials.py > polynomials.h`.
"""

import itertools
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

Real = Any
POINTS = 240
EXCHANGES = 6


@dataclass
class Fit:
    """P(x) stands for `value`; `weight` turns its error into that of the function which uses it."""

    name: str
    meaning: str
    interval: tuple[float, float]
    value: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    tolerance: float


def odd_tail(name: str, function: Callable[[Real], Real], limit: float, tolerance: float) -> Fit:
    """An odd function that starts with r, for |r| up to `limit`."""
    return Fit(
        name,
        f"{name.removesuffix('_wide')}(r) = r + r^3 P(r^2)",
        (0, limit**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        tolerance,
    )


def even_tail(name: str, function: Callable[[Real], Real], limit: float, tolerance: float) -> Fit:
    """An even function that starts with 1."""
    meaning = f"{name}(r) = 1 + r^2 P(r^2)"
    return Fit(name, meaning, (0, limit**2), lambda z: (function(mp.sqrt(z)) - 1) / z, lambda z: z, tolerance)


def power(name: str, base: int, limit: float, tolerance: float) -> Fit:
    """A power of `base` near 0."""
    meaning = f"{base}^r = 1 + r P(r)"
    return Fit(name, meaning, (-limit, limit), lambda r: (base**r - 1) / r, lambda r: abs(r) / base**r, tolerance)


def exponentials(unit: float) -> list[Fit]:
    """Those of exponential.h, exponential.cl and hyperbolic.cl."""
    limit = 0.347

    def tail(name: str, weight: Callable[[Real], Real]) -> Fit:
        return Fit(
            name, "e^r = 1 + r + r^2 P(r)", (-limit, limit), lambda r: (mp.expm1(r) - r) / r**2, weight, unit / 3
        )

    return [
        tail("exp", lambda r: r**2 / mp.exp(r)),
        tail("expm1", lambda r: r**2 / abs(mp.expm1(r))),
        power("exp2", 2, 0.5, unit / 2),
        power("exp10", 10, 0.151, unit / 2),
        odd_tail("sinh", mp.sinh, limit, unit / 3),
        even_tail("cosh", mp.cosh, limit, unit / 3),
    ]


def logarithms(unit: float, is_double: bool) -> list[Fit]:
    """Those of exponential.h. Only double is worth a division."""
    squares = (0, 0.1716**2)

    def series(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    def tail(f: Real) -> Real:
        return (mp.log1p(f) - f) / f**2

    return [
        Fit("log", "2 atanh(s) = 2s + s^3 P(s^2)", squares, series, lambda z: z / 2, unit / 3)
        if is_double
        else Fit(
            "log", "log(1 + f) = f + f^2 P(f)", (-0.293, 0.415), tail, lambda f: f**2 / abs(mp.log1p(f)), unit / 3
        ),
        Fit(
            "log_extended",
            "2 atanh(s) = 2s + 2/3 s^3 + s^5 P(s^2)",
            squares,
            lambda z: (series(z) - mp.mpf(2) / 3) / z,
            lambda z: z**2 / 2,
            unit / (1024 if is_double else 128),
        ),
    ]


def special_functions(unit: float, is_double: bool) -> list[Fit]:
    """Those of special.cl."""

    def erf_root(a: Real) -> Real:
        return mp.erfc(a) ** (-mp.mpf(1) / 16)

    def scaled_erfc(t: Real) -> Real:
        a = 3 * (1 + t) / (1 - t)
        return (1 + 2 * a) * mp.exp(a * a) * mp.erfc(a)

    def stirling(w: Real) -> Real:
        x = 1 / mp.sqrt(w)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    return [
        Fit(
            "erf",
            "erfc(a)^(-1/16) = 1 + a P(a) / 16",
            (0, 6 if is_double else 4),
            lambda a: 16 * (erf_root(a) - 1) / a,
            lambda a: a * max(mp.erfc(a), unit * 16) / erf_root(a) / mp.erf(a),
            unit,
        ),
        Fit(
            "erfc",
            "(1 + 2a) exp(a^2) erfc(a) = P((a - 3) / (a + 3))",
            (-1, 0.81 if is_double else 0.55),
            scaled_erfc,
            lambda _: 1,
            unit,
        ),
        Fit(
            "gamma",
            "1 / gamma(1 + r) = 1 + r P(r)",
            (-0.5, 0.5),
            lambda r: (mp.rgamma(1 + r) - 1) / r,
            lambda _: 1,
            unit,
        ),
        Fit("stirling", "the rest of Stirling's series is P(1 / x^2) / x", (0, 1 / 64), stirling, mp.sqrt, unit / 4),
    ]


def float_only(unit: float) -> list[Fit]:
    """Those of native.cl and of the sRGB curve. The decoding keeps white exact."""
    return [
        Fit("rough_exp2", "2^r = 1 + r P(r)", (0, 1), lambda r: (2**r - 1) / r, lambda r: r / 2**r, unit * 2),
        Fit(
            "srgb_decode", "s^0.8 = 1 + (s - 1) P(s)", (0.3, 1), lambda s: (s**0.8 - 1) / (s - 1), lambda s: 1 / s, 1e-5
        ),
        Fit("srgb_encode", "q^(5/3) = P(q)", (0.23, 1), lambda q: q ** (5 / 3), lambda _: 1, 2e-5),
    ]


def fits(is_double: bool) -> list[Fit]:
    """All fits for one type. Angles reach a little past their ranges, as the reductions round."""
    unit = 2.0 ** (-53 if is_double else -24)
    return [
        *exponentials(unit),
        *([] if is_double else float_only(unit)),
        *logarithms(unit, is_double),
        odd_tail("sin_wide", mp.sin, 1.59, unit / 2),
        odd_tail("sin", mp.sin, 0.80, unit / 3),
        even_tail("cos", mp.cos, 0.80, unit / 3),
        odd_tail("asin", mp.asin, 0.5, unit / 3),
        odd_tail("atan", mp.atan, 1, unit / 2),
        Fit("cbrt", "cbrt(m) = P(m)", (1, 2), mp.cbrt, lambda _: 1, 2.0**-15),
        *special_functions(unit, is_double),
    ]


def minimax(samples: list[tuple[Real, Real, Real]], terms: int) -> tuple[list[Real], Real]:
    """Remez's exchange on a grid of (x, value, weight). Returns the coefficients, lowest first, and the error."""
    reference = [(2 * index + 1) * POINTS // (2 * terms + 2) for index in range(terms + 1)]
    for _ in range(EXCHANGES):
        chosen = [samples[index] for index in reference]
        rows = [[x**k for k in range(terms)] + [(-1) ** row / weight] for row, (x, _, weight) in enumerate(chosen)]
        coefficients = list(mp.lu_solve(rows, [value for _, value, _ in chosen]))[:terms]
        errors = [weight * (mp.polyval(coefficients[::-1], x) - value) for x, value, weight in samples]
        sizes = [abs(error) for error in errors]
        runs = itertools.groupby(range(POINTS), key=[error > 0 for error in errors].__getitem__)
        reference = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(reference) > terms + 1:
            reference.pop(0 if sizes[reference[0]] < sizes[reference[-1]] else -1)
    return coefficients, max(sizes)


def shortest(fit: Fit) -> list[Real]:
    """The coefficients of the shortest polynomial that is good enough."""
    low, high = map(mp.mpf, fit.interval)
    grid = [low + (high - low) * (1 - mp.cospi((index + mp.mpf(0.5)) / POINTS)) / 2 for index in range(POINTS)]
    samples = [(x, fit.value(x), fit.weight(x)) for x in grid]
    terms = 2
    while True:
        coefficients, error = minimax(samples, terms)
        if error <= fit.tolerance:
            return coefficients
        # No fit here gains ten bits from one more term.
        terms += max(1, int(mp.log(error / fit.tolerance, 2) / 10))


def literal(value: Real, is_double: bool) -> str:
    """The nearest number of the type, in C."""
    if is_double:
        return repr(float(value))
    return f"{struct.unpack('f', struct.pack('f', float(value)))[0]:.9e}f"


def main() -> None:
    """Prints the header."""
    mp.mp.dps = 60
    print("// Written by fit_polynomials.py. Coefficients run from the highest power down.")
    for is_double in False, True:
        print("\n#else" if is_double else "\n#ifndef TYPE_double")
        for fit in fits(is_double):
            numbers = [literal(coefficient, is_double) for coefficient in reversed(shortest(fit))]
            print(f"\n// {fit.meaning}, on [{fit.interval[0]:.4g}, {fit.interval[1]:.4g}]")
            rows = [", ".join(numbers[start : start + 4]) for start in range(0, len(numbers), 4)]
            print(f"POLYNOMIAL({fit.name},\n    " + ",\n    ".join(rows) + ")")
    print("\n#endif")


if __name__ == "__main__":
    main()
