//! Placing device code in memory, and relocating it.

mod debug;
mod serial;
mod symbols;

pub use debug::debug_object;
pub use serial::SerialCpu;

use crate::types::{DeviceCode, KernelCode, Relocation, RelocationKind, Segment};
use crate::{Allocator, Error, Result};

const SEGMENTS: [Segment; 3] = [Segment::Code, Segment::Constants, Segment::Variables];

/// The device addresses of a program's segments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Addresses {
    /// Of [`Segment::Code`].
    pub code: u64,
    /// Of [`Segment::Constants`].
    pub constants: u64,
    /// Of [`Segment::Variables`].
    pub variables: u64,
}

impl Addresses {
    pub(crate) fn of(&self, segment: Segment) -> u64 {
        match segment {
            Segment::Code => self.code,
            Segment::Constants => self.constants,
            Segment::Variables => self.variables,
        }
    }
}

/// A program in device memory, with its own copy of its variables. Dropping it frees the memory.
#[derive(Debug)]
pub struct Loaded<M> {
    memory: M,
    addresses: Addresses,
}

impl<M> Loaded<M> {
    /// The allocation that holds all the segments.
    pub fn memory(&self) -> &M {
        &self.memory
    }

    /// Where the segments are.
    pub fn addresses(&self) -> Addresses {
        self.addresses
    }

    /// The address of the first instruction of one of the program's kernels.
    pub fn entry(&self, kernel: &KernelCode) -> u64 {
        self.addresses.code.wrapping_add(kernel.entry)
    }
}

/// Places `code` in one allocation with each segment on pages of its own, relocates it and seals it.
pub fn load<A: Allocator>(code: &DeviceCode, allocator: &A) -> Result<Loaded<A::Memory>> {
    let page_size = allocator.page_size();
    let mut pages = [0..0, 0..0, 0..0];
    let mut total = 0usize;
    for (segment, pages) in SEGMENTS.into_iter().zip(&mut pages) {
        let size = usize::try_from(code.size(segment)).ok().and_then(|size| size.checked_next_multiple_of(page_size));
        let end = size.and_then(|size| total.checked_add(size)).filter(|&end| isize::try_from(end).is_ok());
        *pages = total..end.ok_or(Error::OutOfDeviceMemory)?;
        total = pages.end;
    }

    let mut memory = allocator.allocate(total.max(page_size))?;
    let base = allocator.address(&memory);
    let [code_start, constants, variables] = pages.each_ref().map(|pages| base.wrapping_add(pages.start as u64));
    let addresses = Addresses { code: code_start, constants, variables };
    let bytes = allocator.bytes(&mut memory);
    for (segment, pages) in SEGMENTS.into_iter().zip(pages.clone()) {
        place(code, segment, &addresses, bytes.get_mut(pages).ok_or(Error::OutOfDeviceMemory)?)?;
    }
    for (segment, pages) in SEGMENTS.into_iter().zip(pages).filter(|(_, pages)| !pages.is_empty()) {
        allocator.seal(&mut memory, segment, pages)?;
    }
    Ok(Loaded { memory, addresses })
}

/// Copies one segment into `destination`, which is zeroed and large enough, and fills in its slots. This is the step
/// of [`load`] for a device that keeps the segments in separate allocations.
pub fn place(code: &DeviceCode, segment: Segment, addresses: &Addresses, destination: &mut [u8]) -> Result<()> {
    let size = usize::try_from(code.size(segment)).ok();
    let destination = size.and_then(|size| destination.get_mut(..size)).ok_or(Error::OutOfDeviceMemory)?;
    let content = code.content(segment);
    destination[..content.len()].copy_from_slice(content);
    let mut relocations = code.relocations.iter().filter(|relocation| relocation.segment == segment);
    relocations.try_for_each(|relocation| relocate(relocation, addresses, destination))
}

fn relocate(relocation: &Relocation, addresses: &Addresses, segment: &mut [u8]) -> Result<()> {
    let width = if relocation.kind == RelocationKind::Absolute64 { 8 } else { 4 };
    let slot = usize::try_from(relocation.offset).ok().and_then(|offset| segment.get_mut(offset..)?.get_mut(..width));
    let slot = slot.ok_or(Error::Malformed("a relocation's slot lies outside its segment"))?;
    let address = addresses.of(relocation.target).wrapping_add_signed(relocation.addend);
    let place = addresses.of(relocation.segment).wrapping_add(relocation.offset);
    let near = |distance: u64| {
        i32::try_from(distance.cast_signed())
            .map_err(|_| Error::Unsupported("a relocation's target is more than 2 GiB from its slot"))
    };
    let value = match relocation.kind {
        RelocationKind::Absolute64 | RelocationKind::AbsoluteLow32 => address,
        RelocationKind::AbsoluteHigh32 => address >> 32,
        RelocationKind::Relative32 => near(address.wrapping_sub(place))? as u64,
        RelocationKind::RelativePage => {
            const PAGE: u64 = 4096;
            if !addresses.of(relocation.target).is_multiple_of(PAGE) {
                return Err(Error::Unsupported("AArch64 code needs segments that start at multiples of 4 KiB"));
            }
            let pages = near((address & !(PAGE - 1)).wrapping_sub(place & !(PAGE - 1)))? >> PAGE.ilog2();
            let instruction = slot.first_chunk().copied().map_or(0, u32::from_le_bytes);
            with_page_distance(instruction, pages.cast_unsigned()).into()
        }
    };
    slot.copy_from_slice(&value.to_le_bytes()[..width]);
    Ok(())
}

/// `ADRP` has the distance's low 2 bits at bit 29, and its other 19 at bit 5.
fn with_page_distance(instruction: u32, pages: u32) -> u32 {
    const LOW: u32 = 0x3 << 29;
    const HIGH: u32 = 0x7ffff << 5;
    instruction & !(LOW | HIGH) | pages << 29 & LOW | pages >> 2 << 5 & HIGH
}
