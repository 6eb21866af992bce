//! What a device can do, as data. The API answers queries and checks arguments from this alone.

use cruller_core::{
    compiler::{Machine, Target},
    program::LanguageVersion,
};
use opencl_sys::*;

/// An extension, feature or language with its version.
pub type Versioned = (&'static str, cl_version);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: cl_channel_order,
    pub data_type: cl_channel_type,
    /// Whether kernels may take it as `write_only`.
    pub writable: bool,
}

#[derive(Clone, Debug, Default)]
pub struct ImageLimits {
    /// The most pixels along a side of a 1D or 2D image.
    pub side_2d: usize,
    pub side_3d: usize,
    pub layers: usize,
    /// The most pixels in a 1D image made from a buffer.
    pub buffer_pixels: usize,
    pub read_arguments: u32,
    pub write_arguments: u32,
    /// 0 without read-write images.
    pub read_write_arguments: u32,
    pub samplers: u32,
    /// In pixels, for the rows and the start of a 2D image made from a buffer; 0 without `cl_khr_image2d_from_buffer`.
    pub buffer_alignment: u32,
    pub formats: Vec<ImageFormat>,
}

impl ImageLimits {
    /// For a device whose kernels sample linear memory with the built-in library.
    pub fn in_software(max_allocation: u64) -> Self {
        const BYTES: [cl_channel_type; 4] = [CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8];
        const INTEGERS: [cl_channel_type; 4] = [CL_SIGNED_INT16, CL_SIGNED_INT32, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32];
        const REALS: [cl_channel_type; 4] = [CL_UNORM_INT16, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
        const LARGEST_PIXEL: u64 = 16;
        let families: [(&[cl_channel_order], &[cl_channel_type]); 7] = [
            (&[CL_RGBA, CL_R, CL_RG, CL_A, CL_RA], &[BYTES, INTEGERS, REALS].concat()),
            (&[CL_BGRA, CL_ARGB, CL_ABGR], &BYTES),
            (&[CL_INTENSITY, CL_LUMINANCE], &[&BYTES[..2], &REALS].concat()),
            (&[CL_DEPTH], &[CL_UNORM_INT16, CL_FLOAT]),
            (&[CL_RGB], &[CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010]),
            (&[CL_RGBA], &[CL_UNORM_INT_101010_2]),
            (&[CL_sRGBA, CL_sBGRA], &[CL_UNORM_INT8]),
        ];
        let mut formats = Vec::new();
        for (orders, data_types) in families {
            for &order in orders {
                formats.extend(data_types.iter().map(|&data_type| ImageFormat { order, data_type, writable: true }));
            }
        }
        Self {
            side_2d: 16384,
            side_3d: 2048,
            layers: 2048,
            buffer_pixels: (max_allocation / LARGEST_PIXEL).min(1 << 27) as usize,
            read_arguments: 128,
            write_arguments: 64,
            read_write_arguments: 64,
            samplers: 16,
            buffer_alignment: 1,
            formats,
        }
    }
}

/// Optional features follow from `extensions` and `features`, so that the runtime and the compiler cannot disagree.
#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub uuid: [u8; 16],
    pub compute_units: u32,
    /// Whether `clCreateSubDevices` may share out the compute units.
    pub partitionable: bool,
    pub extensions: Vec<Versioned>,
    /// The `__opencl_c_*` features.
    pub features: Vec<&'static str>,
    /// The versions of SPIR-V that it takes.
    pub spirv_versions: Vec<cl_version>,

    pub max_group_size: usize,
    pub max_item_sizes: [usize; 3],
    /// The most groups along each dimension of a launch.
    pub max_group_counts: [u64; 3],
    /// The group size to aim for when the application leaves it open.
    pub preferred_group_size: usize,
    pub preferred_group_multiple: usize,
    /// Empty without sub-groups.
    pub sub_group_sizes: Vec<usize>,
    pub non_uniform_groups: bool,
    pub native_kernels: bool,

    pub half: cl_device_fp_config,
    pub single: cl_device_fp_config,
    pub double: cl_device_fp_config,
    pub atomics: cl_device_atomic_capabilities,
    pub fences: cl_device_atomic_capabilities,
    /// Whether a dot product of four bytes is one instruction.
    pub fast_dot_products: bool,

    pub global_memory: u64,
    pub max_allocation: u64,
    pub cache_size: u64,
    pub cache_line: u32,
    pub local_memory: u64,
    /// Whether local memory is a store of its own.
    pub dedicated_local_memory: bool,
    pub constant_memory: u64,
    pub constant_arguments: u32,
    /// The most bytes of private memory for one work-item.
    pub private_memory: u64,
    pub argument_block_size: usize,
    pub host_unified_memory: bool,
    pub error_correction: bool,
    pub svm: cl_device_svm_capabilities,
    pub images: Option<ImageLimits>,
    /// Nanoseconds between steps of its profiling timer.
    pub timer_resolution: usize,
    /// The answers to further queries, such as a vendor's own.
    pub other_queries: Vec<(cl_device_info, Vec<u8>)>,
}

impl Capabilities {
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|(own, _)| *own == name)
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.features.contains(&name)
    }

    pub fn has_pipes(&self) -> bool {
        self.has_feature("__opencl_c_pipes")
    }

    pub fn has_device_enqueue(&self) -> bool {
        self.has_feature("__opencl_c_device_enqueue")
    }

    /// The most bytes in one program-scope variable; 0 if programs can have none.
    pub fn max_variable_size(&self) -> usize {
        const LIMIT: u64 = 16 << 20;
        if self.has_feature("__opencl_c_program_scope_global_variables") {
            self.max_allocation.min(LIMIT) as usize
        } else {
            0
        }
    }

    /// The versions of OpenCL C that the device compiles. 2.0 needs all that 3.0 made optional.
    pub fn languages(&self) -> Vec<LanguageVersion> {
        let has_all_of_2 = self.has_device_enqueue() && self.has_pipes() && self.non_uniform_groups;
        let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)]
            .into_iter()
            .filter(|version| version.0 != 2 || has_all_of_2);
        versions.map(|(major, minor)| LanguageVersion { major, minor }).collect()
    }

    /// What the compiler needs to know about a device with these capabilities.
    pub fn target(&self, machine: Machine) -> Target {
        let mut macros = vec!["__OPENCL_VERSION__=310".to_owned()];
        macros.extend(self.images.as_ref().map(|_| "__IMAGE_SUPPORT__=1".into()));
        if self.max_variable_size() > 0 {
            macros.push(format!("CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE={}", self.max_variable_size()));
        }
        if self.single & CL_FP_FMA != 0 {
            macros.push("FP_FAST_FMAF=1".into());
            macros.extend((self.double != 0).then(|| "FP_FAST_FMA=1".into()));
        }
        Target {
            machine,
            languages: self.languages(),
            extensions: self.extensions.iter().map(|(name, _)| (*name).into()).collect(),
            features: self.features.iter().map(|name| (*name).into()).collect(),
            macros,
        }
    }
}
