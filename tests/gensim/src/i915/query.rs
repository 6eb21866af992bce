//! The requests that describe the device.

use super::user::UserPointer;
use super::{Answer, Client, EINVAL, ENODEV, ensure, uapi};
use crate::Model;
use crate::bits::low_lanes;

pub fn version(_: &Client, version: &mut uapi::Version, user: UserPointer) -> Answer {
    version.numbers = [1, 6, 0];
    for ([length, address], text) in version.strings.iter_mut().zip(["i915", "20201103", "Intel Graphics"]) {
        if *address != 0 {
            user.at(*address).write_bytes(&text.as_bytes()[..text.len().min(*length as usize)])?;
        }
        *length = text.len() as u64;
    }
    Ok(())
}

pub fn capability(_: &Client, request: &mut uapi::Capability, _: UserPointer) -> Answer {
    const PRIME: u64 = 0x5;
    const TIMESTAMP_MONOTONIC: u64 = 0x6;
    const SYNC_OBJECTS: u64 = 0x13;
    const TIMELINE_SYNC_OBJECTS: u64 = 0x14;
    request.value = match request.capability {
        PRIME => 0b11,
        TIMESTAMP_MONOTONIC | SYNC_OBJECTS => 1,
        TIMELINE_SYNC_OBJECTS => 0,
        _ => return Err(EINVAL),
    };
    Ok(())
}

pub fn parameter(client: &Client, request: &mut uapi::GetParameter, user: UserPointer) -> Answer {
    let model = client.config().model;
    let value = match request.parameter {
        33 | 34 | 46 | 47 if model.precedes_haswell() => return Err(ENODEV), // Nothing counts its EUs
        18 | 35 if model.generation == 7 => 1, // HAS_ALIASING_PPGTT: shared; HAS_GPU_RESET: whole
        28 if model.generation == 7 => 10,     // CMD_PARSER_VERSION
        41 if model.generation == 7 => 0,      // HAS_SCHEDULER
        1..=3 | 14 | 42 => return Err(ENODEV), // From before GEM, and the video firmware's status
        4 => model.pci_id.into(),              // CHIPSET_ID
        6 => 32,                               // NUM_FENCES_AVAIL
        17 => (!model.low_power).into(),       // HAS_LLC
        18 | 35 => 2,                          // HAS_ALIASING_PPGTT: full; HAS_GPU_RESET: by engine
        32 => model.revision.into(),           // REVISION
        33 => model.subslices,                 // SUBSLICE_TOTAL
        34 => model.eus(),                     // EU_TOTAL
        40 => 4,                               // MMAP_GTT_VERSION
        41 => 0b111,                           // HAS_SCHEDULER: with priorities and preemption
        47 => low_lanes(model.subslices),      // SUBSLICE_MASK
        51 => model.timestamp_hz,              // CS_TIMESTAMP_FREQUENCY
        // The display, the other engines, secure batches, pooled EUs, performance counters and timeline fences
        7 | 8 | 10 | 11 | 20 | 22 | 23 | 27 | 28 | 31 | 36 | 38 | 39 | 54 | 55 => 0,
        // What every current kernel has, and the mask of the one slice
        5 | 9 | 12 | 13 | 15 | 16 | 19 | 21 | 24..=26 | 29 | 30 | 37 | 43..=46 | 48..=50 | 52 | 53 | 56 => 1,
        _ => return Err(EINVAL),
    };
    user.at(request.value).write::<u32>(value)
}

pub fn aperture(client: &Client, aperture: &mut uapi::Aperture, _: UserPointer) -> Answer {
    let size = client.config().model.address_space_size().min(1 << 32);
    (aperture.size, aperture.available) = (size, size);
    Ok(())
}

/// The timestamp is the only register that Linux lets a program read. The low bit asks for it in two halves.
pub fn read_register(client: &Client, request: &mut uapi::ReadRegister, _: UserPointer) -> Answer {
    ensure(request.offset & !1 == 0x2358, EINVAL)?;
    request.value = client.config().model.timestamp();
    Ok(())
}

pub fn items(client: &Client, query: &mut uapi::Query, user: UserPointer) -> Answer {
    ensure(query.flags == 0, EINVAL)?;
    for index in 0..query.count as usize {
        let place = user.at(query.items).offset(index * size_of::<uapi::QueryItem>());
        let mut item: uapi::QueryItem = place.read()?;
        ensure(item.id != 0, EINVAL)?;
        // An item's own error goes in its length.
        item.length = answer(&client.config().model, &item, user).unwrap_or_else(|errno| -errno.0);
        place.write(item)?;
    }
    Ok(())
}

fn answer(model: &Model, item: &uapi::QueryItem, user: UserPointer) -> Answer<i32> {
    const TOPOLOGY: u64 = 1;
    const ENGINES: u64 = 2;
    const MEMORY_REGIONS: u64 = 4;
    const HARDWARE_CONFIGURATION: u64 = 5;
    const ENGINE_SIZE: usize = 56;
    const REGION_SIZE: usize = 88;
    ensure(item.flags == 0, EINVAL)?;
    // Both lists have one entry, of class 0 and instance 0: the render engine, and system memory.
    let list = |entry_size: usize| [&1u32.to_le_bytes()[..], &vec![0; 12 + entry_size]].concat();
    let bytes = match item.id {
        TOPOLOGY if model.precedes_haswell() => return Err(ENODEV),
        TOPOLOGY => topology(model),
        ENGINES => list(ENGINE_SIZE),
        MEMORY_REGIONS => {
            let mut regions = list(REGION_SIZE);
            regions[24..56].copy_from_slice(&system_memory().to_le_bytes().repeat(4));
            regions
        }
        HARDWARE_CONFIGURATION => return Err(ENODEV),
        _ => return Err(EINVAL),
    };
    if item.length != 0 {
        ensure(item.length >= bytes.len() as i32, EINVAL)?;
        user.at(item.data).write_bytes(&bytes)?;
    }
    Ok(bytes.len() as i32)
}

fn system_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// A `drm_i915_query_topology_info` with one slice.
fn topology(model: &Model) -> Vec<u8> {
    let eu_stride = model.eus_per_subslice.div_ceil(8);
    let (flags, slices, subslice_offset, subslice_stride, eu_offset) = (0, 1, 1, 1, 2);
    let header = [
        flags,
        slices,
        model.subslices,
        model.eus_per_subslice,
        subslice_offset,
        subslice_stride,
        eu_offset,
        eu_stride,
    ];
    let mut bytes: Vec<u8> = header.iter().flat_map(|&field| (field as u16).to_le_bytes()).collect();
    bytes.extend([1, low_lanes(model.subslices) as u8]);
    bytes
        .extend(low_lanes(model.eus_per_subslice).to_le_bytes()[..eu_stride as usize].repeat(model.subslices as usize));
    bytes
}
