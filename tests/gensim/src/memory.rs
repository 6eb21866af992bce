//! The GPU's view of memory during one batch: the batch's objects, and nothing else.

use std::cell::Cell;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::report::{Outcome, fail, require};

/// GPU addresses have 48 bits; the rest are copies of bit 47.
pub const ADDRESS_MASK: u64 = (1 << 48) - 1;

#[derive(Debug, Clone, Copy)]
pub struct Binding {
    pub address: u64,
    pub size: u64,
    pub host: *mut u8,
    pub writable: bool,
}

pub struct Memory {
    /// Sorted by address.
    bindings: Vec<Binding>,
    last_used: Cell<usize>,
}

impl Memory {
    /// # Safety
    /// For as long as the result lives, each binding's host range must be readable, and writable if it says so.
    pub unsafe fn new(mut bindings: Vec<Binding>) -> Self {
        bindings.sort_by_key(|binding| binding.address);
        Memory { bindings, last_used: Cell::new(0) }
    }

    /// The host address behind `address`, and how many bytes of its object follow.
    #[inline(always)]
    fn translate(&self, address: u64, write: bool) -> Outcome<(*mut u8, usize)> {
        let address = address & ADDRESS_MASK;
        let binding = match self.bindings.get(self.last_used.get()) {
            Some(binding) if address.wrapping_sub(binding.address) < binding.size => binding,
            _ => self.search(address, write)?,
        };
        require!(binding.writable || !write, Memory, "write to {address:#x}, which is in a read-only object");
        let offset = address - binding.address;
        Ok((binding.host.wrapping_add(offset as usize), (binding.size - offset) as usize))
    }

    fn search(&self, address: u64, write: bool) -> Outcome<&Binding> {
        let access = if write { "write to" } else { "read of" };
        let Some(index) = self.bindings.partition_point(|binding| binding.address <= address).checked_sub(1) else {
            fail!(Memory, "{access} {address:#x}, which is below every object of the batch");
        };
        let binding = &self.bindings[index];
        let (start, end) = (binding.address, binding.address + binding.size);
        require!(
            address < end,
            Memory,
            "{access} {address:#x}, which is in no object of the batch (the nearest below is {start:#x}..{end:#x})"
        );
        self.last_used.set(index);
        Ok(binding)
    }

    pub fn read(&self, mut address: u64, mut bytes: &mut [u8]) -> Outcome {
        while !bytes.is_empty() {
            let (host, available) = self.translate(address, false)?;
            let (part, rest) = bytes.split_at_mut(available.min(bytes.len()));
            // SAFETY: `translate` found that many bytes inside a binding, which `new` requires to be readable.
            unsafe { host.copy_to(part.as_mut_ptr(), part.len()) };
            (address, bytes) = (address.wrapping_add(part.len() as u64), rest);
        }
        Ok(())
    }

    pub fn write(&self, mut address: u64, mut bytes: &[u8]) -> Outcome {
        while !bytes.is_empty() {
            let (host, available) = self.translate(address, true)?;
            let (part, rest) = bytes.split_at(available.min(bytes.len()));
            // SAFETY: `translate` found that many bytes inside a writable binding.
            unsafe { host.copy_from(part.as_ptr(), part.len()) };
            (address, bytes) = (address.wrapping_add(part.len() as u64), rest);
        }
        Ok(())
    }

    /// Reads a little-endian value of at most eight bytes.
    #[inline(always)]
    pub fn load(&self, address: u64, size: usize) -> Outcome<u64> {
        let (host, available) = self.translate(address, false)?;
        if size == 4 && available >= 4 {
            // SAFETY: four bytes follow inside a readable binding.
            return Ok(unsafe { host.cast::<u32>().read_unaligned() }.into());
        }
        let mut bytes = [0; 8];
        self.read(address, &mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub fn store(&self, address: u64, size: usize, value: u64) -> Outcome {
        let (host, available) = self.translate(address, true)?;
        if size == 4 && available >= 4 {
            // SAFETY: four bytes follow inside a writable binding.
            unsafe { host.cast::<u32>().write_unaligned(value as u32) };
            return Ok(());
        }
        self.write(address, &value.to_le_bytes()[..size])
    }

    pub fn dwords<const N: usize>(&self, address: u64) -> Outcome<[u32; N]> {
        let mut bytes = [[0; 4]; N];
        self.read(address, bytes.as_flattened_mut())?;
        Ok(bytes.map(u32::from_le_bytes))
    }

    /// Replaces a value of 2, 4 or 8 bytes, atomically also for the CPU, and returns the old one.
    pub fn update(&self, address: u64, size: usize, change: impl Fn(u64) -> u64) -> Outcome<u64> {
        let (host, available) = self.translate(address, true)?;
        if available < size || !host.addr().is_multiple_of(size) {
            let old = self.load(address, size)?;
            self.store(address, size, change(old))?;
            return Ok(old);
        }
        macro_rules! update_as {
            ($atomic:ty) => {{
                // SAFETY: the value lies inside a writable binding, and is aligned.
                let value = unsafe { <$atomic>::from_ptr(host.cast()) };
                value.update(SeqCst, SeqCst, |old| change(old.into()) as _).into()
            }};
        }
        Ok(match size {
            2 => update_as!(AtomicU16),
            4 => update_as!(AtomicU32),
            _ => update_as!(AtomicU64),
        })
    }
}
