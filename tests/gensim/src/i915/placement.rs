//! Gives each object of a batch its GPU address, and applies relocations.

use std::ops::Range;
use std::sync::Arc;

use super::object::{Object, PAGE};
use super::user::UserPointer;
use super::{Answer, EINVAL, ENOENT, Errno, ensure, uapi};
use crate::Model;
use crate::bits::sign_extend;
use crate::memory::{ADDRESS_MASK, Memory};

const NEEDS_GTT: u64 = 1 << 1;
const WRITE: u64 = 1 << 2;
const SUPPORTS_48_BITS: u64 = 1 << 3;
const PINNED: u64 = 1 << 4;
const PAD_TO_SIZE: u64 = 1 << 5;
const KNOWN_FLAGS: u64 = 0xff;
/// Objects that we place stay this far from zero and from each other, so that a stray access hits nothing.
const GUARD: u64 = 16 * PAGE;

pub fn canonical(address: u64) -> u64 {
    sign_extend(address, 48) as u64
}

/// One object of an execbuffer's list.
pub struct Entry {
    pub request: uapi::ExecObject,
    pub object: Arc<Object>,
    pub address: u64,
    pub written: bool,
}

impl Entry {
    pub fn new(request: uapi::ExecObject, object: Arc<Object>) -> Answer<Self> {
        ensure(request.flags & (!KNOWN_FLAGS | NEEDS_GTT) == 0, EINVAL)?;
        ensure(request.alignment == 0 || request.alignment.is_power_of_two(), EINVAL)?;
        ensure(request.flags & PINNED == 0 || request.offset == canonical(request.offset & !(PAGE - 1)), EINVAL)?;
        ensure(request.flags & PAD_TO_SIZE == 0 || request.pad_to_size.is_multiple_of(PAGE), EINVAL)?;
        object.check_pages()?;
        Ok(Entry { request, object, address: request.offset & ADDRESS_MASK, written: request.flags & WRITE != 0 })
    }

    fn size(&self) -> u64 {
        self.object.size.max(if self.request.flags & PAD_TO_SIZE != 0 { self.request.pad_to_size } else { 0 })
    }

    fn alignment(&self) -> u64 {
        self.request.alignment.max(PAGE)
    }

    /// The range that it would take at `address`, if it may lie there.
    fn range_at(&self, address: u64, model: &Model) -> Option<Range<u64>> {
        let limit = if self.request.flags & SUPPORTS_48_BITS != 0 { 1 << 48 } else { (1 << 32) - PAGE };
        let limit = model.address_space_size().min(limit);
        let end = address.checked_add(self.size())?;
        (end <= limit && address.is_multiple_of(self.alignment())).then_some(address..end)
    }
}

fn first_overlap<'a>(taken: &'a [Range<u64>], range: &Range<u64>) -> Option<&'a Range<u64>> {
    taken.iter().find(|other| other.start < range.end && range.start < other.end)
}

/// Chooses the addresses of objects that are not pinned.
#[derive(Default)]
pub struct Placer {
    /// Where the search for free addresses starts.
    cursor: u64,
    batches: u64,
}

impl Placer {
    pub fn place(&mut self, entries: &mut [Entry], model: &Model) -> Answer {
        // On Gen7 all processes share one space, so any object may have been evicted. Here all are, every other batch.
        let keeps_addresses = model.generation > 7 || self.batches % 2 == 1;
        self.batches += 1;
        self.try_placing(entries, model, keeps_addresses).or_else(|_| {
            self.cursor = 0;
            self.try_placing(entries, model, false)
        })?;
        entries.iter().for_each(|entry| entry.object.state().address = Some(entry.address));
        Ok(())
    }

    fn try_placing(&mut self, entries: &mut [Entry], model: &Model, keeps_addresses: bool) -> Answer {
        let is_pinned = |entry: &Entry| entry.request.flags & PINNED != 0;
        let pinned = entries.iter().filter(|entry| is_pinned(entry));
        let mut taken: Vec<_> =
            pinned.map(|entry| entry.range_at(entry.address, model).ok_or(EINVAL)).collect::<Answer<_>>()?;
        taken.sort_by_key(|range| range.start);
        ensure(taken.windows(2).all(|pair| pair[0].end <= pair[1].start), EINVAL)?;
        for entry in entries.iter_mut().filter(|entry| !is_pinned(entry)) {
            let previous = entry.object.state().address.and_then(|address| entry.range_at(address, model));
            let range = previous.filter(|range| keeps_addresses && first_overlap(&taken, range).is_none());
            let after = |start| first_fit(entry, &taken, start, model);
            let range = range.or_else(|| after(self.cursor)).or_else(|| after(0)).ok_or(Errno(libc::ENOSPC))?;
            (entry.address, self.cursor) = (range.start, range.end.max(self.cursor) % (1 << 31));
            taken.push(range);
        }
        Ok(())
    }
}

fn first_fit(entry: &Entry, taken: &[Range<u64>], mut after: u64, model: &Model) -> Option<Range<u64>> {
    loop {
        let range = entry.range_at((after + GUARD).checked_next_multiple_of(entry.alignment())?, model)?;
        match first_overlap(taken, &range) {
            Some(other) => after = other.end,
            None => return Some(range),
        }
    }
}

/// Applies the relocations of `entries[index]`. With `by_index`, their targets are indices and not handles.
/// `before_write` is called before the object is changed.
pub fn relocate(
    entries: &mut [Entry],
    index: usize,
    by_index: bool,
    model: &Model,
    user: UserPointer,
    before_write: impl Fn(&Object),
) -> Answer {
    const GPU_DOMAINS: u32 = 0x3e;
    let (request, object) = (entries[index].request, entries[index].object.clone());
    let width = if model.generation == 7 { 4 } else { 8 };
    let list = user.at(request.relocations);
    for (position, mut relocation) in
        list.read_array::<uapi::Relocation>(request.relocation_count)?.into_iter().enumerate()
    {
        let target = match by_index {
            true => entries.get_mut(relocation.target as usize),
            false => entries.iter_mut().find(|entry| entry.request.handle == relocation.target),
        };
        let target = target.ok_or(ENOENT)?;
        ensure(relocation.write_domain.count_ones() <= 1, EINVAL)?;
        ensure((relocation.read_domains | relocation.write_domain) & !GPU_DOMAINS == 0, EINVAL)?;
        target.written |= relocation.write_domain != 0;
        if relocation.presumed == canonical(target.address) {
            continue;
        }
        ensure(relocation.offset.is_multiple_of(4) && relocation.offset <= object.size - width as u64, EINVAL)?;
        before_write(&object);
        // SAFETY: `object` is alive, and its pages were checked when its entry was made.
        let memory = unsafe { Memory::new(vec![object.bind(0)]) };
        let value = canonical(target.address.wrapping_add_signed(relocation.delta.into()));
        memory.store(relocation.offset, width, value).map_err(|_| EINVAL)?;
        relocation.presumed = canonical(target.address);
        // Linux ignores a failure here too: the list may be read-only.
        let _ = list.offset(position * size_of::<uapi::Relocation>()).write(relocation);
    }
    Ok(())
}
