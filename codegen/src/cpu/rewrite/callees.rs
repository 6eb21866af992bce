//! Makes plain functions of those that stay calls, so that the passes that follow need not look into them.

use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Linkage, Value};

/// Hands `callee` its ids and other inputs as further arguments, which its callers then read. Returns its replacement.
///
/// That has none of the attributes that told the optimiser about its pointers, which may be offsets by now.
pub fn pass_inputs(callee: Function) -> Function {
    let reads: Vec<Value> = callee.instructions().filter(|&call| Input::of(call).is_some()).collect();
    let mut distinct: Vec<Value> = Vec::new();
    let mut place_of = |read: Value| {
        distinct.iter().position(|&known| Input::of(known) == Input::of(read)).unwrap_or_else(|| {
            distinct.push(read);
            distinct.len() - 1
        })
    };
    let places: Vec<usize> = reads.iter().map(|&read| place_of(read)).collect();

    let types = Vec::from_iter(callee.parameters().chain(distinct.iter().copied()).map(Value::ty));
    let plain = callee.module().add_function(&callee.name(), callee.ty().return_type().function(&types));
    plain.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    plain.take_body_of(callee);
    callee.parameters().zip(plain.parameters()).for_each(|(old, new)| old.replace_uses_with(new));
    for call in callee.calls() {
        let builder = Builder::before(call);
        let inputs = distinct.iter().map(|read| builder.insert(read.duplicate()));
        call.replace(builder.call(plain, &Vec::from_iter(call.arguments().chain(inputs))));
    }
    for (read, place) in reads.into_iter().zip(places) {
        read.replace(plain.parameter((types.len() - distinct.len() + place) as u32));
    }
    callee.erase();
    plain
}
