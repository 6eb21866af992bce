//! The part of the CUDA driver API that the device uses, loaded from `libcuda.so.1` at run time.

use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr,
};

use opencl_sys::{CL_DEVICE_NOT_FOUND, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};

use crate::error::{Error, Result, fail};

/// A context, stream, event, module or function, or an address: all are 64 bits that only CUDA looks into.
pub type Handle = u64;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_WITH_TIMING: c_uint = 0;
pub const EVENT_WITHOUT_TIMING: c_uint = 2;
/// Pinned memory that counts as such for every GPU.
pub const HOST_ALLOC_PORTABLE: c_uint = 1;
/// Pinned memory that kernels can use.
pub const HOST_ALLOC_MAPPED: c_uint = 2;
pub const POINTER_MEMORY_TYPE: c_int = 2;
pub const MEMORY_HOST: c_uint = 1;
pub const MEMORY_DEVICE: c_uint = 2;
pub const JIT_ERROR_LOG: c_int = 5;
pub const JIT_ERROR_LOG_SIZE: c_int = 6;
const ERROR_OUT_OF_MEMORY: c_int = 2;
const ERROR_NOT_SUPPORTED: c_int = 801;

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum DeviceAttribute {
    WarpSize = 10,
    RegistersPerBlock = 12,
    ClockKilohertz = 13,
    CopiesBesideKernels = 15,
    Multiprocessors = 16,
    HasKernelTimeout = 17,
    IsIntegrated = 18,
    HasErrorCorrection = 32,
    PciBus = 33,
    PciDevice = 34,
    CacheSize = 38,
    ResidentThreads = 39,
    CopyEngines = 40,
    PciDomain = 50,
    MajorVersion = 75,
    MinorVersion = 76,
    MostSharedMemory = 97,
    ResidentBlocks = 106,
}

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum FunctionAttribute {
    MostThreads = 0,
    PrivateSize = 3,
    MostDynamicSharedMemory = 8,
}

/// The source or the destination in a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Default)]
pub struct BoxSide {
    pub origin: [usize; 3],
    pub level: usize,
    pub memory_type: c_uint,
    pub host: Handle,
    pub device: Handle,
    pub array: Handle,
    pub reserved: Handle,
    pub row_pitch: usize,
    pub rows_per_slice: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct BoxCopy {
    pub from: BoxSide,
    pub to: BoxSide,
    pub extent: [usize; 3],
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared_memory: c_uint,
    pub parameters: *const *const u8,
    pub extra: *const c_void,
}

/// `CUDA_RESOURCE_DESC`, for linear memory: a row, whose size is in bytes, or a plane.
#[repr(C)]
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Resource {
    pub kind: c_uint,
    pub address: Handle,
    pub format: c_uint,
    pub channels: c_uint,
    pub size: [u64; 2],
    pub row_pitch: u64,
    pub zeros: [u64; 12],
}

/// `CUDA_TEXTURE_DESC`, for unnormalised coordinates and no mipmaps.
#[repr(C)]
#[derive(Default)]
pub struct Sampling {
    pub addressing: [c_uint; 3],
    pub filter: c_uint,
    pub flags: c_uint,
    pub zeros: [u32; 21],
}

/// Declares the functions. Each becomes a method that turns its status into a [`Result`]. Of two symbols, the second is
/// for drivers that lack the first. A driver may lack an `#[optional]` function, whose method then fails.
macro_rules! functions {
    ($($(#[$optional:ident])? $method:ident = $symbol:ident $(| $older:ident)? ($($argument:ident: $type:ty),*);)*) => {
        pub struct Api {
            describe_error: unsafe extern "C" fn(c_int, &mut *const c_char) -> c_int,
            $($method: Option<unsafe extern "C" fn($($type),*) -> c_int>,)*
        }

        impl Api {
            /// # Safety
            /// `library` is a handle of the CUDA driver that is never closed.
            unsafe fn resolve(library: *mut c_void) -> Result<Self> {
                // SAFETY: each field has the type that CUDA declares its symbol with.
                unsafe {
                    Ok(Self {
                        describe_error: symbol(library, "cuGetErrorString\0")?,
                        $($method: symbol(library, concat!(stringify!($symbol), "\0"))
                            $(.or_else(|_| symbol(library, concat!(stringify!($older), "\0"))))?
                            .map(Some)$(.or_else($optional))??,)*
                    })
                }
            }

            $(
                /// # Safety
                /// As CUDA documents for this function.
                #[allow(clippy::too_many_arguments, reason = "CUDA sets the signature")]
                pub unsafe fn $method(&self, $($argument: $type),*) -> Result<()> {
                    // SAFETY: the caller's terms.
                    let status = self.$method.map(|function| unsafe { function($($argument),*) });
                    self.check(stringify!($symbol), status.unwrap_or(ERROR_NOT_SUPPORTED))
                }
            )*
        }
    };
}

functions! {
    initialise = cuInit(flags: c_uint);
    count_devices = cuDeviceGetCount(count: &mut c_int);
    device = cuDeviceGet(device: &mut c_int, ordinal: c_int);
    device_name = cuDeviceGetName(name: *mut u8, size: c_int, device: c_int);
    // Only the first tells the MIG instances of one GPU apart.
    device_uuid = cuDeviceGetUuid_v2 | cuDeviceGetUuid(uuid: &mut [u8; 16], device: c_int);
    device_memory = cuDeviceTotalMem_v2(bytes: &mut usize, device: c_int);
    device_attribute = cuDeviceGetAttribute(value: &mut c_int, attribute: DeviceAttribute, device: c_int);
    retain_context = cuDevicePrimaryCtxRetain(context: &mut Handle, device: c_int);
    push_context = cuCtxPushCurrent_v2(context: Handle);
    pop_context = cuCtxPopCurrent_v2(context: &mut Handle);

    allocate = cuMemAlloc_v2(address: &mut Handle, size: usize);
    free = cuMemFree_v2(address: Handle);
    allocate_pinned = cuMemHostAlloc(address: &mut Handle, size: usize, flags: c_uint);
    free_pinned = cuMemFreeHost(address: Handle);
    pointer_attributes = cuPointerGetAttributes(count: c_uint, names: &c_int, values: &*mut c_uint, address: Handle);
    copy_to_device = cuMemcpyHtoDAsync_v2(to: Handle, from: Handle, size: usize, stream: Handle);
    copy_to_host = cuMemcpyDtoHAsync_v2(to: Handle, from: Handle, size: usize, stream: Handle);
    copy_on_device = cuMemcpyDtoDAsync_v2(to: Handle, from: Handle, size: usize, stream: Handle);
    copy_box = cuMemcpy3DAsync_v2(copy: &BoxCopy, stream: Handle);
    fill_bytes = cuMemsetD8Async(to: Handle, value: u8, count: usize, stream: Handle);
    fill_words = cuMemsetD32Async(to: Handle, value: u32, count: usize, stream: Handle);

    create_texture = cuTexObjectCreate(texture: &mut Handle, resource: &Resource, sampling: &Sampling,
        view: *const c_void);
    destroy_texture = cuTexObjectDestroy(texture: Handle);

    // The second takes no priority, and C lets it be given one.
    create_stream = cuStreamCreateWithPriority | cuStreamCreate(stream: &mut Handle, flags: c_uint, priority: c_int);
    destroy_stream = cuStreamDestroy_v2(stream: Handle);
    wait_for_stream = cuStreamSynchronize(stream: Handle);
    create_event = cuEventCreate(event: &mut Handle, flags: c_uint);
    destroy_event = cuEventDestroy_v2(event: Handle);
    record_event = cuEventRecord(event: Handle, stream: Handle);
    wait_for_event = cuEventSynchronize(event: Handle);
    time_between = cuEventElapsedTime(milliseconds: &mut f32, start: Handle, end: Handle);

    load_module = cuModuleLoadDataEx(module: &mut Handle, text: *const c_char, count: c_uint, options: *const c_int,
        values: *mut usize);
    unload_module = cuModuleUnload(module: Handle);
    function = cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    function_attribute = cuFuncGetAttribute(value: &mut c_int, attribute: FunctionAttribute, function: Handle);
    set_function_attribute = cuFuncSetAttribute(function: Handle, attribute: FunctionAttribute, value: c_int);
    launch = cuLaunchKernel(function: Handle, columns: c_uint, rows: c_uint, slices: c_uint, width: c_uint,
        height: c_uint, depth: c_uint, shared_memory: c_uint, stream: Handle, parameters: &*const u8,
        extra: *const c_void);

    #[optional] create_graph = cuGraphCreate(graph: &mut Handle, flags: c_uint);
    #[optional] destroy_graph = cuGraphDestroy(graph: Handle);
    #[optional] add_node = cuGraphAddKernelNode(node: &mut Handle, graph: Handle, waits: *const Handle, count: usize,
        launch: &KernelNode);
    #[optional] instantiate = cuGraphInstantiateWithFlags(executable: &mut Handle, graph: Handle, flags: u64);
    #[optional] destroy_executable = cuGraphExecDestroy(executable: Handle);
    #[optional] update_node = cuGraphExecKernelNodeSetParams(executable: Handle, node: Handle, launch: &KernelNode);
    #[optional] launch_graph = cuGraphLaunch(executable: Handle, stream: Handle);
}

fn optional<Function>(_missing: Error) -> Result<Option<Function>> {
    Ok(None)
}

/// # Safety
/// `library` is open, `name` ends in a NUL, and `Function` is the pointer type of that symbol.
unsafe fn symbol<Function>(library: *mut c_void, name: &str) -> Result<Function> {
    // SAFETY: the caller's terms.
    let address = unsafe { libc::dlsym(library, name.as_ptr().cast()) };
    if address.is_null() {
        return fail(CL_DEVICE_NOT_FOUND, format!("NVIDIA's driver is too old: it has no {}", name.trim_matches('\0')));
    }
    // SAFETY: the caller's terms.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text_or_unknown(text: *const c_char) -> String {
    // SAFETY: the caller's terms.
    if text.is_null() { "unknown error".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

impl Api {
    /// Loads and starts the driver, which then stays for the life of the process.
    pub fn load() -> Result<&'static Self> {
        // SAFETY: the name is a C string, and is that of the CUDA driver. `dlerror` gives a C string or null.
        unsafe {
            let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
            if library.is_null() {
                let reason = text_or_unknown(libc::dlerror());
                return fail(CL_DEVICE_NOT_FOUND, format!("NVIDIA's driver is not installed ({reason})"));
            }
            let api = Self::resolve(library)?;
            api.initialise(0)?;
            Ok(Box::leak(Box::new(api)))
        }
    }

    fn check(&self, function: &str, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: CUDA sets `text` to a static C string, or to null.
        let text = unsafe {
            (self.describe_error)(status, &mut text);
            text_or_unknown(text)
        };
        let code = if status == ERROR_OUT_OF_MEMORY { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { CL_OUT_OF_RESOURCES };
        Err(Error::new(code, format!("{function}: {text} (CUDA error {status})")))
    }
}

pub fn host_pointer(address: Handle) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub fn host_address(pointer: *const u8) -> Handle {
    pointer.expose_provenance() as Handle
}
