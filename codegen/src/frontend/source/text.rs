//! Source text as editors and applications really deliver it.

use std::borrow::Cow;

use memchr::memmem;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Ends a text file under DOS.
const CONTROL_Z: u8 = 0x1a;

/// The text as UTF-8, without byte order marks and terminators. Each string of a program may have brought its own. A
/// literal keeps its characters.
pub fn tidy(text: &[u8]) -> Cow<'_, [u8]> {
    let text = match text {
        [0xff, 0xfe, units @ ..] => from_utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => from_utf16(units, u16::from_be_bytes),
        _ => Cow::Borrowed(text),
    };
    if memchr::memchr2(0, CONTROL_Z, &text).is_none() && memmem::find(&text, BYTE_ORDER_MARK).is_none() {
        return text;
    }
    let (mut kept, mut rest, mut within) = (Vec::with_capacity(text.len()), &text[..], Within::Code);
    while let [byte, after @ ..] = rest {
        let is_literal = matches!(within, Within::Literal(_));
        if let Some(after) = rest.strip_prefix(BYTE_ORDER_MARK).filter(|_| !is_literal) {
            rest = after;
        } else if *byte == 0 || (*byte == CONTROL_Z && !is_literal) {
            rest = after;
        } else {
            let length;
            (within, length) = within.after(rest);
            kept.extend_from_slice(&rest[..length]);
            rest = &rest[length..];
        }
    }
    Cow::Owned(kept)
}

/// What a byte of the text is part of.
#[derive(Clone, Copy)]
enum Within {
    Code,
    LineComment,
    BlockComment,
    /// A string or a character, with its quote.
    Literal(u8),
}

impl Within {
    /// Takes a step along `text`, which is not empty. Gives the next state, and the step's length.
    fn after(self, text: &[u8]) -> (Within, usize) {
        match (self, text) {
            (Self::Code, [b'/', b'/', ..]) => (Self::LineComment, 2),
            (Self::Code, [b'/', b'*', ..]) => (Self::BlockComment, 2),
            (Self::Code, &[quote @ (b'"' | b'\''), ..]) => (Self::Literal(quote), 1),
            (Self::BlockComment, [b'*', b'/', ..]) => (Self::Code, 2),
            (Self::LineComment | Self::Literal(_), [b'\\', b'\r', b'\n', ..]) => (self, 3),
            (Self::LineComment | Self::Literal(_), [b'\\', b'\n' | b'\\' | b'"' | b'\'', ..]) => (self, 2),
            (Self::LineComment | Self::Literal(_), [b'\n', ..]) => (Self::Code, 1),
            (Self::Literal(quote), &[byte, ..]) if byte == quote => (Self::Code, 1),
            _ => (self, 1),
        }
    }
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
    fn only_a_literal_keeps_a_mark() {
        let tidied = |text: &str| tidy(text.replace('@', "\u{feff}").as_bytes()).into_owned();
        let text = r#"@/* it's */@ "a@\"@" @'"' @// don't
            @"//@""#;
        let expected = r#"/* it's */ "a@\"@" '"' // don't
            "//@""#;
        assert_eq!(tidied(text), expected.replace('@', "\u{feff}").as_bytes());
    }

    #[test]
    fn utf16_of_either_byte_order_is_decoded() {
        assert_eq!(&*tidy(b"\xff\xfek\0\xe9\0"), "k\u{e9}".as_bytes());
        assert_eq!(&*tidy(b"\xfe\xff\0k\0\xe9"), "k\u{e9}".as_bytes());
    }
}
