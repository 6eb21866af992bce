//! The requests that make, fill, map, share and wait for objects.

use std::ffi::c_void;
use std::os::fd::IntoRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::descriptors::Referent;
use super::object::{Object, PAGE};
use super::user::UserPointer;
use super::{Answer, Client, Device, EINVAL, ENODEV, Errno, ensure, lock, uapi};
use crate::config::FaultKind;
use crate::surface::Tiling;

const ENXIO: Errno = Errno(libc::ENXIO);
const UNCACHED: u32 = 0;
const CACHED: u32 = 1;
const TILINGS: [Tiling; 3] = [Tiling::Linear, Tiling::X, Tiling::Y];
/// An offset for `mmap` is an object's id above this bit, and this bit for a mapping through the aperture.
const APERTURE_BIT: u32 = 32;

fn admit(client: &Client, size: u64) -> Answer {
    ensure(size / PAGE <= i32::MAX as u64, Errno(libc::E2BIG))?;
    ensure(!client.device.inject(FaultKind::NoMemory), Errno(libc::ENOMEM))
}

pub fn create(client: &Client, create: &mut uapi::Create, user: UserPointer) -> Answer {
    const MEMORY_REGIONS: u32 = 0;
    const PROTECTED_CONTENT: u32 = 1;
    const SYSTEM_MEMORY: u32 = 0;
    user.at(create.extensions).each_extension(|name, body| match name {
        MEMORY_REGIONS => {
            let list: uapi::CreateRegions = body.read()?;
            ensure(list.pad == 0 && list.count == 1 && user.at(list.regions).read::<u32>()? == SYSTEM_MEMORY, EINVAL)
        }
        PROTECTED_CONTENT => Err(ENODEV),
        _ => Err(EINVAL),
    })?;
    create.size = create.size.checked_next_multiple_of(PAGE).filter(|&size| size != 0).ok_or(EINVAL)?;
    admit(client, create.size)?;
    let caching = if client.config().model.low_power { UNCACHED } else { CACHED };
    create.handle = client.file().objects.insert(Arc::new(Object::allocate(create.size, caching)?));
    Ok(())
}

pub fn user_pointer(client: &Client, memory: &mut uapi::UserMemory, user: UserPointer) -> Answer {
    const READ_ONLY: u32 = 1 << 0;
    const PROBE: u32 = 1 << 1;
    const UNSYNCHRONIZED: u32 = 1 << 31;
    ensure(memory.flags & !(READ_ONLY | PROBE | UNSYNCHRONIZED) == 0, EINVAL)?;
    ensure(memory.size != 0 && (memory.address | memory.size).is_multiple_of(PAGE), EINVAL)?;
    ensure(memory.address.checked_add(memory.size).is_some_and(|end| end >> 56 == 0), Errno(libc::EFAULT))?;
    ensure(memory.flags & UNSYNCHRONIZED == 0, ENODEV)?;
    // Linux turns read-only pages off on Gen11 and Gen12, where they are faulty.
    ensure(memory.flags & READ_ONLY == 0 || client.config().model.generation < 11, ENODEV)?;
    admit(client, memory.size)?;
    let object = Object::wrap(user.at(memory.address), memory.size, memory.flags & READ_ONLY == 0, CACHED);
    if memory.flags & PROBE != 0 {
        Object::wrap(user.at(memory.address), memory.size, false, CACHED).check_pages()?;
    }
    memory.handle = client.file().objects.insert(Arc::new(object));
    Ok(())
}

pub fn close(client: &Client, close: &mut uapi::Handle, _: UserPointer) -> Answer {
    client.file().objects.remove(close.handle).map(drop).map_err(|_| EINVAL)
}

fn wait_until_idle(client: &Client, object: &Object, for_writing: bool) -> Answer {
    client.interruptible()?;
    client.device.wait_for_object(object, for_writing, None);
    Ok(())
}

fn transfer(client: &Client, transfer: &uapi::Transfer, user: UserPointer, to_caller: bool) -> Answer {
    // Linux keeps these two calls only for the platforms up to Tiger Lake.
    ensure(client.config().model.name != "adl", Errno(libc::EOPNOTSUPP))?;
    if transfer.size == 0 {
        return Ok(());
    }
    let object = client.object(transfer.handle)?;
    wait_until_idle(client, &object, !to_caller)?;
    object.transfer(transfer.offset, transfer.size, user.at(transfer.data), to_caller)
}

pub fn read(client: &Client, request: &mut uapi::Transfer, user: UserPointer) -> Answer {
    transfer(client, request, user, true)
}

pub fn write(client: &Client, request: &mut uapi::Transfer, user: UserPointer) -> Answer {
    transfer(client, request, user, false)
}

pub fn legacy_map(client: &Client, map: &mut uapi::LegacyMap, _: UserPointer) -> Answer {
    const WRITE_COMBINING: u64 = 1;
    ensure(map.flags & !WRITE_COMBINING == 0, EINVAL)?;
    let object = client.object(map.handle)?;
    ensure(!object.is_user_memory(), ENXIO)?;
    map.address = object.map(map.offset, map.size as usize)?.expose_provenance() as u64;
    Ok(())
}

pub fn map_offset(client: &Client, map: &mut uapi::MapOffset, _: UserPointer) -> Answer {
    const APERTURE: u64 = 0;
    const DISCRETE_ONLY: u64 = 4;
    ensure(map.extensions == 0 && map.flags <= DISCRETE_ONLY, EINVAL)?;
    let object = client.object(map.handle)?;
    ensure(map.flags != DISCRETE_ONLY && !object.is_user_memory(), ENODEV)?;
    object.state().mappable = true;
    map.offset = (object.id << 1 | u64::from(map.flags == APERTURE)) << APERTURE_BIT;
    Ok(())
}

pub fn map(client: &Client, offset: u64, length: usize) -> Answer<*mut c_void> {
    ensure(offset.trailing_zeros() >= APERTURE_BIT, EINVAL)?;
    let handle = client.file().objects.find(|object| object.id == offset >> (APERTURE_BIT + 1));
    let object = client.object(handle.ok_or(EINVAL)?)?;
    ensure(object.state().mappable, EINVAL)?;
    if offset >> APERTURE_BIT & 1 != 0 { object.map_through_aperture(length) } else { object.map(0, length) }
}

pub fn set_domain(client: &Client, domains: &mut uapi::SetDomain, _: UserPointer) -> Answer {
    const GPU_DOMAINS: u32 = 0x3e;
    const APERTURE: u32 = 0x40;
    ensure((domains.read | domains.write) & GPU_DOMAINS == 0, EINVAL)?;
    ensure(domains.write == 0 || domains.write == domains.read, EINVAL)?;
    if domains.read == 0 {
        return Ok(());
    }
    let object = client.object(domains.handle)?;
    wait_until_idle(client, &object, domains.write != 0)?;
    if domains.read == APERTURE {
        object.enter_aperture()
    } else {
        object.leave_aperture()
    }
    object.check_pages()
}

pub fn finish(client: &Client, finish: &mut uapi::Handle, _: UserPointer) -> Answer {
    client.object(finish.handle).map(drop)
}

fn swizzle_mode(tiling: Tiling, swizzles: bool) -> u32 {
    const BIT_9: u32 = 1;
    const BITS_9_AND_10: u32 = 2;
    match tiling {
        Tiling::X if swizzles => BITS_9_AND_10,
        Tiling::Y if swizzles => BIT_9,
        _ => 0,
    }
}

pub fn set_tiling(client: &Client, request: &mut uapi::SetTiling, _: UserPointer) -> Answer {
    const LARGEST_STRIDE: u32 = 256 * 1024;
    let object = client.object(request.handle)?;
    ensure(!object.is_user_memory(), ENXIO)?;
    let tiling = *TILINGS.get(request.mode as usize).ok_or(EINVAL)?;
    if tiling == Tiling::Linear {
        request.stride = 0;
    } else {
        let whole_tiles = u64::from(request.stride).is_multiple_of(tiling.width());
        ensure(whole_tiles && (1..=LARGEST_STRIDE).contains(&request.stride), EINVAL)?;
    }
    object.leave_aperture();
    let mut state = object.state();
    (state.tiling, state.stride, state.swizzles) = (tiling, request.stride, client.config().model.swizzles_tiles());
    request.swizzle = swizzle_mode(tiling, state.swizzles);
    Ok(())
}

pub fn get_tiling(client: &Client, request: &mut uapi::GetTiling, _: UserPointer) -> Answer {
    let tiling = client.object(request.handle)?.state().tiling;
    request.mode = TILINGS.iter().position(|&known| known == tiling).unwrap_or(0) as u32;
    request.swizzles = [swizzle_mode(tiling, client.config().model.swizzles_tiles()); 2];
    Ok(())
}

pub fn set_caching(client: &Client, request: &mut uapi::Handle, _: UserPointer) -> Answer {
    const DISPLAY: u32 = 2;
    ensure(request.value <= DISPLAY, EINVAL)?;
    let object = client.object(request.handle)?;
    ensure(!object.is_user_memory() || request.value == CACHED, ENXIO)?;
    object.state().caching = if request.value == CACHED { CACHED } else { UNCACHED };
    Ok(())
}

pub fn get_caching(client: &Client, request: &mut uapi::Handle, _: UserPointer) -> Answer {
    request.value = client.object(request.handle)?.state().caching;
    Ok(())
}

/// Memory never runs short here, so an object that is not needed is still never discarded.
pub fn advise(client: &Client, advise: &mut uapi::Advise, _: UserPointer) -> Answer {
    ensure(advise.advice <= 1, EINVAL)?;
    advise.retained = 1;
    client.object(advise.handle).map(drop)
}

pub fn busy(client: &Client, busy: &mut uapi::Handle, _: UserPointer) -> Answer {
    const RENDER_READS: u32 = 1 << 16;
    const RENDER_WRITES: u32 = 1;
    let object = client.object(busy.handle)?;
    let in_use = |for_writing| u32::from(!client.device.wait_for_object(&object, for_writing, Some(Instant::now())));
    busy.value = in_use(true) * RENDER_READS + in_use(false) * RENDER_WRITES;
    Ok(())
}

pub fn throttle(client: &Client, _: &mut u32, _: UserPointer) -> Answer {
    client.interruptible()
}

pub fn wait(client: &Client, wait: &mut uapi::Wait, _: UserPointer) -> Answer {
    ensure(wait.flags == 0, EINVAL)?;
    let object = client.object(wait.handle)?;
    client.interruptible()?;
    let timeout = u64::try_from(wait.timeout_ns).ok().map(Duration::from_nanos);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let idle = client.device.wait_for_object(&object, true, deadline);
    if let Some(deadline) = deadline {
        wait.timeout_ns = deadline.saturating_duration_since(Instant::now()).as_nanos() as i64;
    }
    ensure(idle, Errno(libc::ETIME))
}

pub fn export(client: &Client, prime: &mut uapi::Prime, _: UserPointer) -> Answer {
    ensure(prime.flags as i32 & !(libc::O_CLOEXEC | libc::O_RDWR) == 0, EINVAL)?;
    let object = client.object(prime.handle)?;
    ensure(!object.is_user_memory(), EINVAL)?;
    let close_on_exec = prime.flags as i32 & libc::O_CLOEXEC != 0;
    prime.descriptor =
        lock(&client.device.0.descriptors).create(Referent::Buffer(object), close_on_exec)?.into_raw_fd();
    Ok(())
}

/// A file has one handle for an object, however often it imports it.
pub fn import(client: &Client, prime: &mut uapi::Prime, _: UserPointer) -> Answer {
    let Some(Referent::Buffer(object)) = lock(&client.device.0.descriptors).find(prime.descriptor) else {
        // SAFETY: this only asks whether the descriptor is open.
        let open = unsafe { libc::fcntl(prime.descriptor, libc::F_GETFD) } >= 0;
        return Err(if open { EINVAL } else { Errno(libc::EBADF) });
    };
    let objects = &mut client.file().objects;
    prime.handle = objects.find(|known| known.id == object.id).unwrap_or_else(|| objects.insert(object));
    Ok(())
}

/// `DMA_BUF_IOCTL_SYNC`, which brackets the CPU's use of a mapped dma-buf.
pub fn dma_buf_ioctl(device: &Device, object: &Object, request: u64, argument: UserPointer) -> Answer {
    const SYNC: u32 = 0x4008_6200;
    const READ: u64 = 1;
    const WRITE: u64 = 2;
    const END: u64 = 4;
    ensure(request as u32 == SYNC, Errno(libc::ENOTTY))?;
    let flags: u64 = argument.read()?;
    ensure(flags & !(READ | WRITE | END) == 0 && flags & (READ | WRITE) != 0, EINVAL)?;
    if flags & END == 0 {
        device.wait_for_object(object, flags & WRITE != 0, None);
    }
    Ok(())
}
