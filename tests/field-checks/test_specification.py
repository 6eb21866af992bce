"""Places where a driver and the specifications part, none of which the Khronos CTS visits."""

import ctypes as c
import os
import threading

import numpy as np
import pytest
import rawcl as cl
import spirv
from kit import printed
from rawcl import Flags, Handle, Size, enqueue, equal, lib, ok, read, set_buffer

beyond_spec = pytest.mark.beyond_spec


def kernel_of(body):
    return f"kernel void k(global int *o) {{ {body} }}"


# A value that is merely unspecified must not take the rest of the kernel with it.


def branches_on(declaration, condition):
    """Whichever way the branch goes, the kernel leaves [1, 1, 1]."""
    return kernel_of(f"o[0] = 1; {declaration}; if ({condition}) o[1] = 1; else atomic_inc(o + 1); o[2] = 1;")


@pytest.mark.parametrize("quotient", ["8 / TILE", "INT_MIN / (TILE - 1)"])
def test_a_constant_division_by_zero_or_overflow_gives_some_value(quotient):
    """OpenCL C, Arithmetic Operators: "will result in an unspecified value"."""
    program = cl.Device().built(branches_on(f"int n = {quotient}", "n > o[3]"), "-D TILE=0")
    equal(program.run(words=4), [1, 1, 1, 0])


@pytest.mark.parametrize("declaration", ["int n = INFINITY", "uint n = -1.0f"])
def test_a_constant_float_out_of_an_integers_range_gives_some_value(declaration):
    """OpenCL C, Out-of-Range Behavior and Saturated Conversions: "implementation-defined", so not undefined."""
    equal(cl.Device().built(branches_on(declaration, "n > o[3]")).run(words=4), [1, 1, 1, 0])


def test_a_search_that_starts_from_infinity_as_an_int_still_runs():
    text = kernel_of("""
        int best = INFINITY;
        for (int j = 0; j < 4; j++)
            if (o[4 + j] + j + 3 < best) { best = o[4 + j] + j + 3; o[1] = j; }
        o[0] = 1;""")
    equal(cl.Device().built(text).run(words=8)[0], 1)


def test_the_missing_fourth_element_spoils_only_itself():
    """OpenCL C, Vector Components: `.hi` of three elements is (z, undefined)."""
    text = kernel_of("int3 v = (int3)(o[1] + 1, 2, 3); o[0] = any(v.hi > 0);")
    equal(cl.Device().built(text).run(words=2)[0], 1)


@beyond_spec
def test_a_branch_on_unset_private_memory_goes_one_way_or_the_other():
    equal(cl.Device().built(branches_on("int a[4]", "a[1]")).run(words=3), [1, 1, 1])


@beyond_spec
def test_a_relaxed_sine_of_a_large_angle_is_still_between_minus_one_and_one():
    """The relaxed bound is only "larger" outside [-pi, pi]; noise functions feed in large angles all the same."""
    text = kernel_of("int i = get_global_id(0); o[i] = as_int(sin(1e8f + 4099.0f * (i + o[i])));")
    sines = np.int32(cl.Device().built(text, "-cl-fast-relaxed-math").run(items=256)).view(np.float32)
    assert np.abs(sines).max() <= 1.001, np.abs(sines).max()


# What the device reports, it must have.


@pytest.mark.parametrize(
    "statement",
    [
        pytest.param(
            "enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), "
            "^(local int *p) { *p = 4; *o = *p; }, 4u);",
            id="enqueue",
        ),
        pytest.param("*o = get_kernel_work_group_size(^(local float4 *p) { *p = 4; });", id="query"),
    ],
)
def test_a_block_takes_typed_local_pointers(statement):
    """OpenCL C, Device Enqueue Local Argument Types. This is all that the extension adds."""
    device = cl.Device()
    device.needs("cl_khr_device_enqueue_local_arg_types")
    device.built(kernel_of(statement), "-cl-std=CL2.0")


def test_printf_holds_as_much_output_as_the_device_reports():
    """API, Device Queries: CL_DEVICE_PRINTF_BUFFER_SIZE is that of the buffer "that holds the output"."""
    want = [str(number) for number in range(140_000)]
    assert sum(len(line) + 1 for line in want) < cl.Device().number(cl.PRINTF_BUFFER_SIZE)
    lines = printed(kernel_of(r'printf("%d\n", (int)get_global_id(0));'), len(want)).split()
    equal(sorted(lines, key=int), want)


def test_enqueue_kernel_refuses_a_range_that_it_will_not_run():
    """OpenCL C, Built-in Kernel Enqueue Functions: CLK_INVALID_NDRANGE, or CLK_ENQUEUE_FAILURE without -g."""
    device = cl.Device().with_device_queue()
    text = kernel_of(
        "o[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(10, 4), ^{ o[1] = 1; });"
    )
    kernel, out = device.built(text, "-cl-std=CL2.0 -cl-uniform-work-group-size").kernel("k"), np.int32([9, 9])
    buffer = device.buffer(out)
    ok(set_buffer(kernel, buffer))
    ok(enqueue(device.queue, kernel))
    ok(read(device.queue, buffer, out))
    equal(out, [-101, 9])


def test_overlapping_maps_for_writing_are_refused():
    """API, clEnqueueMapBuffer: CL_INVALID_OPERATION."""
    device = cl.Device()
    buffer = device.buffer(np.zeros(64, np.int32))
    codes = [device.map_for_writing(buffer, start, 128)[1] for start in (0, 64)]
    equal(codes, [cl.SUCCESS, cl.INVALID_OPERATION])


def test_a_header_that_takes_the_place_of_a_folder_is_seen():
    """API, Preprocessor Options: -I folders are searched in order, whatever an earlier build found."""
    device, text = cl.Device(), '#include "config"\n' + kernel_of("*o = VALUE;")
    cl.write_file("second/config", "#define VALUE 1\n")
    os.makedirs("first/config")
    equal(device.built(text, "-I first -I second").run(), [1])
    os.rmdir("first/config")
    cl.write_file("first/config", "#define VALUE 2\n")
    equal(device.built(text, "-I first -I second").run(), [2])


# SPIR-V

DISPATCH = "OpCapability GenericPointer\nOpCapability DeviceEnqueue\nOpCapability SubgroupDispatch"


def test_a_required_number_of_sub_groups_is_reported_and_enforced():
    """API, CL_KERNEL_COMPILE_NUM_SUB_GROUPS and clEnqueueNDRangeKernel; Environment, SubgroupDispatch."""
    device, count = cl.Device(), Size()
    text = spirv.module(
        capabilities="OpCapability SubgroupDispatch", annotations="OpExecutionMode %k SubgroupsPerWorkgroup 2"
    )
    kernel = device.from_assembly(text).kernel("k")
    ok(
        lib.clGetKernelSubGroupInfo(
            kernel, device.id, cl.KERNEL_COMPILE_NUM_SUB_GROUPS, Size(0), None, Size(8), c.byref(count), None
        )
    )
    ok(set_buffer(kernel, device.buffer(np.int32([0]))))
    equal((count.value, enqueue(device.queue, kernel, 1, 1)), (2, cl.INVALID_WORK_GROUP_SIZE))


@pytest.mark.parametrize("query", ["OpGetKernelMaxNumSubgroups %int", "OpGetKernelLocalSizeForSubgroupCount %int %one"])
def test_the_instructions_of_subgroup_dispatch_build(query):
    """Environment, Required Capabilities: SPIR-V 1.1 on a device with sub-groups."""
    device = cl.Device().with_device_queue()
    text = spirv.module(
        capabilities=DISPATCH,
        declarations="""
        %generic = OpTypePointer Generic %char
        %private = OpTypePointer Function %char
        %block_signature = OpTypeFunction %void %generic
        %block = OpFunction %void None %block_signature
        %unused = OpFunctionParameter %generic
        %start = OpLabel
        OpReturn
        OpFunctionEnd""",
        body=f"""
        %literal = OpVariable %private Function
        %address = OpPtrCastToGeneric %generic %literal
        %answer = {query} %block %address %one %one
        OpStore %out %answer""",
    )
    device.from_assembly(text)


def test_a_buffer_beyond_max_byte_offset_is_refused():
    """API, clSetKernelArg: CL_MAX_SIZE_RESTRICTION_EXCEEDED."""
    device = cl.Device()
    kernel = device.from_assembly(spirv.module(annotations="OpDecorate %out MaxByteOffset 16")).kernel("k")
    equal(set_buffer(kernel, device.buffer(np.zeros(64, np.int32))), cl.MAX_SIZE_RESTRICTION_EXCEEDED)


def test_a_kernel_from_spirv_has_no_attribute_text():
    """API, CL_KERNEL_ATTRIBUTES: empty for kernels that were not created from source."""
    kernel = cl.Device().from_assembly(spirv.module(annotations="OpExecutionMode %k LocalSize 2 1 1")).kernel("k")
    equal(cl.query(lib.clGetKernelInfo, kernel, cl.KERNEL_ATTRIBUTES), b"\0")


# Hangs. The specification promises no forward progress, so most of these are beyond it.


def test_a_blocking_free_does_not_wait_for_commands_that_cannot_use_the_allocation():
    """cl_intel_unified_shared_memory: it waits for commands "that may be using ptr"."""
    device, platform, code = cl.Device(), Handle(), c.c_int()
    device.needs("cl_intel_unified_shared_memory")
    ok(lib.clGetPlatformIDs(1, c.byref(platform), None))
    find = lib.clGetExtensionFunctionAddressForPlatform
    find.restype = Handle
    allocate = c.CFUNCTYPE(Handle, Handle, Handle, Size, c.c_uint, Handle)(find(platform, b"clHostMemAllocINTEL"))
    free = c.CFUNCTYPE(c.c_int, Handle, Handle)(find(platform, b"clMemBlockingFreeINTEL"))
    address, gate = allocate(device.context, None, 64, 0, c.byref(code)), device.user_event()
    out = np.int32([0])
    ok(
        lib.clEnqueueReadBuffer(
            device.queue, device.buffer(out), 0, Size(0), Size(4), Handle(out.ctypes.data), 1, c.byref(gate), None
        )
    )
    ok(free(device.context, address))
    ok(lib.clSetUserEventStatus(gate, 0))
    ok(lib.clFinish(device.queue))


@beyond_spec
@pytest.mark.host
def test_a_callback_may_take_a_lock_that_the_waiting_thread_holds():
    device, lock, got = cl.Device(), threading.Lock(), []
    called = threading.Event()

    @c.CFUNCTYPE(None, Handle, c.c_int, Handle)
    def callback(*_):
        got.append(lock.acquire(timeout=5))
        called.set()

    kernel, event = device.built(kernel_of("for (int j = 0; j < 30000000; j++) atomic_inc(o);")).kernel("k"), Handle()
    ok(set_buffer(kernel, device.buffer(np.int32([0]))))
    with lock:
        ok(enqueue(device.queue, kernel, event=c.byref(event)))
        ok(lib.clSetEventCallback(event, 0, callback, None))
        ok(lib.clFinish(device.queue))
    called.wait(10)
    equal(got, [True])


COUNTING_LOCK = "while (atomic_inc(o)) atomic_dec(o); o[1]++; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_dec(o);"
SWAPPING_LOCK = "while (atomic_cmpxchg(o, 0, 1)); o[1]++; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_xchg(o, 0);"


@beyond_spec
@pytest.mark.parametrize(
    "body, group",
    [
        pytest.param(COUNTING_LOCK, 64, id="atomic_inc"),
        pytest.param(SWAPPING_LOCK + "o[3] = work_group_reduce_add(0);", 64, id="beside-a-work-group-function"),
    ],
)
def test_a_spin_lock_on_a_cpu_ends(body, group):
    device = cl.Device().needs_cpu()
    program = device.built(kernel_of(body), "-cl-std=CL3.0")
    equal(sum(program.run(items=64, group=group, words=4)), 64)


@beyond_spec
def test_as_many_groups_as_compute_units_can_wait_for_each_other_in_every_launch():
    os.environ["CRULLER_THREADS"] = "2"
    device = cl.Device().needs_cpu()
    units = device.number(cl.COMPUTE_UNITS)
    text = """kernel void k(global int *o) {
        if (get_local_id(0) == 0) { atomic_inc(o); while (atomic_add(o, 0) < UNITS && get_num_groups(0) == UNITS); }
        barrier(CLK_GLOBAL_MEM_FENCE); }"""
    kernel = device.built(text, f"-D UNITS={units}").kernel("k")
    for _ in range(3):
        device.launch(kernel, items=4 * units * 512, group=4, words=1)  # Too many groups to wait: a quick launch.
        equal(device.launch(kernel, items=4 * units, group=4, words=1), [units])


@beyond_spec
def test_two_kernels_of_an_out_of_order_queue_can_signal_each_other():
    device = cl.Device().needs_bits(cl.SVM_CAPABILITIES, cl.CAN_SVM_ATOMICS, "SVM atomics")
    lib.clSVMAlloc.restype = Handle
    flag = Handle(lib.clSVMAlloc(device.context, Flags(cl.READ_WRITE | cl.FINE_GRAIN | cl.SVM_ATOMICS), Size(4), 0))
    c.c_int.from_address(flag.value).value = 0
    queue = device.new_queue(cl.OUT_OF_ORDER)
    program = device.built("""kernel void await(global int *flag) { while (!atomic_add(flag, 0)); }
                              kernel void post(global int *flag) { atomic_xchg(flag, 1); }""")
    for kernel in map(program.kernel, ["await", "post"]):
        ok(lib.clSetKernelArgSVMPointer(kernel, 0, flag))
        ok(enqueue(queue, kernel))
    ok(lib.clFinish(queue))


# Wrong data with no error


@beyond_spec
def test_a_new_buffer_does_not_hold_another_contexts_data():
    first, second, size = cl.Device(), cl.Device(), 4 << 20
    secret, out = np.full(size, 0x5A, np.uint8), np.zeros(size, np.uint8)
    ok(lib.clReleaseMemObject(first.buffer(secret)))
    ok(read(second.queue, second.blank_buffer(size), out))
    assert (out == 0x5A).mean() < 0.01, f"{(out == 0x5A).sum()} of {size} bytes are the first context's"
