//! Reading, writing, copying and filling buffers and images.

use cruller_core::program::ImageKind;

use super::{
    enqueue::Submission,
    prelude::*,
    region::{
        Pixels, copy_buffer, copy_rectangle, fill, in_buffer, in_host, layout_at, object, rectangle, rectangle_layout,
    },
};
use crate::{
    device::{Extent, Layout},
    runtime::{Action, HostPointer, Memory, Queue, Region},
};

/// Checks that a memory object's flags let the host do what the `CL_MAP_` bits of `access` say.
pub fn check_host_access(memory: &Memory, access: cl_map_flags) -> Result<()> {
    let against_reading = if access & CL_MAP_READ == 0 { 0 } else { CL_MEM_HOST_WRITE_ONLY };
    let against_writing = if access & !CL_MAP_READ == 0 { 0 } else { CL_MEM_HOST_READ_ONLY };
    let is_allowed = memory.flags & (CL_MEM_HOST_NO_ACCESS | against_reading | against_writing) == 0;
    ensure(is_allowed, CL_INVALID_OPERATION, "the object's flags forbid the host this access")
}

/// The regions of a transfer between a memory object and the host, in that order.
struct HostTransfer([Region; 2], Extent);

impl HostTransfer {
    fn of_buffer(
        queue: &Queue,
        buffer: Handle<Memory>,
        offset: usize,
        size: usize,
        host: Option<HostPointer>,
    ) -> Result<Self> {
        let extent = [size, 1, 1];
        Ok(Self([in_buffer(queue, buffer, Layout::at(offset), extent)?, in_host(host, Layout::at(0), extent)?], extent))
    }

    /// `sides` are the origin and the pitches in the buffer, then in the host's memory.
    fn of_rectangle(
        queue: &Queue,
        buffer: Handle<Memory>,
        sides: [(In<usize>, [usize; 2]); 2],
        region: In<usize>,
        host: Option<HostPointer>,
    ) -> Result<Self> {
        object(queue, buffer)?;
        let extent = rectangle(region)?;
        let [inside, outside] = sides.map(|(origin, pitches)| rectangle_layout(origin, pitches, extent));
        Ok(Self([in_buffer(queue, buffer, inside?, extent)?, in_host(host, outside?, extent)?], extent))
    }

    fn of_image(pixels: Pixels, [row_pitch, slice_pitch]: [usize; 2], host: Option<HostPointer>) -> Result<Self> {
        // Applications commonly pass a slice pitch for a 2D image, where it has no effect.
        let slice_pitch = if pixels.image.has_slices() { slice_pitch } else { 0 };
        // The layers of a 1D array are a slice pitch apart, whatever the row pitch.
        let row_pitch = if pixels.image.kind == ImageKind::LineArray && slice_pitch != 0 {
            row_pitch.min(slice_pitch)
        } else {
            row_pitch
        };
        let layout = layout_at([0; 3], [row_pitch, slice_pitch], pixels.extent)?;
        Ok(Self([pixels.region, in_host(host, layout, pixels.extent)?], pixels.extent))
    }

    fn read(self) -> Result<Action> {
        let Self([from, to], extent) = self;
        from.memory().map_or(Ok(()), |memory| check_host_access(memory, CL_MAP_READ))?;
        Ok(Action::Copy { from, to, extent })
    }

    fn write(self) -> Result<Action> {
        let Self([to, from], extent) = self;
        to.memory().map_or(Ok(()), |memory| check_host_access(memory, CL_MAP_WRITE))?;
        Ok(Action::Copy { from, to, extent })
    }
}

/// The read and the write of each kind differ only in their names and in the direction of the pointer.
macro_rules! host_transfers {
    ($direction:ident, $pointer:ident, $buffer:ident = $buffer_type:ident, $rectangle:ident = $rectangle_type:ident, $image:ident = $image_type:ident) => {
        #[apply(entry_point)]
        fn $buffer(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocking: cl_bool,
            offset: usize,
            size: usize,
            host: $pointer<c_void>,
        ) -> Result<Submission> {
            let action =
                |queue: &Shared<Queue>| HostTransfer::of_buffer(queue, buffer, offset, size, host.host())?.$direction();
            Submission::new(queue, $buffer_type, action)?.blocking(blocking)
        }

        #[apply(entry_point)]
        fn $rectangle(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocking: cl_bool,
            buffer_origin: In<usize>,
            host_origin: In<usize>,
            region: In<usize>,
            buffer_row_pitch: usize,
            buffer_slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            host: $pointer<c_void>,
        ) -> Result<Submission> {
            let inside = (buffer_origin, [buffer_row_pitch, buffer_slice_pitch]);
            let outside = (host_origin, [host_row_pitch, host_slice_pitch]);
            let action = |queue: &Shared<Queue>| {
                HostTransfer::of_rectangle(queue, buffer, [inside, outside], region, host.host())?.$direction()
            };
            Submission::new(queue, $rectangle_type, action)?.blocking(blocking)
        }

        #[apply(entry_point)]
        fn $image(
            queue: Handle<Queue>,
            image: Handle<Memory>,
            blocking: cl_bool,
            origin: In<usize>,
            region: In<usize>,
            row_pitch: usize,
            slice_pitch: usize,
            host: $pointer<c_void>,
        ) -> Result<Submission> {
            let action = |queue: &Shared<Queue>| {
                let pixels = Pixels::new(queue, image, origin, region)?;
                HostTransfer::of_image(pixels, [row_pitch, slice_pitch], host.host())?.$direction()
            };
            Submission::new(queue, $image_type, action)?.blocking(blocking)
        }
    };
}

host_transfers!(
    read,
    Out,
    clEnqueueReadBuffer = CL_COMMAND_READ_BUFFER,
    clEnqueueReadBufferRect = CL_COMMAND_READ_BUFFER_RECT,
    clEnqueueReadImage = CL_COMMAND_READ_IMAGE
);
host_transfers!(
    write,
    In,
    clEnqueueWriteBuffer = CL_COMMAND_WRITE_BUFFER,
    clEnqueueWriteBufferRect = CL_COMMAND_WRITE_BUFFER_RECT,
    clEnqueueWriteImage = CL_COMMAND_WRITE_IMAGE
);

/// Defines a command twice, with the same arguments and checks: to be enqueued, and to be recorded in a command buffer.
macro_rules! recordable {
    ($enqueue:ident, $record:ident, $command_type:ident, |$queue:ident, $($argument:ident: $type:ty),* $(,)?| $action:expr) => {
        #[apply(entry_point)]
        fn $enqueue(queue: Handle<Queue>, $($argument: $type),*) -> Result<Submission> {
            $crate::api::enqueue::Submission::new(queue, $command_type, |$queue| $action)
        }

        #[apply(entry_point)]
        fn $record(
            commands: Handle<$crate::runtime::CommandBuffer>,
            queue: Handle<Queue>,
            properties: In<cl_properties>,
            $($argument: $type),*
        ) -> Result<Recording> {
            $crate::api::command_buffer::Recording::new(commands, queue, properties, |$queue| $action)
        }
    };
}
pub(super) use recordable;

recordable!(
    clEnqueueCopyBuffer,
    clCommandCopyBufferKHR,
    CL_COMMAND_COPY_BUFFER,
    |queue, from: Handle<Memory>, to: Handle<Memory>, from_offset: usize, to_offset: usize, size: usize| copy_buffer(
        queue,
        [(from, from_offset), (to, to_offset)],
        size
    )
);

recordable!(
    clEnqueueCopyBufferRect,
    clCommandCopyBufferRectKHR,
    CL_COMMAND_COPY_BUFFER_RECT,
    |queue,
     from: Handle<Memory>,
     to: Handle<Memory>,
     from_origin: In<usize>,
     to_origin: In<usize>,
     region: In<usize>,
     from_row_pitch: usize,
     from_slice_pitch: usize,
     to_row_pitch: usize,
     to_slice_pitch: usize| {
        let from = (from, from_origin, [from_row_pitch, from_slice_pitch]);
        copy_rectangle(queue, [from, (to, to_origin, [to_row_pitch, to_slice_pitch])], region)
    }
);

recordable!(
    clEnqueueFillBuffer,
    clCommandFillBufferKHR,
    CL_COMMAND_FILL_BUFFER,
    |queue, buffer: Handle<Memory>, pattern: In<c_void>, pattern_size: usize, offset: usize, size: usize| fill(
        in_buffer(queue, buffer, Layout::at(offset), [size, 1, 1])?,
        size,
        pattern,
        pattern_size
    )
);

recordable!(
    clEnqueueCopyImage,
    clCommandCopyImageKHR,
    CL_COMMAND_COPY_IMAGE,
    |queue,
     from: Handle<Memory>,
     to: Handle<Memory>,
     from_origin: In<usize>,
     to_origin: In<usize>,
     region: In<usize>| Pixels::new(queue, from, from_origin, region)?
        .copy_to(Pixels::new(queue, to, to_origin, region)?)
);

recordable!(
    clEnqueueCopyImageToBuffer,
    clCommandCopyImageToBufferKHR,
    CL_COMMAND_COPY_IMAGE_TO_BUFFER,
    |queue, image: Handle<Memory>, buffer: Handle<Memory>, origin: In<usize>, region: In<usize>, offset: usize| {
        Pixels::new(queue, image, origin, region)?.copy_to_buffer(queue, buffer, offset)
    }
);

recordable!(
    clEnqueueCopyBufferToImage,
    clCommandCopyBufferToImageKHR,
    CL_COMMAND_COPY_BUFFER_TO_IMAGE,
    |queue, buffer: Handle<Memory>, image: Handle<Memory>, offset: usize, origin: In<usize>, region: In<usize>| {
        Pixels::new(queue, image, origin, region)?.copy_from_buffer(queue, buffer, offset)
    }
);

recordable!(
    clEnqueueFillImage,
    clCommandFillImageKHR,
    CL_COMMAND_FILL_IMAGE,
    |queue, image: Handle<Memory>, colour: In<c_void>, origin: In<usize>, region: In<usize>| Pixels::new(
        queue, image, origin, region
    )?
    .fill(colour)
);
