//! Lets neighbouring groups run as one, where each is a single work-item wide.
//!
//! Such a group typically walks a column of an image, a line of the cache for each pixel. In a *bundle* each lane is a
//! group, so the columns are read together. The groups' local memories are interleaved, as private memory is.

use crate::analysis::LowZeros;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Opcode, Value, space};

fn is_local(value: Value) -> bool {
    value.ty().is_pointer() && value.ty().address_space() == space::LOCAL
}

fn local_accesses(kernel: Function) -> Vec<Value> {
    kernel.instructions().filter(|access| access.address().is_some_and(is_local)).collect()
}

fn number_type(access: Value) -> crate::ir::Type {
    if access.is(Opcode::LLVMAtomicCmpXchg) { access.operand(1).ty() } else { access.data_type() }
}

/// Whether local memory is only accessed in the kernel itself, as aligned numbers of one size.
pub fn is_possible(kernel: Function) -> bool {
    use Opcode::*;
    let keeps_pointers = |user: Value| match user.opcode() {
        Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMICmp) => true,
        _ => user
            .operands()
            .all(|operand| !is_local(operand) || (user.address() == Some(operand) && !user.data_type().is_pointer())),
    };
    let accesses = local_accesses(kernel);
    let zeros = LowZeros::new(kernel.module(), accesses.iter().filter_map(|access| access.address()), |_| None);
    let is_regular = |&access: &Value| {
        let (ty, bits) = (number_type(access), number_type(accesses[0]).scalar_bits());
        let is_aligned = || access.address().is_some_and(|address| zeros.of(address) >= (bits / 8).ilog2());
        !ty.has_members() && ty.scalar_bits() == bits && matches!(bits, 8 | 16 | 32 | 64) && is_aligned()
    };
    let is_converted = |step: Value| step.is(LLVMIntToPtr) && is_local(step) || Input::of(step) == Some(Input::Arena);
    kernel.instructions().all(|step| keeps_pointers(step) && !is_converted(step)) && accesses.iter().all(is_regular)
}

pub fn interleave_local_memory(kernel: Function) {
    for access in local_accesses(kernel) {
        let (builder, slot) = (Builder::before(access), u32::from(access.is(Opcode::LLVMStore)));
        let (start, long) = (Input::LocalMemory.read(&builder, access.operand(slot).ty()), builder.context.int(64));
        let offset = builder.sub(builder.reinterpret(access.operand(slot), long), builder.reinterpret(start, long));
        let row = builder.offset(start, builder.mul(offset, Input::ChunkLanes.read_number(&builder)));
        access.set_operand(slot, builder.gep(number_type(access), row, &[Input::Column.read_number(&builder)]));
    }
}
