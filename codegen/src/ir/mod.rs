//! Copyable handles over LLVM's C API, so that passes can rewrite any instruction without `unsafe`.
//!
//! inkwell owns contexts and modules; its typed values suit building code, but not transforming it. The handles here
//! borrow nothing, and so the module stays private to the crate. Its users keep LLVM's two rules: no handle is used
//! once its object is erased or its module dropped, and a method is called only on the kind of object that it names.

/// Calls a function of `llvm_sys::core`.
macro_rules! llvm {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        #[allow(clippy::macro_metavars_in_unsafe)]
        // SAFETY: the handles are live and of the kind that the calling method names, by this module's rules.
        unsafe {
            inkwell::llvm_sys::core::$function($($argument),*)
        }
    }};
}

/// Declares a handle type. It is transparent, so that a slice of handles is a C array of references.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ident) $(, $nullable:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub inkwell::llvm_sys::prelude::$raw);

        $(impl $name {
            /// Wraps a reference that may be null.
            pub fn $nullable(raw: inkwell::llvm_sys::prelude::$raw) -> Option<Self> {
                (!raw.is_null()).then_some(Self(raw))
            }
        })?
    };
}

mod block;
mod builder;
mod compound;
mod debug;
mod function;
mod instruction;
mod lines;
mod metadata;
mod module;
mod types;
mod value;

pub use block::Block;
pub use builder::Builder;
pub use debug::{Declaration, Describer, Description};
pub use function::Function;
pub use instruction::{AtomicOp, FloatPredicate, IntPredicate, Opcode, Ordering};
pub use lines::Lines;
pub use metadata::{ErrorCollector, FUNCTION_CONVENTION, KERNEL_CONVENTION};
pub use module::{Linkage, Module};
pub use types::{Context, Type, TypeKind};
pub use value::Value;

use std::ffi::{CStr, CString, c_char};

/// The address spaces of spir64.
pub mod space {
    pub const PRIVATE: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const CONSTANT: u32 = 2;
    pub const LOCAL: u32 = 3;
    pub const GENERIC: u32 = 4;
}

const UNNAMED: *const c_char = c"".as_ptr();

/// The C array behind a slice of handles. LLVM's signatures say `mut`, but it only reads.
fn array<Handle, Raw>(handles: &[Handle]) -> *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<Raw>()) };
    handles.as_ptr().cast_mut().cast()
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Copies a string that LLVM keeps.
fn borrowed_text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    // SAFETY: LLVM returned this pointer together with this length.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

/// Copies and frees a string that LLVM allocated for us.
fn owned_text(message: *mut c_char) -> String {
    // SAFETY: LLVM's messages end in a NUL.
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    llvm!(LLVMDisposeMessage(message));
    text
}

/// Walks one of LLVM's linked lists. The next item is read ahead, so that the current one may be erased.
fn list<Item: Copy>(first: Option<Item>, next: impl Fn(Item) -> Option<Item>) -> impl Iterator<Item = Item> {
    std::iter::successors(first, move |item| next(*item))
}
