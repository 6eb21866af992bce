//! What [checked code](crate::compiler::Effort::Checked) and its host tell each other.
//!
//! Checked code is never stored, so unlike [`abi`](crate::abi) this may change with any release.

use core::ops::Range;

/// A place in a program at which checked code calls its host. Each has its own address among the program's constants.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The address of the source file's name, which ends in a NUL.
    pub file: u64,
    /// 0 if the program has no lines.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
    /// The constants of this type that apply to an access.
    pub traits: u32,
    /// Which of an access's bytes count.
    pub elements: Elements,
}

/// The part of a vector that the source reads or writes, where the code moves all of it. The default is the whole.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Elements {
    /// The bytes of one, or 0 for the whole.
    pub size: u32,
    /// A bit for each that counts.
    pub mask: u32,
}

impl Elements {
    /// The offsets that count in an access of `bytes`.
    pub fn ranges(self, bytes: usize) -> impl Iterator<Item = Range<usize>> {
        let (size, mut mask) = if self.size == 0 { (bytes, 1) } else { (self.size as usize, self.mask) };
        core::iter::from_fn(move || {
            let start = (mask != 0).then(|| mask.trailing_zeros() as usize * size)?;
            mask &= mask - 1;
            Some(start..start + size)
        })
    }
}

impl Site {
    /// It reads.
    pub const READS: u32 = 1;
    /// It writes.
    pub const WRITES: u32 = 2;
    /// It does not race with another such access.
    pub const ATOMIC: u32 = 4;
    /// What the work-item does next may rely on what others did before their atomic writes, as under a lock.
    pub const ACQUIRES: u32 = 8;
    /// It is part of an asynchronous copy, which the whole group makes.
    pub const BY_GROUP: u32 = 16;
    /// It copies a structure, whose padding need never have been written.
    pub const COPIES: u32 = 32;
    /// It writes one byte over and over.
    pub const FILLS: u32 = 64;

    /// Whether any of `traits` applies.
    pub fn is(&self, traits: u32) -> bool {
        self.traits & traits != 0
    }
}

/// The buffer or variable that a pointer was derived from.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Object {
    /// The address of its first byte.
    pub start: u64,
    /// Its bytes.
    pub size: u64,
    /// The address of what a report calls it, which ends in a NUL; or 0.
    pub name: u64,
    /// The constants of this type that apply.
    pub traits: u64,
}

impl Object {
    /// Work-items share it and may write it, so the host must see every access.
    pub const WATCHED: u64 = 1;
    /// No kernel may write it.
    pub const READ_ONLY: u64 = 2;
    /// Nobody knows what the pointer belongs to. The size is 0.
    pub const UNKNOWN: u64 = 4;

    /// Memory that is not checked.
    pub const UNLIMITED: Object = Object { start: 0, size: u64::MAX, name: 0, traits: 0 };

    /// Whether all these bytes are inside it.
    pub fn holds(&self, address: u64, bytes: u64) -> bool {
        self.size.checked_sub(address.wrapping_sub(self.start)).is_some_and(|room| bytes <= room)
    }
}

/// What follows the [`Launch`](crate::abi::Launch) of a checked kernel, which runs one group at each call.
///
/// All but the first two are addresses of C functions that take `state` and then further `u64`s. A work-item is given by
/// its local linear id, and a site by its address.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Hooks {
    /// The host's own.
    pub state: u64,
    /// The address of an [`Object`] for each argument.
    pub arguments: u64,
    /// Takes a pointer of unknown origin, and returns the address of its [`Object`].
    pub find: u64,
    /// Takes a site, a work-item, an address, a count of bytes, the address of what is to be written or 0, and the
    /// fields of an [`Object`]. Returns 1 if the access is to be made, and otherwise 0. It is not called for an access
    /// that its object allows and that is not [watched](Object::WATCHED).
    pub access: u64,
    /// Takes a site, a work-item, an index and the length of the row or member that it is outside of, and then the
    /// address, the count of bytes and the fields of the [`Object`] of the access that is about to use it.
    pub stray_index: u64,
    /// Takes a site, a work-item, the address of an image's descriptor, its dimensions, whether it is an array, and
    /// three coordinates.
    pub write_pixel: u64,
    /// Takes a site, a work-item that is about to wait there, and the `CLK_` flags of the fence.
    pub barrier: u64,
    /// Takes a site and a work-item.
    pub sub_group_barrier: u64,
}
