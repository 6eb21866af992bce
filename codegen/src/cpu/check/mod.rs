//! Makes checked code, which tells its host of stray accesses, of all that may race, and of barriers.
//!
//! Each pointer is followed back to its *object*, the buffer or variable that it was derived from. An access compares
//! itself with that, and calls the host only if it strays or the object is shared and written. All this is done before
//! the optimiser could drop or invent an access. [`cruller_core::check`] has the interface.

mod accesses;
mod elements;
mod hooks;
mod indices;
mod objects;
mod origins;
mod prepare;
mod variables;

pub use prepare::{kept_functions, prepare};

use crate::analysis::{KernelFacts, bottom_up};
use crate::builtins::is_built_in;
use crate::cpu::rewrite::pauses;
use crate::ir::{Builder, Function, Linkage, Module, Value};
use crate::primitive::Primitive;
use crate::{Result, passes};
use accesses::Access;
use cruller_core::program::KernelSignature;
use hooks::{Host, Texts};
use objects::{OBJECT_FIELDS, Objects};
use origins::Origins;
use rustc_hash::{FxHashMap, FxHashSet};
use variables::Variables;

/// What a function may write, with all that it calls.
#[derive(Default)]
struct Writes {
    /// Whether that is so of the object of each parameter.
    parameters: Vec<bool>,
    /// Whether it writes through a pointer of unknown origin.
    anything: bool,
}

/// Instruments a module that was [`prepare`]d and then inlined. Returns the kernels whose work-items may wait for each
/// other. Those have their pauses already, as the checks would hide their loops' nature.
pub fn instrument(module: Module, kernels: &[(Function, &KernelSignature)]) -> Result<FxHashSet<Function>> {
    prepare::release_variables(module)?;
    let mut waiting = FxHashSet::default();
    for &(kernel, _) in kernels {
        passes::structure(kernel, None)?;
        waiting.extend(pauses::insert(kernel, KernelFacts::of(kernel).has_sub_groups()).then_some(kernel));
    }
    let (variables, texts, mut writes) = (Variables::pad(module), Texts::default(), FxHashMap::default());
    for function in bottom_up(module.definitions()).into_iter().filter(|&function| !is_built_in(function)) {
        let signature = kernels.iter().find(|kernel| kernel.0 == function).map(|kernel| kernel.1);
        let function = if signature.is_some() { function } else { pass_objects(function) };
        let variables = variables.with_those_of(function);
        let (accesses, origins) = (Access::all_in(function, waiting.contains(&function)), Origins::default());
        let calls = Vec::from_iter(function.instructions().filter(|call| call.callee().is_some()));
        let own_writes = find_writes(function, &accesses, &calls, &writes, &origins);
        let host = Host::new(function, &texts);
        let objects = Objects::new(&host, &origins, &variables, signature, &own_writes);
        let indices = Vec::from_iter(calls.iter().filter_map(|&call| indices::Check::of(call, &objects)));
        for &call in &calls {
            match Primitive::called_by(call) {
                Some(Primitive::Barrier) => host.barrier(call),
                Some(Primitive::SubGroupBarrier) => host.sub_group_barrier(call),
                _ if prepare::marks_pixel(call) => host.write_pixel(call),
                _ if call.callee().is_some_and(|callee| writes.contains_key(&callee)) => objects.hand_to(call),
                _ => {}
            }
        }
        // Guards replace instructions, so all objects are found first.
        let checks = Vec::from_iter(accesses.into_iter().filter_map(|access| access.with_objects(&objects)));
        checks.into_iter().for_each(|check| check.guard(&host));
        indices.into_iter().for_each(|check| check.replace_mark(&host));
        writes.insert(function, own_writes);
    }
    module.strip_debug_info();
    passes::run(module, "function(lower-expect)", None)?;
    Ok(waiting)
}

fn find_writes(
    function: Function,
    accesses: &[Access],
    calls: &[Value],
    callees: &FxHashMap<Function, Writes>,
    origins: &Origins,
) -> Writes {
    let mut written = Vec::from_iter(accesses.iter().filter_map(Access::written_address));
    let mut anything = false;
    for (call, callee) in calls.iter().filter_map(|call| Some((call, callees.get(&call.callee()?)?))) {
        written.extend(call.arguments().zip(&callee.parameters).filter(|pair| *pair.1).map(|pair| pair.0));
        anything |= callee.anything;
    }
    let roots = FxHashSet::from_iter(written.into_iter().flat_map(|address| origins.roots(address)));
    anything |= roots.iter().copied().any(origins::must_be_looked_up);
    Writes { parameters: function.parameters().map(|parameter| roots.contains(&parameter)).collect(), anything }
}

/// Gives a function further parameters for the object of each pointer that it takes. Its calls pass zeros for now.
fn pass_objects(callee: Function) -> Function {
    let long = callee.module().context().int(64);
    let added = OBJECT_FIELDS * callee.parameters().filter(|parameter| parameter.ty().is_pointer()).count();
    let types = Vec::from_iter(callee.parameters().map(Value::ty).chain(vec![long; added]));
    let wider = callee.module().add_function(&callee.name(), callee.ty().return_type().function(&types));
    wider.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    wider.take_body_of(callee);
    callee.parameters().zip(wider.parameters()).for_each(|(old, new)| old.replace_uses_with(new));
    for call in callee.calls() {
        let arguments = Vec::from_iter(call.arguments().chain(vec![long.zero(); added]));
        call.replace(Builder::before(call).call(wider, &arguments));
    }
    callee.erase();
    wider
}
