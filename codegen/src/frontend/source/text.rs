//! Source text as editors and applications really deliver it.

use std::borrow::Cow;

use memchr::memmem;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Ends a text file under DOS.
const CONTROL_Z: u8 = 0x1a;

/// The text as UTF-8, without byte order marks and terminators. Each string of a program may have brought its own.
pub fn tidy(text: &[u8]) -> Cow<'_, [u8]> {
    let text = match text {
        [0xff, 0xfe, units @ ..] => from_utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => from_utf16(units, u16::from_be_bytes),
        _ => Cow::Borrowed(text),
    };
    if memchr::memchr2(0, CONTROL_Z, &text).is_none() && memmem::find(&text, BYTE_ORDER_MARK).is_none() {
        return text;
    }
    let mut kept = Vec::with_capacity(text.len());
    for &byte in text.iter().filter(|&&byte| byte != 0 && byte != CONTROL_Z) {
        kept.push(byte);
        if kept.ends_with(BYTE_ORDER_MARK) {
            kept.truncate(kept.len() - BYTE_ORDER_MARK.len());
        }
    }
    Cow::Owned(kept)
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, [u8]> {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
}

/// Whether the text names a macro that changes from one build to the next.
pub fn names_the_time(text: &[u8]) -> bool {
    ["__TIME__", "__DATE__", "__TIMESTAMP__"].iter().any(|name| memmem::find(text, name.as_bytes()).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_terminators_between_strings_are_dropped() {
        assert_eq!(&*tidy(b"\xef\xbb\xbfint a;\0\xef\xbb\xbfint b;\r\n\x1a"), b"int a;int b;\r\n");
    }

    #[test]
    fn utf16_of_either_byte_order_is_decoded() {
        assert_eq!(&*tidy(b"\xff\xfek\0\xe9\0"), "k\u{e9}".as_bytes());
        assert_eq!(&*tidy(b"\xfe\xff\0k\0\xe9"), "k\u{e9}".as_bytes());
    }
}
