//! The runtime: argument checks, queues, memory, and its manners as a guest in a process.

mod arguments;
mod callbacks;
mod device_addresses;
mod device_enqueue;
mod extensions;
mod failures;
mod guest;
mod launches;
mod mappings;
mod memory;
mod mutable_dispatch;
mod queues;
mod runtimes;
mod shortage;
mod soak;
mod valgrind;
pub mod version;
mod waiting;

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use cruller_tests::{Cl, Kernel, Sandbox, create, info, raw::*};

const INCREMENT: &str = "kernel void increment(global int *data) { data[get_global_id(0)] += 1; }";

/// Waits for something that the driver must do with no further call to prompt it.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen within a minute");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs `test` on the CPU, and on a simulated GPU that shares the host's caches and one that does not.
fn on_each_device(test: fn()) {
    test();
    for gpu in Sandbox::gpus_beside_cpu(&["skl", "bxt"]) {
        gpu.run(test);
    }
}

/// The number of entries in a folder of `/proc/self`.
fn count_own(folder: &str) -> usize {
    std::fs::read_dir(format!("/proc/self/{folder}")).unwrap().count()
}

/// An extension's function, as the type `F`.
pub fn extension<F: Copy>(cl: &Cl, name: &str) -> F {
    let name = CString::new(name).unwrap();
    // SAFETY: the caller names the function's type.
    unsafe {
        let address = clGetExtensionFunctionAddressForPlatform(cl.platform, name.as_ptr());
        assert!(!address.is_null(), "there is no {name:?}");
        std::mem::transmute_copy(&address)
    }
}

struct Event(cl_event);

impl Event {
    fn user(cl: &Cl) -> Self {
        // SAFETY: the context is alive.
        Self(unsafe { create!(clCreateUserEvent(cl.context)) }.unwrap())
    }

    fn end(&self, code: cl_int) {
        // SAFETY: the event is alive.
        status(unsafe { clSetUserEventStatus(self.0, code) }).unwrap();
    }

    fn status(&self) -> cl_int {
        // SAFETY: the event is alive.
        unsafe { info!(clGetEventInfo(self.0, CL_EVENT_COMMAND_EXECUTION_STATUS)) }.unwrap()[0]
    }

    fn wait(&self) -> Result<(), cl_int> {
        // SAFETY: the event is alive.
        status(unsafe { clWaitForEvents(1, &self.0) })
    }

    /// Calls `callback` with the status. It may run on any thread.
    fn on<F: FnOnce(cl_int) + 'static>(&self, wanted: cl_int, callback: F) {
        unsafe extern "C" fn call<F: FnOnce(cl_int)>(_: cl_event, status: cl_int, callback: *mut c_void) {
            // SAFETY: this is the box from below, and OpenCL calls each callback once.
            let callback = unsafe { Box::from_raw(callback.cast::<F>()) };
            callback(status);
        }
        // SAFETY: the event is alive, and `call` takes this box.
        status(unsafe {
            clSetEventCallback(self.0, wanted, Some(call::<F>), Box::into_raw(Box::new(callback)).cast())
        })
        .unwrap();
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        unsafe { clReleaseEvent(self.0) };
    }
}

struct Queue(cl_command_queue);

impl Queue {
    fn new(cl: &Cl, flags: cl_command_queue_properties) -> Self {
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        // SAFETY: the context is alive, and the list is terminated.
        Self(
            unsafe { create!(clCreateCommandQueueWithProperties(cl.context, cl.device, properties.as_ptr())) }.unwrap(),
        )
    }

    /// Passes the last three arguments of an enqueue call to `call`.
    fn enqueue(waits: &[&Event], call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int) -> Event {
        let (waits, mut event): (Vec<_>, _) = (waits.iter().map(|event| event.0).collect(), null_mut());
        status(call(waits.len() as cl_uint, if waits.is_empty() { null() } else { waits.as_ptr() }, &mut event))
            .unwrap();
        Event(event)
    }

    fn launch(&self, kernel: &Kernel, items: usize, waits: &[&Event]) -> Event {
        // SAFETY: the objects are alive, and the range has one dimension.
        Self::enqueue(waits, |count, list, event| unsafe {
            clEnqueueNDRangeKernel(self.0, kernel.0, 1, null(), &items, null(), count, list, event)
        })
    }

    fn marker(&self, waits: &[&Event]) -> Event {
        // SAFETY: the objects are alive.
        Self::enqueue(waits, |count, list, event| unsafe { clEnqueueMarkerWithWaitList(self.0, count, list, event) })
    }

    fn barrier(&self, waits: &[&Event]) -> Event {
        // SAFETY: the objects are alive.
        Self::enqueue(waits, |count, list, event| unsafe { clEnqueueBarrierWithWaitList(self.0, count, list, event) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        unsafe { clReleaseCommandQueue(self.0) };
    }
}
