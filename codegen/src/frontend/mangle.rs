//! The pieces of Itanium-mangled names.

use crate::ir::Type;

pub fn mangle_name(name: &str) -> String {
    format!("{}{name}", name.len())
}

pub fn mangle_number(ty: Type, is_signed: bool) -> Option<String> {
    let [signed, unsigned] = match (ty.scalar().int_bits(), ty.scalar().float_bits()) {
        (Some(8), _) => ["c", "h"],
        (Some(16), _) => ["s", "t"],
        (Some(32), _) => ["i", "j"],
        (Some(64), _) => ["l", "m"],
        (_, Some(16)) => ["Dh"; 2],
        (_, Some(32)) => ["f"; 2],
        (_, Some(64)) => ["d"; 2],
        _ => return None,
    };
    let scalar = if is_signed { signed } else { unsigned };
    Some(if ty.is_vector() { format!("Dv{}_{scalar}", ty.member_count()) } else { scalar.into() })
}

/// The name in a mangled symbol.
pub fn unmangled(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_Z")?;
    let (digits, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    rest.get(..digits.parse().ok()?)
}
