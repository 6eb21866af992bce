//! `cl_khr_command_buffer_mutable_dispatch`. The numbers are those of Khronos's registry.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cruller_tests::{Cl, Kernel, Memory, create, info, raw::*};

use super::{Event, extension, extensions::finalize, on_each_device};

type Pointer = *mut c_void;
type Sizes = *const usize;

const MUTABLE: [u64; 3] = [0x1293, 1 << 1, 0];
const BUFFER_ASSERTS: u64 = 0x12B7;
const COMMAND_ASSERTS: u64 = 0x12B8;
const UPDATABLE_FIELDS: u64 = 0x12B1;
const GLOBAL_SIZE_FIELD: u64 = 1 << 1;
const INVALID_MUTABLE_COMMAND: cl_int = -1141;
const STATE: u32 = 0x1297;
const EXECUTABLE: u32 = 1;
const FINALIZED: u32 = 2;

const DIGIT: &str = "kernel void digit(global int *numbers, int digit) {
    numbers[get_global_id(0)] = numbers[get_global_id(0)] * 100 + digit * 10 + get_local_size(0);
}";

#[repr(C)]
struct Setting(u32, usize, *const c_void);

fn setting<T>(index: u32, value: &T) -> Setting {
    Setting(index, size_of::<T>(), std::ptr::from_ref(value).cast())
}

/// A change to a launch of one dimension.
#[derive(Default)]
struct Change<'a> {
    command: Pointer,
    dimensions: u32,
    arguments: &'a [Setting],
    svm_arguments: &'a [Setting],
    infos: &'a [Setting],
    offset: Option<&'a usize>,
    global: Option<&'a usize>,
    local: Option<&'a usize>,
}

#[repr(C)]
struct Configuration<'a>(Pointer, [u32; 3], u32, [*const Setting; 3], [Option<&'a usize>; 3]);

struct Commands<'a>(&'a Cl, Pointer);

impl<'a> Commands<'a> {
    fn new(cl: &'a Cl, properties: &[u64]) -> Self {
        let make: unsafe extern "C" fn(u32, *const Pointer, *const u64, *mut i32) -> Pointer =
            extension(cl, "clCreateCommandBufferKHR");
        // SAFETY: the queue is alive, and the list has its terminator.
        Self(cl, unsafe { create!(make(1, &cl.queue, properties.as_ptr())) }.unwrap())
    }

    fn record(&self, kernel: &Kernel, properties: &[u64], global: usize, local: Sizes) -> Result<Pointer, cl_int> {
        #[rustfmt::skip]
        let record: unsafe extern "C" fn(
            Pointer, Pointer, *const u64, Pointer, u32, Sizes, Sizes, Sizes, u32, Pointer, Pointer, *mut Pointer,
        ) -> i32 = extension(self.0, "clCommandNDRangeKernelKHR");
        let (mut command, none, properties) = (null_mut(), null_mut(), properties.as_ptr());
        // SAFETY: the objects are alive, and the range has one dimension.
        status(unsafe {
            record(self.1, none, properties, kernel.0, 1, null(), &global, local, 0, none, none, &mut command)
        })
        .map(|()| command)
    }

    fn update(&self, changes: &[Change]) -> Result<(), cl_int> {
        let update: unsafe extern "C" fn(Pointer, u32, *const u32, *const &Configuration) -> i32 =
            extension(self.0, "clUpdateMutableCommandsKHR");
        let configurations = Vec::from_iter(changes.iter().map(|change| {
            let lists = [change.arguments, change.svm_arguments, change.infos];
            let starts = lists.map(|list| list.first().map_or(null(), |_| list.as_ptr()));
            let sizes = [change.offset, change.global, change.local];
            Configuration(change.command, lists.map(|list| list.len() as u32), change.dimensions, starts, sizes)
        }));
        let (types, pointers) = (vec![0; changes.len()], Vec::from_iter(&configurations));
        // SAFETY: both lists have an entry for each change.
        status(unsafe { update(self.1, changes.len() as u32, types.as_ptr(), pointers.as_ptr()) })
    }

    fn enqueue(&self, gate: Option<&Event>) -> Result<(), cl_int> {
        let enqueue: unsafe extern "C" fn(u32, Pointer, Pointer, u32, Option<&Pointer>, Pointer) -> i32 =
            extension(self.0, "clEnqueueCommandBufferKHR");
        // SAFETY: the objects are alive.
        status(unsafe { enqueue(0, null_mut(), self.1, gate.is_some().into(), gate.map(|gate| &gate.0), null_mut()) })
    }

    fn ask<T: Copy>(&self, function: &str, object: Pointer, name: u32) -> Vec<T> {
        let ask: unsafe extern "C" fn(Pointer, u32, usize, Pointer, *mut usize) -> i32 = extension(self.0, function);
        // SAFETY: the object is alive.
        unsafe { info!(ask(object, name)) }.unwrap()
    }
}

impl Drop for Commands<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        unsafe { extension::<unsafe extern "C" fn(Pointer) -> i32>(self.0, "clReleaseCommandBufferKHR")(self.1) };
    }
}

/// The kernel of [`DIGIT`] with both arguments set, and its four numbers.
fn digit(cl: &Cl, options: &str) -> (Kernel, Memory) {
    let (kernel, numbers) = (cl.build(DIGIT, options).kernel("digit"), cl.buffer(&[0; 4]));
    kernel.set(0, &numbers).and_then(|()| kernel.set(1, &1)).unwrap();
    (kernel, numbers)
}

#[test]
fn an_update_changes_later_runs_and_neither_earlier_ones_nor_the_kernel() {
    on_each_device(|| {
        let cl = Cl::new();
        let ((kernel, numbers), commands, gate) = (digit(&cl, ""), Commands::new(&cl, &MUTABLE), Event::user(&cl));
        let command = commands.record(&kernel, &[0], 1, &1).unwrap();
        kernel.set(1, &9).unwrap();
        finalize(&cl, commands.1);
        commands.enqueue(Some(&gate)).unwrap();
        let range = Change { command, offset: Some(&2), global: Some(&2), local: Some(&2), ..Change::default() };
        commands.update(&[range]).and_then(|()| commands.enqueue(None)).unwrap();
        // Several changes to one command add up.
        let argument = Change { command, arguments: &[setting(1, &3)], ..Change::default() };
        commands.update(&[argument, Change { command, offset: Some(&1), ..Change::default() }]).unwrap();
        commands.enqueue(None).unwrap();
        gate.end(CL_COMPLETE);
        cl.run(&kernel, &[], &[1], &[1]);
        assert_eq!(cl.read::<i32>(&numbers), [1191, 32, 1232, 12]);

        let ask = |name| commands.ask::<usize>("clGetMutableCommandInfoKHR", command, name);
        assert_eq!([0x12A5, 0x12A6, 0x12A7].map(ask), [[1], [2], [2]]);
        assert_eq!([0x12A0, 0x12A1, 0x12A3].map(ask), [cl.queue, commands.1, kernel.0].map(|own| [own.addr()]));
        assert_eq!(ask(0x12A2), [0]);
    });
}

#[test]
fn arguments_may_be_left_to_an_update_and_may_be_shared_memory() {
    on_each_device(|| {
        let cl = Cl::new();
        let (kernel, commands) = (cl.build(DIGIT, "").kernel("digit"), Commands::new(&cl, &MUTABLE));
        let fixed_arguments = [UPDATABLE_FIELDS, GLOBAL_SIZE_FIELD, 0];
        assert_eq!(commands.record(&kernel, &fixed_arguments, 1, &1), Err(CL_INVALID_KERNEL_ARGS));
        assert_eq!(Commands::new(&cl, &[0]).record(&kernel, &[0], 1, &1), Err(CL_INVALID_KERNEL_ARGS));
        assert_eq!(commands.record(&kernel, &[0], 3, &2), Err(CL_INVALID_WORK_GROUP_SIZE));
        let command = commands.record(&kernel, &[0], 1, &1).unwrap();
        finalize(&cl, commands.1);
        let state = || commands.ask::<u32>("clGetCommandBufferInfoKHR", commands.1, STATE)[0];
        commands.update(&[Change { command, arguments: &[setting(1, &7)], ..Change::default() }]).unwrap();
        assert_eq!((state(), commands.enqueue(None)), (FINALIZED, Err(CL_INVALID_OPERATION)));

        let mut number = 5i32;
        // SAFETY: the copies block, and each side has four bytes.
        unsafe {
            let (shared, own) = (clSVMAlloc(cl.context, 0, 4, 0), (&raw mut number).cast());
            let copy = |to, from| status(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, to, from, 4, 0, null(), null_mut()));
            copy(shared, own).unwrap();
            let (svm_arguments, infos) = (&[Setting(0, 0, shared)], &[setting(CL_KERNEL_EXEC_INFO_SVM_PTRS, &shared)]);
            commands.update(&[Change { command, svm_arguments, infos, ..Change::default() }]).unwrap();
            assert_eq!((state(), commands.enqueue(None)), (EXECUTABLE, Ok(())));
            copy(own, shared).unwrap();
            clSVMFree(cl.context, shared);
        }
        assert_eq!(number, 571);
    });
}

#[test]
fn a_refused_update_changes_nothing() {
    let cl = Cl::new();
    let ((kernel, numbers), commands) = (digit(&cl, "-cl-std=CL3.0"), Commands::new(&cl, &MUTABLE));
    let command = commands.record(&kernel, &[0], 4, &2).unwrap();
    let sized = commands.record(&kernel, &[UPDATABLE_FIELDS, GLOBAL_SIZE_FIELD, 0], 1, &1).unwrap();
    let fixed = Commands::new(&cl, &[0]);
    let foreign = fixed.record(&kernel, &[0], 1, null()).unwrap();
    let of = |command| Change { command, ..Change::default() };
    assert_eq!(commands.update(&[of(command)]), Err(CL_INVALID_OPERATION));
    [&commands, &fixed].into_iter().for_each(|commands| finalize(&cl, commands.1));
    assert_eq!(fixed.update(&[of(foreign)]), Err(CL_INVALID_OPERATION));

    for (change, code) in [
        (of(foreign), INVALID_MUTABLE_COMMAND),
        (of(kernel.0), INVALID_MUTABLE_COMMAND),
        (Change { dimensions: 2, ..of(command) }, CL_INVALID_OPERATION),
        (Change { global: Some(&3), ..of(command) }, CL_INVALID_OPERATION),
        (Change { offset: Some(&1), ..of(sized) }, CL_INVALID_OPERATION),
        (Change { arguments: &[setting(1, &2)], ..of(sized) }, CL_INVALID_OPERATION),
        (Change { local: Some(&0), ..of(command) }, CL_INVALID_WORK_GROUP_SIZE),
        (Change { offset: Some(&usize::MAX), ..of(command) }, CL_INVALID_GLOBAL_OFFSET),
        (Change { arguments: &[setting(2, &2)], ..of(command) }, CL_INVALID_ARG_INDEX),
        (Change { arguments: &[setting(1, &2u8)], ..of(command) }, CL_INVALID_ARG_SIZE),
        (Change { infos: &[setting(0, &2)], ..of(command) }, CL_INVALID_VALUE),
    ] {
        let sound =
            [Change { arguments: &[setting(1, &8)], ..of(command) }, Change { global: Some(&2), ..of(sized) }, change];
        assert_eq!(commands.update(&sound), Err(code));
    }
    commands.update(&[of(command), of(sized)]).and_then(|()| commands.enqueue(None)).unwrap();
    assert_eq!(cl.read::<i32>(&numbers), [1211, 12, 12, 12]);
}

#[test]
fn a_promise_to_add_no_groups_needs_a_local_size() {
    let cl = Cl::new();
    let (kernel, _numbers) = digit(&cl, "");
    for (of_buffer, of_command) in [(1, 0), (0, 1)] {
        let (commands, properties) =
            (Commands::new(&cl, &[BUFFER_ASSERTS, of_buffer, 0]), [COMMAND_ASSERTS, of_command, 0]);
        assert_eq!(commands.record(&kernel, &properties, 4, null()), Err(CL_INVALID_VALUE));
        commands.record(&kernel, &properties, 4, &2).unwrap();
    }
    for properties in
        [&[COMMAND_ASSERTS, 2, 0][..], &[UPDATABLE_FIELDS, 1 << 5, 0], &[UPDATABLE_FIELDS, 1, UPDATABLE_FIELDS, 1, 0]]
    {
        assert_eq!(Commands::new(&cl, &MUTABLE).record(&kernel, properties, 4, &2), Err(CL_INVALID_VALUE));
    }
}
