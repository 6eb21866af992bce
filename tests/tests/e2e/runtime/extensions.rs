//! Shared virtual memory, unified shared memory and command buffers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use cruller_tests::{Cl, create, info, raw::*};

use super::{Event, INCREMENT, Queue, eventually, extension};

type Pointer = *mut c_void;

pub fn command_buffer(cl: &Cl, queue: &Queue) -> Pointer {
    let make: unsafe extern "C" fn(u32, *const Pointer, *const u64, *mut i32) -> Pointer =
        extension(cl, "clCreateCommandBufferKHR");
    // SAFETY: the queue is alive.
    unsafe { create!(make(1, &queue.0, null())) }.unwrap()
}

pub fn finalize(cl: &Cl, commands: Pointer) {
    // SAFETY: the command buffer is alive.
    status(unsafe { extension::<unsafe extern "C" fn(Pointer) -> i32>(cl, "clFinalizeCommandBufferKHR")(commands) })
        .unwrap();
}

#[test]
fn a_command_buffer_replays_the_arguments_that_it_recorded() {
    type Sizes = *const usize;
    let cl = Cl::new();
    let record: unsafe extern "C" fn(
        Pointer,
        Pointer,
        Pointer,
        Pointer,
        u32,
        Sizes,
        Sizes,
        Sizes,
        u32,
        *const u32,
        *mut u32,
        Pointer,
    ) -> i32 = extension(&cl, "clCommandNDRangeKernelKHR");
    let enqueue: unsafe extern "C" fn(u32, Pointer, Pointer, u32, *const Pointer, *mut Pointer) -> i32 =
        extension(&cl, "clEnqueueCommandBufferKHR");
    let release: unsafe extern "C" fn(Pointer) -> i32 = extension(&cl, "clReleaseCommandBufferKHR");
    let kernel = cl
        .build("kernel void digit(global int *number, int digit) { *number = *number * 10 + digit; }", "")
        .kernel("digit");
    let (queue, number) = (Queue::new(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), cl.buffer(&[0]));
    let (commands, mut point) = (command_buffer(&cl, &queue), 0);
    kernel.set(0, &number).unwrap();
    // SAFETY: the objects are alive, and the range has one dimension.
    unsafe {
        for (earlier, digit) in [(0, 1), (1, 2)] {
            kernel.set(1, &digit).unwrap();
            let (last, none) = (point, null_mut());
            let waits = if earlier == 0 { null() } else { &raw const last };
            status(record(commands, none, none, kernel.0, 1, null(), &1, null(), earlier, waits, &mut point, none))
                .unwrap();
        }
        drop(kernel);
        assert_eq!(enqueue(0, null_mut(), commands, 0, null(), null_mut()), CL_INVALID_OPERATION);
        finalize(&cl, commands);
        let first = Queue::enqueue(&[], |count, list, event| enqueue(0, null_mut(), commands, count, list, event));
        let second =
            Queue::enqueue(&[&first], |count, list, event| enqueue(0, null_mut(), commands, count, list, event));
        status(release(commands)).unwrap();
        second.wait().unwrap();
    }
    assert_eq!(cl.read::<i32>(&number), [1212]);
}

#[test]
fn a_running_kernel_and_the_host_talk_through_system_memory() {
    let source = "kernel void answer(global atomic_int *word) {
        atomic_store_explicit(word, 1, memory_order_seq_cst, memory_scope_all_svm_devices);
        while (atomic_load_explicit(word, memory_order_seq_cst, memory_scope_all_svm_devices) != 2) {}
        atomic_store_explicit(word, 3, memory_order_seq_cst, memory_scope_all_svm_devices);
    }";
    let (cl, word) = (Cl::new(), AtomicI32::new(0));
    let kernel = cl.build(source, "-cl-std=CL3.0").kernel("answer");
    // SAFETY: the word outlives the launch.
    status(unsafe { clSetKernelArgSVMPointer(kernel.0, 0, word.as_ptr().cast()) }).unwrap();
    cl.enqueue(&kernel, &[], &[1], &[]).unwrap();
    eventually(|| word.compare_exchange(1, 2, SeqCst, SeqCst).is_ok());
    cl.finish().unwrap();
    assert_eq!(word.load(SeqCst), 3);
}

#[test]
fn unified_memory_is_found_by_any_address_and_freed_after_its_commands() {
    let cl = Cl::new();
    let allocate: unsafe extern "C" fn(Pointer, Pointer, *const u64, usize, u32, *mut i32) -> Pointer =
        extension(&cl, "clSharedMemAllocINTEL");
    let describe: unsafe extern "C" fn(Pointer, Pointer, u32, usize, Pointer, *mut usize) -> i32 =
        extension(&cl, "clGetMemAllocInfoINTEL");
    let set: unsafe extern "C" fn(Pointer, u32, Pointer) -> i32 = extension(&cl, "clSetKernelArgMemPointerINTEL");
    let copy: unsafe extern "C" fn(Pointer, u32, Pointer, Pointer, usize, u32, Pointer, Pointer) -> i32 =
        extension(&cl, "clEnqueueMemcpyINTEL");
    let free: unsafe extern "C" fn(Pointer, Pointer) -> i32 = extension(&cl, "clMemBlockingFreeINTEL");
    let (kernel, mut result) = (cl.build(INCREMENT, "").kernel("increment"), [0; 4]);
    // SAFETY: the objects are alive, and the blocking free waits for the copy into `result`.
    unsafe {
        let start = create!(allocate(cl.context, cl.device, null(), 16, 4096)).unwrap();
        assert!(start.addr().is_multiple_of(4096));
        start.cast::<[i32; 4]>().write([10, 20, 30, 40]);
        let inside = start.byte_add(8);
        assert_eq!(info!(describe(cl.context, inside, CL_MEM_ALLOC_BASE_PTR_INTEL)), Ok(vec![start]));
        assert_eq!(info!(describe(cl.context, inside, CL_MEM_ALLOC_TYPE_INTEL)), Ok(vec![CL_MEM_TYPE_SHARED_INTEL]));
        status(set(kernel.0, 0, inside)).unwrap();
        cl.enqueue(&kernel, &[], &[2], &[]).unwrap();
        let mut read = |from| copy(cl.queue, CL_FALSE, result.as_mut_ptr().cast(), from, 16, 0, null_mut(), null_mut());
        assert_eq!([read(inside), read(start)], [CL_INVALID_VALUE, CL_SUCCESS]);
        assert_eq!([free(cl.context, inside), free(cl.context, start)], [CL_INVALID_VALUE, CL_SUCCESS]);
        assert_eq!(info!(describe(cl.context, start, CL_MEM_ALLOC_TYPE_INTEL)), Ok(vec![CL_MEM_TYPE_UNKNOWN_INTEL]));
    }
    assert_eq!(result, [10, 20, 31, 41]);
}

#[test]
fn a_blocking_free_waits_only_for_commands_that_may_use_the_allocation() {
    const INDIRECT_HOST_ACCESS: cl_kernel_exec_info = 0x4200;
    const USM_POINTERS: cl_kernel_exec_info = 0x4203;
    let cl = Cl::new();
    let allocate: unsafe extern "C" fn(Pointer, *const u64, usize, u32, *mut i32) -> Pointer =
        extension(&cl, "clHostMemAllocINTEL");
    let set: unsafe extern "C" fn(Pointer, u32, Pointer) -> i32 = extension(&cl, "clSetKernelArgMemPointerINTEL");
    let free: unsafe extern "C" fn(Pointer, Pointer) -> i32 = extension(&cl, "clMemBlockingFreeINTEL");
    let slow = "kernel void slow(global int *count) { for (int i = 0; i < 3000000; i++) atomic_inc(count); }";
    let (program, queue) = (cl.build(slow, ""), Queue::new(&cl, 0));
    // SAFETY: the objects are alive, and each value has the size that is given.
    unsafe {
        let [count, unused, listed, reachable] = [(); 4].map(|()| create!(allocate(cl.context, null(), 4, 0)).unwrap());
        let kernel = program.kernel("slow");
        status(set(kernel.0, 0, count)).unwrap();
        let gate = Event::user(&cl);
        let gated = queue.launch(&kernel, 1, &[&gate]);
        status(free(cl.context, unused)).unwrap();
        assert!(gated.status() > CL_RUNNING);
        gate.end(CL_COMPLETE);

        let is_awaited = |address| {
            let launch = queue.launch(&kernel, 1, &[]);
            status(free(cl.context, address)).unwrap();
            launch.status() == CL_COMPLETE
        };
        status(clSetKernelExecInfo(kernel.0, USM_POINTERS, 8, (&raw const listed).cast())).unwrap();
        assert!(is_awaited(listed));
        status(clSetKernelExecInfo(kernel.0, INDIRECT_HOST_ACCESS, 4, std::ptr::from_ref(&CL_TRUE).cast())).unwrap();
        assert!(is_awaited(reachable));
        status(clSetKernelExecInfo(kernel.0, INDIRECT_HOST_ACCESS, 4, std::ptr::from_ref(&CL_FALSE).cast())).unwrap();
        assert!(is_awaited(count));
    }
}
