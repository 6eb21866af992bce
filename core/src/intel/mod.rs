//! Intel Gen GPUs: the device table, kernel payloads, and state and command emission.

mod bare;
mod batch;
mod commands;
mod part;
pub(crate) mod sampler;
mod surface;
mod tiling;
mod work;

pub use bare::{BareDevice, Launched, Ring, segment_range};
pub use batch::{BATCH_SIZE, Batch, ContextState, Relocation};
pub use commands::decode_commands;
pub use part::{Part, Wait};
pub use surface::{
    ImageFormat, MAX_BUFFER_PIXELS, MAX_BUFFER_SIZE, MAX_IMAGE_DEPTH, MAX_IMAGE_SIDE, image_formats, image_layout,
};
pub use tiling::Tiling;
pub use work::{Resources, Work, scratch_per_thread};

pub use crate::types::{
    Features, Generation, Gpu, KERNEL_ALIGNMENT, LOCAL_MEMORY_SIZE, MAX_GROUP_SIZE, MAX_PRIVATE_SIZE, MAX_SCRATCH_SIZE,
    PLATFORMS, Pipeline, Platform, ScratchSizes, payload,
};
