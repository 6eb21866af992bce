//! The driver's OpenCL API, called through its dispatch table and made safe to use.

use std::{
    ffi::{CString, c_void},
    ptr::{null, null_mut},
};

use opencl_sys::*;

use crate::failure::{Failure, Result};

static ORIGIN: [usize; 3] = [0; 3];

/// Calls an entry point that returns a code.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        check(stringify!($name), cruller::DISPATCH.$name.expect("the table is full")($($argument),*))
    };
}

/// Calls an entry point whose last parameter is `errcode_ret`, leaving that out.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut code = CL_SUCCESS;
        let created = cruller::DISPATCH.$name.expect("the table is full")($($argument,)* &mut code);
        check(stringify!($name), code).map(|()| created)
    }};
}

/// Calls a `clEnqueue*` entry point, with no events.
macro_rules! enqueue {
    ($name:ident($($argument:expr),*)) => { call!($name($($argument,)* 0, null(), null_mut())) };
}

/// Calls a `clGet*Info` entry point, leaving out its last three parameters, and gives the bytes.
macro_rules! info {
    ($name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        call!($name($($argument,)* 0, null_mut(), &mut size)).and_then(|()| {
            let mut bytes = vec![0u8; size];
            call!($name($($argument,)* size, bytes.as_mut_ptr().cast(), null_mut())).map(|()| bytes)
        })
    }};
}

macro_rules! owned {
    ($($name:ident: $release:ident),*) => { $(
        pub struct $name(*mut c_void);

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns one reference.
                let _ = unsafe { call!($release(self.0)) };
            }
        }
    )* };
}

owned!(Context: clReleaseContext, Queue: clReleaseCommandQueue, Memory: clReleaseMemObject, Sampler: clReleaseSampler);
owned!(Program: clReleaseProgram, Kernel: clReleaseKernel);

fn check(function: &str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(format!("{function} failed with error {code}").into()) }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Failure::usage("a name or an option holds a NUL"))
}

/// Sets one of the driver's variables, which it reads when it is first used.
///
/// # Safety
/// The driver must not have been used yet, as it starts threads.
pub unsafe fn configure(variable: &str, value: &str) {
    // SAFETY: until then the command has one thread.
    unsafe { std::env::set_var(variable, value) };
}

/// A device of the platform, which lives for ever.
#[derive(Clone, Copy)]
pub struct Device(cl_device_id);

impl Device {
    /// The devices that `CRULLER_DEVICES` asks for and that are there.
    pub fn all() -> Vec<Self> {
        let (mut platform, mut count) = (null_mut(), 0);
        // SAFETY: each output has room for as many handles as are asked for.
        let mut list = || unsafe {
            call!(clGetPlatformIDs(1, &mut platform, null_mut()))?;
            call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count))?;
            let mut all = vec![null_mut(); count as usize];
            call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, all.as_mut_ptr(), null_mut())).map(|()| all)
        };
        list().unwrap_or_default().into_iter().map(Self).collect()
    }

    pub fn bytes(self, name: cl_device_info) -> Vec<u8> {
        // SAFETY: the device is live.
        unsafe { info!(clGetDeviceInfo(self.0, name)) }.unwrap_or_default()
    }

    pub fn text(self, name: cl_device_info) -> String {
        text(&self.bytes(name))
    }

    /// A query that gives one unsigned integer of any width.
    pub fn number(self, name: cl_device_info) -> u64 {
        self.bytes(name).iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// Its word in `CRULLER_DEVICES`.
    pub fn kind(self) -> &'static str {
        const INTEL: u64 = 0x8086;
        match (self.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0, self.number(CL_DEVICE_VENDOR_ID)) {
            (true, _) => "cpu",
            (false, INTEL) => "gen",
            (false, _) => "nvidia",
        }
    }
}

/// The value of a kernel's argument.
pub enum Value {
    Bytes(Vec<u8>),
    Local(usize),
    Memory(Memory),
    Sampler(Sampler),
}

/// The sizes of a launch. `local` and `offset` may be empty.
#[derive(Clone, Copy, Default)]
pub struct Range<'a> {
    pub global: &'a [usize],
    pub local: &'a [usize],
    pub offset: &'a [usize],
}

/// A device with a context and an in-order queue.
pub struct Session {
    queue: Queue,
    context: Context,
    device: Device,
}

impl Session {
    pub fn open(device: Device) -> Result<Self> {
        // SAFETY: one live device is given.
        unsafe {
            let context = Context(create!(clCreateContext(null(), 1, &device.0, None, null_mut()))?);
            let queue = Queue(create!(clCreateCommandQueueWithProperties(context.0, device.0, null()))?);
            Ok(Self { queue, context, device })
        }
    }

    /// Builds a binary of any format. A failure's message ends with the log.
    pub fn load(&self, binary: &[u8]) -> Result<Program> {
        let (mut bytes, size) = (binary.as_ptr(), binary.len());
        // SAFETY: one device is given, with one binary and its length.
        let created = unsafe {
            create!(clCreateProgramWithBinary(self.context.0, 1, &self.device.0, &size, &mut bytes, null_mut()))
        };
        self.built(Program(created?), "")
    }

    /// Builds OpenCL C. A failure's message ends with the log.
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let source = c_string(source)?;
        // SAFETY: one C string is given.
        let created = unsafe { create!(clCreateProgramWithSource(self.context.0, 1, &mut source.as_ptr(), null())) };
        self.built(Program(created?), options)
    }

    fn built(&self, program: Program, options: &str) -> Result<Program> {
        let options = c_string(options)?;
        // SAFETY: the program is live, and the options are a C string.
        if unsafe { call!(clBuildProgram(program.0, 0, null(), options.as_ptr(), None, null_mut())) }.is_ok() {
            return Ok(program);
        }
        // SAFETY: the program and its device are live.
        let log = unsafe { info!(clGetProgramBuildInfo(program.0, self.device.0, CL_PROGRAM_BUILD_LOG)) }?;
        Err(format!("the build failed\n{}", text(&log).trim_end()).into())
    }

    /// A buffer that holds a copy of `bytes`.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Memory> {
        let data = bytes.as_ptr().cast_mut().cast();
        // SAFETY: the driver only copies from the slice, whose size it is given.
        unsafe { create!(clCreateBuffer(self.context.0, CL_MEM_COPY_HOST_PTR, bytes.len(), data)) }.map(Memory)
    }

    /// An image of `kind` and `size` that holds a copy of the packed `pixels`.
    pub fn image(
        &self,
        kind: cl_mem_object_type,
        format: cl_image_format,
        size: [usize; 3],
        pixels: &[u8],
    ) -> Result<Memory> {
        // SAFETY: zero is the description's "not used", and the copy reads only a buffer, whose size it checks.
        unsafe {
            let [image_width, image_height, image_depth] = size;
            let shape =
                cl_image_desc { image_type: kind, image_width, image_height, image_depth, ..std::mem::zeroed() };
            let image = Memory(create!(clCreateImage(self.context.0, CL_MEM_READ_WRITE, &format, &shape, null_mut()))?);
            let (staged, origin, region) = (self.buffer(pixels)?, ORIGIN.as_ptr(), size.as_ptr());
            enqueue!(clEnqueueCopyBufferToImage(self.queue.0, staged.0, image.0, 0, origin, region))?;
            call!(clFinish(self.queue.0)).map(|()| image)
        }
    }

    pub fn sampler(&self, normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Result<Sampler> {
        // SAFETY: the context is live.
        unsafe { create!(clCreateSampler(self.context.0, normalized.into(), addressing, filter)) }.map(Sampler)
    }

    /// Fills `bytes` from the start of a buffer.
    pub fn read(&self, buffer: &Memory, bytes: &mut [u8]) -> Result<()> {
        let data = bytes.as_mut_ptr().cast();
        // SAFETY: the read blocks, and fills exactly the slice.
        unsafe { enqueue!(clEnqueueReadBuffer(self.queue.0, buffer.0, CL_TRUE, 0, bytes.len(), data)) }
    }

    /// Fills `pixels` from an image of `size`.
    pub fn read_image(&self, image: &Memory, size: [usize; 3], pixels: &mut [u8]) -> Result<()> {
        let staged = self.buffer(pixels)?;
        // SAFETY: origin and region have three entries, and the copy checks the buffer's size.
        unsafe {
            let (origin, region) = (ORIGIN.as_ptr(), size.as_ptr());
            enqueue!(clEnqueueCopyImageToBuffer(self.queue.0, image.0, staged.0, origin, region, 0))?;
        }
        self.read(&staged, pixels)
    }

    /// Runs a kernel to its end. Like any native code, the kernel is trusted to stay inside its buffers.
    pub fn launch(&self, kernel: &Kernel, range: Range<'_>) -> Result<()> {
        self.enqueue(kernel, range)?;
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.queue.0)) }
    }

    /// The same with no wait.
    pub fn enqueue(&self, kernel: &Kernel, range: Range<'_>) -> Result<()> {
        let dimensions = range.global.len();
        if [range.local, range.offset].iter().any(|sizes| !sizes.is_empty() && sizes.len() != dimensions) {
            return Err(Failure::usage(format!("the local size and the offset must have {dimensions} dimensions too")));
        }
        let [offset, global, local] = [range.offset, range.global, range.local]
            .map(|sizes| if sizes.is_empty() { null() } else { sizes.as_ptr() });
        let (queue, dimensions) = (self.queue.0, dimensions as u32);
        // SAFETY: each range is null or has `dimensions` entries.
        unsafe { enqueue!(clEnqueueNDRangeKernel(queue, kernel.0, dimensions, offset, global, local)) }
    }
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        // SAFETY: the program is live, and the name is a C string.
        unsafe { create!(clCreateKernel(self.0, c_string(name)?.as_ptr())) }.map(Kernel)
    }
}

impl Kernel {
    /// Sets an argument. `value` must outlive the launches.
    pub fn set(&self, index: usize, value: &Value) -> Result<()> {
        let (size, pointer) = match value {
            Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Value::Local(size) => (*size, null()),
            Value::Memory(Memory(handle)) | Value::Sampler(Sampler(handle)) => {
                (size_of_val(handle), std::ptr::from_ref(handle).cast())
            }
        };
        // SAFETY: the pointer is null or has `size` bytes behind it.
        unsafe { call!(clSetKernelArg(self.0, index as u32, size, pointer)) }
    }
}
