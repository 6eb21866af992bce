//! Checks the indices of arrays that are part of an object: its rows, and the members of its structures.
//!
//! Only code that has not been tidied tells an index from an offset, so each gets a mark* then, a call before its access.

use super::accesses::{bytes_of, open_before};
use super::hooks::Host;
use super::objects::{Fields, Objects};
use crate::ir::{Builder, Function, Module, Opcode, Value};
use crate::passes::variable_size;
use cruller_core::check::Site;

/// The start of the name of each mark. It takes the address, the traits of the site, the index, the length and the bytes.
const MARK: &str = "cpu.check.index";

pub fn mark_all(function: Function) {
    // A mark would hide that a loop only polls.
    let accesses = function.instructions().filter_map(|it| Some((it, it.address().filter(|_| it.is_plain_access())?)));
    for (access, address) in Vec::from_iter(accesses) {
        let traits = if access.is(Opcode::LLVMLoad) { Site::READS } else { Site::WRITES };
        for (index, length) in inner_indices(function.module(), address) {
            let builder = Builder::before(access);
            let [traits, length] = [traits.into(), length].map(|number| builder.context.i64(number as i64));
            let arguments = [address, traits, builder.resize(index, length.ty(), true), length, bytes_of(access)];
            let name = format!("{MARK}.{}", address.ty().address_space());
            let ty = builder.context.void().function(&arguments.map(Value::ty));
            builder.call(builder.module.declare(&name, ty), &arguments);
        }
    }
}

/// Each index on the way to `address` that may be outside an inner array, with the length of that.
fn inner_indices(module: Module, address: Value) -> Vec<(Value, u64)> {
    let is_step = |pointer: Value| pointer.operation() == Some(Opcode::LLVMGetElementPtr);
    // Any other step is arithmetic, which may lead back from the end of a row.
    let selects_part = |step: &Value| is_step(*step) && step.operand_count() == 3 && step.operand(1).is_zero();
    let steps = std::iter::successors(Some(address), |step| selects_part(step).then(|| step.operand(0)));
    // The step to the first row of a variable folds away.
    let is_inner = |array: Value, size| is_step(array) || variable_size(module, array).is_some_and(|all| all > size);
    let of_arrays = steps.filter(|step| selects_part(step) && step.gep_source_type().is_array());
    let of_arrays = of_arrays.filter(|step| is_inner(step.operand(0), module.size_of(step.gep_source_type())));
    let indices = of_arrays.map(|step| (step.operand(2), step.gep_source_type().member_count()));
    // An array of one element or none stands for one of any length.
    indices.filter(|&(index, length)| length > 1 && index.as_uint().is_none_or(|index| index >= length)).collect()
}

pub struct Check {
    mark: Value,
    object: Fields,
}

impl Check {
    /// `None` if `call` is no mark.
    pub fn of(call: Value, objects: &Objects) -> Option<Check> {
        call.callee()?.name().starts_with(MARK).then(|| Check { mark: call, object: objects.of(call.operand(0)) })
    }

    pub fn replace_mark(self, host: &Host) {
        let Check { mark, object } = self;
        let builder = open_before(mark);
        let [address, traits, index, length, bytes] = std::array::from_fn(|operand| mark.operand(operand as u32));
        builder.when(builder.not(builder.below(index, length)), || {
            let site = host.site(mark, traits.as_uint().unwrap_or_default() as u32, Default::default());
            host.stray_index(&builder, site, [index, length, builder.reinterpret(address, index.ty()), bytes], object);
        });
        builder.jump(mark.block());
        mark.erase();
    }
}
