//! Loading programs into GPU memory.

use std::{cell::Cell, collections::HashMap, ops::Range, sync::Arc};

use cruller_core::{
    Allocator,
    intel::{KERNEL_ALIGNMENT, MAX_BUFFER_SIZE, segment_range},
    load::{self, Loaded},
    program::{DeviceCode, KernelSignature, Segment},
};
use opencl_sys::{CL_INVALID_BINARY, CL_OUT_OF_HOST_MEMORY};

use super::{card::Card, object::Object, pace::Pace, relocations};
use crate::{
    device::{self, LoadedKernel, LoadedProgram},
    error::{Error, Result, ensure},
    os::PAGE_SIZE,
};

/// A program on the GPU.
pub struct Placement {
    pub loaded: Loaded<Arc<Object>>,
    pub constants: Range<u64>,
    pub variables: Range<u64>,
    /// That of each kernel, by its place in the code.
    pub paces: HashMap<u64, Arc<Pace>>,
}

impl Placement {
    pub fn constant_bytes(&self) -> &[u8] {
        let (object, Range { start, end }) = (self.loaded.memory(), self.constants.clone());
        // SAFETY: the segment lies within the object, and nothing writes to it once it is loaded.
        unsafe {
            std::slice::from_raw_parts(object.start().add((start - object.address()) as usize), (end - start) as usize)
        }
    }
}

struct ProgramAllocator<'a> {
    card: &'a Arc<Card>,
    /// What the kernel driver said, which the core's error has no room for.
    failure: Cell<Option<Error>>,
}

impl Allocator for ProgramAllocator<'_> {
    type Memory = Arc<Object>;

    fn allocate(&self, size: usize) -> cruller_core::Result<Arc<Object>> {
        // The execution units fetch ahead of the last instruction.
        Object::zeroed(self.card, size.saturating_add(PAGE_SIZE)).map_err(|error| {
            self.failure.set(Some(Error { code: CL_OUT_OF_HOST_MEMORY, ..error }));
            cruller_core::Error::OutOfDeviceMemory
        })
    }

    fn address(&self, object: &Arc<Object>) -> u64 {
        object.address()
    }

    fn bytes<'m>(&self, object: &'m mut Arc<Object>) -> &'m mut [u8] {
        // SAFETY: the loader has the only reference to the object, which keeps its mapping alive.
        unsafe { std::slice::from_raw_parts_mut(object.start(), object.size()) }
    }

    fn seal(&self, object: &mut Arc<Object>, _: Segment, pages: Range<usize>) -> cruller_core::Result<()> {
        object.flush(pages);
        Ok(())
    }
}

fn load_error(error: cruller_core::Error) -> Error {
    let code = match error {
        cruller_core::Error::OutOfMemory | cruller_core::Error::OutOfDeviceMemory => CL_OUT_OF_HOST_MEMORY,
        _ => CL_INVALID_BINARY,
    };
    Error::new(code, error.to_string())
}

pub fn load(card: &Arc<Card>, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
    let platform = card.gpu.platform;
    let mut kernels = LoadedProgram::kernels_of(code, signatures, |_| (0, 0));
    for LoadedKernel { code: kernel, max_group_size, .. } in &mut kernels {
        let has_entry = kernel.entry < code.code.len() as u64 && kernel.entry.is_multiple_of(KERNEL_ALIGNMENT as u64);
        ensure(has_entry, CL_INVALID_BINARY, "a kernel does not start at an aligned place in the code")?;
        ensure(matches!(kernel.lanes, 8 | 16 | 32), CL_INVALID_BINARY, "a kernel is not 8, 16 or 32 lanes wide")?;
        let payload = kernel.payload().map_err(load_error)?;
        let (shared, own) = payload.delivered_registers(platform);
        let threads = (platform.pipeline.payload_rows - shared) / own.max(1);
        let with_private_memory = (MAX_BUFFER_SIZE / 2).checked_div(payload.group_memory_size(kernel, kernel.lanes));
        let threads = with_private_memory.map_or(threads, |most| threads.min(most.max(1) as u32));
        *max_group_size = platform.max_group_size(kernel.lanes).min(threads * kernel.lanes) as usize;
    }
    let allocator = ProgramAllocator { card, failure: Cell::new(None) };
    let loaded =
        load::load(code, &allocator).map_err(|error| allocator.failure.take().unwrap_or_else(|| load_error(error)))?;
    if platform.has_moving_objects() {
        let relocations = relocations::of_program(code, loaded.addresses(), loaded.memory())?;
        loaded.memory().relocations.get_or_init(|| relocations);
    }
    let [constants, variables] =
        [Segment::Constants, Segment::Variables].map(|segment| segment_range(code, loaded.addresses(), segment));
    let paces = kernels.iter().map(|kernel| (kernel.code.entry, Arc::default())).collect();
    Ok(LoadedProgram { kernels, placement: device::Placement::Gen(Placement { loaded, constants, variables, paces }) })
}
