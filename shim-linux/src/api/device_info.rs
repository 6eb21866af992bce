//! `clGetDeviceInfo`.

use cruller_core::abi::BLOCK_ALIGNMENT;

use super::{
    Answer,
    memory::MAX_PACKET_SIZE,
    mutable_dispatch::UPDATABLE,
    platform::{NUMERIC_VERSION, PROFILE, VERSION, names},
    prelude::*,
    queue::{MAX_DEVICE_QUEUE_SIZE, MAX_DEVICE_QUEUES, PREFERRED_DEVICE_QUEUE_SIZE, QUEUE_PROPERTIES},
    spirv_support,
    unified::{has_unified_memory, unified_capabilities},
};
use crate::{
    compiler,
    device::{Capabilities, ImageLimits, Versioned},
    runtime::{Device, Platform},
};

/// The answer to a query of one family; none if the query is of another.
type Family = Option<Result<Answer>>;

#[apply(entry_point)]
fn clGetDeviceInfo(device: Handle<Device>, name: cl_device_info) -> Result<Answer> {
    let device = device.get()?;
    let limits = device.capabilities();
    let families = [execution, arithmetic, memory, images, extensions];
    (limits.other_queries.iter().find(|query| query.0 == name).map(|query| answer(&query.1)))
        .or_else(|| identity(&device, name))
        .or_else(|| languages(&device, name))
        .or_else(|| families.iter().find_map(|family| family(limits, name)))
        .unwrap_or_else(|| unknown_query(name))
}

fn identity(device: &Shared<Device>, name: cl_device_info) -> Family {
    let (limits, partition) = (device.capabilities(), device.partition.as_ref());
    let can_partition = limits.partitionable && device.compute_units() > 1;
    Some(match name {
        CL_DEVICE_TYPE => answer(device.backend.device_type()),
        CL_DEVICE_NAME => answer(&limits.name),
        CL_DEVICE_VENDOR => answer(&limits.vendor),
        CL_DEVICE_VENDOR_ID => answer(limits.vendor_id),
        CL_DEVICE_PLATFORM => answer(Platform::get()),
        CL_DEVICE_PROFILE if !compiler::is_available() => answer("EMBEDDED_PROFILE"),
        CL_DEVICE_PROFILE => answer(PROFILE),
        CL_DEVICE_VERSION => answer(VERSION),
        CL_DEVICE_NUMERIC_VERSION => answer(NUMERIC_VERSION),
        // Applications keep their binaries by this, and those from other runs have no source lines.
        CL_DRIVER_VERSION if crate::compiler::is_checking() => answer(concat!(env!("CARGO_PKG_VERSION"), "-check")),
        CL_DRIVER_VERSION => answer(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer(true),
        CL_DEVICE_EXTENSIONS => answer(names(&limits.extensions)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => answer(&limits.extensions),
        CL_DEVICE_UUID_KHR => answer(limits.uuid),
        CL_DRIVER_UUID_KHR => {
            let text = concat!("Cruller ", env!("CARGO_PKG_VERSION")).as_bytes();
            answer(std::array::from_fn::<u8, 16, _>(|index| text.get(index).copied().unwrap_or(0)))
        }
        CL_DEVICE_LUID_VALID_KHR => answer(false),
        CL_DEVICE_LUID_KHR => answer([0u8; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => answer(0u32),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer(device.backend.clock_frequency()),
        CL_DEVICE_MAX_COMPUTE_UNITS => answer(device.compute_units()),
        CL_DEVICE_REFERENCE_COUNT => answer(partition.map_or(1, |_| device.reference_count())),
        CL_DEVICE_PARENT_DEVICE => answer(partition.map(|partition| &partition.parent)),
        CL_DEVICE_PARTITION_TYPE => answer(partition.map_or(&[][..], |partition| &partition.properties)),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => answer(if can_partition { device.compute_units() } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES if can_partition => {
            answer([CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_PROPERTIES => answer(0isize),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer(0u64),
        _ => return None,
    })
}

fn languages(device: &Device, name: cl_device_info) -> Family {
    let limits = device.capabilities();
    let built_in_kernels = || compiler::built_in::names(device.backend.target());
    let spirv_names = limits.spirv_versions.iter().map(|version| format!("SPIR-V_1.{}", version_minor(*version)));
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => answer(compiler::is_available()),
        CL_DEVICE_OPENCL_C_VERSION => answer("OpenCL C 1.2 Cruller"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => answer(make_version(1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions =
                limits.languages().into_iter().map(|own| make_version(own.major.into(), own.minor.into(), 0));
            answer(versions.map(|version| ("OpenCL C", version)).collect::<Vec<Versioned>>())
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            // OpenCL C 3.1 has added no feature, and changed none.
            answer(Vec::from_iter(limits.features.iter().map(|name| (*name, make_version(3, 0, 0)))))
        }
        CL_DEVICE_IL_VERSION => answer(spirv_names.collect::<Vec<_>>().join(" ")),
        CL_DEVICE_ILS_WITH_VERSION => {
            answer(Vec::from_iter(limits.spirv_versions.iter().map(|version| ("SPIR-V", *version))))
        }
        CL_DEVICE_BUILT_IN_KERNELS => answer(built_in_kernels().join(";")),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
            answer(Vec::from_iter(built_in_kernels().iter().map(|name| (name.as_str(), make_version(1, 0, 0)))))
        }
        _ => return None,
    })
}

fn execution(limits: &Capabilities, name: cl_device_info) -> Family {
    const MAX_DEVICE_EVENTS: u32 = 1 << 16;
    let if_enqueues = |value: u32| answer(if limits.has_device_enqueue() { value } else { 0 });
    let flags_if = |condition: bool, flags: u64| answer(if condition { flags } else { 0 });
    Some(match name {
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer(3u32),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => answer(limits.max_item_sizes),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer(limits.max_group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer(limits.preferred_group_multiple),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer(limits.non_uniform_groups),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            answer(limits.sub_group_sizes.iter().min().map_or(0, |size| limits.max_group_size.div_ceil(*size) as u32))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => answer(false),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            answer(limits.has_feature("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => answer(limits.has_feature("__opencl_c_generic_address_space")),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            answer(CL_EXEC_KERNEL | if limits.native_kernels { CL_EXEC_NATIVE_KERNEL } else { 0 })
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => answer(limits.argument_block_size),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer(crate::printf::TEXT_SIZE),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer(limits.timer_resolution),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer(QUEUE_PROPERTIES),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => flags_if(limits.has_device_enqueue(), QUEUE_PROPERTIES),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            flags_if(limits.has_device_enqueue(), CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => if_enqueues(PREFERRED_DEVICE_QUEUE_SIZE),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => if_enqueues(MAX_DEVICE_QUEUE_SIZE),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => if_enqueues(MAX_DEVICE_QUEUES),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => if_enqueues(MAX_DEVICE_EVENTS),
        _ => return None,
    })
}

fn arithmetic(limits: &Capabilities, name: cl_device_info) -> Family {
    let width_if = |config: cl_device_fp_config| answer(u32::from(config != 0));
    Some(match name {
        // Every back end runs work-items side by side, so vector types gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => answer(1u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => width_if(limits.half),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => width_if(limits.double),
        CL_DEVICE_HALF_FP_CONFIG => answer(limits.half),
        CL_DEVICE_SINGLE_FP_CONFIG => answer(limits.single),
        CL_DEVICE_DOUBLE_FP_CONFIG => answer(limits.double),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer(limits.atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => answer(limits.fences),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer(0u32),
        _ => return None,
    })
}

fn memory(limits: &Capabilities, name: cl_device_info) -> Family {
    const MAX_PIPES: u32 = 16;
    const MAX_RESERVATIONS: u32 = 1;
    let if_pipes = |value: u32| answer(if limits.has_pipes() { value } else { 0 });
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => answer(64u32),
        CL_DEVICE_GLOBAL_MEM_SIZE => answer(limits.global_memory),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer(limits.max_allocation),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer(BLOCK_ALIGNMENT as u32 * u8::BITS),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer(BLOCK_ALIGNMENT as u32),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer(if limits.cache_size == 0 { CL_NONE } else { CL_READ_WRITE_CACHE }),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer(limits.cache_size),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer(limits.cache_line),
        CL_DEVICE_LOCAL_MEM_TYPE => answer(if limits.dedicated_local_memory { CL_LOCAL } else { CL_GLOBAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => answer(limits.local_memory),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => answer(limits.constant_memory),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer(limits.constant_arguments),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            answer(limits.max_variable_size())
        }
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer(limits.error_correction),
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer(limits.host_unified_memory),
        CL_DEVICE_SVM_CAPABILITIES => answer(limits.svm),
        CL_DEVICE_PIPE_SUPPORT => answer(limits.has_pipes()),
        CL_DEVICE_MAX_PIPE_ARGS => if_pipes(MAX_PIPES),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => if_pipes(MAX_RESERVATIONS),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => if_pipes(MAX_PACKET_SIZE),
        _ => return None,
    })
}

fn images(limits: &Capabilities, name: cl_device_info) -> Family {
    let none = ImageLimits::default();
    let images = limits.images.as_ref().unwrap_or(&none);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => answer(limits.images.is_some()),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer(images.side_2d),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            answer(images.side_3d)
        }
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer(images.layers),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer(images.buffer_pixels),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => answer(images.read_arguments),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => answer(images.write_arguments),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => answer(images.read_write_arguments),
        CL_DEVICE_MAX_SAMPLERS => answer(images.samplers),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer(images.buffer_alignment),
        _ => return None,
    })
}

/// Queries of `cl_ext_float_atomics`, which `opencl-sys` does not name.
const SINGLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4233;

/// The capability bits that go with the features `__opencl_c_ext_{precision}_*`.
fn float_atomics(limits: &Capabilities, precision: &str) -> Result<Answer> {
    let mut bits = 0u64;
    for (space, first_bit) in [("global", 0), ("local", 16)] {
        for (bit, operation) in ["load_store", "add", "min_max"].into_iter().enumerate() {
            let feature = format!("__opencl_c_ext_{precision}_{space}_atomic_{operation}");
            bits |= u64::from(limits.has_feature(&feature)) << (first_bit + bit);
        }
    }
    answer(bits)
}

/// Queries that a device answers only if it has their extension.
fn extensions(limits: &Capabilities, name: cl_device_info) -> Family {
    let has = |extension| limits.has_extension(extension);
    Some(match name {
        CL_DEVICE_SPIR_VERSIONS if has("cl_khr_spir") => answer("1.2"),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if has("cl_intel_required_subgroup_size") => answer(&limits.sub_group_sizes),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            let enqueue =
                if limits.has_device_enqueue() { CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR } else { 0 };
            answer(
                CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                    | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
                    | enqueue,
            )
        }
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => answer(UPDATABLE),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if has("cl_khr_kernel_clock") => answer(
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => answer(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => answer(0u64),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR if has("cl_khr_integer_dot_product") => {
            answer(CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED)
        }
        opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR
            if has("cl_khr_integer_dot_product") =>
        {
            answer([limits.fast_dot_products; 6])
        }
        SINGLE_FP_ATOMIC_CAPABILITIES if has("cl_ext_float_atomics") => float_atomics(limits, "fp32"),
        DOUBLE_FP_ATOMIC_CAPABILITIES if has("cl_ext_float_atomics") => float_atomics(limits, "fp64"),
        HALF_FP_ATOMIC_CAPABILITIES if has("cl_ext_float_atomics") => float_atomics(limits, "fp16"),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL
            if has_unified_memory(limits) =>
        {
            answer(unified_capabilities(limits, name))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR if has("cl_khr_spirv_queries") => {
            answer(spirv_support::INSTRUCTION_SETS)
        }
        CL_DEVICE_SPIRV_EXTENSIONS_KHR if has("cl_khr_spirv_queries") => answer(spirv_support::extensions(limits)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR if has("cl_khr_spirv_queries") => answer(spirv_support::capabilities(limits)),
        _ => return None,
    })
}
