//! The bytes behind a memory object and its views, and their lazy migration between the host and the devices.

use std::{ops::Range, sync::Arc};

use cruller_core::abi::ImageDescriptor;
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::holders::{Holders, Places};
use crate::{
    device::{Allocation, AllocationRequest, Backend, Extent, HostMemory, Layout},
    error::{OrFail, Result},
    os::Lock,
};

/// What a command does with a range of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Update,
    /// Writes every byte, so that the old contents need not move.
    Overwrite,
}

impl Use {
    /// The use of all bytes from the first of a box to its last. Those between its rows are never overwritten.
    pub fn of_box(self, layout: Layout, extent: Extent) -> Self {
        if self == Self::Overwrite && layout.has_gaps(extent) { Self::Update } else { self }
    }
}

/// What the bytes are for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Buffer,
    /// An image that is never seen as a buffer.
    Image(ImageDescriptor),
    SharedVirtual,
}

const HOST: Places = 1;

struct Placement {
    backend: Arc<dyn Backend>,
    allocation: Arc<dyn Allocation>,
    /// [`HOST`], unless the allocation is a copy.
    place: Places,
}

struct Copies {
    placements: Vec<Placement>,
    holders: Holders,
}

pub struct Storage {
    /// None where every device uses the host's memory, so that there is nothing to track.
    copies: Option<Lock<Copies>>,
    host: Arc<HostMemory>,
    purpose: Purpose,
}

impl Storage {
    /// `has_contents` says whether `host` is filled in; `tracked`, whether any device may need an allocation.
    pub fn new(host: HostMemory, purpose: Purpose, has_contents: bool, tracked: bool) -> Arc<Self> {
        let holders = || Holders::new(host.size(), if has_contents { HOST } else { 0 });
        let copies = tracked.then(|| Lock::new(Copies { placements: Vec::new(), holders: holders() }));
        Arc::new(Self { copies, host: Arc::new(host), purpose })
    }

    /// The host's side, whether it is current or not.
    pub fn host(&self) -> &HostMemory {
        &self.host
    }

    /// Makes `range` of the host's side ready for `usage`.
    pub fn bring_to_host(&self, range: Range<usize>, usage: Use) -> Result<()> {
        self.copies.as_ref().map_or(Ok(()), |copies| self.bring(&mut copies.lock(), HOST, range, usage))
    }

    /// Makes `range` ready for `usage` on a device that does not use the host's memory as it is.
    pub fn bring_to(&self, backend: &Arc<dyn Backend>, range: Range<usize>, usage: Use) -> Result<Arc<dyn Allocation>> {
        let mut copies = self.copies.as_ref().or_fail(CL_OUT_OF_RESOURCES, "the memory is for the host only")?.lock();
        let known = copies.placements.iter().position(|placement| Arc::ptr_eq(&placement.backend, backend));
        let index = known.unwrap_or(copies.placements.len());
        if known.is_none() {
            copies.placements.push(self.place_on(backend, index)?);
        }
        let place = copies.placements[index].place;
        self.bring(&mut copies, place, range, usage)?;
        Ok(copies.placements[index].allocation.clone())
    }

    fn place_on(&self, backend: &Arc<dyn Backend>, index: usize) -> Result<Placement> {
        let image = if let Purpose::Image(descriptor) = self.purpose { Some(descriptor) } else { None };
        let same_address = matches!(self.purpose, Purpose::SharedVirtual);
        let allocation = backend.allocate(&AllocationRequest { host: &self.host, image, same_address })?;
        let place = if allocation.is_copy() { HOST.checked_shl(index as u32 + 1) } else { Some(HOST) };
        let place = place.or_fail(CL_OUT_OF_RESOURCES, "too many devices use one memory object")?;
        Ok(Placement { backend: backend.clone(), allocation, place })
    }

    fn bring(&self, copies: &mut Copies, place: Places, mut range: Range<usize>, mut usage: Use) -> Result<()> {
        let whole = 0..self.host.size();
        let granule = copies.placements.iter().map(|own| own.allocation.granule()).max().unwrap_or(1);
        let lines = range.start / granule * granule..range.end.next_multiple_of(granule).min(whole.end);
        let widened = if matches!(self.purpose, Purpose::Image(_)) { whole } else { lines };
        if widened != range || granule > 1 {
            range = widened;
            usage = if usage == Use::Read { Use::Read } else { Use::Update };
        }
        if usage != Use::Overwrite {
            let is_stale = |(_, holders): &(_, Places)| *holders != 0 && holders & place == 0;
            let stale: Vec<_> = copies.holders.within(&range).filter(is_stale).collect();
            let copy_in = |places: Places| copies.placements.iter().find(|own| own.place & places & !HOST != 0);
            for (run, holders) in stale {
                if let Some(source) = copy_in(holders).filter(|_| holders & HOST == 0) {
                    source.allocation.download(run.clone())?;
                }
                if let Some(destination) = copy_in(place) {
                    destination.allocation.upload(run.clone())?;
                }
                copies.holders.change(&run, |holders| holders | HOST | place);
            }
        }
        if usage != Use::Read {
            copies.holders.change(&range, |_| place);
        }
        Ok(())
    }
}
