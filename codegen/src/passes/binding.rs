//! Ties a kernel's parameters and variables to memory, for back ends that hand LLVM's IR on to LLVM.

use crate::ir::{Builder, Function, Opcode, Type, Value, space};
use crate::{Error, Result};
use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::program::KernelSignature;
use rustc_hash::FxHashMap;

pub fn at_entry(kernel: Function) -> Builder {
    Builder::before(kernel.entry().instructions().next().unwrap_or(kernel.entry().terminator()))
}

/// Replaces the parameters by what is in the argument block. `block` and `local_memory` give addresses, and `read` the
/// value at an offset of the block.
pub fn bind_arguments(
    kernel: Function,
    signature: &KernelSignature,
    block: impl Fn(&Builder) -> Value,
    read: impl Fn(&Builder, u32, Type) -> Value,
    local_memory: impl Fn(&Builder) -> Value,
) -> Result<()> {
    if kernel.parameters().count() != signature.arguments.len() {
        return Err(Error::new(format!("kernel '{}' does not match its signature", signature.name)));
    }
    let builder = at_entry(kernel);
    for ((index, parameter), argument) in (0..).zip(kernel.parameters()).zip(&signature.arguments) {
        let ty = parameter.ty();
        if !parameter.is_used() {
            continue;
        }
        let value = if let Some(structure) = kernel.by_value_type(index) {
            let original = builder.offset_by(block(&builder), argument.offset.into());
            if is_only_read(parameter) {
                original
            } else {
                private_copy(
                    &builder,
                    original,
                    structure,
                    1 << (argument.offset | BLOCK_ALIGNMENT as u32).trailing_zeros(),
                )
            }
        } else if ty.is_pointer() && ty.address_space() == space::LOCAL {
            builder.offset(local_memory(&builder), read(&builder, argument.offset, builder.context.int(64)))
        } else {
            read(&builder, argument.offset, ty)
        };
        parameter.replace_uses_with(value);
    }
    Ok(())
}

fn is_only_read(pointer: Value) -> bool {
    pointer.users().all(|user| user.is(Opcode::LLVMLoad) || (user.is(Opcode::LLVMGetElementPtr) && is_only_read(user)))
}

/// Has a function copy the structures that it takes by value itself, so that its calls pass plain pointers.
pub fn copy_structures(function: Function) {
    for (index, parameter) in (0..).zip(function.parameters()) {
        let Some(structure) = function.by_value_type(index) else { continue };
        let builder = at_entry(function);
        let original = builder.freeze(parameter.ty().zero());
        let alignment = function.parameter_alignment(index).unwrap_or(1);
        parameter.replace_uses_with(private_copy(&builder, original, structure, alignment));
        original.replace(parameter);
        function.remove_parameter_attribute(index, "byval");
        function.calls().into_iter().for_each(|call| call.remove_argument_attribute(index, "byval"));
    }
}

/// A structure argument is each work-item's own to change.
fn private_copy(builder: &Builder, original: Value, structure: Type, alignment: u32) -> Value {
    let copy = builder.alloca(structure);
    copy.set_alignment(alignment);
    let size = builder.context.i64(builder.module.size_of(structure) as i64);
    let overloads = [copy.ty(), original.ty(), size.ty()];
    let call = builder.intrinsic("llvm.memcpy", &overloads, &[copy, original, size, builder.context.bool(false)]);
    (0..2).for_each(|argument| call.set_argument_alignment(argument, copy.alignment()));
    copy
}

/// Places the `local` variables that the kernel uses at the start of local memory. Returns the bytes that they take.
pub fn place_local_variables(kernel: Function, local_memory: impl Fn(&Builder) -> Value) -> u64 {
    let mut size = 0u64;
    replace_variables(kernel, |builder, variable| {
        if variable.ty().address_space() != space::LOCAL || variable.is_declaration() {
            return None;
        }
        let ty = variable.variable_type();
        let alignment = u64::from(variable.alignment().max(builder.module.alignment_of(ty)));
        let offset = size.next_multiple_of(alignment.min(BLOCK_ALIGNMENT as u64));
        size = offset + builder.module.size_of(ty) + alignment.saturating_sub(BLOCK_ALIGNMENT as u64);
        Some(align_beyond_block(builder, builder.offset_by(local_memory(builder), offset as i64), alignment))
    });
    size
}

/// Replaces each variable that the kernel uses by the address that `place` computes for it, if it does.
pub fn replace_variables(kernel: Function, place: impl FnMut(&Builder, Value) -> Option<Value>) {
    let instructions: Vec<Value> = kernel.instructions().collect();
    let mut placer = Placer { builder: at_entry(kernel), place, placed: FxHashMap::default() };
    for instruction in instructions {
        for (index, operand) in (0..).zip(instruction.operands()) {
            if let Some(address) = placer.rebuild(operand) {
                instruction.set_operand(index, address);
            }
        }
    }
}

struct Placer<Place> {
    builder: Builder,
    place: Place,
    placed: FxHashMap<Value, Option<Value>>,
}

impl<Place: FnMut(&Builder, Value) -> Option<Value>> Placer<Place> {
    /// Instructions in place of a constant that involves a variable.
    fn rebuild(&mut self, constant: Value) -> Option<Value> {
        if !constant.is_constant() || constant.as_function().is_some() {
            return None;
        }
        if let Some(&known) = self.placed.get(&constant) {
            return known;
        }
        let value = if constant.is_variable() {
            (self.place)(&self.builder, constant)
        } else {
            self.rebuild_expression(constant)
        };
        self.placed.insert(constant, value);
        value
    }

    fn rebuild_expression(&mut self, constant: Value) -> Option<Value> {
        let rebuilt: Vec<Option<Value>> = constant.operands().map(|operand| self.rebuild(operand)).collect();
        rebuilt.iter().flatten().next()?;
        let operands: Vec<Value> = constant.operands().zip(rebuilt).map(|(old, new)| new.unwrap_or(old)).collect();
        let builder = &self.builder;
        Some(match (constant.constant_opcode(), &operands[..]) {
            (Some(Opcode::LLVMGetElementPtr), [base, indices @ ..]) => {
                builder.gep(constant.gep_source_type(), *base, indices)
            }
            (Some(opcode), &[operand]) => builder.cast(opcode, operand, constant.ty()),
            (Some(opcode), &[left, right]) => builder.binary(opcode, left, right),
            _ => builder.aggregate(constant.ty(), operands),
        })
    }
}

/// Moves an address that has [`BLOCK_ALIGNMENT`] up to a larger alignment.
pub fn align_beyond_block(builder: &Builder, address: Value, alignment: u64) -> Value {
    if alignment <= BLOCK_ALIGNMENT as u64 {
        return address;
    }
    let negated = builder.sub(builder.context.i64(0), builder.reinterpret(address, builder.context.int(64)));
    builder.offset(address, builder.and(negated, builder.context.i64(alignment as i64 - 1)))
}
