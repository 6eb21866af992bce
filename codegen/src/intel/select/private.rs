//! Private variables that stay in memory.
//!
//! A private pointer is an offset into a work-item's frame. The frames of neighbouring lanes are interleaved, a few
//! bytes of each in turn, so that one index across the lanes touches one cache line and not sixteen.

use super::Selector;
use super::memory::{PRIVATE_TAG, Route, is_only_read};
use super::origins::Origin;
use super::thread_memory::Storage;
use crate::intel::isa::message::Addressing;
use crate::intel::isa::{Opcode as Gen, Type};
use crate::intel::ssa::{AccessKind, Operation, Source, Wide};
use crate::ir::Opcode;
use crate::passes::Place;
use crate::{Error, Result};

/// As many as one message has.
const INTERLEAVED_LANES: u32 = 16;
/// The most bytes that a message moves for a lane.
const WIDEST_GRAIN: u32 = 16;

/// How a thread's frames lie in its memory.
#[derive(Clone, Copy, Default)]
pub struct Frames {
    /// Bytes for each work-item.
    pub size: u64,
    pub(super) storage: Storage,
    /// The bytes of a frame that stay together. `None` if each frame is in one piece.
    grain: Option<u32>,
}

impl Frames {
    /// The bytes that a thread of this many lanes takes.
    pub(super) fn bytes_for(self, lanes: u32) -> u64 {
        self.size * u64::from(self.grain.map_or(lanes, |_| lanes.max(INTERLEAVED_LANES)))
    }
}

impl Selector<'_> {
    /// Gives a place to the variables that stay in memory, and to the structure arguments that are changed or indexed.
    pub(super) fn place_private_variables(&mut self) -> Result<()> {
        let (mut variables, mut size, mut alignment) = (Vec::new(), 0u64, 4);
        let mut place = |variable, ty, count: u64, stated: u32, argument| {
            let own = u64::from(stated.max(self.module.alignment_of(ty)).max(4));
            let offset = size.next_multiple_of(own);
            size = offset + self.module.size_of(ty).saturating_mul(count).min(u32::MAX.into());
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
        let size = size.next_multiple_of(alignment);
        let storage = Storage::of(size, &self.context.platform.features);
        let grain = if size > 0 && storage != Storage::GroupMemory { self.grain() } else { None };
        self.needs.frames = Frames { size: size.next_multiple_of(grain.unwrap_or(1).into()), storage, grain };
        let surface = self.private_surface()?;
        self.frame = self.start_of_frame();
        for (variable, offset, argument) in variables {
            let pointer = Wide { low: Source::constant(offset), high: Source::constant(PRIVATE_TAG) };
            self.values.insert(variable, vec![pointer.into()]);
            let route = [Route {
                addressing: Addressing::Surface(surface),
                address: vec![Source::ZERO],
                displacement: offset as i32,
                alignment: 4,
                is_private: true,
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

    /// The grain that suits the narrowest indexed access. `None` if an access could lie across two grains.
    fn grain(&self) -> Option<u32> {
        let may_be_private = |pointer| matches!(self.origins.of(pointer), Some(Origin::Private | Origin::Anywhere));
        let mut grain = WIDEST_GRAIN;
        for access in self.kernel.instructions() {
            let Some(pointer) = access.address().filter(|&pointer| may_be_private(pointer)) else { continue };
            let (size, alignment) = (self.module.store_size_of(access.data_type()) as u32, access.alignment());
            if alignment < size.min(4) {
                return None;
            }
            let Place { base, terms, .. } = Place::of(self.module, pointer);
            if !terms.is_empty() || !base.is(Opcode::LLVMAlloca) {
                grain = grain.min(alignment.min(size.next_power_of_two()).max(4));
            }
        }
        Some(grain)
    }

    /// The address in the thread's memory, and the displacement, of the piece of a private access that is at `offset`.
    pub(super) fn private_address(&mut self, route: &Route, offset: u32) -> (Source, u32) {
        let (frame, varying, fixed) = (self.frame, route.address[0], route.displacement as u32);
        let Some(grain) = self.needs.frames.grain else {
            return (self.build.add(frame, varying), fixed.wrapping_add(offset));
        };
        let spread = |offset: u32| (offset & !(grain - 1)).wrapping_mul(INTERLEAVED_LANES) + offset % grain;
        if varying == Source::ZERO {
            return (frame, spread(fixed.wrapping_add(offset)));
        } else if route.alignment >= grain {
            let address = self.build.add_scaled(frame, varying, INTERLEAVED_LANES);
            return (address, fixed.wrapping_mul(INTERLEAVED_LANES).wrapping_add(spread(offset)));
        }
        let place = self.build.add(varying, Source::constant(fixed.wrapping_add(offset)));
        let [start, within] = [!(grain - 1), grain - 1].map(|mask| self.build.and(place, Source::constant(mask)));
        let place = self.build.add_scaled(within, start, INTERLEAVED_LANES);
        (self.build.add(frame, place), 0)
    }

    fn start_of_frame(&mut self) -> Source {
        let (start, size) = (self.thread_memory(), self.needs.frames.size as u32);
        let lane = self.build.emit(Operation::LaneIndex, Type::U32, &[]);
        let Some(grain) = self.needs.frames.grain else { return self.build.add_scaled(start, lane, size) };
        // Lane 16 starts a second set of frames, after all of the first.
        let set = self.build.shift_by(Gen::Shr, lane, INTERLEAVED_LANES.ilog2());
        let start = self.build.add_scaled(start, set, (size - grain) * INTERLEAVED_LANES);
        self.build.add_scaled(start, lane, grain)
    }
}
