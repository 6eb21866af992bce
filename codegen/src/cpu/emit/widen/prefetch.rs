//! Hints for what the processor's own prefetcher misses: short rows, many rows at once, and leaps over the whole range.

use super::Widener;
use crate::cpu::analyse::access::{Access, Pattern};
use crate::cpu::analyse::range_loops::range_stride;
use crate::cpu::rewrite::prefetch::{BYTES_AHEAD, LINE, hint};
use crate::ir::{Value, space};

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
