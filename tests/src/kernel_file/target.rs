//! Where a kernel file is run: a device, and a way of building for it.

use std::fmt;
use std::str::FromStr;

use crate::{Producer, Sandbox};

const SIMULATED: [&str; 7] = ["bdw", "skl", "kbl", "bxt", "icl", "tgl", "adl"];

/// A device followed by any number of `:modifier`s, as in `cpu:lanes=4:sse2`.
#[derive(Clone, Debug)]
pub struct Target {
    name: String,
    device: Device,
    pub(super) options: String,
    /// Who turns the source into SPIR-V first, if anyone.
    pub(super) producer: Option<Producer>,
}

#[derive(Clone, Debug)]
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
            "quick" | "thorough" => Ok(String::new()),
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
    /// Whether the file is meant for this kind of device. Other implementations get only what is meant for all.
    pub fn takes(&self, case: &super::Case) -> bool {
        let kind = match &self.device {
            Device::Cruller(kind) => kind,
            Device::Simulated(_) => "gen",
            Device::Oclgrind | Device::Peer(_) => "",
        };
        case.only.is_empty() || case.only.iter().any(|only| only == kind)
    }

    /// A sandbox whose first device is this one.
    pub(super) fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new().env("CRULLER_CACHE_DIR", "off").env("CRULLER_LOG", "1");
        // A launch as short as a test's would run only quick code.
        let has = |modifier| self.name.split(':').any(|own| own == modifier);
        let policy = [("quick", "auto"), ("thorough", "off")].into_iter().find(|&(modifier, _)| has(modifier));
        let sandbox = sandbox.env("CRULLER_FIT", policy.map_or("always", |(_, policy)| policy));
        match &self.device {
            Device::Cruller(device) => sandbox.env("CRULLER_DEVICES", device),
            Device::Simulated(device) => sandbox.gensim(device, &[]),
            Device::Oclgrind => sandbox
                .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
                .env("OCLGRIND_DATA_RACES", "1")
                .env("OCLGRIND_LOG", super::execute::COMPLAINTS)
                .env("OCLGRIND_MAX_ERRORS", "2")
                .env("OCLGRIND_NUM_THREADS", "1"),
            Device::Peer(driver) => sandbox.env("OCL_ICD_VENDORS", driver),
        }
    }
}
