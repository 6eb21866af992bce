//! The environment variables that govern building, read once.

use std::{path::PathBuf, sync::LazyLock, time::Duration};

use crate::{
    log::log,
    os::environment::{is_on, path, variable},
};

pub struct Settings {
    /// `CRULLER_COMPILER`: the worker to use in place of the one beside the library.
    pub worker: Option<PathBuf>,
    /// `CRULLER_BUILD_TIME_LIMIT`.
    pub time_limit: Duration,
    /// `CRULLER_BUILD_MEMORY_LIMIT`, in bytes.
    pub memory_limit: u64,
    /// `CRULLER_CACHE_DIR`; none if the cache is off.
    pub cache_folder: Option<PathBuf>,
    /// `CRULLER_CACHE_SIZE`, in bytes.
    pub cache_size: u64,
    /// `CRULLER_DUMP`.
    pub dump_folder: Option<PathBuf>,
    fit_policy: FitPolicy,
    is_checking: bool,
}

/// `CRULLER_FIT`: when the CPU's code is fitted to a kernel's launches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FitPolicy {
    /// Never: a build makes the best code for any launch.
    Off,
    /// When that pays.
    Auto,
    /// Before any launch.
    Always,
}

pub fn fit_policy() -> FitPolicy {
    SETTINGS.fit_policy
}

/// `CRULLER_CHECK`.
pub fn is_checking() -> bool {
    SETTINGS.is_checking
}

fn policy(text: &str) -> Option<FitPolicy> {
    let names = [("off", FitPolicy::Off), ("auto", FitPolicy::Auto), ("always", FitPolicy::Always)];
    names.into_iter().find(|(name, _)| *name == text).map(|(_, policy)| policy)
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    worker: path("CRULLER_COMPILER"),
    time_limit: parsed("CRULLER_BUILD_TIME_LIMIT", seconds, "a number of seconds").unwrap_or(Duration::from_secs(600)),
    memory_limit: parsed("CRULLER_BUILD_MEMORY_LIMIT", size, "a size such as 2G").unwrap_or(8 << 30),
    cache_folder: cache_folder(),
    cache_size: parsed("CRULLER_CACHE_SIZE", size, "a size such as 200M").unwrap_or(512 << 20),
    dump_folder: path("CRULLER_DUMP"),
    fit_policy: parsed("CRULLER_FIT", policy, "off, auto or always").unwrap_or(FitPolicy::Auto),
    is_checking: is_on("CRULLER_CHECK"),
});

fn parsed<T>(name: &str, parse: fn(&str) -> Option<T>, expected: &str) -> Option<T> {
    let value = variable(name)?.to_str().map(str::trim).and_then(parse);
    if value.is_none() {
        log!("{name} is ignored: it is not {expected}");
    }
    value
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim_end_matches('s').parse().ok()?).ok().filter(|limit| !limit.is_zero())
}

/// A number of bytes, or of KiB, MiB or GiB with `K`, `M` or `G` after it.
fn size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * f64::from(1 << shift)) as u64).filter(|&bytes| bytes > 0)
}

fn cache_folder() -> Option<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    match variable("CRULLER_CACHE_DIR") {
        Some(folder) if folder == "off" => None,
        Some(folder) => std::path::absolute(folder).ok(),
        None => Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("cruller")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_binary_units() {
        for (text, bytes) in [("4096", 4096), ("2k", 2048), ("3 MiB", 3 << 20), ("1.5G", 3 << 29)] {
            assert_eq!(size(text), Some(bytes), "{text}");
        }
        for text in ["", "0", "-1", "G", "2 apples", "1.2.3"] {
            assert_eq!(size(text), None, "{text}");
        }
    }

    #[test]
    fn time_limits_are_positive_seconds() {
        assert_eq!(seconds("0.25"), Some(Duration::from_millis(250)));
        assert_eq!(seconds("30s"), Some(Duration::from_secs(30)));
        assert_eq!([seconds("0"), seconds("-1"), seconds("inf"), seconds("soon")], [None; 4]);
    }
}
