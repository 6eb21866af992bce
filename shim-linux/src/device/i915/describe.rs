//! What a Gen device reports about itself.

use cruller_core::{
    compiler::{Machine, Target},
    intel::{
        self, LOCAL_MEMORY_SIZE, MAX_BUFFER_PIXELS, MAX_BUFFER_SIZE, MAX_GROUP_SIZE, MAX_IMAGE_DEPTH, MAX_IMAGE_SIDE,
        MAX_PRIVATE_SIZE, Platform, payload::MAX_SAMPLERS,
    },
};
use opencl_sys::*;

use super::{addresses::AddressSpace, card::Card};
use crate::device::{Capabilities, ImageFormat, ImageLimits, cpu};

const INTEL: u16 = 0x8086;

fn image_limits() -> ImageLimits {
    let format = |format: intel::ImageFormat| ImageFormat {
        order: format.channel_order,
        data_type: format.channel_type,
        writable: format.writable,
    };
    ImageLimits {
        side_2d: MAX_IMAGE_SIDE as usize,
        side_3d: MAX_IMAGE_DEPTH as usize,
        layers: MAX_IMAGE_DEPTH as usize,
        buffer_pixels: MAX_BUFFER_PIXELS as usize,
        read_arguments: 128,
        write_arguments: 64,
        read_write_arguments: 0,
        samplers: MAX_SAMPLERS,
        buffer_alignment: 4,
        formats: intel::image_formats().map(format).collect(),
    }
}

/// What every GPU of a platform can do, which is all that the compiler is told.
fn of_platform(platform: &Platform) -> Capabilities {
    let mut common = Capabilities::for_all_targets().with(&["cl_khr_external_memory_dma_buf"], &[]);
    common.extensions.push(("cl_khr_external_memory", make_version(1, 0, 1)));
    if platform.features.fp64 {
        common = Capabilities { double: common.single, ..common }.with(&["cl_khr_fp64"], &["__opencl_c_fp64"]);
    }
    if !platform.features.float_denormals {
        common.single &= !CL_FP_DENORM;
    }
    if platform.has_moving_objects() {
        // Both let a pointer outlive its launch.
        common.extensions.retain(|extension| extension.0 != "cl_ext_buffer_device_address");
        common.features.retain(|&feature| feature != "__opencl_c_program_scope_global_variables");
    }
    Capabilities {
        name: format!("Intel {} Graphics ({})", platform.code_name, platform.generation),
        vendor: "Intel".into(),
        vendor_id: INTEL.into(),
        max_group_size: MAX_GROUP_SIZE as usize,
        max_item_sizes: [MAX_GROUP_SIZE as usize; 3],
        preferred_group_multiple: 32,
        fast_dot_products: platform.features.dot_product,
        sub_group_sizes: vec![8, 16, 32],
        max_allocation: MAX_BUFFER_SIZE,
        local_memory: LOCAL_MEMORY_SIZE.into(),
        private_memory: MAX_PRIVATE_SIZE.into(),
        host_unified_memory: true,
        images: Some(image_limits()),
        other_queries: [
            CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR,
            CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR,
        ]
        .map(|query| (query, CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.to_le_bytes().to_vec()))
        .to_vec(),
        ..common
    }
}

/// What the compiler builds for on any GPU of `platform`.
pub fn target(platform: &'static Platform) -> Target {
    of_platform(platform).target(Machine::Gen(platform))
}

/// The answers of `cl_intel_device_attribute_query`.
fn attributes(card: &Card) -> impl Iterator<Item = (cl_device_info, Vec<u8>)> {
    let (platform, topology) = (card.gpu.platform, card.topology);
    let [architecture, release, revision] = platform.ip_version;
    let features = if platform.features.dot_product { CL_DEVICE_FEATURE_FLAG_DP4A_INTEL } else { 0 };
    let numbers = [
        // Applications take it apart as Intel's driver packs it, which is not as a `cl_version`.
        (CL_DEVICE_IP_VERSION_INTEL, architecture << 22 | release << 14 | revision),
        (CL_DEVICE_ID_INTEL, card.pci_id.into()),
        (CL_DEVICE_NUM_SLICES_INTEL, topology.slice_mask.count_ones()),
        (CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL, topology.subslices_per_slice),
        (CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, topology.units_per_subslice),
        (CL_DEVICE_NUM_THREADS_PER_EU_INTEL, platform.pipeline.threads_per_unit),
    ];
    let numbers = numbers.into_iter().map(|(query, number)| (query, number.to_ne_bytes().to_vec()));
    numbers.chain([(CL_DEVICE_FEATURE_CAPABILITIES_INTEL, features.to_ne_bytes().to_vec())])
}

pub fn of_card(card: &Card) -> Capabilities {
    /// The part of a slice's L3 cache that holds data on the smallest parts.
    const CACHE_PER_SLICE: u64 = 256 << 10;
    let mut platform = of_platform(card.gpu.platform)
        .with(&["cl_intel_device_attribute_query", "cl_intel_va_api_media_sharing"], &[])
        .at_pci_address(card.pci_address());
    platform.other_queries.extend(attributes(card));
    if AddressSpace::can_mirror_host(card.address_space_size) {
        platform.svm = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        platform = platform.with(&["cl_intel_unified_shared_memory"], &[]);
    }
    // The GPU's pages cannot be swapped while it runs, so some memory must be left to the host.
    let global_memory = (cpu::memory_size() / 4 * 3).min(card.address_space_size / 4 * 3).min(4 * MAX_BUFFER_SIZE);
    let max_allocation = (global_memory / 2).clamp(Capabilities::LEAST_ALLOCATION, MAX_BUFFER_SIZE);
    if let Some(images) = &mut platform.images {
        images.buffer_pixels = images.buffer_pixels.min(max_allocation as usize / 16);
    }
    let mut uuid = *b"Cruller Gen \0\0\0\0";
    uuid[12..14].copy_from_slice(&card.pci_id.to_be_bytes());
    [uuid[14], uuid[15]] = [card.revision as u8, card.minor as u8];
    Capabilities {
        uuid,
        compute_units: card.gpu.execution_units,
        global_memory,
        max_allocation,
        cache_size: u64::from(card.gpu.slices) * CACHE_PER_SLICE,
        timer_resolution: 1_000_000_000_u32.div_ceil(card.timestamp_frequency) as usize,
        ..platform
    }
}
