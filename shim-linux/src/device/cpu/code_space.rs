//! Room for programs. Linux limits the number of a process's mappings, so many programs share two.
//!
//! A block is filled with sealed pages from its start and with variables from its end. Neighbours of one kind merge into
//! one mapping. No page is used twice, and a block is unmapped with its last program.

use std::{
    io,
    ops::Range,
    sync::{Arc, Weak},
};

use crate::os::{Lock, Pages, fork::PerProcess, page_size};

const BLOCK_PAGES: usize = 256;

/// The block that is being filled.
#[derive(Default)]
struct Open {
    block: Weak<Pages>,
    free: Range<usize>,
}

static OPEN: PerProcess<Lock<Open>> = PerProcess::new(Lock::default);

/// The zeroed, writable pages of one program.
pub struct Room {
    pub block: Arc<Pages>,
    /// For code and constants.
    pub sealed: Range<usize>,
    pub variables: Range<usize>,
}

impl Room {
    pub fn new(sealed_size: usize, variables_size: usize) -> io::Result<Self> {
        let whole_pages = |size: usize| size.checked_next_multiple_of(page_size()).ok_or(io::ErrorKind::OutOfMemory);
        let (sealed_size, variables_size) = (whole_pages(sealed_size)?, whole_pages(variables_size)?);
        let size = sealed_size.checked_add(variables_size).ok_or(io::ErrorKind::OutOfMemory)?;
        let mut open = OPEN.get().lock();
        let block = match open.block.upgrade().filter(|_| size <= open.free.len()) {
            Some(block) => block,
            None => {
                let block = Arc::new(Pages::new(size.max(BLOCK_PAGES * page_size()))?);
                *open = Open { block: Arc::downgrade(&block), free: 0..block.size() };
                block
            }
        };
        let Range { start, end } = open.free;
        open.free = start + sealed_size..end - variables_size;
        Ok(Self { block, sealed: start..open.free.start, variables: open.free.end..end })
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.block.discard(self.sealed.clone());
        self.block.discard(self.variables.clone());
    }
}
