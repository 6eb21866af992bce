//! Chooses how many lanes a thread has, by trying which width fits in the registers.

use super::isa::{self, Opcode};
use super::machine::Program;
use super::ssa::{self, Function, Nesting, Operation, Value};
use super::{expand, regalloc};
use crate::analysis::KernelFacts;
use crate::ir;
use crate::primitive::Primitive;
use crate::{Error, Result};
use cruller_core::intel::{Platform, payload::Payload};
use cruller_core::program::KernelSignature;

const WIDTHS: [u32; 3] = [32, 16, 8];
/// The width of a kernel that uses sub-groups and leaves their size open.
pub const DEFAULT_SUB_GROUP_SIZE: u32 = 16;
/// Registers that reads may fill by going early, in an eager attempt and in a frugal one.
const EAGER_READ_REGISTERS: u32 = 48;
const FRUGAL_READ_REGISTERS: u32 = 8;

/// A sub-group is a thread, so a kernel that can tell its sub-groups' size has a fixed width.
pub fn fix(kernel: ir::Function, signature: &KernelSignature) -> Result<Option<u32>> {
    let facts = KernelFacts::of(kernel);
    let queries = [Primitive::SubGroupSize, Primitive::SubGroupId, Primitive::SubGroupLane];
    let sees_width = facts.has_sub_groups() || queries.into_iter().any(|query| facts.calls(query));
    let width = match signature.required_sub_group_size {
        Some(size) if !WIDTHS.contains(&size) => {
            return Err(format!("the sub-group size must be 8, 16 or 32, not {size}").into());
        }
        required => required.or(sees_width.then_some(DEFAULT_SUB_GROUP_SIZE)),
    };
    for call in kernel.instructions().filter(|&call| Primitive::called_by(call) == Some(Primitive::SubGroupSize)) {
        call.replace(call.ty().const_int(width.unwrap_or(DEFAULT_SUB_GROUP_SIZE).into()));
    }
    Ok(width)
}

/// Whether lanes may leave a loop far apart. If their turns follow from their ids by sums, neighbours leave together.
fn has_ragged_loop(function: &Function, nesting: &Nesting) -> bool {
    use {Opcode::*, Operation::*};
    let is_smooth = |instruction: &ssa::Instruction| {
        let operation = instruction.operation;
        let is_linear = matches!(operation, Payload { .. } | Compare(_) | Plain(Mov | Add | Mul | Shl | And | Or));
        is_linear && !instruction.ty.is_float()
    };
    let (mut pending, mut users) = (Vec::<Value>::new(), vec![Vec::<Value>::new(); function.values.len()]);
    for phi in function.blocks.iter().flat_map(|block| &block.phis) {
        phi.inputs
            .iter()
            .filter_map(|(_, source)| source.value())
            .for_each(|input| users[input.index()].push(phi.result));
    }
    for instruction in function.instructions() {
        instruction.inputs().for_each(|input| users[input.index()].extend(&instruction.results));
        pending.extend(instruction.results.iter().filter(|_| !is_smooth(instruction)));
    }
    let mut is_erratic = vec![false; function.values.len()];
    while let Some(value) = pending.pop() {
        if !function.values[value.index()].is_uniform && !std::mem::replace(&mut is_erratic[value.index()], true) {
            pending.extend(&users[value.index()]);
        }
    }
    function.blocks.iter().enumerate().any(|(index, block)| {
        let leaves_loop = block.successors.iter().any(|&target| nesting.loop_left(index, target).is_some());
        leaves_loop && block.test_inputs().any(|input| is_erratic[input.index()])
    })
}

/// Wider threads share their scalar work among more lanes, but leave more lanes idle in a small group, or in a
/// loop that lanes leave one by one.
pub fn worthwhile(function: &Function, nesting: &Nesting, signature: &KernelSignature) -> Vec<u32> {
    let group_size =
        signature.required_group_size.map_or(u32::MAX, |size| size.iter().fold(1, |all, &one| one.saturating_mul(all)));
    let widest = if has_ragged_loop(function, nesting) { 16 } else { 32 };
    WIDTHS.into_iter().filter(|&lanes| lanes <= widest && (lanes / 2 < group_size || lanes == 8)).collect()
}

/// Takes the first width at which nothing spills, or else the last. Returns the bytes of spill space too.
pub fn first_that_fits(
    function: &Function,
    nesting: &Nesting,
    widths: &[u32],
    platform: &Platform,
) -> Result<(Program, Payload, u32)> {
    let mut attempts: Vec<_> = widths.iter().flat_map(|&lanes| [(lanes, true), (lanes, false)]).collect();
    // At 32 lanes, the latency that going without early reads would cost outweighs the gain.
    attempts.retain(|&attempt| attempt != (32, false) || widths.len() == 1);
    for (number, &(lanes, is_eager)) in (1..).zip(&attempts) {
        let mut function = function.clone();
        if is_eager {
            ssa::hoist_invariants(&mut function, nesting, true);
            ssa::number_values(&mut function, nesting);
        }
        let read_registers = if is_eager { EAGER_READ_REGISTERS } else { FRUGAL_READ_REGISTERS };
        ssa::schedule(&mut function, read_registers * isa::GRF / lanes);
        let (mut program, payload) = expand::expand(&function, nesting, lanes, platform);
        let spills = regalloc::allocate(&mut program, &platform.features, number == attempts.len())?;
        if let Some(spills) = spills {
            return Ok((program, payload, spills));
        }
    }
    Err(Error::new("its values do not fit in the registers, even with spills"))
}
