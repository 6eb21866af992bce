//! The regions that the application has mapped.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use opencl_sys::CL_INVALID_OPERATION;

use super::{Pin, Storage, Use};
use crate::{
    device::{Extent, Layout},
    error::{Result, ensure},
    os::Lock,
};

/// A mapped box of a storage, as its map and unmap commands see it.
pub struct Mapping {
    storage: Arc<Storage>,
    layout: Layout,
    extent: Extent,
    usage: Use,
    pin: Lock<Option<Pin>>,
}

impl Mapping {
    /// The box lies within the storage.
    pub fn new(storage: Arc<Storage>, layout: Layout, extent: Extent, usage: Use) -> Arc<Self> {
        Arc::new(Self { storage, layout, extent, usage, pin: Lock::default() })
    }

    pub fn address(&self) -> *mut u8 {
        self.storage.host().start().wrapping_add(self.layout.offset)
    }

    pub fn is_for_writing(&self) -> bool {
        self.usage != Use::Read
    }

    /// Hands the box to the host.
    pub fn begin(&self) -> Result<()> {
        *self.pin.lock() = self.storage.pin(self.span(), self.usage);
        self.storage.bring_to_host(self.span(), self.usage.of_box(self.layout, self.extent))
    }

    /// Takes back a box that was mapped for writing.
    pub fn end(&self) -> Result<()> {
        let _pin = self.pin.lock().take();
        // A device may have taken the box meanwhile, as part of the whole object. What the host wrote must win.
        self.storage.bring_to_host(self.span(), Use::Overwrite.of_box(self.layout, self.extent))
    }

    fn span(&self) -> Range<usize> {
        self.layout.span(self.extent).unwrap_or_default()
    }

    fn pieces(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        self.layout.pieces(self.extent)
    }
}

/// The bytes of a storage that are mapped for writing, through any of its views.
#[derive(Default)]
pub struct Writers {
    /// A box that has had no company. Its rows are not listed, as an image may have millions.
    alone: Option<(Layout, Extent)>,
    /// The end of each piece, by its start.
    pieces: BTreeMap<usize, usize>,
}

impl Writers {
    fn admit(&mut self, mapping: &Mapping) -> bool {
        if let Some((layout, extent)) = self.alone.take() {
            self.pieces.extend(layout.pieces(extent).map(|piece| (piece.start, piece.end)));
        } else if self.pieces.is_empty() {
            self.alone = Some((mapping.layout, mapping.extent));
            return true;
        }
        let is_free =
            |piece: Range<usize>| self.pieces.range(..piece.end).next_back().is_none_or(|(_, &end)| end <= piece.start);
        let is_admitted = mapping.pieces().all(is_free);
        if is_admitted {
            self.pieces.extend(mapping.pieces().map(|piece| (piece.start, piece.end)));
        }
        is_admitted
    }

    fn dismiss(&mut self, mapping: &Mapping) {
        if self.alone.take().is_none() {
            mapping.pieces().for_each(|piece| _ = self.pieces.remove(&piece.start));
        }
    }
}

/// A mapping from the call that maps it to the call that unmaps it, or to the end of its object.
struct Entry {
    mapping: Arc<Mapping>,
    is_exclusive: bool,
}

impl Drop for Entry {
    fn drop(&mut self) {
        if self.is_exclusive {
            self.mapping.storage.writers.lock().dismiss(&self.mapping);
        }
    }
}

/// The mappings of one memory object or shared allocation, by their address and then their age.
#[derive(Default)]
pub struct Mappings(Lock<BTreeMap<(usize, usize), Entry>>);

impl Mappings {
    /// Records a mapping if `submit` takes its command. An exclusive one must overlap no other that is.
    pub fn open(&self, mapping: Arc<Mapping>, is_exclusive: bool, submit: impl FnOnce() -> Result<()>) -> Result<()> {
        let is_admitted = !is_exclusive || mapping.storage.writers.lock().admit(&mapping);
        ensure(is_admitted, CL_INVALID_OPERATION, "part of the region is already mapped for writing")?;
        let (address, entry) = (mapping.address().addr(), Entry { mapping, is_exclusive });
        let key = {
            let mut entries = self.0.lock();
            let key = (address, newest(&entries, address).map_or(0, |(_, age)| age + 1));
            entries.insert(key, entry);
            key
        };
        submit().inspect_err(|_| _ = self.0.lock().remove(&key))
    }

    /// Forgets the newest mapping at `address`.
    pub fn close(&self, address: usize) -> Option<Arc<Mapping>> {
        let mut entries = self.0.lock();
        let key = newest(&entries, address)?;
        entries.remove(&key).map(|entry| entry.mapping.clone())
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }
}

fn newest(entries: &BTreeMap<(usize, usize), Entry>, address: usize) -> Option<(usize, usize)> {
    entries.range((address, 0)..=(address, usize::MAX)).next_back().map(|(key, _)| *key)
}
