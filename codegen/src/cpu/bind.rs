//! Ties a kernel's parameters, `local` variables and target-dependent primitives to the CPU's calling convention.

use super::input::Input;
use crate::ir::{Builder, Function, Opcode, Value, space};
use crate::passes::{Primitive, Query};
use crate::{Error, Result};
use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::program::KernelSignature;
use rustc_hash::FxHashMap;

pub fn at_entry(kernel: Function) -> Builder {
    Builder::before(kernel.entry().instructions().next().unwrap_or(kernel.entry().terminator()))
}

fn local_memory(builder: &Builder) -> Value {
    Input::LocalMemory.read(builder, builder.context.pointer(space::LOCAL))
}

pub fn bind_arguments(kernel: Function, signature: &KernelSignature) -> Result<()> {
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
            let original = builder.offset_by(Input::Arguments.read_address(&builder), argument.offset.into());
            if is_only_read(parameter) {
                original
            } else {
                private_copy(&builder, original, structure, argument.offset)
            }
        } else if ty.is_pointer() && ty.address_space() == space::LOCAL {
            builder.offset(local_memory(&builder), Input::Argument(argument.offset).read_number(&builder))
        } else {
            Input::Argument(argument.offset).read(&builder, ty)
        };
        parameter.replace_uses_with(value);
    }
    Ok(())
}

fn is_only_read(pointer: Value) -> bool {
    pointer.users().all(|user| user.is(Opcode::LLVMLoad) || (user.is(Opcode::LLVMGetElementPtr) && is_only_read(user)))
}

/// A structure argument is each work-item's own to change.
fn private_copy(builder: &Builder, original: Value, structure: crate::ir::Type, offset: u32) -> Value {
    let copy = builder.alloca(structure);
    copy.set_alignment(1 << (offset | BLOCK_ALIGNMENT as u32).trailing_zeros());
    let size = builder.context.i64(builder.module.size_of(structure) as i64);
    let overloads = [copy.ty(), original.ty(), size.ty()];
    let call = builder.intrinsic("llvm.memcpy", &overloads, &[copy, original, size, builder.context.bool(false)]);
    (0..2).for_each(|argument| call.set_argument_alignment(argument, copy.alignment()));
    copy
}

/// Places the `local` variables that the kernel uses at the start of local memory. Returns the bytes that they take.
pub fn bind_local_variables(kernel: Function) -> u64 {
    let instructions: Vec<Value> = kernel.instructions().collect();
    let mut placer = LocalPlacer { builder: at_entry(kernel), size: 0, placed: FxHashMap::default() };
    for instruction in instructions {
        for (index, operand) in (0..).zip(instruction.operands()) {
            if let Some(address) = placer.rebuild(operand) {
                instruction.set_operand(index, address);
            }
        }
    }
    placer.size
}

struct LocalPlacer {
    builder: Builder,
    size: u64,
    placed: FxHashMap<Value, Option<Value>>,
}

impl LocalPlacer {
    /// Instructions in place of a constant that involves a `local` variable.
    fn rebuild(&mut self, constant: Value) -> Option<Value> {
        if !constant.is_constant() || constant.as_function().is_some() {
            return None;
        }
        if let Some(&known) = self.placed.get(&constant) {
            return known;
        }
        let value = if constant.is_variable() { self.place(constant) } else { self.rebuild_expression(constant) };
        self.placed.insert(constant, value);
        value
    }

    fn place(&mut self, variable: Value) -> Option<Value> {
        if variable.ty().address_space() != space::LOCAL {
            return None;
        }
        let (builder, ty) = (&self.builder, variable.variable_type());
        let alignment = u64::from(variable.alignment().max(builder.module.alignment_of(ty)));
        let offset = self.size.next_multiple_of(alignment.min(BLOCK_ALIGNMENT as u64));
        self.size = offset + builder.module.size_of(ty) + alignment.saturating_sub(BLOCK_ALIGNMENT as u64);
        Some(align_beyond_block(builder, builder.offset_by(local_memory(builder), offset as i64), alignment))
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

/// Expands the primitives that need nothing but other inputs.
pub fn bind_primitives(kernel: Function, signature: &KernelSignature, sub_group_size: u32) {
    for call in kernel.instructions() {
        match Primitive::called_by(call) {
            Some(Primitive::SubGroupSize) => call.replace(call.ty().const_int(sub_group_size.into())),
            Some(Primitive::Range(query @ (Query::LocalSize | Query::EnqueuedLocalSize), dimension)) => {
                let size =
                    signature.required_group_size.filter(|_| signature.uniform_groups || query != Query::LocalSize);
                size.inspect(|size| call.replace(call.ty().const_int(size[dimension].into())));
            }
            Some(Primitive::AddressSpace) => call.replace(address_space(&Builder::before(call), call.operand(0))),
            _ => {}
        }
    }
}

fn address_space(builder: &Builder, pointer: Value) -> Value {
    let number = |pointer: Value| builder.reinterpret(pointer, builder.context.int(64));
    let [arena, arena_end] = [Input::Arena, Input::ArenaEnd].map(|input| number(input.read_address(builder)));
    let within = |start: Value, end: Value| builder.below(builder.sub(number(pointer), start), builder.sub(end, start));
    let is_private = within(arena, arena_end);
    let is_local = within(number(local_memory(builder)), arena);
    let [private, local, global] =
        [space::PRIVATE, space::LOCAL, space::GLOBAL].map(|space| builder.context.i32(space.into()));
    builder.select(is_private, private, builder.select(is_local, local, global))
}

/// Derives the ids from [`Input::Column`], so that a group is one row and its sub-groups can span real rows.
pub fn flatten_ids(kernel: Function) {
    let id_calls = kernel.instructions().filter_map(|call| match Primitive::called_by(call)? {
        Primitive::Range(query @ (Query::LocalId | Query::GlobalId), dimension) => Some((call, query, dimension)),
        _ => None,
    });
    let id_calls: Vec<_> = id_calls.collect();
    let builder = at_entry(kernel);
    let (int, long) = (builder.context.int(32), builder.context.int(64));
    let ask = |name: &str, dimension: usize| {
        let function = builder.module.declare(&format!("__cruller_{name}"), long.function(&[int]));
        builder.call(function, &[int.const_int(dimension as i64)])
    };
    let [width, height] = [0, 1].map(|dimension| builder.resize(ask("local_size", dimension), int, false));
    let column = builder.resize(Input::Column.read_number(&builder), int, false);
    let row = builder.udiv(column, width);
    let ids = [builder.urem(column, width), builder.urem(row, height), builder.udiv(row, height)];
    let local_ids = ids.map(|id| builder.resize(id, long, false));
    for (call, query, dimension) in id_calls {
        let mut id = local_ids[dimension];
        if query == Query::GlobalId {
            let group_start = builder.mul(ask("group_id", dimension), ask("enqueued_local_size", dimension));
            id = builder.add(builder.add(group_start, ask("global_offset", dimension)), id);
        }
        call.replace(id);
    }
}
