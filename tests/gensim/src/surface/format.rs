//! Texel formats.

use crate::bits::{Bits, low_lanes, sign_extend};
use crate::eu::rounding::{self, Rounding};
use crate::isa::Type;
use crate::report::{Outcome, fail};

/// Red, green, blue and alpha, each the bits of a float or an integer.
pub type Color = [u32; 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Sint,
    Uint,
    Float,
    Srgb,
}

use Encoding::*;

#[derive(Clone, Copy)]
pub struct Format {
    /// From the lowest bits up. `L` is luminance, `I` is intensity and `X` is padding.
    channels: &'static str,
    widths: &'static [u32],
    encoding: Encoding,
}

type Family = (&'static str, &'static [u32], &'static [(u32, Encoding)]);

/// Channels, their widths, and the hardware's number for each encoding of them.
const FAMILIES: &[Family] = &[
    ("RGBA", &[32; 4], &[(0, Float), (1, Sint), (2, Uint)]),
    ("RGBX", &[32; 4], &[(6, Float)]),
    ("RGB", &[32; 3], &[(64, Float), (65, Sint), (66, Uint)]),
    ("RGBA", &[16; 4], &[(128, Unorm), (129, Snorm), (130, Sint), (131, Uint), (132, Float)]),
    ("RG", &[32; 2], &[(133, Float), (134, Sint), (135, Uint)]),
    ("RGBX", &[16; 4], &[(142, Unorm), (143, Float)]),
    ("BGRA", &[8; 4], &[(192, Unorm), (193, Srgb)]),
    ("RGBA", &[10, 10, 10, 2], &[(194, Unorm), (196, Uint)]),
    ("RGBA", &[8; 4], &[(199, Unorm), (200, Srgb), (201, Snorm), (202, Sint), (203, Uint)]),
    ("RG", &[16; 2], &[(204, Unorm), (205, Snorm), (206, Sint), (207, Uint), (208, Float)]),
    ("BGRA", &[10, 10, 10, 2], &[(209, Unorm)]),
    ("R", &[32], &[(214, Sint), (215, Uint), (216, Float)]),
    ("RX", &[24, 8], &[(217, Unorm)]),
    ("I", &[32], &[(227, Float)]),
    ("L", &[32], &[(228, Float)]),
    ("A", &[32], &[(229, Float)]),
    ("BGRX", &[8; 4], &[(233, Unorm), (234, Srgb)]),
    ("RGBX", &[8; 4], &[(235, Unorm), (236, Srgb)]),
    ("BGRX", &[10, 10, 10, 2], &[(238, Unorm)]),
    ("BGR", &[5, 6, 5], &[(256, Unorm)]),
    ("BGRA", &[5, 5, 5, 1], &[(258, Unorm)]),
    ("RG", &[8; 2], &[(262, Unorm), (263, Snorm), (264, Sint), (265, Uint)]),
    ("R", &[16], &[(266, Unorm), (267, Snorm), (268, Sint), (269, Uint), (270, Float)]),
    ("I", &[16], &[(273, Unorm), (277, Float)]),
    ("L", &[16], &[(274, Unorm), (278, Float)]),
    ("A", &[16], &[(275, Unorm), (279, Float)]),
    ("BGRX", &[5, 5, 5, 1], &[(282, Unorm)]),
    ("R", &[8], &[(320, Unorm), (321, Snorm), (322, Sint), (323, Uint)]),
    ("A", &[8], &[(324, Unorm)]),
    ("I", &[8], &[(325, Unorm), (340, Uint), (341, Sint)]),
    ("L", &[8], &[(326, Unorm), (338, Uint), (339, Sint)]),
];

/// The parts of a color that a stored channel gives. The first is the one that it is written from.
fn parts(channel: u8) -> std::ops::Range<usize> {
    match channel {
        b'R' => 0..1,
        b'G' => 1..2,
        b'B' => 2..3,
        b'A' => 3..4,
        b'L' => 0..3,
        b'I' => 0..4,
        _ => 0..0,
    }
}

impl Format {
    pub fn from_number(number: u32) -> Outcome<Self> {
        for &(channels, widths, encodings) in FAMILIES {
            if let Some(&(_, encoding)) = encodings.iter().find(|entry| entry.0 == number) {
                return Ok(Format { channels, widths, encoding });
            }
        }
        fail!(Unknown, "surface format {number:#x} is not simulated for images")
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.widths.iter().sum::<u32>() as usize / 8
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.encoding, Sint | Uint)
    }

    pub fn one(&self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Whether a write keeps this part of a color.
    pub fn stores(&self, part: usize) -> bool {
        self.channels.bytes().any(|channel| parts(channel).next() == Some(part))
    }

    /// Each channel with its lowest bit and its width.
    fn fields(&self) -> impl Iterator<Item = (u8, u32, u32)> {
        self.channels.bytes().zip(self.widths).scan(0, |next, (channel, &width)| {
            *next += width;
            Some((channel, *next - width, width))
        })
    }

    fn assemble(&self, value: impl Fn(u8, u32, u32) -> u32) -> Color {
        let mut color = [0, 0, 0, self.one()];
        for (channel, low, width) in self.fields() {
            color[parts(channel)].fill(value(channel, low, width));
        }
        color
    }

    /// A border color, with the channels that this format lacks at their defaults.
    pub fn as_if_stored(&self, color: Color) -> Color {
        self.assemble(|channel, _, _| color[parts(channel).start])
    }

    pub fn decode(&self, texel: u128) -> Color {
        self.assemble(|channel, low, width| {
            let bits = texel.bits(low + width - 1, low);
            let (signed, largest) = (sign_extend(bits.into(), width), f64::from(low_lanes(width)));
            let value = match self.encoding {
                Sint => return signed as u32,
                Uint => return bits,
                Float if width == 32 => return bits,
                Float => rounding::widen(Type::Hf, bits.into()),
                Snorm => (signed as f64 / f64::from(low_lanes(width - 1))).max(-1.0),
                Srgb if channel != b'A' => from_srgb(f64::from(bits) / largest),
                Unorm | Srgb => f64::from(bits) / largest,
            };
            (value as f32).to_bits()
        })
    }

    pub fn encode(&self, color: Color) -> u128 {
        self.fields().fold(0, |texel, (channel, low, width)| {
            let Some(part) = parts(channel).next() else { return texel };
            let (bits, largest, largest_signed) = (color[part], low_lanes(width), low_lanes(width - 1) as i32);
            let value = f64::from(f32::from_bits(bits));
            // The cast makes a NaN zero.
            let scale = |value: f64, by: f64| (value * by).round_ties_even() as i32 as u32;
            let field = match self.encoding {
                Sint => (bits as i32).clamp(-largest_signed - 1, largest_signed) as u32,
                Uint => bits.min(largest),
                Float if width == 32 => bits,
                Float => rounding::narrow(Type::Hf, value, Rounding::Nearest) as u32,
                Snorm => scale(value.clamp(-1.0, 1.0), largest_signed.into()),
                Srgb if channel != b'A' => scale(to_srgb(value.clamp(0.0, 1.0)), largest.into()),
                Unorm | Srgb => scale(value.clamp(0.0, 1.0), largest.into()),
            };
            texel | u128::from(field & largest) << low
        })
    }
}

fn from_srgb(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(linear: f64) -> f64 {
    if linear < 0.0031308 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
