//! Programs once they are placed on a device.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, atomic::AtomicU64},
};

use cruller_core::program::{DeviceCode, KernelCode, KernelSignature};
use opencl_sys::CL_INVALID_PROGRAM_EXECUTABLE;

use super::{
    cpu::{self, check::Checker, fitting::Fitter},
    cuda, i915,
};
use crate::error::Error;

pub const ANOTHER_DEVICES: Error =
    Error { code: CL_INVALID_PROGRAM_EXECUTABLE, reason: Cow::Borrowed("the program is another device's") };

/// A back end's own record of a program's code and data, which frees them when dropped.
pub enum Placement {
    Cpu { _mapped: cpu::Placement },
    Gen(i915::Placement),
    Cuda(cuda::Placement),
}

/// A program that is ready to run on one device and its sub-devices.
pub struct LoadedProgram {
    /// Every kernel, blocks included, in the order of their signatures.
    pub kernels: Vec<LoadedKernel>,
    pub placement: Placement,
}

impl LoadedProgram {
    /// The kernels in the order of `signatures`, as a back end must list them. `place` gives the entry and the largest
    /// group of each.
    pub fn kernels_of(
        code: &DeviceCode,
        signatures: &[KernelSignature],
        mut place: impl FnMut(&KernelCode) -> (u64, usize),
    ) -> Vec<LoadedKernel> {
        let by_name: HashMap<_, _> = code.kernels.iter().map(|kernel| (&kernel.name, kernel)).collect();
        let load = |signature: &KernelSignature| {
            let code = *by_name.get(&signature.name)?;
            let (entry, max_group_size) = place(code);
            Some(LoadedKernel::new(signature.clone(), code.clone(), entry, max_group_size))
        };
        signatures.iter().filter_map(load).collect()
    }
}

/// One kernel of a [`LoadedProgram`].
pub struct LoadedKernel {
    pub signature: KernelSignature,
    pub code: KernelCode,
    /// What the back end starts it by: an address on the CPU, and an index on an NVIDIA GPU.
    pub entry: u64,
    /// The most work-items in a group, memory aside.
    pub max_group_size: usize,
    /// Picoseconds of one thread's time for each work-item in the last launch; 0 if the device has not measured it.
    pub item_cost: AtomicU64,
    /// What finds better code for a kernel that has quick code.
    pub fitter: Option<Arc<Fitter>>,
    /// What runs it in place of its stream, under `CRULLER_CHECK`.
    pub checker: Option<Arc<Checker>>,
}

impl LoadedKernel {
    pub fn new(signature: KernelSignature, code: KernelCode, entry: u64, max_group_size: usize) -> Self {
        Self { signature, code, entry, max_group_size, item_cost: AtomicU64::new(0), fitter: None, checker: None }
    }
}
