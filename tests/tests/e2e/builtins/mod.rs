//! The built-in library, against the C library and against plain Rust.

mod conversions;
mod groups;
mod images;
mod integers;
mod math;
mod pipes;
mod printf;
mod quad;

use cruller_tests::Sandbox;

/// Build options for this processor, and for the least of its kind. x86's has neither FMA nor rounding instructions.
const PROCESSORS: [&str; 2] =
    ["", if cfg!(target_arch = "x86_64") { "-cruller-cpu=x86-64" } else { "-cruller-cpu=aarch64" }];

/// Runs `check` as an application would, whose launches are too short to be fitted, and again with every launch fitted.
fn in_quick_and_fitted_code(check: fn()) {
    for policy in ["auto", "always"] {
        print!("{}", Sandbox::new().env("CRULLER_FIT", policy).env("CRULLER_CACHE_DIR", "off").run(check).stdout);
    }
}

/// An integer type of OpenCL C.
#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    bits: u32,
    least: i128,
    most: i128,
}

impl Integer {
    fn all() -> impl Iterator<Item = Integer> {
        [("char", "uchar", 8), ("short", "ushort", 16), ("int", "uint", 32), ("long", "ulong", 64)]
            .into_iter()
            .flat_map(|(signed, unsigned, bits)| {
                let half = 1i128 << (bits - 1);
                [
                    Integer { name: signed, bits, least: -half, most: half - 1 },
                    Integer { name: unsigned, bits, least: 0, most: 2 * half - 1 },
                ]
            })
    }

    fn wrap(self, value: i128) -> i128 {
        value.wrapping_sub(self.least).rem_euclid(1 << self.bits) + self.least
    }

    fn saturate(self, value: i128) -> i128 {
        value.clamp(self.least, self.most)
    }

    /// Values of every size, with the ends of the range and their neighbours common among them.
    fn sample(self, random: &mut fastrand::Rng) -> i128 {
        let near = [0, self.least, self.most, i128::from(random.i64(..) >> random.u32(0..64))];
        self.wrap(near[random.usize(0..8).min(3)] + random.i128(-1..=1))
    }
}
