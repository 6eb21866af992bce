//! Lays out program-scope variables and constants, and writes their initial bytes.

use crate::ir::{self, Opcode, space};
use crate::{Error, Result};
use cruller_core::program::{DeviceCode, Relocation, RelocationKind, Segment};
use rustc_hash::FxHashMap;

/// The most that a segment can hold: offsets into it are signed dwords.
const MAX_SEGMENT_SIZE: u64 = i32::MAX as u64;

pub struct Segments {
    module: ir::Module,
    places: FxHashMap<ir::Value, (Segment, u64)>,
}

/// The dwords of a constant number, lowest first.
pub fn number_bits(module: ir::Module, number: ir::Value) -> Option<Vec<u32>> {
    let (ty, folder) = (number.ty(), ir::Builder::new(module));
    if !number.is_constant() || !(ty.is_int() || ty.is_float()) {
        return None;
    }
    let integer = folder.bitcast(number, ty.context().int(ty.scalar_bits()));
    let dword = |start: u32| {
        let lowered = folder.binary(Opcode::LLVMLShr, integer, integer.ty().const_int(start.into()));
        Some(folder.resize(lowered, ty.context().int(32), false).as_uint()? as u32)
    };
    (0..ty.scalar_bits()).step_by(32).map(dword).collect()
}

impl Segments {
    /// Fills in the data segments of `code`, and their relocations.
    pub fn lay_out(module: ir::Module, code: &mut DeviceCode) -> Result<Self> {
        let is_stored = |variable: &ir::Value| {
            variable.ty().address_space() != space::LOCAL && !variable.name().starts_with("llvm.")
        };
        let is_blank =
            |variable: ir::Value| variable.initializer().is_none_or(|start| start.is_zero() || start.is_undef());
        let mut variables: Vec<_> = module.variables().filter(is_stored).collect();
        variables.sort_by_key(|&variable| is_blank(variable));
        let mut segments = Self { module, places: FxHashMap::default() };
        let (mut constants_size, mut variables_size) = (0u64, 0u64);
        for &variable in &variables {
            let is_constant = variable.is_read_only() || variable.ty().address_space() == space::CONSTANT;
            let (segment, size) = if is_constant {
                (Segment::Constants, &mut constants_size)
            } else {
                (Segment::Variables, &mut variables_size)
            };
            let ty = variable.variable_type();
            let offset = size.next_multiple_of(variable.alignment().max(module.alignment_of(ty)).into());
            *size = offset.saturating_add(module.size_of(ty));
            if *size > MAX_SEGMENT_SIZE {
                return Err(Error::new("the program's variables do not fit in a GPU's data segment"));
            }
            if !is_constant && !is_blank(variable) {
                code.variables.resize(*size as usize, 0);
            }
            segments.places.insert(variable, (segment, offset));
        }
        code.constants.resize(constants_size as usize, 0);
        code.zeroed_size = variables_size - code.variables.len() as u64;
        for variable in variables {
            if let Some(start) = variable.initializer() {
                let (segment, offset) = segments.places[&variable];
                segments.write(start, segment, offset, code)?;
            }
        }
        Ok(segments)
    }

    pub fn variables(&self) -> impl Iterator<Item = (ir::Value, Segment)> {
        self.places.iter().map(|(&variable, &(segment, _))| (variable, segment))
    }

    pub fn place_of(&self, variable: ir::Value) -> Option<(Segment, u64)> {
        self.places.get(&variable).copied()
    }

    fn write(&self, constant: ir::Value, into: Segment, offset: u64, code: &mut DeviceCode) -> Result<()> {
        let ty = constant.ty();
        let unknown = || Error::new(format!("cannot work out the initial value '{constant:?}'"));
        if constant.is_zero() || constant.is_undef() {
            return Ok(());
        } else if ty.is_vector() || ty.is_array() || ty.is_struct() {
            return (0..ty.member_count()).try_for_each(|index| {
                let member = constant.constant_member(index as u32).ok_or_else(unknown)?;
                self.write(member, into, offset + self.module.offset_of(ty, index), code)
            });
        }
        let number = match self.evaluate(constant).ok_or_else(unknown)? {
            (None, number) => number,
            (Some(segment), addend) => {
                let kind =
                    if ty.scalar_bits() == 64 { RelocationKind::Absolute64 } else { RelocationKind::AbsoluteLow32 };
                code.relocations.push(Relocation { segment: into, offset, kind, target: segment, addend });
                return Ok(());
            }
        };
        let bytes = if into == Segment::Constants { &mut code.constants } else { &mut code.variables };
        let size = self.module.store_size_of(ty) as usize;
        bytes[offset as usize..][..size].copy_from_slice(number.to_le_bytes().get(..size).ok_or_else(unknown)?);
        Ok(())
    }

    /// A scalar constant as a number, which may count from the start of a segment.
    fn evaluate(&self, constant: ir::Value) -> Option<(Option<Segment>, i64)> {
        use Opcode::*;
        let operand = |index| self.evaluate(constant.operand(index));
        match constant.constant_opcode() {
            None if constant.is_variable() => {
                self.place_of(constant).map(|(segment, offset)| (Some(segment), offset as i64))
            }
            None if constant.is_zero() => Some((None, 0)),
            None => Some((
                None,
                number_bits(self.module, constant)?.iter().rev().fold(0, |high, &low| high << 32 | i64::from(low)),
            )),
            Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMPtrToInt | LLVMIntToPtr | LLVMTrunc) => operand(0),
            Some(LLVMGetElementPtr) => {
                operand(0).map(|(base, offset)| (base, offset.wrapping_add(self.module.gep_terms(constant).0)))
            }
            Some(opcode) => match (opcode, operand(0)?, operand(1)?) {
                (LLVMAdd, (base, left), (None, right)) | (LLVMAdd, (None, left), (base, right)) => {
                    Some((base, left.wrapping_add(right)))
                }
                (LLVMSub, (base, left), (None, right)) => Some((base, left.wrapping_sub(right))),
                (LLVMSub, (first, left), (second, right)) if first == second => Some((None, left.wrapping_sub(right))),
                _ => None,
            },
        }
    }
}
