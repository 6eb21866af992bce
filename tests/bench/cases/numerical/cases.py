"""Ciphers, solvers and simulations: kinds of kernel on which a GPU's own driver is hard to beat."""

import numpy as np
from spec import Buffer, Case, Image, Launch, Rng, inout, output, round_up, scratch, uniform

# Work-items are independent in these cases, so the inputs repeat and the expected results are computed once.
PERIOD = 4099


def table_cipher(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 256 if small else 1 << 23 if large else 1 << 17
    plain, tables, keys = (rng.integers(0, 2**32, shape, np.uint32) for shape in [(PERIOD, 4), (4, 256), (10, 4)])
    state = plain
    for key in keys:
        looked_up = [table[np.roll(state, -k, 1) >> 24 - 8 * k & 255] for k, table in enumerate(tables)]
        state = np.bitwise_xor.reduce(looked_up) ^ key
    args = [output(np.resize(state, (n, 4)), np.uint32), Buffer(np.resize(plain, (n, 4))), Buffer(tables), Buffer(keys)]
    return [Launch("table_cipher", (n,), None, args)]


def feistel(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 256 if small else 1 << 24 if large else 1 << 18
    plain, boxes, keys = (rng.integers(0, 2**32, shape, np.uint32) for shape in [(PERIOD, 2), (4, 256), 16])
    left, right = plain.T
    for key in keys:
        x = left ^ key
        a, b, c, d = (box[x >> 24 - 8 * k & 255] for k, box in enumerate(boxes))
        left, right = right ^ ((a + b ^ c) + d), x
    blocks = inout(np.resize(plain, (n, 2)), np.resize(np.stack([left, right], 1), (n, 2)))
    return [Launch("feistel", (n,), (256,), [blocks, Buffer(boxes), Buffer(keys), len(keys)])]


def byte_cipher(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 128 if small else 1 << 22 if large else 1 << 16
    plain, box, keys = (rng.integers(0, 256, shape, np.uint8) for shape in [(PERIOD, 16), 256, (10, 16)])
    state = plain
    for key in keys:
        mixed = box[state[:, np.arange(16) * 5 % 16]]
        state = mixed ^ np.roll(mixed, -1, 1) ^ key
    data = inout(np.resize(plain, (n, 16)), np.resize(state, (n, 16)))
    return [Launch("byte_cipher", (n,), (128,), [data, Buffer(box), Buffer(keys), len(keys)])]


def lu_update(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, steps = 40 if small else 6144 if large else 1024, 8
    a = uniform(rng, -1, 1, n, n) + 16 * np.eye(n, dtype=np.float32)
    want = a.copy()
    for k in range(steps):
        want[k + 1 :, k + 1 :] -= np.outer(want[k + 1 :, k] / want[k, k], want[k, k + 1 :])
    matrix = inout(a, want, atol=1e-4)
    return [Launch("lu_update", (round_up(n - k - 1, 16),) * 2, (16, 16), [matrix, n, k]) for k in range(steps)]


def price_paths(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n, steps, drift, spread = 128 if small else 1 << 21 if large else 1 << 15, 64, 0.001, rng.uniform(0.01, 0.02)
    state = np.arange(n, dtype=np.uint32) * np.uint32(2654435761)
    price, total = np.ones(n, np.float32), np.zeros(n, np.float32)
    for _ in range(steps):
        first = state * np.uint32(1664525) + np.uint32(1013904223)
        state = first * np.uint32(1664525) + np.uint32(1013904223)
        u, v = (((word >> 8) + 1).astype(np.float32) / 2**24 for word in (first, state))
        price *= np.exp(drift + spread * np.sqrt(-2 * np.log(u)) * np.cos(2 * np.pi * v))
        total += price
    return [Launch("price_paths", (n,), (128,), [output(total / steps, rtol=1e-4), steps, drift, spread])]


def gemm_in_place(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    n = 32 if small else 1024 if large else 256
    a, b, c = uniform(rng, -1, 1, 3, n, n)
    args = [inout(c, 0.5 * c + a @ b, atol=1e-3), Buffer(a), Buffer(b)]
    return [Launch("gemm_in_place", (n, n), (16, 16), [*args, 0.5, n])]


def channel_bias(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    batches, channels, plane = (2, 3, 64) if small else (256 if large else 8, 96, 56 * 56)
    data, bias = uniform(rng, -2, 2, batches, channels, plane), uniform(rng, -1, 1, channels, 1)
    args = [output(np.tanh(data + bias), atol=2e-6), Buffer(data), Buffer(bias)]
    return [Launch("channel_bias", (data.size,), (128,), [*args, plane, channels])]


def sharpen(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    width, height = (48, 16) if small else (7680, 4320) if large else (1920, 1088)
    image = rng.integers(0, 256, (height, width, 4), np.uint8)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge").astype(np.int16)
    around = sum(padded[y : y + height, x : x + width] for y in range(3) for x in range(3))
    want = ((17 * padded[1:-1, 1:-1] - around + 4) >> 3).clip(0, 255)
    return [Launch("sharpen", (width, height), (16, 16), [output(want, np.uint8, atol=1), Image(image)])]


def relax(rng: Rng, small: bool, large: bool = False) -> list[Launch]:
    """A chain of 1,000 short kernels, whatever the device."""
    n, steps = 4096, 10 if small else 1000
    start = want = uniform(rng, 0, 1, n)
    for _ in range(steps):
        padded = np.pad(want, 1, "edge")
        want = 0.5 * (padded[:-2] + padded[2:])
    pair = [inout(start, want, atol=1e-6), scratch(np.zeros_like(start))]
    return [Launch("relax", (n,), (256,), [pair[1 - step % 2], pair[step % 2], n]) for step in range(steps)]


CASES: list[Case] = [
    table_cipher,
    feistel,
    byte_cipher,
    lu_update,
    price_paths,
    gemm_in_place,
    channel_bias,
    sharpen,
    relax,
]
