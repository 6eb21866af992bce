//! Looks up entries in a short table: a shuffle picks one from each row, and the index's upper bits pick the row.

use super::Widener;
use crate::cpu::analyse::tables::LookUp;
use crate::cpu::is_program_variable;
use crate::ir::{Opcode, Value};

/// No system protects memory in smaller pieces.
const PAGE: u32 = 4096;

impl Widener<'_> {
    /// All rows that the index can reach are read. That cannot fault if they share a page with an entry that a lane reads.
    pub(super) fn look_up(&self, look_up: &LookUp, otherwise: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
        let builder = self.builder;
        let LookUp { table, rows, .. } = look_up;
        let add_term = |start, &(term, scale)| self.element(start, self.base(term), scale);
        let start = table.terms.iter().fold(builder.offset_by(self.base(table.base), table.offset), add_term);
        let is_safe = builder.and(self.is_in_one_page(start, look_up.bytes_in_rows(*rows)), self.any(self.mask.get()));
        builder.if_else(builder.likely(is_safe), || vec![self.shuffled(look_up, self.unbounded(start))], otherwise)
    }

    pub(super) fn is_in_one_page(&self, start: Value, bytes: u32) -> Value {
        let (builder, int) = (self.builder, self.builder.context.int(32));
        let in_page = builder.and(builder.cast(Opcode::LLVMPtrToInt, start, int), int.const_int((PAGE - 1).into()));
        builder.below(in_page, int.const_int((PAGE - bytes + 1).into()))
    }

    /// An address from which more may be read than its object holds. LLVM takes a load that is wider than a variable to be
    /// of another object, and would move it past the stores to that variable.
    pub(super) fn unbounded(&self, address: Value) -> Value {
        match self.builder.module.variables().any(is_program_variable) {
            true => self.builder.assembly_giving(address.ty(), "", "=r,0", &[address]),
            false => address,
        }
    }

    /// Picks from the words of two registers.
    pub(super) fn pick_words(&self, start: Value, indices: Value) -> Value {
        let (builder, permute) = (self.builder, self.machine.permute_pair.expect("the analysis has checked"));
        let [front, back] = [0, self.machine.register_bits / 8]
            .map(|offset| builder.freeze(builder.load(indices.ty(), builder.offset_by(start, offset.into()), 1)));
        builder.intrinsic(permute, &[], &[front, indices, back])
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
        if ty.scalar_bits() > 8 {
            return self.pick_words(start, indices);
        }
        let row = builder.load(ty.scalar().vector(length), start, 1);
        let repeated = builder.permute(row, (0..look_up.width).map(|place| (place % length) as i32));
        let columns = builder.and(indices, ty.const_int((length - 1).into()));
        self.machine.architecture().shuffle_bytes(builder, repeated, columns)
    }
}
