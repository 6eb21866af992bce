"""Limits, error paths and reported features that the Khronos CTS does not reach."""

import isolate
import pytest
import rawcl as cl
import spirv
from rawcl import equal, lib


def launch_largest_group():
    device = cl.Device()
    kernel = device.built("""kernel void k(global int *out) {
        int own[1 << 18];
        own[out[1]] = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[0] = own[out[2]];
    }""").kernel("k")
    most = int.from_bytes(
        cl.query(lib.clGetKernelWorkGroupInfo, kernel, device.id, cl.KERNEL_WORK_GROUP_SIZE), "little"
    )
    equal(device.launch(kernel, items=most, group=most, words=3)[0], 3, f"in a group of {most}")


def test_kernel_work_group_size_can_be_launched():
    """API 5.9.4. Cruller's limit is its largest allocation over its threads, so those are fixed here."""
    isolate.Child(launch_largest_group, env={"CRULLER_THREADS": "64"}).result()


def test_spirv_alignment_by_id():
    """SPIR-V 1.2, the decoration AlignmentId."""
    text = spirv.module(
        annotations="OpDecorateId %second AlignmentId %n64",
        declarations="""
        %n3 = OpConstant %int 3
        %n63 = OpConstant %int 63
        %n64 = OpConstant %int 64
        %bytes = OpTypeArray %char %n3
        %local = OpTypePointer Workgroup %bytes
        %first = OpVariable %local Workgroup
        %second = OpVariable %local Workgroup""",
        body="""
        %a = OpConvertPtrToU %int %first
        OpStore %out %a Volatile
        %b = OpConvertPtrToU %int %second
        %low = OpBitwiseAnd %int %b %n63
        OpStore %out %low Volatile""",
    )
    equal(cl.Device().from_assembly(text).run(), [0])


def test_string_literal_keeps_its_characters():
    """C99 6.4.5. The literal has a raw U+FEFF, of three bytes, between two letters."""
    equal(cl.Device().built('kernel void k(global int *out) { *out = sizeof("a\ufeffb"); }').run(), [6])


def test_child_kernel_that_cannot_run_is_refused_at_once():
    """OpenCL C 6.15.17: enqueue_kernel returns an error if resources are lacking; CLK_SUCCESS means it runs."""
    device = cl.Device().with_device_queue()
    status, ran = device.built(
        """kernel void k(global int *out) {
        out[0] = enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1),
                                ^(local void *scratch) { out[1] = 1; }, 1u << 30);
    }""",
        "-cl-std=CL2.0",
    ).run(words=2)
    equal(status == 0, ran == 1)


@pytest.mark.beyond_spec
def test_branch_on_an_unset_element_keeps_later_stores():
    """Whichever way the branch on own[3] goes, the buffer is the same."""
    equal(
        cl.Device()
        .built("""kernel void k(global int *out) {
        int own[4];
        for (int i = 0; i < 3; i++) own[i] = out[i];
        out[0] = 1;
        for (int i = 0; i < 4; i++) if (own[i] != 0) own[i] = atomic_add(out + 2, 0);
        out[3] = 7;
    }""")
        .run(words=4),
        [1, 0, 0, 7],
    )
