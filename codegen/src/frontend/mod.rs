//! Turns a request's inputs, whatever their language, into one spir64 module.
//!
//! In that module kernels are `spir_kernel` functions that carry clang's `kernel_arg_*` metadata, built-ins are calls
//! to their undefined Itanium-mangled OpenCL C names, and the opaque types of OpenCL are pointers: images and pipes
//! to global memory; queues, events and reservations to private memory. A sampler is a pointer to
//! constant memory whose address is its `CLK_` bits.

mod amd;
mod check;
mod foreign;
mod idioms;
mod link;
mod mangle;
mod signature;
mod source;
mod spirv;
#[cfg(test)]
mod tests;

use cruller_core::compiler::{Input, Language, Request, Response};
use cruller_core::program::{BuildOptions, Flag};
use inkwell::targets::{TargetData, TargetTriple};
use inkwell::{context::Context, memory_buffer::MemoryBuffer, module::Module};

pub use check::close;
pub use link::KERNEL_BODY;
pub use signature::signatures;

use crate::{Error, Result, ir};

/// The layout that clang gives spir64.
const DATA_LAYOUT: &str = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1";

/// Reads and links the inputs. The log and the files that were looked for go to `response`.
pub fn read<'c>(context: &'c Context, request: &Request, response: &mut Response) -> Result<Module<'c>> {
    let modules = request.inputs.iter().map(|input| read_input(context, request, input, response));
    link::link(modules.collect::<Result<_>>()?, &mut response.log)
}

fn read_input<'c>(
    context: &'c Context,
    request: &Request,
    input: &Input,
    response: &mut Response,
) -> Result<Module<'c>> {
    let module = match input.language {
        Language::Ir => return parse_bitcode(context, input.bytes),
        Language::OpenClC => source::compile(context, request, input.bytes, response)?,
        Language::SpirV => spirv::read(context, request, input.bytes)?,
        Language::Llvm => foreign::read(context, input.bytes)?,
        Language::MachineCode => return Err(Error::new("machine code cannot be compiled")),
    };
    record_options(ir::Module::of(&module), &request.options);
    Ok(module)
}

fn parse_bitcode<'c>(context: &'c Context, bytes: &[u8]) -> Result<Module<'c>> {
    let buffer = MemoryBuffer::create_from_memory_range(bytes, "input");
    Module::parse_bitcode_from_buffer(&buffer, context)
        .map_err(|why| format!("cannot read the LLVM bitcode: {why}").into())
}

fn set_target(module: &Module) {
    module.set_triple(&TargetTriple::create("spir64"));
    module.set_data_layout(&TargetData::create(DATA_LAYOUT).get_data_layout());
}

/// The verifier's first complaint, with the instruction that it is about.
fn verify(module: &Module) -> Result<()> {
    module.verify().map_err(|report| report.to_string().lines().take(3).collect::<Vec<_>>().join("\n").into())
}

/// Keeps in each kernel the options that must outlast a link with objects that were compiled without them.
fn record_options(module: ir::Module, options: &BuildOptions) {
    for kernel in module.functions().filter(|function| function.is_kernel()) {
        if options.has(Flag::KernelArgInfo) {
            kernel.set_text_attribute(signature::ARGUMENT_INFO, "true");
        }
        if options.has(Flag::UniformWorkGroupSize) {
            kernel.set_text_attribute(signature::UNIFORM_GROUPS, "true");
        }
    }
}
