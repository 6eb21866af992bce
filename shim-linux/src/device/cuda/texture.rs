//! Texture objects over linear images, so that the GPU's texture units convert pixels and filter them.

use std::collections::HashMap;

use cruller_core::abi::ImageDescriptor;
use opencl_sys::*;

use super::{
    api::{Api, Resource, Sampling},
    gpu::{Cuda, Gpu, Owned},
};
use crate::os::Lock;

const ROW: u32 = 2;
const PLANE: u32 = 3;
const CLAMP_TO_EDGE: u32 = 1;
const LINEAR: u32 = 1;
const READ_AS_INTEGER: u32 = 1;
/// What every GPU asks of a texture's address, and of a plane's pitch.
const START_ALIGNMENT: u64 = 512;
const PITCH_ALIGNMENT: u64 = 32;
/// The most pixels in a row that every GPU takes.
const LONGEST_ROW: u64 = 1 << 27;

/// Each channel type that the hardware converts, with its `CUarray_format` and the flags of its texture.
const FORMATS: [(cl_channel_type, u32, u32); 12] = [
    (CL_UNORM_INT8, 0x01, 0),
    (CL_UNORM_INT16, 0x02, 0),
    (CL_SNORM_INT8, 0x08, 0),
    (CL_SNORM_INT16, 0x09, 0),
    (CL_HALF_FLOAT, 0x10, 0),
    (CL_FLOAT, 0x20, 0),
    (CL_UNSIGNED_INT8, 0x01, READ_AS_INTEGER),
    (CL_UNSIGNED_INT16, 0x02, READ_AS_INTEGER),
    (CL_UNSIGNED_INT32, 0x03, READ_AS_INTEGER),
    (CL_SIGNED_INT8, 0x08, READ_AS_INTEGER),
    (CL_SIGNED_INT16, 0x09, READ_AS_INTEGER),
    (CL_SIGNED_INT32, 0x0a, READ_AS_INTEGER),
];

#[derive(Clone, Copy, PartialEq)]
pub enum TextureUse {
    /// Reading single pixels of any kind of image, as one long row.
    Fetch,
    /// Linear filtering of a 2D image. The hardware's weights have 8 bits, so this is only for channels of as many.
    Filter,
}

/// The textures of the images in one allocation, by their memory and their flags.
#[derive(Default)]
pub struct Textures(Lock<HashMap<(Resource, u32), Option<Owned>>>);

impl Textures {
    /// A texture object, or 0 to leave the work to software.
    pub fn of(&self, gpu: &'static Gpu, image: &ImageDescriptor, usage: TextureUse) -> u32 {
        let Some(key) = describe(image, usage) else { return 0 };
        let mut known = self.0.lock();
        let texture = known.entry(key).or_insert_with_key(|(memory, flags)| create(&gpu.enter().ok()?, memory, *flags));
        texture.as_ref().and_then(|texture| texture.handle.try_into().ok()).unwrap_or(0)
    }
}

fn describe(image: &ImageDescriptor, usage: TextureUse) -> Option<(Resource, u32)> {
    let &(_, format, flags) = FORMATS.iter().find(|row| row.0 == image.channel_type)?;
    let channels = match image.channel_order {
        CL_R | CL_DEPTH => 1,
        CL_RG => 2,
        CL_RGBA | CL_BGRA => 4,
        CL_ARGB | CL_ABGR if usage == TextureUse::Filter => 4,
        _ => return None,
    };
    let memory = Resource { address: image.data, format, channels, ..Resource::default() };
    let (pixel, row_pitch) = (u64::from(image.pixel_size), image.row_pitch);
    let (suits, memory) = match usage {
        TextureUse::Fetch => {
            let last = |count: u32| u64::from(count.saturating_sub(1));
            let last_row = last(image.height) * row_pitch + last(image.depth.max(image.layers)) * image.slice_pitch;
            let bytes = last_row + u64::from(image.width) * pixel;
            let suits = (row_pitch | image.slice_pitch).is_multiple_of(pixel) && bytes <= LONGEST_ROW * pixel;
            (suits, Resource { kind: ROW, size: [bytes, 0], ..memory })
        }
        TextureUse::Filter => (
            image.channel_type == CL_UNORM_INT8 && row_pitch.is_multiple_of(PITCH_ALIGNMENT),
            Resource { kind: PLANE, size: [image.width, image.height].map(u64::from), row_pitch, ..memory },
        ),
    };
    (suits && image.data.is_multiple_of(START_ALIGNMENT)).then_some((memory, flags))
}

/// None if CUDA refuses.
fn create(cuda: &Cuda, memory: &Resource, flags: u32) -> Option<Owned> {
    let filter = if memory.kind == PLANE { LINEAR } else { 0 };
    let sampling = Sampling { addressing: [CLAMP_TO_EDGE; 3], filter, flags, ..Sampling::default() };
    // SAFETY: the image lies within its allocation, which outlives the texture.
    let create = |texture: &mut _| unsafe { cuda.create_texture(texture, memory, &sampling, std::ptr::null()) };
    // SAFETY: the functions are a pair.
    unsafe { cuda.own(create, Api::destroy_texture) }.ok()
}
