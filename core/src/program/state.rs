//! The program object: where it came from, and the state of its build for each device.

use alloc::vec::Vec;
use core::{fmt, mem};

use spin::mutex::SpinMutex;

use super::{Build, Material};
use crate::compiler::{Header, Specialization};
use crate::fallible::{TryGrow, try_collect, try_to_vec};
use crate::format::{self, BinaryKind, spirv};
use crate::{Error, Result};

/// Where a program came from.
#[derive(Debug)]
pub enum Origin {
    /// OpenCL C, as the application's strings joined.
    Source(Vec<u8>),
    /// A SPIR-V module.
    SpirV(Vec<u8>),
    /// LLVM IR as text or bitcode.
    Llvm(Vec<u8>),
    /// A stored binary for each device.
    Binaries(Vec<Vec<u8>>),
    /// The driver's own kernels.
    BuiltIn,
    /// A link.
    Link,
}

/// The three calls that take options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `clBuildProgram`.
    Build,
    /// `clCompileProgram`.
    Compile,
    /// `clLinkProgram`.
    Link,
}

/// `CL_PROGRAM_BUILD_STATUS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// No build has been performed.
    None,
    /// One has begun and not finished.
    InProgress,
    /// The last one succeeded.
    Success,
    /// The last one failed.
    Error,
}

/// Why a program refused a call. A refused call changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The device is not one of the program's.
    NoSuchDevice,
    /// A build for one of the devices has not finished.
    Busy,
    /// The program has kernels.
    KernelsAttached,
    /// The call does not apply to a program of this origin.
    WrongOrigin,
    /// No device has an executable.
    NoExecutable,
    /// The module has no specialisation constant with that id.
    NoSuchConstant,
    /// The value's size is not the specialisation constant's.
    WrongConstantSize,
    /// The heap is exhausted.
    OutOfMemory,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoSuchDevice => "the device is not one of the program's",
            Self::Busy => "an earlier build of the program has not finished",
            Self::KernelsAttached => "the program has kernel objects",
            Self::WrongOrigin => "the call does not apply to a program that was created in this way",
            Self::NoExecutable => "the program has not been built into an executable",
            Self::NoSuchConstant => "the module has no specialisation constant with that id",
            Self::WrongConstantSize => "the value's size is not the specialisation constant's",
            Self::OutOfMemory => "out of memory",
        })
    }
}

impl core::error::Error for Refusal {}

/// What a program has for one device.
#[derive(Clone, Debug)]
pub struct Slot<B> {
    /// How the last build went.
    pub status: Status,
    /// The last build that finished or, before any, the binary that the program was created with.
    pub build: Option<B>,
}

impl<B: AsRef<Build>> Slot<B> {
    /// The build, unless it failed or is being replaced.
    pub fn finished(&self) -> Option<&B> {
        self.build.as_ref().filter(|build| self.status != Status::InProgress && build.as_ref().result.is_ok())
    }

    fn executable(&self) -> Option<&B> {
        self.finished().filter(|build| build.as_ref().executable().is_some())
    }
}

#[derive(Debug)]
struct State<B> {
    slots: Vec<Slot<B>>,
    attached_kernels: usize,
    specializations: Vec<Specialization>,
}

/// A program object, shared among threads. Devices are numbered from 0.
///
/// `B` is a cheap handle to a [`Build`] and whatever the host keeps with it, such as an `Arc` of the build and its
/// loaded code. The lock is held only to copy and swap handles: builds run between [`begin`](Self::begin) and the end
/// of its [`Pending`].
#[derive(Debug)]
pub struct Program<B> {
    origin: Origin,
    /// The id and size of each specialisation constant, sorted.
    constants: Vec<(u32, usize)>,
    state: SpinMutex<State<B>>,
}

impl<B: AsRef<Build> + Clone> Program<B> {
    /// A program with one device for each of `builds`, which are its [adopted](Build::adopt) binaries or its built-in
    /// kernels, and otherwise `None`. Fails if the origin is malformed SPIR-V.
    pub fn new(origin: Origin, builds: impl IntoIterator<Item = Option<B>>) -> Result<Self> {
        let status = if matches!(origin, Origin::BuiltIn) { Status::Success } else { Status::None };
        let slots = try_collect(builds.into_iter().map(|build| Ok(Slot { status, build })))?;
        let mut constants = match &origin {
            Origin::SpirV(module) => spirv::scan(module)?.constants,
            Origin::Binaries(files) if files.len() != slots.len() => {
                return Err(Error::Malformed("each device needs one binary"));
            }
            _ => Vec::new(),
        };
        constants.sort_unstable();
        let state = SpinMutex::new(State { slots, attached_kernels: 0, specializations: Vec::new() });
        Ok(Self { origin, constants, state })
    }

    /// Where the program came from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// What the program has for `device` at this moment.
    pub fn slot(&self, device: usize) -> Option<Slot<B>> {
        self.state.lock().slots.get(device).cloned()
    }

    /// Sets a specialisation constant, in the host's little-endian form, for builds that begin from now on.
    pub fn specialize(&self, id: u32, value: &[u8]) -> Result<(), Refusal> {
        if !matches!(self.origin, Origin::SpirV(_)) {
            return Err(Refusal::WrongOrigin);
        }
        let index =
            self.constants.binary_search_by_key(&id, |constant| constant.0).map_err(|_| Refusal::NoSuchConstant)?;
        let mut bits = [0; 8];
        let room = bits.get_mut(..value.len()).filter(|_| value.len() == self.constants[index].1);
        room.ok_or(Refusal::WrongConstantSize)?.copy_from_slice(value);

        let new = Specialization { id, bits: u64::from_le_bytes(bits) };
        let all = &mut self.state.lock().specializations;
        match all.binary_search_by_key(&id, |known| known.id) {
            Ok(index) => all[index] = new,
            Err(index) => {
                all.try_reserve(1).map_err(|_| Refusal::OutOfMemory)?;
                all.insert(index, new);
            }
        }
        Ok(())
    }

    fn accepts(&self, stage: Stage, device: usize) -> bool {
        match (&self.origin, stage) {
            (Origin::Link, Stage::Link) => true,
            (Origin::Link | Origin::BuiltIn, _) | (_, Stage::Link) => false,
            (Origin::Binaries(files), Stage::Compile) => files
                .get(device)
                .is_some_and(|file| format::read(file).is_ok_and(|contents| contents.kind == BinaryKind::Intermediate)),
            _ => true,
        }
    }

    /// Begins `stage` for `devices`, which then report [`Status::InProgress`] until [`finish`](Self::finish).
    pub fn begin(&self, stage: Stage, devices: &[usize]) -> Result<Pending<B>, Refusal> {
        let mut builds = try_collect(devices.iter().map(|&device| Ok((device, Status::None, None))))
            .map_err(|_| Refusal::OutOfMemory)?;
        builds.sort_unstable_by_key(|build| build.0);
        builds.dedup_by_key(|build| build.0);
        let is_accepted = builds.iter().all(|build| self.accepts(stage, build.0));

        let mut state = self.state.lock();
        for (device, status, _) in &mut builds {
            *status = state.slots.get(*device).ok_or(Refusal::NoSuchDevice)?.status;
        }
        if !is_accepted {
            return Err(Refusal::WrongOrigin);
        }
        if builds.iter().any(|build| build.1 == Status::InProgress) {
            return Err(Refusal::Busy);
        }
        if state.attached_kernels > 0 {
            return Err(Refusal::KernelsAttached);
        }
        let specializations = try_to_vec(&state.specializations).map_err(|_| Refusal::OutOfMemory)?;
        builds.iter().for_each(|build| state.slots[build.0].status = Status::InProgress);
        Ok(Pending { builds, specializations })
    }

    /// What `pending` is to build for `device`; `None` for a link.
    pub fn material<'a>(
        &'a self,
        pending: &'a Pending<B>,
        device: usize,
        headers: &'a [Header<'a>],
    ) -> Option<Material<'a>> {
        Some(match &self.origin {
            Origin::Source(source) => Material::Source(source, headers),
            Origin::SpirV(module) => Material::SpirV(module, &pending.specializations),
            Origin::Llvm(module) => Material::Llvm(module),
            Origin::Binaries(files) => Material::Binary(files.get(device)?),
            Origin::BuiltIn | Origin::Link => return None,
        })
    }

    /// Swaps in the results of `pending` for all its devices at once. A device with no result goes back to how it was.
    pub fn finish(&self, mut pending: Pending<B>) {
        let mut state = self.state.lock();
        for (device, earlier_status, build) in &mut pending.builds {
            let Some(slot) = state.slots.get_mut(*device) else { continue };
            slot.status = match build {
                Some(build) if build.as_ref().result.is_ok() => Status::Success,
                Some(_) => Status::Error,
                None => *earlier_status,
            };
            if build.is_some() {
                mem::swap(&mut slot.build, build);
            }
        }
        // `pending` now holds the old builds, which must not be freed under the lock.
        drop(state);
    }

    /// Counts a new kernel object, which forbids builds until it is [detached](Self::detach_kernel), and returns each
    /// device's executable.
    pub fn attach_kernel(&self) -> Result<Vec<Option<B>>, Refusal> {
        let mut state = self.state.lock();
        if state.slots.iter().all(|slot| slot.executable().is_none()) {
            return Err(Refusal::NoExecutable);
        }
        let mut executables = Vec::new();
        for slot in &state.slots {
            executables.try_push(slot.executable().cloned()).map_err(|_| Refusal::OutOfMemory)?;
        }
        state.attached_kernels += 1;
        Ok(executables)
    }

    /// Undoes one [`attach_kernel`](Self::attach_kernel).
    pub fn detach_kernel(&self) {
        let mut state = self.state.lock();
        state.attached_kernels = state.attached_kernels.saturating_sub(1);
    }
}

/// A build that has begun, and the results that it has so far.
#[derive(Debug)]
#[must_use = "the devices stay in progress until this is passed to `Program::finish`"]
pub struct Pending<B> {
    /// Each device, its status before the build, and its result.
    builds: Vec<(usize, Status, Option<B>)>,
    specializations: Vec<Specialization>,
}

impl<B> Pending<B> {
    /// The first device that has no result yet.
    pub fn next_device(&self) -> Option<usize> {
        self.builds.iter().find(|build| build.2.is_none()).map(|build| build.0)
    }

    /// Notes the result for `device`, if it is one of this build's.
    pub fn set(&mut self, device: usize, build: B) {
        if let Some(entry) = self.builds.iter_mut().find(|entry| entry.0 == device) {
            entry.2 = Some(build);
        }
    }
}
