//! `GEM_EXECBUFFER2`: checks a submission as Linux does, and queues it.

use std::collections::HashSet;
use std::os::fd::IntoRawFd;
use std::sync::Arc;

use super::descriptors::Referent;
use super::placement::{self, Entry, canonical};
use super::queue::Batch;
use super::sync::SyncObject;
use super::user::UserPointer;
use super::{Answer, Client, EINVAL, ENODEV, Errno, ensure, lock, uapi};
use crate::config::FaultKind;

const ENGINE: u64 = 0x3f;
const GEN7_ONLY: u64 = 1 << 8;
const SECURE: u64 = 1 << 9;
const NO_RELOCATIONS: u64 = 1 << 11;
const TARGETS_BY_INDEX: u64 = 1 << 12;
const FENCE_IN: u64 = 1 << 16;
const FENCE_OUT: u64 = 1 << 17;
const BATCH_FIRST: u64 = 1 << 18;
const FENCE_ARRAY: u64 = 1 << 19;
const FENCE_SUBMIT: u64 = 1 << 20;
const USE_EXTENSIONS: u64 = 1 << 21;
/// Unknown flags, the constant modes, the choice of a video engine and the resource streamer.
const ILLEGAL_FLAGS: u64 = !((1 << 22) - 1) | 3 << 6 | 3 << 13 | 1 << 15;

pub fn submit(client: &Client, request: &mut uapi::Execbuffer, user: UserPointer) -> Answer {
    check_header(request)?;
    let signalled = fences(client, request, user)?;
    let context = client.file().contexts.get(request.context as u32)?;
    ensure(context.selects_render_engine((request.flags & ENGINE) as u32), EINVAL)?;
    ensure(!context.settings().banned, Errno(libc::EIO))?;
    let mut entries = entries(client, request, user)?;
    let batch = if request.flags & BATCH_FIRST != 0 { 0 } else { entries.len() - 1 };
    let size = entries[batch].object.size;
    let (start, length) = (u64::from(request.batch_start), u64::from(request.batch_length));
    ensure(!entries[batch].written && start < size && start + length <= size, EINVAL)?;
    client.interruptible()?;
    ensure(!client.device.inject(FaultKind::NoMemoryToSubmit), Errno(libc::ENOMEM))?;

    let model = &client.config().model;
    client.file().placer.place(&mut entries, model)?;
    let has_moved = |entry: &Entry| entry.request.offset != canonical(entry.address);
    if request.flags & NO_RELOCATIONS == 0 || entries.iter().any(has_moved) {
        for index in 0..entries.len() {
            let wait = |object: &_| _ = client.device.wait_for_object(object, true, None);
            placement::relocate(&mut entries, index, request.flags & TARGETS_BY_INDEX != 0, model, user, wait)?;
        }
    }
    for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| has_moved(entry)) {
        let place = user.at(request.objects).offset(index * size_of::<uapi::ExecObject>());
        place.write(uapi::ExecObject { offset: canonical(entry.address), ..entry.request })?;
    }

    let commands =
        entries[batch].address + start..entries[batch].address + if length == 0 { size } else { start + length };
    let objects = entries.into_iter().map(|entry| (entry.object, entry.address, entry.written)).collect();
    let number = client.device.submit(Batch { context, objects, commands });
    signalled.iter().for_each(|object| object.replace(&client.device, Some(number)));
    if request.flags & FENCE_OUT != 0 {
        request.fence_out = client.device.sync_file(number)?.into_raw_fd();
    }
    Ok(())
}

fn check_header(request: &uapi::Execbuffer) -> Answer {
    ensure(request.object_count != 0 && request.flags & (ILLEGAL_FLAGS | GEN7_ONLY) == 0, EINVAL)?;
    ensure(request.dr1 == 0 && matches!(request.dr4, 0 | u32::MAX), EINVAL)?;
    ensure((request.batch_start | request.batch_length).is_multiple_of(8), EINVAL)?;
    ensure(request.flags & FENCE_ARRAY != 0 || request.fence_count == 0 && request.fences == 0, EINVAL)?;
    ensure(request.flags & (FENCE_ARRAY | USE_EXTENSIONS) != FENCE_ARRAY | USE_EXTENSIONS, EINVAL)?;
    ensure(request.flags & (FENCE_IN | FENCE_SUBMIT) != FENCE_IN | FENCE_SUBMIT, EINVAL)?;
    ensure(request.flags & SECURE == 0, ENODEV)
}

/// Checks the fences to wait for, and returns the sync objects to signal. Batches run in order, so every fence that
/// exists will have signalled when this batch starts.
fn fences(client: &Client, request: &uapi::Execbuffer, user: UserPointer) -> Answer<Vec<Arc<SyncObject>>> {
    const WAIT: u32 = 1;
    const SIGNAL: u32 = 2;
    if request.flags & (FENCE_IN | FENCE_SUBMIT) != 0 {
        ensure(matches!(lock(&client.device.0.descriptors).find(request.fence_in), Some(Referent::Fence(_))), EINVAL)?;
    }
    let mut signalled = Vec::new();
    for uapi::Handle { handle, value: flags } in user.at(request.fences).read_array(request.fence_count)? {
        ensure(flags & !(WAIT | SIGNAL) == 0, EINVAL)?;
        let object = client.file().sync_objects.get(handle)?;
        ensure(flags & WAIT == 0 || object.fence().is_some(), EINVAL)?;
        signalled.extend((flags & SIGNAL != 0).then_some(object));
    }
    Ok(signalled)
}

fn entries(client: &Client, request: &uapi::Execbuffer, user: UserPointer) -> Answer<Vec<Entry>> {
    // Linux allows relocations only on the platforms up to Tiger Lake.
    let relocates = client.config().model.name != "adl";
    let mut seen = HashSet::new();
    let entry = |listed: uapi::ExecObject| {
        let object = client.object(listed.handle)?;
        ensure(seen.insert(object.id) && (relocates || listed.relocation_count == 0), EINVAL)?;
        Entry::new(listed, object)
    };
    user.at(request.objects).read_array(request.object_count)?.into_iter().map(entry).collect()
}
