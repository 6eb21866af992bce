//! A bound on the stack that each kernel takes. LLVM's C interface tells the size of a frame only in a warning.

use cruller_core::program::{DeviceData, KernelCode};
use rustc_hash::FxHashMap;

use crate::{Result, ir};

/// What LLVM's figure may leave out: the return address, the frame pointer and the 128 bytes of the red zone.
const UNCOUNTED: u64 = 144;
/// Ample for the leaf functions of `half.ll`.
const SUPPORT: u64 = 512;

/// Calls `generate`, which makes the machine code of `module`, and notes the bound of each of `kernels`.
pub fn measure<T>(module: ir::Module, kernels: &mut [KernelCode], generate: impl FnOnce() -> Result<T>) -> Result<T> {
    module.definitions().for_each(|function| function.set_text_attribute("warn-stack-size", "0"));
    let collector = ir::ErrorCollector::install(module.context());
    let (generated, warnings) = (generate(), collector.take_warnings());
    // Aligning a frame wastes less than its size.
    let frames = warnings.iter().filter_map(|text| frame(text)).map(|(name, size)| (name, 2 * size));
    let by_name: FxHashMap<_, _> = frames.clone().collect();
    let own = Vec::from_iter(kernels.iter().map(|kernel| by_name.get(kernel.name.as_str()).copied().unwrap_or(0)));
    // Nothing calls a kernel's entry, and nothing recurses, so each other function is on the stack at most once.
    let others = frames.map(|frame| frame.1).sum::<u64>() - own.iter().sum::<u64>();
    let functions = 1 + module.definitions().count().saturating_sub(kernels.len()) as u64;
    let shared = others + functions * UNCOUNTED + SUPPORT;
    for (kernel, own) in kernels.iter_mut().zip(own) {
        if let DeviceData::Cpu(data) = &mut kernel.device_data {
            data.stack_size = (own + shared).try_into().ok();
        }
    }
    collector.take().into_iter().next().map_or(generated, |error| Err(error.into()))
}

/// The name and the size in "stack frame size (24) exceeds limit (0) in function 'f'".
fn frame(warning: &str) -> Option<(&str, u64)> {
    let (size, rest) = warning.split_once("stack frame size (")?.1.split_once(')')?;
    Some((rest.split_once('\'')?.1.strip_suffix('\'')?, size.parse().ok()?))
}
