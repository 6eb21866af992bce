//! Moves huge private arrays to an arena in global memory.

use super::{entry::Entry, primitives};
use crate::ir::{Function, Opcode, Value};
use crate::passes::{binding, variable_size};
use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::program::Derived;

/// CUDA sets a kernel's stack aside for every thread that the GPU can hold, which is over 200,000 on a large one.
const MOST_ON_STACK: u64 = 64 << 10;

fn variables(function: Function) -> impl Iterator<Item = (Value, u64)> {
    let variables = function.instructions().filter(|variable| variable.is(Opcode::LLVMAlloca));
    variables.filter_map(move |variable| Some((variable, variable_size(function.module(), variable)?)))
}

pub fn needs_arena(function: Function) -> bool {
    variables(function).map(|(_, size)| size).fold(0, u64::saturating_add) > MOST_ON_STACK
}

/// One work-item's part of the arena.
#[derive(Clone, Copy)]
pub struct Arena {
    pub start: Value,
    pub size: u64,
}

/// Moves the private variables to the arena if they are too many for the stack. Such a grid is one row of blocks.
pub fn move_to_arena(entry: &mut Entry) {
    if !needs_arena(entry.function) {
        return;
    }
    let builder = binding::at_entry(entry.function);
    let Some(whole) = entry.read_derived(&builder, Derived::Arena) else { return };
    let padded = |(variable, size): (Value, u64)| {
        let slack = u64::from(variable.alignment()).saturating_sub(BLOCK_ALIGNMENT as u64);
        (variable, size.saturating_add(slack).div_ceil(BLOCK_ALIGNMENT as u64).saturating_mul(BLOCK_ALIGNMENT as u64))
    };
    let variables = Vec::from_iter(variables(entry.function).map(padded));
    let size = variables.iter().map(|&(_, size)| size).fold(0, u64::saturating_add);
    let thread = builder.resize(primitives::thread_in_row(&builder), whole.ty(), false);
    let own = builder.add(whole, builder.mul(thread, builder.context.i64(size as i64)));
    let (start, mut offset) = (builder.reinterpret(own, builder.context.pointer(0)), 0u64);
    for &(variable, size) in &variables {
        let place = builder.offset_by(start, offset as i64);
        variable.replace_uses_with(binding::align_beyond_block(&builder, place, variable.alignment().into()));
        offset = offset.saturating_add(size);
    }
    variables.into_iter().for_each(|(variable, _)| variable.erase());
    entry.arena = Some(Arena { start, size });
}
