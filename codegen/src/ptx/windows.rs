//! Gives a constant length to loops such as `for (x = id - 2; x <= id + 2; x++)`, which LLVM can then unroll.

use crate::ir::{Builder, Function, IntPredicate::*, Opcode, Value};
use crate::{Result, passes};

pub fn count_from_zero(function: Function) -> Result<()> {
    let is_signed = |test: &Value| {
        test.is(Opcode::LLVMICmp) && [LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE].contains(&test.int_predicate())
    };
    if Vec::from_iter(function.instructions().filter(is_signed)).into_iter().filter_map(rewrite).count() == 0 {
        return Ok(());
    }
    passes::run_on(function, "loop(loop-unroll-full),instsimplify,simplifycfg", None)
}

/// An `int` as another one and a constant that is added to it without overflow.
fn split(sum: Value) -> (Value, i64) {
    let addend = (sum.is(Opcode::LLVMAdd) && sum.has_no_signed_wrap()).then(|| sum.operand(1).as_int()).flatten();
    addend.map_or((sum, 0), |addend| (sum.operand(0), addend))
}

fn rewrite(test: Value) -> Option<()> {
    let ((counter, offset), (centre, end)) = (split(test.operand(0)), split(test.operand(1)));
    let inputs = Vec::from_iter((counter.is_phi() && counter.ty().int_bits() == Some(32)).then(|| counter.incoming())?);
    let is_known = |&(input, _): &(Value, _)| [centre, counter].contains(&split(input).0);
    // Then the centre is known on every way into the loop, and so does not change within it.
    (inputs.iter().all(is_known) && centre != counter).then_some(())?;

    let long = |number| counter.ty().context().i64(number);
    let distance = Builder::before(counter).phi(long(0).ty(), &[]);
    for (input, block) in inputs {
        let (base, addend) = split(input);
        let step = || Builder::before(block.terminator()).add(distance, long(addend));
        distance.add_incoming(if base == centre { long(addend) } else { step() }, block);
    }
    test.replace(Builder::before(test).icmp(test.int_predicate(), distance, long(end - offset)));
    Some(())
}
