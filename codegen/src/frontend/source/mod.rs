//! OpenCL C, through clang.

mod arguments;
mod files;
mod text;

use cruller_core::compiler::{Request, Response};
use inkwell::{context::Context, module::Module};

use super::link::{KERNEL_BODY, convert};
use crate::ir::{self, Builder, Linkage, Opcode};
use crate::{Error, Result, dump, glue};
use files::{Files, LONG_ATOMICS};

/// Compiles one translation unit. Clang's diagnostics go to the response's log.
pub fn compile<'c>(
    context: &'c Context,
    request: &Request,
    source: &[u8],
    response: &mut Response,
) -> Result<Module<'c>> {
    let source = text::tidy(source);
    dump::file("source.cl", || &source);
    let extensions = arguments::extension_header(&request.target);
    let run_clang = |long_atomics| -> Result<_> {
        let arguments = arguments::for_clang(request, &source, long_atomics)?;
        let mut files = Files::new(&extensions, &request.headers);
        Ok((glue::compile_source(context, &arguments, arguments::source_name(request), &source, &mut files), files))
    };
    let (mut module, mut files) = run_clang(arguments::wants_long_atomics(request, &source))?;
    // A program may have given those names a meaning of its own.
    if module.is_none() && files.blames(LONG_ATOMICS) {
        (module, files) = run_clang(false)?;
    }
    response.volatile |= text::names_the_time(&source)
        || request.options.directives.iter().any(|(_, operand)| text::names_the_time(operand));
    files.report(response);

    let module = module.ok_or_else(Error::already_logged)?;
    if ir::Module::of(&module).variable("llvm.global_ctors").is_some() {
        return Err(Error::new("a program-scope variable needs a constructor to run, which is not supported"));
    }
    saturate_only_constants(ir::Module::of(&module));
    fold_samplers(ir::Module::of(&module));
    keep_inline_definitions(ir::Module::of(&module));
    let is_kernel_body = |function: &ir::Function| function.as_value().name().starts_with(KERNEL_BODY);
    ir::Module::of(&module).functions().filter(is_kernel_body).for_each(ir::Function::use_source_name_in_debug_info);
    Ok(module)
}

/// Clang was told to saturate conversions to integers, so that `int best = INFINITY` means what it does on a GPU. While a
/// kernel runs, that would cost a CPU too much.
fn saturate_only_constants(module: ir::Module) {
    for function in module.functions() {
        let opcode = match function.intrinsic_name().as_deref() {
            Some("llvm.fptosi.sat") => Opcode::LLVMFPToSI,
            Some("llvm.fptoui.sat") => Opcode::LLVMFPToUI,
            _ => continue,
        };
        for call in function.calls().into_iter().filter(|call| !call.operand(0).is_constant()) {
            call.replace(Builder::before(call).cast(opcode, call.operand(0), call.ty()));
        }
    }
}

/// Turns the calls that stand for constant samplers into the constants.
pub fn fold_samplers(module: ir::Module) {
    for call in module.function("__translate_sampler_initializer").iter().flat_map(|function| function.calls()) {
        if let Some(sampler) = call.arguments().next().and_then(|bits| convert(&Builder::before(call), bits, call.ty()))
        {
            call.replace(sampler);
        }
    }
}

/// By C99's rules a plain `inline` function needs a second definition elsewhere, which no application gives it.
pub fn keep_inline_definitions(module: ir::Module) {
    for function in module.functions().map(ir::Function::as_value) {
        if function.linkage() == Linkage::LLVMAvailableExternallyLinkage {
            function.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
}
