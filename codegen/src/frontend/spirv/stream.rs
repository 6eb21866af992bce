//! Splits a module into instructions, and an instruction into operands.

use std::cell::Cell;

use spirv::Op;

use crate::{Error, Result};

const HEADER_WORDS: usize = 5;
/// Nothing that 1.5 and 1.6 add to the kernel environment needs more than 1.4 does.
const NEWEST_VERSION: [u8; 2] = [1, 6];

/// The number by which instructions refer to a type, a value or a block.
pub type Id = u32;

/// The module's words in this machine's byte order, header included.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, []) = bytes.as_chunks() else { return Err(Error::new("its size is not a whole number of words")) };
    if chunks.len() < HEADER_WORDS {
        return Err(Error::new("it ends inside its header"));
    }
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    let order = orders.into_iter().find(|order| order(chunks[0]) == spirv::MAGIC_NUMBER);
    let words: Vec<u32> =
        chunks.iter().copied().map(order.ok_or_else(|| Error::new("its magic number is wrong"))?).collect();
    match words[1].to_be_bytes() {
        [_, major @ 1, minor, _] if [major, minor] <= NEWEST_VERSION => Ok(words),
        [_, major, minor, _] => Err(format!("version {major}.{minor} is not supported").into()),
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// The index of its first word.
    pub position: usize,
    pub op: Op,
    pub operands: &'a [u32],
}

impl Instruction<'_> {
    /// Says where `error` arose.
    pub fn locate(&self, error: Error) -> Error {
        format!("Op{:?} at word {}: {error}", self.op, self.position).into()
    }
}

pub fn instructions(words: &[u32]) -> Result<Vec<Instruction<'_>>> {
    let (mut instructions, mut position) = (Vec::new(), HEADER_WORDS);
    while let Some(&first) = words.get(position) {
        let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
        let operands = words.get(position + 1..position + length);
        let operands =
            operands.ok_or_else(|| format!("the instruction at word {position} cannot have {length} words"))?;
        let op = Op::from_u32(opcode).ok_or_else(|| format!("the opcode {opcode} at word {position} is unknown"))?;
        instructions.push(Instruction { position, op, operands });
        position += length;
    }
    Ok(instructions)
}

/// The operands of an instruction that are still to be read.
#[derive(Default)]
pub struct Operands<'a>(Cell<&'a [u32]>);

impl<'a> Operands<'a> {
    pub fn new(words: &'a [u32]) -> Self {
        Self(Cell::new(words))
    }

    pub fn is_empty(&self) -> bool {
        self.0.get().is_empty()
    }

    pub fn optional(&self) -> Option<u32> {
        let (&word, rest) = self.0.get().split_first()?;
        self.0.set(rest);
        Some(word)
    }

    pub fn word(&self) -> Result<u32> {
        self.optional().ok_or_else(|| Error::new("an operand is missing"))
    }

    pub fn rest(&self) -> &'a [u32] {
        self.0.take()
    }

    /// A value of the enumeration that `from_u32` belongs to.
    pub fn choice<T>(&self, from_u32: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        from_u32(word).ok_or_else(|| format!("{word} is no {kind}").into())
    }

    pub fn string(&self) -> Result<String> {
        let mut bytes = Vec::new();
        loop {
            for byte in self.optional().ok_or_else(|| Error::new("a string has no end"))?.to_le_bytes() {
                if byte == 0 {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                bytes.push(byte);
            }
        }
    }
}
