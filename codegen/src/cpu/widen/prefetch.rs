//! Hints for what the processor's own prefetcher misses: short rows, many rows at once, and leaps over the whole range.

use super::{Access, Pattern, Widener};
use crate::analysis::Cfg;
use crate::cpu::index::range_stride;
use crate::cpu::input::Input;
use crate::ir::{Builder, Opcode, Value, space};

const LINE: i64 = 64;
/// How far along a row to look. Further ahead, lines leave the cache again where a kernel reads many rows.
const BYTES_AHEAD: i64 = 4 * LINE;
const PASSES_AHEAD: i64 = 6;

impl Widener<'_> {
    pub(super) fn prefetch(&self, access: &Access) {
        let (builder, Pattern::Dense(step @ 1..)) = (self.builder, access.pattern) else { return };
        let bytes = i64::from(self.lanes) * step * access.size;
        let is_streamed = self.reads_ahead && bytes >= LINE && access.address.ty().address_space() == space::GLOBAL;
        let along_row = || is_streamed.then(|| builder.context.i64(BYTES_AHEAD.max(bytes)));
        let Some(distance) = self.distance_to_a_later_pass(access).or_else(along_row) else { return };
        let ahead = builder.offset(self.base(access.address), distance);
        (0..bytes).step_by(LINE as usize).for_each(|offset| hint(builder, ahead, offset));
    }

    /// For an access in a loop that steps by the size of the range.
    fn distance_to_a_later_pass(&self, access: &Access) -> Option<Value> {
        let (builder, cfg) = (self.builder, &self.structure.cfg);
        let (leap, scale) = range_stride(access.address)?;
        let [source, here] = [leap, access.instruction].map(|value| cfg.number(value.block()));
        let is_at_hand =
            source != here && cfg.graph.dominates(source, here) && cfg.loops.left_by(source, here).next().is_none();
        (is_at_hand && self.shapes.of(leap).is_uniform()).then(|| {
            let leap = builder.resize(self.base(leap), builder.context.int(64), true);
            builder.mul(leap, builder.context.i64(scale.wrapping_mul(PASSES_AHEAD)))
        })
    }
}

/// For a region that runs one work-item at a time. A loop that walks memory from a start that was itself loaded, as over
/// a sparse row, is short, and its mispredicted end keeps the processor from running ahead to the next row's data.
pub fn prefetch_rows(cfg: &Cfg) {
    let source = |value: Value| if value.is_cast() { value.operand(0) } else { value };
    // The start of the row that `index` walks, and the block before the loop.
    let row_of = |index: Value| {
        let is_next = |input: Value| {
            input.is(Opcode::LLVMAdd) && input.operand(0) == index && input.operand(1).as_int() == Some(1)
        };
        let inputs = (index.is_phi() && index.operands().any(is_next)).then(|| index.incoming());
        inputs?.find(|&(start, _)| source(start).is(Opcode::LLVMLoad))
    };
    let addresses = cfg.instructions().filter(|load| load.is(Opcode::LLVMLoad)).map(|load| load.operand(0));
    for address in addresses.filter(|address| address.is(Opcode::LLVMGetElementPtr)).collect::<Vec<_>>() {
        let base = address.operand(0);
        let is_argument = matches!(Input::of(base), Some(Input::Argument(_))) && base.block() == cfg.blocks[0];
        if let Some((start, before)) = row_of(source(address.operand(1))).filter(|_| is_argument) {
            let builder = Builder::before(before.terminator());
            hint(&builder, builder.gep(address.gep_source_type(), base, &[start]), 2 * BYTES_AHEAD);
        }
    }
}

fn hint(builder: &Builder, address: Value, offset: i64) {
    let [for_reading, keep_close, is_data] = [0, 3, 1].map(|setting| builder.context.i32(setting));
    builder.math("llvm.prefetch", &[builder.offset_by(address, offset), for_reading, keep_close, is_data]);
}
