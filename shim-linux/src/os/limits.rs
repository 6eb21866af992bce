//! How much memory and processor time the process may use.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rustix::process::{Resource, getrlimit};

/// The least of the limits on the process's memory.
pub fn memory() -> u64 {
    let resources = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    resources.into_iter().chain([Cgroups::own().memory()]).flatten().fold(u64::MAX, u64::min)
}

/// How many busy threads it takes to use up the process's quota, if it has one.
pub fn processor_quota() -> Option<usize> {
    Cgroups::own().processors().map(|count| count as usize)
}

/// A process's control groups, of either version.
struct Cgroups {
    mount: PathBuf,
    /// As in `/proc/self/cgroup`.
    list: String,
}

impl Cgroups {
    fn own() -> Self {
        Self { mount: "/sys/fs/cgroup".into(), list: fs::read_to_string("/proc/self/cgroup").unwrap_or_default() }
    }

    /// The folders of the groups that `controller` may limit: the process's own, and all above them.
    fn folders(&self, controller: &str) -> Vec<PathBuf> {
        let hierarchies = self.list.lines().filter_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
            let mount = match controllers {
                "" => self.mount.clone(),
                _ => self.mount.join(controllers.split(',').find(|name| *name == controller)?),
            };
            Some(Path::new(group).ancestors().map(move |group| mount.join(group)))
        });
        hierarchies.flatten().collect()
    }

    fn memory(&self) -> Option<u64> {
        const FILES: [&str; 3] = ["memory.max", "memory.high", "memory.limit_in_bytes"];
        self.folders("memory").iter().flat_map(|folder| FILES.map(|file| numbers(folder, file))).flatten().min()
    }

    fn processors(&self) -> Option<u64> {
        const FILES: [&str; 3] = ["cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"];
        let quota_in = |folder: &PathBuf| match FILES.map(|file| numbers(folder, file)).concat()[..] {
            [quota, period] if period > 0 => Some(quota.div_ceil(period)),
            _ => None,
        };
        self.folders("cpu").iter().filter_map(quota_in).min()
    }
}

/// The words of a file that are numbers. "No limit" is `max` or -1, and so is left out.
fn numbers(folder: &Path, file: &str) -> Vec<u64> {
    let text = fs::read_to_string(folder.join(file)).unwrap_or_default();
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits on memory and on processors of a process in the groups `list`.
    fn limits(name: &str, list: &str, files: &[(&str, &str)]) -> [Option<u64>; 2] {
        let mount = std::env::temp_dir().join(format!("cruller-cgroups-{}-{name}", std::process::id()));
        for (file, text) in files {
            fs::create_dir_all(mount.join(file).parent().unwrap()).unwrap();
            fs::write(mount.join(file), text).unwrap();
        }
        let groups = Cgroups { mount, list: list.into() };
        let limits = [groups.memory(), groups.processors()];
        fs::remove_dir_all(groups.mount).unwrap();
        limits
    }

    #[test]
    fn the_least_limit_above_the_process_holds_and_a_quota_is_rounded_up() {
        let files = [
            ("jobs/memory.max", "4096\n"),
            ("jobs/cpu.max", "190000 100000\n"),
            ("jobs/one/memory.max", "max\n"),
            ("jobs/one/memory.high", "1024\n"),
            ("jobs/one/cpu.max", "max 100000\n"),
        ];
        assert_eq!(limits("two", "0::/jobs/one\n", &files), [Some(1024), Some(2)]);
        assert_eq!(limits("other", "0::/services\n", &files), [None, None]);
    }

    #[test]
    fn version_1_has_a_hierarchy_for_each_controller() {
        let files = [
            ("memory/memory.limit_in_bytes", "2048\n"),
            ("cpu/cpu.cfs_quota_us", "-1\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
            ("cpu/job/cpu.cfs_quota_us", "150000\n"),
            ("cpu/job/cpu.cfs_period_us", "50000\n"),
        ];
        assert_eq!(limits("one", "5:memory:/job\n4:cpu,cpuacct:/job\n", &files), [Some(2048), Some(3)]);
    }
}
