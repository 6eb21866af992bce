"""Faults that show under heavy use."""

import ctypes as c
import os
import resource

import numpy as np
import pyopencl
import pytest
from kit import SEVEN, Device, ints
from rawcl import (
    OUT_OF_HOST_MEMORY,
    OUT_OF_RESOURCES,
    Handle,
    array,
    enqueue,
    equal,
    lib,
    ok,
    pyopencl_context,
    read,
    set_buffer,
)


def kernel_with_buffer(device, text, words):
    kernel, out = device.built(text).kernel("k"), ints(words)
    buffer = device.buffer(out)
    ok(set_buffer(kernel, buffer))
    return kernel, buffer, out


def leave_room(size):
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + size, resource.getrlimit(resource.RLIMIT_AS)[1]))


def column_sums(matrix, vector, launches):
    text = """kernel void k(global float *out, global const float *a, global const float *x, int rows) {
        int i = get_global_id(0), width = get_global_size(0);
        float sum = 0;
        for (int j = 0; j < rows; j++) sum += a[j * width + i] * x[j];
        out[i] = sum;
    }"""
    context = pyopencl_context()
    queue, out = pyopencl.CommandQueue(context), np.zeros(matrix.shape[1], np.float32)
    kernel = pyopencl.Kernel(pyopencl.Program(context, text).build(), "k")
    buffers = [pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=v) for v in (out, matrix, vector)]
    for _ in range(launches):
        kernel(queue, out.shape, None, *buffers, np.int32(len(vector)))
        pyopencl.enqueue_copy(queue, out, buffers[0])
        yield out.copy()


@pytest.mark.beyond_spec
@pytest.mark.host
def test_the_same_launch_gives_the_same_bits_every_time():
    """The kernel has no race and no atomic. Contraction is optional, but should not depend on the clock."""
    os.environ["CRULLER_THREADS"] = "2"
    random = np.random.default_rng(0)
    for rows, width in [(8, 4097), (8, 2049), (4, 8193), (16, 1025), (4, 1025), (200, 1001), (16, 4097)]:
        matrix, vector = random.standard_normal((rows, width), np.float32), random.standard_normal(rows, np.float32)
        results = {out.tobytes() for out in column_sums(matrix, vector, 300)}
        equal(len(results), 1, f"different results from 300 equal launches on {rows} by {width}")


@pytest.mark.beyond_spec
def test_equal_columns_give_equal_sums():
    """The cause of the check above, with no timing in it: one product is exact only if it is fused."""
    os.environ["CRULLER_THREADS"] = "1"
    for width in (1001, 4097):
        matrix = np.repeat(np.float32([[-1], [1 + 2**-12]]), width, axis=1)
        (out,) = column_sums(matrix, np.float32([1 + 2**-11, 1 + 2**-12]), 1)
        assert np.unique(out).tolist() in ([0], [2**-24]), np.unique(out, return_counts=True)


@pytest.mark.beyond_spec
def test_a_blocking_read_does_not_hide_that_its_kernel_never_ran():
    """Most programs check these two calls, keep no event, and never call clFinish."""
    device = Device()
    kernel, buffer, out = kernel_with_buffer(
        device,
        """kernel void k(global int *out) {
        int own[200000], i = get_global_id(0);
        for (int j = 0; j <= out[i] + 8; j++) own[j] = j;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = own[out[i] + 7];
    }""",
        256,
    )
    leave_room(64 << 20)
    codes = enqueue(device.queue, kernel, 256, 256), read(device.queue, buffer, out)
    if codes == (0, 0):
        equal(out, [7] * 256, "although both calls succeeded")


@pytest.mark.host
def test_running_out_of_host_memory_is_an_error_code():
    device = Device()
    gate = device.user_event()
    waits, add_marker = array(Handle, [gate]), lib.clEnqueueMarkerWithWaitList
    leave_room(40 << 20)
    for _ in range(5_000_000):
        code = add_marker(device.queue, 1, waits, None)
        if code:
            os._exit(0 if code in (OUT_OF_RESOURCES, OUT_OF_HOST_MEMORY) else 1)
    raise AssertionError("memory did not run out")


@pytest.mark.beyond_spec
@pytest.mark.host
def test_two_queues_that_wait_for_each_other_need_few_threads():
    device = Device()
    kernel, _, _ = kernel_with_buffer(device, SEVEN, 1)
    queues = [device.queue, device.new_queue()]
    gate = last = device.user_event()
    before = len(os.listdir("/proc/self/task"))
    for turn in range(100_000):
        waits, last = [last], Handle()
        ok(enqueue(queues[turn % 2], kernel, 1, 1, waits, c.byref(last)))
    for queue in queues:
        ok(lib.clFlush(queue))
    ok(lib.clSetUserEventStatus(gate, 0))
    ok(lib.clWaitForEvents(1, c.byref(last)))
    added = len(os.listdir("/proc/self/task")) - before
    assert added <= os.cpu_count() + 8, f"{added} new threads for two queues"
