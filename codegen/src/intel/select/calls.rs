//! Calls: LLVM's intrinsics, and the primitives that the built-in library leaves to back ends.

use super::elements::Element;
use super::{Selector, unsupported};
use crate::intel::isa::{Math, Opcode, Type};
use crate::intel::ssa::{Operation, Source, Wide};
use crate::ir::{self, space};
use crate::primitive::{Estimate, Primitive, Query};
use crate::{Error, Result};
use cruller_core::intel::payload::{Memory, Value as Slot};

/// The dwords of `r0` that hold the group's id.
const GROUP_ID_DWORDS: [u8; 3] = [1, 6, 7];
const CLK_LOCAL_MEM_FENCE: u32 = 1;

fn math_for(estimate: Estimate) -> Math {
    match estimate {
        Estimate::Exp2 => Math::Exp2,
        Estimate::Log2 => Math::Log2,
        Estimate::Sin => Math::Sin,
        Estimate::Cos => Math::Cos,
        Estimate::Sqrt => Math::Sqrt,
        Estimate::Rsqrt => Math::Rsqrt,
        Estimate::Recip => Math::Reciprocal,
    }
}

impl Selector<'_> {
    pub(super) fn call(&mut self, call: ir::Value) -> Result<Vec<Element>> {
        let callee = call.callee().ok_or_else(|| unsupported(call))?;
        if let Some(name) = callee.intrinsic_name() {
            return self.intrinsic(call, name.trim_start_matches("llvm."));
        }
        let primitive = Primitive::called_by(call).ok_or_else(|| unsupported(call))?;
        if let Primitive::Image(_) | Primitive::ImageSample | Primitive::ImageLoad | Primitive::ImageStore = primitive {
            return self.image_call(call, primitive);
        } else if let Primitive::BlockRead | Primitive::BlockWrite = primitive {
            return self.block_access(call, primitive == Primitive::BlockWrite);
        } else if primitive == Primitive::Reduce {
            return self.reduction(call);
        }
        let arguments = call.arguments().map(|argument| self.scalar(argument)).collect::<Result<Vec<_>>>()?;
        Ok(self.primitive(primitive, &arguments)?.into_iter().collect())
    }

    fn intrinsic(&mut self, call: ir::Value, name: &str) -> Result<Vec<Element>> {
        if name == "fake.use" {
            return Ok(Vec::new());
        }
        let ty = call.arguments().next().ok_or_else(|| unsupported(call))?.ty().scalar();
        let results = self.each_element(call, call.arguments(), |selector, operands| match ty.float_bits() {
            Some(bits) if name.starts_with("fpto") => Some(vec![selector.saturated_integer(
                bits,
                call.ty().scalar_bits(),
                name == "fptosi.sat",
                operands[0],
            )?]),
            Some(bits) => Some(vec![selector.float_intrinsic(name, bits, operands)?]),
            None => selector.integer_intrinsic(name, ty.int_bits().filter(|&bits| bits <= 64)?, operands),
        })?;
        if call.ty().is_struct() {
            // Each element gave a pair, but the result is a pair of vectors.
            return Ok(results.iter().step_by(2).chain(results.iter().skip(1).step_by(2)).copied().collect());
        }
        Ok(results)
    }

    fn primitive(&mut self, primitive: Primitive, arguments: &[Element]) -> Result<Option<Element>> {
        let result = match primitive {
            Primitive::Range(query, dimension) => self.query(query, dimension as u32).into(),
            Primitive::WorkDim => self.payload(Slot::WorkDim, 4, 0).into(),
            Primitive::PrintfBuffer => self.wide_payload(Slot::Address(Memory::Printf)).into(),
            Primitive::SubGroupId => {
                let first = self.first_local_id();
                self.build.shift_by(Opcode::Shr, first, self.sub_group_size.ilog2()).into()
            }
            Primitive::SubGroupLane => self.build.emit(Operation::LaneIndex, Type::U32, &[]).into(),
            Primitive::Shuffle => self.shuffle(arguments[0].low, arguments[1].low).into(),
            Primitive::Ballot => {
                let source = self.build.in_register(arguments[0].low);
                self.build.emit(Operation::Ballot, Type::U32, &[source]).into()
            }
            Primitive::Native(estimate) | Primitive::Accurate(estimate) => {
                self.build.math(math_for(estimate), Type::F32, &[arguments[0].low]).into()
            }
            Primitive::Rejoin => arguments[0],
            Primitive::AddressSpace => {
                let [is_local, is_private] = self.tags(arguments[0]);
                let other =
                    self.build.select(is_private, Source::constant(space::PRIVATE), Source::constant(space::GLOBAL));
                self.build.select(is_local, Source::constant(space::LOCAL), other).into()
            }
            Primitive::Barrier => {
                let flags = arguments[0].low.bits().unwrap_or(u32::MAX);
                self.fence(flags & CLK_LOCAL_MEM_FENCE != 0, flags & !CLK_LOCAL_MEM_FENCE != 0);
                self.build.append(Operation::Barrier, Type::U32, &[], &[], None);
                return Ok(None);
            }
            // A sub-group is one thread, whose messages stay in order; only the compiler must not move them.
            Primitive::SubGroupBarrier => {
                self.fence(false, false);
                return Ok(None);
            }
            _ => return Err(Error::new("Gen devices cannot enqueue kernels")),
        };
        Ok(Some(result))
    }

    pub(super) fn query(&mut self, query: Query, dimension: u32) -> Wide {
        let required = self.signature.required_group_size.map(|size| Source::constant(size[dimension as usize]));
        Wide::zero_extended(match query {
            Query::LocalId if required == Some(Source::constant(1)) => Source::ZERO,
            Query::LocalId => {
                let slot = Operation::Payload { value: Slot::LocalId(dimension), size: 2, dword: 0 };
                let words = self.build.append(slot, Type::U16, &[2], &[], None)[0];
                self.build.convert(Type::I32, Type::U16, words)
            }
            Query::GroupId => {
                self.build.emit(Operation::ThreadHeader(GROUP_ID_DWORDS[dimension as usize]), Type::U32, &[])
            }
            Query::LocalSize if self.signature.uniform_groups => {
                return self.query(Query::EnqueuedLocalSize, dimension);
            }
            Query::LocalSize => self.group_extent(Slot::LocalSize(dimension)),
            Query::EnqueuedLocalSize => {
                required.unwrap_or_else(|| self.group_extent(Slot::EnqueuedLocalSize(dimension)))
            }
            Query::GroupCount => self.payload(Slot::GroupCount(dimension), 4, 0),
            Query::GlobalSize => return self.wide_payload(Slot::GlobalSize(dimension)),
            Query::GlobalOffset => return self.wide_payload(Slot::GlobalOffset(dimension)),
            Query::GlobalId => {
                let [group, size, offset, local] =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset, Query::LocalId]
                        .map(|part| self.query(part, dimension));
                let start = self.build.wide_multiply(group, size);
                let start = self.build.wide_add(start, offset);
                return self.build.wide_add(local, start);
            }
        })
    }

    /// Read as a word, a group's size is a factor that every generation can multiply by.
    fn group_extent(&mut self, slot: Slot) -> Source {
        let dword = self.payload(slot, 4, 0);
        self.build.extend(dword, 16, false)
    }
}
