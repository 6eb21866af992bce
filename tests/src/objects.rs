//! OpenCL objects that release themselves. A call that a test expects to work panics if it does not; one whose
//! failure is worth testing returns the code. The handles are public, for use with [`raw`](crate::raw).

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use bytemuck::Pod;

use crate::raw::*;
use crate::{create, info};

macro_rules! owned {
    ($($(#[$doc:meta])* $name:ident($handle:ty, $release:ident);)*) => { $(
        $(#[$doc])*
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $name(pub $handle);

        // SAFETY: OpenCL objects may be used and released on any thread.
        unsafe impl Send for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this value owns one reference.
                let code = unsafe { $release(self.0) };
                assert!(code == CL_SUCCESS || std::thread::panicking(), "{} gave {code}", stringify!($release));
            }
        }
    )* };
}

owned! {
    /// A buffer, image or pipe.
    Memory(cl_mem, clReleaseMemObject);
    /// A sampler.
    Sampler(cl_sampler, clReleaseSampler);
    /// A program.
    Program(cl_program, clReleaseProgram);
    /// A kernel.
    Kernel(cl_kernel, clReleaseKernel);
}

/// A device with a context and an in-order queue.
#[derive(Debug)]
pub struct Cl {
    /// The device's platform.
    pub platform: cl_platform_id,
    /// The device.
    pub device: cl_device_id,
    /// A context of that device alone.
    pub context: cl_context,
    /// A queue in that context.
    pub queue: cl_command_queue,
}

// SAFETY: every call on these objects is thread-safe.
unsafe impl Send for Cl {}
// SAFETY: as above.
unsafe impl Sync for Cl {}

impl Drop for Cl {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference to each.
        let codes = unsafe { [clReleaseCommandQueue(self.queue), clReleaseContext(self.context)] };
        assert!(codes == [CL_SUCCESS; 2] || std::thread::panicking(), "releasing queue and context gave {codes:?}");
    }
}

impl Default for Cl {
    fn default() -> Self {
        Self::new()
    }
}

impl Cl {
    /// The first device of the first platform.
    #[track_caller]
    pub fn new() -> Self {
        Self::try_new().expect("the driver offers no device (CRULLER_LOG=1 says why)")
    }

    /// The first device of the first platform, if that has one. Panics if there is no platform.
    #[track_caller]
    pub fn try_new() -> Option<Self> {
        let mut platform = null_mut();
        // SAFETY: there is room for one platform.
        if let Err(code) = status(unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) }) {
            panic!("no platform in {:?} ({code}): is it built?", std::env::var_os("OCL_ICD_VENDORS"));
        }
        // SAFETY: the loader has just returned the platform.
        unsafe { Self::on(platform) }
    }

    /// The first device of a platform, if that has one.
    ///
    /// # Safety
    /// `platform` came from the loader.
    #[track_caller]
    pub unsafe fn on(platform: cl_platform_id) -> Option<Self> {
        let mut device = null_mut();
        // SAFETY: each output has room for the one handle asked for, and each input was returned by the driver.
        unsafe {
            match clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) {
                CL_DEVICE_NOT_FOUND => return None,
                code => status(code).expect("clGetDeviceIDs"),
            }
            let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).expect("clCreateContext");
            let queue = create!(clCreateCommandQueue(context, device, 0)).expect("clCreateCommandQueue");
            Some(Self { platform, device, context, queue })
        }
    }

    /// A device query that gives one value.
    #[track_caller]
    pub fn device_info<T: Pod>(&self, name: cl_device_info) -> T {
        bytemuck::pod_read_unaligned(&self.device_bytes(name))
    }

    /// A device query that gives a string.
    #[track_caller]
    pub fn device_text(&self, name: cl_device_info) -> String {
        text(self.device_bytes(name))
    }

    #[track_caller]
    fn device_bytes(&self, name: cl_device_info) -> Vec<u8> {
        // SAFETY: the device is live.
        unsafe { info!(clGetDeviceInfo(self.device, name)) }.expect("clGetDeviceInfo")
    }

    /// Whether the device reports an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.device_text(CL_DEVICE_EXTENSIONS).split(' ').any(|extension| extension == name)
    }

    /// A program from source, not yet built.
    #[track_caller]
    pub fn source(&self, source: impl AsRef<[u8]>) -> Program {
        let source = source.as_ref();
        // SAFETY: one string is given, with its length.
        let created =
            unsafe { create!(clCreateProgramWithSource(self.context, 1, &mut source.as_ptr().cast(), &source.len())) };
        Program(created.expect("clCreateProgramWithSource"))
    }

    /// A program from a binary, not yet built.
    pub fn binary(&self, binary: &[u8]) -> Result<Program, cl_int> {
        let (mut bytes, size) = (binary.as_ptr(), binary.len());
        // SAFETY: one device is given, with one binary and its length.
        unsafe { create!(clCreateProgramWithBinary(self.context, 1, &self.device, &size, &mut bytes, null_mut())) }
            .map(Program)
    }

    /// A program from SPIR-V, not yet built.
    pub fn il(&self, module: &[u8]) -> Result<Program, cl_int> {
        // SAFETY: the module is given with its length.
        unsafe { create!(clCreateProgramWithIL(self.context, module.as_ptr().cast(), module.len())) }.map(Program)
    }

    /// Builds source, and panics with the log if that fails.
    #[track_caller]
    pub fn build(&self, source: &str, options: &str) -> Program {
        self.source(source).built(options)
    }

    /// `clLinkProgram`. A failed link may still give a program, which holds the log.
    pub fn link(&self, inputs: &[&Program], options: &str) -> (Option<Program>, Result<(), cl_int>) {
        let handles: Vec<_> = inputs.iter().map(|program| program.0).collect();
        let (options, count, mut code) = (c_string(options), handles.len() as u32, 1);
        // SAFETY: the programs are live and counted, and the options are a C string.
        let linked = unsafe {
            clLinkProgram(
                self.context,
                0,
                null(),
                options.as_ptr(),
                count,
                handles.as_ptr(),
                None,
                null_mut(),
                &mut code,
            )
        };
        ((!linked.is_null()).then(|| Program(linked)), status(code))
    }

    /// A buffer that holds a copy of `values`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Memory {
        self.buffer_with(0, values)
    }

    /// The same with further `flags`.
    #[track_caller]
    pub fn buffer_with<T: Pod>(&self, flags: cl_mem_flags, values: &[T]) -> Memory {
        let flags = flags | CL_MEM_COPY_HOST_PTR;
        let data = values.as_ptr().cast_mut().cast();
        // SAFETY: the driver only copies from the slice, whose size it is given.
        let created = unsafe { create!(clCreateBuffer(self.context, flags, size_of_val(values), data)) };
        Memory(created.expect("clCreateBuffer"))
    }

    /// The whole of a buffer, once the queue has got that far.
    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Memory) -> Vec<T> {
        // SAFETY: the buffer is live, and the read blocks and fills exactly the vector.
        unsafe {
            let size: usize = info!(clGetMemObjectInfo(buffer.0, CL_MEM_SIZE)).expect("CL_MEM_SIZE")[0];
            let mut values = vec![T::zeroed(); size / size_of::<T>()];
            let (size, data) = (size_of_val(&values[..]), values.as_mut_ptr().cast());
            status(clEnqueueReadBuffer(self.queue, buffer.0, CL_TRUE, 0, size, data, 0, null(), null_mut()))
                .expect("clEnqueueReadBuffer");
            values
        }
    }

    /// An image of two or three dimensions that holds a copy of `pixels`, which must be exactly its packed contents.
    pub fn image<T: Pod>(&self, order: u32, data_type: u32, size: &[usize], pixels: &[T]) -> Result<Memory, cl_int> {
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: data_type };
        // SAFETY: zero is the description's "not used".
        let mut shape: cl_image_desc = unsafe { std::mem::zeroed() };
        shape.image_type = if size.len() == 3 { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D };
        [shape.image_width, shape.image_height, shape.image_depth] = padded(size);
        // SAFETY: the write blocks, and reads only as many bytes as were found to be in `pixels`.
        unsafe {
            let image = Memory(create!(clCreateImage(self.context, CL_MEM_READ_WRITE, &format, &shape, null_mut()))?);
            assert_eq!(size_of_val(pixels), image.packed_size(), "bytes in the image");
            let (origin, region, data) = ([0; 3], padded(size), pixels.as_ptr().cast());
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            status(clEnqueueWriteImage(
                self.queue,
                image.0,
                CL_TRUE,
                origin,
                region,
                0,
                0,
                data,
                0,
                null(),
                null_mut(),
            ))?;
            Ok(image)
        }
    }

    /// The whole of an image of two or three dimensions, packed.
    #[track_caller]
    pub fn read_image<T: Pod>(&self, image: &Memory) -> Vec<T> {
        let mut values = vec![T::zeroed(); image.packed_size().div_ceil(size_of::<T>())];
        let (origin, region, data) = ([0; 3], image.region(), values.as_mut_ptr().cast());
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: the read blocks, and the vector has room for the packed image.
        status(unsafe {
            clEnqueueReadImage(self.queue, image.0, CL_TRUE, origin, region, 0, 0, data, 0, null(), null_mut())
        })
        .expect("clEnqueueReadImage");
        values
    }

    /// Sets the arguments, launches and waits. An empty `local` leaves the group size to the driver.
    #[track_caller]
    pub fn run(&self, kernel: &Kernel, arguments: &[&dyn Arg], global: &[usize], local: &[usize]) {
        for (index, argument) in arguments.iter().enumerate() {
            kernel.set(index as u32, *argument).unwrap_or_else(|code| panic!("argument {index} was refused: {code}"));
        }
        self.enqueue(kernel, &[], global, local).expect("clEnqueueNDRangeKernel");
        self.finish().expect("clFinish");
    }

    /// `clEnqueueNDRangeKernel`. An empty `offset` or `local` is passed as null.
    pub fn enqueue(&self, kernel: &Kernel, offset: &[usize], global: &[usize], local: &[usize]) -> Result<(), cl_int> {
        let [offset, sizes, local] = [offset, global, local].map(|sizes| {
            assert!(sizes.is_empty() || sizes.len() == global.len(), "the ranges differ in their dimensions");
            pointer(sizes)
        });
        let dimensions = global.len() as u32;
        // SAFETY: each range is null or has `dimensions` entries.
        status(unsafe {
            clEnqueueNDRangeKernel(self.queue, kernel.0, dimensions, offset, sizes, local, 0, null(), null_mut())
        })
    }

    /// `clFinish`.
    pub fn finish(&self) -> Result<(), cl_int> {
        // SAFETY: the queue is live.
        status(unsafe { clFinish(self.queue) })
    }
}

impl Memory {
    fn image_info(&self, name: cl_image_info) -> usize {
        // SAFETY: the object is live.
        unsafe { info!(clGetImageInfo(self.0, name)) }.expect("clGetImageInfo")[0]
    }

    fn region(&self) -> [usize; 3] {
        [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH].map(|name| self.image_info(name).max(1))
    }

    fn packed_size(&self) -> usize {
        self.region().iter().product::<usize>() * self.image_info(CL_IMAGE_ELEMENT_SIZE)
    }
}

impl Program {
    /// `clBuildProgram`.
    pub fn build(&self, options: &str) -> Result<(), cl_int> {
        // SAFETY: the program is live, and the options are a C string.
        status(unsafe { clBuildProgram(self.0, 0, null(), c_string(options).as_ptr(), None, null_mut()) })
    }

    /// Builds, and panics with the log if that fails.
    #[track_caller]
    pub fn built(self, options: &str) -> Self {
        if let Err(code) = self.build(options) {
            panic!("the build failed with {code}:\n{}", self.log());
        }
        self
    }

    /// `clCompileProgram`, with headers by name.
    pub fn compile(&self, options: &str, headers: &[(&str, &Program)]) -> Result<(), cl_int> {
        let names: Vec<_> = headers.iter().map(|(name, _)| c_string(name)).collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let programs: Vec<_> = headers.iter().map(|(_, program)| program.0).collect();
        let (options, count, programs) = (c_string(options), headers.len() as u32, pointer(&programs));
        // SAFETY: both lists have `count` entries, and all names are C strings.
        status(unsafe {
            clCompileProgram(
                self.0,
                0,
                null(),
                options.as_ptr(),
                count,
                programs,
                pointer(&names).cast_mut(),
                None,
                null_mut(),
            )
        })
    }

    /// A build query, for the program's first device.
    #[track_caller]
    pub fn build_info<T: Pod>(&self, name: cl_program_build_info) -> Vec<T> {
        // SAFETY: the program is live, and so is the device that it names.
        unsafe {
            let device: cl_device_id = info!(clGetProgramInfo(self.0, CL_PROGRAM_DEVICES)).expect("the devices")[0];
            info!(clGetProgramBuildInfo(self.0, device, name)).expect("clGetProgramBuildInfo")
        }
    }

    /// The build log.
    #[track_caller]
    pub fn log(&self) -> String {
        text(self.build_info(CL_PROGRAM_BUILD_LOG))
    }

    /// The binary of a program that has one device.
    #[track_caller]
    pub fn binary(&self) -> Vec<u8> {
        // SAFETY: the one pointer given has room for the size that the driver reported.
        unsafe {
            let size: usize = info!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES)).expect("the binary's size")[0];
            let mut binary = vec![0u8; size];
            let mut list = [binary.as_mut_ptr()];
            let code =
                clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size_of_val(&list), list.as_mut_ptr().cast(), null_mut());
            status(code).expect("CL_PROGRAM_BINARIES");
            binary
        }
    }

    /// `clCreateKernel`.
    pub fn try_kernel(&self, name: &str) -> Result<Kernel, cl_int> {
        // SAFETY: the program is live, and the name is a C string.
        unsafe { create!(clCreateKernel(self.0, c_string(name).as_ptr())) }.map(Kernel)
    }

    /// A kernel that must exist.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        self.try_kernel(name).expect("clCreateKernel")
    }
}

impl Kernel {
    /// `clSetKernelArg`.
    pub fn set(&self, index: u32, argument: &dyn Arg) -> Result<(), cl_int> {
        let (size, value) = argument.as_argument();
        // SAFETY: an `Arg` gives null or a pointer to `size` bytes of itself.
        status(unsafe { clSetKernelArg(self.0, index, size, value) })
    }
}

/// A `local` argument of this many bytes.
#[derive(Clone, Copy, Debug)]
pub struct Local(pub usize);

/// What can be a kernel argument: numbers, arrays of them (vectors), a `Vec<u8>` (a structure's bytes), objects and
/// [`Local`].
pub trait Arg {
    /// The size and the pointer for `clSetKernelArg`.
    fn as_argument(&self) -> (usize, *const c_void);
}

macro_rules! passed_by_value {
    ($($kind:ty),*) => { $(
        impl Arg for $kind {
            fn as_argument(&self) -> (usize, *const c_void) {
                (size_of::<Self>(), std::ptr::from_ref(self).cast())
            }
        }
    )* };
}

passed_by_value!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, Memory, Sampler);

impl<T: Pod, const N: usize> Arg for [T; N] {
    fn as_argument(&self) -> (usize, *const c_void) {
        (size_of::<Self>(), self.as_ptr().cast())
    }
}

impl Arg for Vec<u8> {
    fn as_argument(&self) -> (usize, *const c_void) {
        (self.len(), self.as_ptr().cast())
    }
}

impl Arg for Local {
    fn as_argument(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("no NUL in a name or in options")
}

/// OpenCL wants null, not a dangling pointer, for an empty list.
fn pointer<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}

fn padded(size: &[usize]) -> [usize; 3] {
    std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))
}
