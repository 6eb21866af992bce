//! Shared virtual memory. A batch must list every object that its kernels may reach, so small allocations share objects.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{card::Card, memory::GpuMemory};
use crate::{
    device::{Allocation, HostMemory, Owner},
    error::Result,
    os::{Lock, PAGE_SIZE},
};

const SLAB_SIZE: usize = 2 << 20;
const LARGEST_PIECE: usize = SLAB_SIZE / 8;

/// A slab, and an offset in it.
type UnusedPiece = (Weak<GpuMemory>, usize);

/// What a card has at the host's addresses.
#[derive(Default)]
pub struct SharedObjects {
    /// Slabs and larger allocations, by handle.
    all: Lock<HashMap<u32, Weak<GpuMemory>>>,
    added: AtomicUsize,
    /// By size. A slab goes with its last piece in use.
    unused: Lock<HashMap<usize, Vec<UnusedPiece>>>,
}

/// Part of a slab, all of whose pieces have one size: a power of two, and whole pages.
pub struct Piece {
    card: Arc<Card>,
    slab: Arc<GpuMemory>,
    offset: usize,
    size: usize,
}

impl Drop for Piece {
    fn drop(&mut self) {
        if self.card.is_own() {
            self.card
                .shared
                .unused
                .lock()
                .entry(self.size)
                .or_default()
                .push((Arc::downgrade(&self.slab), self.offset));
        }
    }
}

impl SharedObjects {
    /// A number that changes whenever there is a new object.
    pub fn version(&self) -> usize {
        self.added.load(Ordering::Acquire)
    }

    pub fn all(&self) -> Vec<Arc<GpuMemory>> {
        let mut all = self.all.lock();
        all.retain(|_, memory| memory.strong_count() > 0);
        all.values().filter_map(Weak::upgrade).collect()
    }
}

fn wrap(card: &Arc<Card>, host: &Arc<HostMemory>) -> Result<Arc<GpuMemory>> {
    let memory = Arc::new(GpuMemory::wrap(card, host, true)?);
    card.shared.all.lock().insert(memory.object.handle(), Arc::downgrade(&memory));
    card.shared.added.fetch_add(1, Ordering::Release);
    Ok(memory)
}

/// The host's side of an allocation, cleared and in a slab; none if it does not suit one.
pub fn piece(card: &Arc<Card>, size: usize, alignment: usize) -> Option<HostMemory> {
    if size > LARGEST_PIECE || alignment > PAGE_SIZE || !card.is_own() {
        return None;
    }
    let class = size.next_power_of_two().max(PAGE_SIZE);
    let mut unused = card.shared.unused.lock();
    let pieces = unused.entry(class).or_default();
    let known = std::iter::from_fn(|| pieces.pop()).find_map(|(slab, offset)| Some((slab.upgrade()?, offset)));
    let (slab, offset) = known.or_else(|| {
        let slab = wrap(card, &Arc::new(HostMemory::new(SLAB_SIZE, PAGE_SIZE).ok()?)).ok()?;
        pieces.extend((class..SLAB_SIZE).step_by(class).rev().map(|offset| (Arc::downgrade(&slab), offset)));
        Some((slab, 0))
    })?;
    drop(unused);
    let start = slab.object.start().wrapping_add(offset);
    // SAFETY: the piece lies in the slab, which it keeps alive, and nothing else uses it.
    unsafe {
        start.write_bytes(0, size);
        Some(HostMemory::owned_by(start, size, Owner::Slab(Piece { card: card.clone(), slab, offset, size: class })))
    }
}

/// Puts an allocation at the host's address.
pub fn place(card: &Arc<Card>, host: &Arc<HostMemory>) -> Result<Arc<dyn Allocation>> {
    Ok(match host.owner() {
        Owner::Slab(piece) if Arc::ptr_eq(&piece.card, card) => {
            Arc::new(GpuMemory::within(piece.slab.object.clone(), host))
        }
        _ => wrap(card, host)?,
    })
}
