//! The data ports, barriers and scratch space.

use crate::rig::{BUFFER, GENERATIONS, Rig, expect_lanes};

pub const BARRIER: &str = "
    (W) and (8|M0) r30.0<1>:ud r0.2<0;1,0>:ud 0x0F000000:ud
    (W) send (1|M0) null r30 0x3 0x02000004
    (W) wait n0.0<0;1,0>:ud\n";

const HEADER: &str = "(W) mov (8|M0) r20.0<1>:ud r0.0<8;8,1>:ud\n";

/// Puts the 64-bit addresses of eight elements of the buffer, `stride` bytes apart, in r20 and r21.
fn addresses(stride: u32) -> String {
    format!(
        "mov (16|M0) r10.0<1>:ud 0:uw
        mov (16|M0) r20.0<1>:ud 0:uw
        mul (8|M0) r4.0<1>:ud r1.0<8;8,1>:ud {stride}:uw
        add (8|M0) r20.0<2>:ud r4.0<8;8,1>:ud {:#x}:ud\n",
        BUFFER + 256
    )
}

#[test]
fn an_untyped_read_packs_its_channels_and_gives_zero_past_the_end() {
    let green_and_alpha = "mul (16|M0) r4.0<1>:ud r1.0<8;8,1>:ud 512:uw
        send (16|M0) r20 r4 0xC 0x04405500
        mov (16|M0) r10.0<1>:ud r22.0<8;8,1>:ud";
    expect_lanes(&GENERATIONS, green_and_alpha, |lane| if lane < 8 { 1003 + 128 * lane } else { 0 });
}

#[test]
fn byte_scattered_reads_need_no_alignment() {
    let words = "send (16|M0) r20 r1 0xA 0x04210500\n and (16|M0) r10.0<1>:ud r20.0<8;8,1>:ud 0xFFFF:uw";
    let bytes: Vec<u8> = (1000u32..1008).flat_map(u32::to_le_bytes).collect();
    expect_lanes(&GENERATIONS, words, |lane| {
        u16::from_le_bytes([bytes[lane as usize], bytes[lane as usize + 1]]).into()
    });
}

#[test]
fn a_read_across_the_end_of_a_buffer_gives_the_bytes_before_it() {
    let dwords = "add (16|M0) r20.0<1>:ud r1.0<8;8,1>:ud 4088:uw\n send (16|M0) r10 r20 0xA 0x04210900";
    let last_bytes: u128 = 2023 << 32 | 2022;
    expect_lanes(&GENERATIONS, dwords, |lane| (last_bytes >> (8 * lane)) as u32);
}

#[test]
fn block_and_constant_reads() {
    let at = |offset: u32, send: &str| format!("{HEADER}(W) mov (1|M0) r20.2<1>:ud {offset}:uw\n(W) {send}");
    expect_lanes(&GENERATIONS, &at(3, "send (8|M0) r10 r20 0xA 0x02280300"), |lane| 1012 + lane);
    expect_lanes(&GENERATIONS, &at(20, "send (8|M0) r10 r20 0xA 0x02284300"), |lane| 1005 + lane);
    expect_lanes(&GENERATIONS, "send (16|M0) r10 r1 0x9 0x0420C300", |lane| 1000 + lane);
}

#[test]
fn a64_messages() {
    let qwords = format!("{} send (8|M0) r10 r20 0xC 0x042402FF", addresses(16));
    expect_lanes(&GENERATIONS, &qwords, |lane| 1064 + lane / 2 * 4 + lane % 2);
    let block = format!("{} (W) send (8|M0) r10 r20 0xC 0x022D03FF", addresses(4));
    expect_lanes(&GENERATIONS, &block, |lane| 1064 + lane);
}

#[test]
fn atomics_go_lane_by_lane() {
    let add = "mov (16|M0) r20.0<1>:ud 400:uw
        mov (16|M0) r22.0<1>:ud r1.0<8;8,1>:ud
        send (16|M0) r10 r20 0xC 0x0820A700";
    expect_lanes(&GENERATIONS, add, |lane| 1100 + (0..lane).sum::<u32>());

    let float_max = "mov (16|M0) r20.0<1>:ud 400:uw
        mov (16|M0) r22.0<1>:f r1.0<8;8,1>:ud
        send (16|M0) r10 r20 0xC 0x0826E100";
    expect_lanes(&["skl", "icl", "tgl"], float_max, |lane| if lane < 2 { 1100 } else { (lane as f32 - 1.0).to_bits() });

    let add_64 = format!("{} mov (16|M0) r22.0<1>:ud 0xFFFFFFFF:ud\n send (8|M0) r10 r20 0xC 0x0824B7FF", addresses(0));
    expect_lanes(&GENERATIONS, &add_64, |dword| if dword % 2 == 0 { 1064 - dword / 2 } else { 1065 });
}

#[test]
fn threads_share_local_memory_across_a_barrier() {
    let body = format!(
        "shl (16|M0) r20.0<1>:ud r1.0<8;8,1>:ud 2:uw
        mov (16|M0) r22.0<1>:ud r1.0<8;8,1>:ud
        send (16|M0) null r20 0xC 0x08025EFE
        {BARRIER}
        add (16|M0) r24.0<1>:d -r20.0<8;8,1>:d 188:w
        send (16|M0) r10 r24 0xC 0x04205EFE"
    );
    for device in GENERATIONS {
        let mut rig = Rig::new(device, &body);
        (rig.threads, rig.groups, rig.has_barrier) = (3, 2, true);
        assert_eq!(rig.dispatch().unwrap().messages["barrier"], 6);
        assert_eq!(rig.buffer[..48], (0..48).rev().collect::<Vec<_>>());
    }
}

#[test]
fn scratch_space_keeps_a_spill_and_is_counted() {
    let body = format!(
        "{HEADER} mov (16|M0) r21.0<1>:ud r1.0<8;8,1>:ud
        (W) send (16|M0) null r20 0xA 0x060F1004
        (W) send (16|M0) r10 r20 0xA 0x022D1004"
    );
    expect_lanes(&GENERATIONS, &body, |lane| lane);
    let stats = Rig::new("skl", &body).dispatch().unwrap();
    assert_eq!((stats.scratch_bytes_written, stats.scratch_bytes_read), (64, 64));
}

#[test]
fn stats_count_instructions_lanes_messages_and_lines() {
    let mut rig = Rig::new("skl", "shl (16|M0) r4.0<1>:ud r1.0<8;8,1>:ud 5:uw\n send (16|M0) r10 r4 0xC 0x04205E00");
    (rig.groups, rig.channels) = (2, 0xff);
    let stats = rig.dispatch().unwrap();
    // Each thread has four SIMD16 instructions with half their lanes on, and two SIMD8 ones with no mask.
    assert_eq!((stats.threads, stats.instructions, stats.lanes, stats.active_lanes), (2, 12, 160, 96));
    assert_eq!(stats.messages, [("end_of_thread", 2), ("untyped_read", 2), ("untyped_write", 2)].into());
    assert_eq!((stats.cache_lines, stats.distinct_cache_lines), (10, 4));
}
