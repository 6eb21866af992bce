//! Looks up entries in a short table: a shuffle picks one from each row, and the index's upper bits pick the row.

use super::Widener;
use crate::cpu::analyse::tables::LookUp;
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
        let fits = builder.below(in_page, int.const_int((PAGE - look_up.bytes_in_rows(*rows) + 1).into()));
        let is_safe = builder.and(fits, self.any(self.mask.get()));
        builder.if_else(builder.likely(is_safe), || vec![self.shuffled(look_up, start)], otherwise)
    }

    fn shuffled(&self, look_up: &LookUp, start: Value) -> Value {
        let (builder, lanes, &LookUp { index, entry, rows, width, .. }) = (self.builder, self.lanes, look_up);
        let bits = builder.context.int(entry.scalar_bits());
        let indices = builder.freeze(builder.resize(self.vector(index), bits.vector(lanes), false));
        let piece = |first: u32| {
            let indices = builder.permute(indices, (first..first + width).map(|lane| (lane % lanes) as i32));
            self.pick(look_up, start, rows, indices)
        };
        let pieces = Vec::from_iter((0..lanes).step_by(width as usize).map(piece));
        builder.bitcast(builder.permute(builder.concatenate(&pieces), 0..lanes as i32), entry.vector(lanes))
    }

    /// One half of the rows is done before the other is begun, so that few registers are in use.
    fn pick(&self, look_up: &LookUp, start: Value, rows: u32, indices: Value) -> Value {
        if rows == 1 {
            return self.pick_in_row(look_up, start, indices);
        }
        let (builder, half) = (self.builder, rows.next_power_of_two() / 2);
        let front = self.pick(look_up, start, half, indices);
        let back =
            self.pick(look_up, builder.offset_by(start, look_up.bytes_in_rows(half).into()), rows - half, indices);
        let is_in_back = builder.is_nonzero(builder.and(indices, indices.ty().const_int((half * look_up.row).into())));
        builder.select(is_in_back, back, front)
    }

    fn pick_in_row(&self, look_up: &LookUp, start: Value, indices: Value) -> Value {
        let (builder, ty, length) = (self.builder, indices.ty(), look_up.row);
        if let Some(permute) = self.machine.permute_pair.filter(|_| ty.scalar_bits() > 8) {
            // The second half may lie past the table's end.
            let [front, back] = [0, look_up.bytes_in_rows(1) / 2]
                .map(|offset| builder.freeze(builder.load(ty, builder.offset_by(start, offset.into()), 1)));
            return builder.intrinsic(permute, &[], &[front, indices, back]);
        }
        let row = builder.load(ty.scalar().vector(length), start, 1);
        let repeated = builder.permute(row, (0..look_up.width).map(|place| (place % length) as i32));
        let columns = builder.and(indices, ty.const_int((length - 1).into()));
        self.machine.architecture().shuffle_bytes(builder, repeated, columns)
    }
}
