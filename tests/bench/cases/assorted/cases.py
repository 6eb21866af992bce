"""Ten kernels of further kinds."""

import hashlib

import numpy as np
from spec import Buffer, Case, Launch, Local, Rng, inout, output, scratch, uniform

# Where work-items are independent, the inputs repeat and the expected results are computed once.
PERIOD = 1021


def edit_distance(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, length = 128 if small else 1 << 21 if large else 1 << 15, 24
    words, query = rng.integers(0, 4, (PERIOD, length), np.uint8), rng.integers(0, 4, 30, np.uint8)
    row = np.tile(np.arange(length + 1), (PERIOD, 1))
    for i, letter in enumerate(query, 1):
        above, row = row, np.full_like(row, i)
        for j in range(1, length + 1):
            replaced = above[:, j - 1] + (words[:, j - 1] != letter)
            row[:, j] = np.minimum(np.minimum(above[:, j], row[:, j - 1]) + 1, replaced)
    args = [output(np.resize(row[:, -1], n), np.int32), Buffer(np.resize(words, (n, length))), Buffer(query)]
    return [Launch("edit_distance", (n,), None, [*args, len(query)])]


def wave(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, courant = 16 if small else 384 if large else 160, 0.1
    older, now = uniform(rng, -1, 1, 2, n, n, n)
    around = np.add.reduce([np.roll(now, step, axis) for axis in range(3) for step in (-1, 1)])
    want, inner = older.copy(), (slice(1, -1),) * 3
    want[inner] = (2 * now - older + courant * (around - 6 * now))[inner]
    return [Launch("wave", (n, n, n), (16, 4, 4), [inout(older, want, atol=2e-6), Buffer(now), n, courant])]


def pair_forces(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, count = 1 if small else 2048 if large else 64, 32
    places, lists = uniform(rng, 0, 3, 1024, 4), rng.integers(0, 1024, (count, 1024), np.int32)
    gaps = places - places[lists].astype(np.float64)
    inverse = 1 / ((gaps**2).sum(axis=2, keepdims=True) + 1)
    forces = (gaps * inverse**4 * (2 * inverse**3 - 1)).sum(axis=0)
    atoms = 1024 * copies
    neighbours = np.tile(lists, copies) + (np.arange(atoms, dtype=np.int32) & -1024)
    args = [output(np.tile(forces, (copies, 1)), atol=1e-5), Buffer(np.tile(places, (copies, 1))), Buffer(neighbours)]
    return [Launch("pair_forces", (atoms,), (128,), [*args, count, atoms])]


def softmax(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    rows, columns = 3 if small else 65_536 if large else 2048, 1000
    data = uniform(rng, -8, 8, rows, columns)
    powers = np.exp(data - data.max(axis=1, keepdims=True))
    want = output(powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    return [Launch("softmax", (rows * 128,), (128,), [want, Buffer(data), columns])]


def ray_spheres(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (32, 16) if small else (3840, 2160) if large else (640, 480)
    spheres = (rng.random((64, 4)) * [4, 4, 2, 0.3] + [-2, -2, 4, 0.1]).astype(np.float32)
    x, y = ((np.arange(n, dtype=np.float32) + 0.5) / n - 0.5 for n in (width, height))
    scale, nearest = 1 / np.sqrt(x**2 + y[:, None] ** 2 + 1), np.full((height, width), 100, np.float32)
    for a, b, c, radius in spheres:
        along = (a * x + (b * y + c)[:, None]) * scale
        inside = along**2 - (a * a + b * b + c * c - radius * radius)
        hit = inside > 0
        nearest[hit] = np.minimum(nearest[hit], along[hit] - np.sqrt(inside[hit]))
    args = [output(nearest, atol=5e-3, outliers=4e-3), Buffer(spheres)]
    return [Launch("ray_spheres", (width, height), (8, 8), [*args, len(spheres)])]


def radix_count(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, run, shift = 128 if small else 1 << 20 if large else 1 << 16, 64, 8
    keys = rng.integers(0, 2**32, (PERIOD, run), np.uint32)
    counts = np.array([np.resize((keys >> shift & 15 == digit).sum(axis=1), n) for digit in range(16)])
    args = [output(counts, np.uint32), Buffer(np.resize(keys, (n, run)))]
    return [Launch("radix_count", (n,), (128,), [*args, Local(16 * 128 * 4), run, shift])]


def yuv_to_rgb(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 1) if small else (7680, 540) if large else (1920, 68)
    luma, chroma = rng.integers(0, 256, (16, width), np.uint8), rng.integers(0, 256, (8, width // 2, 2), np.uint8)
    u, v = (chroma.astype(int) - 128).repeat(2, 0).repeat(2, 1).transpose(2, 0, 1)
    light = 298 * (luma.astype(int) - 16) + 128
    colour = np.stack([light + 409 * v, light - 100 * u - 208 * v, light + 516 * u, np.full_like(u, 255 << 8)], 2)
    want = output(np.tile((colour >> 8).clip(0, 255).astype(np.uint8), (strips, 1, 1)), np.uint8)
    planes = [Buffer(np.tile(luma, (strips, 1))), Buffer(np.tile(chroma, (strips, 1, 1)))]
    return [Launch("yuv_to_rgb", (width, 16 * strips), None, [want, *planes, width])]


def median(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, strips = (32, 3) if small else (7680, 270) if large else (1920, 68)
    strip = uniform(rng, 0, 1, 16, width)
    padded = np.pad(np.tile(strip, (3, 1)), 1, "edge")
    windows = [padded[y : y + 48, x : x + width] for y in range(3) for x in range(3)]
    top, middle, bottom = np.split(np.median(windows, axis=0), 3)
    args = [output(np.concatenate([top, *[middle] * (strips - 2), bottom])), Buffer(np.tile(strip, (strips, 1)))]
    return [Launch("median", (width, 16 * strips), (16, 16), [*args, width, 16 * strips])]


def sha1(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 64 if small else 1 << 23 if large else 1 << 18
    messages = [rng.bytes(55) for _ in range(PERIOD)]
    blocks = np.frombuffer(b"".join(text + b"\x80" + (55 * 8).to_bytes(8, "big") for text in messages), ">u4")
    digests = np.frombuffer(b"".join(hashlib.sha1(text).digest() for text in messages), ">u4")
    args = [output(np.resize(digests, 5 * n), np.uint32), Buffer(np.resize(blocks.astype(np.uint32), 16 * n))]
    return [Launch("sha1", (n,), (64,), args)]


def tridiagonal(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    copies, n, beside = 1 if small else 4096 if large else 128, 64, -1.0
    diagonal, x = 3 + rng.random((n, 64)), rng.random((n, 64))
    padded = np.pad(x, ((1, 1), (0, 0)))
    right = diagonal * x + beside * (padded[:-2] + padded[2:])
    solution = inout(np.tile(right, copies), np.tile(x, copies), atol=1e-12)
    args = [solution, scratch(np.zeros_like(solution.data)), Buffer(np.tile(diagonal, copies))]
    return [Launch("tridiagonal", (64 * copies,), (64,), [*args, np.float64(beside), n])]


CASES: list[Case] = [
    edit_distance,
    wave,
    pair_forces,
    softmax,
    ray_spheres,
    radix_count,
    yuv_to_rgb,
    median,
    sha1,
    tridiagonal,
]
