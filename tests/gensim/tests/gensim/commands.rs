//! The command streamer.

use crate::rig::{BATCH, BATCH_END, BUFFER, MEDIA_STATE_FLUSH, Rig, STALL};

const BUFFER_ADDRESS: u32 = BUFFER as u32;

/// A kernel that adds one to each of the first sixteen dwords.
pub fn incrementing(device: &str) -> Rig {
    let body = "shl (16|M0) r4.0<1>:ud r1.0<8;8,1>:ud 2:uw
        send (16|M0) r10 r4 0xC 0x04205E00
        add (16|M0) r10.0<1>:ud r10.0<8;8,1>:ud 1:uw";
    Rig::new(device, body)
}

#[test]
fn state_lasts_from_batch_to_batch() {
    let mut rig = incrementing("skl");
    rig.submit(&[&rig.setup()]).unwrap();
    let dispatches = rig.submit(&[&rig.walker(), &MEDIA_STATE_FLUSH, &STALL, &rig.walker()]).unwrap();
    assert_eq!((dispatches.len(), rig.buffer[0]), (2, 1002));
}

#[test]
fn a_walker_starts_at_its_first_group_and_can_take_its_size_from_registers() {
    let mut rig = Rig::new("skl", "mov (16|M0) r10.0<1>:ud r0.1<0;1,0>:ud");
    let mut walker = rig.walker();
    (walker[0], walker[5]) = (walker[0] | 1 << 10, 3);
    let dimensions = [0x1100_0005, 0x2500, 5, 0x2504, 2, 0x2508, 1];
    let dispatches = rig.submit(&[&rig.setup(), &dimensions, &walker]).unwrap();
    assert_eq!((dispatches[0].groups, rig.buffer[0]), (4, 4));
}

#[test]
fn registers_arithmetic_and_stores() {
    let mut rig = incrementing("tgl");
    let load = [0x1100_0001, 0x2600, 42, 0x1480_0002, 0x2608, BUFFER_ADDRESS + 4, 0];
    let subtract = [0x0d00_0003, 0x0800_8001, 0x0800_8400, 0x1010_0000, 0x1800_0831];
    let store = [0x1200_0002, 0x2610, BUFFER_ADDRESS, 0];
    let post_sync = [STALL[0], STALL[1] | 1 << 14, BUFFER_ADDRESS + 8, 0, 7, 8];
    rig.submit(&[&load, &subtract, &store, &post_sync]).unwrap();
    assert_eq!(rig.buffer[..5], [1001 - 42, 1001, 7, 8, 1004]);
}

#[test]
fn a_second_level_batch_returns() {
    let mut rig = incrementing("skl");
    let store = |index: u32, value| [0x1000_0002, BUFFER_ADDRESS + 4 * index, 0, value];
    let call = [0x18c0_0101, BATCH as u32 + 32, 0];
    rig.submit(&[&call, &store(0, 1), &[BATCH_END], &store(0, 2), &store(1, 3)]).unwrap();
    assert_eq!(rig.buffer[..2], [1, 3]);
}
