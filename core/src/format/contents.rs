//! What every reader makes of a binary.

use alloc::{string::String, vec::Vec};

use crate::compiler::{Input, Machine};
use crate::types::{DeviceCode, KernelSignature};

/// The kinds of file that [`read`](super::read) tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Our own ELF container.
    Cruller,
    /// A SPIR-V module.
    SpirV,
    /// Bare LLVM bitcode, such as SPIR 1.2.
    Bitcode,
    /// Beignet's tagged bitcode.
    BeignetBitcode,
    /// Beignet's executable.
    Genc,
    /// Intel's ELF with patch tokens.
    PatchTokens,
    /// Intel's zebin.
    Zebin,
    /// Intel's archive of binaries for several devices.
    Fat,
    /// Intel's ELF of link inputs.
    LinkInputs,
    /// AMD's OpenCL ELF.
    Amd,
    /// CM's virtual ISA.
    Cisa,
}

impl Format {
    /// A name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cruller => "Cruller container",
            Self::SpirV => "SPIR-V",
            Self::Bitcode => "LLVM bitcode",
            Self::BeignetBitcode => "Beignet bitcode",
            Self::Genc => "Beignet GENC",
            Self::PatchTokens => "Intel patch-token ELF",
            Self::Zebin => "Intel zebin",
            Self::Fat => "Intel fat archive",
            Self::LinkInputs => "Intel link-input ELF",
            Self::Amd => "AMD OpenCL ELF",
            Self::Cisa => "CISA",
        }
    }
}

/// How far a binary has been built: `CL_PROGRAM_BINARY_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    /// IR that has yet to be compiled.
    Intermediate,
    /// A compiled object.
    Object,
    /// A library.
    Library,
    /// An executable.
    Executable,
}

/// A named part of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section<'a> {
    /// Its name.
    pub name: String,
    /// Its content.
    pub bytes: &'a [u8],
}

/// A program's code for one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Native {
    /// What it was built for.
    pub machine: Machine,
    /// The kernels, each with an entry of the same name in `code` unless `unusable` is set.
    pub kernels: Vec<KernelSignature>,
    /// The code, data and relocations.
    pub code: DeviceCode,
    /// Why Cruller cannot run this code even on its own machine.
    pub unusable: Option<&'static str>,
}

/// The contents of a binary of any format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents<'a> {
    /// The file's format.
    pub format: Format,
    /// How far it has been built.
    pub kind: BinaryKind,
    /// The text of the options that it was built with.
    pub options: &'a [u8],
    /// Its code: a fat archive has several, and an object has none.
    pub natives: Vec<Native>,
    /// The kernels that it names apart from any code.
    pub declared: Vec<KernelSignature>,
    /// What to build it again from: the best that it carries, to be linked together if there are several.
    pub inputs: Vec<Input<'a>>,
    /// The OpenCL C source, if it carries that.
    pub source: &'a [u8],
    /// Its parts, for inspection.
    pub sections: Vec<Section<'a>>,
    /// Why `inputs` is empty, where there is more to say than that the file has no IR or source.
    pub no_inputs: Option<&'static str>,
    /// What its code cannot do although it runs, for the build log.
    pub warning: Option<&'static str>,
}

impl Contents<'_> {
    /// Contents with nothing in them yet.
    pub(crate) fn new(format: Format, kind: BinaryKind) -> Self {
        Self {
            format,
            kind,
            options: &[],
            natives: Vec::new(),
            declared: Vec::new(),
            inputs: Vec::new(),
            source: &[],
            sections: Vec::new(),
            no_inputs: None,
            warning: None,
        }
    }

    /// The index in `natives` of the code that suits `machine` best, if any does.
    pub(crate) fn runnable_on(&self, machine: &Machine) -> Option<usize> {
        let usable = || self.natives.iter().enumerate().filter(|(_, native)| native.unusable.is_none());
        let exact = usable().find(|(_, native)| native.machine == *machine);
        exact.or_else(|| usable().find(|(_, native)| machine.runs(&native.machine))).map(|(index, _)| index)
    }

    /// The kernels of the first code, or else those that the file declares.
    pub fn kernels(&self) -> &[KernelSignature] {
        self.natives.first().map_or(&self.declared, |native| &native.kernels)
    }
}
