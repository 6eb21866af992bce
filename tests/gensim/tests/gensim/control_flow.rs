//! Branches whose channels go different ways.

use crate::rig::{GENERATIONS, Rig, expect_lanes};

#[test]
fn if_else_and_endif() {
    let body = "
        cmp (16|M0) (lt)f0.0 null<1>:d r1.0<8;8,1>:d 5:w
        (f0.0) if (16|M0) OTHERWISE END
        mov (16|M0) r10.0<1>:ud 100:uw
        else (16|M0) END END
    OTHERWISE:
        mov (16|M0) r10.0<1>:ud 200:uw
    END:
        endif (16|M0) AFTER
    AFTER:
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud r1.0<8;8,1>:ud";
    expect_lanes(&GENERATIONS, body, |lane| lane + if lane < 5 { 100 } else { 200 });
}

#[test]
fn a_loop_with_break_and_continue() {
    let body = "
        mov (16|M0) r10.0<1>:ud 0:uw
        mov (16|M0) r4.0<1>:ud 0:uw
    LOOP:
        add (16|M0) r4.0<1>:ud r4.0<8;8,1>:ud 1:uw
        cmp (16|M0) (gt)f0.0 null<1>:ud r4.0<8;8,1>:ud r1.0<8;8,1>:ud
        (f0.0) break (16|M0) AGAIN AGAIN
        and (16|M0) (eq)f0.0 null<1>:ud r4.0<8;8,1>:ud 1:uw
        (f0.0) cont (16|M0) AGAIN AGAIN
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud r4.0<8;8,1>:ud
    AGAIN:
        while (16|M0) LOOP";
    expect_lanes(&GENERATIONS, body, |lane| (1..=lane).step_by(2).sum());
}

#[test]
fn goto_and_join() {
    let body = "
        mov (16|M0) r10.0<1>:ud 0:uw
        cmp (16|M0) (lt)f0.0 null<1>:d r1.0<8;8,1>:d 4:w
        (f0.0) goto (16|M0) SECOND SECOND
        cmp (16|M0) (lt)f0.0 null<1>:d r1.0<8;8,1>:d 99:w
        (f0.0) goto (16|M0) SECOND LAST
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 1:uw
    SECOND:
        join (16|M0) LAST
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 2:uw
    LAST:
        join (16|M0) AFTER
    AFTER:
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 4:uw";
    let expected = |lane| if lane < 4 { 6 } else { 4 };
    expect_lanes(&["icl", "tgl"], body, expected);
    // Before Gen11 it is the channels with a false predicate that go, as Intel's compiler knows.
    expect_lanes(&["bdw", "skl"], &body.replace("(f0.0) goto", "(~f0.0) goto"), expected);
}

#[test]
fn a_predicated_call_and_a_jump() {
    let body = "
        mov (16|M0) r10.0<1>:ud 1:uw
        (W) jmpi MAIN
    DOUBLE:
        shl (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 1:uw
        ret (16|M0) r20.0
    MAIN:
        cmp (16|M0) (ge)f0.0 null<1>:d r1.0<8;8,1>:d 9:w
        (f0.0) call (16|M0) r20.0 DOUBLE
        call (16|M0) r20.0 DOUBLE";
    expect_lanes(&GENERATIONS, body, |lane| if lane >= 9 { 4 } else { 2 });
}

#[test]
fn the_right_mask_disables_channels_of_the_last_thread_only() {
    let mut rig = Rig::new("skl", "mov (16|M0) r10.0<1>:ud r1.0<8;8,1>:ud");
    (rig.threads, rig.channels) = (2, 0b111);
    rig.dispatch().unwrap();
    assert_eq!(rig.buffer[..32], (0..19).chain(1019..1032).collect::<Vec<_>>());
}
