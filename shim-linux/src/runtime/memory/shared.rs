//! Allocations that applications know by address: shared virtual memory and Intel's unified shared memory.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use opencl_sys::{cl_mem_alloc_flags_intel, cl_unified_shared_memory_type_intel};

use super::Storage;
use crate::{
    os::Lock,
    runtime::{Device, Shared},
};

pub enum SharedKind {
    Virtual,
    Unified {
        memory_type: cl_unified_shared_memory_type_intel,
        flags: cl_mem_alloc_flags_intel,
        device: Option<Shared<Device>>,
    },
}

pub struct SharedAllocation {
    pub storage: Arc<Storage>,
    pub kind: SharedKind,
}

impl SharedAllocation {
    /// Its addresses.
    pub fn range(&self) -> Range<usize> {
        let host = self.storage.host();
        host.start().addr()..host.start().addr() + host.size()
    }
}

/// A context's allocations, by address.
#[derive(Default)]
pub struct SharedMemory(Lock<BTreeMap<usize, Arc<SharedAllocation>>>);

impl SharedMemory {
    pub fn insert(&self, allocation: SharedAllocation) {
        self.0.lock().insert(allocation.range().start, Arc::new(allocation));
    }

    /// Forgets the allocation that starts at `address`.
    pub fn remove(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        self.0.lock().remove(&address)
    }

    /// The allocation that contains `address`.
    pub fn find(&self, address: usize) -> Option<Arc<SharedAllocation>> {
        let allocations = self.0.lock();
        let (_, nearest) = allocations.range(..=address).next_back()?;
        nearest.range().contains(&address).then(|| nearest.clone())
    }

    pub fn all(&self) -> Vec<Arc<SharedAllocation>> {
        self.0.lock().values().cloned().collect()
    }
}
