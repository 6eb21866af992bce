//! Allocations that applications know by address: shared virtual memory and Intel's unified shared memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use opencl_sys::{cl_mem_alloc_flags_intel, cl_unified_shared_memory_type_intel};

use super::{Mappings, Storage, residency::Residency, users::Users};
use crate::{
    os::Lock,
    runtime::{Device, Shared},
};

pub enum SharedKind {
    Virtual {
        is_read_only: bool,
    },
    Unified {
        memory_type: cl_unified_shared_memory_type_intel,
        flags: cl_mem_alloc_flags_intel,
        device: Option<Shared<Device>>,
    },
}

pub struct SharedAllocation {
    pub storage: Arc<Storage>,
    pub kind: SharedKind,
    pub mappings: Mappings,
    pub(super) users: Arc<Users>,
}

impl SharedAllocation {
    /// Its addresses.
    pub fn range(&self) -> Range<usize> {
        self.storage.host().addresses()
    }
}

/// A context's allocations, by address.
#[derive(Default)]
pub struct SharedMemory {
    allocations: Lock<BTreeMap<usize, Arc<SharedAllocation>>>,
    has_had_any: AtomicBool,
    has_had_unified: AtomicBool,
    pub(in crate::runtime) residency: Arc<Residency>,
    /// Commands that may use any allocation.
    pub(super) users_of_any: Arc<Users>,
}

impl SharedMemory {
    pub fn insert(&self, storage: Arc<Storage>, kind: SharedKind) {
        self.has_had_unified.fetch_or(matches!(kind, SharedKind::Unified { .. }), Ordering::Relaxed);
        let allocation = SharedAllocation { storage, kind, mappings: Mappings::default(), users: Arc::default() };
        let start = allocation.range().start;
        self.allocations.lock().insert(start, Arc::new(allocation));
        self.residency.note_move(start);
        self.has_had_any.store(true, Ordering::Relaxed);
    }

    /// Forgets the allocation that starts at `address`.
    pub fn remove(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        let allocation = self.allocations.lock().remove(&address)?;
        self.residency.forget(address);
        Some(allocation)
    }

    /// The allocation that contains `address`.
    pub fn find(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        self.find_up_to_end(address).filter(|allocation| allocation.range().contains(&address))
    }

    /// The same for a pointer, which may point just past the end.
    pub(super) fn find_up_to_end(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        let allocations = self.allocations.lock();
        let (_, nearest) = allocations.range(..=address).next_back()?;
        (address <= nearest.range().end).then(|| nearest.clone())
    }

    pub(super) fn starts(&self) -> BTreeSet<usize> {
        self.allocations.lock().keys().copied().collect()
    }

    pub(super) fn has_had_any(&self) -> bool {
        self.has_had_any.load(Ordering::Relaxed)
    }

    pub(super) fn has_had_unified(&self) -> bool {
        self.has_had_unified.load(Ordering::Relaxed)
    }
}
