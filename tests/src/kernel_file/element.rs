//! The scalar types of OpenCL C, and their bytes.

use std::str::FromStr;

use super::formula::Number;

/// A scalar type, by its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Signed(usize),
    Unsigned(usize),
    Float,
    Double,
}

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let size = |name| ["char", "short", "int", "long"].iter().position(|known| *known == name).map(|log| 1 << log);
        match name {
            "float" => Some(Self::Float),
            "double" => Some(Self::Double),
            _ => size(name).map(Self::Signed).or_else(|| size(name.strip_prefix('u')?).map(Self::Unsigned)),
        }
        .ok_or_else(|| format!("`{name}` is not a scalar type"))
    }
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    /// Converts as C does: integers wrap, and reals round to nearest or are cut towards zero.
    pub fn convert(self, number: Number) -> Number {
        match (self, number) {
            (_, Number::Any) => Number::Any,
            (Self::Float, Number::Integer(value)) => Number::Real(f64::from(value as f32)),
            (Self::Float, Number::Real(value)) => Number::Real(f64::from(value as f32)),
            (Self::Double, _) => Number::Real(number.real()),
            (_, Number::Real(value)) => self.convert(Number::Integer(value as i128)),
            (Self::Signed(size), Number::Integer(value)) => {
                Number::Integer(value << (128 - 8 * size) >> (128 - 8 * size))
            }
            (Self::Unsigned(size), Number::Integer(value)) => Number::Integer(value & ((1 << (8 * size)) - 1)),
        }
    }

    pub fn encode(self, numbers: &[Number]) -> Vec<u8> {
        let bits = |number| match self.convert(number) {
            Number::Integer(value) => value as u64,
            Number::Real(value) if self == Self::Float => (value as f32).to_bits().into(),
            Number::Real(value) => value.to_bits(),
            Number::Any => 0,
        };
        numbers.iter().flat_map(|&number| bits(number).to_le_bytes().into_iter().take(self.size())).collect()
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<Number> {
        let number = |bytes: &[u8]| {
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match self {
                Self::Float => Number::Real(f32::from_bits(bits as u32).into()),
                Self::Double => Number::Real(f64::from_bits(bits)),
                _ => self.convert(Number::Integer(bits.into())),
            }
        };
        bytes.chunks_exact(self.size()).map(number).collect()
    }

    /// The distance between the two values of this type that are nearest to `value`.
    pub fn ulp(self, value: f64) -> f64 {
        let (digits, least_exponent) = match self {
            Self::Float => (f32::MANTISSA_DIGITS, f32::MIN_EXP),
            Self::Double => (f64::MANTISSA_DIGITS, f64::MIN_EXP),
            _ => return 1.0,
        };
        (value.abs().log2().floor().max(f64::from(least_exponent - 1)) - f64::from(digits - 1)).exp2()
    }
}
