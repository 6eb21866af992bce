//! Typed views of the pointers that C callers pass.
//!
//! Only the C boundary makes these, and making one is the unsafe step: it takes the caller's word that the pointer is
//! null or is what the specification asks for, with the length that the call's other arguments give. Entry points are
//! then safe code, whose one duty is to pass each view the count that belongs to it.

use std::{
    ffi::{CStr, c_void},
    marker::PhantomData,
};

use opencl_sys::*;

use crate::{
    error::{OrFail, Result, ensure},
    runtime::{HostPointer, Kind, Memory, Object, Shared},
};

/// A type that stands for `Raw` in a C signature.
///
/// # Safety
/// `Self` and `Raw` have the same layout and the same valid bit patterns.
pub unsafe trait Argument: Sized {
    type Raw;

    /// # Safety
    /// `raw` is what the OpenCL specification requires for the argument, and the result is used only during the call.
    unsafe fn from_raw(raw: Self::Raw) -> Self {
        // SAFETY: the trait's terms.
        unsafe { std::mem::transmute_copy(&raw) }
    }
}

macro_rules! pass_as_they_are {
    ($($type:ty),*) => {$(
        // SAFETY: the two types are the same.
        unsafe impl Argument for $type {
            type Raw = Self;
        }
    )*};
}
pass_as_they_are!(i8, u8, i32, u32, u64, isize, usize, c_void, cl_image_format, cl_image_desc);

// SAFETY: the two types are the same.
unsafe impl<T> Argument for *mut T {
    type Raw = Self;
}

// SAFETY: the two types are the same.
unsafe impl<T> Argument for *const T {
    type Raw = Self;
}

// SAFETY: the two types are the same. This is for callbacks.
unsafe impl<F> Argument for Option<F> {
    type Raw = Self;
}

/// A handle that ought to be a `T`.
#[repr(transparent)]
pub struct Handle<T>(*mut c_void, PhantomData<T>);

// SAFETY: the type is transparent.
unsafe impl<T> Argument for Handle<T> {
    type Raw = *mut c_void;
}

impl<T: Kind> Handle<T> {
    /// The object, or the error for an invalid `T`.
    pub fn get(self) -> Result<Shared<T>> {
        // SAFETY: the caller's word is that this is null or some OpenCL object.
        unsafe { Object::from_handle(self.0) }
    }

    /// As [`Handle::get`], where null is allowed.
    pub fn optional(self) -> Result<Option<Shared<T>>> {
        if self.is_null() { Ok(None) } else { self.get().map(Some) }
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// A pointer to values that the call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

// SAFETY: the type is transparent, and `T` can stand for `T::Raw`.
unsafe impl<T: Argument> Argument for In<T> {
    type Raw = *const T::Raw;
}

impl<T> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *const T {
        self.0
    }

    /// The same memory as another type, where the specification says that an untyped pointer holds one.
    pub fn cast<U: Argument>(self) -> In<U> {
        In(self.0.cast())
    }

    /// The first value; none for a null pointer.
    pub fn read(self) -> Option<T>
    where
        T: Copy,
    {
        // SAFETY: the caller's word.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// The value after `index` others.
    pub fn at(self, index: usize) -> Option<T>
    where
        T: Copy,
    {
        (!self.is_null()).then(|| In(self.0.wrapping_add(index)))?.read()
    }

    /// The first `count` values; none for a null or misaligned pointer, or a count that no array can have.
    pub fn slice(&self, count: usize) -> Option<&[T]> {
        let possible = !self.is_null() && self.0.is_aligned() && std::alloc::Layout::array::<T>(count).is_ok();
        // SAFETY: the caller's word.
        possible.then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// A list that may be left out: `code` unless the pointer is null exactly when the count is 0.
    pub fn list(&self, count: cl_uint, code: cl_int) -> Result<&[T]> {
        ensure(self.is_null() == (count == 0), code, "a list and its count disagree on whether it is empty")?;
        if count == 0 { Ok(&[]) } else { self.slice(count as usize).or_fail(code, "a list is misaligned") }
    }

    /// Values up to and including the first 0 that stands at a multiple of `stride`. Empty for a null pointer.
    pub fn terminated(self, stride: usize) -> Vec<T>
    where
        T: Copy + Default + PartialEq,
    {
        let mut values = Vec::new();
        while let Some(value) = self.at(values.len()) {
            let ends = values.len() % stride == 0 && value == T::default();
            values.push(value);
            if ends {
                break;
            }
        }
        values
    }
}

impl<T: Kind> In<Handle<T>> {
    /// The objects of a [list](In::list).
    pub fn objects(self, count: cl_uint, code: cl_int) -> Result<Vec<Shared<T>>> {
        let (handles, mut objects) = (self.list(count, code)?, Vec::new());
        objects.try_reserve_exact(handles.len())?;
        for handle in handles {
            objects.push(handle.get()?);
        }
        Ok(objects)
    }
}

impl In<c_void> {
    /// The application's memory for a command to read; none for a null pointer.
    pub fn host(self) -> Option<HostPointer> {
        Out(self.0.cast_mut()).host()
    }
}

impl Out<c_void> {
    /// The application's memory for a command or a memory object to use; none for a null pointer.
    pub fn host(self) -> Option<HostPointer> {
        // SAFETY: the caller's word.
        (!self.is_null()).then(|| unsafe { HostPointer::new(self.0.cast()) })
    }
}

impl In<cl_image_desc> {
    /// The description's `mem_object`, which is part of the caller's word.
    pub fn image_parent(self) -> Handle<Memory> {
        Handle(self.read().map_or(std::ptr::null_mut(), |description| description.buffer), PhantomData)
    }
}

impl In<std::ffi::c_char> {
    /// A string without its terminator; none for a null pointer.
    pub fn string(&self) -> Option<&[u8]> {
        // SAFETY: the caller's word.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

/// A pointer to values that the call writes. Writing through a null one does nothing.
#[repr(transparent)]
pub struct Out<T>(*mut T);

// SAFETY: the type is transparent, and `T` can stand for `T::Raw`.
unsafe impl<T: Argument> Argument for Out<T> {
    type Raw = *mut T::Raw;
}

impl<T> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *mut T {
        self.0
    }

    /// The same memory as another type, where the specification says that an untyped pointer holds one.
    pub fn cast<U: Argument>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// The same memory for reading, where the specification says that the caller has filled it in.
    pub fn as_input(self) -> In<T> {
        In(self.0)
    }

    pub fn write(self, value: T) {
        self.write_each([value]);
    }

    /// Writes consecutive values.
    pub fn write_each(self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            // SAFETY: the caller's word.
            (0..).zip(values).for_each(|(index, value)| unsafe { self.0.add(index).write_unaligned(value) });
        }
    }
}

macro_rules! copy_whatever_they_point_at {
    ($($view:ident),*) => {$(
        impl<T> Clone for $view<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $view<T> {}
    )*};
}
copy_whatever_they_point_at!(Handle, In, Out);

/// A pointer that the driver only hands back to the application, on any thread.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct UserData(*mut c_void);

// SAFETY: the type is transparent.
unsafe impl Argument for UserData {
    type Raw = *mut c_void;
}
// SAFETY: the driver never reads through it, and the specification makes callbacks answer for thread safety.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// The pairs of a property list that [`In::terminated`] read; `code` if a name appears twice.
pub fn property_pairs<T: Copy + PartialEq>(list: &[T], code: cl_int) -> Result<Vec<(T, T)>> {
    let mut pairs: Vec<(T, T)> = Vec::new();
    for pair in list.chunks_exact(2) {
        ensure(pairs.iter().all(|(name, _)| *name != pair[0]), code, "a property is given twice")?;
        pairs.push((pair[0], pair[1]));
    }
    Ok(pairs)
}
