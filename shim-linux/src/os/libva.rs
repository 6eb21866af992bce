//! The few calls into libva that sharing its surfaces takes. An application that has a display has loaded it.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    os::fd::{FromRawFd, OwnedFd},
};

type Handle = *mut c_void;

/// The structures of `va.h` and `va_drmcommon.h`.
mod uapi {
    #[repr(C)]
    #[derive(Default)]
    pub struct Attribute {
        pub kind: i32,
        pub limits: [i32; 2],
        pub value: u32,
        pub flags: u32,
        pub reserved: [u32; 4],
    }

    #[repr(C)]
    #[derive(Default)]
    pub struct Object {
        pub descriptor: i32,
        pub size: u32,
        pub modifier: u64,
    }

    #[repr(C)]
    #[derive(Default)]
    pub struct Layer {
        pub format: u32,
        pub plane_count: u32,
        pub objects: [u32; 4],
        pub offsets: [u32; 4],
        pub pitches: [u32; 4],
    }

    #[repr(C)]
    #[derive(Default)]
    pub struct Surface {
        pub fourcc: [u8; 4],
        pub size: [u32; 2],
        pub object_count: u32,
        pub objects: [Object; 4],
        pub layer_count: u32,
        pub layers: [Layer; 4],
    }
}

/// Where a plane of a surface is.
pub struct Plane {
    /// An index into [`Surface::objects`].
    pub object: usize,
    pub offset: usize,
    pub pitch: usize,
}

pub struct Surface {
    pub fourcc: [u8; 4],
    pub size: [usize; 2],
    /// Each dma-buf, with its DRM format modifier if the VA driver knows it.
    pub objects: Vec<(OwnedFd, Option<u64>)>,
    pub planes: Vec<Plane>,
}

/// An initialised `VADisplay`, and the functions of the library that it came from.
#[derive(Clone, Copy)]
pub struct Display {
    handle: Handle,
    get_attributes: unsafe extern "C" fn(Handle, *mut uapi::Attribute, c_int) -> c_int,
    export_surface: unsafe extern "C" fn(Handle, u32, u32, u32, *mut uapi::Surface) -> c_int,
    sync_surface: unsafe extern "C" fn(Handle, u32) -> c_int,
}

// SAFETY: libva's calls may be made on any thread.
unsafe impl Send for Display {}
// SAFETY: as for `Send`.
unsafe impl Sync for Display {}

/// # Safety
/// `Function` is the pointer type of that symbol.
unsafe fn function<Function>(name: &CStr) -> Result<Function, String> {
    // SAFETY: the names are C strings. Only a library that is loaded already is opened, and the application keeps it.
    unsafe {
        let library = libc::dlopen(c"libva.so.2".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        // An application may have linked it statically, and then the null handle searches the whole process.
        let address = libc::dlsym(library, name.as_ptr());
        if !library.is_null() {
            libc::dlclose(library);
        }
        let missing = || format!("the process has no libva with {}", name.to_string_lossy());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address)).ok_or_else(missing)
    }
}

impl Display {
    /// # Safety
    /// `handle` is null or a display, which outlives the result.
    pub unsafe fn new(handle: Handle) -> Result<Self, String> {
        // SAFETY: the types are those of `va.h`, and the caller vouches for the handle.
        unsafe {
            let is_valid: unsafe extern "C" fn(Handle) -> c_int = function(c"vaDisplayIsValid")?;
            let vendor: unsafe extern "C" fn(Handle) -> *const c_char = function(c"vaQueryVendorString")?;
            if is_valid(handle) == 0 || vendor(handle).is_null() {
                return Err("the VA-API display is null, or has not been initialised".into());
            }
            Ok(Self {
                handle,
                get_attributes: function(c"vaGetDisplayAttributes")?,
                export_surface: function(c"vaExportSurfaceHandle")?,
                sync_surface: function(c"vaSyncSurface")?,
            })
        }
    }

    /// The PCI vendor and device of its GPU, if the VA driver tells.
    pub fn pci_id(self) -> Option<[u32; 2]> {
        const PCI_ID: i32 = 21;
        const NOT_SUPPORTED: u32 = 1 << 31;
        let mut attribute = uapi::Attribute { kind: PCI_ID, ..Default::default() };
        // SAFETY: the list has one attribute.
        let status = unsafe { (self.get_attributes)(self.handle, &raw mut attribute, 1) };
        let id = attribute.value;
        (status == 0 && id != 0 && id != NOT_SUPPORTED).then_some([id >> 16, id & 0xffff])
    }

    pub fn export(self, id: u32) -> Result<Surface, String> {
        const DRM_PRIME_2: u32 = 0x4000_0000;
        const READ_WRITE_IN_SEPARATE_LAYERS: u32 = 3 | 4;
        const UNKNOWN_MODIFIER: u64 = (1 << 56) - 1;
        let mut raw = uapi::Surface::default();
        // SAFETY: the descriptor is the one for this type of memory.
        let status =
            unsafe { (self.export_surface)(self.handle, id, DRM_PRIME_2, READ_WRITE_IN_SEPARATE_LAYERS, &raw mut raw) };
        if status != 0 {
            return Err(format!("the VA driver does not export surface {id} (VA status {status})"));
        }
        let object = |object: &uapi::Object| {
            // SAFETY: the descriptors are new, and ours to close.
            let dma_buf = unsafe { OwnedFd::from_raw_fd(object.descriptor) };
            (dma_buf, Some(object.modifier).filter(|&modifier| modifier != UNKNOWN_MODIFIER))
        };
        let objects = Vec::from_iter(raw.objects.iter().take(raw.object_count as usize).map(object));
        let plane = |layer: &uapi::Layer| {
            let [object, offset, pitch] = [layer.objects, layer.offsets, layer.pitches].map(|all| all[0] as usize);
            Plane { object, offset, pitch }
        };
        let planes = raw.layers.iter().take(raw.layer_count as usize).map(plane);
        let planes = planes.take_while(|plane| plane.object < objects.len()).collect();
        Ok(Surface { fourcc: raw.fourcc, size: raw.size.map(|side| side as usize), objects, planes })
    }

    /// Waits for the work that VA-API has been given for a surface. A frame that did not decode is no error here.
    pub fn wait_for(self, id: u32) {
        // SAFETY: the call holds no address but the display's.
        unsafe { (self.sync_surface)(self.handle, id) };
    }
}
