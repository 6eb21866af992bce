//! Lets the host start a grid from its far end, where the previous one has left its data in the L2 cache.

use std::mem::offset_of;

use super::{assembly, entry::Entry, primitives};
use crate::analysis::Cfg;
use crate::ir::Builder;
use cruller_core::abi::GridTail;

/// Only for a kernel with no loop. With one, groups may wait for earlier ones, or be sorted by how long they take.
pub fn count_from_origin(entry: &Entry) {
    if assembly::is_in(entry.function) || Cfg::new(entry.function).has_cycle() {
        return;
    }
    let reads = || entry.function.instructions().filter_map(|read| Some((read, primitives::axis_of(read, "ctaid")?)));
    let outermost = reads().map(|(_, axis)| axis).max();
    for (read, axis) in Vec::from_iter(reads().filter(|&(_, axis)| Some(axis) == outermost)) {
        let builder = Builder::before(read);
        let origin = entry.read_tail(&builder, offset_of!(GridTail, origin) + axis * size_of::<u32>(), read.ty());
        let distance = builder.sub(builder.insert(read.duplicate()), origin);
        read.replace(builder.math("llvm.abs", &[distance, builder.context.bool(false)]));
    }
}
