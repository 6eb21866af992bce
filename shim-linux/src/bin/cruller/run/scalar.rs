//! The scalar and vector types of OpenCL C.

use crate::failure::{Failure, Result};

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub name: &'static str,
    /// numpy's letter: `i`, `u` or `f`.
    pub class: char,
    pub size: usize,
}

const fn scalar(name: &'static str, class: char, size: usize) -> Scalar {
    Scalar { name, class, size }
}

pub const UCHAR: Scalar = scalar("uchar", 'u', 1);
pub const USHORT: Scalar = scalar("ushort", 'u', 2);
pub const FLOAT: Scalar = scalar("float", 'f', 4);
pub const SCALARS: [Scalar; 11] = [
    scalar("char", 'i', 1),
    UCHAR,
    scalar("short", 'i', 2),
    USHORT,
    scalar("int", 'i', 4),
    scalar("uint", 'u', 4),
    scalar("long", 'i', 8),
    scalar("ulong", 'u', 8),
    scalar("half", 'f', 2),
    FLOAT,
    scalar("double", 'f', 8),
];

/// A scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    /// The type of a value, or the one that a pointer points at; `None` for a structure or a typedef.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim_end_matches(['*', ' ']).replace("unsigned ", "u");
        let (stem, lanes) = name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()));
        let lanes =
            if lanes.is_empty() { 1 } else { lanes.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))? };
        Some(Self { scalar: SCALARS.into_iter().find(|scalar| scalar.name == stem)?, lanes })
    }

    /// The scalars that it takes the room of.
    pub fn stored_lanes(self) -> usize {
        self.lanes.next_power_of_two()
    }

    /// The bytes of a value that is written as one number for each lane, or one for all.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let mut lanes = text.split(',').map(|number| self.scalar.encode(number.trim())).collect::<Result<Vec<_>>>()?;
        if let [only] = &lanes[..] {
            lanes = vec![only.clone(); self.lanes];
        }
        if lanes.len() != self.lanes {
            return Err(Failure::usage(format!("`{text}` has {} numbers, not {}", lanes.len(), self.lanes)));
        }
        lanes.resize(self.stored_lanes(), vec![0; self.scalar.size]);
        Ok(lanes.concat())
    }
}

impl Scalar {
    fn encode(self, text: &str) -> Result<Vec<u8>> {
        let bits = match (self.class, self.size) {
            ('f', 2) => return Err(Failure::usage("give a half as its bits, as in ushort:0x3c00")),
            ('f', 4) => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            ('f', _) => text.parse::<f64>().ok().map(|value| value.to_bits().into()),
            (class, size) => {
                let least = if class == 'i' { -1 << (8 * size - 1) } else { 0 };
                let value = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
                value.ok().filter(|value| (least..least + (1 << (8 * size))).contains(value))
            }
        };
        let bits = bits.ok_or_else(|| Failure::usage(format!("`{text}` is not a value of type {}", self.name)))?;
        Ok(bits.to_le_bytes()[..self.size].to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(name: &str, text: &str) -> Option<Vec<u8>> {
        Type::named(name)?.encode(text).ok()
    }

    #[test]
    fn values_have_the_layout_of_opencl_c() {
        assert_eq!(bytes("short", "-2").unwrap(), [0xfe, 0xff]);
        assert_eq!(bytes("float", "1").unwrap(), [0, 0, 0x80, 0x3f]);
        assert_eq!(bytes("uchar3", "1, 2, 0xff").unwrap(), [1, 2, 255, 0]);
        assert_eq!(bytes("char2", "-128").unwrap(), [128, 128]);
    }

    #[test]
    fn a_value_outside_its_type_is_refused() {
        for (name, text) in
            [("char", "128"), ("uint", "-1"), ("int", "1.5"), ("int4", "1,2"), ("int5", "1"), ("int", "")]
        {
            assert_eq!(bytes(name, text), None, "{name} {text}");
        }
    }
}
