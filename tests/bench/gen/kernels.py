"""Cases for counts.py: kinds of code that the yardstick lacks. Each is checked against numpy."""

import sys
from functools import reduce
from typing import Any

import numpy as np
import pyopencl as cl
from spec import Array
from worker import find_device

ITEMS, ROUNDS = 256, 100
IDS = np.arange(ITEMS)
DATA = np.random.default_rng(0).integers(0, 200, 2048)


def enciphered() -> Array:
    state = IDS * 0x01020304 % 2**32
    for _ in range(10):
        state = (
            DATA[state & 255]
            ^ DATA[256 + (state >> 8 & 255)] << 8
            ^ DATA[512 + (state >> 16 & 255)] << 16
            ^ state >> 24
        )
    return state


# Element type, the body of `kernel void k(global T *out, global const T *in, int n)`, and the start of `out`.
CASES: dict[str, tuple[str, str, Any]] = {
    "private_array": ("uint", """uint t[128], s = 0;
        for (int j = 0; j < n; j++) t[j] = in[i] + j;
        for (int j = 0; j < n; j++) s += t[n - 1 - j] * j;
        out[i] = s;""", sum((DATA[IDS] + ROUNDS - 1 - j) * j for j in range(ROUNDS))),
    "half_fma": ("half", """half a = 0, x = in[i];
        for (int j = 0; j < n; j++) a = fma(fma(a, (half)-1, x), (half)-1, x + 1);
        out[i] = a;""", np.full(ITEMS, ROUNDS)),
    "uniform_loop": ("uint", "uint s = 0; for (int j = 0; j < n; j++) s += in[j] ^ i; out[i] = s;",
        sum(DATA[j] ^ IDS for j in range(ROUNDS))),
    "constant_divisor": ("uint", "uint s = 0; for (int j = 0; j < n; j++) s += (i + j) / 7 + (i * j) % 10; out[i] = s;",
        sum((IDS + j) // 7 + IDS * j % 10 for j in range(ROUNDS))),
    "byte_rows": ("uchar", """uint s = 0;
        _Pragma("unroll") for (int j = 0; j < 16; j++) s += in[i + j];
        _Pragma("unroll") for (int j = 0; j < 6; j++) out[6 * i + j] = s + j;""",
        (DATA[IDS[:, None] + np.arange(16)].sum(axis=1, keepdims=True) + np.arange(6)).ravel() % 256),
    "median": ("ushort", """ushort v[9];
        for (int j = 0; j < 9; j++) v[j] = in[i + j / 3 * 300 + j % 3];
        for (int a = 0; a < 5; a++)
            for (int b = a + 1; b < 9; b++) { ushort low = min(v[a], v[b]); v[b] = max(v[a], v[b]); v[a] = low; }
        out[i] = v[4];""", np.median([DATA[IDS + j // 3 * 300 + j % 3] for j in range(9)], axis=0)),
    "cipher": ("uint", """local uint t[768]; uint s = i * 0x01020304;
        for (int j = get_local_id(0); j < 768; j += get_local_size(0)) t[j] = in[j];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < n / 10; j++)
            s = t[s & 255] ^ t[256 + (s >> 8 & 255)] << 8 ^ t[512 + (s >> 16 & 255)] << 16 ^ s >> 24;
        out[i] = s;""", enciphered()),
    "row_loop": ("float", """float s = 0;
        for (int j = 0; j < n; j++) s += in[i * 7 + j] * in[j];
        out[i] = s;""", sum(DATA[IDS * 7 + j] * DATA[j] for j in range(ROUNDS))),
    "search": ("uint", "int j = 0; while (j < n && in[i + j] < 190) j++; out[i] = j;",
        [next((j for j in range(ROUNDS) if DATA[i + j] >= 190), ROUNDS) for i in IDS]),
    "long_hash": ("uint", """ulong s = i;
        for (int j = 0; j < n; j++) s = (s ^ in[j]) * 0x100000001b3;
        out[i] = s >> 32;""",
        reduce(lambda s, x: (s ^ int(x)) * 0x100000001B3 % 2**64, DATA[:ROUNDS], IDS.astype(object)) >> 32),
}  # fmt: skip


def run(element: str, body: str, want: Array) -> None:
    dtype = {"uint": np.uint32, "half": np.float16, "uchar": np.uint8, "ushort": np.uint16, "float": np.float32}[
        element
    ]
    context = cl.Context([find_device("gpu")])
    queue, out = cl.CommandQueue(context), np.zeros(2048, dtype)
    text = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global {element} *out, global const {element} *in, int n) {{ uint i = get_global_id(0); {body} }}"""
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in (out, DATA.astype(dtype))]
    cl.Kernel(cl.Program(context, text).build("-w"), "k")(queue, (ITEMS,), (64,), *buffers, np.int32(ROUNDS))
    got, _ = cl.enqueue_map_buffer(queue, buffers[0], cl.map_flags.READ, 0, out.shape, out.dtype)
    np.testing.assert_array_equal(got[: len(want)], want)


if __name__ == "__main__":
    run(*CASES[sys.argv[1]])
