//! OpenCL C's format strings: those of C99, with vectors. The C library prints all numbers but plain integers.

use std::{
    ffi::{CString, c_int, c_longlong},
    io::Write,
    iter::repeat_n,
};

use cruller_core::abi::PrintfKind;

use super::Item;

/// The greatest width and precision, so that a format cannot ask for gigabytes.
const MAX_FIELD: i32 = 1 << 14;

/// What follows one `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    /// Negative to align left.
    width: i32,
    /// Negative where there is none.
    precision: i32,
    is_vector: bool,
    /// The width of integer that the length modifier names.
    bits: u32,
    letter: u8,
}

/// Appends one call's output. A conversion that is malformed, or has no argument, is printed as it stands.
pub(super) fn append<'a>(output: &mut Vec<u8>, mut format: &[u8], mut arguments: impl Iterator<Item = Item<'a>>) {
    while let Some((&first, mut rest)) = format.split_first() {
        if first != b'%' {
            output.push(first);
        } else if let Some(after) = rest.strip_prefix(b"%") {
            output.push(first);
            rest = after;
        } else {
            match Conversion::parse(&mut rest, &mut arguments).and_then(|parsed| Some((parsed, arguments.next()?))) {
                Some((conversion, argument)) => conversion.print(output, argument),
                None => output.extend(&format[..format.len() - rest.len()]),
            }
        }
        format = rest;
    }
}

fn take_while<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

fn take(text: &mut &[u8], byte: u8) -> bool {
    text.strip_prefix(&[byte]).map(|rest| *text = rest).is_some()
}

fn take_number(text: &mut &[u8]) -> i32 {
    take_while(text, b"0123456789")
        .iter()
        .fold(0, |number, digit| (number * 10 + i32::from(digit - b'0')).min(MAX_FIELD))
}

impl<'a> Conversion<'a> {
    fn parse<'b>(text: &mut &'a [u8], arguments: &mut impl Iterator<Item = Item<'b>>) -> Option<Self> {
        let mut field = |text: &mut &[u8]| match take(text, b'*') {
            true => Some((arguments.next()?.elements().next()? as i32).clamp(-MAX_FIELD, MAX_FIELD)),
            false => Some(take_number(text)),
        };
        let flags = take_while(text, b"-+ #0");
        let width = field(text)?;
        let precision = if take(text, b'.') { field(text)? } else { -1 };
        let is_vector = take(text, b'v') && take_number(text) > 0;
        let bits = match take_while(text, b"hlztj") {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            _ => 64,
        };
        let letter = *text.split_off_first()?;
        b"diouxXfFeEgGaAcsp".contains(&letter).then_some(Conversion {
            flags,
            width,
            precision,
            is_vector,
            bits,
            letter,
        })
    }

    fn print(&self, output: &mut Vec<u8>, argument: Item) {
        if self.letter == b's' {
            let text = argument.text().filter(|_| argument.elements().next() != Some(0)).unwrap_or(b"(null)");
            return self.pad(output, text.get(..self.precision as usize).unwrap_or(text));
        }
        for (index, element) in argument.elements().take(if self.is_vector { usize::MAX } else { 1 }).enumerate() {
            if index > 0 {
                output.push(b',');
            }
            let size = argument.element_size as u32 * 8;
            // A vector's elements are not promoted, so they have the width that they came with.
            let bits = if self.is_vector { size } else { self.bits.min(size) };
            let unsigned = element & u64::MAX >> (64 - bits);
            let is_plain = self.flags.is_empty() && self.width == 0 && self.precision < 0;
            match self.letter {
                b'd' | b'i' if is_plain => _ = write!(output, "{}", sign_extend(element, bits)),
                b'u' if is_plain => _ = write!(output, "{unsigned}"),
                b'x' if is_plain => _ = write!(output, "{unsigned:x}"),
                b'c' => self.pad(output, &[element as u8]),
                b'p' => self.pad(output, format!("{element:#x}").as_bytes()),
                b'd' | b'i' => self.print_number(output, Number::Integer(sign_extend(element, bits))),
                b'o' | b'u' | b'x' | b'X' => self.print_number(output, Number::Integer(unsigned as i64)),
                _ if argument.kind == PrintfKind::Float => {
                    self.print_number(output, Number::Float(widen(element, size)))
                }
                _ => self.print_number(output, Number::Float(sign_extend(element, size) as f64)),
            }
        }
    }

    fn pad(&self, output: &mut Vec<u8>, text: &[u8]) {
        let spaces = (self.width.unsigned_abs() as usize).saturating_sub(text.len());
        let before = if self.width < 0 || self.flags.contains(&b'-') { 0 } else { spaces };
        output.extend(repeat_n(b' ', before).chain(text.iter().copied()).chain(repeat_n(b' ', spaces - before)));
    }

    fn print_number(&self, output: &mut Vec<u8>, number: Number) {
        /// The digits of the greatest `double`, with room for a sign, a prefix and an exponent.
        const MAX_DIGITS: usize = 330;

        let length: &[u8] = if matches!(number, Number::Integer(_)) { b"ll" } else { b"" };
        let Ok(format) = CString::new([b"%", self.flags, b"*.*", length, &[self.letter]].concat()) else { return };
        let mut text = vec![0u8; MAX_DIGITS + self.width.unsigned_abs() as usize + self.precision.max(0) as usize];
        let (start, room, format) = (text.as_mut_ptr().cast(), text.len(), format.as_ptr());
        let (width, precision): (c_int, c_int) = (self.width, self.precision);
        // SAFETY: the format has one conversion, made of checked characters, which takes exactly these arguments.
        let written = in_c_locale(|| unsafe {
            match number {
                Number::Integer(value) => libc::snprintf(start, room, format, width, precision, value),
                Number::Float(value) => libc::snprintf(start, room, format, width, precision, value),
            }
        });
        output.extend(text.iter().take(written.max(0) as usize));
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(c_longlong),
    Float(f64),
}

/// Runs `print` with a point for the decimal sign, whatever locale the application has chosen.
fn in_c_locale(print: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: a null locale only queries. This thread's own locale is put back before the new one is freed.
    unsafe {
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
        let earlier = libc::uselocale(locale);
        let result = print();
        libc::uselocale(earlier);
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        result
    }
}

fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The value of a `half`, `float` or `double`. A NaN loses its sign, which means nothing and differs between devices.
fn widen(value: u64, bits: u32) -> f64 {
    let number = match bits {
        64 => f64::from_bits(value),
        32 => f32::from_bits(value as u32).into(),
        _ => half::f16::from_bits(value as u16).into(),
    };
    if number.is_nan() { f64::NAN } else { number }
}
