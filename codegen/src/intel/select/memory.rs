//! Addresses, loads, stores and atomics.
//!
//! A local or private pointer is an offset in its low word and a tag in its high word. So it is never null, and is
//! already a generic pointer: casts between address spaces cost nothing.

use super::elements::Element;
use super::origins::Origin;
use super::{Selector, unsupported};
use crate::intel::isa::message::{Addressing, Atomic, LOCAL_MEMORY};
use crate::intel::isa::{Condition, Type};
use crate::intel::ssa::{Access, AccessKind, Operation, Source, Wide};
use crate::ir::{self, AtomicOp, Opcode, Ordering, space};
use crate::{Error, Result};
use cruller_core::intel::payload::{self, MAX_SURFACES, Surface, SurfaceSource};

/// High words that no 48-bit address has.
pub const LOCAL_TAG: u32 = 0x4000_0000;
pub const PRIVATE_TAG: u32 = 0x2000_0000;

/// One way in which an access may have to go.
pub struct Route {
    pub addressing: Addressing,
    pub address: Vec<Source>,
    pub displacement: i32,
    /// Of the address with its displacement.
    pub alignment: u32,
    /// Whether the address is an offset into each lane's own frame.
    pub is_private: bool,
    /// For a generic pointer, whether it points into this memory.
    pub applies: Option<Source>,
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
pub fn is_only_read(module: ir::Module, pointer: ir::Value, root: ir::Value) -> bool {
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
            let (varying, fixed) = self.build.gather_constants(index.low);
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

    pub(super) fn routes(&mut self, pointer: ir::Value, alignment: u32) -> Result<Vec<Route>> {
        let origin = self.origins.of(pointer).unwrap_or(Origin::Global);
        let (base, displacement) = peel_constants(self.module, pointer);
        let base = self.scalar(base)?;
        let is_untraced = matches!(origin, Origin::Global | Origin::Anywhere);
        let (addressing, address) = match is_untraced && !self.context.platform.features.flat_messages {
            true => (Addressing::Surface(self.surface_index(SurfaceSource::AddressSpace)?), vec![base.low]),
            false => (Addressing::Flat, vec![base.low, base.high]),
        };
        let flat = |applies| Route { addressing, address, displacement, alignment, is_private: false, applies };
        let surface = origin.surface().map(|source| self.surface_index(source)).transpose()?;
        let (private, tags) = (self.private_surface()?, self.tags(base));
        let by_offset = |index, offset, applies| {
            let (varying, fixed) = self.build.split_constant(offset);
            Route {
                addressing: Addressing::Surface(index),
                address: vec![varying],
                displacement: displacement.wrapping_add(fixed as i32),
                alignment,
                is_private: index == private,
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
                routes.extend((self.needs.frames.size > 0).then(|| by_offset(private, base.low, Some(tags[1]))));
                let is_tagged = self.build.or(tags[0], tags[1]);
                routes.push(flat(Some(self.build.not(is_tagged))));
                routes
            }
            _ => vec![flat(None)],
        })
    }

    /// Sends one message along each route, and gives the reply of the route that applies.
    pub(super) fn access(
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
            let (mut address, mut displacement) =
                (route.address.clone(), offset.wrapping_add_signed(route.displacement));
            if route.is_private {
                (address[0], displacement) = self.private_address(route, offset);
            }
            let displacement = displacement as i32;
            let access = Access { kind, addressing: route.addressing, is_write, is_volatile, displacement };
            let test = route.applies.map(|applies| self.build.test(applies));
            let sources = [&address, data].concat();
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
        let routes = self.routes(pointer, load.alignment())?;
        Ok(self.ordered(load, |selector| selector.read(&routes, 0, load.ty(), !load.is_plain_access())))
    }

    /// Reads a value that lies `start` bytes on from where the routes lead.
    pub(super) fn read(&mut self, routes: &[Route], start: u32, ty: ir::Type, is_volatile: bool) -> Vec<Element> {
        let mut dwords = Vec::new();
        for (offset, length) in pieces(self.module.store_size_of(ty) as u32) {
            let kind = plain_kind(length, routes[0].alignment);
            let piece = self.access(routes, start + offset, kind, is_volatile, &[], Some(4));
            let dword = match dwords.pop_if(|_| offset % 4 != 0) {
                Some(lower) => self.build.join(&[lower, piece].map(|word: Source| word.view(Type::U16))),
                None => piece,
            };
            dwords.push(dword);
        }
        self.unpack(ty, &dwords)
    }

    pub(super) fn store(&mut self, store: ir::Value) -> Result<()> {
        let (value, routes) = (store.operand(0), self.routes(store.operand(1), store.alignment())?);
        let elements = self.elements(value)?;
        self.ordered(store, |selector| selector.write(&routes, 0, value.ty(), &elements, !store.is_plain_access()));
        Ok(())
    }

    pub(super) fn write(&mut self, routes: &[Route], start: u32, ty: ir::Type, value: &[Element], is_volatile: bool) {
        let dwords = self.pack(ty, value);
        for (offset, length) in pieces(self.module.store_size_of(ty) as u32) {
            let (piece, kind) =
                (self.bits_at(&dwords, 8 * offset, 8 * length), plain_kind(length, routes[0].alignment));
            self.access(routes, start + offset, kind, is_volatile, &[piece], None);
        }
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
        let routes = self.routes(atomic.operand(0), 4)?;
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
