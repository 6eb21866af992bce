//! Addresses, loads, stores and atomics.
//!
//! A local or private pointer is an offset in its low word and a tag in its high word. So it is never null, and is
//! already a generic pointer: casts between address spaces cost nothing.

use super::elements::Element;
use super::origins::Origin;
use super::{Selector, unsupported};
use crate::intel::isa::message::{Addressing, Atomic, LOCAL_MEMORY};
use crate::intel::isa::{Condition, Opcode as Gen, Type};
use crate::intel::ssa::{Access, AccessKind, Operation, Source, Wide};
use crate::ir::{self, AtomicOp, Opcode, Ordering, space};
use crate::{Error, Result};
use cruller_core::intel::payload::{self, MAX_SURFACES, Surface, SurfaceSource};

/// High words that no 48-bit address has.
pub const LOCAL_TAG: u32 = 0x4000_0000;
const PRIVATE_TAG: u32 = 0x2000_0000;

/// One way in which an access may have to go.
struct Route {
    addressing: Addressing,
    address: Vec<Source>,
    displacement: i32,
    /// For a generic pointer, whether it points into this memory.
    applies: Option<Source>,
}

/// The offset and the size of each message that moves `size` bytes.
fn pieces(size: u32) -> impl Iterator<Item = (u32, u32)> {
    let whole = size / 4 * 4;
    let tail = [(whole, size & 2), (whole + (size & 2), size & 1)];
    (0..whole).step_by(4).map(|offset| (offset, 4)).chain(tail.into_iter().filter(|&(_, length)| length > 0))
}

fn plain_kind(length: u32, alignment: u32) -> AccessKind {
    if length == 4 && alignment >= 4 { AccessKind::Dwords } else { AccessKind::Bytes(length as u8) }
}

/// A pointer as a base and the constant bytes that are added to it last.
fn peel_constants(module: ir::Module, mut pointer: ir::Value) -> (ir::Value, i32) {
    let mut displacement = 0i32;
    while pointer.is(Opcode::LLVMGetElementPtr) {
        let (constant, terms) = module.gep_terms(pointer);
        match i16::try_from(constant) {
            Ok(step) if terms.is_empty() => displacement = displacement.wrapping_add(step.into()),
            _ => break,
        }
        pointer = pointer.operand(0);
    }
    (pointer, displacement)
}

/// Whether all that happens to a structure argument is that fixed parts of it are read.
fn is_only_read(module: ir::Module, pointer: ir::Value, root: ir::Value) -> bool {
    pointer.users().all(|user| {
        user.is(Opcode::LLVMLoad) || peel_constants(module, user).0 == root && is_only_read(module, user, root)
    })
}

impl Selector<'_> {
    pub(super) fn surface_index(&mut self, source: SurfaceSource) -> Result<u8> {
        let surfaces = &mut self.needs.surfaces;
        let index = surfaces.iter().position(|surface| surface.source == source).unwrap_or_else(|| {
            surfaces.push(Surface { index: surfaces.len() as u32, source });
            surfaces.len() - 1
        });
        let too_many = || Error::new(format!("a kernel can use at most {MAX_SURFACES} buffers and images"));
        (index < MAX_SURFACES as usize).then_some(index as u8).ok_or_else(too_many)
    }

    pub(super) fn variable(&mut self, variable: ir::Value) -> Result<Element> {
        if variable.ty().address_space() == space::LOCAL {
            let (ty, size) = (variable.variable_type(), &mut self.needs.local_size);
            let offset = *self.local_offsets.entry(variable).or_insert_with(|| {
                let offset = size.next_multiple_of(variable.alignment().max(self.module.alignment_of(ty)).into());
                *size = offset.saturating_add(self.module.size_of(ty));
                offset as u32
            });
            return Ok(Wide { low: Source::constant(offset), high: Source::constant(LOCAL_TAG) }.into());
        }
        let (segment, offset) = self.context.segments.place_of(variable).ok_or_else(|| unsupported(variable))?;
        let base = self.wide_payload(payload::Value::Address(super::origins::memory_of(segment)));
        Ok(Element {
            offset: Source::constant(offset as u32),
            ..self.build.wide_add(base, Wide::constant(offset)).into()
        })
    }

    /// Gives each lane a frame in the thread's private memory, for the variables that stay in memory and for the
    /// structure arguments that are changed or indexed.
    pub(super) fn place_private_variables(&mut self) -> Result<()> {
        let (mut variables, mut alignment) = (Vec::new(), 4);
        let mut place = |variable, ty, count: u64, stated: u32, argument| {
            let own = u64::from(stated.max(self.module.alignment_of(ty)).max(4));
            let offset = self.needs.private_size.next_multiple_of(own);
            self.needs.private_size = offset + self.module.size_of(ty).saturating_mul(count).min(u32::MAX.into());
            alignment = own.max(alignment);
            variables.push((variable, offset as u32, argument));
        };
        for (index, parameter) in (0..).zip(self.kernel.parameters()) {
            if let Some(ty) =
                self.kernel.by_value_type(index).filter(|_| !is_only_read(self.module, parameter, parameter))
            {
                place(parameter, ty, 1, self.kernel.parameter_alignment(index).unwrap_or(0), Some(index));
            }
        }
        for variable in self.kernel.instructions().filter(|instruction| instruction.is(Opcode::LLVMAlloca)) {
            let count =
                variable.operand(0).as_uint().ok_or_else(|| Error::new("a private array must have a fixed size"))?;
            place(variable, variable.allocated_type(), count, variable.alignment(), None);
        }
        self.needs.private_size = self.needs.private_size.next_multiple_of(alignment);
        let (frame, surface) = (self.frame(), self.private_surface()?);
        for (variable, offset, argument) in variables {
            let low = self.build.add(frame, Source::constant(offset));
            self.values.insert(variable, vec![Wide { low, high: Source::constant(PRIVATE_TAG) }.into()]);
            let route = [Route {
                addressing: Addressing::Surface(surface),
                address: vec![frame],
                displacement: offset as i32,
                applies: None,
            }];
            for (offset, dword) in
                (0..).step_by(4).zip(argument.map(|index| self.argument_dwords(index)).unwrap_or_default())
            {
                self.access(&route, offset, AccessKind::Dwords, false, &[dword], None);
            }
        }
        Ok(())
    }

    fn frame(&mut self) -> Source {
        let (frames, lane) = (self.thread_memory(), self.build.emit(Operation::LaneIndex, Type::U32, &[]));
        let own = self.build.multiply(lane, Source::constant(self.needs.private_size as u32));
        self.build.add(frames, own)
    }

    pub(super) fn element_pointer(&mut self, gep: ir::Value) -> Result<Element> {
        let base = self.scalar(gep.operand(0))?;
        let origin = self.origins.of(gep);
        let (constant, terms) = self.module.gep_terms(gep);
        let is_offset = matches!(origin, Some(Origin::Local | Origin::Private));
        // The constant part of an offset is added last, where an access can see it.
        let (mut offset, mut tail) = self.build.split_constant(if is_offset { base.low } else { base.offset });
        let mut address = base.wide();
        for (index, scale) in terms {
            let element = self.scalar(index)?;
            let index = self.widen(element, index.ty().scalar_bits(), true);
            let (varying, fixed) = self.build.split_constant(index.low);
            let step = self.build.multiply(varying, Source::constant(scale as u32));
            (offset, tail) = (self.build.add(offset, step), tail.wrapping_add(fixed.wrapping_mul(scale as u32)));
            if !is_offset {
                let step = self.build.wide_multiply(index, Wide::constant(scale as u64));
                address = self.build.wide_add(address, step);
            }
        }
        let offset = self.build.add(offset, Source::constant(tail.wrapping_add(constant as u32)));
        if is_offset {
            return Ok(Element { low: offset, ..base });
        }
        Ok(Element { offset, ..self.build.wide_add(address, Wide::constant(constant as u64)).into() })
    }

    /// For a generic pointer: whether it is local, and whether it is private.
    pub(super) fn tags(&mut self, pointer: Element) -> [Source; 2] {
        [LOCAL_TAG, PRIVATE_TAG]
            .map(|tag| self.build.compare(Condition::Equal, Type::U32, pointer.high, Source::constant(tag)))
    }

    fn routes(&mut self, pointer: ir::Value) -> Result<Vec<Route>> {
        let origin = self.origins.of(pointer).unwrap_or(Origin::Global);
        let (base, displacement) = peel_constants(self.module, pointer);
        let base = self.scalar(base)?;
        let flat =
            |applies| Route { addressing: Addressing::Flat, address: vec![base.low, base.high], displacement, applies };
        let surface = origin.surface().map(|source| self.surface_index(source)).transpose()?;
        let (private, tags) = (self.private_surface()?, self.tags(base));
        let by_offset = |index, offset, applies| {
            let (varying, fixed) = self.build.split_constant(offset);
            Route {
                addressing: Addressing::Surface(index),
                address: vec![varying],
                displacement: displacement.wrapping_add(fixed as i32),
                applies,
            }
        };
        Ok(match (surface, origin) {
            (Some(index), _) => vec![by_offset(index, base.offset, None)],
            (_, Origin::Local) => vec![by_offset(LOCAL_MEMORY, base.low, None)],
            (_, Origin::Private) => vec![by_offset(private, base.low, None)],
            (_, Origin::Anywhere) => {
                let mut routes = vec![by_offset(LOCAL_MEMORY, base.low, Some(tags[0]))];
                // Without private variables there is no scratch space to send to.
                routes.extend((self.needs.private_size > 0).then(|| by_offset(private, base.low, Some(tags[1]))));
                let is_tagged = self.build.or(tags[0], tags[1]);
                routes.push(flat(Some(self.build.not(is_tagged))));
                routes
            }
            _ => vec![flat(None)],
        })
    }

    /// Sends one message along each route, and gives the reply of the route that applies.
    fn access(
        &mut self,
        routes: &[Route],
        offset: u32,
        kind: AccessKind,
        is_volatile: bool,
        data: &[Source],
        reply: Option<u32>,
    ) -> Source {
        let mut result = None;
        for route in routes {
            let is_write = !data.is_empty() || matches!(kind, AccessKind::Atomic(_));
            let displacement = route.displacement.wrapping_add(offset as i32);
            let access = Access { kind, addressing: route.addressing, is_write, is_volatile, displacement };
            let test = route.applies.map(|applies| self.build.test(applies));
            let sources = [&route.address, data].concat();
            let replies = self.build.append(Operation::Access(access), Type::U32, reply.as_slice(), &sources, test);
            result = match (replies.first(), route.applies, result) {
                (Some(&reply), Some(applies), Some(earlier)) => Some(self.build.select(applies, reply, earlier)),
                (reply, _, _) => reply.copied(),
            };
        }
        result.unwrap_or(Source::ZERO)
    }

    pub(super) fn fence(&mut self, local: bool, global: bool) {
        self.build.append(Operation::Fence { local, global }, Type::U32, &[], &[], None);
    }

    /// Makes an access, with the fences that its ordering asks for.
    fn ordered<T>(&mut self, instruction: ir::Value, access: impl FnOnce(&mut Self) -> T) -> T {
        use Ordering::*;
        let ordering = instruction.ordering();
        let is_both = matches!(ordering, LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent);
        if is_both || ordering == LLVMAtomicOrderingRelease {
            self.fence(true, true);
        }
        let result = access(self);
        if is_both || ordering == LLVMAtomicOrderingAcquire {
            self.fence(true, true);
        }
        result
    }

    pub(super) fn load(&mut self, load: ir::Value) -> Result<Vec<Element>> {
        let (pointer, size) = (load.operand(0), self.module.store_size_of(load.ty()) as u32);
        let (base, displacement) = peel_constants(self.module, pointer);
        if let Some(index) = self
            .kernel
            .parameters()
            .position(|parameter| parameter == base)
            .filter(|_| self.values[&base] == [Wide::ZERO.into()])
        {
            let argument = self.argument_dwords(index as u32);
            let start = displacement.max(0) as u32;
            let dwords: Vec<_> = (0..size)
                .step_by(4)
                .map(|offset| self.bits_at(&argument, 8 * (start + offset), 8 * (size - offset)))
                .collect();
            return Ok(self.unpack(load.ty(), &dwords));
        }
        let routes = self.routes(pointer)?;
        let mut dwords = Vec::new();
        self.ordered(load, |selector| {
            for (offset, length) in pieces(size) {
                let piece = selector.access(
                    &routes,
                    offset,
                    plain_kind(length, load.alignment()),
                    !load.is_plain_access(),
                    &[],
                    Some(4),
                );
                let dword = match dwords.pop_if(|_| offset % 4 != 0) {
                    Some(lower) => {
                        let upper = selector.build.shift_by(Gen::Shl, piece, 16);
                        selector.build.blend(0xffff, lower, upper)
                    }
                    None => piece,
                };
                dwords.push(dword);
            }
        });
        Ok(self.unpack(load.ty(), &dwords))
    }

    pub(super) fn store(&mut self, store: ir::Value) -> Result<()> {
        let (value, routes) = (store.operand(0), self.routes(store.operand(1))?);
        let (elements, size) = (self.elements(value)?, self.module.store_size_of(value.ty()) as u32);
        let dwords = self.pack(value.ty(), &elements);
        self.ordered(store, |selector| {
            for (offset, length) in pieces(size) {
                let piece = selector.bits_at(&dwords, 8 * offset, 8 * length);
                selector.access(
                    &routes,
                    offset,
                    plain_kind(length, store.alignment()),
                    !store.is_plain_access(),
                    &[piece],
                    None,
                );
            }
        });
        Ok(())
    }

    pub(super) fn atomic(&mut self, atomic: ir::Value) -> Result<Vec<Element>> {
        let ty = atomic.operand(1).ty();
        if ty.scalar_bits() != 32 {
            return Err(Error::new("Gen devices have only 32-bit atomic operations"));
        }
        let mut data =
            atomic.operands().skip(1).map(|operand| Ok(self.scalar(operand)?.low)).collect::<Result<Vec<_>>>()?;
        let operation = match atomic.is(Opcode::LLVMAtomicRMW).then(|| atomic.atomic_op()) {
            None => Atomic::CompareExchange,
            Some(operation) => match (atomic_code(operation).ok_or_else(|| unsupported(atomic))?, data[0].bits()) {
                (Atomic::Add, Some(1)) => Atomic::Increment,
                (Atomic::Add, Some(u32::MAX)) | (Atomic::Subtract, Some(1)) => Atomic::Decrement,
                (operation, _) => operation,
            },
        };
        data.retain(|_| !matches!(operation, Atomic::Increment | Atomic::Decrement));
        let routes = self.routes(atomic.operand(0))?;
        let old = self.ordered(atomic, |selector| {
            selector.access(&routes, 0, AccessKind::Atomic(operation), true, &data, Some(4))
        });
        let has_swapped = (operation == Atomic::CompareExchange)
            .then(|| self.build.compare(Condition::Equal, Type::U32, old, data[0]));
        Ok([Some(old), has_swapped].into_iter().flatten().map(Element::from).collect())
    }
}

fn atomic_code(operation: AtomicOp) -> Option<Atomic> {
    use AtomicOp::*;
    Some(match operation {
        LLVMAtomicRMWBinOpXchg => Atomic::Exchange,
        LLVMAtomicRMWBinOpAdd => Atomic::Add,
        LLVMAtomicRMWBinOpSub => Atomic::Subtract,
        LLVMAtomicRMWBinOpAnd => Atomic::And,
        LLVMAtomicRMWBinOpOr => Atomic::Or,
        LLVMAtomicRMWBinOpXor => Atomic::Xor,
        LLVMAtomicRMWBinOpMax => Atomic::SignedMax,
        LLVMAtomicRMWBinOpMin => Atomic::SignedMin,
        LLVMAtomicRMWBinOpUMax => Atomic::UnsignedMax,
        LLVMAtomicRMWBinOpUMin => Atomic::UnsignedMin,
        _ => return None,
    })
}
