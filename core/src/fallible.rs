//! Allocation that reports exhaustion. The core uses these in place of `push`, `to_vec`, `collect` and `format!`.

use alloc::{string::String, vec::Vec};
use core::fmt::{self, Write};

use crate::{Error, Result};

/// Growing a vector without aborting.
pub(crate) trait TryGrow<T> {
    fn try_push(&mut self, item: T) -> Result<()>;

    fn try_extend(&mut self, items: &[T]) -> Result<()>
    where
        T: Copy;

    fn try_resize(&mut self, length: usize, filler: T) -> Result<()>
    where
        T: Copy;
}

impl<T> TryGrow<T> for Vec<T> {
    fn try_push(&mut self, item: T) -> Result<()> {
        self.try_reserve(1)?;
        self.push(item);
        Ok(())
    }

    fn try_extend(&mut self, items: &[T]) -> Result<()>
    where
        T: Copy,
    {
        self.try_reserve(items.len())?;
        self.extend_from_slice(items);
        Ok(())
    }

    fn try_resize(&mut self, length: usize, filler: T) -> Result<()>
    where
        T: Copy,
    {
        self.try_reserve(length.saturating_sub(self.len()))?;
        self.resize(length, filler);
        Ok(())
    }
}

pub(crate) fn try_to_vec<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// Collects results up to the first error.
pub(crate) fn try_collect<T>(items: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for item in items {
        all.try_push(item?)?;
    }
    Ok(all)
}

/// Copies text, with U+FFFD in place of whatever is not UTF-8.
pub(crate) fn try_string(text: impl AsRef<[u8]>) -> Result<String> {
    try_format(format_args!("{}", Lossy(text.as_ref())))
}

/// `format!`, as `try_format(format_args!(...))`.
pub(crate) fn try_format(arguments: fmt::Arguments<'_>) -> Result<String> {
    struct Growing(String);

    impl Write for Growing {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.try_reserve(text.len()).map_err(|_| fmt::Error)?;
            self.0.push_str(text);
            Ok(())
        }
    }

    let mut text = Growing(String::new());
    text.write_fmt(arguments).map_err(|_| Error::OutOfMemory)?;
    Ok(text.0)
}

/// Displays bytes as text, with U+FFFD in place of whatever is not UTF-8.
pub(crate) struct Lossy<'a>(pub &'a [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            formatter.write_str(chunk.valid())?;
            if !chunk.invalid().is_empty() {
                formatter.write_char(char::REPLACEMENT_CHARACTER)?;
            }
        }
        Ok(())
    }
}
