//! The bound that a CPU kernel states for its stack.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, ptr, slice};

use cruller_core::abi::Launch;
use cruller_core::compiler::{Cpu, Machine};
use cruller_core::load::{SerialCpu, load};
use cruller_core::program::{ArgumentBlock, Build, Segment, Value};
use cruller_core::{Allocator, Device, Dispatch, Result};
use cruller_tests::{Cl, project_file};

/// Pages that are good for code and data at once, and are never freed.
struct OpenPages;

impl Allocator for OpenPages {
    type Memory = &'static mut [u8];

    fn allocate(&self, size: usize) -> Result<Self::Memory> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        // SAFETY: the mapping is new, and has this size.
        unsafe {
            let start = libc::mmap(ptr::null_mut(), size, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            Ok(slice::from_raw_parts_mut(start.cast(), size))
        }
    }

    fn address(&self, memory: &Self::Memory) -> u64 {
        memory.as_ptr() as u64
    }

    fn bytes<'m>(&self, memory: &'m mut Self::Memory) -> &'m mut [u8] {
        memory
    }

    fn seal(&self, _: &mut Self::Memory, _: Segment, _: Range<usize>) -> Result<()> {
        Ok(())
    }
}

static ENTRY: AtomicU64 = AtomicU64::new(0);
static STACK_TOP: AtomicU64 = AtomicU64::new(0);

/// Passes its arguments to `ENTRY`, on the stack below `STACK_TOP`.
#[unsafe(naked)]
extern "C" fn on_other_stack() {
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -16]!; mov x29, sp; adrp x9, {top}; ldr x9, [x9, :lo12:{top}]; mov sp, x9",
        "adrp x9, {entry}; ldr x9, [x9, :lo12:{entry}]; blr x9; mov sp, x29; ldp x29, x30, [sp], 16; ret",
        top = sym STACK_TOP,
        entry = sym ENTRY,
    );
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rbp; mov rbp, rsp; mov rsp, [rip + {top}]; call [rip + {entry}]; mov rsp, rbp; pop rbp; ret",
        top = sym STACK_TOP,
        entry = sym ENTRY,
    );
}

/// The stack that the kernel `k` states, and what it has used.
fn stated_and_used(binary: &[u8]) -> (usize, usize) {
    const PAINT: u128 = u128::MAX / 7;
    let build = Build::adopt(binary, &Machine::Cpu(Cpu::host()));
    let executable = build.executable().unwrap();
    let (signature, kernel) = executable.kernel(executable.find("k").unwrap()).unwrap();
    let program = load(executable.code(), &OpenPages).unwrap();
    let (mut data, mut stack) = (vec![0f64; 64 * 64], vec![PAINT; 1 << 16]);
    let arguments = ArgumentBlock::pack(signature, kernel, [Value::Address(data.as_mut_ptr() as u64)]).unwrap();
    ENTRY.store(program.entry(kernel), Relaxed);
    STACK_TOP.store(stack.as_mut_ptr_range().end as u64, Relaxed);
    let launch = &Launch::new(signature, kernel, &[64], None).unwrap();
    let entry = on_other_stack as *const () as u64;
    let dispatch = Dispatch { kernel, entry, arguments: arguments.bytes(), launch, local_memory_size: 0 };
    // SAFETY: the driver built the kernel, which stays within `data`.
    unsafe { SerialCpu.submit(&dispatch) }.unwrap();
    let untouched = stack.iter().take_while(|&&word| word == PAINT).count();
    (kernel.cpu().stack_size.unwrap() as usize, size_of_val(&stack[untouched..]))
}

#[test]
fn a_kernel_and_its_callees_stay_within_the_stack_that_it_states() {
    // Each function keeps 48 values across its call of the next.
    let body = |call: &str| {
        let loads: String = (0..48).map(|row| format!("double v{row} = p[{row} * 64 + i];")).collect();
        let stores: String = (0..48).map(|row| format!("p[{row} * 64 + i] += v{row};")).collect();
        format!("{loads} {call}; {stores}")
    };
    let function =
        |name, call| format!("__attribute__((noinline)) void {name}(global double *p, int i) {{ {} }}", body(call));
    let kernel = format!("kernel void k(global double *p) {{ int i = get_global_id(0); {} }}", body("outer(p, i)"));
    let source = [function("inner", "p[(int)p[i]] = 0"), function("outer", "inner(p, i)"), kernel].concat();
    let (cl, mut most_used) = (Cl::new(), 0);
    for options in ["", "-cl-opt-disable", "-cruller-lanes=16"] {
        let (stated, used) = stated_and_used(&cl.build(&source, options).binary());
        assert!(used <= stated && stated <= 4 * used + 2048, "with '{options}', it states {stated} and uses {used}");
        most_used = most_used.max(used);
    }
    assert!(most_used > 8192, "the frames are too small to show anything: {most_used}");
}

#[test]
fn a_binary_of_the_first_release_states_no_stack() {
    let file = fs::read(project_file("tests/binaries/cruller-v1.bin")).unwrap();
    let build = Build::adopt(&file, &Machine::Cpu(Cpu::named("x86-64").unwrap()));
    assert_eq!(build.executable().unwrap().kernel(0).unwrap().1.cpu().stack_size, None);
}
