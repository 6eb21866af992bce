//! What a build leaves: a binary and, for an executable, its checked table of kernels.

use alloc::{string::String, vec::Vec};
use core::fmt;
use core::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::{ArgumentKind, DeviceCode, KernelCode, KernelSignature};
use crate::compiler::Machine;
use crate::fallible::{TryGrow, try_format, try_string, try_to_vec};
use crate::format::{self, BinaryKind, Contents, Format};
use crate::{Error, Result};

/// Why a build has no binary. The log says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The program has errors, or the compiler could not finish.
    Program,
    /// The options are invalid.
    Options,
    /// The binary is damaged, or is of no use to the device.
    Binary,
    /// The build needs a compiler, and there is none.
    NoCompiler,
    /// The heap is exhausted.
    OutOfMemory,
}

/// The immutable result of building, compiling or linking for one device.
#[derive(Debug)]
pub struct Build {
    /// The text of its options.
    pub options: Vec<u8>,
    /// Its log.
    pub log: String,
    /// What came of it.
    pub result: Result<Binary, Failure>,
}

impl Build {
    /// A build that failed for `reason`.
    pub fn failed(failure: Failure, options: &[u8], reason: impl fmt::Display) -> Self {
        match (try_to_vec(options), try_format(format_args!("error: {reason}\n"))) {
            (Ok(options), Ok(log)) => Self { options, log, result: Err(failure) },
            _ => Self { options: Vec::new(), log: String::new(), result: Err(Failure::OutOfMemory) },
        }
    }

    /// A build that `error` stopped; `otherwise` is the failure if the error is a fault of the input.
    pub(super) fn stopped(error: Error, otherwise: Failure, options: &[u8]) -> Self {
        let failure = match error {
            Error::OutOfMemory => Failure::OutOfMemory,
            Error::NoCompiler => Failure::NoCompiler,
            _ => otherwise,
        };
        Self::failed(failure, options, error)
    }

    /// Takes a stored binary of any format for a device, with no compiler. If its code suits `machine`, the result has
    /// an [`executable`](Self::executable); if it only carries IR or source, it has none until it is built; and if it
    /// has neither, it fails.
    pub fn adopt(file: &[u8], machine: &Machine) -> Self {
        let adopted = format::read(file).and_then(|contents| Self::adopt_contents(file, contents, machine));
        adopted.unwrap_or_else(|error| Self::stopped(error, Failure::Binary, &[]))
    }

    pub(super) fn adopt_contents(file: &[u8], mut contents: Contents<'_>, machine: &Machine) -> Result<Self> {
        let executable = match contents.runnable_on(machine) {
            Some(index) => {
                let native = contents.natives.swap_remove(index);
                Some(Executable::new(native.kernels, native.code)?)
            }
            // A CM program can be created, and only fails to build.
            None if contents.inputs.is_empty() && contents.format != Format::Cisa => {
                return Ok(Self::failed(Failure::Binary, &[], Useless { contents: &contents, machine }));
            }
            None => None,
        };
        let binary = Binary { kind: contents.kind, bytes: try_to_vec(file)?, executable };
        let log = try_string(contents.warning.unwrap_or_default())?;
        Ok(Self { options: try_to_vec(contents.options)?, log, result: Ok(binary) })
    }

    /// The binary, if the build succeeded.
    pub fn binary(&self) -> Option<&Binary> {
        self.result.as_ref().ok()
    }

    /// The kernels and code, if the build made any.
    pub fn executable(&self) -> Option<&Executable> {
        self.binary()?.executable.as_ref()
    }
}

impl AsRef<Self> for Build {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// Says why a binary can neither be run nor rebuilt.
pub(super) struct Useless<'a> {
    pub contents: &'a Contents<'a>,
    pub machine: &'a Machine,
}

impl fmt::Display for Useless<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "this binary ({}) cannot be used on {}: ", self.contents.format.name(), self.machine)?;
        for native in &self.contents.natives {
            match native.unusable {
                Some(why) => write!(formatter, "{why}; ")?,
                None => write!(formatter, "it has code for {}; ", native.machine)?,
            }
        }
        formatter.write_str(self.contents.no_inputs.unwrap_or("it carries no IR or source to rebuild from"))
    }
}

/// A program for one device.
#[derive(Debug)]
pub struct Binary {
    /// How far it has been built.
    pub kind: BinaryKind,
    /// Its stored form: `CL_PROGRAM_BINARIES`.
    pub bytes: Vec<u8>,
    /// Its kernels and code, once it is ready to load.
    pub executable: Option<Executable>,
}

/// Device code in which every kernel has a signature and an entry point.
#[derive(Debug)]
pub struct Executable {
    signatures: Vec<KernelSignature>,
    code: DeviceCode,
    /// For each signature, its index in `code.kernels`.
    code_indices: Vec<usize>,
    by_name: HashTable<usize>,
    hasher: DefaultHashBuilder,
}

impl Executable {
    pub(super) fn new(signatures: Vec<KernelSignature>, code: DeviceCode) -> Result<Self> {
        let mut unclaimed = HashMap::new();
        unclaimed.try_reserve(code.kernels.len())?;
        unclaimed.extend(code.kernels.iter().enumerate().map(|(index, kernel)| (kernel.name.as_str(), index)));

        let hasher = DefaultHashBuilder::default();
        let hash = |&index: &usize| hasher.hash_one(signatures[index].name.as_str());
        let (mut by_name, mut code_indices) = (HashTable::new(), Vec::new());
        by_name.try_reserve(signatures.len(), hash)?;
        for (index, signature) in signatures.iter().enumerate() {
            let code_index =
                unclaimed.remove(signature.name.as_str()).ok_or(Error::Malformed("a kernel has no code of its own"))?;
            if code.kernels[code_index].entry >= code.code.len() as u64 {
                return Err(Error::Malformed("a kernel's entry point lies outside the code"));
            }
            if signature.arguments.iter().any(|argument| argument.kind != ArgumentKind::Value && argument.size != 8) {
                return Err(Error::Malformed("an argument has the wrong size for its kind"));
            }
            code_indices.try_push(code_index)?;
            by_name.insert_unique(hash(&index), index, hash);
        }
        drop(unclaimed);
        Ok(Self { signatures, code, code_indices, by_name, hasher })
    }

    /// The code, for the loader.
    pub fn code(&self) -> &DeviceCode {
        &self.code
    }

    /// The signatures of all kernels, blocks included. A kernel's index is its position here.
    pub fn signatures(&self) -> &[KernelSignature] {
        &self.signatures
    }

    /// The index of the kernel called `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.find(self.hasher.hash_one(name), |&index| self.signatures[index].name == name).copied()
    }

    /// The signature and the code of the kernel at `index`.
    pub fn kernel(&self, index: usize) -> Option<(&KernelSignature, &KernelCode)> {
        Some((self.signatures.get(index)?, self.code.kernels.get(*self.code_indices.get(index)?)?))
    }
}
