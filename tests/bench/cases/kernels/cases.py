"""Inputs, launch shapes and numpy references for the kernels in this folder."""

import numpy as np
from spec import Array, Buffer, Case, Image, Launch, Local, Rng, inout, output, round_up, uniform


def grid(width: int, height: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Global and local size for 16 x 16 work-groups."""
    return (round_up(width, 16), round_up(height, 16)), (16, 16)


def saxpy(rng: Rng, small: bool) -> list[Launch]:
    n = 1000 if small else 12_000_000
    x, y, a = uniform(rng, 0, 1, n), uniform(rng, 0, 1, n), rng.uniform(1, 2)
    result = inout(y, a * x + y, atol=1e-6)
    return [Launch("saxpy", (round_up(n, 256),), (256,), [result, Buffer(x), a, n])]


def product(rng: Rng, rows: int, cols: int, depth: int) -> list[Buffer]:
    a, b = uniform(rng, -1, 1, rows, depth), uniform(rng, -1, 1, depth, cols)
    return [output(a.astype(np.float64) @ b, atol=2e-4), Buffer(a), Buffer(b)]


def sgemm_naive(rng: Rng, small: bool) -> list[Launch]:
    rows, cols, depth = (20, 30, 17) if small else (500, 520, 400)
    args = product(rng, rows, cols, depth)
    return [Launch("sgemm_naive", *grid(cols, rows), [*args, rows, cols, depth])]


def sgemm_tiled(rng: Rng, small: bool) -> list[Launch]:
    rows, cols, depth = (32, 48, 32) if small else (496, 528, 400)
    args = product(rng, rows, cols, depth)
    return [Launch("sgemm_tiled", *grid(cols, rows), [*args, cols, depth])]


def reduce(rng: Rng, small: bool) -> list[Launch]:
    n = 2000 if small else 4_000_000
    data = uniform(rng, 0, 1, n)
    sums = np.add.reduceat(data, np.arange(0, n, 512), dtype=np.float64)
    args = [output(sums, rtol=2e-6), Buffer(data)]
    return [Launch("reduce", (sums.size * 256,), (256,), [*args, Local(256 * 4), n])]


def scan(rng: Rng, small: bool) -> list[Launch]:
    blocks = 3 if small else 4096
    data = rng.integers(0, 1000, (blocks, 512), np.uint32)
    sums = data.cumsum(axis=1, dtype=np.uint32)
    args = [output(sums - data, np.uint32), output(sums[:, -1], np.uint32), Buffer(data)]
    return [Launch("scan", (blocks * 256,), (256,), [*args, Local(512 * 4)])]


def stencil2d(rng: Rng, small: bool) -> list[Launch]:
    width, height = (45, 30) if small else (3000, 2000)
    heat, rate = uniform(rng, 0, 1, height, width), 0.2
    p = np.pad(heat, 1, "edge")
    want = heat + rate * (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - 4 * heat)
    want[[0, -1]] = heat[[0, -1]]
    args = [output(want, atol=2e-6), Buffer(heat)]
    return [Launch("stencil2d", *grid(width, height), [*args, width, height, rate])]


def convolution(rng: Rng, small: bool) -> list[Launch]:
    width, height = (150, 10) if small else (1920, 1080)
    image, taps = uniform(rng, 0, 1, height, width), uniform(rng, 0.02, 0.1, 17)
    padded = np.pad(image, ((0, 0), (8, 8)), "edge")
    across = np.add.reduce([tap * padded[:, k : k + width] for k, tap in enumerate(taps)])
    padded = np.pad(across, ((8, 8), (0, 0)), "edge")
    down = np.add.reduce([tap * padded[k : k + height] for k, tap in enumerate(taps)])
    middle, result, weights = output(across, atol=5e-6), output(down, atol=5e-6), Buffer(taps)
    strips = (round_up(width, 128), height)
    return [
        Launch("convolve_rows", strips, (128, 1), [middle, Buffer(image), weights, width]),
        Launch("convolve_cols", *grid(width, height), [result, middle, weights, width, height, 8]),
    ]


def transpose(rng: Rng, small: bool) -> list[Launch]:
    width, height = (45, 30) if small else (3000, 2000)
    data = uniform(rng, 0, 1, height, width)
    args = [output(data.T), Buffer(data)]
    return [Launch("transpose", *grid(width, height), [*args, width, height])]


def black_scholes(rng: Rng, small: bool) -> list[Launch]:
    def cdf(x: Array) -> Array:
        terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0]
        tail = 0.39894228 * np.exp(-0.5 * x * x) * np.polyval(terms, 1 / (1 + 0.2316419 * abs(x)))
        return np.where(x > 0, 1 - tail, tail)

    n, rate, sigma = 1000 if small else 2_000_000, 0.03, 0.3
    inputs = uniform(rng, 40, 80, n), uniform(rng, 40, 80, n), uniform(rng, 0.25, 5, n)
    spot, strike, years = (x.astype(np.float64) for x in inputs)
    spread, discounted = sigma * np.sqrt(years), strike * np.exp(-rate * years)
    d1 = (np.log(spot / strike) + (rate + sigma**2 / 2) * years) / spread
    call = spot * cdf(d1) - discounted * cdf(d1 - spread)
    put = call - spot + discounted
    args = [output(call, atol=2e-4), output(put, atol=2e-4), *map(Buffer, inputs)]
    return [Launch("black_scholes", (round_up(n, 128),), (128,), [*args, rate, sigma, n])]


def mandelbrot(rng: Rng, small: bool) -> list[Launch]:
    width, height, limit = (48, 32, 32) if small else (768, 512, 256)
    left, top, step = np.array([-2.1, -1, 3 / width], np.float32) * uniform(rng, 0.99, 1.01, 3)
    xs, ys = left + np.arange(width) * step, top + np.arange(height) * step
    c = (xs + 1j * ys[:, None]).ravel()
    counts, alive, z = np.full(c.size, limit), np.arange(c.size), np.zeros_like(c)
    for count in range(1, limit):
        z = z * z + c
        escaped = z.real**2 + z.imag**2 > 4
        counts[alive[escaped]] = count
        alive, z, c = alive[~escaped], z[~escaped], c[~escaped]
    result = output(counts, np.int32, outliers=0.01)
    return [Launch("mandelbrot", *grid(width, height), [result, left, top, step, width, limit])]


def nbody(rng: Rng, small: bool) -> list[Launch]:
    n, softening = 128 if small else 4096, 0.01
    bodies = uniform(rng, 0, 1, n, 4)
    bodies[:, 3] /= n
    position, mass = bodies[:, :3].astype(np.float64), bodies[:, 3]
    norms, want = (position**2).sum(axis=1), np.zeros((n, 4))
    for rows in np.split(np.arange(n), n // 64):
        r2 = norms[rows, None] + norms - 2 * position[rows] @ position.T + softening
        pull = mass / (r2 * np.sqrt(r2))
        want[rows, :3] = pull @ position - pull.sum(axis=1, keepdims=True) * position[rows]
    return [Launch("nbody", (n,), (64,), [output(want, atol=2e-5), Buffer(bodies), n, softening])]


def spmv(rng: Rng, small: bool) -> list[Launch]:
    rows = 500 if small else 600_000
    lengths = rng.geometric(1 / 17, rows) - 1
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    row = np.repeat(np.arange(rows), lengths)
    columns = ((row + rng.integers(-5000, 5000, row.size)) % rows).astype(np.int32)
    values, x = uniform(rng, 0, 1, row.size), uniform(rng, 0, 1, rows)
    want = np.bincount(row, values * x[columns], rows)
    args = [output(want, rtol=1e-5), *map(Buffer, (starts, columns, values, x))]
    return [Launch("spmv", (round_up(rows, 128),), (128,), [*args, rows])]


def histogram(rng: Rng, small: bool) -> list[Launch]:
    n, groups = (5000, 3) if small else (8_000_000, 240)
    data = np.minimum(*rng.integers(0, 256, (2, n), np.uint8))
    bins = inout(np.zeros(256, np.uint32), np.bincount(data, minlength=256))
    return [Launch("histogram", (groups * 256,), (256,), [bins, Buffer(data), n])]


def hash(rng: Rng, small: bool) -> list[Launch]:
    def rotate(x: Array, bits: int) -> Array:
        return x << bits | x >> (32 - bits)

    n, rounds = (512, 8) if small else (1 << 19, 64)
    keys, salt = rng.integers(0, 2**32, n, np.uint32), np.uint32(rng.integers(2**32))
    a, b, c, d = keys, np.full(n, salt), ~keys, np.arange(n, dtype=np.uint32)
    for r in range(rounds):
        a = a + b
        d = rotate(d ^ a, 11)
        c = c + d
        b = rotate(b ^ c, 19)
        a = rotate(a + r, 5) * 0x9E3779B1
        c = c ^ c >> 15
    result = output(a ^ b ^ c ^ d, np.uint32)
    return [Launch("hash", (n,), (256,), [result, Buffer(keys), salt, rounds])]


def orbit_fp64(rng: Rng, small: bool) -> list[Launch]:
    n, steps, dt = (200, 8, 0.01) if small else (60_000, 100, 0.01)
    radius, angle = rng.uniform(1, 2, n), rng.uniform(0, 2 * np.pi, n)
    speed = rng.uniform(0.9, 1.1, n) / np.sqrt(radius)
    cos, sin = np.cos(angle), np.sin(angle)
    initial = np.array([radius * cos, radius * sin, -speed * sin, speed * cos])
    state = initial.copy()
    for _ in range(steps):
        r2 = state[0] ** 2 + state[1] ** 2
        state[2:] -= dt / (r2 * np.sqrt(r2)) * state[:2]
        state[:2] += dt * state[2:]
    args = [output(state, np.float64, atol=1e-12), Buffer(initial)]
    return [Launch("orbit_fp64", (round_up(n, 128),), (128,), [*args, n, steps, np.float64(dt)])]


def bilinear(rng: Rng, small: bool) -> list[Launch]:
    width, height = (48, 32) if small else (1024, 768)
    image, angle = rng.integers(0, 256, (height, width, 4), np.uint8), rng.uniform(0.3, 0.35)
    cos, sin = np.float32(0.9 * np.cos(angle)), np.float32(0.9 * np.sin(angle))
    x, y = np.meshgrid(np.arange(width) + 0.5 - width / 2, np.arange(height) + 0.5 - height / 2)
    u, v = width / 2 + cos * x - sin * y - 0.5, height / 2 + sin * x + cos * y - 0.5
    want = np.zeros(image.shape)
    for col in np.floor(u), np.floor(u) + 1:
        for row in np.floor(v), np.floor(v) + 1:
            texel = image[row.clip(0, height - 1).astype(int), col.clip(0, width - 1).astype(int)]
            want += ((1 - abs(u - col)) * (1 - abs(v - row)) / 255)[..., None] * texel
    result = output(want, atol=0.01)  # GPUs filter with 8-bit weights
    return [Launch("bilinear", *grid(width, height), [result, Image(image), cos, sin])]


CASES: list[Case] = [
    saxpy,
    sgemm_naive,
    sgemm_tiled,
    reduce,
    scan,
    stencil2d,
    convolution,
    transpose,
    black_scholes,
    mandelbrot,
    nbody,
    spmv,
    histogram,
    hash,
    orbit_fp64,
    bilinear,
]
