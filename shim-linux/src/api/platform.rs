//! The platform, and the symbols through which the ICD loader finds it.

use super::{dispatch::extension_function, prelude::*};
use crate::{device::Versioned, os::clock, runtime::Platform};

pub const VERSION: &str = concat!("OpenCL 3.1 Cruller ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);
pub const PROFILE: &str = "FULL_PROFILE";

/// The names, separated by spaces.
pub fn names(list: &[Versioned]) -> String {
    list.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
}

/// The extensions that every device has.
fn common_extensions() -> Vec<Versioned> {
    let mut devices = Platform::get().devices().iter().map(|device| device.capabilities());
    let Some(first) = devices.next() else { return vec![("cl_khr_icd", make_version(1, 0, 0))] };
    let mut extensions = first.extensions.clone();
    devices.for_each(|device| extensions.retain(|(name, _)| device.has_extension(name)));
    extensions
}

#[apply(entry_point)]
fn clGetPlatformIDs(capacity: cl_uint, platforms: Out<cl_platform_id>, count: Out<cl_uint>) -> Result<()> {
    ensure(platforms.is_null() || capacity > 0, CL_INVALID_VALUE, "num_entries is 0")?;
    ensure(!platforms.is_null() || !count.is_null(), CL_INVALID_VALUE, "there is nowhere to write")?;
    platforms.write(Platform::get().handle());
    count.write(1);
    Ok(())
}

#[apply(entry_point)]
fn clGetPlatformInfo(platform: Handle<Platform>, name: cl_platform_info) -> Result<Answer> {
    platform.optional()?;
    match name {
        CL_PLATFORM_PROFILE => answer(PROFILE),
        CL_PLATFORM_VERSION => answer(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => answer(NUMERIC_VERSION),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => answer("Cruller"),
        CL_PLATFORM_EXTENSIONS => answer(names(&common_extensions())),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => answer(common_extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => answer(clock::resolution()),
        CL_PLATFORM_ICD_SUFFIX_KHR => answer("CRULLER"),
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
            if common_extensions().iter().any(|(name, _)| *name == "cl_khr_external_memory_dma_buf") =>
        {
            answer(CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR)
        }
        _ => unknown_query(name),
    }
}

#[apply(entry_point)]
fn clGetExtensionFunctionAddress(name: In<c_char>) -> *mut c_void {
    name.string().and_then(extension_function).unwrap_or_default()
}

#[apply(entry_point)]
fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: In<c_char>) -> *mut c_void {
    platform.get().ok().and(name.string()).and_then(extension_function).unwrap_or_default()
}

/// The library's only symbols. The loader has symbols of the same names, which would win over these, so the dispatch
/// table points at the functions above instead.
mod exports {
    use super::{c_char, c_void, cl_int, cl_platform_id, cl_uint};

    macro_rules! export {
        ($($name:ident = $own:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $result {
                // SAFETY: the same terms.
                unsafe { super::$own($($argument),*) }
            }
        )*};
    }

    export! {
        clIcdGetPlatformIDsKHR = clGetPlatformIDs(room: cl_uint, ids: *mut cl_platform_id, count: *mut cl_uint) -> cl_int;
        clGetExtensionFunctionAddress = clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void;
        clGetPlatformInfo = clGetPlatformInfo(
            platform: cl_platform_id, name: cl_uint, size: usize, value: *mut c_void, size_ret: *mut usize) -> cl_int;
    }
}
