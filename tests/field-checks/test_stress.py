"""Costs that should grow in proportion to the work, and a process that is short of threads or of file space."""

import ctypes as c
import json
import os
import re
import resource
import signal
import threading
import time

import pytest
from kit import NOBODY, SEVEN, Device
from rawcl import INVALID_BUILD_OPTIONS, OUT_OF_ORDER, equal, lib, marker, ok

pytestmark = [pytest.mark.beyond_spec, pytest.mark.host]


def grows_in_proportion(cost, count, what):
    """`cost(n)` gives seconds of processor time. Ten times the work may take thirty times as long."""
    small, large = sorted(cost(count) for _ in range(3))[1], cost(10 * count)
    assert large < 30 * small, f"{count} {what} take {small:.3f} s, and ten times as many {large:.3f} s"


@pytest.mark.timed
def test_unmapping_in_the_order_of_mapping_takes_time_in_proportion():
    device = Device()

    def cost(count):
        buffer = device.blank_buffer(64 * count)
        rows = [device.map_for_writing(buffer, 64 * row, 64)[0] for row in range(count)]
        start = time.process_time()
        for row in rows:
            ok(lib.clEnqueueUnmapMemObject(device.queue, buffer, row, 0, None, None))
        ok(lib.clFinish(device.queue))
        return time.process_time() - start

    grows_in_proportion(cost, 12_000, "unmaps")


@pytest.mark.timed
def test_a_wait_list_that_ends_from_last_to_first_takes_time_in_proportion():
    """The queue does other work between the events."""
    device = Device()
    queue, ended = device.new_queue(OUT_OF_ORDER), device.user_event()
    ok(lib.clSetUserEventStatus(ended, 0))

    def cost(count):
        gates = [device.user_event() for _ in range(count)]
        marker(queue, *gates)
        start = time.process_time()
        for gate in reversed(gates):
            ok(lib.clSetUserEventStatus(gate, 0))
            ok(lib.clWaitForEvents(1, c.byref(marker(queue, ended))))
        ok(lib.clFinish(queue))
        return time.process_time() - start

    grows_in_proportion(cost, 8000, "events")


@pytest.mark.timed
def test_creating_queues_takes_time_in_proportion():
    def cost(count):
        device = Device()
        start = time.process_time()
        queues = [device.new_queue() for _ in range(count)]
        spent = time.process_time() - start
        for queue in queues:
            ok(lib.clReleaseCommandQueue(queue))
        return spent

    grows_in_proportion(cost, 8000, "queues")


def test_a_chain_of_queues_ends_where_no_thread_can_start():
    """As in a container at its limit of processes. Each queue waits for the one before."""
    device = Device()
    queues = [device.new_queue() for _ in range(10_000)]
    if not os.geteuid():
        os.setuid(NOBODY)  # the limit does not bind root
    resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
    with pytest.raises(RuntimeError):
        threading.Thread(target=int).start()
    gate = last = device.user_event()
    for queue in queues:
        last = marker(queue, last)
    ok(lib.clSetUserEventStatus(gate, 0))
    ok(lib.clWaitForEvents(1, c.byref(last)))
    os._exit(0)


def limit_files_to(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # as in a C program; Python ignores it
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_trace_that_reaches_the_file_size_limit_does_not_end_the_application():
    os.environ["CRULLER_TRACE"] = os.path.abspath("trace.json")
    program = Device().built(SEVEN)
    limit_files_to(64 << 10)
    for _ in range(1000):
        equal(program.run(), [7])
    with open("trace.json") as file:
        assert len(json.load(file)) > 100


@pytest.mark.parametrize("folder", ["CRULLER_CACHE_DIR", "CRULLER_DUMP"])
def test_a_build_whose_files_reach_the_size_limit_succeeds(folder):
    os.environ[folder] = os.path.abspath("files")
    limit_files_to(500)
    equal(Device().built(SEVEN).run(), [7])
    assert os.listdir("files")


def test_the_option_that_the_log_advises_for_deep_brackets_is_accepted():
    program = Device().source("kernel void k(global int *out) {{ *out = {}7{}; }}".format("(" * 3000, ")" * 3000))
    code, advice = program.build(), re.search(r"use (-[\w-]+)=N", program.log())
    if code and advice:
        assert program.build(advice[1] + "=4000") != INVALID_BUILD_OPTIONS, f"the log advises {advice[1]}"
