//! Contexts.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use opencl_sys::{CL_INVALID_PROPERTY, cl_context_properties};

use super::{
    AddressedBuffers, Destructors, Device, Object, Pin, Purpose, Queue, Shared, SharedKind, SharedMemory, Storage,
    Unowned, Use, callbacks::Callbacks,
};
use crate::{
    device::{Backend, Capabilities, HostMemory, note_new_context},
    error::{Error, OrFail, Result},
    log::log,
    os::{Lock, PAGE_SIZE},
};

/// The application's `pfn_notify`.
pub type ErrorListener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub(super) number: usize,
    /// Never empty, and free of duplicates.
    pub devices: Vec<Shared<Device>>,
    /// The property list as it was given, with its terminator.
    pub properties: Vec<cl_context_properties>,
    listener: Option<ErrorListener>,
    pub shared_memory: SharedMemory,
    pub(super) addressed_buffers: Arc<AddressedBuffers>,
    /// Those of user events.
    pub(super) callbacks: Arc<Callbacks>,
    /// The default device queue of each device that has had one.
    default_queues: Lock<Vec<(Shared<Device>, Unowned<Queue>)>>,
    has_memory_callbacks: AtomicBool,
    pub destructors: Destructors,
}

impl Context {
    pub fn create(
        devices: Vec<Shared<Device>>,
        properties: Vec<cl_context_properties>,
        listener: Option<ErrorListener>,
    ) -> Shared<Self> {
        Object::new(Self {
            number: note_new_context(),
            devices,
            properties,
            listener,
            shared_memory: SharedMemory::default(),
            addressed_buffers: Arc::default(),
            callbacks: Arc::default(),
            default_queues: Lock::default(),
            has_memory_callbacks: AtomicBool::new(false),
            destructors: Destructors::default(),
        })
    }

    /// Whether `device` is one of the context's, or a sub-device of one.
    pub fn has_device(&self, device: &Object<Device>) -> bool {
        self.devices.iter().any(|own| device.is_part_of(own))
    }

    /// The capabilities of each device.
    pub fn capabilities(&self) -> impl Iterator<Item = &Capabilities> {
        self.devices.iter().map(|device| device.capabilities())
    }

    /// The value of a property, if it was given.
    pub fn property(&self, name: cl_context_properties) -> Option<cl_context_properties> {
        self.properties.as_chunks().0.iter().find(|[given, _]| *given == name).map(|[_, value]| *value)
    }

    /// The device that imports dma-bufs.
    pub fn importer(&self) -> Result<&Arc<dyn Backend>> {
        let mut backends = self.devices.iter().map(|device| &device.backend);
        let found = backends.find(|backend| backend.capabilities().has_extension("cl_khr_external_memory_dma_buf"));
        found.or_fail(CL_INVALID_PROPERTY, "no device of the context imports dma-bufs")
    }

    pub fn note_memory_callback(&self) {
        self.has_memory_callbacks.store(true, Ordering::Relaxed);
    }

    /// Whether any of its memory objects has been given a destructor's callback.
    pub(super) fn has_memory_callbacks(&self) -> bool {
        self.has_memory_callbacks.load(Ordering::Relaxed)
    }

    /// Whether any device needs allocations of its own.
    pub(super) fn has_device_memory(&self) -> bool {
        self.devices.iter().any(|device| !device.backend.uses_host_memory())
    }

    /// Host memory that suits every device.
    fn allocate_aligned(&self, size: usize, alignment: usize) -> Result<HostMemory> {
        HostMemory::new(size, alignment.max(if self.has_device_memory() { PAGE_SIZE } else { 1 }))
    }

    /// The host's side of a memory object: a device's own memory, if one offers that.
    pub(super) fn allocate(&self, size: usize) -> Result<HostMemory> {
        let offered = self.devices.iter().find_map(|device| device.backend.host_memory(size));
        offered.map_or_else(|| self.allocate_aligned(size, 1), Ok)
    }

    /// As [`Context::allocate`], for an object that the application means to transfer through.
    pub(super) fn allocate_pinned(&self, size: usize) -> Result<HostMemory> {
        let offered = self.devices.iter().find_map(|device| device.backend.pinned_memory(size));
        offered.map_or_else(|| self.allocate(size), Ok)
    }

    /// Makes an allocation that the application knows by its address, which is returned.
    pub fn allocate_shared(&self, size: usize, alignment: usize, kind: SharedKind) -> Result<*mut u8> {
        let backends = self.devices.iter().map(|device| &device.backend);
        let placers = backends.clone().filter(|backend| backend.places_shared_memory());
        let has_peers = placers.clone().count() > 1;
        let offered = placers.chain(backends).find_map(|backend| backend.shared_memory(size, alignment, has_peers));
        let memory = offered.unwrap_or_else(|| self.allocate_aligned(size, alignment))?;
        let purpose = Purpose::SharedVirtual(self.shared_memory.residency.clone());
        let storage = Storage::new(memory, purpose, true, self.has_device_memory());
        let address = storage.host().start();
        self.shared_memory.insert(storage, kind);
        Ok(address)
    }

    /// Makes `size` bytes at `address`, or as many as there are, ready for the host if they are in a shared allocation.
    /// They stay there for as long as the result lives.
    pub(super) fn bring_shared_to_host(&self, address: *mut u8, size: usize, usage: Use) -> Result<Option<Pin>> {
        let allocation = self.has_device_memory().then(|| self.shared_memory.find(address.addr())).flatten();
        let Some(allocation) = allocation else { return Ok(None) };
        let start = address.addr() - allocation.range().start;
        let range = start..start.saturating_add(size).min(allocation.range().len());
        let pin = allocation.storage.pin(range.clone(), usage);
        allocation.storage.bring_to_host(range, usage).map(|()| pin)
    }

    pub fn default_queue(&self, device: &Shared<Device>) -> Option<Shared<Queue>> {
        self.default_queues.lock().iter().find(|entry| entry.0 == *device)?.1.upgrade()
    }

    pub fn set_default_queue(&self, queue: &Shared<Queue>) {
        let mut defaults = self.default_queues.lock();
        defaults.retain(|entry| entry.0 != queue.device);
        defaults.push((queue.device.clone(), Arc::downgrade(queue)));
    }

    /// Reports an error that no call can return, because it arose while a command ran.
    pub fn report(&self, error: &Error) {
        log!("a command failed: {error}");
        self.notify(&error.reason);
    }

    /// Passes `message` to the application's callback.
    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }
}
