//! Samplers: OpenCL C's `CLK_` bits, and the hardware's `SAMPLER_STATE`.

pub(crate) const SAMPLER_STATE_SIZE: usize = 16;

const NORMALIZED: u32 = 0x01;
const ADDRESSING_MASK: u32 = 0x0e;
const NEAREST: u32 = 0x10;
const LINEAR: u32 = 0x20;

/// What lies beyond the edge of an image, by its `CLK_ADDRESS_` value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addressing {
    None = 0,
    Edge = 2,
    Border = 4,
    Repeat = 6,
    Mirror = 8,
}

/// The hardware's texture coordinate modes.
const MODES: [(Addressing, u32); 4] =
    [(Addressing::Repeat, 0), (Addressing::Mirror, 1), (Addressing::Edge, 2), (Addressing::Border, 4)];
const MODE_WHEN_FREE: u32 = 4;

const MIN_FILTER_LINEAR: u32 = 1 << 14;
const MAG_FILTER_LINEAR: u32 = 1 << 17;
const LOD_CLAMP_AS_OPENGL: u32 = 2 << 27;
const UNNORMALIZED_COORDINATES: u32 = 1 << 10;
const ROUND_ALL_ADDRESSES: u32 = 0x3f << 13;

/// A sampler as OpenCL C writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SamplerBits(pub u32);

impl SamplerBits {
    pub fn new(is_normalized: bool, addressing: Addressing, is_linear: bool) -> Self {
        Self(u32::from(is_normalized) | addressing as u32 | if is_linear { LINEAR } else { NEAREST })
    }

    /// The sampler that a foreign compiler has already turned into a state.
    pub fn of_state(state: &[u8; SAMPLER_STATE_SIZE]) -> Self {
        let word = |index: usize| u32::from_le_bytes(state.as_chunks().0[index]);
        let mode = MODES.iter().find(|mode| mode.1 == word(3) & 7).map_or(Addressing::None, |mode| mode.0);
        Self::new(word(3) & UNNORMALIZED_COORDINATES == 0, mode, word(0) & MAG_FILTER_LINEAR != 0)
    }

    pub fn is_normalized(self) -> bool {
        self.0 & NORMALIZED != 0
    }

    pub fn is_linear(self) -> bool {
        self.0 & LINEAR != 0
    }

    pub fn addressing(self) -> Addressing {
        MODES.iter().find(|mode| mode.0 as u32 == self.0 & ADDRESSING_MASK).map_or(Addressing::None, |mode| mode.0)
    }

    /// The state, given the 64-byte-aligned offset of a border colour of zeros. The sampler itself supplies the alpha
    /// of 1 that formats without that channel need.
    pub fn state(self, border_colour: u32) -> [u32; 4] {
        let mode = MODES.iter().find(|mode| mode.0 == self.addressing()).map_or(MODE_WHEN_FREE, |mode| mode.1);
        let (filter, rounding) =
            if self.is_linear() { (MIN_FILTER_LINEAR | MAG_FILTER_LINEAR, ROUND_ALL_ADDRESSES) } else { (0, 0) };
        let coordinates = if self.is_normalized() { 0 } else { UNNORMALIZED_COORDINATES };
        [LOD_CLAMP_AS_OPENGL | filter, 0, border_colour, rounding | coordinates | mode << 6 | mode << 3 | mode]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_state_that_ocloc_wrote() {
        // CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR
        let state = 0x0007_f800_0000_0000_000e_0003_0012_4000_u128.to_le_bytes();
        assert_eq!(SamplerBits::of_state(&state), SamplerBits(0x27));
    }

    #[test]
    fn every_state_reads_back() {
        for (addressing, _) in MODES {
            for choice in 0..4 {
                let bits = SamplerBits::new(choice & 1 != 0, addressing, choice & 2 != 0);
                let state = bits.state(64).map(u32::to_le_bytes);
                assert_eq!(SamplerBits::of_state(state.as_flattened().try_into().unwrap()), bits);
            }
        }
    }
}
