//! Linux's i915 driver, as a render node shows it.

mod context;
mod descriptors;
mod execbuffer;
mod gem;
mod object;
mod parser;
mod placement;
mod query;
mod queue;
mod sync;
mod uapi;
mod user;

use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;
use std::os::fd::{OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::config::FaultKind;
use crate::{Config, Violation};
use context::Context;
use descriptors::{Descriptors, Referent};
use object::Object;
use uapi::Plain;
use user::UserPointer;

/// The error number of a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        std::io::Error::from_raw_os_error(self.0).fmt(f)
    }
}

impl std::error::Error for Errno {}

impl Errno {
    fn last() -> Self {
        Errno(std::io::Error::last_os_error().raw_os_error().unwrap_or(libc::EIO))
    }
}

type Answer<T = ()> = Result<T, Errno>;

const EINVAL: Errno = Errno(libc::EINVAL);
const ENOENT: Errno = Errno(libc::ENOENT);
const ENODEV: Errno = Errno(libc::ENODEV);

fn ensure(condition: bool, otherwise: Errno) -> Answer {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// A panic in the simulator has been reported already, and must not take the application's other threads with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A simulated GPU with its kernel driver.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    config: Config,
    queue: Mutex<queue::Queue>,
    /// Signalled when a batch completes or a sync object changes.
    progress: Condvar,
    descriptors: Mutex<Descriptors>,
    /// How many chances each kind of fault has had.
    chances: Mutex<HashMap<u8, u64>>,
    lost: AtomicBool,
    violations: Mutex<Vec<Violation>>,
}

impl Device {
    pub fn new(config: Config) -> Self {
        Device(Arc::new(Shared {
            config,
            queue: Mutex::default(),
            progress: Condvar::new(),
            descriptors: Mutex::default(),
            chances: Mutex::default(),
            lost: AtomicBool::new(false),
            violations: Mutex::default(),
        }))
    }

    /// Opens the render node.
    pub fn open(&self) -> Node {
        let mut file = File::default();
        file.contexts.insert_at(0, Arc::new(Context::new()));
        Node(Arc::new(Client { device: self.clone(), file: Mutex::new(file), interrupted: AtomicBool::new(false) }))
    }

    /// Opens the render node as a file descriptor, which [`Device::node_of`] will know, as it will any duplicate.
    pub fn open_descriptor(&self, close_on_exec: bool) -> Result<OwnedFd, Errno> {
        lock(&self.0.descriptors).create(Referent::Node(self.open()), close_on_exec)
    }

    pub fn node_of(&self, descriptor: RawFd) -> Option<Node> {
        match lock(&self.0.descriptors).find(descriptor)? {
            Referent::Node(node) => Some(node),
            _ => None,
        }
    }

    /// Answers an ioctl on a render node or a dma-buf of this device, and returns `None` for any other descriptor.
    ///
    /// # Safety
    /// As for [`Node::ioctl`].
    pub unsafe fn ioctl(&self, descriptor: RawFd, request: u64, argument: *mut c_void) -> Option<Result<(), Errno>> {
        let referent = lock(&self.0.descriptors).find(descriptor)?;
        // SAFETY: the caller vouches for the argument.
        let pointer = unsafe { UserPointer::new(argument) };
        Some(match referent {
            Referent::Node(node) => node.0.ioctl(request, pointer),
            Referent::Buffer(object) => gem::dma_buf_ioctl(self, &object, request, pointer),
            _ => Err(Errno(libc::ENOTTY)),
        })
    }

    /// Maps part of a render node or a dma-buf of this device, and returns `None` for any other descriptor.
    /// The mapping is readable and writable, and `munmap` ends it.
    pub fn mmap(&self, descriptor: RawFd, offset: u64, length: usize) -> Option<Result<*mut c_void, Errno>> {
        let referent = lock(&self.0.descriptors).find(descriptor)?;
        Some(match referent {
            Referent::Node(node) => node.mmap(offset, length),
            Referent::Buffer(object) => object.map(offset, length),
            _ => Err(ENODEV),
        })
    }

    /// The rules that batches have broken so far. Each has also been printed on standard error.
    pub fn violations(&self) -> Vec<Violation> {
        lock(&self.0.violations).clone()
    }

    /// Counts a chance for a fault, and says whether it strikes.
    fn inject(&self, kind: FaultKind) -> bool {
        let mut chances = lock(&self.0.chances);
        let chance = chances.entry(kind as u8).or_default();
        *chance += 1;
        self.0.config.faults.iter().any(|fault| fault.strikes(kind, *chance))
    }
}

/// One open file of the render node, with its own handles and contexts.
#[derive(Clone)]
pub struct Node(Arc<Client>);

impl Node {
    /// Answers a DRM or i915 ioctl as Linux would.
    ///
    /// # Safety
    /// The rules are those of the real call: the simulator writes to the argument and to the memory that it names.
    /// Memory that is given to `GEM_USERPTR` must stay mapped until the batches that use it have completed.
    pub unsafe fn ioctl(&self, request: u64, argument: *mut c_void) -> Result<(), Errno> {
        // SAFETY: the caller vouches for the argument.
        self.0.ioctl(request, unsafe { UserPointer::new(argument) })
    }

    /// Maps an object at the offset that `GEM_MMAP_OFFSET` gave. `munmap` ends the mapping.
    pub fn mmap(&self, offset: u64, length: usize) -> Result<*mut c_void, Errno> {
        gem::map(&self.0, offset, length)
    }
}

struct Client {
    device: Device,
    file: Mutex<File>,
    /// The last interruptible request was interrupted, so the next, its retry, is not.
    interrupted: AtomicBool,
}

#[derive(Default)]
struct File {
    objects: Handles<Arc<Object>>,
    contexts: Handles<Arc<Context>>,
    address_spaces: Handles<()>,
    sync_objects: Handles<Arc<sync::SyncObject>>,
    placer: placement::Placer,
}

/// Like Linux, this gives out the lowest free number from 1, so that a stale handle soon names something else.
struct Handles<T>(HashMap<u32, T>, u32);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Handles(HashMap::new(), 1)
    }
}

impl<T: Clone> Handles<T> {
    fn insert(&mut self, value: T) -> u32 {
        while self.0.contains_key(&self.1) {
            self.1 += 1;
        }
        self.insert_at(self.1, value);
        self.1
    }

    fn insert_at(&mut self, handle: u32, value: T) {
        self.0.insert(handle, value);
    }

    fn get(&self, handle: u32) -> Answer<T> {
        self.0.get(&handle).cloned().ok_or(ENOENT)
    }

    fn remove(&mut self, handle: u32) -> Answer<T> {
        self.1 = self.1.min(handle.max(1));
        self.0.remove(&handle).ok_or(ENOENT)
    }

    fn find(&self, matches: impl Fn(&T) -> bool) -> Option<u32> {
        self.0.iter().find(|(_, value)| matches(value)).map(|(&handle, _)| handle)
    }
}

impl Client {
    fn file(&self) -> MutexGuard<'_, File> {
        lock(&self.file)
    }

    fn object(&self, handle: u32) -> Answer<Arc<Object>> {
        self.file().objects.get(handle)
    }

    fn config(&self) -> &Config {
        &self.device.0.config
    }

    /// Marks a point at which Linux can be interrupted by a signal.
    fn interruptible(&self) -> Answer {
        let interrupt = !self.interrupted.load(Relaxed) && self.device.inject(FaultKind::Interrupt);
        self.interrupted.store(interrupt, Relaxed);
        ensure(!interrupt, Errno(libc::EINTR))
    }

    fn ioctl(&self, request: u64, argument: UserPointer) -> Answer {
        let request = uapi::Request::new(request);
        ensure(request.kind == uapi::DRM, Errno(libc::ENOTTY))?;
        ensure(!self.device.0.lost.load(Relaxed), ENODEV)?;
        let call = Call { client: self, request, argument };
        match request.number {
            0x00 => call.to(query::version),
            0x09 => call.to(gem::close),
            0x0c => call.to(query::capability),
            0x2d => call.to(gem::export),
            0x2e => call.to(gem::import),
            0xbf => call.to(sync::create),
            0xc0 => call.to(sync::destroy),
            0xc1 => call.to(sync::export),
            0xc2 => call.to(sync::import),
            0xc3 => call.to(sync::wait),
            0xc4 => call.to(sync::reset),
            0xc5 => call.to(sync::signal),
            uapi::DRIVER_BASE..0xa0 => call.to_driver(),
            // Authentication and global names are not for render nodes.
            0x01..=0x03 | 0x0a | 0x0b => Err(Errno(libc::EACCES)),
            _ => Err(EINVAL),
        }
    }
}

struct Call<'a> {
    client: &'a Client,
    request: uapi::Request,
    argument: UserPointer,
}

impl Call<'_> {
    /// Like Linux, this extends a short argument with zeros and copies it back even after an error.
    fn to<T: Plain>(&self, handler: fn(&Client, &mut T, UserPointer) -> Answer) -> Answer {
        let mut value = T::default();
        let size = self.request.size.min(size_of::<T>());
        if self.request.copies_in {
            self.argument.read_bytes(&mut value.bytes_mut()[..size])?;
        }
        let answer = handler(self.client, &mut value, self.argument);
        if self.request.copies_out {
            self.argument.write_bytes(&value.bytes_mut()[..size])?;
        }
        answer
    }

    fn to_driver(&self) -> Answer {
        match self.request.number - uapi::DRIVER_BASE {
            0x06 => self.to(query::parameter),
            0x17 => self.to(gem::busy),
            0x18 => self.to(gem::throttle),
            0x1b | 0x3c => self.to(gem::create),
            0x1c => self.to(gem::read),
            0x1d => self.to(gem::write),
            0x1e => self.to(gem::legacy_map),
            0x1f => self.to(gem::set_domain),
            0x20 => self.to(gem::finish),
            0x21 => self.to(gem::set_tiling),
            0x22 => self.to(gem::get_tiling),
            0x23 => self.to(query::aperture),
            0x24 => self.to(gem::map_offset),
            0x26 => self.to(gem::advise),
            0x29 => self.to(execbuffer::submit),
            0x2c => self.to(gem::wait),
            0x2d => self.to(context::create),
            0x2e => self.to(context::destroy),
            0x2f => self.to(gem::set_caching),
            0x30 => self.to(gem::get_caching),
            0x31 => self.to(query::read_register),
            0x32 => self.to(context::reset_stats),
            0x33 => self.to(gem::user_pointer),
            0x34 => self.to(context::get_parameter),
            0x35 => self.to(context::set_parameter),
            0x39 => self.to(query::items),
            0x3a => self.to(context::create_address_space),
            0x3b => self.to(context::destroy_address_space),
            _ => Err(EINVAL),
        }
    }
}
