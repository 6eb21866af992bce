//! Keeps, through tidying and inlining, what the checks must know of the source.

use super::accesses::Access;
use super::indices;
use super::variables::{first_after_variables, holds_pointers};
use crate::Result;
use crate::analysis::bottom_up;
use crate::builtins::is_built_in;
use crate::ir::{Builder, Function, Module, Opcode, Value, space};
use crate::passes::{self, CallGraph, Place};
use rustc_hash::FxHashSet;

/// A call of this keeps a variable in memory. LLVM drops stray accesses to one that it moves to registers.
const PIN: &str = "cpu.check.pin";
/// A call of this comes before each write to an image.
const PIXEL: &str = "cpu.check.pixel";
/// The metadata of a pointer that a built-in made for itself, and the start of the name of its variables.
const LIBRARY: &str = "cruller.library";
/// The metadata of the accesses of an asynchronous copy.
const COPY: &str = "cruller.copy";

pub fn prepare(module: Module) {
    for function in module.definitions().collect::<Vec<_>>() {
        // LLVM then makes no load that the source does not.
        function.add_attribute("sanitize_thread", 0);
        if is_built_in(function) {
            mark_built_in(function);
        } else {
            indices::mark_all(function);
            pin_variables(function);
        }
        if is_built_in(function) && function.name().contains("write_pixel") {
            function.calls().into_iter().for_each(mark_pixel);
        }
    }
    // Or a read beyond the end of a table would be folded.
    let tables = module.variables().filter(|variable| variable.variable_type().is_array() && !is_of_library(*variable));
    tables.filter(|table| !table.is_declaration()).for_each(Value::set_externally_initialized);
}

fn mark_built_in(function: Function) {
    let (module, is_copy) = (function.module(), function.name().contains("copy_as_group"));
    let mark = Some(module.context().bool(true).in_node());
    for instruction in function.instructions() {
        if instruction.ty().is_pointer() && (instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMIntToPtr)) {
            instruction.set_metadata(LIBRARY, mark);
        } else if is_copy && instruction.address().is_some() {
            instruction.set_metadata(COPY, mark);
        }
        let bases = instruction.operands().map(|operand| Place::of(module, operand).base);
        for variable in bases.filter(|base| base.is_variable() && !is_of_library(*base)) {
            variable.set_name(&format!("{LIBRARY}.{}", variable.name()));
        }
    }
}

/// Whether a pointer or a variable is a built-in's own, and so needs no checks.
pub fn is_of_library(root: Value) -> bool {
    if root.is_instruction() { root.metadata(LIBRARY).is_some() } else { root.name().starts_with(LIBRARY) }
}

pub fn is_part_of_copy(access: Value) -> bool {
    access.metadata(COPY).is_some()
}

/// `call` takes the image, its dimensions, whether it is an array, the position and the colour.
fn mark_pixel(call: Value) {
    let builder = Builder::before(call);
    let long = builder.context.int(64);
    let position = (0..3).map(|axis| builder.extract(call.operand(3), axis));
    let numbers = [call.operand(1), call.operand(2)].into_iter().chain(position);
    let mut words = vec![builder.reinterpret(call.operand(0), long)];
    words.extend(numbers.map(|number| builder.resize(number, long, true)));
    builder.call(builder.module.declare(PIXEL, builder.context.void().function(&vec![long; words.len()])), &words);
}

pub fn marks_pixel(call: Value) -> bool {
    call.callee().is_some_and(|callee| callee.name() == PIXEL)
}

/// A variable that holds pointers stays free, as they are followed better in registers.
fn pin_variables(function: Function) {
    let variables = function.instructions().filter(|variable| variable.is(Opcode::LLVMAlloca));
    for variable in variables.filter(|variable| !holds_pointers(variable.allocated_type())).collect::<Vec<_>>() {
        let is_whole = |user: Value| {
            (user.address() == Some(variable) && user.data_type() == variable.allocated_type())
                || user.intrinsic().is_some_and(|name| name.starts_with("llvm.lifetime"))
        };
        if !variable.users().all(is_whole) {
            let builder = Builder::before(first_after_variables(variable));
            let pin = builder.module.declare(PIN, builder.context.void().function(&[variable.ty()]));
            builder.call(pin, &[variable]);
        }
    }
}

/// Moves variables to registers, except where that would lose a stray access or cut up the copy of a structure.
pub fn release_variables(module: Module) -> Result<()> {
    const TIDY: &str = "function(sroa,early-cse,instsimplify,simplifycfg,dce)";
    let pins = |wanted: &dyn Fn(Value) -> bool| {
        let calls = module.function(PIN).map(Function::calls).unwrap_or_default();
        calls.into_iter().filter(|pin| wanted(pin.operand(0))).for_each(Value::erase);
    };
    passes::run(module, TIDY, None)?;
    let accesses = module.definitions().flat_map(|function| Access::all_in(function, false));
    let needed = FxHashSet::from_iter(accesses.flat_map(|access| access.variables_needed_in_memory()));
    pins(&|variable| !needed.contains(&variable));
    passes::run(module, TIDY, None)?;
    pins(&|_| true);
    module.definitions().for_each(passes::remove_hints);
    Ok(())
}

/// The functions that stay calls. A built-in that stays is not checked, so it must not use the program's pointers.
pub fn kept_functions(module: Module, graph: &CallGraph) -> FxHashSet<Function> {
    let is_of_pixels = |function: &Function| {
        let name = function.name();
        is_built_in(*function) && ["read_pixel", "sample_pixel", "write_pixel"].iter().any(|part| name.contains(part))
    };
    let loaders = if graph.is_small_when_inlined() { loaders_of_pointers(module) } else { FxHashSet::default() };
    let can_stay = |function: &Function| {
        let takes_pointers = function.parameters().any(|parameter| parameter.ty().is_pointer());
        !(function.ty().return_type().is_pointer()
            || loaders.contains(function)
            || (takes_pointers && is_built_in(*function)))
    };
    graph.kept_for_size().into_iter().filter(can_stay).chain(module.definitions().filter(is_of_pixels)).collect()
}

/// The functions that may load a pointer to a caller's variable, which only that caller knows the bounds of.
fn loaders_of_pointers(module: Module) -> FxHashSet<Function> {
    let mut loaders = FxHashSet::default();
    for function in bottom_up(module.definitions()).into_iter().filter(|&function| !is_built_in(function)) {
        let loads_one = |it: Value| {
            let is_pointer = it.is(Opcode::LLVMLoad) && it.ty().is_pointer();
            (is_pointer && [space::PRIVATE, space::LOCAL, space::GENERIC].contains(&it.ty().address_space()))
                || it.defined_callee().is_some_and(|callee| loaders.contains(&callee))
        };
        if function.instructions().any(loads_one) {
            loaders.insert(function);
        }
    }
    loaders
}
