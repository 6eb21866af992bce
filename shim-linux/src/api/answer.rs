//! The one writer behind every `clGet*Info`.

use std::ffi::{CStr, c_void};

use opencl_sys::{CL_INVALID_VALUE, CL_NAME_VERSION_MAX_NAME_SIZE, cl_bool, cl_uint, cl_version};

use super::Out;
use crate::{
    error::{Result, ensure, fail},
    runtime::{Kind, Shared},
};

/// The bytes that answer a query.
pub struct Answer(Vec<u8>);

impl Answer {
    pub fn write(self, size: usize, value: Out<c_void>, size_ret: Out<usize>) -> Result<()> {
        ensure(value.is_null() || size >= self.0.len(), CL_INVALID_VALUE, "param_value is too small")?;
        size_ret.write(self.0.len());
        value.cast::<u8>().write_each(self.0);
        Ok(())
    }
}

/// Answers with `value`, whose Rust type gives the C type: `bool` is `cl_bool`, a string gains its terminator, an
/// object is its handle, a missing one is null, and a slice is an array.
pub fn answer(value: impl Info) -> Result<Answer> {
    let mut bytes = Vec::new();
    value.append_to(&mut bytes);
    Ok(Answer(bytes))
}

/// The error for a query that the call does not know.
pub fn unknown_query(name: cl_uint) -> Result<Answer> {
    fail(CL_INVALID_VALUE, format!("unknown query {name:#x}"))
}

/// A value with a C representation.
pub trait Info {
    fn append_to(&self, bytes: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Info for $type {
            fn append_to(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_ne_bytes());
            }
        }
    )*};
}
numbers!(u8, i32, u32, u64, isize, usize);

/// Gives types, each after its parameters, the representation of some other value.
macro_rules! answer_as {
    ($([$($parameters:tt)*] $type:ty => |$value:ident| $other:expr,)*) => {$(
        impl<$($parameters)*> Info for $type {
            fn append_to(&self, bytes: &mut Vec<u8>) {
                let $value = self;
                $other.append_to(bytes);
            }
        }
    )*};
}

answer_as! {
    [] bool => |flag| cl_bool::from(*flag),
    [T] *mut T => |pointer| pointer.expose_provenance(),
    // A `const char *` to a string that outlives the call.
    [] CStr => |text| text.as_ptr().cast_mut(),
    [] String => |text| text.as_str(),
    [T: Kind] Shared<T> => |object| object.handle(),
    [T: Kind] Option<&Shared<T>> => |object| object.map_or(std::ptr::null_mut(), |object| object.handle()),
    [T: Info, const N: usize] [T; N] => |items| items.as_slice(),
    [T: Info] Vec<T> => |items| items.as_slice(),
    [T: Info + ?Sized] &T => |value| **value,
}

impl Info for str {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.bytes().chain([0]));
    }
}

/// A `cl_name_version`.
impl Info for (&str, cl_version) {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.1.append_to(bytes);
        let name = self.0.bytes().take(CL_NAME_VERSION_MAX_NAME_SIZE - 1);
        bytes.extend(name.chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
    }
}

impl<T: Info> Info for [T] {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|item| item.append_to(bytes));
    }
}
