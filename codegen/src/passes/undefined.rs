//! Gives a value to what OpenCL C leaves unspecified, or GPUs tolerate, and LLVM leaves undefined.
//!
//! LLVM may delete all code that depends on an undefined value, and the kernel would then run off its end.

use super::{alignment, conversions, overflow, unset};
use crate::glue;
use crate::ir::{Builder, Function, Module, Opcode, Value, space};

/// The part that comes before any optimisation.
pub fn define(module: Module, on_cpu: bool) {
    for variable in module.variables() {
        match variable.initializer() {
            // Other work-items, or earlier groups, may have left anything there.
            Some(_) if variable.ty().address_space() == space::LOCAL => variable.set_externally_initialized(),
            Some(start) => variable.set_initializer(with_zeros(start)),
            None => {}
        }
    }
    for function in module.functions().filter(|function| !function.is_declaration()) {
        glue::drop_promises(function);
        overflow::suspend_promises(function);
        function.instructions().for_each(|instruction| define_instruction(instruction, on_cpu));
        unset::freeze_stray_loads(function);
    }
}

/// The part that needs to see through calls.
pub fn define_inlined(kernel: Function, on_cpu: bool) {
    for end in kernel.blocks().map(|block| block.terminator()).filter(|end| end.is(Opcode::LLVMUnreachable)) {
        if let Some(trap) = end.previous().filter(|&call| call.intrinsic().as_deref() == Some("llvm.trap")) {
            Builder::before(end).ret(None);
            end.erase();
            trap.erase();
        }
    }
    define_exposed(kernel);
    overflow::restore_promises(kernel);
    alignment::claim_only_what_is_known(kernel, on_cpu);
}

/// Defines what shows only once inlining or unrolling has made indices constant.
pub fn define_exposed(kernel: Function) {
    // These start from poison, and replace it member by member.
    let builds_aggregate = |value: &Value| {
        matches!(value.opcode(), Some(Opcode::LLVMInsertElement | Opcode::LLVMInsertValue | Opcode::LLVMShuffleVector))
    };
    kernel.instructions().filter(|instruction| !builds_aggregate(instruction)).for_each(define_operands);
    unset::freeze_stray_loads(kernel);
}

fn define_instruction(instruction: Value, on_cpu: bool) {
    use Opcode::*;
    if instruction.is(LLVMShuffleVector) {
        return define_shuffle(instruction);
    }
    define_operands(instruction);
    match instruction.opcode() {
        Some(LLVMAlloca) => unset::zero(instruction),
        Some(LLVMFPToSI | LLVMFPToUI) if on_cpu => match conversions::as_signed(instruction) {
            Some(converted) => instruction.replace(converted),
            None => freeze(instruction),
        },
        Some(LLVMFPToSI | LLVMFPToUI) => freeze(instruction),
        Some(LLVMShl | LLVMLShr | LLVMAShr) => keep_below(instruction, 1, instruction.ty().scalar_bits().into()),
        Some(LLVMExtractElement) => keep_below(instruction, 1, instruction.operand(0).ty().member_count()),
        Some(LLVMInsertElement) => keep_below(instruction, 2, instruction.ty().member_count()),
        Some(LLVMUDiv | LLVMURem) => guard_divisor(instruction),
        Some(LLVMSDiv | LLVMSRem) if instruction.operand(1).as_int().is_some_and(|by| by != 0 && by != -1) => {}
        Some(LLVMSDiv | LLVMSRem) if on_cpu => guard_signed_divisor(instruction),
        Some(LLVMSDiv | LLVMSRem) => {
            guard_divisor(instruction);
            // The least integer by -1 would fold to poison.
            freeze(instruction);
        }
        Some(LLVMUnreachable) if !is_default_of_cleanups(instruction) => {
            // LLVM keeps what comes before a trap. After inlining, the work-item ends there.
            Builder::before(instruction).intrinsic("llvm.trap", &[], &[]);
        }
        // Hash and codec kernels write memory as one type and read it as another.
        Some(LLVMLoad | LLVMStore) => instruction.set_metadata("tbaa", None),
        Some(LLVMCall) => {
            ["tbaa", "tbaa.struct"].into_iter().for_each(|kind| instruction.set_metadata(kind, None));
            // The flag makes poison of the count for zero, or of the least integer's magnitude.
            if matches!(instruction.intrinsic().as_deref(), Some("llvm.ctlz" | "llvm.cttz" | "llvm.abs")) {
                instruction.set_operand(1, instruction.ty().context().bool(false));
            }
        }
        _ => {}
    }
}

/// A constant with zeros for all that is undefined in it. Clang folds `1 / 0` to such a constant, for one.
fn with_zeros(constant: Value) -> Value {
    if constant.is_undef() {
        return constant.ty().zero();
    }
    if !constant.ty().has_members() || constant.constant_opcode().is_some() {
        return constant;
    }
    let members: Vec<Value> = constant.operands().map(with_zeros).collect();
    if constant.operands().eq(members.iter().copied()) { constant } else { constant.ty().const_aggregate(&members) }
}

fn define_operands(instruction: Value) {
    for (index, operand) in (0..).zip(instruction.operands()).filter(|(_, operand)| operand.is_constant()) {
        let defined = with_zeros(operand);
        if defined != operand {
            instruction.set_operand(index, defined);
        }
    }
}

/// Gives a value to each element that a shuffle leaves open, such as the fourth of a `float3`.
fn define_shuffle(shuffle: Value) {
    let (length, lanes) = (shuffle.operand(0).ty().member_count() as i32, shuffle.shuffle_mask());
    let [first, second] = [0, 1].map(|index| shuffle.operand(index));
    let [first, second] = [first, second].map(|source| if source.is_constant() { with_zeros(source) } else { source });
    shuffle.set_operand(0, first);
    if lanes.iter().any(|lane| !(0..length).contains(lane)) {
        let lanes = lanes.into_iter().map(|lane| if lane < 0 { length } else { lane });
        shuffle.replace(Builder::before(shuffle).shuffle(first, second, lanes));
    }
}

/// Whether only switches on a variable that is set to constants lead here. That is how clang leaves nested scopes, and
/// their defaults are never taken.
fn is_default_of_cleanups(unreachable: Value) -> bool {
    let is_of_cleanups = |switch: Value| {
        let variable = switch.condition().and_then(Value::address).filter(|variable| variable.is(Opcode::LLVMAlloca));
        let is_plain = |user: Value| match user.opcode() {
            Some(Opcode::LLVMStore) => user.operand(0).is_constant(),
            opcode => opcode == Some(Opcode::LLVMLoad),
        };
        switch.is(Opcode::LLVMSwitch) && variable.is_some_and(|variable| variable.users().all(is_plain))
    };
    let mut edges = unreachable.block().predecessors().map(|block| block.terminator());
    unreachable.previous().is_none() && edges.next().is_some_and(is_of_cleanups)
}

/// Replaces `instruction`, for its users, by what `wrap` makes of it.
fn wrap_result(instruction: Value, wrap: impl FnOnce(&Builder, Value) -> Value) {
    let builder = Builder::before(instruction);
    let copy = builder.insert(instruction.duplicate());
    instruction.replace(wrap(&builder, copy));
}

/// Has `instruction` give some value where it would give poison.
pub fn freeze(instruction: Value) {
    if !instruction.users().all(|user| user.is(Opcode::LLVMFreeze)) {
        wrap_result(instruction, Builder::freeze);
    }
}

/// Takes a shift's count or an element's index modulo `bound`. OpenCL C says so of counts and clang spells that out, but
/// older compilers and SPIR-V leave it to us.
fn keep_below(instruction: Value, operand: u32, bound: u64) {
    let number = instruction.operand(operand);
    let always_fits = number.ty().scalar_bits() <= bound.ilog2();
    if always_fits || number.as_uint().is_some_and(|number| number < bound) {
        return;
    }
    let (builder, constant) = (Builder::before(instruction), |value: u64| number.ty().const_int(value as i64));
    let wrapped = match bound.is_power_of_two() {
        true => builder.and(number, constant(bound - 1)),
        // Any value will do here, and this is cheaper than a remainder.
        false => builder.select(builder.below(number, constant(bound)), number, constant(0)),
    };
    instruction.set_operand(operand, wrapped);
}

fn guard_divisor(division: Value) {
    let (builder, divisor) = (Builder::before(division), division.operand(1));
    division.set_operand(1, builder.select(builder.is_nonzero(divisor), divisor, divisor.ty().const_int(1)));
}

/// Divides by 1 in place of 0 and -1, and negates afterwards. The guard does not depend on the dividend, so that a
/// divisor which all work-items share stays shared.
fn guard_signed_divisor(division: Value) {
    let (builder, divisor) = (Builder::before(division), division.operand(1));
    let constant = |value| divisor.ty().const_int(value);
    let is_unsafe = builder.below(builder.add(divisor, constant(1)), constant(2));
    division.set_operand(1, builder.select(is_unsafe, constant(1), divisor));
    if division.is(Opcode::LLVMSDiv) {
        wrap_result(division, |builder, quotient| {
            builder.select(builder.equal(divisor, constant(-1)), builder.sub(constant(0), quotient), quotient)
        });
    }
}
