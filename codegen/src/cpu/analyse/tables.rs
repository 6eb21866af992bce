//! Finds look-ups in short tables, such as tone curves and S-boxes, which shuffles serve faster than a gather.

use super::access::{Access, Pattern};
use crate::analysis::Shapes;
use crate::cpu::machine::Machine;
use crate::ir::{Opcode, Type, Value};
use crate::passes::Place;

/// The entries that one shuffle picks from: 16 bytes, or two registers of 16 words.
const BYTES_IN_ROW: u32 = 16;
pub const WORDS_IN_ROW: u32 = 32;
const MOST_ENTRIES: u64 = 256;
const DEEPEST_SEARCH: u32 = 6;

pub struct LookUp {
    /// Where entry 0 lies. It is the same for all lanes.
    pub table: Place,
    pub index: Value,
    pub entry: Type,
    /// The entries in a row.
    pub row: u32,
    /// The rows that the index can reach. The table itself may have fewer.
    pub rows: u32,
    /// The lanes that one shuffle serves.
    pub width: u32,
    /// For all lanes together.
    pub cycles: f64,
}

impl LookUp {
    /// `None` also where a gather is faster.
    pub fn of(access: &Access, shapes: &Shapes, lanes: u32, machine: &Machine) -> Option<LookUp> {
        if access.pattern != Pattern::Scattered || !access.is_load() || access.count != 1 {
            return None;
        }
        let (row, width) = match access.size {
            1 => (BYTES_IN_ROW, machine.widest_byte_shuffle?.min(lanes.next_power_of_two().max(BYTES_IN_ROW))),
            4 => machine.permute_pair.map(|_| (WORDS_IN_ROW, WORDS_IN_ROW / 2))?,
            _ => return None,
        };
        let Place { base, offset, terms } = Place::of(access.instruction.block().function().module(), access.address);
        let (terms, own): (Vec<_>, Vec<_>) = terms.into_iter().partition(|&(term, _)| shapes.of(term).is_uniform());
        let [(index, scale)] = own[..] else { return None };
        let last = greatest(index, DEEPEST_SEARCH);
        // An address takes a narrow index as signed.
        if scale != access.size
            || last >= MOST_ENTRIES
            || index.ty().scalar_bits() <= 8
            || !shapes.of(base).is_uniform()
        {
            return None;
        }
        let (rows, costs) = (last as u32 / row + 1, machine.costs);
        let cycles = costs.check + f64::from(rows * lanes.div_ceil(width)) * (costs.shuffle + costs.simple);
        let pays = cycles < f64::from(lanes) * costs.gather_per_lane;
        let table = Place { base, offset, terms };
        pays.then_some(LookUp { table, index, entry: access.element, row, rows, width, cycles })
    }

    pub fn bytes_in_rows(&self, rows: u32) -> u32 {
        rows * self.row * self.entry.scalar_bits() / 8
    }
}

/// A bound on an integer that is taken as unsigned.
fn greatest(value: Value, depth: u32) -> u64 {
    use Opcode::*;
    let all_ones = u64::MAX >> (64 - value.ty().scalar_bits().min(64));
    let most_signed = all_ones / 2;
    let of = |operand| greatest(value.operand(operand), depth - 1);
    let non_negative = |operand| Some(of(operand)).filter(|&bound| bound <= most_signed);
    let constant = |operand| value.operand(operand).as_uint();
    let bound = match value.opcode().filter(|_| depth > 0) {
        Some(LLVMZExt | LLVMTrunc) => Some(of(0)),
        Some(LLVMAnd) => Some(of(0).min(of(1))),
        Some(LLVMOr | LLVMXor) => (of(0) | of(1)).checked_ilog2().map(|top| u64::MAX >> (63 - top)),
        Some(LLVMLShr) => constant(1).and_then(|count| of(0).checked_shr(count.try_into().ok()?)),
        Some(LLVMURem) => of(1).checked_sub(1),
        Some(LLVMSelect) => Some(of(1).max(of(2))),
        Some(LLVMCall) => match value.intrinsic().as_deref() {
            Some("llvm.umin") => Some(of(0).min(of(1))),
            // The two halves of a signed `clamp`.
            Some("llvm.smax") => non_negative(1).map(|floor| of(0).min(most_signed).max(floor)),
            Some("llvm.smin") => non_negative(0).zip(non_negative(1)).map(|(first, second)| first.min(second)),
            _ => None,
        },
        _ => value.as_uint(),
    };
    bound.map_or(all_ones, |bound| bound.min(all_ones))
}
