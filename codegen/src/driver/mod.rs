//! One request from start to end: front end, built-in library, back end.

mod lines;
mod listing;

use cruller_core::compiler::{Action, Effort, Machine, Output, Request, Response};
use cruller_core::program::{DeviceCode, Flag, KernelSignature};
use inkwell::{context::Context, module::Module};

use crate::ir::{self, ErrorCollector};
use crate::{Error, Result, builtins, dump, frontend};

/// Carries out a request in this process.
///
/// Input that is built to do so can crash LLVM or exhaust memory, which is why the driver uses a worker.
pub fn compile(request: &Request) -> Response {
    let mut response = Response::default();
    match produce(request, &mut response) {
        Ok(output) => response.output = Some(output),
        Err(error) => response.log += &error.for_log(),
    }
    response
}

fn produce(request: &Request, response: &mut Response) -> Result<Output> {
    let machine = &request.target.machine;
    if request.action == Action::Disassemble {
        let [code, ref rest @ ..] = request.inputs[..] else { return Err(Error::new("a listing needs an input")) };
        let debug_object = rest.first().map_or(&[][..], |input| input.bytes);
        return Ok(Output {
            listing: lines::annotate(&listing::of(machine, code.bytes)?, debug_object),
            ..Output::default()
        });
    }
    let context = Context::create();
    let module = frontend::read(&context, request, response)?;
    dump::module("frontend", ir::Module::of(&module));
    let mut output = Output { kernels: frontend::signatures(ir::Module::of(&module))?, ..Output::default() };
    if let Some(name) = request.effort.only_kernel() {
        output.kernels.retain(|kernel| kernel.name == name);
        let others = ir::Module::of(&module).definitions().filter(|other| other.is_kernel() && other.name() != name);
        for other in others {
            other.set_convention(ir::FUNCTION_CONVENTION);
            other.calls().into_iter().for_each(|call| call.set_call_convention(ir::FUNCTION_CONVENTION));
        }
    } else {
        output.ir = module.write_bitcode_to_memory().as_slice().to_vec();
    }
    if request.action != Action::Compile {
        if !needs_lines(request) && ir::Module::of(&module).has_debug_info() {
            ir::Module::of(&module).strip_debug_info();
        }
        frontend::close(ir::Module::of(&module), matches!(machine, Machine::Nvidia { .. }))?;
        link_builtins(&module, request)?;
        let code = generate(&module, &output.kernels, request, &mut response.log)?;
        if request.action == Action::BuildAndList {
            output.listing = lines::annotate(&listing::of(machine, &code.code)?, &code.debug_object);
        }
        dump::file("code.s", || listing::of(machine, &code.code).unwrap_or_else(|why| why.to_string()));
        output.code = Some(code);
    }
    Ok(output)
}

/// Whether the back end has a use for the debug information that the IR may have.
fn needs_lines(request: &Request) -> bool {
    request.options.has(Flag::Debug)
        || request.options.has(Flag::Explain)
        || matches!(request.effort, Effort::Checked(_))
}

/// Defines the built-ins that `module` uses, in the way that suits the request's machine.
pub fn link_builtins(module: &Module, request: &Request) -> Result<()> {
    if let Machine::Nvidia { .. } = request.target.machine {
        crate::ptx::loosen_divisions(ir::Module::of(module), &request.options);
    }
    builtins::link(module, &builtins::LibraryTarget::new(&request.target.machine, &request.options))?;
    dump::module("builtins", ir::Module::of(module));
    Ok(())
}

fn generate(module: &Module, kernels: &[KernelSignature], request: &Request, log: &mut String) -> Result<DeviceCode> {
    let errors = ErrorCollector::install(ir::Module::of(module).context());
    // All that a back end logs is remarks, which `-w` turns off as it does warnings.
    let is_quiet = request.options.has(Flag::NoWarnings) && !request.options.has(Flag::Explain);
    let log = if is_quiet { &mut String::new() } else { log };
    let code = match &request.target.machine {
        Machine::Cpu(model) => crate::cpu::compile(module, kernels, &request.options, *model, &request.effort, log),
        Machine::Gen(platform) => crate::intel::compile(module, kernels, &request.options, platform, log),
        Machine::Nvidia { sm } => crate::ptx::compile(module, kernels, &request.options, *sm, log),
        machine => Err(format!("there is no back end for {machine}").into()),
    };
    errors.take().into_iter().next().map_or(code, |error| Err(error.into()))
}
