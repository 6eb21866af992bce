//! `cl_ext_buffer_device_address`.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Kernel, Local, Memory, Sandbox, create, info, raw::*};

use super::{extension, on_each_device};

const PRIVATE_ADDRESS: u64 = 0x5000;
const ADDRESS: cl_mem_info = 0x5001;
const POINTERS: cl_kernel_exec_info = 0x5002;

const SOURCE: &str = "
    kernel void where(global int *buffer, global ulong *address) { *address = (ulong)buffer; }
    kernel void add_before(global int *pointer) { pointer[-1] += 100; }
    kernel void add_through(global ulong *table, local int *unused) { *(global int *)table[get_global_id(0)] += 5; }";

fn buffer_with(context: cl_context, flag: u64, flags: cl_mem_flags, values: *mut [i32]) -> Result<Memory, cl_int> {
    let properties = [PRIVATE_ADDRESS, flag, 0];
    // SAFETY: the context is alive, and callers keep `values` for as long as `flags` need.
    unsafe {
        create!(clCreateBufferWithProperties(context, properties.as_ptr(), flags, 4 * values.len(), values.cast()))
    }
    .map(Memory)
}

fn addresses(buffer: &Memory) -> Result<Vec<u64>, cl_int> {
    // SAFETY: the buffer is alive.
    unsafe { info!(clGetMemObjectInfo(buffer.0, ADDRESS)) }
}

fn set_pointer(cl: &Cl, kernel: &Kernel, index: u32, address: u64) -> cl_int {
    let set: unsafe extern "C" fn(cl_kernel, u32, u64) -> cl_int = extension(cl, "clSetKernelArgDevicePointerEXT");
    // SAFETY: the kernel is alive.
    unsafe { set(kernel.0, index, address) }
}

fn kernels_reach_buffers_by_address() {
    let cl = Cl::new();
    assert!(cl.has_extension("cl_ext_buffer_device_address"));
    let program = cl.build(SOURCE, "");
    for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR] {
        let (mut first, mut second) = (Vec::from_iter(0..64), vec![1000; 3]);
        let buffers =
            [&mut first, &mut second].map(|values| buffer_with(cl.context, 1, flags, &mut values[..]).unwrap());
        let [start, other] = buffers.each_ref().map(|buffer| addresses(buffer).unwrap()[0]);

        let seen = cl.buffer(&[0u64]);
        cl.run(&program.kernel("where"), &[&buffers[0], &seen], &[1], &[]);
        assert_eq!(cl.read::<u64>(&seen), [start]);

        // The second points just past the end.
        let kernel = program.kernel("add_before");
        for address in [start + 8, other + 12] {
            status(set_pointer(&cl, &kernel, 0, address)).unwrap();
            cl.run(&kernel, &[], &[1], &[]);
        }
        assert_eq!(cl.read::<i32>(&buffers[1]), [1000, 1000, 1100]);

        let (kernel, targets) = (program.kernel("add_through"), [start, other + 4]);
        // SAFETY: the kernel is alive, and the list has the size that is given.
        status(unsafe { clSetKernelExecInfo(kernel.0, POINTERS, 16, targets.as_ptr().cast()) }).unwrap();
        cl.run(&kernel, &[&cl.buffer(&targets), &Local(4)], &[2], &[]);
        assert_eq!(cl.read::<i32>(&buffers[0])[..3], [5, 101, 2]);
        assert_eq!(cl.read::<i32>(&buffers[1]), [1000, 1005, 1100]);
    }
}

#[test]
fn kernels_reach_buffers_by_address_on_each_device() {
    on_each_device(kernels_reach_buffers_by_address);
}

#[test]
fn each_device_of_a_context_has_an_address_and_sees_the_others_writes() {
    Sandbox::new().gensim("bxt", &[]).env("CRULLER_DEVICES", "cpu,gen").run(|| {
        let (platform, mut devices) = (Cl::new().platform, [null_mut(); 2]);
        // SAFETY: there is room for two devices, and each `Cl` gets a reference to the context.
        let both = unsafe {
            status(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())).unwrap();
            let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
            status(clRetainContext(context)).unwrap();
            let queue_on = |device| create!(clCreateCommandQueue(context, device, 0)).unwrap();
            devices.map(|device| Cl { platform, device, context, queue: queue_on(device) })
        };
        let mut values = [1, 2];
        let buffer = buffer_with(both[0].context, 1, CL_MEM_USE_HOST_PTR, &mut values[..]).unwrap();
        let (kernel, addresses) = (both[0].build(SOURCE, "").kernel("add_before"), addresses(&buffer).unwrap());
        for device in [0, 1, 0, 1] {
            status(set_pointer(&both[device], &kernel, 0, addresses[device] + 4)).unwrap();
            both[device].run(&kernel, &[], &[1], &[]);
        }
        assert_eq!(both[0].read::<i32>(&buffer), [401, 2]);
    });
}

#[test]
fn sub_buffers_and_shared_memory_have_the_specified_addresses() {
    on_each_device(|| {
        let cl = Cl::new();
        let whole = buffer_with(cl.context, 1, CL_MEM_COPY_HOST_PTR, &mut [0; 64][..]).unwrap();
        let region = [128usize, 4];
        // SAFETY: the objects are alive, and the shared memory outlives its buffer.
        unsafe {
            let part = create!(clCreateSubBuffer(whole.0, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast()));
            assert_eq!(addresses(&Memory(part.unwrap())), Ok(vec![addresses(&whole).unwrap()[0] + 128]));
            let shared: *mut c_void = clSVMAlloc(cl.context, 0, 512, 0);
            let inside = std::ptr::slice_from_raw_parts_mut(shared.byte_add(256).cast(), 4);
            let buffer = buffer_with(cl.context, 1, CL_MEM_USE_HOST_PTR, inside).unwrap();
            assert_eq!(addresses(&buffer), Ok(vec![inside.addr() as u64]));
            drop(buffer);
            clSVMFree(cl.context, shared);
        }
    });
}

#[test]
fn only_buffers_that_ask_have_addresses_and_only_global_pointers_take_them() {
    let cl = Cl::new();
    let with_flag = |flag| buffer_with(cl.context, flag, CL_MEM_COPY_HOST_PTR, &mut [0][..]);
    assert_eq!(addresses(&cl.buffer(&[0])), Err(CL_INVALID_OPERATION));
    assert_eq!(addresses(&with_flag(0).unwrap()), Err(CL_INVALID_OPERATION));
    assert_eq!(with_flag(2).unwrap_err(), CL_INVALID_PROPERTY);
    let kernel = cl.build(SOURCE, "").kernel("add_through");
    let codes = [0, 1, 2].map(|index| set_pointer(&cl, &kernel, index, 1));
    assert_eq!(codes, [CL_SUCCESS, CL_INVALID_ARG_INDEX, CL_INVALID_ARG_INDEX]);
}
