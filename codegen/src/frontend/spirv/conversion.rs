//! Conversions between numbers and between pointers.

use spirv::{Decoration, FPRoundingMode, Op};

use super::call::{Argument, call_symbol};
use super::{Operation, Reader, ensure};
use crate::frontend::signature::type_name;
use crate::ir::{Opcode, Type, Value, space};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Signed,
    Unsigned,
    Float,
}

/// What ends the name of a built-in that rounds in this way.
pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    Ok(match FPRoundingMode::from_u32(mode).ok_or_else(|| format!("{mode} is no rounding mode"))? {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    })
}

impl Reader<'_> {
    pub(super) fn conversion(&self, operation: Operation) -> Result<Option<Value>> {
        use Number::{Float, Signed, Unsigned};
        let result = operation.result;
        let numbers = |from, to| self.convert_number(operation, from, to);
        let pointer_result = || ensure(result.is_pointer(), "the result is no pointer");
        Ok(Some(match operation.op {
            Op::ConvertFToU => numbers(Float, Unsigned)?,
            Op::ConvertFToS => numbers(Float, Signed)?,
            Op::ConvertSToF => numbers(Signed, Float)?,
            Op::ConvertUToF => numbers(Unsigned, Float)?,
            Op::UConvert => numbers(Unsigned, Unsigned)?,
            Op::SConvert => numbers(Signed, Signed)?,
            Op::FConvert => numbers(Float, Float)?,
            Op::SatConvertSToU => numbers(Signed, Unsigned)?,
            Op::SatConvertUToS => numbers(Unsigned, Signed)?,
            Op::ConvertPtrToU => self.same_lanes(self.address_bits()?, result, false)?,
            Op::ConvertUToPtr => {
                pointer_result()?;
                self.reinterpret(self.integer(64)?, result)
            }
            Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA => {
                pointer_result()?;
                self.address_in(result.address_space())?
            }
            Op::GenericCastToPtrExplicit => {
                pointer_result()?;
                let name = match result.address_space() {
                    space::GLOBAL => "__to_global",
                    space::LOCAL => "__to_local",
                    _ => "__to_private",
                };
                call_symbol(self, name, &[self.address_in(space::GENERIC)?], result)?
            }
            Op::GenericPtrMemSemantics => {
                let pointer = super::Pointer { value: self.address_in(space::GENERIC)?, pointee: self.context.int(8) };
                let fence = self.builtin("get_fence", &[Argument::Pointer(pointer, true)], self.context.int(32))?;
                self.shl(fence, self.context.i32(super::atomic::FENCE_SHIFT))
            }
            Op::Bitcast => {
                let value = self.value_that("as large as the result", |ty| ty == result || same_size(ty, result))?;
                if result.is_pointer() && self.is_in_built_in_variable(value) {
                    value
                } else {
                    self.reinterpret(value, result)
                }
            }
            _ => return Ok(None),
        }))
    }

    fn address_bits(&self) -> Result<Value> {
        Ok(self.reinterpret(self.value_that("a pointer", Type::is_pointer)?, self.context.int(64)))
    }

    fn convert_number(&self, operation: Operation, from: Number, to: Number) -> Result<Value> {
        let value = if from == Number::Float { self.floats()? } else { self.integers()? };
        let (source, result) = (value.ty(), operation.result);
        let is_number = if to == Number::Float { result.scalar().is_float() } else { result.scalar().is_int() };
        ensure(
            is_number && source.with_scalar(result.scalar()) == result,
            "the result type does not suit the operand",
        )?;

        let is_integral = from != Number::Float && to != Number::Float;
        let saturates = to != Number::Float
            && (self.preamble.has(operation.id, Decoration::SaturatedConversion) || (is_integral && from != to));
        let rounding = self.preamble.literal(operation.id, Decoration::FPRoundingMode).filter(|_| !is_integral);
        if saturates || rounding.is_some() {
            let name = type_name(result, to == Number::Signed).ok_or_else(|| Error::new("OpenCL has no such type"))?;
            let rounding = rounding.map_or(Ok(""), rounding_suffix)?;
            let name = format!("convert_{name}{}{rounding}", if saturates { "_sat" } else { "" });
            return self.builtin(&name, &[Argument::number(value, from == Number::Signed)], result);
        }
        let opcode = match (from, to) {
            (Number::Float, Number::Float) if result.scalar_bits() < source.scalar_bits() => Opcode::LLVMFPTrunc,
            (Number::Float, Number::Float) => Opcode::LLVMFPExt,
            (Number::Float, Number::Signed) => Opcode::LLVMFPToSI,
            (Number::Float, Number::Unsigned) => Opcode::LLVMFPToUI,
            (Number::Signed, Number::Float) => Opcode::LLVMSIToFP,
            (Number::Unsigned, Number::Float) => Opcode::LLVMUIToFP,
            _ => return Ok(self.resize(value, result, from == Number::Signed)),
        };
        Ok(self.cast(opcode, value, result))
    }
}

/// Whether both are numbers, vectors or pointers of as many bits.
fn same_size(first: Type, second: Type) -> bool {
    let bits = |ty: Type| u64::from(ty.scalar_bits()) * ty.member_count();
    bits(first) != 0 && bits(first) == bits(second)
}
