//! Finding and partitioning devices, and their timers.

use super::prelude::*;
use crate::{
    os::clock,
    runtime::{Device, Platform},
};

/// The platform's devices of a type; an error if there are none.
pub fn devices_of_type(wanted: cl_device_type) -> Result<Vec<Shared<Device>>> {
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let is_valid = wanted == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !KNOWN == 0);
    ensure(is_valid, CL_INVALID_DEVICE_TYPE, "unknown device type")?;
    let mut found = Vec::new();
    for (index, device) in Platform::get().devices().iter().enumerate() {
        let default = if index == 0 { CL_DEVICE_TYPE_DEFAULT } else { 0 };
        if (device.backend.device_type() | default) & wanted != 0 {
            found.push(device.clone());
        }
    }
    ensure(!found.is_empty(), CL_DEVICE_NOT_FOUND, "CRULLER_DEVICES offers no device of this type")?;
    Ok(found)
}

#[apply(entry_point)]
fn clGetDeviceIDs(
    platform: Handle<Platform>,
    device_type: cl_device_type,
    capacity: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    platform.optional()?;
    list_devices(capacity, devices, count, || devices_of_type(device_type))
}

/// Answers a call that finds devices.
pub fn list_devices(
    capacity: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
    find: impl FnOnce() -> Result<Vec<Shared<Device>>>,
) -> Result<()> {
    ensure(devices.is_null() || capacity > 0, CL_INVALID_VALUE, "num_entries is 0")?;
    ensure(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE, "there is nowhere to write")?;
    count.write(0);
    let found = find()?;
    devices.write_each(found.iter().take(capacity as usize).map(|device| device.handle()));
    count.write(found.len() as cl_uint);
    Ok(())
}

/// The compute units of each sub-device that a property list asks for, and the list with its terminator.
fn shares(device: &Device, properties: In<cl_device_partition_property>) -> Result<(Vec<u32>, Vec<isize>)> {
    let units = device.compute_units() as isize;
    ensure(device.capabilities().partitionable && units > 1, CL_INVALID_VALUE, "the device cannot be partitioned")?;
    let mut list = properties.terminated(1);
    let shares = match list[..] {
        [CL_DEVICE_PARTITION_EQUALLY, each, 0] => {
            ensure(each > 0, CL_INVALID_VALUE, "the number of compute units is negative")?;
            ensure(each <= units, CL_INVALID_DEVICE_PARTITION_COUNT, "the device has too few compute units")?;
            ensure(each < units, CL_DEVICE_PARTITION_FAILED, "one part would be the whole device")?;
            vec![each as u32; (units / each) as usize]
        }
        [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., CL_DEVICE_PARTITION_BY_COUNTS_LIST_END] => {
            let fits = counts.iter().all(|count| (1..=units).contains(count)) && counts.iter().sum::<isize>() <= units;
            ensure(fits && !counts.is_empty(), CL_INVALID_DEVICE_PARTITION_COUNT, "the counts do not fit the device")?;
            let counts = counts.iter().map(|count| *count as u32).collect();
            list.push(0);
            counts
        }
        _ => return fail(CL_INVALID_VALUE, "the device is partitioned only equally or by counts"),
    };
    Ok((shares, list))
}

#[apply(entry_point)]
fn clCreateSubDevices(
    device: Handle<Device>,
    properties: In<cl_device_partition_property>,
    capacity: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    let device = device.get()?;
    let (shares, properties) = shares(&device, properties)?;
    ensure(devices.is_null() || capacity as usize >= shares.len(), CL_INVALID_VALUE, "num_devices is too small")?;
    devices.write_each(shares.iter().map(|units| device.share(*units, &properties).retain()));
    count.write(shares.len() as cl_uint);
    Ok(())
}

/// Every device reports its times on the host's clock, so the two timers are one.
#[apply(entry_point)]
fn clGetDeviceAndHostTimer(device: Handle<Device>, device_time: Out<cl_ulong>, host_time: Out<cl_ulong>) -> Result<()> {
    device.get()?;
    ensure(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE, "a timestamp pointer is null")?;
    let now = clock::now();
    device_time.write(now);
    host_time.write(now);
    Ok(())
}

#[apply(entry_point)]
fn clGetHostTimer(device: Handle<Device>, host_time: Out<cl_ulong>) -> Result<()> {
    device.get()?;
    ensure(!host_time.is_null(), CL_INVALID_VALUE, "host_timestamp is null")?;
    host_time.write(clock::now());
    Ok(())
}
