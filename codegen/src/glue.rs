//! Safe wrappers of the C++ in `glue/`.

use std::ffi::{CString, c_char, c_void};

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMValueRef};
use inkwell::module::Module;

/// What a path names.
pub struct Entry<'a> {
    /// A number that only other names of the same file have.
    pub identity: u64,
    /// The text, if it is a file.
    pub contents: Option<&'a [u8]>,
}

/// Everything outside itself that clang may touch.
pub trait Environment {
    /// Finds a file.
    fn look_up(&mut self, path: &[u8]) -> Entry<'_>;
    /// Takes diagnostics.
    fn log(&mut self, text: &[u8]);
}

#[repr(C)]
struct Bytes {
    data: *const u8,
    size: usize,
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), size: bytes.len() }
    }
}

#[repr(C)]
struct RawEntry {
    is_file: bool,
    identity: u64,
    contents: Bytes,
}

#[repr(C)]
struct Host {
    state: *mut c_void,
    look_up: unsafe extern "C" fn(*mut c_void, Bytes) -> RawEntry,
    log: unsafe extern "C" fn(*mut c_void, Bytes),
}

unsafe extern "C" {
    fn cruller_compile_source(
        context: LLVMContextRef,
        arguments: *const *const c_char,
        argument_count: usize,
        name: Bytes,
        source: Bytes,
        host: *const Host,
    ) -> LLVMModuleRef;
    fn cruller_drop_promises(function: LLVMValueRef);
    fn cruller_replace_opaque_types(module: LLVMModuleRef);
    fn cruller_infer_address_spaces(module: LLVMModuleRef);
    fn cruller_use_ptx_address_spaces(module: LLVMModuleRef);
    fn cruller_clear_fast_math_flags(instruction: LLVMValueRef);
    safe fn cruller_on_out_of_memory(handler: extern "C" fn() -> !);
}

unsafe extern "C" fn look_up<E: Environment>(state: *mut c_void, path: Bytes) -> RawEntry {
    // SAFETY: `state` is the environment that `compile_source` borrows, and `path` is a C++ string's content.
    let (environment, path) = unsafe { (&mut *state.cast::<E>(), std::slice::from_raw_parts(path.data, path.size)) };
    let Entry { identity, contents } = environment.look_up(path);
    RawEntry { is_file: contents.is_some(), identity, contents: contents.unwrap_or_default().into() }
}

unsafe extern "C" fn log<E: Environment>(state: *mut c_void, text: Bytes) {
    // SAFETY: as in `look_up`.
    unsafe { (*state.cast::<E>()).log(std::slice::from_raw_parts(text.data, text.size)) }
}

/// Runs clang with `-cc1` `arguments` on `source`, which diagnostics call `name`.
pub fn compile_source<'c, E: Environment>(
    context: &'c Context,
    arguments: &[CString],
    name: &[u8],
    source: &[u8],
    environment: &mut E,
) -> Option<Module<'c>> {
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let host = Host { state: std::ptr::from_mut(environment).cast(), look_up: look_up::<E>, log: log::<E> };
    // SAFETY: everything passed outlives the call, the glue copies a file before its next look-up, and it gives up the
    // module that it returns.
    unsafe {
        let module =
            cruller_compile_source(context.raw(), pointers.as_ptr(), pointers.len(), name.into(), source.into(), &host);
        (!module.is_null()).then(|| Module::new(module))
    }
}

/// Removes the function's promises that values are set, finite, in range, aligned or not null, and that loops end.
pub fn drop_promises(function: crate::ir::Function) {
    // SAFETY: the function is live.
    unsafe { cruller_drop_promises(function.0) }
}

/// Replaces every `target("spirv.…")` type by a pointer, and every cast of a null pointer by plain null.
pub fn replace_opaque_types(module: &Module) {
    // SAFETY: the module is live.
    unsafe { cruller_replace_opaque_types(module.as_mut_ptr()) }
}

/// Gives each generic pointer whose origin is known the address space that it points into.
pub fn infer_address_spaces(module: &Module) {
    // SAFETY: the module is live.
    unsafe { cruller_infer_address_spaces(module.as_mut_ptr()) }
}

/// Takes the fast-math flags from an instruction that can have them. The C API can only add some.
pub fn clear_fast_math_flags(instruction: crate::ir::Value) {
    // SAFETY: the instruction is live.
    unsafe { cruller_clear_fast_math_flags(instruction.0) }
}

/// Has `handler` called when LLVM or clang cannot allocate.
pub fn on_out_of_memory(handler: extern "C" fn() -> !) {
    cruller_on_out_of_memory(handler);
}

/// Makes every `constant` pointer type global, and every generic one the plain `ptr`. The module must have no variables
/// in those two spaces. Casts between spaces that are now the same are left for the caller to remove.
pub fn use_ptx_address_spaces(module: &Module) {
    // SAFETY: the module is live.
    unsafe { cruller_use_ptx_address_spaces(module.as_mut_ptr()) }
}
