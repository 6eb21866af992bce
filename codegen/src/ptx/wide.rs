//! Merges a work-item's neighbouring accesses, in a version of the kernel whose buffers and strides are aligned.
//!
//! Where each lane walks a row of its own, the cache serves one lane at a time, whether that takes 4 bytes or 16.

use inkwell::targets::TargetMachine;
use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::{Entry, base_of};
use crate::analysis::{Cfg, LowZeros};
use crate::ir::{Builder, Function, Opcode, Value, space};
use crate::{Result, passes};

const BUFFER_ALIGNMENT: u32 = 1 << LowZeros::ENOUGH;
/// Enough for the widest access to `float`s, and true of most sizes.
const STRIDE_MULTIPLE: u32 = 4;

/// The value for [`PtxEntry::multiples`](cruller_core::program::PtxEntry::multiples).
pub fn multiples(buffers: impl Iterator<Item = u32>, strides: Vec<u32>) -> Vec<(u32, u32)> {
    let strides = strides.into_iter().map(|index| (index, STRIDE_MULTIPLE));
    buffers.map(|index| (index, BUFFER_ALIGNMENT)).chain(strides).collect()
}

fn accesses(function: Function) -> impl Iterator<Item = (Value, Value)> {
    let is_plain = |access: &Value| access.address().is_some() && access.is_plain_access();
    let with_address = function.instructions().filter(is_plain).filter_map(|access| Some((access, access.address()?)));
    with_address.filter(|(_, address)| [space::GLOBAL, space::CONSTANT].contains(&address.ty().address_space()))
}

/// Whether a value is computed from its operands in a way that alignment can be followed through.
fn is_derived(value: Value) -> bool {
    use Opcode::*;
    value.is_binary()
        || matches!(
            value.opcode(),
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze | LLVMSExt | LLVMZExt | LLVMTrunc)
        )
}

/// The integer arguments which, as multiples of [`STRIDE_MULTIPLE`], may let accesses be merged. None if nothing would.
pub fn strides_that_align(kernel: Function) -> Option<Vec<u32>> {
    let (module, cfg) = (kernel.module(), Cfg::new(kernel));
    let is_stride = |value: Value| {
        let scales = |user: Value| user.is(Opcode::LLVMMul) && !user.operands().any(Value::is_constant);
        let widened = value.users().filter(|user| user.is_cast()).flat_map(Value::users);
        value.parameter_of().is_some() && value.ty().is_int() && value.users().chain(widened).any(scales)
    };
    // Once its loop is unrolled, such a counter takes long steps.
    let is_counter = |phi: Value| {
        let is_step = |next: Value| next.is(Opcode::LLVMAdd) && next.operand(0) == phi && next.operand(1).is_constant();
        phi.is_phi() && phi.operands().any(Value::is_zero) && phi.operands().any(is_step)
    };
    let given = |value| (is_counter(value) || is_stride(value)).then_some(STRIDE_MULTIPLE.ilog2());
    let zeros = LowZeros::new(module, accesses(kernel).map(|(_, address)| address), given);
    let mut counts = FxHashMap::<Value, u32>::default();
    accesses(kernel).for_each(|(_, address)| *counts.entry(base_of(address)).or_default() += 1);
    let in_loops = FxHashSet::from_iter(cfg.instructions_in_loops());
    let may_widen = |&(access, address): &(Value, Value)| {
        let has_neighbours = counts[&base_of(address)] > 1 || in_loops.contains(&access);
        let size = module.store_size_of(access.data_type());
        base_of(address).parameter_of().is_some() && has_neighbours && 1 << zeros.of(address) > size
    };
    let mut pending = Vec::from_iter(accesses(kernel).filter(may_widen).map(|(_, address)| address));
    pending.first()?;
    let mut terms = FxHashSet::default();
    while let Some(term) = pending.pop() {
        if terms.insert(term) && is_derived(term) {
            pending.extend(term.operands());
        }
    }
    let strides =
        (0..).zip(kernel.parameters()).filter(|&(_, argument)| terms.contains(&argument) && is_stride(argument));
    Some(strides.map(|(index, _)| index).collect())
}

fn multiple_of(entry: &Entry, value: Value) -> Option<u32> {
    let index = entry.argument_read_by(value)?;
    entry.needs.multiples.iter().find(|promise| promise.0 == index).map(|promise| promise.1)
}

/// Shows the optimiser which low bits of the strides are zero.
pub fn mask_strides(entry: &Entry) {
    for read in Vec::from_iter(entry.function.instructions().filter(|read| read.ty().is_int())) {
        if let Some(multiple) = multiple_of(entry, read) {
            let builder = Builder::before(read);
            read.replace_uses_with(
                builder.and(builder.insert(read.duplicate()), read.ty().const_int(-i64::from(multiple))),
            );
        }
    }
}

/// Returns whether the alignment has let any accesses be merged.
pub fn merge_accesses(entry: &Entry, machine: &TargetMachine) -> Result<bool> {
    let function = entry.function;
    // Reads of arguments are kept apart, so that they can still be recognised.
    let arguments = Vec::from_iter(function.instructions().filter(|&read| entry.argument_read_by(read).is_some()));
    let merge = || {
        arguments.iter().for_each(|read| read.set_volatile(true));
        let merged = passes::run_on(function, "load-store-vectorizer", Some(machine));
        arguments.iter().for_each(|read| read.set_volatile(false));
        // An access that is not aligned to its size is made in pieces.
        let pieces = |access: Value| {
            function.module().store_size_of(access.data_type()).div_ceil(access.alignment().max(1).into())
        };
        merged.map(|()| accesses(function).map(|(access, _)| pieces(access)).sum::<u64>())
    };
    let before = merge()?;
    let given = |value: Value| {
        (value.ty().is_pointer() && !is_derived(value)).then(|| multiple_of(entry, value).map_or(0, u32::ilog2))
    };
    let zeros = LowZeros::new(function.module(), accesses(function).map(|(_, address)| address), given);
    for (access, address) in accesses(function) {
        access.set_alignment(access.alignment().max(1 << zeros.of(address).min(LowZeros::ENOUGH)));
    }
    Ok(merge()? < before)
}
