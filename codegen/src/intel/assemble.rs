//! Validates and encodes a kernel, and resolves its jumps.

use super::flow::Segment;
use super::isa::{self, Detail, Encoded, GRF, Instruction, Math, Opcode, Syntax};
use crate::{Error, Result};
use cruller_core::intel::Platform;

/// Appends a kernel to `code`. Returns the offset in `code`, and the source location, of each instruction.
pub fn assemble(mut segments: Vec<Segment>, platform: &Platform, code: &mut Vec<u8>) -> Result<Vec<(u32, u32)>> {
    segments.iter_mut().for_each(pad_divisions);
    let encode = |instruction: &Instruction| {
        isa::validate(instruction, platform).and_then(|()| isa::encode(instruction, platform.generation)).map_err(
            |rule| {
                let text = Syntax { instruction, generation: platform.generation, offset: 0 }.to_string();
                Error::new(format!("internal error: '{}' breaks a rule of the hardware: {rule}", text.trim()))
            },
        )
    };
    let encoded =
        segments.iter().map(|segment| segment.iter().map(encode).collect()).collect::<Result<Vec<Vec<Encoded>>>>()?;
    let mut starts = vec![code.len() as u32];
    for segment in &encoded {
        starts.push(starts[starts.len() - 1] + segment.iter().map(|word| word.size()).sum::<u32>());
    }
    let mut rows = Vec::new();
    for (mut instruction, mut word) in segments.into_iter().flatten().zip(encoded.into_iter().flatten()) {
        let offset = code.len() as u32;
        if let Detail::Branch { distances, .. } = &mut instruction.detail {
            *distances = distances.map(|segment| starts[segment as usize].wrapping_sub(offset) as i32);
            word = isa::encode(&instruction, platform.generation)
                .map_err(|limit| format!("it is too long for {}, where {limit}", platform.code_name))?;
        }
        word.append_to(code);
        rows.push((offset, instruction.location));
    }
    Ok(rows)
}

/// The instruction after a float division must not write more than one register. Where a segment ends, it could be
/// any instruction.
fn pad_divisions(segment: &mut Segment) {
    let is_short = |next: &Instruction| {
        next.message().is_none() && next.written().is_none_or(|(_, bytes)| bytes.len() as u32 <= GRF)
    };
    for index in (0..segment.len()).rev() {
        if segment[index].detail == Detail::Math(Math::Divide) && !segment.get(index + 1).is_some_and(is_short) {
            segment.insert(
                index + 1,
                Instruction { location: segment[index].location, ..Instruction::bare(Opcode::Nop, 1, Detail::None) },
            );
        }
    }
}
