//! What the ICD loader offers to applications. Loaders differ in which files and variables they read, so `doctor` asks
//! the active environment's, in a process of its own, where another driver can do no harm.

use std::{
    ffi::{CString, OsStr, c_void},
    os::unix::ffi::OsStrExt,
    path::PathBuf,
    process::Command,
    ptr::null_mut,
};

use cruller::tool::file_that_holds;
use opencl_sys::{cl_int, cl_platform_id, cl_uint};

use crate::{environment::Environment, failure::Result, print};

/// The hidden option of `doctor` that runs [`print_drivers`].
pub const LIST_DRIVERS: &str = "list-drivers";
/// Starts each line of the answer, as drivers may print too.
const MARK: &str = "driver: ";

type GetPlatformIds = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

fn platform_query() -> Option<*mut c_void> {
    let name = CString::new(Environment::active().loader.as_os_str().as_bytes()).ok()?;
    // SAFETY: the names are C strings, and the loader opens no driver until it is called.
    unsafe {
        let loader = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY).as_mut()?;
        Some(libc::dlsym(loader, c"clGetPlatformIDs".as_ptr())).filter(|function| !function.is_null())
    }
}

/// The loader's own file, if there is one.
pub fn path() -> Option<PathBuf> {
    file_that_holds(platform_query()?.addr())
}

/// Prints the library of each platform.
pub fn print_drivers() -> Result<()> {
    let query = platform_query().ok_or("there is no ICD loader")?;
    // SAFETY: the function has this type and gets the room that it asks for. A platform starts with the address of its
    // dispatch table, as `cl_khr_icd` demands.
    let tables: Vec<_> = unsafe {
        let (query, mut count) = (std::mem::transmute::<*mut c_void, GetPlatformIds>(query), 0);
        query(0, null_mut(), &mut count);
        let mut platforms = vec![null_mut(); count as usize];
        query(count, platforms.as_mut_ptr(), null_mut());
        platforms.into_iter().filter_map(|platform| platform.cast::<*const c_void>().as_ref().copied()).collect()
    };
    let libraries = tables.into_iter().filter_map(|table| file_that_holds(table.addr())?.canonicalize().ok());
    print(
        libraries
            .flat_map(|path| [b"\n", MARK.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat())
            .collect::<Vec<_>>(),
    )
}

/// The library of each platform that an application would find.
pub fn drivers() -> std::result::Result<Vec<PathBuf>, String> {
    let (environment, option) = (Environment::active(), format!("--{LIST_DRIVERS}"));
    let ask = |command| Command::new(command).args(["doctor", &option]).envs(environment.loader_variable()).output();
    let answer = std::env::current_exe().and_then(ask).map_err(|why| why.to_string())?;
    if !answer.status.success() {
        return Err(format!("{} {}", answer.status, String::from_utf8_lossy(&answer.stderr).trim()));
    }
    let paths = answer.stdout.split(|&byte| byte == b'\n').filter_map(|line| line.strip_prefix(MARK.as_bytes()));
    Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
}
