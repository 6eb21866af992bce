//! Turns the usual compare-and-swap loop for adding floats into the one atomic operation that it stands for.
//!
//! As a loop it would keep a CPU from running the region in lanes, and have a GPU's lanes spoil each other's attempts.

use crate::ir::{AtomicOp, Block, Builder, Function, IntPredicate, Opcode, Value};
use crate::primitive::is_pure;
use crate::{Result, passes};

pub fn replace_loops(kernel: Function) -> Result<()> {
    let exchanges: Vec<Value> = kernel.instructions().filter(|value| value.is(Opcode::LLVMAtomicCmpXchg)).collect();
    match exchanges.into_iter().filter_map(replace_loop).count() {
        0 => Ok(()),
        _ => passes::run_on(kernel, "instsimplify,simplifycfg", None),
    }
}

fn without_casts(mut value: Value) -> Value {
    while value.is(Opcode::LLVMBitCast) || value.is(Opcode::LLVMAddrSpaceCast) {
        value = value.operand(0);
    }
    value
}

fn is_member(value: Value, exchange: Value, member: u32) -> bool {
    value.is(Opcode::LLVMExtractValue) && value.operand(0) == exchange && value.member_path() == [member]
}

/// Whether the block is a loop that repeats exactly while the exchange fails.
fn repeats_on_failure(block: Block, exchange: Value) -> bool {
    let (Some(condition), targets) = (block.terminator().condition(), block.successors().collect::<Vec<_>>()) else {
        return false;
    };
    let compares = |predicate| {
        let is_pair = |found: Value, expected: Value| is_member(found, exchange, 0) && expected == exchange.operand(1);
        condition.is(Opcode::LLVMICmp)
            && condition.int_predicate() == predicate
            && (is_pair(condition.operand(0), condition.operand(1))
                || is_pair(condition.operand(1), condition.operand(0)))
    };
    match targets[..] {
        [after, again] if again == block && after != block => {
            is_member(condition, exchange, 1) || compares(IntPredicate::LLVMIntEQ)
        }
        [again, after] if again == block && after != block => compares(IntPredicate::LLVMIntNE),
        _ => false,
    }
}

fn replace_loop(exchange: Value) -> Option<()> {
    let block = exchange.block();
    let [address, old, new] = [0, 1, 2].map(|index| without_casts(exchange.operand(index)));
    let is_inside = |value: Value| value.is_instruction() && value.block() == block;
    let is_current = is_inside(old)
        && match old.opcode()? {
            Opcode::LLVMLoad => without_casts(old.operand(0)) == address,
            Opcode::LLVMPHI => is_member(without_casts(old.incoming_from(block)?), exchange, 0),
            _ => false,
        };
    let is_old = |sum: Value| without_casts(sum) == old;
    let (operation, term) = match (new.opcode()?, &new.operands().collect::<Vec<_>>()[..]) {
        (Opcode::LLVMFAdd, &[sum, term] | &[term, sum]) if is_old(sum) => (AtomicOp::LLVMAtomicRMWBinOpFAdd, term),
        (Opcode::LLVMFSub, &[sum, term]) if is_old(sum) => (AtomicOp::LLVMAtomicRMWBinOpFSub, term),
        _ => return None,
    };
    let does_nothing_else =
        block.instructions().all(|value| value == old || value == exchange || value.is_terminator() || is_pure(value));
    let is_fixed = !is_inside(term) && !is_inside(address) && new.ty().is_float();
    if !(is_current && is_fixed && does_nothing_else && repeats_on_failure(block, exchange)) {
        return None;
    }
    let builder = Builder::after_phis(block);
    let found = builder.atomic(operation, address, term, exchange.ordering());
    let outcome = [builder.bitcast(found, exchange.operand(1).ty()), builder.context.bool(true)];
    let (outcome, found) = (builder.aggregate(exchange.ty(), outcome), builder.bitcast(found, old.ty()));
    exchange.replace(outcome);
    old.replace(found);
    Some(())
}
