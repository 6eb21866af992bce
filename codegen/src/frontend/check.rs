//! What must hold of a whole program before a back end sees it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::link::source_name;
use crate::Result;
use crate::ir::{Function, Linkage, Module, Value};

/// Drops the functions that no kernel needs, and refuses what the device cannot run.
pub fn close(module: Module, takes_assembly: bool) -> Result<()> {
    super::idioms::translate(module)?;
    let callees = needed_functions(module, takes_assembly)?;
    let unneeded: Vec<_> = module.functions().filter(|function| !callees.contains_key(function)).collect();
    for function in &unneeded {
        function.as_value().replace_uses_with(function.as_value().ty().poison());
    }
    unneeded.into_iter().for_each(Function::erase);
    for function in module.functions().filter(|function| !function.is_declaration()) {
        let linkage = if function.is_kernel() { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage };
        function.as_value().set_linkage(linkage);
    }
    refuse_undefined_variables(module)?;
    refuse_recursion(module, &callees)
}

/// Each function that a kernel or a variable refers to, however indirectly, with the functions that it calls.
fn needed_functions(module: Module, takes_assembly: bool) -> Result<FxHashMap<Function, Vec<Function>>> {
    let kernels = module.functions().filter(|function| function.is_kernel() && !function.is_declaration());
    let mut pending: Vec<Value> =
        kernels.map(Function::as_value).chain(module.variables().filter_map(Value::initializer)).collect();
    let mut seen = FxHashSet::default();
    let mut callees = FxHashMap::default();
    while let Some(constant) = pending.pop() {
        if !seen.insert(constant) {
            continue;
        }
        let Some(function) = constant.as_function() else {
            pending.extend(constant.operands());
            continue;
        };
        let called: &mut Vec<_> = callees.entry(function).or_default();
        for instruction in function.instructions() {
            pending.extend(instruction.operands().filter(|operand| operand.is_constant() && !operand.ty().is_int()));
            called.extend(instruction.callee());
            if !takes_assembly && instruction.called_assembly().is_some() {
                let name = source_name(function.as_value());
                return Err(format!("'{name}' contains inline assembly, which this device does not support").into());
            }
        }
    }
    Ok(callees)
}

fn refuse_undefined_variables(module: Module) -> Result<()> {
    let mut missing = Vec::new();
    for variable in module.variables().filter(|variable| variable.is_declaration()) {
        if variable.is_used() {
            missing.push(format!("undefined symbol '{}': the variable is declared but never defined", variable.name()));
        } else {
            variable.erase_variable();
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(missing.join("\nerror: ").into()) }
}

/// A depth-first search on a stack of its own, as a chain of calls may be very long.
fn refuse_recursion(module: Module, callees: &FxHashMap<Function, Vec<Function>>) -> Result<()> {
    let mut is_finished = FxHashMap::default();
    for root in module.functions() {
        if is_finished.contains_key(&root) {
            continue;
        }
        is_finished.insert(root, false);
        let mut path = vec![(root, callees[&root].iter())];
        while let Some((function, remaining)) = path.last_mut() {
            let Some(&callee) = remaining.next() else {
                is_finished.insert(*function, true);
                path.pop();
                continue;
            };
            match is_finished.get(&callee) {
                Some(true) => {}
                Some(false) => {
                    let cycle = path.iter().map(|step| step.0).skip_while(|&step| step != callee).chain([callee]);
                    let names: Vec<_> = cycle.map(|step| source_name(step.as_value())).collect();
                    return Err(format!("OpenCL does not allow recursion: {}", names.join(" calls ")).into());
                }
                None => {
                    is_finished.insert(callee, false);
                    path.push((callee, callees[&callee].iter()));
                }
            }
        }
    }
    Ok(())
}
