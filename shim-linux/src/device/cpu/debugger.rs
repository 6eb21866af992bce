//! GDB's JIT interface: a list of in-memory object files, and a function on which the debugger keeps a breakpoint.

use std::ptr::{self, NonNull};

use crate::os::{Lock, fork::PerProcess};

/// `struct jit_code_entry`.
#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

/// `struct jit_descriptor`.
#[repr(C)]
struct Descriptor {
    version: u32,
    action: Action,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[repr(u32)]
enum Action {
    Register = 1,
    Unregister = 2,
}

// The debugger finds the two names in each file's symbol table. Rust would export them, and then they could be bound to
// those of an LLVM in the same process; assembly can keep them hidden.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\", @progbits",
    ".globl __jit_debug_register_code",
    ".hidden __jit_debug_register_code",
    ".type __jit_debug_register_code, @function",
    "__jit_debug_register_code: ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\", @progbits",
    ".balign 8",
    ".globl __jit_debug_descriptor",
    ".hidden __jit_debug_descriptor",
    ".type __jit_debug_descriptor, @object",
    "__jit_debug_descriptor: .long 1",
    ".zero {size} - 4",
    ".size __jit_debug_descriptor, {size}",
    ".popsection",
    size = const size_of::<Descriptor>(),
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    safe fn __jit_debug_register_code();
}

/// Guards the descriptor and the links of every entry.
static LIST: PerProcess<Lock<()>> = PerProcess::new(Lock::default);

/// Changes the list with `relink`, and has the debugger look at `entry`.
fn announce(action: Action, entry: *mut Entry, relink: impl FnOnce(&mut *mut Entry)) {
    let _guard = LIST.get().lock();
    let descriptor = &raw mut __jit_debug_descriptor;
    // SAFETY: the lock makes this the only reference.
    let descriptor = unsafe { &mut *descriptor };
    relink(&mut descriptor.first);
    (descriptor.action, descriptor.relevant) = (action, entry);
    __jit_debug_register_code();
}

/// An object file that debuggers know of until this is dropped.
pub struct Registration {
    entry: NonNull<Entry>,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only under `LIST`.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives no access at all.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(object: Vec<u8>) -> Self {
        let entry = Entry {
            next: ptr::null_mut(),
            previous: ptr::null_mut(),
            object: object.as_ptr(),
            size: object.len() as u64,
        };
        let entry = NonNull::from(Box::leak(Box::new(entry)));
        // SAFETY: the lock is held, and every entry in the list is alive.
        announce(Action::Register, entry.as_ptr(), |first| unsafe {
            (*entry.as_ptr()).next = *first;
            if let Some(next) = first.as_mut() {
                next.previous = entry.as_ptr();
            }
            *first = entry.as_ptr();
        });
        Self { entry, _object: object }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let entry = self.entry.as_ptr();
        // SAFETY: the lock is held, and every entry in the list is alive.
        announce(Action::Unregister, entry, |first| unsafe {
            let Entry { next, previous, .. } = *entry;
            *previous.as_mut().map_or(first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: `new` leaked this box, and the list no longer leads to it.
        drop(unsafe { Box::from_raw(entry) });
    }
}
