//! Turns a launch into grids: picks the kernel's version, and fills in its parameter.

use cruller_core::{
    abi::{GRID_LOCAL_MEMORY_GAP, Grid, GridTail, Launch},
    program::{Access, ArgumentKind, Derived, DeviceData, ImageKind, PtxData, PtxEntry},
};
use opencl_sys::CL_INVALID_PROGRAM_EXECUTABLE;

use super::{
    api::FunctionAttribute,
    block::Block,
    describe::ORDINARY_SHARED_MEMORY,
    gpu::{Cuda, Memory},
    graph::Shape,
    grid::{MAX_BLOCKS, Occupancy, grids, lookahead},
    regroup::{block_size, has_enough_items, items_per_thread},
    texture::TextureUse,
};
use crate::{
    device::{ANOTHER_DEVICES, Binding, Dispatch, Placement},
    error::{OrFail, Result},
};

/// A kernel with an arena runs as many groups at a time as fit in this.
const ARENA_BUDGET: u64 = 1 << 30;

pub struct Launcher {
    occupancy: Occupancy,
    cache_size: u64,
    /// Whether the latest launch that outgrew the cache did. The next one starts where that ended.
    runs_backwards: bool,
    /// The parameter of the latest grid.
    parameter: Vec<u8>,
    /// The arenas of launches in flight, largest last.
    pub arenas: Vec<Block>,
}

impl Launcher {
    pub fn new(occupancy: Occupancy, cache_size: u64) -> Self {
        Self { occupancy, cache_size, runs_backwards: false, parameter: Vec::new(), arenas: Vec::new() }
    }

    /// Calls `start` with each grid of a launch, and a parameter of the layout that its function has.
    pub fn each_grid(
        &mut self,
        cuda: &Cuda,
        dispatch: &Dispatch<'_>,
        mut start: impl FnMut(Shape, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Dispatch { kernel, launch, .. } = *dispatch;
        let (Placement::Cuda(placement), DeviceData::Ptx(data)) =
            (&dispatch.program.placement, &kernel.code.device_data)
        else {
            return Err(ANOTHER_DEVICES);
        };
        self.parameter.clear();
        self.parameter.extend_from_slice(dispatch.arguments);
        self.parameter.resize(Grid::parameter_size(&kernel.signature), 0);
        self.describe_images(dispatch);
        let mut versions = data.entries.iter().zip(&placement.functions[kernel.entry as usize]);
        let occupancy = self.occupancy;
        let version = versions
            .find(|(entry, _)| has_enough_items(&launch, entry, data, occupancy) && self.suits(entry, dispatch));
        let (entry, &function) = version.or_fail(CL_INVALID_PROGRAM_EXECUTABLE, "no version of the kernel suits")?;

        let shared = if dispatch.local_memory == 0 { 0 } else { dispatch.local_memory + GRID_LOCAL_MEMORY_GAP as u64 };
        if shared > ORDINARY_SHARED_MEMORY {
            // Always the most, as other queues may be launching the same kernel.
            let most = cuda.gpu.most_shared_memory()? as i32;
            // SAFETY: the function is live.
            unsafe { cuda.set_function_attribute(function, FunctionAttribute::MostDynamicSharedMemory, most) }?;
        }
        let items_per_thread = items_per_thread(entry, data);
        let (extent, blocks) = self.in_blocks(dispatch, data, items_per_thread);
        let most_blocks = self.reserve_arena(cuda, kernel.code.arena_size(blocks.enqueued_local_size), &blocks)?;
        let mut tail = GridTail::default();
        for (word, &derived) in tail.derived.iter_mut().zip(&entry.derived) {
            *word = self.derive(derived, dispatch);
        }
        // What fits in the cache is likely to be there already.
        let is_large =
            dispatch.bindings.iter().map(|binding| binding.range.len() as u64).sum::<u64>() > self.cache_size;
        self.runs_backwards ^= is_large;
        let is_mirrored = is_large && self.runs_backwards;
        for spans in grids(&blocks, most_blocks) {
            let [columns, rows, slices] =
                if is_large && entry.items_per_thread <= 1 { lookahead(spans, self.occupancy) } else { [0; 3] };
            tail.slices_ahead = slices;
            tail.origin = spans.map(|span| if is_mirrored { span.count - 1 } else { 0 });
            let first_group = spans.map(|span| span.first);
            let skipped = [0, 1, 2].map(|axis| first_group[axis] * u64::from(blocks.enqueued_local_size[axis]));
            let first_item = [0, 1, 2].map(|axis| blocks.global_offset[axis] + skipped[axis]);
            tail.extent = [0, 1, 2].map(|axis| (extent[axis] - skipped[axis]).min(u32::MAX.into()));
            let (constants, variables) = (placement.addresses.constants, placement.addresses.variables);
            let grid = Grid { first_item, first_group, constants, variables, lookahead: [columns, rows], launch };
            self.put(Grid::offset(&kernel.signature), grid);
            self.put(Grid::tail_offset(&kernel.signature), tail);
            let (blocks, threads) =
                (spans.map(|span| span.count), [0, 1, 2].map(|axis| spans[axis].size / items_per_thread[axis]));
            let shape = Shape { program: placement.serial, function, blocks, threads, shared_memory: shared as u32 };
            start(shape, &self.parameter)?;
        }
        Ok(())
    }

    /// Writes a number, or one of the structures of the calling convention, into the parameter.
    fn put<Plain: Copy>(&mut self, offset: usize, value: Plain) {
        let slot = &mut self.parameter[offset..offset + size_of::<Plain>()];
        // SAFETY: the slot has the value's size, and those structures have no padding.
        unsafe { slot.as_mut_ptr().cast::<Plain>().write_unaligned(value) };
    }

    fn describe_images(&mut self, dispatch: &Dispatch<'_>) {
        let signature = &dispatch.kernel.signature;
        for binding in dispatch.bindings {
            let Some((index, mut image)) = binding.argument.zip(binding.image) else { continue };
            if signature.arguments[index].kind == ArgumentKind::Image(ImageKind::Plane, Access::Read) {
                image.texture = binding.allocation.texture(&image, TextureUse::Filter);
            }
            self.put(Grid::descriptor_offset(signature, index), image);
        }
    }

    /// Whether a version can run the launch. It is given the textures that it asks for.
    fn suits(&mut self, entry: &PtxEntry, dispatch: &Dispatch<'_>) -> bool {
        let has_texture = |&index: &u32| {
            let binding = dispatch.bindings.iter().find(|binding| binding.argument == Some(index as usize));
            let texture = |binding: &Binding| Some(binding.allocation.texture(&binding.image?, TextureUse::Fetch));
            let Some(texture @ 1..) = binding.and_then(texture) else { return false };
            self.put(dispatch.kernel.signature.arguments[index as usize].offset as usize, u64::from(texture));
            true
        };
        entry.multiples.iter().all(|&(index, step)| argument(dispatch, index).is_multiple_of(step.into()))
            && (!entry.needs_disjoint || (dispatch.is_disjoint)())
            && entry.textures.iter().all(has_texture)
    }

    /// The work-items along each axis of the grid, and a launch of blocks that covers them.
    fn in_blocks(&self, dispatch: &Dispatch<'_>, data: &PtxData, items_per_thread: [u32; 3]) -> ([u64; 3], Launch) {
        let Some(free) = data.free_groups else { return (dispatch.launch.global_size, dispatch.launch) };
        let led = dispatch.launch.led_by(free.leading_dimension as usize);
        let size =
            block_size(&led, free, items_per_thread, dispatch.kernel.max_group_size, self.occupancy.multiprocessors);
        let group_count = [0, 1, 2].map(|axis| led.global_size[axis].div_ceil(size[axis].into()));
        let global_size = [0, 1, 2].map(|axis| group_count[axis].saturating_mul(size[axis].into()));
        (led.global_size, Launch { global_size, group_count, enqueued_local_size: size, ..led })
    }

    /// Makes room for groups that take `group_bytes` each, and returns how many blocks a grid may then have.
    fn reserve_arena(&mut self, cuda: &Cuda, group_bytes: u64, launch: &Launch) -> Result<[u64; 3]> {
        let Some(fitting) = ARENA_BUDGET.checked_div(group_bytes) else { return Ok(MAX_BLOCKS) };
        let groups = fitting.min(launch.group_count[0]).max(1);
        let size = (groups * group_bytes) as usize;
        if self.arenas.last().is_none_or(|arena| arena.size < size) {
            self.arenas.push(cuda.block(Memory::Device, size)?);
        }
        Ok([groups, 1, 1])
    }

    fn derive(&self, derived: Derived, dispatch: &Dispatch<'_>) -> u64 {
        match derived {
            Derived::BytesLeft(index) => {
                let pointer = argument(dispatch, index);
                let left_in = |Binding { allocation, range, .. }: &Binding| {
                    let offset = pointer.wrapping_sub(allocation.address()) as usize;
                    range.contains(&offset).then(|| (range.end - offset) as u64)
                };
                dispatch.bindings.iter().filter_map(left_in).max().unwrap_or(0)
            }
            Derived::Reciprocal(index) => reciprocal(argument(dispatch, index) as u32),
            Derived::SignedReciprocal(index) => reciprocal((argument(dispatch, index) as i32).unsigned_abs()),
            Derived::Arena => self.arenas.last().map_or(0, |arena| arena.address),
        }
    }
}

/// The first 8 bytes of an argument, or all of a smaller one.
fn argument(dispatch: &Dispatch<'_>, index: u32) -> u64 {
    let Some(argument) = dispatch.kernel.signature.arguments.get(index as usize) else { return 0 };
    let bytes = &dispatch.arguments[argument.offset as usize..][..(argument.size as usize).min(size_of::<u64>())];
    bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low))
}

/// The word of [`Derived::Reciprocal`], by Granlund and Montgomery's method.
fn reciprocal(divisor: u32) -> u64 {
    let divisor = u64::from(divisor.max(1));
    let power = divisor.next_power_of_two();
    (((power - divisor) << 32) / divisor + 1) | u64::from(power.ilog2()) << 32
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn a_reciprocal_gives_exact_quotients() {
        let edges = || (0..=32).flat_map(|bit| [-1, 0, 1, 12_345].map(|step| ((1i64 << bit) + step) as u32));
        for divisor in edges().chain(1..100).filter(|&divisor| divisor != 0) {
            let (word, last) = (reciprocal(divisor), u32::MAX / divisor * divisor);
            for n in edges().chain([last - 1, last]).map(u64::from) {
                assert_eq!((((n * (word & 0xffff_ffff)) >> 32) + n) >> (word >> 32), n / u64::from(divisor));
            }
        }
    }
}
