//! The built-in library's primitives, as NVVM intrinsics.

use std::mem::offset_of;

use super::{WARP_SIZE, convergence, entry::Entry, private::Arena};
use crate::analysis::{Rules, Shape, Shapes, Structure};
use crate::ir::{Builder, Function, Value, space};
use crate::primitive::{Estimate, PREFIX, Primitive, Query};
use crate::{Error, Result};
use cruller_core::abi::{Grid, Launch};

/// Only the native ones may flush denormals.
fn estimate_intrinsic(estimate: Estimate, flush: &str) -> String {
    match estimate {
        Estimate::Exp2 => format!("ex2.approx{flush}"),
        Estimate::Log2 => format!("lg2.approx{flush}.f"),
        Estimate::Sin => format!("sin.approx{flush}.f"),
        Estimate::Cos => format!("cos.approx{flush}.f"),
        Estimate::Sqrt => format!("sqrt.approx{flush}.f"),
        Estimate::Rsqrt => format!("rsqrt.approx{flush}.f"),
        Estimate::Recip => format!("rcp.approx{flush}.f"),
    }
}

pub fn lower(entry: &Entry, sub_group_size: u32, relaxed_math: bool) -> Result<()> {
    let masks = convergence::masks(entry.function)?;
    for instruction in entry.function.instructions().collect::<Vec<_>>() {
        let lowering = || Lowering { builder: Builder::before(instruction), entry, sub_group_size, relaxed_math };
        let name = instruction.callee().filter(|callee| !callee.is_intrinsic()).map(|callee| callee.name());
        let value = match name {
            Some(_) if masks.contains_key(&instruction) => lowering().across_lanes(instruction, masks[&instruction]),
            Some(name) => lowering().call(instruction).ok_or_else(|| unsupported(&name))?,
            None => continue,
        };
        if instruction.ty().is_void() { instruction.erase() } else { instruction.replace(value) }
    }
    Ok(())
}

const AXES: [&str; 3] = ["x", "y", "z"];

pub fn register(builder: &Builder, name: &str, axis: usize) -> Value {
    builder.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}.{}", AXES[axis]), &[], &[])
}

/// The axis along which `value` reads a register such as `tid`, if it does.
pub fn axis_of(value: Value, register: &str) -> Option<usize> {
    let name = value.callee()?.name();
    let axis = name.strip_prefix("llvm.nvvm.read.ptx.sreg.")?.strip_prefix(register)?.strip_prefix('.')?;
    AXES.iter().position(|&known| known == axis)
}

/// How values usually differ along a warp that lies in one row.
pub fn shapes_in_warp(entry: Function) -> Shapes {
    let seed = |value| (axis_of(value, "tid") == Some(0)).then(|| Shape::strided(1));
    Shapes::new(&Structure::new(entry), &Rules { seed: &seed, lanes: WARP_SIZE, assume: &|_, _| true })
}

/// A thread's place along an axis of its grid, given the blocks' size along that.
fn place_in_grid(builder: &Builder, axis: usize, block_size: Value) -> Value {
    let block_start = builder.mul(register(builder, "ctaid", axis), block_size).with_no_wrap(true, true);
    builder.add(block_start, register(builder, "tid", axis)).with_no_wrap(true, true)
}

pub fn thread_in_grid(builder: &Builder, axis: usize) -> Value {
    place_in_grid(builder, axis, register(builder, "ntid", axis))
}

/// A number for each thread of a grid that is one row of blocks.
pub fn thread_in_row(builder: &Builder) -> Value {
    let within =
        |outer, axis| builder.add(builder.mul(outer, register(builder, "ntid", axis)), register(builder, "tid", axis));
    (0..3).rfold(register(builder, "ctaid", 0), within)
}

fn unsupported(name: &str) -> Error {
    Error::new(format!("an NVIDIA device does not have '{}'", name.trim_start_matches(PREFIX)))
}

struct Lowering<'a> {
    builder: Builder,
    entry: &'a Entry<'a>,
    sub_group_size: u32,
    relaxed_math: bool,
}

impl Lowering<'_> {
    fn nvvm(&self, name: &str, arguments: &[Value]) -> Value {
        // The only one of ours that has overloads.
        let overloads = Vec::from_iter(name.starts_with("ex2").then(|| arguments[0].ty()));
        self.builder.intrinsic(&format!("llvm.nvvm.{name}"), &overloads, arguments)
    }

    fn register(&self, name: &str) -> Value {
        self.nvvm(&format!("read.ptx.sreg.{name}"), &[])
    }

    fn word(&self, value: u32) -> Value {
        self.builder.context.i32(value.into())
    }

    fn call(&self, call: Value) -> Option<Value> {
        let builder = &self.builder;
        let launch_field = |offset| self.entry.read_grid(builder, offset_of!(Grid, launch) + offset, call.ty());
        Some(match Primitive::called_by(call)? {
            Primitive::Range(query, dimension) => self.range(query, dimension),
            Primitive::WorkDim => launch_field(offset_of!(Launch, work_dim)),
            Primitive::PrintfBuffer => launch_field(offset_of!(Launch, printf_buffer)),
            Primitive::DeviceClock => self.register("globaltimer"),
            Primitive::GroupClock => self.register("clock64"),
            Primitive::SubGroupSize => self.word(self.sub_group_size),
            Primitive::Barrier => self.nvvm("barrier.cta.sync.aligned.all", &[self.word(0)]),
            // Some lane is always active, but ptxas does not know that, and so leaves the branch where it is.
            Primitive::Rejoin => builder.and(call.operand(0), builder.is_nonzero(self.nvvm("activemask", &[]))),
            Primitive::Native(estimate) => self.nvvm(&estimate_intrinsic(estimate, ".ftz"), &[call.operand(0)]),
            Primitive::Accurate(estimate) => self.nvvm(&estimate_intrinsic(estimate, ""), &[call.operand(0)]),
            Primitive::RoughDivide => self.divide(call.operand(0), call.operand(1)),
            Primitive::FilterTexture => self.texture("2d.v4f32.f32", call),
            Primitive::FetchFloats => self.texture("1d.v4f32.s32", call),
            Primitive::FetchIntegers => self.texture("1d.v4s32.s32", call),
            Primitive::AddressSpace => {
                let is_in = |window: &str| self.nvvm(&format!("isspacep.{window}"), &[call.operand(0)]);
                let is_private = self.entry.arena.map_or(is_in("local"), |Arena { start, size }| {
                    let [place, start] =
                        [call.operand(0), start].map(|it| builder.reinterpret(it, builder.context.int(64)));
                    builder.below(builder.sub(place, start), builder.context.i64(size as i64))
                });
                let other = builder.select(is_private, self.word(space::PRIVATE), self.word(space::GLOBAL));
                builder.select(is_in("shared"), self.word(space::LOCAL), other)
            }
            _ => return None,
        })
    }

    fn divide(&self, dividend: Value, divisor: Value) -> Value {
        if dividend.is_constant() && divisor.is_constant() {
            return self.builder.fdiv(dividend, divisor);
        }
        self.nvvm(if self.relaxed_math { "div.approx.f" } else { "div.full" }, &[dividend, divisor])
    }

    /// The four channels for a call with a texture and coordinates.
    fn texture(&self, form: &str, call: Value) -> Value {
        let (builder, mut arguments) = (&self.builder, Vec::from_iter(call.arguments()));
        arguments[0] = builder.resize(arguments[0], builder.context.int(64), false);
        let channels = self.nvvm(&format!("tex.unified.{form}"), &arguments);
        builder.aggregate(call.ty(), (0..4).map(|channel| builder.extract(channels, channel)))
    }

    /// A sub-group operation that the lanes `mask` of the warp run together.
    fn across_lanes(&self, call: Value, mask: Value) -> Value {
        let builder = &self.builder;
        match Primitive::called_by(call) {
            Some(Primitive::Shuffle) => {
                // The bits that select a sub-group within the warp, above the highest lane.
                let segments = self.word((WARP_SIZE - self.sub_group_size) << 8 | (WARP_SIZE - 1));
                self.nvvm("shfl.sync.idx.i32", &[mask, call.operand(0), call.operand(1), segments])
            }
            Some(Primitive::Ballot) => {
                let votes = self.nvvm("vote.ballot.sync", &[mask, builder.is_nonzero(call.operand(0))]);
                builder.lshr(builder.and(votes, self.sub_group_lanes()), self.first_lane())
            }
            _ => self.nvvm("bar.warp.sync", &[mask]),
        }
    }

    fn range(&self, query: Query, dimension: usize) -> Value {
        let (builder, signature) = (&self.builder, self.entry.signature);
        let (int, long) = (builder.context.int(32), builder.context.int(64));
        let widen = |value| builder.resize(value, long, false);
        let register = |name: &str| register(builder, name, dimension);
        let field = |offset: usize| self.entry.read_grid(builder, offset + dimension * size_of::<u64>(), long);
        let required = signature.required_group_size.map(|size| self.word(size[dimension]));
        let local_size = || required.filter(|_| signature.uniform_groups).unwrap_or_else(|| register("ntid"));
        match query {
            Query::GlobalId => {
                let mut axes = [0, 1, 2];
                axes.swap(0, self.entry.free_groups.map_or(0, |free| free.leading_dimension as usize));
                let axis = axes[dimension];
                let first = self.entry.read_grid(builder, offset_of!(Grid, first_item) + axis * size_of::<u64>(), long);
                let place = match axis == dimension {
                    true => place_in_grid(builder, axis, local_size()),
                    false => thread_in_grid(builder, axis),
                };
                builder.add(first, widen(place))
            }
            Query::LocalId => widen(register("tid")),
            Query::GroupId => builder.add(field(offset_of!(Grid, first_group)), widen(register("ctaid"))),
            Query::GlobalSize => field(offset_of!(Grid, launch.global_size)),
            Query::LocalSize => widen(local_size()),
            Query::EnqueuedLocalSize => widen(required.unwrap_or_else(|| {
                let offset = offset_of!(Grid, launch.enqueued_local_size) + dimension * size_of::<u32>();
                self.entry.read_grid(builder, offset, int)
            })),
            Query::GroupCount => field(offset_of!(Grid, launch.group_count)),
            Query::GlobalOffset => field(offset_of!(Grid, launch.global_offset)),
        }
    }

    /// The lane of the warp at which this sub-group starts.
    fn first_lane(&self) -> Value {
        self.builder.and(self.register("laneid"), self.word(WARP_SIZE - self.sub_group_size))
    }

    fn sub_group_lanes(&self) -> Value {
        self.builder.shl(self.word(u32::MAX >> (WARP_SIZE - self.sub_group_size)), self.first_lane())
    }
}
