//! The geometry of images.

use cruller_core::{abi::ImageDescriptor, program::ImageKind};
use opencl_sys::*;

use crate::{
    device::{Capabilities, Extent, ImageFormat, ImageLimits, Layout},
    error::{OrFail, Result, ensure},
};

/// An image's type, format and layout in the host's memory.
///
/// Inside the driver every image has three axes, with the layers of any array along the third.
#[derive(Clone, Copy)]
pub struct Image {
    pub kind: ImageKind,
    pub descriptor: ImageDescriptor,
}

const TYPES: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::Line),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::LineArray),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::LineBuffer),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::Volume),
];

impl Image {
    pub fn kind_of(object_type: cl_mem_object_type) -> Option<ImageKind> {
        TYPES.iter().find(|entry| entry.0 == object_type).map(|entry| entry.1)
    }

    pub fn object_type(&self) -> cl_mem_object_type {
        TYPES.iter().find(|entry| entry.1 == self.kind).map_or(0, |entry| entry.0)
    }

    pub fn has_height(&self) -> bool {
        matches!(self.kind, ImageKind::Plane | ImageKind::PlaneArray | ImageKind::Volume)
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, ImageKind::LineArray | ImageKind::PlaneArray)
    }

    pub fn has_slices(&self) -> bool {
        self.is_array() || self.kind == ImageKind::Volume
    }

    pub fn pixel_size(&self) -> usize {
        self.descriptor.pixel_size as usize
    }

    /// The channel order and the channel type.
    pub fn format(&self) -> [u32; 2] {
        [self.descriptor.channel_order, self.descriptor.channel_type]
    }

    /// Pixels along each axis.
    pub fn pixels(&self) -> [usize; 3] {
        let ImageDescriptor { width, height, depth, layers, .. } = self.descriptor;
        [width, height, depth.max(layers)].map(|count| count as usize)
    }

    /// The same image with no padding between rows or slices.
    pub fn packed(mut self) -> Self {
        let descriptor = &mut self.descriptor;
        descriptor.row_pitch = u64::from(descriptor.width) * u64::from(descriptor.pixel_size);
        descriptor.slice_pitch = descriptor.row_pitch.saturating_mul(descriptor.height.into());
        self
    }

    /// The bytes that the image takes.
    pub fn size(&self) -> Result<usize> {
        let size = (self.descriptor.slice_pitch as usize).checked_mul(self.pixels()[2]);
        size.or_fail(CL_INVALID_IMAGE_SIZE, "the image's size overflows")
    }

    /// The layout of a box that starts at a pixel of the image.
    pub fn layout(&self, [x, y, z]: [usize; 3]) -> Layout {
        let (row_pitch, slice_pitch) = (self.descriptor.row_pitch as usize, self.descriptor.slice_pitch as usize);
        Layout { offset: x * self.pixel_size() + y * row_pitch + z * slice_pitch, row_pitch, slice_pitch }
    }

    /// The bytes of a box of pixels that fits in the image.
    pub fn extent(&self, [width, height, depth]: [usize; 3]) -> Extent {
        [width * self.pixel_size(), height, depth]
    }

    /// An application's coordinates or sizes along the driver's axes.
    pub fn along_axes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        if self.kind == ImageKind::LineArray { [x, z, y] } else { [x, y, z] }
    }

    /// Checks that a box, along the driver's axes, lies in the image.
    pub fn check_box(&self, origin: [usize; 3], size: [usize; 3]) -> Result<()> {
        let fits = |axis: usize| origin[axis].checked_add(size[axis]).is_some_and(|end| end <= self.pixels()[axis]);
        ensure(!size.contains(&0) && (0..3).all(fits), CL_INVALID_VALUE, "the region is empty or not inside the image")
    }

    pub fn fits(&self, limits: &ImageLimits) -> bool {
        let most = match self.kind {
            ImageKind::LineBuffer => [limits.buffer_pixels, 1, 1],
            ImageKind::Volume => [limits.side_3d; 3],
            _ => [limits.side_2d, limits.side_2d, limits.layers],
        };
        self.pixels().iter().zip(most).all(|(count, most)| *count <= most)
    }

    /// Checks that a device takes the image when it is created with `flags`.
    pub fn check_support(&self, device: &Capabilities, flags: cl_mem_flags) -> Result<()> {
        let limits = device.images.as_ref().or_fail(CL_INVALID_OPERATION, "the device has no images")?;
        ensure(self.fits(limits), CL_INVALID_IMAGE_SIZE, "the image is too large for the device")?;
        let is_listed = Self::formats(device, self.kind, flags).any(|own| [own.order, own.data_type] == self.format());
        ensure(is_listed, CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device does not support this image format")
    }

    /// The formats that a device has for images of `kind` and `flags`.
    pub fn formats(device: &Capabilities, kind: ImageKind, flags: cl_mem_flags) -> impl Iterator<Item = &ImageFormat> {
        let is_planar = matches!(kind, ImageKind::Plane | ImageKind::PlaneArray);
        let has_read_write = device.images.as_ref().is_some_and(|limits| limits.read_write_arguments > 0);
        device.images.iter().flat_map(|limits| &limits.formats).filter(move |format| {
            (format.order != CL_DEPTH || is_planar)
                && (format.writable || flags & CL_MEM_READ_ONLY != 0)
                && (has_read_write || flags & CL_MEM_KERNEL_READ_AND_WRITE == 0)
        })
    }
}
