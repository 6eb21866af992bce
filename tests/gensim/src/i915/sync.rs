//! Sync objects. Batches complete in order, so a fence is the number of a batch, and 0 is one that has signalled.

use std::os::fd::IntoRawFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::descriptors::Referent;
use super::user::UserPointer;
use super::{Answer, Client, Device, EINVAL, Errno, ensure, lock, uapi};

const SIGNALLED: u64 = 0;
/// On export and import: use a sync file for the current fence, not a descriptor for the object.
const SYNC_FILE: u32 = 1;

#[derive(Default)]
pub struct SyncObject(Mutex<Option<u64>>);

impl SyncObject {
    pub fn fence(&self) -> Option<u64> {
        *lock(&self.0)
    }

    pub fn replace(&self, device: &Device, fence: Option<u64>) {
        *lock(&self.0) = fence;
        device.wake_waiters();
    }
}

pub fn create(client: &Client, create: &mut uapi::Handle, _: UserPointer) -> Answer {
    ensure(create.value <= 1, EINVAL)?;
    let fence = (create.value == 1).then_some(SIGNALLED);
    create.handle = client.file().sync_objects.insert(Arc::new(SyncObject(Mutex::new(fence))));
    Ok(())
}

pub fn destroy(client: &Client, destroy: &mut uapi::Handle, _: UserPointer) -> Answer {
    ensure(destroy.value == 0, EINVAL)?;
    client.file().sync_objects.remove(destroy.handle).map(drop).map_err(|_| EINVAL)
}

pub fn export(client: &Client, request: &mut uapi::SyncHandle, _: UserPointer) -> Answer {
    ensure(request.pad == 0 && request.flags <= SYNC_FILE, EINVAL)?;
    let object = client.file().sync_objects.get(request.handle);
    let descriptor = if request.flags == SYNC_FILE {
        client.device.sync_file(object?.fence().ok_or(EINVAL)?)?
    } else {
        lock(&client.device.0.descriptors).create(Referent::SyncObject(object.map_err(|_| EINVAL)?), true)?
    };
    request.descriptor = descriptor.into_raw_fd();
    Ok(())
}

pub fn import(client: &Client, request: &mut uapi::SyncHandle, _: UserPointer) -> Answer {
    ensure(request.pad == 0, EINVAL)?;
    let referent = lock(&client.device.0.descriptors).find(request.descriptor);
    match (request.flags, referent) {
        (0, Some(Referent::SyncObject(object))) => request.handle = client.file().sync_objects.insert(object),
        (SYNC_FILE, Some(Referent::Fence(fence))) => {
            let object = client.file().sync_objects.get(request.handle)?;
            object.replace(&client.device, Some(fence));
        }
        _ => return Err(EINVAL),
    }
    Ok(())
}

fn look_up(client: &Client, handles: UserPointer, count: u32) -> Answer<Vec<Arc<SyncObject>>> {
    ensure(count != 0, EINVAL)?;
    handles.read_array(count)?.into_iter().map(|handle| client.file().sync_objects.get(handle)).collect()
}

fn replace_all(client: &Client, array: &uapi::SyncArray, user: UserPointer, fence: Option<u64>) -> Answer {
    ensure(array.pad == 0, EINVAL)?;
    look_up(client, user.at(array.handles), array.count)?
        .iter()
        .for_each(|object| object.replace(&client.device, fence));
    Ok(())
}

pub fn reset(client: &Client, array: &mut uapi::SyncArray, user: UserPointer) -> Answer {
    replace_all(client, array, user, None)
}

pub fn signal(client: &Client, array: &mut uapi::SyncArray, user: UserPointer) -> Answer {
    replace_all(client, array, user, Some(SIGNALLED))
}

pub fn wait(client: &Client, wait: &mut uapi::SyncWait, user: UserPointer) -> Answer {
    const ALL: u32 = 1;
    const FOR_SUBMIT: u32 = 2;
    ensure(wait.flags & !(ALL | FOR_SUBMIT) == 0, EINVAL)?;
    let objects = look_up(client, user.at(wait.handles), wait.count)?;
    let mut fences: Vec<Option<u64>> = objects.iter().map(|object| object.fence()).collect();
    ensure(wait.flags & FOR_SUBMIT != 0 || fences.iter().all(Option::is_some), EINVAL)?;
    client.interruptible()?;
    let done = client.device.wait_until(instant(wait.deadline_ns), |completed| {
        for (fence, object) in fences.iter_mut().zip(&objects) {
            *fence = fence.or_else(|| object.fence());
        }
        let signalled = |fence: &Option<u64>| fence.is_some_and(|fence| fence <= completed);
        let Some(first) = fences.iter().position(signalled) else { return false };
        wait.first_signaled = first as u32;
        wait.flags & ALL == 0 || fences.iter().all(signalled)
    });
    ensure(done, Errno(libc::ETIME))
}

/// The moment at which `CLOCK_MONOTONIC` reads `nanoseconds`, or now if that has passed.
fn instant(nanoseconds: i64) -> Option<Instant> {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    let elapsed = Duration::new(now.tv_sec as u64, now.tv_nsec as u32);
    Instant::now().checked_add(Duration::from_nanos(nanoseconds.max(0) as u64).saturating_sub(elapsed))
}
