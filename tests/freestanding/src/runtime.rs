//! What Rust expects of libc and of `std`: an entry point, a heap, a panic handler and the memory functions.

use core::arch::{global_asm, naked_asm};
use core::ffi::{CStr, c_char};
use core::fmt::Write;

use linked_list_allocator::LockedHeap;

use crate::system::{Console, exit};

const LARGEST_HEAP: usize = 1 << 20;
/// `linked_list_allocator` keeps its first free-list entry in the heap.
const SMALLEST_HEAP: usize = 32;
const EXIT_USAGE: u8 = 2;
const EXIT_PANIC: u8 = 101;

#[global_allocator]
static HEAP: LockedHeap = LockedHeap::empty();
static mut HEAP_SPACE: [u8; LARGEST_HEAP] = [0; LARGEST_HEAP];

#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn _start() -> ! {
    naked_asm!("mov rdi, [rsp + 16]", "call {start}", start = sym start)
}

/// `argument` is `argv[1]`, which is null if there is none.
unsafe extern "C" fn start(argument: *const c_char) -> ! {
    // SAFETY: Linux passes C strings.
    let argument = (!argument.is_null()).then(|| unsafe { CStr::from_ptr(argument) });
    let size = argument.map_or(Some(LARGEST_HEAP), |text| text.to_str().ok()?.parse().ok());
    let Some(size @ SMALLEST_HEAP..=LARGEST_HEAP) = size else {
        let _ = writeln!(Console, "the heap takes {SMALLEST_HEAP} to {LARGEST_HEAP} bytes");
        exit(EXIT_USAGE)
    };
    // SAFETY: this runs once, and nothing else uses the space.
    unsafe { HEAP.lock().init((&raw mut HEAP_SPACE).cast(), size) };
    exit(crate::main())
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    let _ = writeln!(Console, "{info}");
    exit(EXIT_PANIC)
}

// In assembly, as the compiler would turn the same loops in Rust back into calls to these functions. The precompiled
// `alloc` names the two unwinding symbols, which nothing reaches under `panic = "abort"`.
global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp, strlen, rust_eh_personality, _Unwind_Resume",
    "memmove: cmp rdi, rsi; jbe memcpy",
    "    mov rax, rdi; mov rcx, rdx; lea rdi, [rdi + rdx - 1]; lea rsi, [rsi + rdx - 1]; std; rep movsb; cld; ret",
    "memcpy: mov rax, rdi; mov rcx, rdx; rep movsb; ret",
    "memset: mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "bcmp: memcmp: xor eax, eax; mov rcx, rdx; repe cmpsb; seta al; sbb eax, 0; ret",
    "strlen: xor eax, eax; mov rcx, -1; repne scasb; not rcx; lea rax, [rcx - 1]; ret",
    "rust_eh_personality: _Unwind_Resume: ud2",
);
