//! Looks up bytes in a short table: a shuffle picks an entry from each row, and the index's upper bits pick the row.

use super::Widener;
use crate::cpu::analyse::tables::{LookUp, ROW};
use crate::ir::{Opcode, Value};

/// No system protects memory in smaller pieces.
const PAGE: u32 = 4096;

impl Widener<'_> {
    /// All rows that the index can reach are read. That cannot fault if they share a page with an entry that a lane reads.
    pub(super) fn look_up(&self, look_up: &LookUp, otherwise: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let (builder, int) = (self.builder, self.builder.context.int(32));
        let LookUp { table, rows, .. } = look_up;
        let add_term = |start, &(term, scale)| self.element(start, self.base(term), scale);
        let start = table.terms.iter().fold(builder.offset_by(self.base(table.base), table.offset), add_term);
        let in_page = builder.and(builder.cast(Opcode::LLVMPtrToInt, start, int), int.const_int((PAGE - 1).into()));
        let fits = builder.below(in_page, int.const_int((PAGE - rows * ROW + 1).into()));
        let is_safe = builder.and(fits, self.any(self.mask.get()));
        builder.if_else(builder.likely(is_safe), || vec![self.shuffled(look_up, start)], otherwise)
    }

    fn shuffled(&self, &LookUp { index, rows, width, .. }: &LookUp, start: Value) -> Value {
        let (builder, lanes) = (self.builder, self.lanes);
        let indices = builder.freeze(builder.resize(self.vector(index), builder.context.int(8).vector(lanes), false));
        let piece = |first: u32| {
            self.pick(start, rows, builder.permute(indices, (first..first + width).map(|lane| (lane % lanes) as i32)))
        };
        let pieces = Vec::from_iter((0..lanes).step_by(width as usize).map(piece));
        builder.permute(builder.concatenate(&pieces), 0..lanes as i32)
    }

    /// One half of the rows is done before the other is begun, so that few registers are in use.
    fn pick(&self, start: Value, rows: u32, indices: Value) -> Value {
        let (builder, bytes) = (self.builder, indices.ty());
        let bits = |mask: u32| builder.and(indices, bytes.const_int(mask.into()));
        if rows == 1 {
            let row = builder.load(bytes.scalar().vector(ROW), start, 1);
            let repeated = builder.permute(row, (0..bytes.member_count() as u32).map(|place| (place % ROW) as i32));
            return self.machine.architecture().shuffle_bytes(builder, repeated, bits(ROW - 1));
        }
        let half = rows.next_power_of_two() / 2;
        let front = self.pick(start, half, indices);
        let back = self.pick(builder.offset_by(start, (half * ROW).into()), rows - half, indices);
        builder.select(builder.is_nonzero(bits(half * ROW)), back, front)
    }
}
