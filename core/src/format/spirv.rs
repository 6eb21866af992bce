//! The little that the driver must know of a SPIR-V module before a compiler sees it.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::{BinaryKind, Contents, Format, Section};
use crate::compiler::{Input, Language};
use crate::fallible::{TryGrow, try_string};
use crate::types::KernelSignature;
use crate::{Error, Result};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_MEMORY_MODEL: u32 = 14;
const OP_ENTRY_POINT: u32 = 15;
const OP_TYPE_BOOL: u32 = 20;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_SPEC_CONSTANT_TRUE: u32 = 48;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_DECORATE: u32 = 71;
const DECORATION_SPEC_ID: u32 = 1;

/// What a scan of a module finds.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    /// The entry points, by name only.
    pub kernels: Vec<KernelSignature>,
    /// The id and the size in bytes of each specialisation constant.
    pub constants: Vec<(u32, usize)>,
}

pub(super) fn recognises(file: &[u8]) -> bool {
    file.starts_with(&MAGIC.to_le_bytes()) || file.starts_with(&MAGIC.to_be_bytes())
}

/// Checks that `module` is a SPIR-V header and whole instructions, and sums it up.
pub(crate) fn scan(module: &[u8]) -> Result<Summary> {
    let (words, odd_bytes) = module.as_chunks::<4>();
    if !recognises(module) {
        return Err(Error::Malformed("the module does not start with SPIR-V's magic number"));
    }
    let mut rest = words
        .get(HEADER_WORDS..)
        .filter(|_| odd_bytes.is_empty())
        .ok_or(Error::Malformed("the SPIR-V module is cut short"))?;
    let value = if module.starts_with(&MAGIC.to_le_bytes()) { u32::from_le_bytes } else { u32::from_be_bytes };

    let mut summary = Summary::default();
    let mut has_memory_model = false;
    // Decorations come before types, and types before the constants that have them.
    let (mut spec_ids, mut type_sizes) = (HashMap::new(), HashMap::new());
    while let Some(&first) = rest.first() {
        let (length, opcode) = (value(first) as usize >> 16, value(first) & 0xffff);
        let instruction = rest
            .split_off(..length)
            .filter(|words| !words.is_empty())
            .ok_or(Error::Malformed("a SPIR-V instruction has an impossible length"))?;
        let missing = Error::Malformed("a SPIR-V instruction lacks an operand");
        let operand = |index: usize| instruction.get(index + 1).copied().map(value).ok_or(missing);
        match opcode {
            OP_MEMORY_MODEL => has_memory_model = true,
            OP_ENTRY_POINT => {
                let mut name = Vec::new();
                let text = instruction.iter().skip(3).flat_map(|&word| value(word).to_le_bytes());
                text.take_while(|&byte| byte != 0).try_for_each(|byte| name.try_push(byte))?;
                summary.kernels.try_push(KernelSignature { name: try_string(name)?, ..KernelSignature::default() })?;
            }
            OP_DECORATE if operand(1)? == DECORATION_SPEC_ID => {
                spec_ids.try_reserve(1)?;
                spec_ids.insert(operand(0)?, operand(2)?);
            }
            OP_TYPE_BOOL | OP_TYPE_INT | OP_TYPE_FLOAT => {
                type_sizes.try_reserve(1)?;
                type_sizes
                    .insert(operand(0)?, if opcode == OP_TYPE_BOOL { 1 } else { operand(1)?.div_ceil(8) as usize });
            }
            OP_SPEC_CONSTANT_TRUE..=OP_SPEC_CONSTANT => {
                if let (Some(&size), Some(&id)) = (type_sizes.get(&operand(0)?), spec_ids.get(&operand(1)?)) {
                    summary.constants.try_push((id, size))?;
                }
            }
            _ => {}
        }
    }
    if has_memory_model { Ok(summary) } else { Err(Error::Malformed("the SPIR-V module has no memory model")) }
}

pub(super) fn read(bytes: &[u8]) -> Result<Contents<'_>> {
    let mut contents = Contents::new(Format::SpirV, BinaryKind::Intermediate);
    contents.declared = scan(bytes)?.kernels;
    contents.inputs.try_push(Input { language: Language::SpirV, bytes })?;
    contents.sections.try_push(Section { name: try_string("module")?, bytes })?;
    Ok(contents)
}
