//! Null, wrong-type and out-of-range arguments, for every call in `calls.txt`.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Program, Sandbox, create, raw::*};

use super::{Event, INCREMENT, Queue, extension, valgrind};

/// Every OpenCL argument is an integer or a pointer, and the C calling convention lets a caller pass too many.
type AnyCall<W = usize> = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> cl_int;

const CL_INVALID_COMMAND_BUFFER: cl_int = -1138;
const CL_INVALID_SYNC_POINT_WAIT_LIST: cl_int = -1139;

/// A number in the place of a handle. The loader reads through a call's first argument, so that is never given this.
const STRAY: usize = 1024;
/// A SPIR-V module with nothing but a 32-bit specialisation constant whose id is 0.
#[rustfmt::skip]
static MODULE: [u32; 26] = [
    0x0723_0203, 0x0001_0000, 0, 3, 0,
    2 << 16 | 17, 4, // OpCapability Addresses
    2 << 16 | 17, 6, // OpCapability Kernel
    2 << 16 | 17, 5, // OpCapability Linkage
    3 << 16 | 14, 2, 2, // OpMemoryModel Physical64 OpenCL
    4 << 16 | 71, 2, 1, 0, // OpDecorate %2 SpecId 0
    4 << 16 | 21, 1, 32, 0, // %1 = OpTypeInt 32 0
    4 << 16 | 50, 1, 2, 7, // %2 = OpSpecConstant %1 7
];

/// A valid argument, and bad ones with the error that each must give; none where any error will do.
struct Argument {
    valid: usize,
    spoiled: Vec<(usize, Option<cl_int>)>,
}

fn fixed(valid: usize) -> Argument {
    Argument { valid, spoiled: Vec::new() }
}

fn refusing(valid: usize, bad: &[usize], code: cl_int) -> Argument {
    Argument { valid, spoiled: bad.iter().map(|bad| (*bad, Some(code))).collect() }
}

/// The address of a copy of `value` that lives as long as the process.
fn keep<T>(value: T) -> usize {
    Box::into_raw(Box::new(value)).expose_provenance()
}

extern "C" fn do_nothing() {}

struct Fixture {
    cl: Cl,
    program: Program,
    queue: Queue,
    /// An event of another context.
    foreign: Event,
    error: *mut cl_int,
}

impl Fixture {
    /// An object that is never released, and the error for anything else in its place.
    fn object(&self, name: &str, last_buffer: &mut cl_mem) -> Option<(usize, cl_int)> {
        fn leak<T>(object: T, handle: impl Fn(&T) -> cl_mem) -> cl_mem {
            handle(&std::mem::ManuallyDrop::new(object))
        }
        let Self { cl, program, queue, .. } = self;
        // SAFETY: the fixture's objects are alive, and the other arguments are valid.
        let (handle, invalid) = unsafe {
            match name {
                "context" => (status(clRetainContext(cl.context)).map(|()| cl.context).unwrap(), CL_INVALID_CONTEXT),
                "device" => (cl.device, CL_INVALID_DEVICE),
                "queue" => (status(clRetainCommandQueue(queue.0)).map(|()| queue.0).unwrap(), CL_INVALID_COMMAND_QUEUE),
                "device_queue" => {
                    let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
                    (leak(Queue::new(cl, flags), |queue| queue.0), CL_INVALID_COMMAND_QUEUE)
                }
                "buffer" | "buffer2" => {
                    *last_buffer = leak(cl.buffer(&[0u8; 256]), |buffer| buffer.0);
                    (*last_buffer, CL_INVALID_MEM_OBJECT)
                }
                "image" | "image2" => {
                    let image = cl.image(CL_RGBA, CL_UNORM_INT8, &[4, 4], &[0u32; 16]).unwrap();
                    (leak(image, |image| image.0), CL_INVALID_MEM_OBJECT)
                }
                "pipe" => (create!(clCreatePipe(cl.context, 0, 4, 4, null())).unwrap(), CL_INVALID_MEM_OBJECT),
                "sampler" => (create!(clCreateSamplerWithProperties(cl.context, null())).unwrap(), CL_INVALID_SAMPLER),
                "program" => (status(clRetainProgram(program.0)).map(|()| program.0).unwrap(), CL_INVALID_PROGRAM),
                "source" => (leak(cl.source(INCREMENT), |program| program.0), CL_INVALID_PROGRAM),
                "module" => {
                    (leak(cl.il(bytemuck::cast_slice(&MODULE)).unwrap(), |program| program.0), CL_INVALID_PROGRAM)
                }
                "compiled" => {
                    let object = cl.source(INCREMENT);
                    object.compile("", &[]).unwrap();
                    (leak(object, |program| program.0), CL_INVALID_PROGRAM)
                }
                "kernel" => {
                    let kernel = program.kernel("increment");
                    kernel.set(0, &*std::mem::ManuallyDrop::new(cl.buffer(&[0; 4]))).unwrap();
                    (leak(kernel, |kernel| kernel.0), CL_INVALID_KERNEL)
                }
                "unset_event" => (leak(Event::user(cl), |event| event.0), CL_INVALID_EVENT),
                "event" => (leak(queue.marker(&[]), |event| event.wait().map(|()| event.0).unwrap()), CL_INVALID_EVENT),
                "commands" | "finished_commands" => {
                    let commands = super::extensions::command_buffer(cl, queue);
                    if name == "finished_commands" {
                        super::extensions::finalize(cl, commands);
                    }
                    (commands, CL_INVALID_COMMAND_BUFFER)
                }
                _ => return None,
            }
        };
        Some((handle.expose_provenance(), invalid))
    }

    /// The C arguments that one word of `calls.txt` stands for.
    fn arguments(&self, word: &str, last_buffer: &mut cl_mem) -> Vec<Argument> {
        let cl = &self.cl;
        // The platform is of the wrong type for any other object.
        let wrong = cl.platform.expose_provenance();
        let required = |valid| vec![refusing(valid, &[0], CL_INVALID_VALUE)];
        let scratch = || keep([0u128; 64]);
        // SAFETY: the context is alive.
        let svm = || unsafe { clSVMAlloc(cl.context, 0, 64, 0) }.expose_provenance();
        if let Some((handle, invalid)) = self.object(word, last_buffer) {
            return vec![refusing(handle, &[0, wrong, STRAY], invalid)];
        }
        if let Some((handle, invalid)) = self.object(word.trim_matches(['[', ']']), last_buffer) {
            let mut list = refusing(keep(handle), &[keep(0usize), keep(wrong)], invalid);
            list.spoiled.push((0, Some(CL_INVALID_VALUE)));
            return vec![list];
        }
        match word {
            "waits" => {
                let (event, _) = self.object("event", last_buffer).unwrap();
                let mut list =
                    refusing(keep(event), &[0, keep(0usize), keep(wrong), keep(STRAY)], CL_INVALID_EVENT_WAIT_LIST);
                list.spoiled.push((keep(self.foreign.0), Some(CL_INVALID_CONTEXT)));
                vec![refusing(1, &[0], CL_INVALID_EVENT_WAIT_LIST), list, fixed(scratch())]
            }
            "points" | "mutable_points" => vec![
                refusing(0, &[1], CL_INVALID_SYNC_POINT_WAIT_LIST),
                refusing(0, &[keep(1u32)], CL_INVALID_SYNC_POINT_WAIT_LIST),
                fixed(scratch()),
                if word == "points" { refusing(0, &[scratch()], CL_INVALID_VALUE) } else { fixed(scratch()) },
            ],
            "answer" => vec![refusing(64, &[1], CL_INVALID_VALUE), fixed(scratch()), fixed(scratch())],
            "platform" => vec![refusing(wrong, &[cl.device.expose_provenance()], CL_INVALID_PLATFORM)],
            "device_type" => vec![refusing(CL_DEVICE_TYPE_CPU as usize, &[0, 1 << 40], CL_INVALID_DEVICE_TYPE)],
            "spirv" => vec![
                refusing(MODULE.as_ptr().expose_provenance(), &[0, scratch()], CL_INVALID_VALUE),
                refusing(size_of_val(&MODULE), &[0, 3, usize::MAX], CL_INVALID_VALUE),
            ],
            "built_in" => required(c"cruller_fill_buffer_1".as_ptr().expose_provenance()),
            "unsupported" => Vec::new(),
            "error" => vec![fixed(self.error.expose_provenance())],
            "out" => vec![fixed(scratch())],
            "address_of_null" => vec![fixed(keep(0usize))],
            "items" => vec![fixed(keep(4usize))],
            "data" => required(scratch()),
            "svm" => required(svm()),
            "svm_list" => required(keep(svm())),
            "function" => required(do_nothing as extern "C" fn() as usize),
            "name" => required(c"increment".as_ptr().expose_provenance()),
            "texts" => required(keep(c"".as_ptr())),
            "binary_size" => required(keep(self.program.binary().len())),
            "binaries" => required(keep(self.program.binary().leak().as_ptr())),
            "equally" => required(keep([CL_DEVICE_PARTITION_EQUALLY, 1, 0])),
            "extent" => vec![refusing(keep([128usize, 4]), &[0, keep([128, usize::MAX - 64])], CL_INVALID_VALUE)],
            "origin" | "region" | "box" => {
                let valid: [usize; 3] =
                    if word == "origin" { [0; 3] } else { [2, 2, if word == "box" { 2 } else { 1 }] };
                let huge = [0, 1, 2].map(|axis| {
                    keep::<[usize; 3]>(std::array::from_fn(|own| if own == axis { usize::MAX } else { valid[own] }))
                });
                vec![refusing(keep(valid), &[&huge[..], &[0]].concat(), CL_INVALID_VALUE)]
            }
            "format" => {
                let bad = [0, keep([CL_RGBA, 0]), keep([0, CL_FLOAT])];
                vec![refusing(keep([CL_RGBA, CL_FLOAT]), &bad, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)]
            }
            "description" => {
                let plane = |image_type: u32, width: usize| keep([image_type as usize, width, 4, 0, 0, 0, 0, 0, 0]);
                let mut argument =
                    refusing(plane(CL_MEM_OBJECT_IMAGE2D, 4), &[0, plane(0, 4)], CL_INVALID_IMAGE_DESCRIPTOR);
                argument.spoiled.push((plane(CL_MEM_OBJECT_IMAGE2D, usize::MAX), Some(CL_INVALID_IMAGE_SIZE)));
                vec![argument]
            }
            "mapping" => {
                // SAFETY: the objects are alive.
                let address = unsafe {
                    create!(clEnqueueMapBuffer(self.queue.0, *last_buffer, 1, CL_MAP_READ, 0, 4, 0, null(), null_mut()))
                };
                required(address.unwrap().expose_provenance())
            }
            _ => vec![Self::number(word)],
        }
    }

    /// Hexadecimal numbers are names of queries or modes, of which all ones is never one.
    fn number(word: &str) -> Argument {
        match (word.strip_prefix('#'), word.strip_prefix("0x")) {
            (Some(size), _) => {
                Argument { valid: size.parse().unwrap(), spoiled: vec![(usize::MAX, None), (usize::MAX - 3, None)] }
            }
            (_, Some(name)) => refusing(usize::from_str_radix(name, 16).unwrap(), &[usize::MAX], CL_INVALID_VALUE),
            _ => fixed(word.parse().unwrap_or_else(|_| panic!("unknown word {word}"))),
        }
    }

    fn function(&self, name: &str) -> AnyCall {
        if ["KHR", "EXT", "INTEL"].iter().any(|ending| name.ends_with(ending)) {
            return extension(&self.cl, name);
        }
        // SAFETY: both are C strings, and see `AnyCall`.
        unsafe {
            let address = libc::dlsym(
                libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_NOW),
                CString::new(name).unwrap().as_ptr(),
            );
            assert!(!address.is_null(), "the loader has no {name}");
            std::mem::transmute::<*mut std::ffi::c_void, AnyCall>(address)
        }
    }

    /// What is wrong with the answers to one line of `calls.txt`.
    fn faults(&self, line: &str) -> Vec<String> {
        let (name, words) = line.split_once(' ').unwrap();
        let mut last_buffer = null_mut();
        let arguments: Vec<_> = words.split(' ').flat_map(|word| self.arguments(word, &mut last_buffer)).collect();
        let call = |change: Option<(usize, usize)>| {
            let mut all = [0; 16];
            all.iter_mut().zip(&arguments).for_each(|(slot, argument)| *slot = argument.valid);
            change.into_iter().for_each(|(index, value)| all[index] = value);
            let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = all;
            // SAFETY: each argument is valid, or is bad in a way that the specification gives an error for.
            unsafe {
                self.error.write(1);
                let result = self.function(name)(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
                if words.ends_with("error") { self.error.read() } else { result }
            }
        };
        let mut faults = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            for &(value, expected) in argument.spoiled.iter().filter(|(value, _)| (index, *value) != (0, STRAY)) {
                let code = call(Some((index, value)));
                if expected.map_or(code >= CL_SUCCESS, |expected| code != expected) {
                    faults.push(format!("{name} with {value:#x} as argument {index} gives {code}, not {expected:?}"));
                }
            }
        }
        let (code, expected) =
            (call(None), if words.ends_with("unsupported") { CL_INVALID_OPERATION } else { CL_SUCCESS });
        faults.extend((code != expected).then(|| format!("the valid call of {name} gives {code}")));
        faults
    }
}

#[test]
fn every_call_refuses_each_bad_argument_with_the_specified_error() {
    Sandbox::new().env("CRULLER_THREADS", "2").run(|| {
        // Arguments and results are never freed.
        valgrind::allow_leaks();
        let cl = Cl::new();
        let (program, queue) = (cl.build(INCREMENT, "-cl-kernel-arg-info"), Queue::new(&cl, CL_QUEUE_PROFILING_ENABLE));
        let fixture =
            Fixture { cl, program, queue, foreign: Event::user(&Cl::new()), error: Box::into_raw(Box::new(0)) };
        let lines = include_str!("calls.txt").lines().filter(|line| line.starts_with("cl"));
        let faults: Vec<_> = lines.flat_map(|line| fixture.faults(line)).collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    });
}

#[test]
fn a_number_or_a_released_buffer_is_no_kernel_argument() {
    Sandbox::new().run(|| {
        let cl = Cl::new();
        let kernel = cl.build(INCREMENT, "").kernel("increment");
        let released = cl.buffer(&[0]).0 as u64;
        for value in [released, 8, 1 << 20, 1 << 40, 2.5f64.to_bits(), -8i64 as u64] {
            assert_eq!(kernel.set(0, &value), Err(CL_INVALID_MEM_OBJECT), "{value:#x}");
        }
    });
}

#[test]
fn shared_memory_is_refused_for_bad_flags_sizes_and_alignments() {
    let cl = Cl::new();
    // SAFETY: the objects are alive, and each address is freed once.
    let works = |context, flags, size, alignment| unsafe {
        let address = clSVMAlloc(context, flags, size, alignment);
        assert!(address.addr().is_multiple_of(alignment.max(1) as usize));
        clSVMFree(context, address);
        !address.is_null()
    };
    assert!([0, 1, 4096, 2 << 20, 16 << 20].iter().all(|&alignment| works(cl.context, 0, 64, alignment)));
    assert!(![3, 3 << 30].iter().any(|&alignment| works(cl.context, 0, 64, alignment)));
    assert!(![0, usize::MAX].iter().any(|&size| works(cl.context, 0, size, 0)));
    let bad_flags = [CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_SVM_ATOMICS, CL_MEM_USE_HOST_PTR];
    assert!(!bad_flags.iter().any(|&flags| works(cl.context, flags, 64, 0)));
    assert!(!works(cl.queue, 0, 64, 0));
}

#[test]
fn the_dispatch_table_has_no_empty_slot() {
    const SLOTS_OF_OPENCL_3: usize = 149;
    let cl = Cl::new();
    // SAFETY: an ICD's objects start with the address of its table.
    let table = unsafe { *cl.platform.cast::<&[usize; SLOTS_OF_OPENCL_3]>() };
    assert_eq!(table.iter().position(|slot| *slot == 0), None);
}

#[test]
fn a_failed_call_is_explained_only_when_asked() {
    let fail = || {
        // SAFETY: the context is alive.
        let buffer = unsafe { create!(clCreateBuffer(Cl::new().context, 0, 0, null_mut())) };
        assert_eq!(buffer, Err(CL_INVALID_BUFFER_SIZE));
    };
    assert_eq!(Sandbox::new().without_env("CRULLER_LOG").run(fail).stderr, "");
    let explained = Sandbox::new().env("CRULLER_LOG", "1").run(fail).stderr;
    assert_eq!(explained, "cruller: clCreateBuffer: the size is 0 or too large (error -61)\n");
}
