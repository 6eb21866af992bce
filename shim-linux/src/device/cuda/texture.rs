//! Texture objects over linear images, so that the GPU's texture units do the commonest kind of filtering.

use std::collections::HashMap;

use cruller_core::abi::ImageDescriptor;
use opencl_sys::{CL_ABGR, CL_ARGB, CL_BGRA, CL_RGBA, CL_UNORM_INT8};

use super::{
    api::{Api, PitchedResource, Sampling},
    gpu::{Cuda, Gpu, Owned},
};
use crate::os::Lock;

const PITCHED_2D: u32 = 3;
const UNSIGNED_BYTES: u32 = 1;
const CLAMP_TO_EDGE: u32 = 1;
const LINEAR: u32 = 1;
/// What every GPU asks of a texture's address, and of its pitch.
const START_ALIGNMENT: u64 = 512;
const PITCH_ALIGNMENT: u64 = 32;

/// The textures of the images in one allocation, by their address, pitch, width and height.
#[derive(Default)]
pub struct Textures(Lock<HashMap<[u64; 4], Option<Owned>>>);

impl Textures {
    /// The value for [`ImageDescriptor::texture`].
    pub fn of(&self, gpu: &'static Gpu, image: &ImageDescriptor) -> u32 {
        let suits = matches!(image.channel_order, CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR)
            && image.channel_type == CL_UNORM_INT8
            && image.data.is_multiple_of(START_ALIGNMENT)
            && image.row_pitch.is_multiple_of(PITCH_ALIGNMENT);
        if !suits {
            return 0;
        }
        let mut known = self.0.lock();
        let key = [image.data, image.row_pitch, image.width.into(), image.height.into()];
        known
            .entry(key)
            .or_insert_with(|| create(&gpu.enter().ok()?, image))
            .as_ref()
            .and_then(|texture| texture.handle.try_into().ok())
            .unwrap_or(0)
    }
}

/// None if CUDA refuses, which leaves the filtering to software.
fn create(cuda: &Cuda, image: &ImageDescriptor) -> Option<Owned> {
    let resource = PitchedResource {
        kind: PITCHED_2D,
        address: image.data,
        format: UNSIGNED_BYTES,
        channels: image.pixel_size,
        size: [image.width, image.height].map(u64::from),
        row_pitch: image.row_pitch,
        ..PitchedResource::default()
    };
    let sampling = Sampling { addressing: [CLAMP_TO_EDGE; 3], filter: LINEAR, ..Sampling::default() };
    let create = |texture: &mut _| {
        // SAFETY: the image lies within its allocation, which outlives the texture.
        unsafe { cuda.create_texture(texture, &resource, &sampling, std::ptr::null()) }
    };
    // SAFETY: the functions are a pair.
    unsafe { cuda.own(create, Api::destroy_texture) }.ok()
}
