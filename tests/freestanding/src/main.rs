//! Runs a Cruller binary with `cruller-core` alone: no standard library, no libc, no compiler.
//!
//! Usage: `freestanding-loader [HEAP_BYTES] < BINARY`, where the binary was built from `kernel.cl`. All that it asks of
//! its surroundings is in [`system`], which is the part to replace in firmware or in a sandbox. For a Gen binary it
//! emits the batch that runs the kernel: see [`intel`].

#![no_std]
#![no_main]

extern crate alloc;

mod intel;
mod runtime;
mod system;

use alloc::vec::Vec;
use core::fmt::Write;

use cruller_core::abi::Launch;
use cruller_core::compiler::{Cpu, Machine};
use cruller_core::load::{Loaded, SerialCpu, load};
use cruller_core::program::{ArgumentBlock, Build, Executable, Failure, Value};
use cruller_core::{Dispatch, Error, format};

use system::{Console, PageAllocator};

const ITEMS: usize = 60;
const GROUP: usize = 20;
const SCALE: i32 = 10;
/// For the arguments, local memory and private variables of a launch.
const WORKING_MEMORY: usize = 16 << 10;

const EXIT_FAILURE: u8 = 1;
const EXIT_OUT_OF_HEAP: u8 = 3;

fn main() -> u8 {
    let outcome = run();
    let (message, status): (&dyn core::fmt::Display, _) = match &outcome {
        Ok(message) => (message, 0),
        Err(error @ Error::OutOfMemory) => (error, EXIT_OUT_OF_HEAP),
        Err(error) => (error, EXIT_FAILURE),
    };
    let _ = writeln!(Console, "{message}");
    status
}

fn run() -> Result<&'static str, Error> {
    let file = read_input()?;
    let machine = match format::read(&file)?.natives.first().map(|native| native.machine) {
        Some(gpu @ Machine::Gen(_)) => gpu,
        _ => Machine::Cpu(Cpu::host()),
    };
    let build = Build::adopt(&file, &machine);
    if matches!(build.result, Err(Failure::OutOfMemory)) {
        return Err(Error::OutOfMemory);
    }
    let _ = Console.write_str(&build.log);
    let executable = build.executable().ok_or(Error::Unsupported("the binary has no code for this processor"))?;
    let mut data: [i32; ITEMS] = core::array::from_fn(|item| item as i32);
    if let Machine::Gen(platform) = machine {
        return intel::emit(executable, platform, data.map(i32::to_le_bytes).as_flattened()).map(|()| "");
    }

    let program = load(executable.code(), &PageAllocator)?;
    let mut memory = [0; WORKING_MEMORY];
    // SAFETY: the binary is trusted as a shared library would be, and the program and the data outlive the call.
    let run = |dispatch: &Dispatch<'_>| unsafe { SerialCpu::run(dispatch, &mut memory) };
    launch(executable, &program, data.as_mut_ptr().expose_provenance() as u64, run)?;
    let expected = |item: usize| {
        let mirrored = item / GROUP * GROUP + GROUP - 1 - item % GROUP;
        mirrored as i32 * SCALE + [2, 3, 5, 7][item % 4] + 2000
    };
    let is_right = data == core::array::from_fn(expected);
    is_right.then_some("the kernel's results are right").ok_or(Error::Device("the kernel's results are wrong"))
}

/// Runs the kernel on the items at `data`, an address of the device.
fn launch<M>(
    executable: &Executable,
    program: &Loaded<M>,
    data: u64,
    run: impl FnOnce(&Dispatch<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let found = executable.find("mirror").and_then(|index| executable.kernel(index));
    let (signature, kernel) = found.ok_or(Error::Unsupported("the binary has no kernel `mirror`"))?;
    let values =
        [Value::Address(data), Value::Local(size_of::<[i32; GROUP]>() as u64), Value::Bytes(&SCALE.to_le_bytes())];
    let arguments = ArgumentBlock::pack(signature, kernel, values)?;
    let launch = Launch::new(signature, kernel, &[ITEMS], Some(&[GROUP]))?;
    let dispatch = Dispatch {
        kernel,
        entry: program.entry(kernel),
        arguments: arguments.bytes(),
        launch: &launch,
        local_memory_size: arguments.local_memory_size(),
    };
    run(&dispatch)
}

fn read_input() -> Result<Vec<u8>, Error> {
    let (mut file, mut chunk) = (Vec::new(), [0; 4096]);
    loop {
        let read = system::read_input(&mut chunk)?;
        if read.is_empty() {
            return Ok(file);
        }
        file.try_reserve_exact(read.len())?;
        file.extend_from_slice(read);
    }
}
