"""Places where a driver and its host part: Linux's limits and policies."""

import ctypes as c
import errno
import glob
import mmap
import os
import resource
import shutil
import struct
import threading

import isolate
import pytest
import rawcl as cl
from kit import NOBODY, SEVEN, Device
from rawcl import equal

pytestmark = [pytest.mark.beyond_spec, pytest.mark.host]

MPROTECT, MEMFD_CREATE = 10, 319


def print_compute_units(pinned):
    def ask():
        if pinned == "thread":
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(Device().number(cl.COMPUTE_UNITS))

    if pinned == "OpenMP":
        os.environ["OMP_PROC_BIND"] = "true"
        c.CDLL("libgomp.so.1")
        equal(len(os.sched_getaffinity(0)), 1, "as loading OpenMP pins the main thread")
    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()


@pytest.mark.parametrize("pinned", ["thread", "OpenMP"])
def test_compute_units_do_not_depend_on_the_thread_that_asks_first(pinned):
    """One pinned thread must not leave the whole process with one core."""
    free, bound = (int(isolate.Child(print_compute_units, pinned=how).result()) for how in (None, pinned))
    equal(bound, free)


def prctl(*arguments):
    return c.CDLL(None).prctl(*map(c.c_ulong, (*arguments, 0, 0, 0)))


def forbid(call, rights=None):
    """Makes a system call fail from now on; with `rights`, only if its third argument has one of those bits."""
    load, if_equal, if_any_set, answer = 0x20, 0x15, 0x45, 0x06
    number, third_argument, allow, refuse = 0, 32, 0x7FFF0000, 0x50000 | errno.EPERM
    set_seccomp, mode_filter, set_no_new_privileges = 22, 2, 38
    condition = [(load, 0, 0, third_argument), (if_any_set, 0, 1, rights)] if rights else []
    steps = [(load, 0, 0, number), (if_equal, 0, len(condition) + 1, call), *condition]
    steps += [(answer, 0, 0, refuse), (answer, 0, 0, allow)]
    code = c.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = c.create_string_buffer(struct.pack("HP", len(steps), c.addressof(code)))
    equal([prctl(set_no_new_privileges, 1), prctl(set_seccomp, mode_filter, c.addressof(program))], [0, 0])


@pytest.mark.parametrize(
    "forbidden", [[MPROTECT], [MEMFD_CREATE], [MPROTECT, MEMFD_CREATE]], ids=["code", "memfd", "both"]
)
def test_kernel_runs_in_a_hardened_service(forbidden):
    """systemd's MemoryDenyWriteExecute lets only files be mapped as code, and its manual advises forbidding memfd."""
    for call in forbidden:
        forbid(call, mmap.PROT_EXEC if call == MPROTECT else None)
    if MPROTECT in forbidden:
        set_mdwe, refuse_exec_gain = 65, 1
        prctl(set_mdwe, refuse_exec_gain)  # the same rule, as Linux has it from 6.3
    device = Device()
    equal([device.built(SEVEN.replace("7", value)).run() for value in "78"], [[7], [8]])


def print_largest_allocation():
    print(Device().number(cl.MAX_MEM_ALLOC_SIZE))


def test_largest_allocation_fits_the_data_limit():
    """Since Linux 4.7, `ulimit -d` covers private mappings too. Batch systems set it."""
    limit = 1 << 30
    resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    largest = int(isolate.Child(print_largest_allocation, env={"OPENBLAS_NUM_THREADS": "1"}).result())
    assert largest <= limit, f"{largest >> 20} MiB in one buffer, under a limit of {limit >> 20} MiB"


def test_printf_leaves_the_build_log_empty():
    """pyopencl makes a warning of any log, and test suites make errors of warnings."""
    equal(Device().built('kernel void k(global int *out) { printf("%d\\n", *out); }').log(), "")


@pytest.mark.needs_root
def test_a_service_that_drops_root_after_building_can_exit():
    equal(Device().built(SEVEN).run(), [7])
    os.setuid(NOBODY)


def owners_of_descendants(process="self"):
    for listing in glob.glob(f"/proc/{process}/task/*/children"):
        with open(listing) as file:
            for child in file.read().split():
                with open(f"/proc/{child}/status") as status:
                    yield next(int(line.split()[1]) for line in status if line.startswith("Uid:"))
                yield from owners_of_descendants(child)


@pytest.mark.needs_root
def test_a_service_that_drops_root_no_longer_builds_as_root():
    os.chmod(".", 0o755)
    os.environ["CRULLER_COMPILER"] = shutil.copy(shutil.which("cruller-compiler"), os.getcwd())
    device = Device()
    device.built(SEVEN)
    os.setuid(NOBODY)
    equal(device.built(SEVEN.replace("7", "8")).run(), [8])
    equal(set(owners_of_descendants()), {NOBODY})
