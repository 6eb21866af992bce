//! Creating and querying images.

use cruller_core::{abi::ImageDescriptor, program::ImageKind};

use super::{
    media,
    memory::{check_flags, is_allocatable, request, view_request},
    prelude::*,
};
use crate::runtime::{Context, Image, Memory, MemoryKind, pixel_size};

/// An image of `kind` with no padding. Sizes that its kind does not have are ignored.
pub fn packed_image(
    kind: ImageKind,
    format: Option<cl_image_format>,
    [width, height, depth, layers]: [usize; 4],
) -> Result<Image> {
    let format = format.or_fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null")?;
    let (channel_order, channel_type) = (format.image_channel_order, format.image_channel_data_type);
    let pixel_size = pixel_size([channel_order, channel_type]);
    let pixel_size = pixel_size.or_fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "OpenCL has no such image format")? as u32;
    let descriptor = ImageDescriptor { channel_order, channel_type, pixel_size, ..ImageDescriptor::default() };
    let mut image = Image { kind, descriptor };
    let side = |is_used: bool, size: usize| {
        let size = if is_used { u32::try_from(size).ok().filter(|size| *size > 0) } else { Some(1) };
        size.or_fail(CL_INVALID_IMAGE_SIZE, "a size of the image is 0 or too large")
    };
    image.descriptor.width = side(true, width)?;
    image.descriptor.height = side(image.has_height(), height)?;
    image.descriptor.depth = side(kind == ImageKind::Volume, depth)?;
    image.descriptor.layers = side(image.is_array(), layers)?;
    Ok(image.packed())
}

/// `image` with the application's pitches, where 0 means no padding; none if they are too small or uneven.
pub fn with_pitches(mut image: Image, [row_pitch, slice_pitch]: [usize; 2]) -> Option<Image> {
    let ImageDescriptor { row_pitch: least_row, height, pixel_size, .. } = image.descriptor;
    let row = if row_pitch == 0 { least_row } else { row_pitch as u64 };
    let least_slice = row.checked_mul(height.into())?;
    let slice = if slice_pitch == 0 || !image.has_slices() { least_slice } else { slice_pitch as u64 };
    (image.descriptor.row_pitch, image.descriptor.slice_pitch) = (row, slice);
    let is_valid =
        row >= least_row && row.is_multiple_of(pixel_size.into()) && slice >= least_slice && slice.is_multiple_of(row);
    is_valid.then_some(image)
}

/// Checks that some device takes the image.
pub fn check_support(context: &Context, image: &Image, flags: cl_mem_flags) -> Result<()> {
    let verdicts = context.capabilities().map(|device| image.check_support(device, flags));
    // The most telling refusal is that of a device which has images.
    let rank = |verdict: &Result<()>| verdict.as_ref().err().map(|error| error.code == CL_INVALID_OPERATION);
    verdicts.min_by_key(rank).unwrap_or(Ok(()))
}

fn with_images(context: Handle<Context>) -> Result<Shared<Context>> {
    let context = context.get()?;
    ensure(context.capabilities().any(|device| device.images.is_some()), CL_INVALID_OPERATION, "no device has images")?;
    Ok(context)
}

/// An image with memory of its own. `invalid` is the error for bad pitches, which depends on the call.
fn create_own(
    context: Shared<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    image: Image,
    (host, pitches): (Out<c_void>, [usize; 2]),
    invalid: cl_int,
) -> Result<Shared<Memory>> {
    check_flags(flags)?;
    let request = request(context, properties, flags, host)?;
    let has_layout = !host.is_null() || request.dma_buf.is_some();
    ensure(has_layout || pitches[0] == 0, invalid, "there is a row pitch but no host pointer")?;
    let suits_slices = has_layout || pitches[1] == 0 || !image.has_slices();
    ensure(suits_slices, invalid, "there is a slice pitch but no host pointer")?;
    let given = with_pitches(image, pitches)
        .or_fail(invalid, "a pitch is too small, or not a whole number of pixels or rows")?;
    check_support(&request.context, &image, flags)?;
    given.size()?;
    let fits = is_allocatable(&request.context, image.size()?, flags);
    ensure(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image is too large")?;
    request.image(given)
}

/// An image that shares the memory of a buffer.
fn over_buffer(image: Image, row_pitch: usize, buffer: &Memory) -> Result<Image> {
    const INVALID: cl_int = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    if image.kind == ImageKind::LineBuffer {
        return Ok(image);
    }
    ensure(image.kind == ImageKind::Plane, CL_INVALID_IMAGE_DESCRIPTOR, "no image of this type is made from a buffer")?;
    let limits = buffer.context.capabilities().filter_map(|device| device.images.as_ref());
    let pixels = limits.map(|limits| limits.buffer_alignment as usize).max().filter(|pixels| *pixels > 0);
    let alignment =
        pixels.or_fail(CL_INVALID_OPERATION, "no device makes 2D images from buffers")? * image.pixel_size();
    let image = with_pitches(image, [row_pitch, 0]).or_fail(INVALID, "the row pitch is too small or uneven")?;
    ensure((image.descriptor.row_pitch as usize).is_multiple_of(alignment), INVALID, "the row pitch is misaligned")?;
    let is_aligned = buffer.flags & CL_MEM_USE_HOST_PTR == 0 || buffer.host_address().addr().is_multiple_of(alignment);
    ensure(is_aligned, INVALID, "the buffer's host pointer is misaligned")?;
    Ok(image)
}

/// A 2D image that sees the pixels of another in a related channel order.
fn over_image(image: Image, parent: &Image) -> Result<Image> {
    const RELATED: [[cl_channel_order; 2]; 5] =
        [[CL_sBGRA, CL_BGRA], [CL_sRGBA, CL_RGBA], [CL_sRGB, CL_RGB], [CL_sRGBx, CL_RGBx], [CL_DEPTH, CL_R]];
    let is_alike = image.kind == ImageKind::Plane && parent.kind == image.kind && parent.pixels() == image.pixels();
    ensure(is_alike, CL_INVALID_IMAGE_DESCRIPTOR, "an image is made only from a 2D image of its own size")?;
    let ([order, data_type], [parent_order, parent_type]) = (image.format(), parent.format());
    let is_related =
        order == parent_order || RELATED.iter().any(|pair| pair.contains(&order) && pair.contains(&parent_order));
    let are_compatible = is_related && data_type == parent_type;
    ensure(are_compatible, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the formats are not compatible")?;
    Ok(Image { descriptor: ImageDescriptor { channel_order: order, ..parent.descriptor }, ..image })
}

fn create(
    context: Handle<Context>,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    const INVALID: cl_int = CL_INVALID_IMAGE_DESCRIPTOR;
    let context = with_images(context)?;
    check_flags(flags)?;
    let parent = description.image_parent();
    let description = description.read().or_fail(INVALID, "image_desc is null")?;
    let kind = Image::kind_of(description.image_type).or_fail(INVALID, "unknown image type")?;
    let is_plain = description.num_mip_levels == 0 && description.num_samples == 0;
    ensure(is_plain, INVALID, "images have no mipmaps or samples")?;
    let sizes =
        [description.image_width, description.image_height, description.image_depth, description.image_array_size];
    let image = packed_image(kind, format.read(), sizes)?;

    let Some(parent) = parent.optional().or_else(|error| fail(INVALID, error.reason))? else {
        ensure(kind != ImageKind::LineBuffer, INVALID, "the image needs a buffer")?;
        let pitches = [description.image_row_pitch, description.image_slice_pitch];
        return create_own(context, properties, flags, image, (host, pitches), INVALID);
    };
    ensure(parent.context == context, INVALID, "mem_object belongs to another context")?;
    ensure(properties.len() <= 1, CL_INVALID_PROPERTY, "unknown memory property")?;
    let request = view_request(&parent, properties, flags)?;
    ensure(host.is_null(), CL_INVALID_HOST_PTR, "an image of another object takes no host pointer")?;
    let image = match &parent.kind {
        MemoryKind::Buffer => over_buffer(image, description.image_row_pitch, &parent)?,
        MemoryKind::Image(original) => over_image(image, original)?,
        MemoryKind::Pipe { .. } => return fail(INVALID, "mem_object is a pipe"),
    };
    check_support(&context, &image, request.flags)?;
    let size = image.size()?;
    ensure(size <= parent.size, CL_INVALID_IMAGE_SIZE, "the image is larger than its buffer")?;
    Ok(request.view(parent, 0..size, MemoryKind::Image(image)))
}

#[apply(entry_point)]
fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    create(context, Vec::new(), flags, format, description, host)
}

#[apply(entry_point)]
fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    let properties = super::external::memory_properties(properties);
    let is_for_buffers = super::external::has_fixed_addresses(&properties).is_ok_and(|flag| flag.is_some());
    ensure(!is_for_buffers, CL_INVALID_PROPERTY, "only a buffer can have a device address")?;
    create(context, properties, flags, format, description, host)
}

#[apply(entry_point)]
fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    let (context, image) =
        (with_images(context)?, packed_image(ImageKind::Plane, format.read(), [width, height, 1, 1])?);
    create_own(context, Vec::new(), flags, image, (host, [row_pitch, 0]), CL_INVALID_IMAGE_SIZE)
}

#[apply(entry_point)]
fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Out<c_void>,
) -> Result<Shared<Memory>> {
    let (context, image) =
        (with_images(context)?, packed_image(ImageKind::Volume, format.read(), [width, height, depth, 1])?);
    ensure(depth > 1, CL_INVALID_IMAGE_SIZE, "clCreateImage3D needs a depth above 1")?;
    create_own(context, Vec::new(), flags, image, (host, [row_pitch, slice_pitch]), CL_INVALID_IMAGE_SIZE)
}

#[apply(entry_point)]
fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    capacity: cl_uint,
    formats_ret: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result<()> {
    let context = context.get()?;
    check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let kind = Image::kind_of(image_type).or_fail(CL_INVALID_VALUE, "unknown image type")?;
    ensure(formats_ret.is_null() || capacity > 0, CL_INVALID_VALUE, "num_entries is 0")?;
    let mut formats = Vec::new();
    for format in context.capabilities().flat_map(|device| Image::formats(device, kind, flags)) {
        if !formats.contains(&(format.order, format.data_type)) {
            formats.push((format.order, format.data_type));
        }
    }
    count.write(formats.len() as cl_uint);
    let as_c = |(image_channel_order, image_channel_data_type)| cl_image_format {
        image_channel_order,
        image_channel_data_type,
    };
    formats_ret.write_each(formats.into_iter().take(capacity as usize).map(as_c));
    Ok(())
}

#[apply(entry_point)]
fn clGetImageInfo(memory: Handle<Memory>, name: cl_image_info) -> Result<Answer> {
    let memory = memory.get()?;
    let image = memory.image().or_fail(CL_INVALID_MEM_OBJECT, "the object is not an image")?;
    let ([width, height, depth], layout) = (image.pixels(), image.layout([0; 3]));
    let or_zero = |applies: bool, size: usize| answer(if applies { size } else { 0 });
    match name {
        CL_IMAGE_FORMAT => answer(image.format()),
        CL_IMAGE_ELEMENT_SIZE => answer(image.pixel_size()),
        CL_IMAGE_ROW_PITCH => answer(layout.row_pitch),
        CL_IMAGE_SLICE_PITCH => or_zero(image.has_slices(), layout.slice_pitch),
        CL_IMAGE_WIDTH => answer(width),
        CL_IMAGE_HEIGHT => or_zero(image.has_height(), height),
        CL_IMAGE_DEPTH => or_zero(image.kind == ImageKind::Volume, depth),
        CL_IMAGE_ARRAY_SIZE => or_zero(image.is_array(), depth),
        CL_IMAGE_BUFFER => answer(memory.parent.as_ref().filter(|parent| parent.is_buffer())),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer(0u32),
        media::CL_IMAGE_VA_API_PLANE_INTEL => answer(media::plane_of(&memory)?.plane),
        _ => unknown_query(name),
    }
}
