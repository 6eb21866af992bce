//! The one kind of undefined data that may reach memory. A vector of three elements has the room of four, and Intel's
//! compiler stores the fourth from whatever its register holds.

use std::ops::Range;

const LARGEST_ELEMENT: u64 = 8;

/// Follows the bytes that one message stores, in order.
#[derive(Default)]
pub struct Padding {
    /// The address after the last defined byte.
    defined_end: Option<u64>,
    current: Range<u64>,
}

impl Padding {
    /// Whether each byte with a bit in `undefined` is in the last quarter of an aligned vector, right after defined data.
    #[inline(always)]
    pub fn admits(&mut self, address: u64, size: usize, undefined: u64) -> bool {
        if undefined == 0 {
            self.defined_end = Some(address.wrapping_add(size as u64));
            return true;
        }
        (0..)
            .zip(&undefined.to_le_bytes()[..size])
            .all(|(byte, &bits)| self.admits_byte(address.wrapping_add(byte), bits))
    }

    fn admits_byte(&mut self, address: u64, undefined: u8) -> bool {
        if undefined == 0 {
            self.defined_end = Some(address.wrapping_add(1));
            return true;
        }
        let element = address & address.wrapping_neg();
        if self.defined_end == Some(address) && element <= LARGEST_ELEMENT && address & (2 * element) != 0 {
            self.current = address..address.saturating_add(element);
        }
        self.current.contains(&address)
    }
}
