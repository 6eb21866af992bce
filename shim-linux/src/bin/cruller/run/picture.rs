//! PNG files, as arrays of rows, columns and channels.

use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};

use super::{
    array::Array,
    scalar::{FLOAT, Scalar, UCHAR, USHORT},
};

/// By their number of channels, from 1.
const COLOURS: [ColorType; 4] = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

/// The file's own channels: `ushort` if they have 16 bits, and otherwise `uchar`.
pub fn decode(file: &[u8]) -> Result<Array, String> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(|why| why.to_string())?;
    let ((width, height), (colour, depth)) = (reader.info().size(), reader.output_color_type());
    let scalar = if depth == BitDepth::Sixteen { USHORT } else { UCHAR };
    let mut picture =
        Array::zeros(scalar, vec![height as usize, width as usize, colour.samples()]).map_err(|why| why.message)?;
    reader.next_frame(&mut picture.bytes).map_err(|why| why.to_string())?;
    swap_byte_order(&mut picture.bytes, scalar);
    Ok(picture)
}

/// PNG is big-endian.
fn swap_byte_order(levels: &mut [u8], scalar: Scalar) {
    levels.chunks_mut(scalar.size).for_each(<[u8]>::reverse);
}

/// A decoded picture with four channels if `as_rgba`, and with them from 0 to 1 if `scalar` is `float`.
pub fn convert(mut picture: Array, as_rgba: bool, scalar: Scalar) -> Array {
    let size = picture.scalar.size;
    let full = &[u8::MAX; 2][..size];
    if as_rgba {
        let channels = picture.shape[2];
        // Where red, green, blue and alpha are in a pixel. A picture that has no such channel is opaque.
        let places = if channels < 3 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
        let pixels = picture.bytes.chunks(channels * size);
        let levels = pixels.flat_map(|pixel| places.map(|place| pixel.chunks(size).nth(place).unwrap_or(full)));
        picture.bytes = levels.flatten().copied().collect();
        picture.shape[2] = 4;
    }
    if scalar == FLOAT {
        let number = |level: &[u8]| level.iter().rev().fold(0.0, |high, &low| high * 256.0 + f32::from(low));
        let bytes = picture.bytes.chunks(size).flat_map(|level| (number(level) / number(full)).to_le_bytes()).collect();
        return Array { scalar, bytes, ..picture };
    }
    picture
}

/// Floats are stored as `levels`.
pub fn encode(array: &Array, levels: Scalar) -> Result<Vec<u8>, String> {
    let (height, width, channels) = match array.shape[..] {
        [height, width] => (height, width, 1),
        [height, width, channels @ 1..=4] => (height, width, channels),
        _ => return Err(format!("a picture has rows, columns and up to 4 channels, not the shape {:?}", array.shape)),
    };
    let quantised = |bytes: &[u8; 4]| {
        let most = if levels == USHORT { u16::MAX } else { u8::MAX.into() };
        let level = (f32::from_le_bytes(*bytes).clamp(0.0, 1.0) * f32::from(most)).round() as u16;
        level.to_le_bytes().into_iter().take(levels.size)
    };
    let (scalar, mut bytes) = match array.scalar {
        UCHAR | USHORT => (array.scalar, array.bytes.clone()),
        FLOAT => (levels, array.bytes.as_chunks().0.iter().flat_map(quantised).collect()),
        other => return Err(format!("a picture is made of uchar, ushort or float, not of {}", other.name)),
    };
    swap_byte_order(&mut bytes, scalar);
    let [width, height] = [width, height].map(|length| length.try_into().unwrap_or(u32::MAX));
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(COLOURS[channels - 1]);
    encoder.set_depth(if scalar == USHORT { BitDepth::Sixteen } else { BitDepth::Eight });
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&bytes)).map_err(|why| why.to_string())?;
    Ok(file)
}
