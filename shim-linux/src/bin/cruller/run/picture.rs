//! PNG files, as arrays of rows, columns and channels.

use std::io::Cursor;

use png::{ColorType, Decoder, Encoder, Transformations};

use super::{
    array::Array,
    scalar::{FLOAT, Scalar, UCHAR},
};

/// By their number of channels, from 1.
const COLOURS: [ColorType; 4] = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];

/// The file's own channels, at 8 bits each.
pub fn decode(file: &[u8]) -> Result<Array, String> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(|why| why.to_string())?;
    let ((width, height), channels) = (reader.info().size(), reader.output_color_type().0.samples());
    let mut picture =
        Array::zeros(UCHAR, vec![height as usize, width as usize, channels]).map_err(|why| why.message)?;
    reader.next_frame(&mut picture.bytes).map_err(|why| why.to_string())?;
    Ok(picture)
}

/// A decoded picture with four channels if `as_rgba`, and with them from 0 to 1 if `scalar` is `float`.
pub fn convert(mut picture: Array, as_rgba: bool, scalar: Scalar) -> Array {
    if as_rgba {
        let rgba = |pixel: &[u8]| match *pixel {
            [grey] => [grey, grey, grey, u8::MAX],
            [grey, alpha] => [grey, grey, grey, alpha],
            _ => std::array::from_fn(|channel| pixel.get(channel).copied().unwrap_or(u8::MAX)),
        };
        picture.bytes = picture.bytes.chunks(picture.shape[2]).flat_map(rgba).collect();
        picture.shape[2] = 4;
    }
    if scalar == FLOAT {
        let bytes = picture.bytes.iter().flat_map(|&level| (f32::from(level) / 255.0).to_le_bytes()).collect();
        return Array { scalar, bytes, ..picture };
    }
    picture
}

pub fn encode(array: &Array) -> Result<Vec<u8>, String> {
    let (height, width, channels) = match array.shape[..] {
        [height, width] => (height, width, 1),
        [height, width, channels @ 1..=4] => (height, width, channels),
        _ => return Err(format!("a picture has rows, columns and up to 4 channels, not the shape {:?}", array.shape)),
    };
    let level = |bytes: &[u8; 4]| (f32::from_le_bytes(*bytes) * 255.0).round() as u8;
    let levels = match array.scalar {
        UCHAR => &array.bytes,
        FLOAT => &array.bytes.as_chunks().0.iter().map(level).collect(),
        other => return Err(format!("a picture is made of uchar or float, not of {}", other.name)),
    };
    let [width, height] = [width, height].map(|length| length.try_into().unwrap_or(u32::MAX));
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(COLOURS[channels - 1]);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(levels)).map_err(|why| why.to_string())?;
    Ok(file)
}
