//! The C library's 128-bit math functions, as a reference for `float` and `double`.

use std::arch::asm;
use std::ffi::{CString, c_int};
use std::mem::transmute;

unsafe extern "C" {
    safe fn scalbn(x: f64, exponent: c_int) -> f64;
    safe fn ilogb(x: f64) -> c_int;
}

#[cfg(target_arch = "x86_64")]
type Register = std::arch::x86_64::__m128i;
#[cfg(target_arch = "aarch64")]
type Register = std::arch::aarch64::uint64x2_t;

const FRACTION_BITS: i32 = 112;
const BIAS: i32 = 16383;

/// A floating-point format.
#[derive(Clone, Copy)]
pub struct Format {
    pub fraction_bits: i32,
    pub greatest_exponent: i32,
}

/// An IEEE 754 binary128 number.
#[derive(Clone, Copy)]
pub struct Quad(u128);

impl From<f64> for Quad {
    fn from(x: f64) -> Quad {
        let (exponent, significand) = match x.is_finite() {
            true if x == 0.0 => (0, 0.0),
            true => (ilogb(x) + BIAS, scalbn(x, -ilogb(x))),
            false => (2 * BIAS + 1, x),
        };
        let fraction = u128::from(significand.to_bits() << 12) << (FRACTION_BITS - 64);
        Quad(u128::from(x.is_sign_negative()) << 127 | (exponent as u128) << FRACTION_BITS | fraction)
    }
}

impl Quad {
    /// The C function `name`, which takes up to three numbers.
    pub fn function(name: &str) -> impl Fn([f64; 3]) -> Quad + use<> {
        let symbol = CString::new(format!("{name}f128")).unwrap();
        // SAFETY: both names end in a NUL.
        let address = unsafe { libc::dlsym(libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW), symbol.as_ptr()) };
        assert!(!address.is_null(), "the C library has no {symbol:?}");
        move |arguments| {
            // SAFETY: the ABI passes and returns `_Float128` in these registers. Stable Rust has no such type.
            unsafe {
                let [mut x, y, z]: [Register; 3] = transmute(arguments.map(|argument| Quad::from(argument).0));
                #[cfg(target_arch = "x86_64")]
                asm!("call {}", in(reg) address, inout("xmm0") x, in("xmm1") y, in("xmm2") z, clobber_abi("C"));
                #[cfg(target_arch = "aarch64")]
                asm!("blr {}", in(reg) address, inout("v0") x, in("v1") y, in("v2") z, clobber_abi("C"));
                Quad(transmute::<Register, u128>(x))
            }
        }
    }

    /// How many units in the last place `result` is from this number. Infinities, NaN and zeros must match.
    pub fn error_of(self, result: f64, format: Format) -> f64 {
        const GUARD_BITS: i32 = 16;
        let is_negative = self.0 >> 127 == 1;
        let (stored_exponent, fraction) = ((self.0 << 1 >> 113) as i32, self.0 << 16 >> 16);
        let (exponent, verdict) = (stored_exponent - BIAS, |is_right| if is_right { 0.0 } else { f64::INFINITY });
        let is_nan = exponent > BIAS && fraction != 0;
        if is_nan || result.is_nan() {
            return verdict(is_nan && result.is_nan());
        }
        if result.is_sign_negative() != is_negative {
            return f64::INFINITY;
        }
        if exponent > format.greatest_exponent || stored_exponent == 0 {
            return verdict(result.abs() == if stored_exponent == 0 { 0.0 } else { f64::INFINITY });
        }
        let unit = exponent.max(1 - format.greatest_exponent) - format.fraction_bits - GUARD_BITS;
        let expected = (fraction | 1 << FRACTION_BITS).unbounded_shr((FRACTION_BITS + unit - exponent) as u32);
        let past_greatest = scalbn(1.0, format.greatest_exponent + 1 - unit);
        let actual = if result.is_infinite() { past_greatest } else { scalbn(result.abs(), -unit) };
        scalbn((actual as u128).abs_diff(expected) as f64, -GUARD_BITS)
    }
}
