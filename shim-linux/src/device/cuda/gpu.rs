//! One GPU, its CUDA context, and the objects that are made in it.

use std::{collections::VecDeque, ffi::c_int, ops::Deref, sync::OnceLock};

use opencl_sys::CL_OUT_OF_RESOURCES;

use super::api::{Api, Handle, STREAM_NON_BLOCKING};
use crate::{
    error::{Result, ensure},
    log::log,
    os::{Lock, fork},
};

pub struct Gpu {
    pub api: &'static Api,
    pub device: c_int,
    pub memory_size: usize,
    /// Made on first use, as that takes a large part of a second.
    context: OnceLock<Result<Handle>>,
    generation: u32,
    /// The pairs that no transfer is using. The host's threads work on one slot while the GPU works on the other.
    pub staging: Lock<Vec<[Slot; 2]>>,
    /// The idle streams of each [`Rank`].
    spare_streams: Lock<[Vec<Owned>; 2]>,
    pub retired: Lock<Retired>,
}

/// A stream's priority. CUDA's default is also its lowest.
#[derive(Clone, Copy)]
pub enum Rank {
    Usual,
    High,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Device,
    /// Memory of the host that every GPU reaches directly, at the host's address.
    Pinned,
}

pub struct Spare {
    pub owned: Owned,
    pub memory: Memory,
    pub size: usize,
}

/// Blocks that were released and are not yet freed, oldest first.
#[derive(Default)]
pub struct Retired {
    pub blocks: VecDeque<Spare>,
    pub bytes: usize,
    pub busy_streams: usize,
}

/// Pinned memory that transfers go through.
pub struct Slot {
    pub memory: Owned,
    /// Recorded after the GPU's last use of the memory.
    pub released: Owned,
}

impl Gpu {
    pub fn open(api: &'static Api, ordinal: c_int) -> Result<&'static Self> {
        let (mut device, mut memory_size) = (0, 0);
        // SAFETY: CUDA checks the ordinal.
        unsafe { api.device(&mut device, ordinal).and_then(|()| api.device_memory(&mut memory_size, device)) }?;
        Ok(Box::leak(Box::new(Self {
            api,
            device,
            memory_size,
            context: OnceLock::new(),
            generation: fork::generation(),
            staging: Lock::default(),
            spare_streams: Lock::default(),
            retired: Lock::default(),
        })))
    }

    /// Takes back a stream that is idle.
    pub fn return_stream(&self, stream: Owned, rank: Rank) {
        self.spare_streams.lock()[rank as usize].push(stream);
    }

    /// Whether this is the process that opened the GPU.
    pub fn is_own(&self) -> bool {
        self.generation == fork::generation()
    }

    /// Makes the context current for a while. The thread may be the application's, and have a context of its own.
    pub fn enter(&'static self) -> Result<Cuda> {
        ensure(self.is_own(), CL_OUT_OF_RESOURCES, "CUDA cannot be used in the child of a fork")?;
        let retain = || {
            let mut context = 0;
            // SAFETY: the device is one of CUDA's.
            unsafe { self.api.retain_context(&mut context, self.device) }.map(|()| context)
        };
        let context = self.context.get_or_init(retain).clone()?;
        // SAFETY: the context is never released.
        unsafe { self.api.push_context(context) }?;
        Ok(Cuda { gpu: self })
    }
}

/// The API, while a GPU's context is current.
pub struct Cuda {
    pub gpu: &'static Gpu,
}

impl Deref for Cuda {
    type Target = Api;

    fn deref(&self) -> &Api {
        self.gpu.api
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        _ = unsafe { self.pop_context(&mut 0) };
    }
}

type Release = unsafe fn(&Api, Handle) -> Result<()>;

/// An allocation, stream, event, graph or module, which is released when dropped.
pub struct Owned {
    pub gpu: &'static Gpu,
    pub handle: Handle,
    release: Release,
}

impl Cuda {
    /// # Safety
    /// `release` is the function that releases what `create` makes.
    pub unsafe fn own(&self, create: impl FnOnce(&mut Handle) -> Result<()>, release: Release) -> Result<Owned> {
        let mut handle = 0;
        create(&mut handle).map(|()| Owned { gpu: self.gpu, handle, release })
    }

    /// A stream that does not wait for the default one, which the application's own CUDA code may be using. It is
    /// lent, as CUDA takes the longer to make one the more there are.
    pub fn borrow_stream(&self, rank: Rank) -> Result<Owned> {
        if let Some(spare) = self.gpu.spare_streams.lock()[rank as usize].pop() {
            return Ok(spare);
        }
        // Higher priorities are negative.
        let priority = -(rank as i32);
        // SAFETY: the functions are a pair.
        unsafe { self.own(|stream| self.create_stream(stream, STREAM_NON_BLOCKING, priority), Api::destroy_stream) }
    }

    pub fn event(&self, flags: u32) -> Result<Owned> {
        // SAFETY: the functions are a pair.
        unsafe { self.own(|event| self.create_event(event, flags), Api::destroy_event) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the terms of `own`. The runtime keeps an object for as long as work on the GPU uses it.
        if let Err(error) = self.gpu.enter().and_then(|cuda| unsafe { (self.release)(&cuda, self.handle) }) {
            log!("an object on the GPU was not released: {error}");
        }
    }
}
