//! Calls checked code, a group at a time, and takes its calls.
//!
//! The launch is shared out among threads as any other is, with [`run_groups`] standing in for the kernel.

use std::{ffi::CStr, ptr, slice};

use cruller_core::{
    abi::{CpuEntry, GroupRun, ImageDescriptor, Launch},
    check::{Hooks, Object, Site},
};

use super::{
    Checker,
    group::Group,
    objects::{Arguments, Buffers},
    report::{Reporter, Use},
};
use crate::{
    device::{
        Capabilities, Dispatch, LoadedKernel,
        cpu::{AlignedBytes, launch},
    },
    error::Result,
    os::Lock,
};

/// What the threads of a launch share.
struct Task<'a> {
    checker: &'a Checker,
    kernel: &'a LoadedKernel,
    launch: &'a Launch,
    buffers: &'a Buffers<'a>,
    arguments: &'a Arguments,
    block: &'a [u8],
    spare_groups: Lock<Vec<Group<'a>>>,
}

/// What checked code takes for its launch.
#[repr(C)]
struct HookedLaunch {
    launch: Launch,
    hooks: Hooks,
}

pub fn run(
    checker: &Checker,
    dispatch @ Dispatch { kernel, launch, .. }: &Dispatch<'_>,
    buffers: &Buffers<'_>,
    limits: &Capabilities,
    threads: usize,
) -> Result<()> {
    let (arguments, mut block) = (&Arguments::new(dispatch, buffers), AlignedBytes::default());
    block.assign(&arguments.block);
    let task = Task { checker, kernel, launch, buffers, arguments, block: &block, spare_groups: Lock::default() };
    let address = (shared(&task).expose_provenance() as u64).to_le_bytes();
    let entry = run_groups as CpuEntry as usize as u64;
    let stand_in = &LoadedKernel::new(kernel.signature.clone(), kernel.code.clone(), entry, kernel.max_group_size);
    let dispatch =
        Dispatch { kernel: stand_in, arguments: &address, local_memory: arguments.local_memory, ..*dispatch };
    launch::run_rest(&dispatch, launch::NO_GROUPS, limits, threads)
}

/// A pointer that other threads may use.
fn shared<T: Sync>(value: &T) -> *const T {
    value
}

/// # Safety
/// As for a [`CpuEntry`], with the address of a live [`Task`] as the arguments.
unsafe extern "C" fn run_groups(
    task: *const u8,
    launch: *const Launch,
    run: *const GroupRun,
    local: *mut u8,
    arena: *mut u8,
) {
    // SAFETY: the caller's terms.
    let (task, launch, run) = unsafe { (at::<Task<'_>>(task.cast::<u64>().read_unaligned()), *launch, *run) };
    // SAFETY: the CPU's loader sets `entry` to the address of the kernel's code, and the program is alive.
    let entry =
        unsafe { std::mem::transmute::<*const (), CpuEntry>(ptr::with_exposed_provenance(task.kernel.entry as usize)) };
    let new = || Group::new(task.buffers, Reporter::new(task.checker, task.kernel, task.launch));
    let spare = task.spare_groups.lock().pop();
    let mut group = spare.unwrap_or_else(new);
    for first in (run.first[0]..).take(run.count as usize) {
        let one = GroupRun { first: [first, run.first[1], run.first[2]], count: 1, ..run };
        group.start(&one, task.arguments, local.addr() as u64);
        let hooks = Hooks {
            arguments: group.arguments.as_ptr().expose_provenance() as u64,
            state: (&raw mut group).expose_provenance() as u64,
            find: find as *const () as u64,
            access: access as *const () as u64,
            stray_index: stray_index as *const () as u64,
            write_pixel: write_pixel as *const () as u64,
            barrier: barrier as *const () as u64,
            sub_group_barrier: sub_group_barrier as *const () as u64,
        };
        // SAFETY: the thread's local memory has this size, and the rest is as the calling convention asks.
        unsafe {
            // What nothing has written reads as zero.
            local.write_bytes(0, task.arguments.local_memory as usize);
            entry(task.block.as_ptr(), ptr::from_ref(&HookedLaunch { launch, hooks }).cast(), &one, local, arena);
        }
        group.finish();
    }
    task.spare_groups.lock().push(group);
}

/// # Safety
/// A `T` lives at `address` for as long as the result is used.
unsafe fn at<'a, T>(address: u64) -> &'a T {
    // SAFETY: the caller's terms.
    unsafe { &*ptr::with_exposed_provenance(address as usize) }
}

/// The text at an address in a [`Site`] or an [`Object`].
pub fn text_at(address: u64) -> Option<String> {
    // SAFETY: such an address is 0, or that of a name that the program or the launch keeps.
    (address != 0).then(|| unsafe { CStr::from_ptr(at(address)) }.to_string_lossy().into_owned())
}

// These are the functions of `Hooks`. Only checked code calls them, with what that type says.

extern "C" fn find<'g>(group: &'g mut Group<'_>, pointer: u64) -> &'g Object {
    group.find(pointer)
}

#[allow(clippy::too_many_arguments, reason = "checked code passes words")]
unsafe extern "C" fn access<'a>(
    group: &mut Group<'a>,
    site: &'a Site,
    item: u64,
    address: u64,
    bytes: u64,
    data: *const u8,
    start: u64,
    size: u64,
    name: u64,
    traits: u64,
) -> u64 {
    let length = if site.is(Site::FILLS) { 1 } else { bytes as usize };
    // SAFETY: the data is a variable of the kernel, or the source of a copy that has passed its own check.
    let data = if data.is_null() { &[] } else { unsafe { slice::from_raw_parts(data, length) } };
    group.access(site, item as u32, Use { address, bytes, object: Object { start, size, name, traits } }, data).into()
}

#[allow(clippy::too_many_arguments, reason = "checked code passes words")]
extern "C" fn stray_index<'a>(
    group: &mut Group<'a>,
    site: &'a Site,
    item: u64,
    index: i64,
    length: u64,
    address: u64,
    bytes: u64,
    start: u64,
    size: u64,
    name: u64,
    traits: u64,
) {
    let access = Use { address, bytes, object: Object { start, size, name, traits } };
    group.stray_index(site, item as u32, access, index, length);
}

#[allow(clippy::too_many_arguments, reason = "checked code passes words")]
extern "C" fn write_pixel<'a>(
    group: &mut Group<'a>,
    site: &'a Site,
    item: u64,
    image: &ImageDescriptor,
    dimensions: usize,
    is_array: u64,
    x: i64,
    y: i64,
    z: i64,
) {
    group.write_pixel(site, item as u32, image, (dimensions, is_array != 0), [x, y, z]);
}

extern "C" fn barrier<'a>(group: &mut Group<'a>, site: &'a Site, item: u64, flags: u64) {
    group.barrier(site, item as u32, flags);
}

extern "C" fn sub_group_barrier<'a>(group: &mut Group<'a>, site: &'a Site, item: u64) {
    group.sub_group_barrier(site, item as u32);
}
