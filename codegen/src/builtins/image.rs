//! Image built-ins for every image type, reduced to the library's `read_pixel`, `sample_pixel` and `write_pixel`.

use std::mem::offset_of;

use cruller_core::abi::ImageDescriptor;

use super::emitter::{Call, Emitter, Operand};
use super::signature::{Element, FLOAT, HALF, INT, Signature, UINT};
use crate::ir::{Function, Value};
use crate::primitive::Primitive;

/// The fields that the library reads through `descriptor_*`.
const FIELDS: [(&str, usize); 11] = [
    ("data", offset_of!(ImageDescriptor, data)),
    ("row_pitch", offset_of!(ImageDescriptor, row_pitch)),
    ("slice_pitch", offset_of!(ImageDescriptor, slice_pitch)),
    ("width", offset_of!(ImageDescriptor, width)),
    ("height", offset_of!(ImageDescriptor, height)),
    ("depth", offset_of!(ImageDescriptor, depth)),
    ("layers", offset_of!(ImageDescriptor, layers)),
    ("channel_order", offset_of!(ImageDescriptor, channel_order)),
    ("channel_type", offset_of!(ImageDescriptor, channel_type)),
    ("pixel_size", offset_of!(ImageDescriptor, pixel_size)),
    ("texture", offset_of!(ImageDescriptor, texture)),
];

const TEXTURE_PRIMITIVES: [&str; 4] = ["descriptor_texels", "filter_texture", "fetch_floats", "fetch_integers"];

/// On a CPU, what a function that asks about an image gives, if that follows from its format: the channel order, the
/// channel type and the size of a pixel. An image whose format is known is compact.
pub fn known_image_property(function: Function, format: Option<[u32; 3]>) -> Option<u32> {
    let name = function.name();
    match Signature::demangle(name.strip_prefix("builtin.").unwrap_or(&name)).name.as_str() {
        _ if !super::is_built_in(function) => None,
        "descriptor_texture" | "descriptor_texels" => Some(0),
        "descriptor_channel_order" => Some(format?[0]),
        "descriptor_channel_type" => Some(format?[1]),
        "descriptor_pixel_size" => Some(format?[2]),
        "is_compact" => format.map(|_| 1),
        "has_known_format" => Some(format.is_some().into()),
        _ => None,
    }
}

/// The colour type that the end of a function's name stands for.
fn colour_type(suffix: &str) -> Option<Element> {
    [("f", FLOAT), ("h", HALF), ("i", INT), ("ui", UINT)].iter().find(|entry| entry.0 == suffix).map(|entry| entry.1)
}

impl Emitter<'_> {
    pub(super) fn image(&self, call: Call) -> Option<Value> {
        let (&image, rest) = call.arguments.split_first()?;
        let is_texture_primitive = TEXTURE_PRIMITIVES.contains(&call.name);
        if !self.library.target.has_textures && (is_texture_primitive || call.name == "descriptor_texture") {
            return Some(call.result.zero());
        }
        if is_texture_primitive {
            let values: Vec<Value> = call.arguments.iter().map(|argument| argument.value).collect();
            return Some(Primitive::named(call.name)?.call(self, &values, call.result));
        }
        if let Some(field) = call.name.strip_prefix("descriptor_") {
            let &(_, offset) = FIELDS.iter().find(|entry| entry.0 == field)?;
            let address = self.offset_by(image.value, offset as i64);
            return Some(self.load(call.result, address, self.module.alignment_of(call.result)).with_invariance());
        }
        let Element::Image { dimensions, is_array } = image.element else { return None };
        if let Some(property) = call.name.strip_prefix("get_image_") {
            return self.image_property(image, property, dimensions, call);
        }
        let shape = [image, self.uint(dimensions), self.uint(is_array.into())];
        match call.name.strip_prefix("read_image") {
            Some(suffix) => self.read_image(&shape, rest, colour_type(suffix)?, call),
            None => {
                let &[position, colour] = rest else { return None };
                colour_type(call.name.strip_prefix("write_image")?)?;
                let colour = if colour.element == HALF { self.convert(colour, FLOAT) } else { colour };
                let arguments = [&shape[..], &[self.four_lanes(position), self.four_lanes(colour)]].concat();
                self.builtin("write_pixel", &arguments, call.result)
            }
        }
    }

    fn image_property(&self, image: Operand, property: &str, dimensions: u32, call: Call) -> Option<Value> {
        let field = |name| self.builtin(&format!("descriptor_{name}"), &[image], self.context.int(32));
        let value = match property {
            "width" | "height" | "depth" | "channel_order" => field(property)?,
            "channel_data_type" => field("channel_type")?,
            "array_size" => field("layers")?,
            "dim" if dimensions == 2 => return Some(self.aggregate(call.result, [field("width")?, field("height")?])),
            "dim" => {
                let sizes = [field("width")?, field("height")?, field("depth")?, self.context.i32(0)];
                return Some(self.aggregate(call.result, sizes));
            }
            _ => return None,
        };
        Some(self.resize(value, call.result, false))
    }

    fn read_image(&self, shape: &[Operand], rest: &[Operand], colour: Element, call: Call) -> Option<Value> {
        let wide = colour.with_bits(32);
        // The library's overloads differ in the type of this otherwise unused argument.
        let kind = Operand::new(self.type_of(wide).zero(), wide);
        let (function, arguments) = match *rest {
            [position] => ("read_pixel", vec![self.four_lanes(position), kind]),
            [sampler, position] => {
                let bits = match sampler.ty().is_pointer() {
                    true => self.reinterpret(sampler.value, self.context.int(64)),
                    false => sampler.value,
                };
                let bits = Operand::new(self.resize(bits, self.context.int(32), false), UINT);
                ("sample_pixel", vec![bits, self.four_lanes(position), kind])
            }
            _ => return None,
        };
        let pixel = self.builtin(function, &[shape, &arguments].concat(), kind.ty().vector(4))?;
        let pixel = self.convert(Operand::new(pixel, wide), colour).value;
        Some(if call.result.is_vector() { pixel } else { self.extract(pixel, 0) })
    }

    /// A position or a depth value, padded with zeros.
    fn four_lanes(&self, x: Operand) -> Operand {
        let mut elements = self.leaves(x.value);
        elements.resize(4, x.ty().scalar().zero());
        Operand::new(self.aggregate(x.ty().scalar().vector(4), elements), x.element)
    }
}
