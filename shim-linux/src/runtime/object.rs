//! What every OpenCL object has in common: a header that makes its address a handle, and a reference count.

use std::{
    collections::LinkedList,
    ffi::c_void,
    ops::Deref,
    sync::{
        Arc, Weak,
        atomic::{AtomicU32, Ordering},
    },
};

use opencl_sys::{cl_icd::cl_icd_dispatch, cl_int};

use super::census;
use crate::error::{Error, Result};

/// A type that applications hold handles to. The API layer lists them.
pub trait Kind: Send + Sync + Sized + 'static {
    /// The error for a handle that is not of this type. It differs for every type, so it also serves as the type's tag.
    const INVALID: cl_int;

    /// The table of entry points that the loader looks for at the start of each object.
    fn dispatch_table() -> *const cl_icd_dispatch;
}

/// Tags are this plus [`Kind::INVALID`], which stray memory is unlikely to hold.
const TAG_BASE: u32 = u32::from_be_bytes(*b"Crul");

#[repr(C)]
struct Header {
    /// The ICD loader requires this to come first.
    dispatch: *const cl_icd_dispatch,
    tag: u32,
    /// References that the application holds. Each is also one strong count of the [`Arc`].
    references: AtomicU32,
}

// SAFETY: `dispatch` points at an immutable static.
unsafe impl Send for Header {}
// SAFETY: as for `Send`.
unsafe impl Sync for Header {}

impl Drop for Header {
    fn drop(&mut self) {
        census::remove(std::ptr::from_mut(self).addr());
        // SAFETY: the field is ours. The write is volatile so that a stale handle is likely to be refused.
        unsafe { (&raw mut self.tag).write_volatile(0) };
    }
}

/// A `T` whose address is an OpenCL handle.
#[repr(C)]
pub struct Object<T> {
    header: Header,
    value: T,
}

/// The driver's own reference to an object, which the application's reference count does not show.
pub type Shared<T> = Arc<Object<T>>;

/// A reference that does not keep an object alive.
pub type Unowned<T> = Weak<Object<T>>;

impl<T: Kind> Object<T> {
    const TAG: u32 = TAG_BASE.wrapping_add_signed(T::INVALID);

    /// Wraps `value`. The application has no reference until [`Object::retain`].
    pub fn new(value: T) -> Shared<T> {
        let header = Header { dispatch: T::dispatch_table(), tag: Self::TAG, references: AtomicU32::new(0) };
        let object = Arc::new(Self { header, value });
        census::add(object.handle().addr());
        object
    }

    /// The object behind a handle, or the type's own error.
    ///
    /// # Safety
    /// `handle` is null, misaligned, or the address of a live object of any type and of any OpenCL driver. Any other
    /// value is very likely, but not certain, to be refused unread.
    pub unsafe fn from_handle(handle: *mut c_void) -> Result<Shared<T>> {
        let header = handle.cast_const().cast::<Header>();
        // SAFETY: every driver's objects start with a dispatch pointer, and ours have a whole header.
        let is_ours = census::may_hold(header.addr())
            && header.is_aligned()
            && unsafe { (*header).dispatch == T::dispatch_table() && (*header).tag == Self::TAG };
        if !is_ours {
            let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            return Err(Error::new(T::INVALID, format!("{handle:p} is not a valid {name}")));
        }
        // SAFETY: the tag proves that this is a live `Object<T>`, and those exist only inside an `Arc`.
        unsafe {
            Arc::increment_strong_count(header.cast::<Self>());
            Ok(Arc::from_raw(header.cast::<Self>()))
        }
    }

    /// The handle, without a reference for the application.
    pub fn handle(self: &Arc<Self>) -> *mut c_void {
        Arc::as_ptr(self).cast_mut().cast()
    }

    /// Gives this reference to the application, and returns the handle.
    pub fn retain(self: Arc<Self>) -> *mut c_void {
        self.header.references.fetch_add(1, Ordering::Relaxed);
        Arc::into_raw(self).cast_mut().cast()
    }

    /// Takes one reference back from the application.
    pub fn release(self: Arc<Self>) -> Result<()> {
        let counted = self.header.references.fetch_update(Ordering::AcqRel, Ordering::Acquire, |n| n.checked_sub(1));
        counted.map_err(|_| Error::new(T::INVALID, "the object was released more often than it was retained"))?;
        // SAFETY: `retain` left one strong count for the reference that was just taken back.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&self)) };
        Ok(())
    }

    /// How many references the application holds.
    pub fn reference_count(&self) -> u32 {
        self.header.references.load(Ordering::Relaxed)
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Objects are equal only to themselves.
impl<T> PartialEq for Object<T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<T> Eq for Object<T> {}

/// Callbacks that run, newest first, when their owner is destroyed.
#[derive(Default)]
pub struct Destructors(crate::os::Lock<LinkedList<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push_front(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        std::mem::take(self.0.get_mut()).into_iter().for_each(|callback| callback());
    }
}
