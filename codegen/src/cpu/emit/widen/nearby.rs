//! Serves lanes that lie close together from a window of memory: two loads and a permute in place of a gather.

use super::Widener;
use super::places::Places;
use crate::cpu::analyse::access::Access;
use crate::cpu::analyse::nearby::{WINDOW_BYTES, WINDOW_LANES};
use crate::ir::{IntPredicate, Value};

const WORD: i64 = 4;

/// The window of some lanes.
struct Window {
    start: Value,
    /// How many bytes into it each lane's data begins.
    offsets: Value,
    /// Whether it holds the data of all lanes that are on, and can be read.
    serves: Value,
}

impl Widener<'_> {
    pub(super) fn load_nearby(&self, access: &Access, otherwise: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let builder = self.builder;
        let Some(Places::Indexed { base, indices, scale: scale @ 1.. }) = self.indexed(access.address) else {
            return otherwise();
        };
        let firsts = (0..self.lanes).step_by(WINDOW_LANES as usize);
        let windows = Vec::from_iter(firsts.map(|first| self.window(access, (base, indices, scale), first)));
        let serves = windows.iter().fold(builder.context.bool(true), |all, window| builder.and(all, window.serves));
        let element = |at: i64| {
            let pieces = Vec::from_iter(windows.iter().map(|window| self.pick_element(access, window, at)));
            let words = builder.permute(builder.concatenate(&pieces), 0..self.lanes as i32);
            self.split_word(words, access)[0]
        };
        builder.if_else(builder.likely(serves), || (0..access.count).map(element).collect(), otherwise)
    }

    /// The window starts at the lower of the outer lanes' addresses, even if that lane is off.
    fn window(&self, access: &Access, (base, indices, scale): (Value, Value, i64), first: u32) -> Window {
        let (builder, lanes) = (self.builder, self.lanes.min(WINDOW_LANES));
        let own = |vector| builder.permute(vector, (0..WINDOW_LANES).map(|lane| (first + lane % lanes) as i32));
        let (indices, on) = (builder.freeze(own(indices)), own(self.active()));
        let lowest = builder.math("llvm.smin", &[0, lanes - 1].map(|lane| builder.extract(indices, lane)));
        let start = self.element(base, lowest, scale);
        let distances = builder.sub(indices, builder.splat(lowest, WINDOW_LANES));
        let offsets = builder.mul(distances, distances.ty().const_int(scale));

        let reach = (i64::from(WINDOW_BYTES) - access.bytes()) / scale + 1;
        let mut is_inside = builder.below(distances, distances.ty().const_int(reach));
        if scale % access.size != 0 {
            let misalignment = builder.and(offsets, offsets.ty().const_int(access.size - 1));
            is_inside = builder.and(is_inside, builder.equal(misalignment, misalignment.ty().zero()));
        }
        let any = |lanes| builder.is_nonzero(builder.bitcast(lanes, builder.context.int(WINDOW_LANES)));
        let holds_all = builder.not(any(builder.and(on, builder.not(is_inside))));
        // Seen from the highest indices, the lowest would seem near.
        let limit = lowest.ty().const_int(i64::from(i32::MAX) - reach);
        let never_wraps = builder.icmp(IntPredicate::LLVMIntSLT, lowest, limit);
        let is_safe = builder.and(any(on), self.is_in_one_page(start, WINDOW_BYTES));
        let serves = builder.and(builder.and(holds_all, never_wraps), is_safe);
        Window { start: self.unbounded(start), offsets, serves }
    }

    /// A word for each lane, with the element in its lowest bits.
    fn pick_element(&self, access: &Access, window: &Window, element: i64) -> Value {
        let builder = self.builder;
        let constant = |number| window.offsets.ty().const_int(number);
        let offsets = builder.add(window.offsets, constant(element * access.size));
        let words = self.pick_words(window.start, builder.lshr(offsets, constant(WORD.ilog2().into())));
        builder.lshr(words, builder.mul(builder.and(offsets, constant(WORD - access.size)), constant(8)))
    }
}
