//! The host's processor as an OpenCL device.

mod aligned;
pub mod check;
mod code_space;
mod debugger;
mod describe;
mod enqueue;
pub mod fitting;
mod host_copy;
mod launch;
mod load;
mod perf;
mod pool;
mod share;
mod workspace;

use std::sync::{Arc, LazyLock};

pub use aligned::AlignedBytes;
use cruller_core::{
    compiler::{self, Machine, Target},
    program::{DeviceCode, KernelSignature},
};
pub use describe::memory_size;
pub use host_copy::{copy, fill};
pub use load::Placement;
use opencl_sys::{CL_DEVICE_TYPE_CPU, CL_INVALID_OPERATION, cl_device_type};
pub use pool::help_stalled_launches;
pub(super) use workspace::Workspace;
pub use workspace::has_stack_for_kernels;

use super::{Allocation, AllocationRequest, Backend, Capabilities, Dispatch, LoadedProgram, Stream};
use crate::{
    error::{Result, fail},
    log::log,
    os::processors,
};

const MAX_THREADS: usize = 1024;

/// `CRULLER_THREADS`, or what the affinity mask and the cgroup quota allow.
pub fn thread_count() -> usize {
    static COUNT: LazyLock<usize> = LazyLock::new(|| {
        let setting = std::env::var("CRULLER_THREADS").ok().filter(|setting| !setting.is_empty());
        let wanted =
            setting.as_ref().and_then(|text| text.trim().parse().ok()).filter(|n| (1..=MAX_THREADS).contains(n));
        if let (Some(setting), None) = (&setting, wanted) {
            log!("CRULLER_THREADS={setting} is ignored: it takes a number from 1 to {MAX_THREADS}");
        }
        wanted.unwrap_or_else(|| processors::count().min(MAX_THREADS))
    });
    *COUNT
}

static DESCRIPTION: LazyLock<(Capabilities, Target)> = LazyLock::new(|| {
    let processor = compiler::Cpu::host();
    let capabilities = describe::capabilities(processor);
    let target = capabilities.target(Machine::Cpu(processor));
    (capabilities, target)
});

/// What the compiler builds for on `processor`.
pub fn target(processor: compiler::Cpu) -> Target {
    describe::capabilities(processor).target(Machine::Cpu(processor))
}

pub struct Cpu;

impl Backend for Cpu {
    fn device_type(&self) -> cl_device_type {
        CL_DEVICE_TYPE_CPU
    }

    fn capabilities(&self) -> &Capabilities {
        &DESCRIPTION.0
    }

    fn target(&self) -> &Target {
        &DESCRIPTION.1
    }

    fn clock_frequency(&self) -> u32 {
        describe::clock_frequency().unwrap_or(0)
    }

    fn uses_host_memory(&self) -> bool {
        true
    }

    fn allocate(&self, _request: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
        fail(CL_INVALID_OPERATION, "the CPU has no memory of its own")
    }

    fn load(&self, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
        load::load(code, signatures, self.capabilities().max_group_size)
    }

    fn open_stream(&self, compute_units: u32) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream { threads: compute_units as usize }))
    }
}

/// Runs each kernel to its end at once, on the calling thread and the pool.
struct CpuStream {
    threads: usize,
}

impl Stream for CpuStream {
    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let run = |dispatch: &Dispatch<'_>| launch::run_rest(dispatch, launch::NO_GROUPS, &DESCRIPTION.0, self.threads);
        if dispatch.kernel.code.enqueues {
            enqueue::run(dispatch, &DESCRIPTION.0, self.threads, &run)
        } else if let Some(fitter) = &dispatch.kernel.fitter {
            fitter.run(dispatch, &DESCRIPTION.0, self.threads)
        } else {
            run(dispatch)
        }
    }

    fn finish(&mut self, _marks: &mut Vec<u64>) -> Result<()> {
        Ok(())
    }
}
