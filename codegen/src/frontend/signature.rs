//! Kernel signatures, from parameter types and clang's `kernel_arg_*` metadata.

use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::program::{Access, AddressSpace, Argument, ArgumentKind, ImageKind, KernelSignature, Qualifiers};

use crate::ir::{Function, Module, Type, Value, space};
use crate::{Error, Result};

/// The function attribute that is "true" where `clGetKernelArgInfo` may answer.
pub const ARGUMENT_INFO: &str = "cruller-argument-info";
/// The function attribute that is "true" where the global size must be a multiple of the local size.
pub const UNIFORM_GROUPS: &str = "uniform-work-group-size";

/// The metadata that holds the number of sub-groups that a work-group must have.
pub const SUB_GROUP_COUNT: &str = "cruller.sub_group_count";
/// The metadata that holds pairs of an argument's index and the most bytes that it may be given.
pub const SIZE_LIMITS: &str = "cruller.size_limits";
/// The function attribute that is "true" where there was no source for `CL_KERNEL_ATTRIBUTES` to quote.
pub const WITHOUT_SOURCE: &str = "cruller-without-source";

/// The signatures of the kernels that the module defines.
pub fn signatures(module: Module) -> Result<Vec<KernelSignature>> {
    let describe =
        |kernel: Function| signature(kernel).map_err(|why| format!("kernel '{}': {why}", kernel.name()).into());
    module.functions().filter(|function| function.is_kernel() && !function.is_declaration()).map(describe).collect()
}

fn signature(kernel: Function) -> Result<KernelSignature> {
    let is_set = |attribute| kernel.text_attribute(attribute).is_some_and(|value| value != "false");
    let is_generic = |parameter: Value| parameter.ty().is_pointer() && parameter.ty().address_space() == space::GENERIC;
    Ok(KernelSignature {
        name: kernel.name(),
        arguments: arguments(kernel)?,
        attributes: if is_set(WITHOUT_SOURCE) { String::new() } else { attributes(kernel) },
        required_group_size: numbers(kernel, "reqd_work_group_size"),
        required_sub_group_size: numbers(kernel, "intel_reqd_sub_group_size").map(|[size]| size),
        uniform_groups: is_set(UNIFORM_GROUPS),
        has_argument_info: is_set(ARGUMENT_INFO) && kernel.attachment("kernel_arg_type").is_some(),
        // Only the kernel that wraps a block takes a generic pointer: the block literal.
        is_block: kernel.parameters().next().is_some_and(is_generic),
        required_sub_group_count: numbers(kernel, SUB_GROUP_COUNT).map(|[count]| count),
        size_limits: size_limits(kernel),
    })
}

fn size_limits(kernel: Function) -> Vec<(u32, u64)> {
    let items = kernel.attachment(SIZE_LIMITS).unwrap_or_default();
    items.as_chunks().0.iter().filter_map(|[index, bytes]| Some((index.as_uint()? as u32, bytes.as_uint()?))).collect()
}

fn numbers<const COUNT: usize>(kernel: Function, kind: &str) -> Option<[u32; COUNT]> {
    let numbers = kernel.attachment(kind)?.into_iter().map(|item| u32::try_from(item.as_uint()?).ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// The text of `CL_KERNEL_ATTRIBUTES`.
fn attributes(kernel: Function) -> String {
    let sizes = |name| numbers(kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let sub_group = |name| numbers(kernel, name).map(|[size]| format!("{name}({size})"));
    let hint = kernel.attachment("vec_type_hint").and_then(|items| match items[..] {
        [example, is_signed] => Some(format!("vec_type_hint({})", type_name(example.ty(), is_signed.as_uint()? != 0)?)),
        _ => None,
    });
    let all =
        [hint, sizes("work_group_size_hint"), sizes("reqd_work_group_size"), sub_group("intel_reqd_sub_group_size")];
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// OpenCL C's name for a scalar or vector type.
pub fn type_name(ty: Type, is_signed: bool) -> Option<String> {
    let scalar = match (ty.scalar().int_bits(), ty.scalar().float_bits()) {
        (Some(8), _) => "char",
        (Some(16), _) => "short",
        (Some(32), _) => "int",
        (Some(64), _) => "long",
        (_, Some(16)) => "half",
        (_, Some(32)) => "float",
        (_, Some(64)) => "double",
        _ => return None,
    };
    let sign = if is_signed || ty.scalar().is_float() { "" } else { "u" };
    Some(if ty.is_vector() { format!("{sign}{scalar}{}", ty.member_count()) } else { format!("{sign}{scalar}") })
}

/// One string for each argument; empty where the metadata has none.
pub fn argument_texts(kernel: Function, kind: &str) -> Vec<String> {
    let mut texts: Vec<_> = kernel.attachment(kind).into_iter().flatten().map(Value::as_text).collect();
    texts.resize(kernel.parameters().count(), None);
    texts.into_iter().map(Option::unwrap_or_default).collect()
}

fn arguments(kernel: Function) -> Result<Vec<Argument>> {
    let [names, types, base_types, accesses, qualifiers] = ["name", "type", "base_type", "access_qual", "type_qual"]
        .map(|kind| argument_texts(kernel, &format!("kernel_arg_{kind}")));
    let mut end = 0u64;
    let describe = |(index, parameter): (usize, Value)| {
        let has = |qualifier| qualifiers[index].split_whitespace().any(|word| word == qualifier);
        let access = match accesses[index].as_str() {
            "write_only" => Access::Write,
            "read_write" => Access::ReadWrite,
            _ => Access::Read,
        };
        let base_type = if base_types[index].is_empty() { &types[index] } else { &base_types[index] };
        let by_value = kernel.by_value_type(index as u32);
        let kind = match parameter.ty() {
            ty if by_value.is_some() || !ty.is_pointer() => ArgumentKind::Value,
            _ if has("pipe") => ArgumentKind::Pipe(access),
            ty => pointer_kind(ty, base_type, access).map_err(|why| format!("argument {index} {why}"))?,
        };
        let (size, alignment) = layout(kernel, index as u32, by_value.unwrap_or(parameter.ty()))?;
        let offset = end.next_multiple_of(alignment);
        end = offset.saturating_add(size);
        if end > u64::from(u32::MAX) {
            return Err(Error::new("its arguments take more than 4 GiB"));
        }
        Ok(Argument {
            kind,
            offset: offset as u32,
            size: size as u32,
            name: names[index].clone(),
            type_name: types[index].clone(),
            qualifiers: Qualifiers {
                is_const: has("const"),
                is_restrict: has("restrict"),
                is_volatile: has("volatile"),
            },
        })
    };
    kernel.parameters().enumerate().map(describe).collect()
}

/// The size and alignment of an argument that is stored as `ty`.
fn layout(kernel: Function, index: u32, ty: Type) -> Result<(u64, u64)> {
    if !ty.is_sized() {
        return Err(format!("argument {index} has no size").into());
    }
    let declared = kernel.by_value_type(index).and_then(|_| kernel.parameter_alignment(index));
    let alignment = declared.unwrap_or(1).max(kernel.module().alignment_of(ty));
    Ok((kernel.module().size_of(ty), u64::from(alignment).min(BLOCK_ALIGNMENT as u64)))
}

fn pointer_kind(ty: Type, base_type: &str, access: Access) -> Result<ArgumentKind> {
    let image = |kind| ArgumentKind::Image(kind, access);
    Ok(match (base_type.rsplit(' ').next().unwrap_or_default(), ty.address_space()) {
        ("image1d_t", _) => image(ImageKind::Line),
        ("image1d_array_t", _) => image(ImageKind::LineArray),
        ("image1d_buffer_t", _) => image(ImageKind::LineBuffer),
        ("image2d_t" | "image2d_depth_t", _) => image(ImageKind::Plane),
        ("image2d_array_t" | "image2d_array_depth_t", _) => image(ImageKind::PlaneArray),
        ("image3d_t", _) => image(ImageKind::Volume),
        ("sampler_t", _) => ArgumentKind::Sampler,
        ("queue_t", _) => ArgumentKind::Queue,
        (_, space::GLOBAL | space::GENERIC) => ArgumentKind::Pointer(AddressSpace::Global),
        (_, space::CONSTANT) => ArgumentKind::Pointer(AddressSpace::Constant),
        (_, space::LOCAL) => ArgumentKind::Pointer(AddressSpace::Local),
        _ => return Err(Error::new("is a pointer to neither global, constant nor local memory")),
    })
}
