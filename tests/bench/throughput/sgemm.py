"""Prints the GFLOPS of CLBlast's SGEMM on the CPU device, after checking its result."""

import ctypes
import statistics
import sys
import time

import numpy as np
import pyopencl as cl
from worker import find_device

SIZE, RUNS = 1024, 9
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def main() -> None:
    context = cl.Context([find_device("cpu")])
    queue = cl.CommandQueue(context)
    a, b, c = np.random.default_rng(0).random((3, SIZE, SIZE), np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in (a, b, c)]
    size, origin = ctypes.c_size_t(SIZE), ctypes.c_size_t(0)
    left, right, product = ((ctypes.c_void_p(buffer.int_ptr), origin, size) for buffer in buffers)
    shape = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, size, size, size)
    operands = (ctypes.c_float(1), *left, *right, ctypes.c_float(0), *product)
    sgemm = ctypes.CDLL("libclblast.so.1").CLBlastSgemm

    seconds = []
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        if status := sgemm(*shape, *operands, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None):
            sys.exit(f"CLBlast failed with {status}")
        queue.finish()
        seconds.append(time.perf_counter() - start)
    cl.enqueue_copy(queue, c, buffers[2])
    if not np.allclose(c, a @ b, rtol=1e-4):
        sys.exit("the product is wrong")
    print("\n@gflops", 2 * SIZE**3 / statistics.median(seconds[1:]) / 1e9)


if __name__ == "__main__":
    main()
