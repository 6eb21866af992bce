//! `cl_khr_spirv_queries`: what the SPIR-V environment specification makes of a device's extensions and features.

use std::ffi::CStr;

use opencl_sys::make_version;
use spirv::Capability::{self, *};

use crate::device::Capabilities;

pub const INSTRUCTION_SETS: [&CStr; 1] = [c"OpenCL.std"];

const EXTENSIONS: [(&str, &CStr); 10] = [
    ("cl_ext_float_atomics", c"SPV_EXT_shader_atomic_float_add"),
    ("cl_ext_float_atomics", c"SPV_EXT_shader_atomic_float_min_max"),
    ("cl_intel_spirv_subgroups", c"SPV_INTEL_subgroups"),
    ("cl_khr_expect_assume", c"SPV_KHR_expect_assume"),
    ("cl_khr_extended_bit_ops", c"SPV_KHR_bit_instructions"),
    ("cl_khr_integer_dot_product", c"SPV_KHR_integer_dot_product"),
    ("cl_khr_kernel_clock", c"SPV_KHR_shader_clock"),
    ("cl_khr_spirv_linkonce_odr", c"SPV_KHR_linkonce_odr"),
    ("cl_khr_spirv_no_integer_wrap_decoration", c"SPV_KHR_no_integer_wrap_decoration"),
    ("cl_khr_subgroup_rotate", c"SPV_KHR_subgroup_rotate"),
];

const ALWAYS: [Capability; 8] = [Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16];

/// The capabilities that an extension or a feature brings, from a minor version of SPIR-V on.
const OPTIONAL: [(&str, u32, &[Capability]); 29] = [
    ("__opencl_c_device_enqueue", 0, &[DeviceEnqueue]),
    ("__opencl_c_ext_fp32_global_atomic_add", 0, &[AtomicFloat32AddEXT]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", 0, &[AtomicFloat32MinMaxEXT]),
    ("__opencl_c_ext_fp64_global_atomic_add", 0, &[AtomicFloat64AddEXT]),
    ("__opencl_c_ext_fp64_global_atomic_min_max", 0, &[AtomicFloat64MinMaxEXT]),
    ("__opencl_c_generic_address_space", 0, &[GenericPointer]),
    ("__opencl_c_images", 0, &[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
    ("__opencl_c_pipes", 0, &[Pipes]),
    ("__opencl_c_read_write_images", 0, &[ImageReadWrite]),
    ("__opencl_c_subgroups", 0, &[Groups]),
    ("__opencl_c_subgroups", 1, &[SubgroupDispatch]),
    ("__opencl_c_work_group_collective_functions", 0, &[Groups]),
    ("cl_intel_spirv_subgroups", 0, &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL]),
    ("cl_khr_expect_assume", 0, &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", 0, &[BitInstructions]),
    ("cl_khr_fp16", 0, &[Float16]),
    ("cl_khr_fp64", 0, &[Float64]),
    ("cl_khr_int64_base_atomics", 0, &[Int64Atomics]),
    ("cl_khr_integer_dot_product", 0, &[DotProduct, DotProductInput4x8BitPacked]),
    ("__opencl_c_integer_dot_product_input_4x8bit", 0, &[DotProductInput4x8Bit]),
    ("cl_khr_kernel_clock", 0, &[ShaderClockKHR]),
    ("cl_khr_subgroup_ballot", 3, &[GroupNonUniform, GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", 3, &[GroupNonUniform, GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", 3, &[GroupNonUniform, GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", 3, &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", 3, &[GroupNonUniform, GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", 3, &[GroupNonUniform, GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", 3, &[GroupNonUniform, GroupNonUniformShuffleRelative]),
    ("cl_khr_work_group_uniform_arithmetic", 0, &[GroupUniformArithmeticKHR]),
];

pub fn extensions(device: &Capabilities) -> Vec<&'static CStr> {
    EXTENSIONS.iter().filter(|entry| device.has_extension(entry.0)).map(|entry| entry.1).collect()
}

pub fn capabilities(device: &Capabilities) -> Vec<u32> {
    let optional = OPTIONAL.iter().filter(|(name, minor, _)| {
        (device.has_extension(name) || device.has_feature(name))
            && device.spirv_versions.contains(&make_version(1, *minor, 0))
    });
    let mut numbers: Vec<_> = ALWAYS.iter().chain(optional.flat_map(|entry| entry.2)).map(|own| *own as u32).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
