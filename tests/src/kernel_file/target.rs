//! Where a kernel file is run: a device, and a way of building for it.

use std::fmt;
use std::str::FromStr;

use super::Case;
use crate::{Producer, Sandbox};

const SIMULATED: [&str; 10] = ["ivb", "byt", "hsw", "bdw", "skl", "kbl", "bxt", "icl", "tgl", "adl"];

/// A device followed by any number of `:modifier`s, as in `cpu:lanes=4:sse2`.
#[derive(Clone, Debug)]
pub struct Target {
    name: String,
    device: Device,
    pub(super) options: String,
    /// Who turns the source into SPIR-V first, if anyone.
    pub(super) producer: Option<Producer>,
}

#[derive(Clone, Debug, PartialEq)]
enum Device {
    Cruller(String),
    Simulated(String),
    Oclgrind,
    Peer(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut parts = name.split(':');
        let device = match parts.next().unwrap_or_default() {
            device @ ("cpu" | "gen" | "nvidia") => Device::Cruller(device.into()),
            device if SIMULATED.contains(&device) => Device::Simulated(device.into()),
            "oclgrind" => Device::Oclgrind,
            "pocl" => Device::Peer("/etc/OpenCL/vendors/pocl.icd".into()),
            path if path.starts_with('/') => Device::Peer(path.into()),
            other => return Err(format!("`{other}` is not a device")),
        };
        let (producers, parts): (Vec<_>, Vec<_>) = parts.partition(|modifier| modifier.starts_with("from="));
        let producer = producers.last().map(|modifier| modifier.trim_start_matches("from=").parse()).transpose()?;
        let option = |modifier: &str| match modifier {
            "no-opt" => Ok(" -cl-opt-disable".into()),
            "plain" => Ok(" -DPLAIN -cl-std=CL1.2".into()),
            "quick" | "thorough" | "regroup" | "check" => Ok(String::new()),
            _ if modifier.starts_with("threads=") => Ok(String::new()),
            "sse2" => Ok(" -cruller-cpu=x86-64".into()),
            _ if modifier.starts_with("lanes=") => Ok(format!(" -cruller-{modifier}")),
            _ => Err(format!("`{modifier}` is not a modifier")),
        };
        Ok(Self {
            name: name.into(),
            device,
            producer,
            options: parts.into_iter().map(option).collect::<Result<_, String>>()?,
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.name)
    }
}

impl Target {
    /// The kind of Cruller's device, unless this is another implementation.
    fn kind(&self) -> Option<&str> {
        match &self.device {
            Device::Cruller(kind) => Some(kind),
            Device::Simulated(_) => Some("gen"),
            Device::Oclgrind | Device::Peer(_) => None,
        }
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.name.split(':').any(|own| own == word)
    }

    /// Whether the file is meant for this kind of device. Other implementations get only what is meant for all.
    pub fn takes(&self, case: &Case) -> bool {
        case.only.is_empty() || case.only.iter().any(|only| Some(only.as_str()) == self.kind())
    }

    /// Whether the file's results hold. Oclgrind makes some of the accesses that it reports.
    pub fn keeps_results(&self, case: &Case) -> bool {
        self.kind().is_some() || case.faults.is_empty()
    }

    /// Whether the file names this device or its producer as one that may skip it. Other implementations always may.
    pub fn may_skip(&self, case: &Case) -> bool {
        let is_named = |name: &String| self.has(name) || self.has(&format!("from={name}")) || self.kind() == Some(name);
        self.kind().is_none() || case.may_skip.iter().chain(&case.miscompiled_by).any(is_named)
    }

    /// Whether both are one device of Cruller with the same build options, and so must agree in every bit.
    pub fn must_agree_with(&self, other: &Self) -> bool {
        let settings = |target: &Self| (["no-opt", "sse2", "plain"].map(|word| target.has(word)), target.producer);
        self.kind().is_some() && self.device == other.device && settings(self) == settings(other)
    }

    /// Whether the device's reports on a case are those that it should make.
    pub(super) fn judge_reports(&self, case: &Case, log: &str) -> Result<(), String> {
        match self.has("check") {
            true if self.kind().is_some() && self.producer.is_none() => case.faults.judge(log),
            true if self.kind().is_some() => case.faults.judge_lines(log),
            true => case.faults.judge_kinds(log),
            false if log.is_empty() => Ok(()),
            false => Err(log.into()),
        }
    }

    /// A sandbox whose first device is this one.
    pub(super) fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new().env("CRULLER_CACHE_DIR", "off").env("CRULLER_LOG", "1");
        // A launch as short as a test's would run only quick code.
        let policy = [("quick", "auto"), ("thorough", "off")].into_iter().find(|&(modifier, _)| self.has(modifier));
        let sandbox = sandbox.env("CRULLER_FIT", policy.map_or("always", |(_, policy)| policy));
        let threads = self.name.split(':').filter_map(|modifier| modifier.strip_prefix("threads="));
        let sandbox = threads.fold(sandbox, |sandbox, count| sandbox.env("CRULLER_THREADS", count));
        let checks = [
            ("CRULLER_CHECK", "1"),
            ("CRULLER_CHECK_LOG", super::execute::COMPLAINTS),
            ("OCLGRIND_UNINITIALIZED", "1"),
        ];
        let checks = checks.into_iter().filter(|_| self.has("check"));
        let sandbox = checks.fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value));
        match &self.device {
            Device::Cruller(device) => sandbox.env("CRULLER_DEVICES", device),
            Device::Simulated(device) => sandbox.gensim(device, &[]),
            Device::Oclgrind => sandbox
                .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
                .env("OCLGRIND_DATA_RACES", "1")
                .env("OCLGRIND_LOG", super::execute::COMPLAINTS)
                .env("OCLGRIND_MAX_ERRORS", if self.has("check") { "1000" } else { "2" })
                .env("OCLGRIND_NUM_THREADS", "1"),
            Device::Peer(driver) => sandbox.env("OCL_ICD_VENDORS", driver),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_targets_that_a_file_names_may_skip_it() {
        let may_skip = |names: &str, target: &str| {
            let case = Case::parse(&format!("//! global 1\n//! may-skip {names}")).unwrap();
            target.parse::<Target>().unwrap().may_skip(&case)
        };
        assert!(may_skip("gen", "skl") && may_skip("icl tgl", "tgl:lanes=8") && may_skip("ocloc", "cpu:from=ocloc"));
        assert!(!may_skip("", "cpu") && !may_skip("icl tgl", "skl") && !may_skip("gen ocloc", "cpu:from=clang"));
    }
}
