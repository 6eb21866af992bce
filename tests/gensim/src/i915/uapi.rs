//! The structures of Linux's `drm.h` and `i915_drm.h`, with their padding spelled out.

use crate::bits::Bits;

pub const DRM: u32 = b'd' as u32;
pub const DRIVER_BASE: u32 = 0x40;

/// The parts of an ioctl number.
#[derive(Clone, Copy)]
pub struct Request {
    pub number: u32,
    pub kind: u32,
    pub size: usize,
    pub copies_in: bool,
    pub copies_out: bool,
}

impl Request {
    pub fn new(request: u64) -> Self {
        Request {
            number: request.bits(7, 0),
            kind: request.bits(15, 8),
            size: request.bits(29, 16) as usize,
            copies_in: request.bit(30),
            copies_out: request.bit(31),
        }
    }
}

/// A type that can be copied to and from the caller as bytes.
///
/// # Safety
/// It must have no padding, and any bytes must make a valid value.
pub unsafe trait Plain: Copy + Default {
    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the trait promises that all the bytes are initialized, and that any bytes will do.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::from_mut(self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: an integer.
unsafe impl Plain for u32 {}
// SAFETY: an integer.
unsafe impl Plain for u64 {}

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $ty:ty),* })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Default)]
        pub struct $name { $(pub $field: $ty),* }

        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$ty>())*, "it has hidden padding");
        // SAFETY: the fields are integers, and the assertion above rules out padding.
        unsafe impl Plain for $name {}
    )*};
}

structures! {
    /// `drm_version`.
    Version { numbers: [i32; 3], pad: u32, strings: [[u64; 2]; 3] }
    /// `drm_gem_close`, and the others that hold a handle and one more dword.
    Handle { handle: u32, value: u32 }
    /// `drm_get_cap`.
    Capability { capability: u64, value: u64 }
    /// `drm_prime_handle`.
    Prime { handle: u32, flags: u32, descriptor: i32 }
    /// `drm_syncobj_handle`.
    SyncHandle { handle: u32, flags: u32, descriptor: i32, pad: u32 }
    /// `drm_syncobj_wait`.
    SyncWait { handles: u64, deadline_ns: i64, count: u32, flags: u32, first_signaled: u32, pad: u32 }
    /// `drm_syncobj_array`.
    SyncArray { handles: u64, count: u32, pad: u32 }
    /// `drm_i915_getparam`.
    GetParameter { parameter: u32, pad: u32, value: u64 }
    /// `drm_i915_gem_create_ext`, which starts as `drm_i915_gem_create`.
    Create { size: u64, handle: u32, flags: u32, extensions: u64 }
    /// `i915_user_extension`.
    Extension { next: u64, name: u32, reserved: [u32; 5] }
    /// The rest of `drm_i915_gem_create_ext_memory_regions`.
    CreateRegions { pad: u32, count: u32, regions: u64 }
    /// `drm_i915_gem_pread` and `drm_i915_gem_pwrite`.
    Transfer { handle: u32, pad: u32, offset: u64, size: u64, data: u64 }
    /// `drm_i915_gem_mmap`.
    LegacyMap { handle: u32, pad: u32, offset: u64, size: u64, address: u64, flags: u64 }
    /// `drm_i915_gem_mmap_offset`, which starts as `drm_i915_gem_mmap_gtt`.
    MapOffset { handle: u32, pad: u32, offset: u64, flags: u64, extensions: u64 }
    /// `drm_i915_gem_set_domain`.
    SetDomain { handle: u32, read: u32, write: u32 }
    /// `drm_i915_gem_set_tiling`.
    SetTiling { handle: u32, mode: u32, stride: u32, swizzle: u32 }
    /// `drm_i915_gem_get_tiling`.
    GetTiling { handle: u32, mode: u32, swizzles: [u32; 2] }
    /// `drm_i915_gem_get_aperture`.
    Aperture { size: u64, available: u64 }
    /// `drm_i915_gem_madvise`.
    Advise { handle: u32, advice: u32, retained: u32 }
    /// `drm_i915_gem_wait`.
    Wait { handle: u32, flags: u32, timeout_ns: i64 }
    /// `drm_i915_gem_userptr`.
    UserMemory { address: u64, size: u64, flags: u32, handle: u32 }
    /// `drm_i915_gem_relocation_entry`.
    Relocation { target: u32, delta: i32, offset: u64, presumed: u64, read_domains: u32, write_domain: u32 }
    /// `drm_i915_gem_exec_object2`.
    ExecObject {
        handle: u32, relocation_count: u32, relocations: u64, alignment: u64,
        offset: u64, flags: u64, pad_to_size: u64, reserved: u64
    }
    /// `drm_i915_gem_execbuffer2`.
    Execbuffer {
        objects: u64, object_count: u32, batch_start: u32, batch_length: u32, dr1: u32, dr4: u32,
        fence_count: u32, fences: u64, flags: u64, context: u64, fence_in: i32, fence_out: i32
    }
    /// `drm_i915_gem_context_create_ext`, which starts as `drm_i915_gem_context_create`.
    CreateContext { context: u32, flags: u32, extensions: u64 }
    /// `drm_i915_gem_context_param`.
    ContextParameter { context: u32, size: u32, parameter: u64, value: u64 }
    /// `drm_i915_gem_context_param_sseu`.
    Sseu { engine: u32, flags: u32, slices: u64, subslices: u64, eus: [u16; 2], reserved: u32 }
    /// `drm_i915_gem_vm_control`.
    AddressSpace { extensions: u64, flags: u32, id: u32 }
    /// `drm_i915_reg_read`.
    ReadRegister { offset: u64, value: u64 }
    /// `drm_i915_reset_stats`.
    ResetStats { context: u32, flags: u32, resets: u32, guilty: u32, innocent: u32, pad: u32 }
    /// `drm_i915_query`.
    Query { count: u32, flags: u32, items: u64 }
    /// `drm_i915_query_item`.
    QueryItem { id: u64, length: i32, flags: u32, data: u64 }
}
