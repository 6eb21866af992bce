//! `CRULLER_PERF`: the file from which perf learns the names of kernels.

use std::{
    fmt::Write as _,
    fs::File,
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    sync::LazyLock,
};

use cruller_core::program::DeviceCode;

use crate::{
    log::warn,
    os::{environment, without_signals},
};

static IS_ENABLED: LazyLock<bool> = LazyLock::new(|| environment::is_on("CRULLER_PERF"));

/// Names the kernels of `code`, which is at `address`. Returns whether perf is in use: it knows one name for an address,
/// which must then never be used for other code.
pub fn announce(code: &DeviceCode, address: u64) -> bool {
    if *IS_ENABLED {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        append(&path, &map(code, address)).unwrap_or_else(|error| warn(format_args!("cannot write {path}: {error}")));
    }
    *IS_ENABLED
}

/// A line for each kernel. The functions that stay calls lie between kernels, and count towards a neighbour.
fn map(code: &DeviceCode, address: u64) -> String {
    let mut kernels = Vec::from_iter(&code.kernels);
    kernels.sort_unstable_by_key(|kernel| kernel.entry);
    let ends = kernels.iter().skip(1).map(|next| next.entry).chain([code.code.len() as u64]);
    let (mut text, mut start) = (String::new(), 0);
    for (kernel, end) in kernels.iter().zip(ends) {
        _ = writeln!(text, "{:x} {:x} {}", address + start, end - start, kernel.name.escape_debug());
        start = end;
    }
    text
}

/// Anyone can put a file or a link of that name in `/tmp`.
fn append(path: &str, text: &str) -> io::Result<()> {
    let mut options = File::options();
    let mut file =
        options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it is another user's"));
    }
    without_signals(|| file.write_all(text.as_bytes()))
}
