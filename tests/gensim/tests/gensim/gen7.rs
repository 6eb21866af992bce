//! What Ivy Bridge and Haswell do otherwise than Gen8.

use gensim::Check;

use crate::checks::{expect, run};
use crate::rig::{Rig, expect_lanes};

const BOTH: [&str; 2] = ["ivb", "hsw"];

#[test]
fn arithmetic_has_its_own_layout_and_meanings() {
    expect_lanes(&BOTH, "mul (16|M0) r10.0<1>:ud r1.0<8;8,1>:ud 0x30005:ud", |lane| 5 * lane);
    let halves = "mov (16|M0) r20.0<1>:f r1.0<8;8,1>:ud
        mad (8|M0) r22.0<1>:f r20.0<2;1>:f -r20.0<2;1>:f r20.0<1>:f
        mad (8|M8) r23.0<1>:f r21.0<2;1>:f -r21.0<2;1>:f r21.0<1>:f
        f32to16 (16|M0) r24.0<2>:w r22.0<8;8,1>:f
        f16to32 (16|M0) r26.0<1>:f r24.0<16;8,2>:w
        mov (16|M0) r10.0<1>:d -r26.0<8;8,1>:f";
    expect_lanes(&BOTH, halves, |lane| lane * lane - lane);
    let denormal = "(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0xC0:uw {Switch}
        add (16|M0) r10.0<1>:f r1.0<8;8,1>:f r1.0<8;8,1>:f";
    expect_lanes(&BOTH, denormal, |_| 0);
}

#[test]
fn branches_count_eight_bytes() {
    let code = "mov (16|M0) r10.0<1>:ud 0:uw
        AGAIN:
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 3:uw
        cmp (16|M0) (lt)f1.1 null<1>:d r10.0<8;8,1>:d r1.0<8;8,1>:d
        (f1.1) while (16|M0) AGAIN
        (W) jmpi PAST
        mov (16|M0) r10.0<1>:ud 0:uw
        PAST:";
    expect_lanes(&["hsw"], code, |lane| lane.max(1).next_multiple_of(3));
}

#[test]
fn a_jump_has_sixteen_bits_before_haswell() {
    let mut rig =
        Rig::uncompacted("ivb", "mov (16|M0) r10.0<1>:ud 1:uw\n (W) jmpi PAST\n mov (16|M0) r10.0<1>:ud 0:uw\n PAST:");
    // Beignet leaves the upper half clear in a jump backwards, so that half cannot count.
    rig.code[28..32].copy_from_slice(&0x7777_0002u32.to_le_bytes());
    assert_eq!(rig.results(), [1; 16]);
}

#[test]
fn instructions_that_only_later_gpus_take() {
    let floats = "mov (16|M0) r20.0<1>:f 1.0:f";
    let mad = format!("{floats}\n mad (16|M0) r22.0<1>:f r20.0<2;1>:f r20.0<2;1>:f r20.0<1>:f");
    run("hsw", &mad).unwrap();
    expect(run("ivb", &mad), Check::Operand, "at most 8 wide");
    expect(run("hsw", "mov (16|M0) r20.0<1>:ud r1.0<16;16,1>:ub"), Check::Operand, "a source register of its own");
    expect(run("hsw", "mov (32|M0) r20.0<1>:uw 0:uw"), Check::Operand, "both halves");
    expect(run("hsw", "send (8|M0) r10 r1 0xC 0x04146EFF"), Check::Unknown, "does not exist on Gen7");
    expect(run("ivb", "send (16|M0) r10 r1 0xC 0x04205E00"), Check::Unknown, "shared function 0xc");
}

#[test]
fn haswell_threads_are_told_where_their_local_memory_is() {
    let store = "mov (16|M0) r20.0<1>:ud 0:uw\n mov (16|M0) r22.0<1>:ud 0:uw\n send (16|M0) null r20 0xC 0x08025EFE";
    run("hsw", &format!("(W) shr (1|M0) sr0.1<1>:ud r0.0<0;1,0>:ud 16:uw\n{store}")).unwrap();
    expect(run("hsw", store), Check::Message, "sr0.1");
}

#[test]
fn state_that_gen7_needs() {
    let changed = |name: &str, index: usize, value: u32| {
        let mut rig = Rig::new("hsw", "mov (16|M0) r10.0<1>:ud 0:uw");
        let mut state = rig.state();
        state.iter_mut().find(|command| command.0 == name).unwrap().1[index] = value;
        rig.submit(&[&Vec::from_iter(state.into_iter().flat_map(|command| command.1)), &rig.walker()])
    };
    expect(changed("bases", 7, 1), Check::State, "upper bound");
    expect(changed("front end", 2, 100 << 16), Check::State, "GPGPU mode");
    expect(changed("front end", 1, 11), Check::State, "scratch space");
}
