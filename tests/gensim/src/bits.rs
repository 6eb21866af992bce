//! Bit fields, numbered as Intel's manuals number them: high bit first, both ends included.

pub trait Bits: Copy {
    /// The field `high:low`, which is at most 32 bits wide.
    fn bits(self, high: u32, low: u32) -> u32;

    fn bit(self, index: u32) -> bool {
        self.bits(index, index) != 0
    }
}

macro_rules! implement_bits {
    ($($word:ty),*) => {$(
        impl Bits for $word {
            #[inline]
            fn bits(self, high: u32, low: u32) -> u32 {
                (self >> low) as u32 & low_lanes(high - low + 1)
            }
        }
    )*};
}
implement_bits!(u32, u64, u128);

/// A mask of the lowest `count` of 32 bits.
#[inline]
pub fn low_lanes(count: u32) -> u32 {
    ((1u64 << count) - 1) as u32
}

/// A mask of the lowest `bytes` bytes, from one to eight.
#[inline]
pub fn low_bytes(bytes: usize) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

#[inline]
pub fn sign_extend(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

/// The positions of the set bits, lowest first.
#[inline]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The mask of the lanes below `count` for which `test` holds.
#[inline]
pub fn mask_where(count: usize, test: impl Fn(usize) -> bool) -> u32 {
    (0..count.min(32)).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

/// Two consecutive dwords, low one first.
pub fn qword(dwords: &[u32], index: usize) -> u64 {
    u64::from(dwords[index]) | u64::from(dwords[index + 1]) << 32
}
