//! Vectors, arrays and structures as values.

use spirv::Op;

use super::{Operation, Reader, ensure};
use crate::Result;
use crate::ir::{Builder, Type, Value};

/// The shuffle index that stands for no component.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

fn is_composite(ty: Type) -> bool {
    ty.is_vector() || ty.is_array() || ty.is_struct()
}

pub fn check_members(ty: Type, members: &[Value]) -> Result<()> {
    let is_complete = is_composite(ty) && ty.member_count() == members.len() as u64;
    let suits = is_complete && (0..).zip(members).all(|(index, member)| member.ty() == ty.member(index));
    ensure(suits, "the constituents are not the members of the type")
}

/// The components of a vector, or any other value by itself.
pub fn lanes(builder: &Builder, value: Value) -> Vec<Value> {
    if !value.ty().is_vector() {
        return vec![value];
    }
    (0..value.ty().member_count() as u32).map(|lane| builder.extract(value, lane)).collect()
}

/// The reverse of [`lanes`], for values of one type.
pub fn from_lanes(builder: &Builder, lanes: &[Value]) -> Value {
    match *lanes {
        [scalar] => scalar,
        _ => builder.aggregate(lanes[0].ty().vector(lanes.len() as u32), lanes.iter().copied()),
    }
}

impl Reader<'_> {
    pub(super) fn composite(&self, operation: Operation) -> Result<Option<Value>> {
        let result = operation.result;
        let vector = || self.value_that("a vector", Type::is_vector);
        Ok(Some(match operation.op {
            Op::Undef => result.undef(),
            Op::CopyObject | Op::ExpectKHR => self.value()?,
            // Nothing is reordered across a frozen value.
            Op::ArithmeticFenceEXT => self.freeze(self.value()?),
            Op::CopyLogical => self.copy_logical(self.value()?, result)?,
            Op::Select => {
                let per_lane = result.with_scalar(self.context.int(1));
                let condition = self.value_that("a condition", |ty| ty.is_bool() || ty == per_lane)?;
                self.select(condition, self.value_of(result)?, self.value_of(result)?)
            }
            Op::CompositeConstruct => {
                let mut members = self.values()?;
                if result.is_vector() {
                    members = members.into_iter().flat_map(|part| lanes(self, part)).collect();
                }
                check_members(result, &members)?;
                self.aggregate(result, members)
            }
            Op::CompositeExtract => {
                let composite = self.value()?;
                self.operands.rest().iter().try_fold(composite, |outer, &index| self.member(outer, index))?
            }
            Op::CompositeInsert => self.insert_member()?,
            Op::VectorExtractDynamic => self.extract_dynamic(vector()?, self.integer(32)?),
            Op::VectorInsertDynamic => {
                let vector = vector()?;
                let component = self.value_of(vector.ty().scalar())?;
                self.insert_lane(vector, self.integer(32)?, component)
            }
            Op::VectorShuffle => self.shuffle_vectors(vector()?, vector()?)?,
            _ => return Ok(None),
        }))
    }

    /// Producers turn `get_global_size(n)` into this, although OpenCL C also defines it for an `n` beyond the vector.
    fn extract_dynamic(&self, vector: Value, index: Value) -> Value {
        let is_inside = self.below(index, self.context.i32(vector.ty().member_count() as i64));
        let outside = vector.ty().scalar().zero();
        let outside = if self.is_built_in_size(vector) { outside.ty().const_int(1) } else { outside };
        self.select(is_inside, self.extract_lane(vector, index), outside)
    }

    fn member(&self, composite: Value, index: u32) -> Result<Value> {
        let ty = composite.ty();
        ensure(is_composite(ty) && u64::from(index) < ty.member_count(), "the composite has no such member")?;
        Ok(self.extract(composite, index))
    }

    fn insert_member(&self) -> Result<Value> {
        let (object, mut inner) = (self.value()?, self.value()?);
        let mut path = Vec::new();
        for &index in self.operands.rest() {
            path.push((inner, index));
            inner = self.member(inner, index)?;
        }
        ensure(inner.ty() == object.ty(), "the object is not of the member's type")?;
        Ok(path.into_iter().rev().fold(object, |member, (outer, index)| self.with_member(outer, index, member)))
    }

    /// Logically matching types differ in LLVM only where one structure is packed.
    fn copy_logical(&self, value: Value, to: Type) -> Result<Value> {
        if value.ty() == to {
            return Ok(value);
        }
        ensure(is_composite(to) && to.member_count() == value.ty().member_count(), "the types do not match")?;
        let copy = |index| self.copy_logical(self.member(value, index as u32)?, to.member(index));
        Ok(self.aggregate(to, (0..to.member_count()).map(copy).collect::<Result<Vec<_>>>()?))
    }

    /// Unlike LLVM, SPIR-V shuffles vectors of different lengths.
    fn shuffle_vectors(&self, first: Value, second: Value) -> Result<Value> {
        ensure(first.ty().scalar() == second.ty().scalar(), "the vectors have different component types")?;
        let [first_count, second_count] = [first, second].map(|vector| vector.ty().member_count() as u32);
        let width = first_count.max(second_count);
        let widen = |vector, count| match count == width {
            true => vector,
            false => self.permute(vector, (0..width).map(|lane| lane.min(count - 1) as i32)),
        };
        let components = self.operands.rest();
        let exists = |&component| component < first_count + second_count || component == UNDEFINED_COMPONENT;
        ensure(!components.is_empty() && components.iter().all(exists), "the vectors have no such component")?;
        // An undefined component is some value, where LLVM's would be poison.
        let lane = |&component: &u32| match component {
            UNDEFINED_COMPONENT => 0,
            _ if component < first_count => component as i32,
            _ => (component - first_count + width) as i32,
        };
        Ok(self.shuffle(widen(first, first_count), widen(second, second_count), components.iter().map(lane)))
    }
}
