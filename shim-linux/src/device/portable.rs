//! The capabilities that come from the runtime and the compiler, and so are the same on several devices.

use opencl_sys::*;

use super::Capabilities;

const EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_icd",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_priority_hints",
    "cl_khr_suggested_local_work_size",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_expect_assume",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_il_program",
    "cl_khr_image2d_from_buffer",
    "cl_khr_spir",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_intel_required_subgroup_size",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
];

const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

const LLVM_EXTENSIONS: &[&str] = &[
    "cl_khr_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_kernel_clock",
    "cl_khr_srgb_image_writes",
    "cl_ext_float_atomics",
];

const LLVM_FEATURES: &[&str] = &[
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_pipes",
    "__opencl_c_read_write_images",
];

impl Capabilities {
    /// The smallest `max_allocation` that OpenCL allows.
    pub const LEAST_ALLOCATION: u64 = 32 << 20;

    /// What the runtime and the compiler provide on every device, and limits that suit a GPU.
    pub fn for_all_targets() -> Self {
        let half = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
        let orders = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
        let scopes =
            CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP | CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
        let common = Self {
            extensions: vec![
                ("cl_khr_command_buffer", make_version(0, 9, 8)),
                ("cl_khr_command_buffer_mutable_dispatch", make_version(0, 9, 5)),
                ("cl_ext_buffer_device_address", make_version(1, 0, 2)),
                ("cl_khr_integer_dot_product", make_version(2, 0, 0)),
            ],
            spirv_versions: (0..=4).map(|minor| make_version(1, minor, 0)).collect(),
            max_group_counts: [u32::MAX.into(); 3],
            preferred_group_size: 256,
            non_uniform_groups: true,
            half,
            single: half | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA,
            atomics: orders | scopes,
            fences: orders | scopes | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
            max_allocation: Self::LEAST_ALLOCATION,
            cache_line: 64,
            dedicated_local_memory: true,
            constant_memory: 4 << 20,
            constant_arguments: 64,
            argument_block_size: 1024,
            ..Self::default()
        };
        common.with(EXTENSIONS, FEATURES)
    }

    /// What it provides where LLVM generates the code and images are sampled in software.
    pub fn for_llvm_targets() -> Self {
        let common = Self::for_all_targets().with(LLVM_EXTENSIONS, LLVM_FEATURES);
        Self { double: common.single, ..common }
    }

    /// Adds `cl_khr_pci_bus_info`, for a device at this domain, bus, device and function.
    pub fn at_pci_address(mut self, address: [u32; 4]) -> Self {
        self.other_queries.push((CL_DEVICE_PCI_BUS_INFO_KHR, address.map(u32::to_ne_bytes).concat()));
        self.with(&["cl_khr_pci_bus_info"], &[])
    }

    /// Adds version 1.0.0 of each of `extensions`, and `features`.
    pub fn with(mut self, extensions: &[&'static str], features: &[&'static str]) -> Self {
        self.extensions.extend(extensions.iter().map(|name| (*name, make_version(1, 0, 0))));
        self.features.extend(features);
        self
    }
}
