//! Hints for memory that scalar code will soon read.

use crate::analysis::Cfg;
use crate::cpu::input::Input;
use crate::ir::{Builder, Opcode, Value};

pub const LINE: i64 = 64;
/// How far along a row to look. Further ahead, lines leave the cache again where a kernel reads many rows.
pub const BYTES_AHEAD: i64 = 4 * LINE;

/// For a region that runs one work-item at a time. A loop that walks memory from a start that was itself loaded, as over
/// a sparse row, is short, and its mispredicted end keeps the processor from running ahead to the next row's data.
pub fn sparse_rows(cfg: &Cfg) {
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

pub fn hint(builder: &Builder, address: Value, offset: i64) {
    let [for_reading, keep_close, is_data] = [0, 3, 1].map(|setting| builder.context.i32(setting));
    builder.math("llvm.prefetch", &[builder.offset_by(address, offset), for_reading, keep_close, is_data]);
}
