//! Ties a kernel's parameters, `local` variables and target-dependent primitives to the CPU's calling convention.

use crate::Result;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Value, space};
use crate::passes::binding;
use crate::primitive::{Primitive, Query};
use cruller_core::program::KernelSignature;

fn local_memory(builder: &Builder) -> Value {
    Input::LocalMemory.read(builder, builder.context.pointer(space::LOCAL))
}

pub fn bind_arguments(kernel: Function, signature: &KernelSignature) -> Result<()> {
    let read = |builder: &Builder, offset, ty| Input::Argument(offset).read(builder, ty);
    binding::bind_arguments(kernel, signature, |builder| Input::Arguments.read_address(builder), read, local_memory)
}

pub fn bind_local_variables(kernel: Function) -> u64 {
    binding::place_local_variables(kernel, local_memory)
}

/// Makes constants of the sizes of groups and sub-groups, as far as they are known.
pub fn bind_sizes(function: Function, signature: &KernelSignature, sub_group_size: u32) {
    for call in function.instructions() {
        match Primitive::called_by(call) {
            Some(Primitive::SubGroupSize) => call.replace(call.ty().const_int(sub_group_size.into())),
            Some(Primitive::Range(Query::LocalId, dimension))
                if signature.required_group_size.is_some_and(|size| size[dimension] == 1) =>
            {
                call.replace(call.ty().zero())
            }
            Some(Primitive::Range(query @ (Query::LocalSize | Query::EnqueuedLocalSize), dimension)) => {
                let size =
                    signature.required_group_size.filter(|_| signature.uniform_groups || query != Query::LocalSize);
                size.inspect(|size| call.replace(call.ty().const_int(size[dimension].into())));
            }
            _ => {}
        }
    }
}

pub fn bind_address_spaces(function: Function) {
    for call in function.instructions().filter(|&call| Primitive::called_by(call) == Some(Primitive::AddressSpace)) {
        call.replace(address_space(&Builder::before(call), call.operand(0)));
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
