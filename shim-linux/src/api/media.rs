//! `cl_intel_va_api_media_sharing`: the planes of VA-API surfaces as images.

use std::os::fd::AsFd;

use cruller_core::program::ImageKind;

use super::{
    device::list_devices,
    enqueue::Submission,
    image::{check_support, packed_image, with_pitches},
    memory::{KERNEL_ACCESS, check_flags},
    prelude::*,
    region::object,
};
use crate::{
    device::{Capabilities, ImportRequest},
    error::Error,
    os::libva::{Display, Surface},
    runtime::{
        Action, CL_CONTEXT_VA_API_DISPLAY_INTEL, Context, Event, Image, MediaPlane, Memory, MemoryRequest, Platform,
        Queue, Use,
    },
};

const INVALID_ADAPTER: cl_int = -1098;
const INVALID_SURFACE: cl_int = -1099;
const DISPLAY_ADAPTER: cl_uint = 0x4094;
const PREFERRED_DEVICES: cl_uint = 0x4095;
const ALL_DEVICES: cl_uint = 0x4096;
pub const CL_MEM_VA_API_MEDIA_SURFACE_INTEL: cl_mem_info = 0x4098;
pub const CL_IMAGE_VA_API_PLANE_INTEL: cl_image_info = 0x4099;
const COMMAND_ACQUIRE: cl_command_type = 0x409a;
const COMMAND_RELEASE: cl_command_type = 0x409b;

/// Whether a device can share the surfaces of a display.
fn shares_with(device: &Capabilities, display: Display) -> bool {
    let own_id = device.other_queries.iter().find(|query| query.0 == CL_DEVICE_ID_INTEL).map(|query| &query.1[..]);
    let is_same = |[vendor, id]: [u32; 2]| vendor == device.vendor_id && own_id == Some(&id.to_ne_bytes());
    device.has_extension("cl_intel_va_api_media_sharing") && display.pci_id().is_none_or(is_same)
}

/// The display that a context was created with, if any.
fn display_of(context: &Context) -> Result<Option<Display>> {
    let address = context.property(CL_CONTEXT_VA_API_DISPLAY_INTEL).filter(|&address| address != 0);
    // SAFETY: the application gave this as a display, which must outlive the context's use of it.
    let display = |address| unsafe { Display::new(std::ptr::with_exposed_provenance_mut(address as usize)) };
    address.map(display).transpose().map_err(|reason| Error::new(INVALID_ADAPTER, reason))
}

pub fn check_display(context: &Context) -> Result<()> {
    let suits = |display| context.capabilities().any(|device| shares_with(device, display));
    ensure(display_of(context)?.is_none_or(suits), INVALID_ADAPTER, "the VA-API display is another GPU's")
}

pub fn plane_of(memory: &Memory) -> Result<&MediaPlane> {
    memory.media.get().or_fail(INVALID_SURFACE, "the object was not made from a VA-API surface")
}

#[apply(entry_point)]
fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
    platform: Handle<Platform>,
    adapter_type: cl_uint,
    adapter: *mut c_void,
    set: cl_uint,
    capacity: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    platform.get()?;
    let is_known = adapter_type == DISPLAY_ADAPTER && matches!(set, PREFERRED_DEVICES | ALL_DEVICES);
    ensure(is_known, CL_INVALID_VALUE, "unknown media_adapter_type or media_adapter_set")?;
    list_devices(capacity, devices, count, || {
        // SAFETY: the application gave this as a display.
        let display = unsafe { Display::new(adapter) }.map_err(|reason| Error::new(CL_DEVICE_NOT_FOUND, reason))?;
        let all = Platform::get().devices().iter();
        let found = Vec::from_iter(all.filter(|device| shares_with(device.capabilities(), display)).cloned());
        ensure(!found.is_empty(), CL_DEVICE_NOT_FOUND, "CRULLER_DEVICES offers no device for this VA-API display")?;
        Ok(found)
    })
}

/// Plane 0 is luma. Plane 1 has a pair of chroma samples for every four pixels.
fn image_of(surface: &Surface, plane: usize) -> Result<Image> {
    let image_channel_data_type = match &surface.fourcc {
        b"NV12" => CL_UNORM_INT8,
        b"P010" | b"P012" | b"P016" => CL_UNORM_INT16,
        other => {
            let reason = format!("the surface is {}, not NV12, P010, P012 or P016", other.escape_ascii());
            return fail(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, reason);
        }
    };
    let found = [CL_R, CL_RG].into_iter().zip(&surface.planes).nth(plane);
    let (image_channel_order, layout) = found.or_fail(CL_INVALID_VALUE, "the surface has no such plane")?;
    let [width, height] = surface.size.map(|side| side.div_ceil(1 << plane));
    let format = cl_image_format { image_channel_order, image_channel_data_type };
    let image = packed_image(ImageKind::Plane, Some(format), [width, height, 1, 1])?;
    with_pitches(image, [layout.pitch, 0]).or_fail(INVALID_SURFACE, "the surface's pitch is too small or uneven")
}

#[apply(entry_point)]
fn clCreateFromVA_APIMediaSurfaceINTEL(
    context: Handle<Context>,
    flags: cl_mem_flags,
    surface: In<u32>,
    plane: cl_uint,
) -> Result<Shared<Memory>> {
    let context = context.get()?;
    ensure(flags & !KERNEL_ACCESS == 0, CL_INVALID_VALUE, "a VA-API surface takes only the flags for kernels' access")?;
    check_flags(flags)?;
    let display = display_of(&context)?.or_fail(INVALID_SURFACE, "the context has no VA-API display")?;
    let id = surface.read().or_fail(INVALID_SURFACE, "surface is null")?;
    let exported = display.export(id).map_err(|reason| Error::new(INVALID_SURFACE, reason))?;
    let image = image_of(&exported, plane as usize)?;
    check_support(&context, &image, flags)?;
    let place = &exported.planes[plane as usize];
    let (dma_buf, modifier) = &exported.objects[place.object];
    let range = place.offset..place.offset + image.size()?;
    let import = ImportRequest { dma_buf: dma_buf.as_fd(), range, image: Some(image.descriptor), modifier: *modifier };
    let imported = context.importer()?.import(&import).map_err(|error| match error.code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES => error,
        _ => Error { code: INVALID_SURFACE, ..error },
    })?;
    let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
    let request = MemoryRequest { context, flags, properties: Vec::new(), host: None, dma_buf: None };
    let memory = request.imported_image(image, imported)?;
    memory.media.get_or_init(|| MediaPlane::new(display, id, surface.as_ptr().expose_provenance(), plane));
    Ok(memory)
}

/// Acquires or releases surfaces. Unless the application has said that it does so itself, this waits for the other side.
fn hand_over(
    queue: Handle<Queue>,
    objects: &[Handle<Memory>],
    is_acquiring: bool,
    submit: impl FnOnce(Submission) -> Result<()>,
) -> Result<()> {
    let queue = queue.on_host()?;
    display_of(&queue.context)?.or_fail(CL_INVALID_CONTEXT, "the context has no VA-API display")?;
    let objects = objects.iter().map(|&memory| object(&queue, memory)).collect::<Result<Vec<_>>>()?;
    let planes = objects.iter().map(|memory| memory.media.get()).collect::<Option<Vec<_>>>();
    let planes = planes.or_fail(CL_INVALID_MEM_OBJECT, "an object was not made from a VA-API surface")?;
    let waits = queue.context.property(CL_CONTEXT_INTEROP_USER_SYNC).unwrap_or(0) == 0;
    for plane in &planes {
        if is_acquiring { plane.check_released() } else { plane.check_acquired() }?;
        if is_acquiring && waits {
            plane.display.wait_for(plane.surface);
        }
    }
    let (command_type, usage) =
        if is_acquiring { (COMMAND_ACQUIRE, Use::Overwrite) } else { (COMMAND_RELEASE, Use::Read) };
    let submission = Submission::of(queue, command_type, Action::HandOver(objects.clone(), usage));
    submit(submission.blocking((waits && !is_acquiring).into())?)?;
    planes.iter().for_each(|plane| plane.set_acquired(is_acquiring));
    Ok(())
}

#[apply(entry_point)]
fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    hand_over(queue, objects.list(object_count, CL_INVALID_VALUE)?, true, |it| it.submit(count, waits, event))
}

#[apply(entry_point)]
fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(
    queue: Handle<Queue>,
    object_count: cl_uint,
    objects: In<Handle<Memory>>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event: Out<cl_event>,
) -> Result<()> {
    hand_over(queue, objects.list(object_count, CL_INVALID_VALUE)?, false, |it| it.submit(count, waits, event))
}
