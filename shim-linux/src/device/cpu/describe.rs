//! What the CPU device reports about itself.

use std::{
    fs,
    io::{BufRead, BufReader},
};

use cruller_core::compiler::Cpu;
use opencl_sys::*;

use super::thread_count;
use crate::{
    device::{Capabilities, ImageLimits},
    os::{PAGE_SIZE, architecture, clock, limits, page_size},
};

const EXTENSIONS: &[&str] = &["cl_khr_device_enqueue_local_arg_types", "cl_intel_unified_shared_memory"];

const FEATURES: &[&str] = &["__opencl_c_device_enqueue"];

const MAX_GROUP_SIZE: usize = 4096;

pub fn capabilities(processor: Cpu) -> Capabilities {
    let common = Capabilities::for_llvm_targets().with(EXTENSIONS, FEATURES);
    let (vendor, vendor_id) = architecture::vendor();
    let vector_size = processor.vector_size();
    // Applications size their buffers by these, and the host needs room too.
    let quarter = (memory_size() / 4 / PAGE_SIZE as u64 * PAGE_SIZE as u64).max(common.max_allocation);
    let (global_memory, max_allocation) = (3 * quarter, quarter);
    let mut uuid = *b"Cruller CPU \0\0\0\0";
    uuid[12..].copy_from_slice(&architecture::signature().to_be_bytes());

    Capabilities {
        name: architecture::brand().unwrap_or_else(|| processor.model.into()),
        vendor,
        vendor_id,
        uuid,
        compute_units: thread_count() as u32,
        partitionable: true,
        max_group_size: MAX_GROUP_SIZE,
        max_item_sizes: [MAX_GROUP_SIZE; 3],
        max_group_counts: [u64::MAX; 3],
        preferred_group_size: 1024,
        preferred_group_multiple: vector_size / 2,
        sub_group_sizes: vec![4, 8, 16, 32],
        native_kernels: true,

        single: common.single & !CL_FP_FMA
            | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
            | if processor.has_fma() { CL_FP_FMA } else { 0 },
        global_memory,
        max_allocation,
        cache_size: [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE]
            .into_iter()
            .find_map(setting)
            .unwrap_or(1 << 20),
        local_memory: 256 << 10,
        dedicated_local_memory: false,
        private_memory: 16 << 20,
        argument_block_size: 4096,
        host_unified_memory: true,
        svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
            | CL_DEVICE_SVM_ATOMICS,
        images: Some(ImageLimits::in_software(max_allocation)),
        timer_resolution: clock::resolution() as usize,
        ..common
    }
}

fn setting(name: libc::c_int) -> Option<u64> {
    // SAFETY: `sysconf` takes any name.
    u64::try_from(unsafe { libc::sysconf(name) }).ok().filter(|value| *value > 0)
}

/// The least of the machine's memory and the limits on this process.
pub fn memory_size() -> u64 {
    let physical = setting(libc::_SC_PHYS_PAGES).map_or(1 << 30, |pages| pages * page_size() as u64);
    physical.min(limits::memory())
}

/// In MHz. A virtual machine has no `cpufreq`, and gives only the current frequency.
pub fn clock_frequency() -> Option<u32> {
    let highest = fs::read_to_string("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq").ok();
    highest.and_then(|kilohertz| kilohertz.trim().parse::<u32>().ok()).map(|kilohertz| kilohertz / 1000).or_else(|| {
        let mut lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        let line = lines.find(|line| line.starts_with("cpu MHz"))?;
        line.split([':', '.']).nth(1)?.trim().parse().ok()
    })
}
