//! Buffers that kernels reach by address, and not as arguments: `cl_ext_buffer_device_address`.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::Memory;
use crate::{
    error::Result,
    os::Lock,
    runtime::{Device, Shared, Unowned},
};

/// A back end's address, and a buffer's address on that back end.
type Place = (usize, u64);

fn place(device: &Device, address: u64) -> Place {
    (Arc::as_ptr(&device.backend).addr(), address)
}

/// A context's buffers that have fixed addresses.
#[derive(Default)]
pub struct AddressedBuffers {
    by_place: Lock<BTreeMap<Place, Unowned<Memory>>>,
    has_had_any: AtomicBool,
}

impl AddressedBuffers {
    /// The buffers that `addresses` point into, or just past the end of.
    pub fn find(&self, device: &Device, addresses: &[usize]) -> Result<Vec<Shared<Memory>>> {
        let mut found = Vec::new();
        if addresses.is_empty() || !self.has_had_any.load(Ordering::Relaxed) {
            return Ok(found);
        }
        for &address in addresses {
            // One buffer may end where the next starts.
            let nearest: [_; 2] = {
                let by_place = self.by_place.lock();
                let mut below = by_place.range(place(device, 0)..=place(device, address as u64)).rev();
                [(); 2].map(|()| below.next().map(|(&(_, start), buffer)| (start, buffer.clone())))
            };
            for (start, buffer) in nearest.into_iter().flatten() {
                found.try_reserve(1)?;
                found.extend(buffer.upgrade().filter(|buffer| address - start as usize <= buffer.size));
            }
        }
        Ok(found)
    }
}

/// A buffer's address on each device of its context, by which the context knows it while this lives.
pub struct FixedAddresses {
    places: Vec<Place>,
    known: Arc<AddressedBuffers>,
}

impl Drop for FixedAddresses {
    fn drop(&mut self) {
        let mut by_place = self.known.by_place.lock();
        for place in &self.places {
            // A later buffer over the same memory of the application's may have taken the place.
            if by_place.get(place).is_some_and(|buffer| buffer.strong_count() == 0) {
                by_place.remove(place);
            }
        }
    }
}

/// Gives a new buffer its place on each device of its context.
pub fn fix_addresses(buffer: &Shared<Memory>) -> Result<()> {
    let place_on =
        |device: &Shared<Device>| Ok(place(device, buffer.storage.address_on(&device.backend)? + buffer.offset as u64));
    let places: Vec<Place> = buffer.context.devices.iter().map(place_on).collect::<Result<_>>()?;
    let known = buffer.context.addressed_buffers.clone();
    // Shared virtual memory is found by its address already.
    if !buffer.storage.is_shared() {
        known.by_place.lock().extend(places.iter().map(|&place| (place, Arc::downgrade(buffer))));
        known.has_had_any.store(true, Ordering::Relaxed);
    }
    buffer.fixed_addresses.get_or_init(|| FixedAddresses { places, known });
    Ok(())
}

impl Memory {
    /// Its address on each device of its context, if it is such a buffer or a sub-buffer of one.
    pub fn device_addresses(&self) -> Option<Vec<u64>> {
        let whole = self.parent.as_deref().map_or(self, |parent| parent);
        let places = &whole.fixed_addresses.get().filter(|_| self.is_buffer())?.places;
        Some(places.iter().map(|place| place.1 + (self.offset - whole.offset) as u64).collect())
    }
}
