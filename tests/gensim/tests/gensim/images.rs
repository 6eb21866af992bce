//! The sampler, typed messages and tiling.

use crate::rig::{GENERATIONS, IMAGE, Rig};

const R32_FLOAT: u32 = 216;
const R8G8B8A8_UNORM: u32 = 199;
const Y_TILED: u32 = 3 << 12;

/// A 2D image of 64 by 64 dwords, in which each dword in memory holds its own index as a float.
fn with_image(device: &str, format: u32, tiling: u32, body: &str) -> Rig {
    let mut rig = Rig::new(device, body);
    let identity = 4 << 25 | 5 << 22 | 6 << 19 | 7 << 16;
    rig.image_state = [1 << 29 | format << 18 | tiling, 0, 63 << 16 | 63, 255, 0, 0, 0, identity, IMAGE as u32, 0];
    rig.image = (0..4096).map(|index| (index as f32).to_bits()).collect();
    rig
}

#[test]
fn a_load_follows_y_tiles() {
    // Loads red at (5 * lane, 3 * lane). Gen8 takes the level second, and the others take it third.
    for (device, v, lod) in [("bdw", 24, 22), ("skl", 22, 24), ("tgl", 22, 24)] {
        let body = format!(
            "mul (16|M0) r20.0<1>:ud r1.0<8;8,1>:ud 5:uw
            mul (16|M0) r{v}.0<1>:ud r1.0<8;8,1>:ud 3:uw
            mov (16|M0) r{lod}.0<1>:ud 0:uw
            send (16|M0) r10 r20 0x2 0x0C847001
            mov (16|M0) r10.0<1>:ud r10.0<8;8,1>:f"
        );
        // A tile is 32 texels square, stored as columns four texels wide. Texels outside the image are zero.
        let index = |x: u32, y: u32| (y / 32 * 2 + x / 32) * 1024 + x % 32 / 4 * 128 + y % 32 * 4 + x % 4;
        let expected: Vec<u32> = (0..16).map(|lane| if lane < 13 { index(5 * lane, 3 * lane) } else { 0 }).collect();
        assert_eq!(with_image(device, R32_FLOAT, Y_TILED, &body).results()[..], expected, "{device}");
    }
}

#[test]
fn gen8_ignores_the_slice_pitch_of_a_volume() {
    // Loads the first texel of slice 1, in a volume of 6 rows whose slice pitch says 16. Rows are padded to four.
    for (device, row) in [("bdw", 8), ("skl", 16)] {
        let body = "mov (16|M0) r20.0<1>:ud 0:uw
            mov (16|M0) r22.0<1>:ud 0:uw
            mov (16|M0) r24.0<1>:ud 0:uw
            mov (16|M0) r26.0<1>:ud 1:uw
            send (16|M0) r10 r20 0x2 0x10847001";
        let mut rig = with_image(device, R32_FLOAT, 0, body);
        rig.image_state[..4].copy_from_slice(&[
            2 << 29 | R32_FLOAT << 18 | 1 << 16,
            16 / 4,
            5 << 16 | 63,
            1 << 21 | 255,
        ]);
        assert_eq!(rig.results().map(f32::from_bits), [64.0 * row as f32; 16], "{device}");
    }
}

#[test]
fn filters_and_address_modes() {
    // Samples row 1 at u = lane / 2 - 3, in texels.
    let body = "add (16|M0) r20.0<1>:d r1.0<8;8,1>:d -6:w
        mov (16|M0) r20.0<1>:f r20.0<8;8,1>:d
        mul (16|M0) r20.0<1>:f r20.0<8;8,1>:f 0.0078125:f
        mov (16|M0) r22.0<1>:f 0.0234375:f
        send (16|M0) r10 r20 0x2 0x08840001";
    let linear = 1 << 17 | 1 << 14;
    type Case = (u32, u32, fn(f32) -> f32);
    let cases: [Case; 5] = [
        (0, 0, |u| 64.0 + u.floor().rem_euclid(64.0)),
        (0, 1, |u| 64.0 + if u < 0.0 { -1.0 - u.floor() } else { u.floor() }),
        (0, 2, |u| 64.0 + u.floor().max(0.0)),
        (0, 4, |u| if u < 0.0 { 0.25 } else { 64.0 + u.floor() }),
        (linear, 2, |u| 64.0 + (u - 0.5).max(0.0)),
    ];
    for (filter, mode, expected) in cases {
        let mut rig = with_image("skl", R32_FLOAT, 0, body);
        rig.sampler_state = [filter, 0, 0, mode << 6 | 2 << 3];
        let expected: Vec<f32> = (0..16).map(|lane| expected(lane as f32 / 2.0 - 3.0)).collect();
        assert_eq!(rig.results().map(f32::from_bits)[..], expected, "filter {filter:#x}, mode {mode}");
    }
}

#[test]
fn a_typed_write_converts_and_clamps() {
    let body = "mov (16|M0) r10.0<1>:ud 0:uw
        (W) mov (8|M0) r20.0<1>:ud 0xFFFF:uw
        mov (8|M0) r21.0<1>:ud r1.0<8;8,1>:ud
        mov (8|M0) r22.0<1>:ud 2:uw
        mov (8|M0) r23.0<1>:f 0.2:f
        mov (8|M0) r24.0<1>:f -1.0:f
        mov (8|M0) r25.0<1>:f 0.75:f
        mov (8|M0) r26.0<1>:f r1.0<8;8,1>:ud
        send (8|M0) null r20 0xC 0x0E0B5001";
    for device in GENERATIONS {
        let mut rig = with_image(device, R8G8B8A8_UNORM, 0, body);
        rig.dispatch().unwrap();
        let texels = [[51, 0, 191, 0], [51, 0, 191, 255], [51, 0, 191, 255]].map(u32::from_le_bytes);
        assert_eq!(rig.image[128..131], texels, "{device}");
    }
}
