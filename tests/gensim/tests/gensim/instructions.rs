//! Arithmetic, logic and regions, against the host's own arithmetic.

use crate::rig::{GENERATIONS, expect_lanes};

const WITH_64_BITS: [&str; 2] = ["bdw", "skl"];

/// Makes r4 a spread of integers, both signs among them.
const SPREAD: &str = "
    mov (16|M0) r6.0<1>:ud 0x9E3779B9:ud
    mul (16|M0) r4.0<1>:ud r6.0<8;8,1>:ud r1.0<16;8,2>:uw\n";

fn spread(lane: u32) -> u32 {
    lane.wrapping_mul(0x9e37_79b9)
}

/// Makes r4 the floats from -2 to 1.75.
const QUARTERS: &str = "
    add (16|M0) r4.0<1>:d r1.0<8;8,1>:d -8:w
    mov (16|M0) r4.0<1>:f r4.0<8;8,1>:d
    mul (16|M0) r4.0<1>:f r4.0<8;8,1>:f 0.25:f\n";

fn quarter(lane: u32) -> f32 {
    (lane as f32 - 8.0) / 4.0
}

#[test]
fn integer_operations() {
    type Case = (&'static str, fn(u32, u32) -> u32);
    let cases: [Case; 14] = [
        ("add (16|M0) r10.0<1>:d -r4.0<8;8,1>:d -5:d", |x, _| x.wrapping_neg().wrapping_sub(5)),
        ("add (16|M0) (sat)r10.0<1>:d r4.0<8;8,1>:d r4.0<8;8,1>:d", |x, _| (x as i32).saturating_mul(2) as u32),
        ("and (16|M0) r10.0<1>:ud ~r4.0<8;8,1>:ud 0xFF0:ud", |x, _| !x & 0xff0),
        ("mov (16|M0) r10.0<1>:d (abs)r4.0<8;8,1>:d", |x, _| (x as i32).unsigned_abs()),
        ("mov (16|M0) r10.0<1>:d r4.1<32;8,4>:b", |x, _| (x >> 8) as i8 as u32),
        ("asr (16|M0) r10.0<1>:d r4.0<8;8,1>:d r1.0<8;8,1>:d", |x, lane| (x as i32 >> lane) as u32),
        ("shr (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud 35:uw", |x, _| x >> 3),
        ("avg (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud 0xFFFFFFFF:ud", |x, _| ((u64::from(x) + (1 << 32)) / 2) as u32),
        ("sel (16|M0) (lt)f0.0 r10.0<1>:d r4.0<8;8,1>:d 7:d", |x, _| (x as i32).min(7) as u32),
        ("lzd (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud", |x, _| x.leading_zeros()),
        ("fbl (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud", |x, _| if x == 0 { u32::MAX } else { x.trailing_zeros() }),
        ("cbit (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud", |x, _| x.count_ones()),
        ("bfrev (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud", |x, _| x.reverse_bits()),
        ("bfi1 (16|M0) r10.0<1>:ud r1.0<8;8,1>:ud 4:ud", |_, lane| ((1 << lane) - 1) << 4),
    ];
    for (instruction, expected) in cases {
        expect_lanes(&GENERATIONS, &format!("{SPREAD}{instruction}"), |lane| expected(spread(lane), lane));
    }
    let rotate = format!("{SPREAD} ror (16|M0) r10.0<1>:ud r4.0<8;8,1>:ud r1.0<8;8,1>:ud");
    expect_lanes(&["icl", "tgl"], &rotate, |lane| spread(lane).rotate_right(lane));
}

/// Repeats SIMD8 code for the upper half of the lanes.
fn halves(code: &str) -> String {
    let upper = code.replace("M0", "M8").replace("r4.", "r5.").replace("r10.", "r11.").replace("r1.", "r2.");
    format!("{SPREAD}{code}\n{upper}")
}

#[test]
fn the_accumulator_holds_high_halves_and_carries() {
    let square = "mul (8|M0) acc0.0<1>:ud r4.0<8;8,1>:ud r4.0<16;8,2>:uw
        mach (8|M0) r10.0<1>:ud r4.0<8;8,1>:ud r4.0<8;8,1>:ud {AccWrEn}";
    expect_lanes(&GENERATIONS, &halves(square), |lane| (u64::from(spread(lane)).pow(2) >> 32) as u32);
    let low_half = square.replace("{AccWrEn}", "");
    expect_lanes(&["icl", "tgl"], &halves(&low_half), |lane| spread(lane).wrapping_pow(2));
    let carry = "addc (8|M0) r20.0<1>:ud r4.0<8;8,1>:ud r4.0<8;8,1>:ud {AccWrEn}
        mov (8|M0) r10.0<1>:ud acc0.0<8;8,1>:ud";
    expect_lanes(&GENERATIONS, &halves(carry), |lane| spread(lane) >> 31);
}

#[test]
fn integer_division_truncates() {
    let remainder = "mov (8|M0) r20.0<1>:d -7:w\n math.irem (8|M0) r10.0<1>:d r4.0<8;8,1>:d r20.0<8;8,1>:d";
    expect_lanes(&GENERATIONS, &halves(remainder), |lane| (spread(lane) as i32 % -7) as u32);
}

#[test]
fn quadwords_and_doubles() {
    let product = "mul (8|M0) r20.0<1>:q r4.0<8;8,1>:d r4.0<8;8,1>:d
        shr (8|M0) r20.0<1>:uq r20.0<4;4,1>:uq 20:uw
        mov (8|M0) r10.0<1>:ud r20.0<8;4,2>:ud";
    expect_lanes(&WITH_64_BITS, &halves(product), |lane| (i64::from(spread(lane) as i32).pow(2) >> 20) as u32);
    let scaled = "mov (8|M0) r20.0<1>:df r4.0<8;8,1>:d
        mov (8|M0) r22.0<1>:df 0.1:df
        mul (8|M0) r20.0<1>:df r20.0<4;4,1>:df r22.0<4;4,1>:df
        mov (8|M0) r10.0<1>:ud r20.0<8;4,2>:ud";
    expect_lanes(&WITH_64_BITS, &halves(scaled), |lane| (f64::from(spread(lane) as i32) * 0.1).to_bits() as u32);
}

#[test]
fn float_operations() {
    type Case = (&'static str, fn(f32) -> f32);
    let cases: [Case; 8] = [
        ("add (16|M0) (sat)r10.0<1>:f r4.0<8;8,1>:f 0.5:f", |x| (x + 0.5).clamp(0.0, 1.0)),
        ("mul (16|M0) r10.0<1>:f -(abs)r4.0<8;8,1>:f 0.1:f", |x| -x.abs() * 0.1),
        ("rnde (16|M0) r10.0<1>:f r4.0<8;8,1>:f", f32::round_ties_even),
        ("rndd (16|M0) r10.0<1>:f r4.0<8;8,1>:f", f32::floor),
        ("frc (16|M0) r10.0<1>:f r4.0<8;8,1>:f", |x| x - x.floor()),
        ("math.inv (16|M0) r10.0<1>:f r4.0<8;8,1>:f", f32::recip),
        ("mov (16|M0) r6.0<1>:d 0x7FC00000:d\n sel (16|M0) (ge)f0.0 r10.0<1>:f r4.0<8;8,1>:f r6.0<8;8,1>:f", |x| x),
        ("mov (16|M0) r6.0<2>:hf r4.0<8;8,1>:f\n mov (16|M0) r10.0<1>:f r6.0<16;8,2>:hf", |x| x),
    ];
    for (code, expected) in cases {
        expect_lanes(&GENERATIONS, &format!("{QUARTERS}{code}"), |lane| expected(quarter(lane)).to_bits());
    }
    let to_unsigned = format!("{QUARTERS} mov (16|M0) r10.0<1>:ud r4.0<8;8,1>:f");
    expect_lanes(&GENERATIONS, &to_unsigned, |lane| quarter(lane) as u32);
}

#[test]
fn mad_rounds_once() {
    let body = |regions: [&str; 3]| {
        format!(
            "{QUARTERS} mul (16|M0) r4.0<1>:f r4.0<8;8,1>:f 0.1:f
            mul (16|M0) r6.0<1>:f r4.0<8;8,1>:f r4.0<8;8,1>:f
            mad (16|M0) r10.0<1>:f -r6.0<{}>:f r4.0<{}>:f r4.0<{}>:f",
            regions[0], regions[1], regions[2]
        )
    };
    let error = |lane| {
        let x = quarter(lane) * 0.1;
        x.mul_add(x, -(x * x)).to_bits()
    };
    expect_lanes(&["bdw", "skl"], &body(["2;1", "2;1", "1"]), error);
    expect_lanes(&["icl", "tgl"], &body(["8;1", "8;1", "1"]), error);
}

#[test]
fn the_control_register_sets_rounding_and_denormals() {
    let with_mode = |mode: u32, code: &str| format!("(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud {mode:#x}:uw\n{code}");
    // -(2^24 + 1) lies half way between two floats, and -(1 + 2^-12) a quarter of the way between two half floats.
    let to_float = "mov (16|M0) r4.0<1>:d -16777217:d\n mov (16|M0) r10.0<1>:f r4.0<8;8,1>:d";
    let to_half = "mov (16|M0) r4.0<1>:f -1.000244140625:f\n mov (16|M0) r6.0<2>:hf r4.0<8;8,1>:f
        mov (16|M0) r10.0<1>:ud r6.0<16;8,2>:uw";
    let sum = "mov (16|M0) r4.0<1>:f -1.0:f\n add (16|M0) r10.0<1>:f r4.0<8;8,1>:f -1e-30:f";
    for (mode, away) in [(0x00, 0), (0x10, 0), (0x20, 1), (0x30, 0)] {
        expect_lanes(&["skl"], &with_mode(mode, to_float), |_| (-16_777_216f32).to_bits() + away);
        expect_lanes(&["skl"], &with_mode(mode, to_half), |_| 0xbc00 + away);
        expect_lanes(&["skl"], &with_mode(mode, sum), |_| (-1f32).to_bits() + away);
    }
    let doubled = "add (16|M0) r10.0<1>:f r1.0<8;8,1>:f r1.0<8;8,1>:f";
    expect_lanes(&["skl"], doubled, |_| 0);
    expect_lanes(&["skl"], &with_mode(0x80, doubled), |lane| 2 * lane);
    expect_lanes(&["skl"], "mov (16|M0) r10.0<1>:f r1.0<8;8,1>:f", |lane| lane);
}

#[test]
fn regions_and_vector_immediates() {
    expect_lanes(&GENERATIONS, "mov (16|M0) r10.0<1>:ud r1.1<4;4,0>:ud", |lane| lane / 4 * 4 + 1);
    let signed = "mov (16|M0) r4.0<1>:w 0x89AB3210:v\n mov (16|M0) r10.0<1>:d r4.0<16;16,1>:w";
    expect_lanes(&GENERATIONS, signed, |lane| [0, 1, 2, 3, -5, -6, -7, -8][lane as usize % 8] as u32);
    // Intel's compiler spreads the nibbles out like this when the destination is dwords.
    let dwords = "mov (4|M0) r4.0<1>:ud 0x0C080400:uv\n mov (16|M0) r10.0<1>:ud r4.0<0;4,1>:ud";
    expect_lanes(&GENERATIONS, dwords, |lane| lane % 4 * 4);
}

#[test]
fn indirect_addressing() {
    let reversed = "mul (16|M0) r4.0<1>:d r1.0<8;8,1>:d -4:w
        add (16|M0) r6.0<2>:uw r4.0<8;8,1>:d 96:w
        mov (16|M0) a0.0<1>:uw r6.0<16;8,2>:uw
        mov (16|M0) r10.0<1>:ud r[a0.0,-4]<1,0>:ud";
    expect_lanes(&GENERATIONS, reversed, |lane| 15 - lane);
    let destination = "(W) mov (1|M0) a0.2<1>:uw 256:uw\n add (16|M0) r[a0.2,64]<1>:ud r1.0<8;8,1>:ud 3:uw";
    expect_lanes(&GENERATIONS, destination, |lane| lane + 3);
}

#[test]
fn predicates_combine_flags() {
    let select = |predicate: &str| {
        format!(
            "(W) mov (1|M0) f1.1<1>:uw 0x0F20:uw
            mov (16|M0) r10.0<1>:ud 0:uw
            ({predicate}) mov (8|M0) r10.0<1>:ud 1:uw
            ({predicate}) mov (8|M8) r11.0<1>:ud 1:uw"
        )
    };
    for (predicate, lanes) in [("f1.1", 0x0f20), ("~f1.1", 0xf0df), ("f1.1.any4h", 0x0ff0), ("f1.1.all4h", 0x0f00)] {
        expect_lanes(&GENERATIONS, &select(predicate), |lane| lanes >> lane & 1);
    }
    let flags = "cmp (16|M0) (gt)f0.1 null<1>:d r1.0<8;8,1>:d 5:w\n mov (16|M0) r10.0<1>:ud f0.1<0;1,0>:uw";
    expect_lanes(&GENERATIONS, flags, |_| 0xffc0);
}
