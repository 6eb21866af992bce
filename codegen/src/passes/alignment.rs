//! Lets a pointer be cast to a wider type at any address.
//!
//! A compiler takes an access to be aligned for its type. Here each access claims only the alignment that follows from
//! how its address was computed. Pointers that come from the host or from memory are believed.

use super::place::Place;
use crate::analysis::LowZeros;
use crate::ir::{Builder, Function, Module, Opcode, Ordering, Value};

/// No GPU access needs more.
const WIDEST: u32 = 1 << LowZeros::ENOUGH;
/// Less than a vector register, so that x86 never gets an instruction that needs alignment. The host's memory, which a
/// CPU uses in place, may be aligned for no more than this.
const WIDEST_ON_CPU: u32 = 8;

/// An address with the alignment that an instruction claims for it.
#[derive(Clone, Copy)]
struct Claim {
    instruction: Value,
    /// Which argument, if the instruction is a call.
    argument: Option<u32>,
    address: Value,
    bytes: u32,
}

fn claims_of(instruction: Value) -> Vec<Claim> {
    let is_access = instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMStore);
    if let Some(address) = instruction.address().filter(|_| is_access) {
        let is_atomic = instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic;
        let claim = Claim { instruction, argument: None, address, bytes: instruction.alignment() };
        return if is_atomic { Vec::new() } else { vec![claim] };
    }
    if !instruction.intrinsic().is_some_and(|name| name.starts_with("llvm.mem")) {
        return Vec::new();
    }
    let pointers = (0..).zip(instruction.arguments()).filter(|(_, address)| address.ty().is_pointer());
    let claim = |(index, address)| Claim {
        instruction,
        argument: Some(index),
        address,
        bytes: instruction.argument_alignment(index),
    };
    pointers.map(claim).collect()
}

pub fn claim_only_what_is_known(kernel: Function, on_cpu: bool) {
    let module = kernel.module();
    let widest = if on_cpu { WIDEST_ON_CPU } else { WIDEST };
    let claims: Vec<Claim> = kernel.instructions().flat_map(claims_of).filter(|claim| claim.bytes > 1).collect();
    // A variable can simply have the alignment that it is used with.
    for claim in &claims {
        let (variable, wanted) = (Place::of(module, claim.address).base, claim.bytes.min(widest));
        if variable_alignment(module, variable).is_some_and(|bytes| bytes < wanted) {
            variable.set_alignment(wanted);
        }
    }
    let given = |value: Value| match value.is(Opcode::LLVMGetElementPtr) {
        true => is_image_data(Place::of(module, value).base).then_some(LowZeros::ENOUGH),
        false => variable_alignment(module, value).map(u32::ilog2),
    };
    let zeros = LowZeros::new(module, claims.iter().map(|claim| claim.address), given);
    for Claim { instruction, argument, address, bytes } in claims {
        let known = bytes.min(widest).min(1 << zeros.of(address).min(LowZeros::ENOUGH));
        match argument {
            _ if known == bytes => {}
            Some(index) => instruction.set_argument_alignment(index, known),
            None => instruction.set_alignment(known),
        }
    }
}

fn variable_alignment(module: Module, pointer: Value) -> Option<u32> {
    if pointer.is_variable() && pointer.alignment() == 0 {
        return Some(module.alignment_of(pointer.variable_type()));
    }
    (pointer.is_variable() || pointer.is(Opcode::LLVMAlloca)).then(|| pointer.alignment())
}

/// Whether this pointer was read from an image's descriptor. The runtime has checked that image's pitches.
fn is_image_data(pointer: Value) -> bool {
    pointer.is(Opcode::LLVMLoad) && pointer.metadata("invariant.load").is_some()
}

/// For a target that would move misaligned numbers byte by byte: tests each such address, since most are aligned after
/// all, as when a row's pitch is given in bytes.
pub fn try_aligned_accesses(function: Function) {
    let accesses = function.instructions().filter(|access| access.is(Opcode::LLVMLoad) || access.is(Opcode::LLVMStore));
    for access in accesses.collect::<Vec<_>>() {
        let bytes = access.data_type().scalar_bits() / 8;
        let Some(address) = access.address().filter(|_| matches!(bytes, 4 | 8) && access.alignment() < bytes) else {
            continue;
        };
        let (builder, rest) = (Builder::before(access), access.block());
        let long = builder.context.int(64);
        let low_bits = builder.and(builder.reinterpret(address, long), long.const_int((bytes - 1).into()));
        let is_misaligned = builder.is_nonzero(low_bits);
        let head = rest.split_off_head(access);
        head.terminator().erase();
        builder.move_to_end(head);
        let ways = [access.alignment(), bytes].map(|alignment| {
            builder.move_to_end(builder.new_block());
            let copy = builder.insert(access.duplicate());
            copy.set_alignment(alignment);
            builder.jump(rest);
            (copy, builder.block())
        });
        builder.move_to_end(head);
        builder.branch(is_misaligned, ways[0].1, ways[1].1);
        if access.is(Opcode::LLVMLoad) {
            access.replace_uses_with(Builder::before(access).phi(access.ty(), &ways));
        }
        access.erase();
    }
}
