//! `cruller devices`.

use clap::Args;
use opencl_sys::*;
use serde_json::{Value, json};

use crate::{
    cache::byte_size,
    cl::{self, Device},
    failure::Result,
    print,
};

pub const ALL_KINDS: &str = "cpu,gen,nvidia";

#[derive(Args)]
pub struct Devices {
    /// Look for every kind of device, whatever CRULLER_DEVICES says
    #[arg(short, long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        if self.all {
            // SAFETY: the driver has not been used yet.
            unsafe { cl::configure("CRULLER_DEVICES", ALL_KINDS) };
        }
        let (devices, hidden) = (Device::all(), cruller::hidden_devices());
        if self.json {
            let devices: Vec<_> = devices.iter().copied().map(describe).collect();
            print(format!("{:#}\n", json!({ "devices": devices, "hidden": hidden })))?;
        } else {
            let hidden = hidden.iter().map(|reason| format!("hidden  {reason}\n"));
            print(devices.iter().copied().map(summary).chain(hidden).collect::<String>())?;
        }
        if devices.is_empty() { Err("there is no device; `cruller doctor` says what to do".into()) } else { Ok(()) }
    }
}

fn summary(device: Device) -> String {
    format!(
        "{:8}{}: {} compute units, {}, {}\n",
        device.kind(),
        device.text(CL_DEVICE_NAME),
        device.number(CL_DEVICE_MAX_COMPUTE_UNITS),
        byte_size(device.number(CL_DEVICE_GLOBAL_MEM_SIZE)),
        device.text(CL_DEVICE_VERSION),
    )
}

fn describe(device: Device) -> Value {
    json!({
        "kind": device.kind(),
        "name": device.text(CL_DEVICE_NAME),
        "vendor": device.text(CL_DEVICE_VENDOR),
        "version": device.text(CL_DEVICE_VERSION),
        "compute_units": device.number(CL_DEVICE_MAX_COMPUTE_UNITS),
        "global_memory": device.number(CL_DEVICE_GLOBAL_MEM_SIZE),
        "local_memory": device.number(CL_DEVICE_LOCAL_MEM_SIZE),
        "max_work_group_size": device.number(CL_DEVICE_MAX_WORK_GROUP_SIZE),
        "compiler_available": device.number(CL_DEVICE_COMPILER_AVAILABLE) != 0,
        "extensions": device.text(CL_DEVICE_EXTENSIONS).split_whitespace().collect::<Vec<_>>(),
    })
}
