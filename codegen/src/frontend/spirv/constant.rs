//! Constants and specialisation constants.

use spirv::{Decoration, Op, SamplerAddressingMode, SamplerFilterMode};

use super::stream::Id;
use super::types::TypeInfo;
use super::{Item, Reader, ensure, unsupported};
use crate::Result;
use crate::ir::{Type, Value, space};

/// `CLK_FILTER_NEAREST`. `CLK_FILTER_LINEAR` is the next bit.
const NEAREST_FILTER: u32 = 0x10;

impl Reader<'_> {
    pub(super) fn constant(&self, op: Op, id: Id, info: TypeInfo) -> Result<Item> {
        let ty = info.data()?;
        let boolean = |default| self.context.bool(self.specialization(id).map_or(default, |bits| bits != 0));
        let value = match op {
            Op::Undef => ty.undef(),
            Op::ConstantNull => ty.zero(),
            Op::ConstantTrue | Op::SpecConstantTrue => boolean(true),
            Op::ConstantFalse | Op::SpecConstantFalse => boolean(false),
            Op::Constant | Op::SpecConstant => {
                ensure(ty.is_int() || ty.is_float(), "the type is no number")?;
                let int = self.context.int(ty.scalar_bits());
                let given = self.specialization(id).map(|bits| self.resize(self.context.i64(bits as i64), int, false));
                self.bitcast(given.unwrap_or(self.literal(int)?), ty)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => ty.const_aggregate(&self.members_of(ty)?),
            Op::ConstantSampler => self.sampler()?,
            Op::SpecConstantOp => self.evaluate(self.operands.choice(Op::from_u32)?, id, info)?,
            _ => return unsupported(),
        };
        ensure(value.ty() == ty, "the constant cannot have this type")?;
        ensure(value.is_constant(), "the result is not known before the program runs")?;
        Ok(Item::Value(value, info))
    }

    /// A literal of an integer type. It has as many words as it needs, the lowest first.
    pub(super) fn literal(&self, ty: Type) -> Result<Value> {
        (0..ty.scalar_bits()).step_by(32).try_fold(ty.zero(), |lower, place| {
            let word = self.resize(self.context.i32(self.operands.word()?.into()), ty, false);
            Ok(self.or(lower, self.shl(word, ty.const_int(place.into()))))
        })
    }

    fn specialization(&self, id: Id) -> Option<u64> {
        let number = self.preamble.literal(id, Decoration::SpecId)?;
        self.specializations.iter().rev().find(|given| given.id == number).map(|given| given.bits)
    }

    /// The remaining operands, which must be exactly the members of `ty`.
    fn members_of(&self, ty: Type) -> Result<Vec<Value>> {
        let members = self.values()?;
        super::composite::check_members(ty, &members)?;
        Ok(members)
    }

    fn sampler(&self) -> Result<Value> {
        // SPIR-V numbers the modes in the order of their `CLK_` values.
        let addressing = self.operands.choice(SamplerAddressingMode::from_u32)? as u32;
        let is_normalized = self.operands.word()? != 0;
        let filter = self.operands.choice(SamplerFilterMode::from_u32)? as u32;
        let bits = u32::from(is_normalized) | addressing << 1 | NEAREST_FILTER << filter;
        Ok(self.reinterpret(self.context.i64(bits.into()), self.context.pointer(space::CONSTANT)))
    }
}
