//! Finding the worker, relative to the file that holds this code.

use std::{
    ffi::{CStr, OsStr},
    fs,
    mem::MaybeUninit,
    ops::Range,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use super::settings::SETTINGS;
use crate::log::log;

const WORKER: &str = "cruller-compiler";

/// From the folder of the library or the command: a build tree, then `PREFIX/lib`, `PREFIX/lib/TRIPLET` or `PREFIX/bin`.
const FOLDERS: [&str; 5] = [".", "../libexec/cruller", "../../libexec/cruller", "../bin", "../../bin"];

/// The worker program, if it is installed.
pub fn worker_path() -> Option<&'static Path> {
    static PATH: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let found = match &SETTINGS.worker {
            Some(named) => Some(named.clone()).filter(|path| is_executable(path)),
            None => own_file().and_then(|file| search(file.parent()?)),
        };
        if found.is_none() {
            log!("{WORKER} was not found: only binaries and cached programs can be built");
        }
        found
    });
    PATH.as_deref()
}

fn search(own_folder: &Path) -> Option<PathBuf> {
    let found = FOLDERS.iter().map(|folder| own_folder.join(folder).join(WORKER)).find(|path| is_executable(path))?;
    fs::canonicalize(found).ok()
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// The dynamic linker's name may be relative to a directory that the process has left. The kernel's is slow to get.
fn own_file() -> Option<PathBuf> {
    let address = own_file as fn() -> _ as usize;
    let name = file_that_holds(address)?;
    let is_own = |(addresses, _): &(Range<usize>, PathBuf)| addresses.contains(&address);
    let mapped = name.is_relative().then(|| mapped_files("self").into_iter().find(is_own)).flatten();
    mapped.map(|(_, path)| path).or_else(|| fs::canonicalize(name).ok())
}

/// The dynamic linker's name for the file that is mapped at `address`.
pub fn file_that_holds(address: usize) -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` takes any address, and fills `info` when it succeeds.
    let name = unsafe {
        (libc::dladdr(address as *const _, info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname))
    };
    Some(OsStr::from_bytes(name?.to_bytes()).into())
}

/// The files that a process has mapped as code, with their addresses.
pub(super) fn mapped_files(process: &str) -> Vec<(Range<usize>, PathBuf)> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let mapping = |line: &[u8]| {
        let (numbers, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut fields = str::from_utf8(numbers).ok()?.split([' ', '-']);
        let mut address = || usize::from_str_radix(fields.next()?, 16).ok();
        let addresses = address()?..address()?;
        fields.any(|field| field == "xp").then(|| (addresses, OsStr::from_bytes(path).into()))
    };
    maps.split(|&byte| byte == b'\n').filter_map(mapping).collect()
}
