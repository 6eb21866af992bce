//! Image formats, and the conversion of a fill colour to a pixel.

use opencl_sys::*;

const RED: usize = 0;
const GREEN: usize = 1;
const BLUE: usize = 2;
const ALPHA: usize = 3;

/// The components of a colour that a pixel stores, in order. A padding channel takes the alpha.
fn channels(order: cl_channel_order) -> Option<&'static [usize]> {
    Some(match order {
        CL_R | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => &[RED],
        CL_A => &[ALPHA],
        CL_RG => &[RED, GREEN],
        CL_RA | opencl_sys::CL_Rx => &[RED, ALPHA],
        CL_RGB | opencl_sys::CL_sRGB => &[RED, GREEN, BLUE],
        opencl_sys::CL_RGx => &[RED, GREEN, ALPHA],
        CL_RGBA | opencl_sys::CL_RGBx | opencl_sys::CL_sRGBA | opencl_sys::CL_sRGBx => &[RED, GREEN, BLUE, ALPHA],
        CL_BGRA | opencl_sys::CL_sBGRA => &[BLUE, GREEN, RED, ALPHA],
        CL_ARGB => &[ALPHA, RED, GREEN, BLUE],
        CL_ABGR => &[ALPHA, BLUE, GREEN, RED],
        _ => return None,
    })
}

fn is_srgb(order: cl_channel_order) -> bool {
    [CL_sRGB, CL_sRGBx, CL_sRGBA, CL_sBGRA].contains(&order)
}

/// For a type that packs a whole pixel: the bits of red, green, blue and alpha, from the top down.
fn packed_widths(data_type: cl_channel_type) -> Option<[u32; 4]> {
    match data_type {
        CL_UNORM_SHORT_565 => Some([5, 6, 5, 0]),
        CL_UNORM_SHORT_555 => Some([5, 5, 5, 0]),
        CL_UNORM_INT_101010 => Some([10, 10, 10, 0]),
        CL_UNORM_INT_101010_2 => Some([10, 10, 10, 2]),
        _ => None,
    }
}

fn channel_size(data_type: cl_channel_type) -> Option<usize> {
    match data_type {
        CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => Some(1),
        CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16 | CL_HALF_FLOAT => Some(2),
        CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => Some(4),
        _ => None,
    }
}

/// The bytes in a pixel; none if OpenCL has no such format.
pub fn pixel_size([order, data_type]: [u32; 2]) -> Option<usize> {
    let Some(widths) = packed_widths(data_type) else {
        return Some(channels(order)?.len() * channel_size(data_type)?);
    };
    let suits = if widths[ALPHA] == 0 { order == CL_RGB || order == CL_RGBx } else { order == CL_RGBA };
    suits.then(|| widths.iter().sum::<u32>().div_ceil(8) as usize)
}

/// `value` in units of `1 / largest`, rounded to even; 0 for a NaN.
fn normalised(value: f32, lowest: f32, largest: u32) -> u32 {
    (value.clamp(lowest, 1.0) * largest as f32).round_ties_even() as i32 as u32
}

fn linear_to_srgb(value: f32) -> f32 {
    if value < 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// The pixel for a colour whose words are floats, or integers where the format is unnormalised.
pub fn encode_pixel(format @ [order, data_type]: [u32; 2], colour: [u32; 4]) -> Vec<u8> {
    if let Some(widths) = packed_widths(data_type) {
        let pack = |pixel: u32, (word, bits): (&u32, u32)| {
            pixel << bits | normalised(f32::from_bits(*word), 0.0, (1 << bits) - 1)
        };
        let pixel = colour.iter().zip(widths).fold(0, pack);
        return pixel.to_le_bytes()[..pixel_size(format).unwrap_or(0)].to_vec();
    }
    let size = channel_size(data_type).unwrap_or(1);
    let largest = u32::MAX >> (32 - 8 * size);
    let encode = |&channel: &usize| {
        let (word, value) = (colour[channel], f32::from_bits(colour[channel]));
        let bits = match data_type {
            CL_UNORM_INT8 if is_srgb(order) && channel != ALPHA => normalised(linear_to_srgb(value), 0.0, largest),
            CL_UNORM_INT8 | CL_UNORM_INT16 => normalised(value, 0.0, largest),
            CL_SNORM_INT8 | CL_SNORM_INT16 => normalised(value, -1.0, largest / 2),
            CL_SIGNED_INT8 | CL_SIGNED_INT16 => (word as i32).clamp(!(largest / 2) as i32, (largest / 2) as i32) as u32,
            CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 => word.min(largest),
            CL_HALF_FLOAT => half::f16::from_f32(value).to_bits().into(),
            _ => word,
        };
        bits.to_le_bytes().into_iter().take(size)
    };
    channels(order).unwrap_or_default().iter().flat_map(encode).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_round_to_nearest_even() {
        let tiny = 2f32.powi(-24);
        let cases = [
            (1.0f32, 0x3c00),
            (-2.0, 0xc000),
            (65504.0, 0x7bff),
            (65520.0, 0x7c00),
            (f32::NEG_INFINITY, 0xfc00),
            (tiny, 1),
            (tiny / 2.0, 0),
            (tiny * 1.5, 2),
            (tiny * 1023.5, 0x0400),
            (2049.0, 0x6800),
            (2051.0, 0x6802),
        ];
        for (value, bits) in cases {
            assert_eq!(encode_pixel([CL_R, CL_HALF_FLOAT], [value.to_bits(); 4]), u16::to_le_bytes(bits), "{value}");
        }
    }

    #[test]
    fn colours_are_ordered_and_saturated() {
        let colour = [1.0f32, 0.5, -3.0, 7.0].map(f32::to_bits);
        assert_eq!(encode_pixel([CL_BGRA, CL_UNORM_INT8], colour), [0, 128, 255, 255]);
        assert_eq!(encode_pixel([CL_sRGBA, CL_UNORM_INT8], colour), [255, 188, 0, 255]);
        assert_eq!(encode_pixel([CL_RGB, CL_UNORM_SHORT_565], colour), 0b1111_1100_0000_0000_u16.to_le_bytes());
        assert_eq!(encode_pixel([CL_RG, CL_SIGNED_INT8], [300, -300i32 as u32, 0, 0]), [0x7f, 0x80]);
    }
}
