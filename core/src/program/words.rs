//! Splitting an option string into words.
//!
//! The specification defines quotes only around the path after `-I`. Applications write what a shell would take, but
//! also leave apostrophes and backslashes bare, so this follows a shell only where the intent is plain.

use alloc::vec::Vec;

use crate::fallible::TryGrow;
use crate::{Error, Result};

/// The words of `text`, without their quoting.
pub(super) fn split(text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut words = Vec::new();
    let mut splitter = Splitter { rest: text, no_closing_apostrophe: false, no_closing_escaped_quote: false };
    while !splitter.rest.trim_ascii_start().is_empty() {
        splitter.rest = splitter.rest.trim_ascii_start();
        words.try_push(splitter.word()?)?;
    }
    Ok(words)
}

struct Splitter<'a> {
    rest: &'a [u8],
    // A search for a closing quote that has failed once would fail again: remembering that keeps the time linear.
    no_closing_apostrophe: bool,
    no_closing_escaped_quote: bool,
}

impl Splitter<'_> {
    fn word(&mut self) -> Result<Vec<u8>> {
        let mut word = Vec::new();
        let mut in_quotes = false;
        loop {
            match *self.rest {
                [] if in_quotes => return Err(Error::Malformed("a quotation mark is not closed")),
                [] => return Ok(word),
                [byte, ..] if byte.is_ascii_whitespace() && !in_quotes => return Ok(word),
                [b'"', ..] => {
                    in_quotes = !in_quotes;
                    self.skip(1);
                }
                [b'\\', b'"', ..] if !in_quotes => self.string_literal(&mut word)?,
                [b'\\', escaped @ (b'"' | b' '), ..] => {
                    word.try_push(escaped)?;
                    self.skip(2);
                }
                [b'\'', ..] if !in_quotes => self.apostrophe(&mut word)?,
                [byte, ..] => {
                    word.try_push(byte)?;
                    self.skip(1);
                }
            }
        }
    }

    fn skip(&mut self, count: usize) {
        self.rest = self.rest.get(count..).unwrap_or_default();
    }

    /// `\"a b\"` is the string literal `"a b"`, blanks and all.
    fn string_literal(&mut self, word: &mut Vec<u8>) -> Result<()> {
        self.skip(2);
        word.try_push(b'"')?;
        if self.no_closing_escaped_quote {
            return Ok(());
        }
        let Some(length) = self.rest.windows(2).position(|pair| pair == b"\\\"") else {
            self.no_closing_escaped_quote = true;
            return Ok(());
        };
        let content = &self.rest[..length];
        for (index, &byte) in content.iter().enumerate() {
            if byte != b'\\' || content.get(index + 1) != Some(&b' ') {
                word.try_push(byte)?;
            }
        }
        self.skip(length + 2);
        word.try_push(b'"')
    }

    /// Apostrophes quote a whole word, path or macro value. A character literal keeps them, as does `it's`.
    fn apostrophe(&mut self, word: &mut Vec<u8>) -> Result<()> {
        let starts_operand = matches!(word[..], [] | [b'-', b'I' | b'D']);
        let literal_length = match self.rest {
            _ if starts_operand => 0,
            [_, b'\\', _, b'\'', ..] => 4,
            [_, b'\\', escape @ ..] => escape.iter().take(4).position(|&byte| byte == b'\'').map_or(0, |end| end + 3),
            [_, _, b'\'', ..] => 3,
            _ => 0,
        };
        let may_quote = literal_length == 0 && (starts_operand || word.ends_with(b"=")) && !self.no_closing_apostrophe;
        if may_quote {
            let ends_word = |index: usize| self.rest.get(index + 1).is_none_or(u8::is_ascii_whitespace);
            if let Some(end) = (1..self.rest.len()).find(|&index| self.rest[index] == b'\'' && ends_word(index)) {
                word.try_extend(&self.rest[1..end])?;
                self.skip(end + 1);
                return Ok(());
            }
            self.no_closing_apostrophe = true;
        }
        let length = literal_length.max(1);
        word.try_extend(&self.rest[..length])?;
        self.skip(length);
        Ok(())
    }
}
