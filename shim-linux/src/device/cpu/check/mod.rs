//! `CRULLER_CHECK`: runs each launch in checked code, and reports its faults.
//!
//! That code is made from a program's IR at a kernel's first launch, and lives only here: the program's binary and the
//! cache hold the usual code.

mod group;
mod history;
mod hooks;
mod objects;
mod order;
mod report;

use std::sync::{Arc, OnceLock};

use cruller_core::{
    compiler::{Effort, digest},
    program::{Build, Builder, Segment},
};
pub use objects::{Memories, Span};

use super::{Cpu, enqueue};
use crate::{
    compiler::CachingCompiler,
    device::{Backend, Dispatch, LoadedProgram},
    error::Result,
    log::warn,
};

/// The checked code of one program.
pub struct Checker {
    build: Arc<Build>,
    /// Tells this program from others with the same lines, however often it is built.
    identity: u128,
    /// Its OpenCL C, if that is at hand.
    source: Vec<u8>,
    /// Whether its kernels share variables or blocks, and so are compiled together.
    is_indivisible: bool,
    /// For each kernel, or only the first for all. `None` if it could not be made.
    programs: Vec<OnceLock<Option<Arc<LoadedProgram>>>>,
}

/// Gives a checker to each kernel of `program`, which is on the CPU.
pub fn enable(program: &mut LoadedProgram, build: &Arc<Build>, source: &[u8]) {
    let (Some(binary), Some(executable)) = (build.binary(), build.executable()) else { return };
    let checker = Arc::new(Checker {
        build: build.clone(),
        identity: digest(&binary.bytes),
        source: source.to_vec(),
        is_indivisible: executable.code().size(Segment::Variables) > 0
            || executable.signatures().iter().any(|kernel| kernel.is_block),
        programs: program.kernels.iter().map(|_| OnceLock::new()).collect(),
    });
    program.kernels.iter_mut().for_each(|kernel| kernel.checker = Some(checker.clone()));
}

impl Checker {
    /// Returns `None` if the kernel cannot be checked, and so has not run.
    pub fn run(&self, dispatch: &Dispatch<'_>, memories: &Memories<'_>, threads: usize) -> Option<Result<()>> {
        let name = &dispatch.kernel.signature.name;
        let program = self.program_with(name)?;
        let kernel = program.kernels.iter().find(|kernel| kernel.signature.name == *name)?;
        let (root, limits) = (&Dispatch { program, kernel, ..*dispatch }, Cpu.capabilities());
        let buffers = objects::Buffers::new(&kernel.signature, dispatch.arguments, memories);
        let run = |dispatch: &Dispatch<'_>| hooks::run(self, dispatch, &buffers, limits, threads);
        Some(if kernel.code.enqueues { enqueue::run(root, limits, threads, &run) } else { run(root) })
    }

    fn program_with(&self, kernel: &str) -> Option<&Arc<LoadedProgram>> {
        let index = if self.is_indivisible { 0 } else { self.build.executable()?.find(kernel)? };
        let make = || {
            let program = self.compile((!self.is_indivisible).then_some(kernel));
            let subject = if self.is_indivisible { "the program of kernel" } else { "kernel" };
            program.inspect_err(|why| warn(format_args!("{subject} `{kernel}` runs unchecked: {}", why.reason))).ok()
        };
        self.programs.get(index)?.get_or_init(make).as_ref()
    }

    fn compile(&self, kernel: Option<&str>) -> Result<Arc<LoadedProgram>> {
        let (Some(binary), Some(executable)) = (self.build.binary(), self.build.executable()) else {
            return Err(cruller_core::Error::Unsupported("it has no executable").into());
        };
        let builder = Builder { compiler: &CachingCompiler, target: Cpu.target(), working_directory: &[] };
        let code = builder.improve(&binary.bytes, Effort::Checked(kernel.map(String::from)))?;
        Cpu.load(&code, executable.signatures()).map(Arc::new)
    }
}
