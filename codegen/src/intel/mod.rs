//! The back end for Intel's Gen8, Gen9, Gen11 and Gen12LP GPUs. `docs/gen-compiler.md` describes it.

mod assemble;
mod debug;
mod expand;
mod flow;
mod isa;
mod legalize;
mod machine;
mod pipeline;
mod regalloc;
mod scoreboard;
mod select;
mod ssa;
mod width;

pub use isa::disassemble;
pub use pipeline::passes;

use crate::{Result, passes};
use cruller_core::intel::Platform;
use cruller_core::program::{BuildOptions, DeviceCode, Flag, KernelSignature};
use pipeline::Build;

pub fn compile(
    module: &inkwell::module::Module,
    signatures: &[KernelSignature],
    options: &BuildOptions,
    platform: &'static Platform,
    log: &mut String,
) -> Result<DeviceCode> {
    let optimise = !options.has(Flag::OptDisable);
    let preparation = passes::Preparation::for_gpu(optimise);
    let (kernels, locations, remarks, code) = Default::default();
    let mut build = Build { module, signatures, options, platform, preparation, kernels, locations, remarks, code };
    *log += &crate::pipeline::run(&passes(), &mut build, optimise)?;
    Ok(build.code)
}
