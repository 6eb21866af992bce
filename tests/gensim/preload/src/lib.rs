//! The C library functions through which a program finds and uses a render node, replaced by `LD_PRELOAD`.
//!
//! Paths under `/dev/dri` lead to the session's own folder, opening the node there opens the simulator, and `ioctl`
//! and `mmap` on the simulator's descriptors go to it. All else passes through. The variadic functions are defined with
//! fixed arguments, which is the same thing in Linux's calling conventions.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use gensim::{Device, Errno, Session};

/// Made when the node is first opened. Until then no descriptor can be the simulator's.
static DEVICE: OnceLock<Device> = OnceLock::new();

fn session() -> Option<&'static Session> {
    static SESSION: OnceLock<Option<Session>> = OnceLock::new();
    SESSION.get_or_init(|| Session::decode(&std::env::var(Session::VARIABLE).ok()?)).as_ref()
}

/// Where a path under `/dev/dri` leads instead.
///
/// # Safety
/// `path` must be null or a C string.
unsafe fn redirect(path: *const c_char) -> Option<CString> {
    // SAFETY: the caller promises a C string.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
    let rest = as_path(path).strip_prefix("/dev/dri").ok()?;
    CString::new(session()?.nodes.join(rest).as_os_str().as_bytes()).ok()
}

fn as_path(path: &CStr) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(path.to_bytes()))
}

/// Turns a result into C's way of failing.
fn or_errno<T>(result: Result<T, Errno>, failure: T) -> T {
    result.unwrap_or_else(|Errno(number)| {
        // SAFETY: this is the calling thread's `errno`.
        unsafe { *libc::__errno_location() = number };
        failure
    })
}

/// Opens the simulator, if a redirected path names the node. The node is the only file in the session's folder.
fn open_node(path: &CStr, flags: c_int) -> Option<c_int> {
    let config = &session().filter(|_| as_path(path).is_file())?.config;
    let opened = DEVICE.get_or_init(|| Device::new(config.clone())).open_descriptor(flags & libc::O_CLOEXEC != 0);
    Some(or_errno(opened.map(IntoRawFd::into_raw_fd), -1))
}

/// Calls the definition that ours hides.
macro_rules! call_next {
    ($name:ident($($argument:ident: $ty:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        // SAFETY: the C library's function of this name has this signature, and gets our caller's arguments.
        unsafe {
            if NEXT.load(Relaxed).is_null() {
                NEXT.store(libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()), Relaxed);
            }
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($ty),*) -> $result>(NEXT.load(Relaxed))($($argument),*)
        }
    }};
}

/// Defines functions that redirect their argument `path`. `opens` names the flags of those that open it.
macro_rules! redirecting {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty, $path:ident $(, opens $flags:ident)?;)*) => {$(
        /// # Safety
        /// As for the C library's function.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $ty),*) -> $result {
            // SAFETY: the function takes a C string.
            let redirected = unsafe { redirect($path) };
            $(if let Some(descriptor) = redirected.as_deref().and_then(|path| open_node(path, $flags)) {
                return descriptor;
            })?
            let $path = redirected.as_deref().map_or($path, CStr::as_ptr);
            call_next!($name($($argument: $ty),*) -> $result)
        }
    )*};
}

type Text = *const c_char;
type Any = *mut c_void;

redirecting! {
    open(path: Text, flags: c_int, mode: c_uint) -> c_int, path, opens flags;
    open64(path: Text, flags: c_int, mode: c_uint) -> c_int, path, opens flags;
    __open_2(path: Text, flags: c_int) -> c_int, path, opens flags;
    __open64_2(path: Text, flags: c_int) -> c_int, path, opens flags;
    openat(folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int, path, opens flags;
    openat64(folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int, path, opens flags;
    __openat_2(folder: c_int, path: Text, flags: c_int) -> c_int, path, opens flags;
    __openat64_2(folder: c_int, path: Text, flags: c_int) -> c_int, path, opens flags;
    opendir(path: Text) -> Any, path;
    scandir(path: Text, list: Any, filter: Any, compare: Any) -> c_int, path;
    scandir64(path: Text, list: Any, filter: Any, compare: Any) -> c_int, path;
    access(path: Text, mode: c_int) -> c_int, path;
    faccessat(folder: c_int, path: Text, mode: c_int, flags: c_int) -> c_int, path;
    readlink(path: Text, buffer: Any, size: usize) -> isize, path;
    stat(path: Text, status: Any) -> c_int, path;
    stat64(path: Text, status: Any) -> c_int, path;
    lstat(path: Text, status: Any) -> c_int, path;
    lstat64(path: Text, status: Any) -> c_int, path;
    fstatat(folder: c_int, path: Text, status: Any, flags: c_int) -> c_int, path;
    fstatat64(folder: c_int, path: Text, status: Any, flags: c_int) -> c_int, path;
    statx(folder: c_int, path: Text, flags: c_int, mask: c_uint, status: Any) -> c_int, path;
}

/// libdrm tells a render node by its device number, which the simulator's lacks. libva refuses any other file.
#[unsafe(export_name = "drmGetNodeTypeFromFd")]
pub extern "C" fn node_type(descriptor: c_int) -> c_int {
    const RENDER_NODE: c_int = 2;
    let node = DEVICE.get().and_then(|device| device.node_of(descriptor));
    or_errno(node.map(|_| RENDER_NODE).ok_or(Errno(libc::EINVAL)), -1)
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: Any) -> c_int {
    let for_device = matches!((request >> 8) as u8, b'd' | b'b');
    // SAFETY: the simulator asks of its caller what the kernel does.
    let answer =
        DEVICE.get().filter(|_| for_device).and_then(|device| unsafe { device.ioctl(descriptor, request, argument) });
    match answer {
        Some(answer) => or_errno(answer.map(|()| 0), -1),
        None => call_next!(ioctl(descriptor: c_int, request: c_ulong, argument: Any) -> c_int),
    }
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap(
    address: Any,
    length: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> Any {
    let device = DEVICE.get().filter(|_| descriptor >= 0 && flags & libc::MAP_ANONYMOUS == 0);
    let Some(mapping) = device.and_then(|device| device.mmap(descriptor, offset as u64, length)) else {
        let [protection, flags, descriptor] = [protection, flags, descriptor].map(c_long::from);
        // SAFETY: our caller's arguments go to the kernel. `dlsym` is avoided because allocators call `mmap`.
        return unsafe { libc::syscall(libc::SYS_mmap, address, length, protection, flags, descriptor, offset) as Any };
    };
    // SAFETY: the mapping is new, and a caller that passes `MAP_FIXED` gives up what is at `address`.
    let adjust = |mapping: Any| unsafe {
        libc::mprotect(mapping, length, protection);
        match flags & libc::MAP_FIXED {
            0 => mapping,
            _ => libc::mremap(mapping, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, address),
        }
    };
    or_errno(mapping.map(adjust), libc::MAP_FAILED)
}

/// # Safety
/// As for the C library's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mmap64(
    address: Any,
    length: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> Any {
    // SAFETY: on a 64-bit system the two are one function.
    unsafe { mmap(address, length, protection, flags, descriptor, offset) }
}
