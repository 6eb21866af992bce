//! Requests and responses.

use alloc::{borrow::Cow, string::String, vec::Vec};

use crate::types::{BuildOptions, DeviceCode, Effort, KernelSignature, Target};

/// What a request is to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// [`Output::ir`] and [`Output::kernels`] from all inputs linked together, leaving undefined symbols open: a
    /// compiled object or a library.
    Compile,
    /// The same, with every symbol resolved, and [`Output::code`].
    Build,
    /// As `Build`, and the code's assembly text in [`Output::listing`].
    BuildAndList,
    /// Only [`Output::listing`], from one input of [`Language::MachineCode`]. A second may be its
    /// [`debug_object`](DeviceCode::debug_object), which adds the source lines.
    Disassemble,
}

/// What an input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// OpenCL C, exactly as the application gave it.
    OpenClC,
    /// A SPIR-V module, in either byte order.
    SpirV,
    /// An earlier [`Output::ir`].
    Ir,
    /// LLVM bitcode or text from elsewhere, 32-bit or 64-bit: SPIR 1.2, Beignet's objects, or clang's output.
    Llvm,
    /// Instructions for the request's machine.
    MachineCode,
}

/// The value of a SPIR-V specialisation constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specialization {
    /// Its `SpecId`.
    pub id: u32,
    /// Its bits, zero-extended. A boolean is true unless they are 0.
    pub bits: u64,
}

/// One translation unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input<'a> {
    /// What it is written in.
    pub language: Language,
    /// Its content.
    pub bytes: &'a [u8],
}

/// A header that `#include` finds before any file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// The name to include it by, which may have folders in it. The first header of a name counts.
    pub name: &'a [u8],
    /// Its source.
    pub text: &'a [u8],
}

/// One job for a compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request<'a> {
    /// What to produce.
    pub action: Action,
    /// How hard to work on it.
    pub effort: Effort,
    /// The device to produce it for.
    pub target: Cow<'a, Target>,
    /// The options. In a link, those that the inputs were compiled with are already merged in.
    pub options: Cow<'a, BuildOptions>,
    /// The inputs: at least one.
    pub inputs: Vec<Input<'a>>,
    /// Embedded headers, for inputs in OpenCL C.
    pub headers: Vec<Header<'a>>,
    /// Specialisation constants, for inputs in SPIR-V.
    pub specializations: Vec<Specialization>,
    /// The absolute path that relative paths start from; empty if there is none.
    pub working_directory: &'a [u8],
}

/// A file on disk that a build looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileUse {
    /// Its absolute path.
    pub path: Vec<u8>,
    /// The [`digest`] of the bytes that were read; `None` if there was no such file.
    pub digest: Option<u128>,
}

/// What a request produced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// The linked inputs as bitcode, before built-ins and optimisation, and so good for any device.
    pub ir: Vec<u8>,
    /// The kernels, in the order of their definitions.
    pub kernels: Vec<KernelSignature>,
    /// The device code.
    pub code: Option<DeviceCode>,
    /// Assembly text.
    pub listing: String,
}

/// A compiler's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Response {
    /// The result; `None` if the build failed.
    pub output: Option<Output>,
    /// Errors, warnings and remarks.
    pub log: String,
    /// Every file that was read or found missing.
    pub files: Vec<FileUse>,
    /// Whether the result depends on more than the request and `files`, as it does under `__TIME__`.
    pub volatile: bool,
}

/// The 128-bit XXH3 hash, by which files and cache entries are compared.
pub fn digest(bytes: &[u8]) -> u128 {
    twox_hash::XxHash3_128::oneshot(bytes)
}
