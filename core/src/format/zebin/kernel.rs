//! One kernel's entries in `.ze_info`.

use alloc::vec::Vec;

use super::yaml::Node;
use crate::Result;
use crate::fallible::{TryGrow, try_string};
use crate::format::gen_kernel::{ArgumentText, Draft, UNKNOWN_INPUT};
use crate::intel::payload::{ImageProperty, Memory, REGISTER_SIZE, SamplerSource, SurfaceSource, Value};
use crate::intel::sampler::{Addressing, SamplerBits};
use crate::types::{Access, AddressSpace, ArgumentKind, ImageKind};

/// Reads a kernel's item of `kernels` and its item of `kernels_misc_info`.
pub(super) fn read(entry: Node<'_>, texts: Node<'_>) -> Result<Draft> {
    let mut kernel = Draft::new(entry.get("name").text(), entry.size() + texts.size())?;
    read_environment(&mut kernel, entry.get("execution_env"))?;
    read_attributes(&mut kernel, entry.get("user_attributes"))?;
    entry.get("payload_arguments").items().try_for_each(|input| read_input(&mut kernel, input))?;
    entry.get("per_thread_memory_buffers").items().try_for_each(|buffer| read_buffer(&mut kernel, buffer))?;
    entry.get("inline_samplers").items().try_for_each(|sampler| read_sampler(&mut kernel, sampler))?;
    for info in texts.get("args_info").items() {
        let text = ArgumentText {
            name: info.get("name").text(),
            type_name: info.get("type_name").text(),
            address_space: info.get("address_qualifier").text(),
            access: info.get("access_qualifier").text(),
            qualifiers: info.get("type_qualifiers").text(),
        };
        kernel.describe(info.get("index").number()?, text)?;
    }
    for binding in entry.get("binding_table_indices").items() {
        let index = binding.get("arg_index").number()?;
        let source = match kernel.argument(index)?.kind {
            ArgumentKind::Image(..) => SurfaceSource::Image(index),
            _ => SurfaceSource::Buffer(index),
        };
        kernel.surface(binding.get("bti_value").number()?, source)?;
    }
    let mut local_ids = 0;
    for input in entry.get("per_thread_payload_arguments").items() {
        let bytes_each = if kernel.code.lanes > 16 { 2 * REGISTER_SIZE } else { REGISTER_SIZE };
        local_ids = (input.get("size").number()? / bytes_each).min(3);
        if input.get("arg_type").text() != b"local_id" || input.get("offset").number()? != 0 {
            kernel.refuse(UNKNOWN_INPUT);
        }
    }
    kernel.place_after_local_ids(local_ids)?;
    Ok(kernel)
}

fn read_environment(kernel: &mut Draft, environment: Node<'_>) -> Result<()> {
    kernel.code.lanes = environment.get("simd_size").number()?;
    kernel.code.local_size = environment.get("slm_size").number()?.into();
    kernel.code.has_barriers = environment.get("barrier_count").number()? != 0;
    kernel.require_group_size(environment.get("required_work_group_size").triple());
    kernel.signature.required_sub_group_size = environment.get("required_sub_group_size").optional_number()?;
    if environment.get("has_stack_calls").is_true()
        || environment.get("grf_count").number()? > 128
        || environment.get("inline_data_payload_size").number()? != 0
    {
        kernel.refuse(UNKNOWN_INPUT);
    }
    if !matches!(environment.get("work_group_walk_order_dimensions").triple(), [0, 0, 0] | [0, 1, 2]) {
        kernel.refuse("a kernel needs its work-items in an order of its own");
    }
    Ok(())
}

fn read_attributes(kernel: &mut Draft, attributes: Node<'_>) -> Result<()> {
    let mut text = Vec::new();
    for (name, value) in attributes.entries() {
        text.try_extend(name)?;
        for (index, element) in value.list().enumerate() {
            text.try_push(if index == 0 { b'(' } else { b',' })?;
            text.try_extend(element)?;
        }
        text.try_extend(b") ")?;
    }
    kernel.signature.attributes = try_string(text.trim_ascii_end())?;
    Ok(())
}

fn read_input(kernel: &mut Draft, input: Node<'_>) -> Result<()> {
    let (offset, size) = (input.get("offset").number()?, input.get("size").number()?);
    let index = input.get("arg_index").number()?;
    let mut each_dimension = |value: fn(u32) -> Value| {
        (0..(size / 4).min(3)).try_for_each(|id| kernel.slot(offset.saturating_add(4 * id), 4, value(id)))
    };
    let value = match input.get("arg_type").text() {
        b"global_id_offset" => return each_dimension(Value::GlobalOffset),
        b"local_size" => return each_dimension(Value::LocalSize),
        b"enqueued_local_size" => return each_dimension(Value::EnqueuedLocalSize),
        b"global_size" => return each_dimension(Value::GlobalSize),
        b"group_count" => return each_dimension(Value::GroupCount),
        b"arg_byvalue" => return kernel.value_slot(offset, size, index, input.get("source_offset").number()?),
        b"arg_bypointer" => {
            read_object(kernel, input, index)?;
            Value::Argument(index, 0)
        }
        b"buffer_address" => Value::Argument(index, 0),
        b"buffer_offset" => Value::BufferOffset(index),
        b"work_dimensions" => Value::WorkDim,
        b"private_base_stateless" => Value::Address(Memory::Private),
        base @ (b"const_base" | b"global_base") => {
            let memory = if base == b"const_base" { Memory::Constants } else { Memory::Variables };
            if let Some(surface) = input.get("bti_value").optional_number()? {
                kernel.surface(surface, SurfaceSource::Memory(memory))?;
            }
            Value::Address(memory)
        }
        b"image_width" => Value::Image(index, ImageProperty::Width),
        b"image_height" => Value::Image(index, ImageProperty::Height),
        b"image_depth" => Value::Image(index, ImageProperty::Depth),
        b"image_array_size" => Value::Image(index, ImageProperty::Layers),
        b"image_channel_data_type" => Value::Image(index, ImageProperty::ChannelType),
        b"image_channel_order" => Value::Image(index, ImageProperty::ChannelOrder),
        b"image_num_samples" | b"image_num_mip_levels" => Value::Constant(0),
        b"sampler_snap_wa" => Value::SamplerSnaps(index),
        b"sampler_address" => Value::SamplerAddressing(index),
        b"sampler_normalized" => Value::SamplerNormalized(index),
        b"printf_buffer" => Value::Address(Memory::IntelPrintfByAddress),
        _ => {
            kernel.refuse(UNKNOWN_INPUT);
            return Ok(());
        }
    };
    kernel.slot(offset, size, value)
}

/// An argument that is not a value.
fn read_object(kernel: &mut Draft, input: Node<'_>, index: u32) -> Result<()> {
    if input.get("addrmode").text() == b"bindless" || !matches!(input.get("sampler_type").text(), b"" | b"texture") {
        kernel.refuse(UNKNOWN_INPUT);
    }
    let kind = match input.get("addrspace").text() {
        b"constant" => ArgumentKind::Pointer(AddressSpace::Constant),
        b"local" => ArgumentKind::Pointer(AddressSpace::Local),
        b"sampler" => {
            if let Some(position) = input.get("sampler_index").optional_number()? {
                kernel.sampler(position, SamplerSource::Argument(index))?;
            }
            ArgumentKind::Sampler
        }
        b"image" => {
            let kind = match input.get("image_type").text() {
                b"image_buffer" => ImageKind::LineBuffer,
                b"image_1d" => ImageKind::Line,
                b"image_1d_array" => ImageKind::LineArray,
                b"" | b"image_2d" | b"image_2d_depth" => ImageKind::Plane,
                b"image_2d_array" | b"image_2d_array_depth" => ImageKind::PlaneArray,
                b"image_3d" => ImageKind::Volume,
                _ => {
                    kernel.refuse(UNKNOWN_INPUT);
                    ImageKind::Plane
                }
            };
            let access = match input.get("access_type").text() {
                b"readonly" => Access::Read,
                b"writeonly" => Access::Write,
                _ => Access::ReadWrite,
            };
            ArgumentKind::Image(kind, access)
        }
        _ => ArgumentKind::Pointer(AddressSpace::Global),
    };
    kernel.argument(index)?.kind = kind;
    Ok(())
}

fn read_buffer(kernel: &mut Draft, buffer: Node<'_>) -> Result<()> {
    let lanes = if buffer.get("is_simt_thread").is_true() { kernel.code.lanes } else { 1 };
    let size = buffer.get("size").number()?.saturating_mul(lanes);
    match (buffer.get("type").text(), buffer.get("slot").number()?) {
        (b"scratch", 0) => kernel.code.arena_fixed = size.into(),
        (b"global", _) => kernel.payload.private_per_thread = size,
        _ => kernel.refuse(UNKNOWN_INPUT),
    }
    Ok(())
}

fn read_sampler(kernel: &mut Draft, sampler: Node<'_>) -> Result<()> {
    let addressing = match sampler.get("addrmode").text() {
        b"repeat" => Addressing::Repeat,
        b"mirror" => Addressing::Mirror,
        b"clamp_edge" => Addressing::Edge,
        b"clamp_border" => Addressing::Border,
        _ => Addressing::None,
    };
    let is_linear = sampler.get("filtermode").text() == b"linear";
    let bits = SamplerBits::new(sampler.get("normalized").is_true(), addressing, is_linear);
    kernel.sampler(sampler.get("sampler_index").number()?, SamplerSource::Literal(bits.0))
}
