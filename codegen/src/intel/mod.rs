//! The back end for Intel's Gen8, Gen9, Gen11 and Gen12LP GPUs. `docs/gen-compiler.md` describes it.

mod assemble;

mod debug;
mod expand;
mod flow;
mod isa;
mod legalize;
mod machine;
mod regalloc;
mod scoreboard;
mod select;
mod ssa;

pub use isa::disassemble;

use crate::passes::{self, Preparation, Primitive, Segments};
use crate::{Error, Result, dump, ir};
use cruller_core::intel::payload::Payload;
use cruller_core::intel::{Features, MAX_SCRATCH_SIZE, Platform};
use cruller_core::program::{BuildOptions, DeviceCode, DeviceData, Flag, KernelCode, KernelSignature};

use debug::Locations;
use machine::Program;
use select::Context;
use ssa::{Function, Shape};
use std::fmt::Write;

/// Kernels start on a cache line.
const KERNEL_ALIGNMENT: usize = 64;
const WIDTHS: [u32; 3] = [32, 16, 8];
/// The width of a kernel that uses sub-groups and leaves their size open.
const DEFAULT_SUB_GROUP_SIZE: u32 = 16;
/// Registers that reads may fill by going early, in an eager attempt and in a frugal one.
const EAGER_READ_REGISTERS: u32 = 48;
const FRUGAL_READ_REGISTERS: u32 = 8;

pub fn compile(
    module: &inkwell::module::Module,
    signatures: &[KernelSignature],
    options: &BuildOptions,
    platform: &'static Platform,
    log: &mut String,
) -> Result<DeviceCode> {
    let optimise = !options.has(Flag::OptDisable);
    passes::prepare(module, &Preparation { optimise, split_vectors: true, on_cpu: false, machine: None }, true)?;
    let module = ir::Module::of(module);
    module
        .functions()
        .filter(|function| !function.is_declaration())
        .try_for_each(|kernel| legalize::legalize(kernel, optimise))?;
    dump::module("legalized", module);

    let mut code = DeviceCode::default();
    let segments = Segments::lay_out(module, &mut code)?;
    let context = Context { platform, options, segments: &segments };
    let (mut locations, mut rows) = (Locations::default(), Vec::new());
    for signature in signatures {
        let kernel =
            module.function(&signature.name).ok_or_else(|| format!("kernel '{}' has no body", signature.name))?;
        let compiled = compile_kernel(kernel, signature, &context, &mut locations, &mut code, log);
        rows.extend(compiled.map_err(|why| format!("in kernel '{}': {why}", signature.name))?);
    }
    if options.has(Flag::Debug) {
        code.debug_object = locations.object(&code, &rows);
    }
    Ok(code)
}

/// Appends a kernel to `code`, and returns the offset and the source location of each instruction.
fn compile_kernel(
    kernel: ir::Function,
    signature: &KernelSignature,
    context: &Context,
    locations: &mut Locations,
    code: &mut DeviceCode,
    log: &mut String,
) -> Result<Vec<(u32, u32)>> {
    let (platform, features) = (context.platform, &context.platform.features);
    let fixed_width = fixed_width(kernel, signature)?;
    let (mut function, needs) =
        select::select(kernel, signature, fixed_width.unwrap_or(DEFAULT_SUB_GROUP_SIZE), context, locations)?;
    let shape = Shape::of(&function);
    optimise(&mut function, &shape, features);
    if !features.fp64 && function.instructions().any(|instruction| instruction.ty == isa::Type::F64) {
        return Err(format!("it uses double precision, which {} does not have", platform.code_name).into());
    }
    dump::file(&format!("{}.gen", signature.name), || function.to_string());

    let chosen_width = fixed_width.or(context.options.lanes.map(|lanes| lanes.clamp(8, 32)));
    let mut widths = chosen_width.map_or_else(|| worthwhile_widths(&function, &shape, signature), |width| vec![width]);
    widths.retain(|&lanes| needs.private_size * u64::from(lanes) <= MAX_SCRATCH_SIZE.into());
    let (program, payload, spill_size) = fit(&function, &shape, &widths, platform)?;
    let lanes = program.lanes;
    let scratch_size = u64::from(spill_size) + needs.private_size * u64::from(lanes);
    if scratch_size > MAX_SCRATCH_SIZE.into() {
        return Err(too_much_private_memory());
    }
    if spill_size > 0 && !context.options.has(Flag::NoWarnings) {
        _ = writeln!(
            log,
            "remark: kernel '{}' does not fit in the registers at SIMD{lanes}, and spills",
            signature.name
        );
    }

    let mut segments = flow::linearize(program, features);
    if features.software_scoreboard {
        scoreboard::annotate(&mut segments);
    }
    code.code.resize(code.code.len().next_multiple_of(KERNEL_ALIGNMENT), 0);
    let entry = code.code.len() as u64;
    let rows = assemble::assemble(segments, platform, &mut code.code)?;
    code.kernels.push(KernelCode {
        name: signature.name.clone(),
        entry,
        lanes,
        sub_group_size: lanes,
        local_size: needs.local_size,
        private_size: needs.private_size + u64::from(spill_size / lanes),
        arena_fixed: scratch_size,
        has_barriers: needs.has_barriers,
        prints: needs.prints,
        device_data: DeviceData::Gen(Payload { surfaces: needs.surfaces, samplers: needs.samplers, ..payload }),
        ..KernelCode::default()
    });
    Ok(rows)
}

fn too_much_private_memory() -> Error {
    Error::new(format!("its private memory does not fit in the {} KiB that a Gen thread has", MAX_SCRATCH_SIZE >> 10))
}

/// A sub-group is a thread, so a kernel that can tell its sub-groups' size has a fixed width.
fn fixed_width(kernel: ir::Function, signature: &KernelSignature) -> Result<Option<u32>> {
    let is_of_sub_group =
        |primitive: Primitive| primitive == Primitive::SubGroupSize || primitive.is_across_sub_group();
    match signature.required_sub_group_size {
        Some(size) if !WIDTHS.contains(&size) => {
            Err(format!("the sub-group size must be 8, 16 or 32, not {size}").into())
        }
        None if kernel.instructions().filter_map(Primitive::called_by).any(is_of_sub_group) => {
            Ok(Some(DEFAULT_SUB_GROUP_SIZE))
        }
        required => Ok(required),
    }
}

/// Wider threads share their scalar work among more lanes, but leave more lanes idle in a small group, or in a
/// loop that lanes leave one by one.
fn worthwhile_widths(function: &Function, shape: &Shape, signature: &KernelSignature) -> Vec<u32> {
    let group_size =
        signature.required_group_size.map_or(u32::MAX, |size| size.iter().fold(1, |all, &one| one.saturating_mul(all)));
    let widest = if function.has_divergent_loop(shape) { 16 } else { 32 };
    WIDTHS.into_iter().filter(|&lanes| lanes <= widest && (lanes / 2 < group_size || lanes == 8)).collect()
}

/// The passes that do not depend on the width.
fn optimise(function: &mut Function, shape: &Shape, features: &Features) {
    ssa::remove_dead_code(function);
    ssa::number_values(function, shape);
    ssa::merge_accesses(function);
    ssa::classify(function, features);
    ssa::hoist_invariants(function, shape, false);
    ssa::number_values(function, shape);
    ssa::fuse_conditions(function, shape);
    ssa::remove_dead_code(function);
}

/// Takes the first width at which nothing spills, or else the last. Returns the bytes of spill space too.
fn fit(function: &Function, shape: &Shape, widths: &[u32], platform: &Platform) -> Result<(Program, Payload, u32)> {
    let mut attempts: Vec<_> = widths.iter().flat_map(|&lanes| [(lanes, true), (lanes, false)]).collect();
    // At 32 lanes, the latency that going without early reads would cost outweighs the gain.
    attempts.retain(|&attempt| attempt != (32, false) || widths.len() == 1);
    for (number, &(lanes, is_eager)) in (1..).zip(&attempts) {
        let mut function = function.clone();
        if is_eager {
            ssa::hoist_invariants(&mut function, shape, true);
            ssa::number_values(&mut function, shape);
        }
        ssa::schedule(
            &mut function,
            if is_eager { EAGER_READ_REGISTERS } else { FRUGAL_READ_REGISTERS } * isa::GRF / lanes,
        );
        let (mut program, payload) = expand::expand(&function, shape, lanes, platform);
        if let Some(spill_size) = regalloc::allocate(&mut program, &platform.features, number == attempts.len())? {
            return Ok((program, payload, spill_size));
        }
    }
    Err(too_much_private_memory())
}
