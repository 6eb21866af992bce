//! Loading programs: NVIDIA's driver turns the PTX into machine code, and the data goes into allocations of ours.

use std::{
    ffi::{CStr, CString},
    sync::atomic::{AtomicU64, Ordering},
};

use cruller_core::{
    load::{self, Addresses},
    program::{DeviceCode, DeviceData, KernelSignature, Segment},
};
use opencl_sys::{CL_INVALID_BINARY, CL_OUT_OF_HOST_MEMORY};

use super::{
    api::{Api, FunctionAttribute, Handle, JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE, host_address},
    block::Block,
    describe::MAX_GROUP_SIZE,
    gpu::{Cuda, Memory, Owned},
    transfer::Direction,
};
use crate::{
    device::{self, LoadedKernel, LoadedProgram},
    error::{Error, OrFail, Result},
    os::in_default_float_mode,
};

/// A program on the GPU. The `entry` of each of its kernels is an index of `functions`.
pub struct Placement {
    pub addresses: Addresses,
    /// For each kernel, the CUDA function of each of its entries.
    pub(super) functions: Vec<Vec<Handle>>,
    /// No other program has this number, whereas a later one may get the same functions.
    pub(super) serial: u64,
    _module: Owned,
    _segments: [Option<Block>; 2],
}

pub fn load(cuda: &Cuda, code: &DeviceCode, signatures: &[KernelSignature]) -> Result<LoadedProgram> {
    // NVIDIA's compiler runs on this thread, and folds constants.
    let module = in_default_float_mode(|| load_module(cuda, &c_string(&code.code)?))?;
    let mut kernels = LoadedProgram::kernels_of(code, signatures, |_| (0, MAX_GROUP_SIZE));
    let mut functions = Vec::new();
    for kernel in &mut kernels {
        kernel.entry = functions.len() as u64;
        functions.push(find_functions(cuda, &module, kernel)?);
    }

    let allocate = |segment| (code.size(segment) > 0).then(|| cuda.block(Memory::Device, code.size(segment) as usize));
    let segments = [allocate(Segment::Constants).transpose()?, allocate(Segment::Variables).transpose()?];
    let [constants, variables] = segments.each_ref().map(|block| block.as_ref().map_or(0, |block| block.address));
    let addresses = Addresses { code: 0, constants, variables };
    for (segment, address) in [(Segment::Constants, constants), (Segment::Variables, variables)] {
        if address != 0 {
            upload(cuda, &segment_bytes(code, segment, &addresses)?, address)?;
        }
    }
    static LOADED: AtomicU64 = AtomicU64::new(0);
    let serial = LOADED.fetch_add(1, Ordering::Relaxed);
    Ok(LoadedProgram {
        kernels,
        placement: device::Placement::Cuda(Placement {
            addresses,
            functions,
            serial,
            _module: module,
            _segments: segments,
        }),
    })
}

/// The function of each entry. The kernel gets the limits that all of them can keep.
fn find_functions(cuda: &Cuda, module: &Owned, kernel: &mut LoadedKernel) -> Result<Vec<Handle>> {
    let DeviceData::Ptx(data) = &kernel.code.device_data else { return Err(device::ANOTHER_DEVICES) };
    let mut functions = Vec::new();
    for entry in &data.entries {
        let (symbol, mut function, mut threads, mut private_size) = (c_string(entry.symbol.as_bytes())?, 0, 0, 0);
        // SAFETY: the module is live, and the symbol is a C string.
        unsafe {
            cuda.function(&mut function, module.handle, symbol.as_ptr())?;
            cuda.function_attribute(&mut threads, FunctionAttribute::MostThreads, function)?;
            cuda.function_attribute(&mut private_size, FunctionAttribute::PrivateSize, function)?;
        }
        // A coarse version's blocks are small enough for any count of registers.
        if entry.items_per_thread <= 1 {
            kernel.max_group_size = kernel.max_group_size.min(threads as usize);
        }
        kernel.code.private_size = kernel.code.private_size.max(private_size as u64);
        functions.push(function);
    }
    Ok(functions)
}

fn c_string(text: &[u8]) -> Result<CString> {
    CString::new(text).ok().or_fail(CL_INVALID_BINARY, "the PTX or one of its names has a NUL in it")
}

fn load_module(cuda: &Cuda, text: &CStr) -> Result<Owned> {
    let mut log = [0u8; 4096];
    let options = [JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE];
    let mut values = [log.as_mut_ptr().expose_provenance(), log.len() - 1];
    // SAFETY: the text is a C string, each option has its value, and the functions are a pair.
    let module = unsafe {
        cuda.own(
            |module| {
                cuda.load_module(module, text.as_ptr(), options.len() as u32, options.as_ptr(), values.as_mut_ptr())
            },
            Api::unload_module,
        )
    };
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    module.map_err(|error| Error::new(error.code, format!("{}\n{log}", error.reason).trim_end().to_owned()))
}

fn segment_bytes(code: &DeviceCode, segment: Segment, addresses: &Addresses) -> Result<Vec<u8>> {
    let (mut bytes, size) = (Vec::new(), code.size(segment) as usize);
    bytes.try_reserve_exact(size).ok().or_fail(CL_OUT_OF_HOST_MEMORY, "the program's variables are too large")?;
    bytes.resize(size, 0);
    load::place(code, segment, addresses, &mut bytes)?;
    Ok(bytes)
}

fn upload(cuda: &Cuda, bytes: &[u8], address: u64) -> Result<()> {
    let (from, size) = (host_address(bytes.as_ptr()), bytes.len());
    // SAFETY: the block at `address` was made for these bytes, which outlive the wait.
    cuda.transfer_now(|transfers| unsafe { transfers.cross(Direction::ToDevice, from, address, size) })
}
