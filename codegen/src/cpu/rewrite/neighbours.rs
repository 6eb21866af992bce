//! Merges a work-item's accesses to neighbouring bytes, such as the channels of a pixel or the fields of a structure.
//!
//! Where the lanes' data is interleaved or scattered, one wide access costs about as much as each narrow one.

use crate::analysis::{Cfg, Shapes};
use crate::cpu::analyse::rows::Row;
use crate::cpu::input::is_pure;
use crate::ir::{Block, Builder, Opcode, Value, space};
use rustc_hash::FxHashMap;

/// The most bytes that one access gets.
const WIDEST: i64 = 16;

/// The runs of one address space that further accesses can join.
struct OpenRuns {
    are_loads: bool,
    rows: FxHashMap<Row, usize>,
}

/// `has_small_buffers` is as in a [`Fit`](cruller_core::compiler::Fit).
pub fn merge(cfg: &Cfg, shapes: &Shapes, has_small_buffers: bool) {
    cfg.blocks.iter().for_each(|&block| merge_in(block, shapes, has_small_buffers));
}

fn merge_in(block: Block, shapes: &Shapes, has_small_buffers: bool) {
    // Loads move up to the first of their run and stores down to the last, so a run ends at what they must not pass.
    let (mut runs, mut open) = (Vec::<Vec<(i64, Value)>>::new(), FxHashMap::<u32, OpenRuns>::default());
    for access in block.instructions().filter(|&step| !is_pure(step) && !step.is_phi()) {
        let (is_load, ty) = (access.is(Opcode::LLVMLoad), access.data_type());
        let is_plain = (is_load || access.is(Opcode::LLVMStore)) && access.is_plain_access();
        let fits = is_plain && !ty.scalar().is_pointer() && matches!(ty.scalar_bits(), 8 | 16 | 32 | 64);
        let place = access.address().filter(|_| fits).map(|address| Row::of(access, address, has_small_buffers));
        let Some(space) = access.address().filter(|_| is_plain).map(|address| address.ty().address_space()) else {
            open.clear();
            continue;
        };
        open.retain(|&other, OpenRuns { are_loads, rows }| {
            let continues = is_load || place.as_ref().is_some_and(|(row, _)| rows.contains_key(row));
            are_apart(space, other) || (is_load == *are_loads && continues)
        });
        if let Some((row, offset)) = place {
            let own = open.entry(space).or_insert(OpenRuns { are_loads: is_load, rows: FxHashMap::default() });
            let index = *own.rows.entry(row).or_insert(runs.len());
            runs.resize_with(runs.len().max(index + 1), Vec::new);
            runs[index].push((offset, access));
        }
    }
    // From the last, as merging a run erases values that later addresses and stored values are made of.
    let strides =
        Vec::from_iter(runs.iter().map(|run| run[0].1.address().and_then(|address| shapes.usual_stride(address))));
    runs.into_iter().zip(strides).filter(|(run, _)| run.len() > 1).for_each(|(run, stride)| merge_run(&run, stride));
}

/// Whether no byte is in both address spaces.
fn are_apart(one: u32, other: u32) -> bool {
    one != other && [one, other].iter().all(|own| [space::GLOBAL, space::CONSTANT, space::LOCAL].contains(own))
}

/// `run` has the accesses in the order of the program, each with its offset. `stride` is that between the lanes.
fn merge_run(run: &[(i64, Value)], stride: Option<i64>) {
    let ty = run[0].1.data_type();
    let size = i64::from(ty.scalar_bits() / 8) * ty.member_count() as i64;
    // Beyond its stride, a lane reaches its neighbour's data, and plain vector accesses serve better.
    let widest = stride.map_or(WIDEST, |stride| stride.saturating_abs().min(WIDEST));
    let mut sorted: Vec<(i64, usize)> = run.iter().map(|&(offset, _)| offset).zip(0..).collect();
    sorted.sort_unstable();
    // Stores that overlap must keep their order.
    if sorted.windows(2).any(|pair| pair[1].0.saturating_sub(pair[0].0) < size) {
        return;
    }
    let adjoining = sorted.chunk_by(|one, next| one.0.wrapping_add(size) == next.0);
    for members in adjoining.flat_map(|members| members.chunks((widest / size).max(1) as usize)) {
        if members.len() > 1 {
            merge_accesses(&Vec::from_iter(members.iter().map(|&(_, order)| (order, run[order].1))), size);
        }
    }
}

/// `members` lie end to end. Each has its place in the program's order.
fn merge_accesses(members: &[(usize, Value)], size: i64) {
    let (is_load, own) = (members[0].1.is(Opcode::LLVMLoad), members[0].1.data_type());
    let ty = own.scalar().vector(own.member_count() as u32 * members.len() as u32);
    let by_time = |&index: &usize| members[index].0;
    let anchor = if is_load { (0..members.len()).min_by_key(by_time) } else { (0..members.len()).max_by_key(by_time) };
    let Some((index, address)) = anchor.and_then(|index| Some((index, members[index].1.address()?))) else { return };
    let (builder, alignment) = (Builder::before(members[index].1), members[0].1.alignment().min(own.scalar_bits() / 8));
    let start = builder.offset_by(address, -size * index as i64);
    if is_load {
        let whole = builder.load(ty, start, alignment);
        let elements = builder.leaves(whole);
        let parts =
            Vec::from_iter(elements.chunks(own.member_count() as usize).map(|part| builder.from_leaves(own, part)));
        members.iter().zip(parts).for_each(|(&(_, load), part)| load.replace(part));
    } else {
        builder.store(
            builder.aggregate(ty, members.iter().flat_map(|(_, store)| builder.leaves(store.operand(0)))),
            start,
            alignment,
        );
        members.iter().for_each(|(_, store)| store.erase());
    }
}

/// Moves `uchar4` and the like as one integer, unless the lanes' data overlaps. Shifts then take it apart, which is
/// cheaper than shuffles.
pub fn pack_small_vectors(cfg: &Cfg, shapes: &Shapes) {
    for access in cfg.instructions().filter(|access| access.is(Opcode::LLVMLoad) || access.is(Opcode::LLVMStore)) {
        let ty = access.data_type();
        let bits = ty.scalar_bits() * ty.member_count() as u32;
        let stride = access.address().and_then(|address| shapes.usual_stride(address));
        let is_small = ty.is_vector() && ty.scalar_bits() >= 8 && matches!(bits, 16 | 32) && access.is_plain_access();
        if !is_small || stride.is_some_and(|stride| stride % i64::from(bits / 8) != 0) {
            continue;
        }
        let builder = Builder::before(access);
        let packed = builder.context.int(bits);
        if access.is(Opcode::LLVMLoad) {
            access.replace(builder.bitcast(builder.load(packed, access.operand(0), access.alignment()), ty));
        } else {
            access.set_operand(0, builder.bitcast(access.operand(0), packed));
        }
    }
}
