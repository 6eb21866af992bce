//! How many SIMD16 instructions the simulator executes in a second of one core's time, with every check on.

#[expect(dead_code, reason = "the benchmark needs only part of the tests' rig")]
#[path = "../tests/gensim/rig.rs"]
mod rig;

use std::process::ExitCode;

const NEEDED_MILLIONS: f64 = 10.0;

/// Sixteen SIMD16 instructions in a loop: integer and float arithmetic, a conversion, a load and a branch.
const KERNEL: &str = "
    (W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw
    mov (16|M0) r10.0<1>:f 0.0:f
    mov (16|M0) r12.0<1>:ud r1.0<8;8,1>:ud
    mov (16|M0) r14.0<1>:ud 0:uw
LOOP:
    mul (16|M0) r16.0<1>:ud r12.0<8;8,1>:ud 40503:uw
    shr (16|M0) r18.0<1>:ud r16.0<8;8,1>:ud 7:uw
    xor (16|M0) r12.0<1>:ud r16.0<8;8,1>:ud r18.0<8;8,1>:ud
    and (16|M0) r20.0<1>:ud r12.0<8;8,1>:ud 0xF0:uw
    add (16|M0) r20.0<1>:ud r20.0<8;8,1>:ud 256:uw
    send (16|M0) r22 r20 0xC 0x04205E00
    mov (16|M0) r24.0<1>:f r22.0<8;8,1>:ud
    mul (16|M0) r26.0<1>:f r24.0<8;8,1>:f 0.001:f
    mad (16|M0) r28.0<1>:f r24.0<4;1>:f r26.0<4;1>:f r26.0<1>:f
    mad (16|M0) r28.0<1>:f r28.0<4;1>:f -r26.0<4;1>:f r24.0<1>:f
    cmp (16|M0) (lt)f0.1 null<1>:f r28.0<8;8,1>:f r10.0<8;8,1>:f
    (f0.1) sel (16|M0) r30.0<1>:f r28.0<8;8,1>:f r26.0<8;8,1>:f
    add (16|M0) r10.0<1>:f r10.0<8;8,1>:f r30.0<8;8,1>:f
    add (16|M0) r14.0<1>:ud r14.0<8;8,1>:ud 1:uw
    cmp (16|M0) (lt)f0.0 null<1>:ud r14.0<8;8,1>:ud 1000:uw
    (f0.0) while (16|M0) LOOP";

/// The processor time of this thread, which other work on the machine does not inflate.
fn processor_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn main() -> ExitCode {
    let mut fast_enough = true;
    for (device, region) in [("skl", "<2;1>"), ("tgl", "<8;1>")] {
        let mut rig = rig::Rig::new(device, &KERNEL.replace("<4;1>", region));
        (rig.threads, rig.groups, rig.config.count_traffic) = (4, 250, false);
        let start = processor_seconds();
        let instructions = rig.dispatch().expect("the kernel breaks no rule").instructions;
        let millions = instructions as f64 / 1e6 / (processor_seconds() - start);
        println!("{device}: {millions:.1} million SIMD16 instructions a second");
        fast_enough &= millions >= NEEDED_MILLIONS;
    }
    if fast_enough { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
