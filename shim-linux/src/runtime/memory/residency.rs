//! Which shared allocations each device is missing, so that a launch pays only for those that have moved.
//!
//! A kernel is meant to name the allocations that it uses, but many follow pointers to others. So a launch takes those
//! that it names, and then all the rest that nobody else is using.

use std::{collections::BTreeSet, sync::Arc};

use super::{Pin, SharedMemory};
use crate::{
    device::{Backend, Binding, Stream},
    error::Result,
    os::Lock,
    runtime::KernelLaunch,
};

/// The shared memory that the application has told a kernel of.
#[derive(Clone, Default)]
pub struct Reach {
    /// Pointers in its arguments and in its execution information.
    pub addresses: Vec<usize>,
    /// Whether the application has listed those that are no arguments.
    pub is_listed: bool,
    /// Whether the application has said that the kernel may use any allocation.
    pub is_unlimited: bool,
}

/// A device with memory of its own, or the host, that has run kernels.
struct Site {
    /// The back end's address; 0 for the host.
    id: usize,
    /// The starts of the allocations that it may not have.
    missing: BTreeSet<usize>,
    /// Each queue with a launch in flight there holds a reference.
    in_use: Arc<()>,
}

#[derive(Default)]
pub struct Residency {
    sites: Lock<Vec<Site>>,
    /// Held while a launch takes memory, so that none takes what another has just been given.
    taking: Lock<()>,
}

impl Residency {
    /// Takes note that bytes of an allocation are new or have changed hands.
    pub(super) fn note_move(&self, start: usize) {
        self.sites.lock().iter_mut().for_each(|site| _ = site.missing.insert(start));
    }

    pub(super) fn forget(&self, start: usize) {
        self.sites.lock().iter_mut().for_each(|site| _ = site.missing.remove(&start));
    }
}

/// One queue's use of shared memory, in a context where that migrates.
#[derive(Default)]
pub struct SharedUse {
    in_use: Option<Arc<()>>,
    pins: Vec<Pin>,
}

impl SharedUse {
    /// Keeps the destination of a transfer in place until the stream is idle.
    pub fn hold(&mut self, pin: Option<Pin>) {
        self.pins.extend(pin);
    }

    /// Brings what a launch may use to `backend`, or else to the host, and appends the bindings of what it names.
    pub fn prepare(
        &mut self,
        shared: &SharedMemory,
        launch: &KernelLaunch,
        backend: Option<&Arc<dyn Backend>>,
        stream: &mut dyn Stream,
        bindings: &mut Vec<Binding>,
    ) -> Result<()> {
        if !shared.has_had_any() {
            return Ok(());
        }
        let reach = &launch.invocation.reach;
        let named = Vec::from_iter(reach.addresses.iter().filter_map(|&address| shared.find_up_to_end(address)));
        let names_any = !named.is_empty() || launch.memory.iter().any(|memory| memory.storage.is_shared());
        // The rest costs nothing on a GPU that needs no list, for as long as it stays there.
        let rest_is_free = backend.is_some() && !stream.needs_memory_listed();
        let takes_rest = rest_is_free || reach.is_unlimited || (names_any && !reach.is_listed);
        if !names_any && !takes_rest {
            return Ok(());
        }

        let _taking = shared.residency.taking.lock();
        let (site, is_alone) = self.enter(shared, backend);
        for allocation in named {
            let range = 0..allocation.range().len();
            let placed = allocation.storage.gather(backend)?;
            bindings.extend(placed.map(|allocation| Binding { argument: None, allocation, range, image: None }));
        }
        if takes_rest {
            if is_alone {
                take_missing(shared, site, backend)?;
            }
            stream.list_shared_memory();
        }
        Ok(())
    }

    /// Marks the launch's site as in use. Returns its index, and whether it is the only one that is.
    fn enter(&mut self, shared: &SharedMemory, backend: Option<&Arc<dyn Backend>>) -> (usize, bool) {
        let id = backend.map_or(0, |backend| Arc::as_ptr(backend).addr());
        let mut sites = shared.residency.sites.lock();
        let index = sites.iter().position(|site| site.id == id).unwrap_or_else(|| {
            sites.push(Site { id, missing: shared.starts(), in_use: Arc::default() });
            sites.len() - 1
        });
        self.in_use = Some(sites[index].in_use.clone());
        (index, sites.iter().all(|site| site.id == id || Arc::strong_count(&site.in_use) == 1))
    }
}

fn take_missing(shared: &SharedMemory, site: usize, backend: Option<&Arc<dyn Backend>>) -> Result<()> {
    let next = || shared.residency.sites.lock()[site].missing.pop_first();
    for allocation in std::iter::from_fn(next).filter_map(|start| shared.find(start)) {
        allocation.storage.gather(backend).inspect_err(|_| shared.residency.note_move(allocation.range().start))?;
    }
    Ok(())
}
