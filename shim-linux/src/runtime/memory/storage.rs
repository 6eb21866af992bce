//! The bytes behind a memory object and its views, and their lazy migration between the host and the devices.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, MutexGuard},
    time::Duration,
};

use cruller_core::abi::ImageDescriptor;
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{
    holders::{Holders, Places},
    mapping::Writers,
    residency::Residency,
};
use crate::{
    device::{Allocation, AllocationRequest, Backend, Extent, HostMemory, Layout, i915::GpuMemory},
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
pub enum Purpose {
    Buffer,
    /// An image that is never seen as a buffer.
    Image(ImageDescriptor),
    /// Shared virtual memory, with the record of its context.
    SharedVirtual(Arc<Residency>),
}

const HOST: Places = 1;

struct Placement {
    backend: Arc<dyn Backend>,
    allocation: Arc<dyn Allocation>,
    /// [`HOST`], unless the allocation is a copy.
    place: Places,
}

fn is_tiled(allocation: &Arc<dyn Allocation>) -> bool {
    allocation.on_gen().is_some_and(GpuMemory::is_tiled)
}

struct Copies {
    placements: Vec<Placement>,
    holders: Holders,
    /// How many [`Pin`]s each start and end has.
    pins: BTreeMap<(usize, usize), usize>,
}

/// Keeps bytes of shared memory that are being written from [`Storage::gather`].
pub struct Pin {
    storage: Arc<Storage>,
    range: (usize, usize),
}

impl Drop for Pin {
    fn drop(&mut self) {
        if let Some(mut copies) = self.storage.copies.as_ref().map(Lock::lock) {
            let others = copies.pins.remove(&self.range).unwrap_or(1) - 1;
            copies.pins.extend((others > 0).then_some((self.range, others)));
        }
        self.storage.note_move();
    }
}

pub struct Storage {
    /// None where every device uses the host's memory, so that there is nothing to track.
    copies: Option<Lock<Copies>>,
    host: Arc<HostMemory>,
    purpose: Purpose,
    pub(super) writers: Lock<Writers>,
}

impl Storage {
    /// `has_contents` says whether `host` is filled in; `tracked`, whether any device may need an allocation.
    pub fn new(host: HostMemory, purpose: Purpose, has_contents: bool, tracked: bool) -> Arc<Self> {
        let holders = || Holders::new(host.size(), if has_contents { HOST } else { 0 });
        let copies =
            tracked.then(|| Lock::new(Copies { placements: Vec::new(), holders: holders(), pins: BTreeMap::new() }));
        Arc::new(Self { copies, host: Arc::new(host), purpose, writers: Lock::default() })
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
        let mut copies = self.lock_copies()?;
        let (place, allocation) = self.placement(&mut copies, backend)?;
        self.bring(&mut copies, place, range, usage).map(|()| allocation)
    }

    /// Where kernels on `backend` see the first byte, for as long as the storage lives.
    pub(super) fn address_on(&self, backend: &Arc<dyn Backend>) -> Result<u64> {
        if backend.uses_host_memory() {
            return Ok(self.host.start().expose_provenance() as u64);
        }
        Ok(self.placement(&mut *self.lock_copies()?, backend)?.1.address())
    }

    /// Whether `backend` keeps the bytes as a tiled image.
    pub fn is_tiled_on(&self, backend: &Arc<dyn Backend>) -> bool {
        let placed = || self.placement(&mut *self.lock_copies()?, backend);
        matches!(self.purpose, Purpose::Image(_)) && placed().is_ok_and(|(_, allocation)| is_tiled(&allocation))
    }

    /// Gives up tiled copies, after the host's side has been exported. This waits for the commands that use them.
    pub fn untile(&self) -> Result<()> {
        loop {
            let mut copies = self.lock_copies()?;
            let Some(index) = copies.placements.iter().position(|own| is_tiled(&own.allocation)) else { return Ok(()) };
            let Placement { backend, allocation, .. } = &copies.placements[index];
            if Arc::strong_count(allocation) > 1 || allocation.on_gen().is_some_and(GpuMemory::is_in_use) {
                drop(copies);
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            let (linear, whole) = (self.place_on(backend, index)?, 0..self.host.size());
            self.bring(&mut copies, HOST, whole.clone(), Use::Update)?;
            let place = linear.place;
            copies.placements[index] = linear;
            self.bring(&mut copies, place, whole, Use::Read)?;
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.purpose, Purpose::SharedVirtual(_))
    }

    /// A pin for `range`, if it needs one during `usage`.
    pub fn pin(self: &Arc<Self>, range: Range<usize>, usage: Use) -> Option<Pin> {
        let copies = self.copies.as_ref().filter(|_| self.is_shared() && usage != Use::Read)?;
        let range = (range.start, range.end);
        *copies.lock().pins.entry(range).or_default() += 1;
        Some(Pin { storage: self.clone(), range })
    }

    /// Makes all bytes that are not pinned ready for a kernel on `backend`, or else on the host.
    pub(super) fn gather(&self, backend: Option<&Arc<dyn Backend>>) -> Result<Option<Arc<dyn Allocation>>> {
        let mut copies = self.lock_copies()?;
        let (place, allocation) = backend.map(|backend| self.placement(&mut copies, backend)).transpose()?.unzip();
        let pinned = Vec::from_iter(copies.pins.keys().copied().chain([(self.host.size(), self.host.size())]));
        let mut done = 0;
        for (start, end) in pinned {
            if done < start {
                self.bring(&mut copies, place.unwrap_or(HOST), done..start, Use::Update)?;
            }
            done = done.max(end);
        }
        Ok(allocation)
    }

    fn note_move(&self) {
        if let Purpose::SharedVirtual(residency) = &self.purpose {
            residency.note_move(self.host.start().addr());
        }
    }

    fn lock_copies(&self) -> Result<MutexGuard<'_, Copies>> {
        self.copies.as_ref().map(Lock::lock).or_fail(CL_OUT_OF_RESOURCES, "the memory is for the host only")
    }

    /// The place and the allocation on `backend`, which are made on first use.
    fn placement(&self, copies: &mut Copies, backend: &Arc<dyn Backend>) -> Result<(Places, Arc<dyn Allocation>)> {
        let known = copies.placements.iter().position(|placement| Arc::ptr_eq(&placement.backend, backend));
        let index = known.unwrap_or(copies.placements.len());
        if known.is_none() {
            copies.placements.push(self.place_on(backend, index)?);
        }
        Ok((copies.placements[index].place, copies.placements[index].allocation.clone()))
    }

    fn place_on(&self, backend: &Arc<dyn Backend>, index: usize) -> Result<Placement> {
        let image = if let Purpose::Image(descriptor) = self.purpose { Some(descriptor) } else { None };
        let same_address = self.is_shared();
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
                self.note_move();
            }
        }
        if usage != Use::Read && copies.holders.change(&range, |_| place) {
            self.note_move();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cruller_core::{
        compiler::Target,
        program::{DeviceCode, KernelSignature},
    };
    use opencl_sys::{CL_DEVICE_TYPE_GPU, cl_device_type};

    use super::*;
    use crate::device::{Capabilities, LoadedProgram, Stream, cpu::Cpu};

    type Moves = Arc<Lock<Vec<String>>>;

    /// A device with memory of its own, and its allocation, which only notes what it is asked to move.
    #[derive(Clone)]
    struct Discrete(&'static str, Moves);

    impl Discrete {
        fn note(&self, direction: &str, range: Range<usize>) -> Result<()> {
            self.1.lock().push(format!("{range:?} {direction} {}", self.0));
            Ok(())
        }
    }

    impl Allocation for Discrete {
        fn address(&self) -> u64 {
            0
        }

        fn is_copy(&self) -> bool {
            true
        }

        fn upload(&self, range: Range<usize>) -> Result<()> {
            self.note("to", range)
        }

        fn download(&self, range: Range<usize>) -> Result<()> {
            self.note("from", range)
        }
    }

    impl Backend for Discrete {
        fn device_type(&self) -> cl_device_type {
            CL_DEVICE_TYPE_GPU
        }

        fn capabilities(&self) -> &Capabilities {
            Cpu.capabilities()
        }

        fn target(&self) -> &Target {
            Cpu.target()
        }

        fn clock_frequency(&self) -> u32 {
            0
        }

        fn allocate(&self, _: &AllocationRequest<'_>) -> Result<Arc<dyn Allocation>> {
            Ok(Arc::new(self.clone()))
        }

        fn load(&self, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
            Cpu.load(code, signatures)
        }

        fn open_stream(&self, compute_units: u32) -> Result<Box<dyn Stream>> {
            Cpu.open_stream(compute_units)
        }
    }

    /// What 100 bytes move when each step uses a range on device `a`, on device `b` or on the host.
    fn moves(purpose: Purpose, has_contents: bool, steps: &[(&str, Range<usize>, Use)]) -> Vec<String> {
        let moves = Moves::default();
        let [a, b] = ["a", "b"].map(|name| Arc::new(Discrete(name, moves.clone())) as Arc<dyn Backend>);
        let storage = Storage::new(HostMemory::new(100, 1).unwrap(), purpose, has_contents, true);
        for (place, range, usage) in steps.iter().cloned() {
            match place {
                "host" => storage.bring_to_host(range, usage).unwrap(),
                name => drop(storage.bring_to(if name == "a" { &a } else { &b }, range, usage).unwrap()),
            }
        }
        moves.lock().clone()
    }

    #[test]
    fn only_stale_bytes_that_are_needed_move() {
        let steps = [
            ("a", 0..100, Use::Read),
            ("a", 0..50, Use::Update),
            ("b", 50..100, Use::Overwrite),
            ("b", 40..60, Use::Read),
            ("host", 0..100, Use::Read),
            ("host", 0..100, Use::Update),
        ];
        let expected = ["0..100 to a", "40..50 from a", "40..50 to b", "0..40 from a", "50..100 from b"];
        assert_eq!(moves(Purpose::Buffer, true, &steps), expected);
    }

    #[test]
    fn bytes_that_were_never_written_stay_put_and_images_move_whole() {
        let steps = [("a", 0..10, Use::Overwrite), ("host", 5..20, Use::Overwrite), ("b", 0..100, Use::Read)];
        assert_eq!(moves(Purpose::Buffer, false, &steps), ["0..5 from a", "0..5 to b", "5..20 to b"]);
        assert_eq!(moves(Purpose::Image(ImageDescriptor::default()), false, &steps), ["0..100 from a", "0..100 to b"]);
    }
}
