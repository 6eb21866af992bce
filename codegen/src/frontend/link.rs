//! Joins translation units.

use inkwell::module::Module;
use rustc_hash::FxHashSet;

use super::mangle::unmangled;
use crate::ir::{self, Builder, Function, Linkage, Opcode, Type, Value};
use crate::{Error, Result};

/// Clang puts a kernel's body in a function with this prefix, and has other kernels call that.
pub const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

/// Links `modules` into one, leaving undefined symbols open.
pub fn link<'c>(modules: Vec<Module<'c>>, log: &mut String) -> Result<Module<'c>> {
    if modules.len() > 1 {
        refuse_duplicates(&modules)?;
    }
    let mut modules = modules.into_iter();
    let linked = modules.next().ok_or_else(|| Error::new("there is nothing to compile"))?;
    let module = ir::Module::of(&linked);
    modules.try_for_each(|other| module.absorb(other)).map_err(|why| format!("cannot link: {why}"))?;
    call_bodiless_kernels_directly(module);
    separate_called_kernels(module);
    for function in module.functions().filter(|function| !function.is_intrinsic()) {
        reconcile_calls(function, log)?;
    }
    Ok(linked)
}

/// A symbol's name as the source spells it.
pub fn source_name(symbol: Value) -> String {
    let name = symbol.name();
    unmangled(&name).or(name.strip_prefix(KERNEL_BODY)).unwrap_or(&name).to_owned()
}

fn refuse_duplicates(modules: &[Module]) -> Result<()> {
    let mut defined = FxHashSet::default();
    let mut duplicates = Vec::new();
    for module in modules.iter().map(ir::Module::of) {
        let symbols = module.functions().map(Function::as_value).chain(module.variables());
        for symbol in symbols.filter(|symbol| symbol.linkage() == Linkage::LLVMExternalLinkage) {
            if !symbol.is_declaration() && !defined.insert(symbol.name()) {
                duplicates.push(format!("duplicate symbol '{}': it is defined more than once", source_name(symbol)));
            }
        }
    }
    duplicates.sort();
    duplicates.dedup();
    if duplicates.is_empty() { Ok(()) } else { Err(duplicates.join("\nerror: ").into()) }
}

/// A kernel from SPIR-V or older bitcode has no separate body for OpenCL C to call.
fn call_bodiless_kernels_directly(module: ir::Module) {
    for body in module.functions().filter(|function| function.is_declaration()) {
        let kernel = body.name().strip_prefix(KERNEL_BODY).and_then(|name| module.function(name));
        if let Some(kernel) = kernel.filter(|kernel| !kernel.is_declaration()) {
            body.as_value().replace_uses_with(kernel.as_value());
            body.erase();
        }
    }
}

/// LLVM no longer allows a call to a kernel.
pub fn separate_called_kernels(module: ir::Module) {
    let called = module.functions().filter(|function| function.is_kernel() && !function.calls().is_empty());
    for kernel in called.collect::<Vec<_>>() {
        let calls = kernel.calls();
        if !kernel.is_declaration() {
            wrap_kernel(kernel, &kernel.parameters().map(Value::ty).collect::<Vec<_>>());
        }
        kernel.set_convention(ir::FUNCTION_CONVENTION);
        calls.iter().for_each(|call| call.set_call_convention(ir::FUNCTION_CONVENTION));
    }
}

/// Makes `body` an internal function, and puts in its place a kernel that converts `parameters` and calls it.
pub fn wrap_kernel(body: Function, parameters: &[Type]) {
    let (module, name) = (body.module(), body.name());
    body.as_value().set_name(&format!("{name}.body"));
    let kernel = module.add_function(&name, module.context().void().function(parameters));
    kernel.copy_interface_of(body);
    body.set_convention(ir::FUNCTION_CONVENTION);
    body.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    // A block's address stands for its kernel.
    let calls = body.calls();
    body.as_value().replace_uses_with(kernel.as_value());
    calls.iter().for_each(|call| call.set_operand(call.operand_count() - 1, body.as_value()));

    let builder = Builder::at_end(kernel.append_block());
    let pairs = kernel.parameters().zip(body.parameters());
    let arguments: Vec<Value> = pairs.map(|(value, to)| convert(&builder, value, to.ty()).unwrap_or(value)).collect();
    builder.call(body, &arguments);
    builder.ret(None);
}

/// Makes each call agree with the definition, as inlining needs. A 32-bit object has a narrower `size_t` than ours.
fn reconcile_calls(function: Function, log: &mut String) -> Result<()> {
    if !function.is_kernel() {
        function.set_convention(ir::FUNCTION_CONVENTION);
    }
    let (matching, mismatched): (Vec<_>, Vec<_>) =
        function.calls().into_iter().partition(|call| call.called_type() == function.ty());
    matching.iter().for_each(|call| call.set_call_convention(function.convention()));
    if !mismatched.is_empty() {
        let conflict =
            format!("'{}' is declared with other types than it is defined with", source_name(function.as_value()));
        mismatched.into_iter().try_for_each(|call| redirect_call(call, function)).ok_or_else(|| conflict.clone())?;
        *log += &format!("warning: {conflict}\n");
    }
    Ok(())
}

/// Replaces `call` by one of `callee`, converting integers and pointers. `None` if the types differ by more than that.
fn redirect_call(call: Value, callee: Function) -> Option<()> {
    if call.arguments().count() != callee.parameters().count() {
        return None;
    }
    let builder = Builder::before(call);
    let converted = call.arguments().zip(callee.parameters()).map(|(value, to)| convert(&builder, value, to.ty()));
    let result = builder.call(callee, &converted.collect::<Option<Vec<_>>>()?);
    if call.is_used() {
        call.replace_uses_with(convert(&builder, result, call.ty())?);
    }
    call.erase();
    Some(())
}

/// Converts between integers and pointers of any size or address space, extending with zeros.
pub fn convert(builder: &Builder, value: Value, to: Type) -> Option<Value> {
    Some(match (value.ty(), to) {
        (from, to) if from == to => value,
        (from, to) if from.is_int() && to.is_int() => builder.resize(value, to, false),
        (from, to) if from.is_int() && to.is_pointer() => builder.cast(Opcode::LLVMIntToPtr, value, to),
        (from, to) if from.is_pointer() && to.is_int() => builder.cast(Opcode::LLVMPtrToInt, value, to),
        (from, to) if from.is_pointer() && to.is_pointer() => builder.reinterpret(value, to),
        _ => return None,
    })
}
