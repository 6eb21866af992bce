//! As much YAML as `.ze_info` uses: block mappings, block sequences, plain or quoted scalars and flat lists.
//!
//! A node is a slice of the text, and is scanned when it is asked something. Nothing is allocated and nothing recurses,
//! so reading costs the size of the text times the number of questions that the schema has.

use crate::format::gen_kernel::number;
use crate::{Error, Result};

/// The rest of a key's line, and the lines that are nested under it.
#[derive(Clone, Copy, Default)]
pub(super) struct Node<'a> {
    scalar: &'a [u8],
    block: &'a [u8],
}

struct Line<'a> {
    /// Where it starts in its block.
    start: usize,
    /// The column of its dash, if it starts an item.
    dash: Option<usize>,
    /// The column of its text, after any dash.
    column: usize,
    text: &'a [u8],
}

/// The lines that are not blank, comments or document markers.
fn lines(block: &[u8]) -> impl Iterator<Item = Line<'_>> {
    let mut next_start = 0;
    block.split(|&byte| byte == b'\n').filter_map(move |line| {
        let start = next_start;
        next_start += line.len() + 1;
        let line = line.trim_ascii_end();
        let indented = line.trim_ascii_start();
        let item = indented.strip_prefix(b"- ");
        let text = item.map_or(indented, <[u8]>::trim_ascii_start);
        let dash = item.map(|_| line.len() - indented.len());
        let is_empty = matches!(text, [] | [b'#', ..] | b"---" | b"..." | [0, ..]);
        (!is_empty).then_some(Line { start, dash, column: line.len() - text.len(), text })
    })
}

/// Cuts a block before each line that `starts_part` accepts, given the block's first line.
fn parts<'a>(
    block: &'a [u8],
    starts_part: impl Fn(&Line<'a>, &Line<'a>) -> bool,
) -> impl Iterator<Item = (Line<'a>, &'a [u8])> {
    let first = lines(block).next();
    let mut heads =
        lines(block).filter(move |line| first.as_ref().is_some_and(|first| starts_part(first, line))).peekable();
    core::iter::from_fn(move || {
        let head = heads.next()?;
        let part = block.get(head.start..heads.peek().map_or(block.len(), |next| next.start))?;
        Some((head, part))
    })
}

impl<'a> Node<'a> {
    pub fn document(text: &'a [u8]) -> Self {
        Self { scalar: &[], block: text }
    }

    /// The bytes that the node takes.
    pub fn size(self) -> usize {
        self.block.len()
    }

    /// The keys and values of a mapping.
    pub fn entries(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        parts(self.block, |first, line| line.column <= first.column).filter_map(|(head, part)| {
            let (key, rest) = head.text.split_at(head.text.iter().position(|&byte| byte == b':')?);
            let block = part.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
            Some((key, Self { scalar: rest.get(1..)?.trim_ascii(), block }))
        })
    }

    /// The value of a key, which is empty if the key is absent.
    pub fn get(self, key: &str) -> Self {
        self.entries().find(|entry| entry.0 == key.as_bytes()).map_or_else(Self::default, |entry| entry.1)
    }

    /// The items of a sequence of mappings.
    pub fn items(self) -> impl Iterator<Item = Self> {
        parts(self.block, |first, line| line.dash.is_some() && line.dash <= first.dash)
            .map(|(_, part)| Self::document(part))
    }

    pub fn text(self) -> &'a [u8] {
        match self.scalar {
            [b'\'', inner @ .., b'\''] | [b'"', inner @ .., b'"'] => inner,
            plain => plain,
        }
    }

    pub fn is_true(self) -> bool {
        self.text() == b"true"
    }

    /// A number, if there is any text.
    pub fn optional_number(self) -> Result<Option<u32>> {
        match self.text() {
            b"" | b"-1" => Ok(None),
            text => number(text).map(Some).ok_or(Error::Malformed("a number in .ze_info is not one")),
        }
    }

    /// A number that defaults to 0.
    pub fn number(self) -> Result<u32> {
        self.optional_number().map(Option::unwrap_or_default)
    }

    /// The elements of a list such as `[ 8, 2, 1 ]`, or else the scalar alone.
    pub fn list(self) -> impl Iterator<Item = &'a [u8]> {
        let inner = self.text().strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]")).unwrap_or(self.text());
        inner.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
    }

    /// A list of three numbers; missing ones are 0.
    pub fn triple(self) -> [u32; 3] {
        let mut numbers = self.list().map(number);
        core::array::from_fn(|_| numbers.next().flatten().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;

    #[test]
    fn nests_by_indentation_wherever_the_dashes_stand() {
        let text = b"---\r\n# note\nlist:\n- name: 'a:b'\n  inner:\n    - name: deep\n  size: [ 1, 2 ]\n\n- name: c\nlast: 7\n...\n";
        let root = Node::document(text);
        let items: Vec<_> = root.get("list").items().collect();
        let names: Vec<_> = items.iter().map(|item| item.get("name").text()).collect();
        assert_eq!(names, [&b"a:b"[..], b"c"]);
        assert_eq!(items[0].get("size").triple(), [1, 2, 0]);
        assert_eq!(items[0].get("inner").items().count(), 1);
        assert_eq!(root.get("last").number(), Ok(7));
        assert_eq!(root.get("name").optional_number(), Ok(None));
        assert!(items[1].get("name").number().is_err());
    }
}
