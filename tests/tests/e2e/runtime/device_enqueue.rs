//! Kernels that enqueue kernels.

use cruller_tests::{Cl, create, raw::*};

use super::{Queue, extension};

pub const DEFAULT_QUEUE: cl_command_queue_properties =
    CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

const CLK_ENQUEUE_FAILURE: i32 = -101;

/// Runs `parent` on `items` work-items, and returns `clFinish`'s result and the buffer.
fn run(source: &str, items: usize, has_queue: bool, size: usize) -> (Result<(), cl_int>, Vec<i32>) {
    run_with("", source, items, has_queue, size)
}

fn run_with(options: &str, source: &str, items: usize, has_queue: bool, size: usize) -> (Result<(), cl_int>, Vec<i32>) {
    let cl = Cl::new();
    let _queue = has_queue.then(|| Queue::new(&cl, DEFAULT_QUEUE));
    let source = format!(
        "#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, __VA_ARGS__)\n{source}"
    );
    let (kernel, out) =
        (cl.build(&source, &format!("-cl-std=CL2.0 {options}")).kernel("parent"), cl.buffer(&vec![0; size]));
    kernel.set(0, &out).unwrap();
    cl.enqueue(&kernel, &[], &[items], &[]).unwrap();
    (cl.finish(), cl.read(&out))
}

#[test]
fn each_work_item_launches_a_child_with_its_own_captures_range_and_local_memory() {
    let source = "kernel void parent(global int *out) {
        int4 captured = (int4)(1000 * (int)get_global_id(0));
        ENQUEUE(ndrange_1D(4 * get_global_id(0), 4, 4), ^(local void *memory) {
            local int *shared = memory;
            shared[get_local_id(0)] = get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = captured.w + shared[3 - get_local_id(0)];
        }, 16u);
    }";
    let expected = (0..400).map(|index| index / 4 * 1000 + 3 - index % 4).collect();
    assert_eq!(run(source, 100, true, 400), (Ok(()), expected));
}

#[test]
fn a_block_takes_local_pointers_of_any_type() {
    let source = "kernel void parent(global int *out) {
        void (^named)(local short *) = ^(local short *shared) { *shared = 5, out[1] = *shared; };
        ENQUEUE(ndrange_1D(1), ^(local int4 *wide, local char *narrow) {
            *wide = (int4)(1, 2, 3, 4), *narrow = 10;
            out[0] = wide->w + *narrow;
        }, 16u, 1u);
        ENQUEUE(ndrange_1D(1), named, 2u);
        out[2] = get_kernel_work_group_size(^(local float *shared) { *shared = 1; }) > 0;
    }";
    assert_eq!(run(source, 1, true, 3), (Ok(()), vec![14, 5, 1]));
}

#[test]
fn an_event_completes_only_with_all_descendants() {
    let source = "void descend(global int *out, int depth) {
        *out = *out * 10 + depth;
        if (depth < 3) ENQUEUE(ndrange_1D(1), ^{ descend(out, depth + 1); });
    }
    kernel void parent(global int *out) {
        clk_event_t gate = create_user_event(), family, marked;
        ENQUEUE(ndrange_1D(1), 1, &gate, &family, ^{ descend(out, 1); });
        enqueue_marker(get_default_queue(), 1, &family, &marked);
        ENQUEUE(ndrange_1D(1), 1, &marked, NULL, ^{ *out = *out * 10 + 4; });
        ENQUEUE(ndrange_1D(1), ^{ *out = 9; set_user_event_status(gate, CL_COMPLETE); });
    }";
    assert_eq!(run(source, 1, true, 1), (Ok(()), vec![91234]));
}

#[test]
fn times_can_be_captured_before_and_after_an_event_ends() {
    let source = "global ulong times[4];
    kernel void parent(global int *out) {
        clk_event_t events[2] = {create_user_event()};
        ENQUEUE(ndrange_1D(1), 1, &events[0], &events[1], ^{ out[0] = 1; });
        clk_event_t timed = events[1];
        capture_event_profiling_info(timed, CLK_PROFILING_COMMAND_EXEC_TIME, times);
        ENQUEUE(ndrange_1D(1), 2, events, NULL, ^{
            capture_event_profiling_info(timed, CLK_PROFILING_COMMAND_EXEC_TIME, times + 2);
            out[1] = times[0] > 0 && times[1] >= times[0];
            out[2] = times[0] == times[2] && times[1] == times[3];
        });
        set_user_event_status(events[0], CL_COMPLETE);
    }";
    assert_eq!(run(source, 1, true, 3), (Ok(()), vec![1; 3]));
}

#[test]
fn a_launch_that_cannot_run_is_an_error_and_no_hang() {
    let source = "kernel void parent(global int *out) {
        clk_event_t never = create_user_event();
        out[0] = ENQUEUE(ndrange_1D(1), 1, &never, NULL, ^{ out[2] = 1; });
        out[1] = ENQUEUE(ndrange_1D(1 << 20, 1 << 20), ^{ out[2] = 2; });
    }";
    assert_eq!(run(source, 1, false, 3), (Ok(()), vec![CLK_ENQUEUE_FAILURE, CLK_ENQUEUE_FAILURE, 0]));
    assert_eq!(run(source, 1, true, 3), (Err(CL_OUT_OF_RESOURCES), vec![0, CLK_ENQUEUE_FAILURE, 0]));
}

#[test]
fn a_child_is_refused_at_once_exactly_if_it_cannot_run() {
    let local_memory = Cl::new().device_info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE);
    let source = "#define RUN(index) ^{ out[8 + index] = 1; }
    #define WITH_LOCALS(index) ^(local void *first, local void *second) { out[8 + index] = 1; }
    kernel void parent(global int *out) {
        size_t huge[3] = {1ul << 32, 1ul << 32, 2};
        out[0] = ENQUEUE(ndrange_1D(10, 4), RUN(0));
        out[1] = ENQUEUE(ndrange_1D(12, 4), RUN(1));
        out[2] = ENQUEUE(ndrange_1D(ULONG_MAX, 2, 1), RUN(2));
        out[3] = ENQUEUE(ndrange_3D(huge), RUN(3));
        out[4] = ENQUEUE(ndrange_1D(1), WITH_LOCALS(4), 1u, LOCAL_MEMORY - 128u);
        out[5] = ENQUEUE(ndrange_1D(1), WITH_LOCALS(5), 1u, LOCAL_MEMORY - 127u);
        out[6] = ENQUEUE(ndrange_1D(1), WITH_LOCALS(6), 1u << 30, 1u);
        out[7] = ENQUEUE(ndrange_1D(1), ^{ volatile int own[1 << 23]; own[out[1]] = 1; out[15] = own[out[1]]; });
    }";
    for (option, takes_remainder) in [("", true), ("-cl-uniform-work-group-size", false)] {
        let runs = [takes_remainder, true, false, false, true, false, false, false];
        let expected = [runs.map(|runs| if runs { 0 } else { CLK_ENQUEUE_FAILURE }), runs.map(i32::from)].concat();
        let options = format!("{option} -DLOCAL_MEMORY={local_memory}");
        assert_eq!(run_with(&options, source, 1, true, 16), (Ok(()), expected), "{options}");
    }
}

#[test]
fn a_blocking_free_leaves_a_failure_for_the_queue_to_report() {
    type Pointer = *mut std::ffi::c_void;
    let source = "kernel void parent() {
        clk_event_t never = create_user_event();
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), 1, &never, NULL, ^{});
    }";
    let cl = Cl::new();
    let allocate: unsafe extern "C" fn(Pointer, *const u64, usize, u32, *mut i32) -> Pointer =
        extension(&cl, "clHostMemAllocINTEL");
    let free: unsafe extern "C" fn(Pointer, Pointer) -> i32 = extension(&cl, "clMemBlockingFreeINTEL");
    let _queue = Queue::new(&cl, DEFAULT_QUEUE);
    cl.enqueue(&cl.build(source, "-cl-std=CL2.0").kernel("parent"), &[], &[1], &[]).unwrap();
    // SAFETY: the context is alive, and the allocation is freed once.
    let code = unsafe { free(cl.context, create!(allocate(cl.context, std::ptr::null(), 16, 0)).unwrap()) };
    assert_eq!((code, cl.finish()), (CL_SUCCESS, Err(CL_OUT_OF_RESOURCES)));
}
