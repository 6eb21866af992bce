//! The passes that take a program from the shared IR to Gen code.

use super::debug::Locations;
use super::select::{self, Context, Needs};
use super::ssa::{self, Function, Nesting};
use super::{assemble, explain, flow, isa, legalize, machine, scoreboard, width, workarounds};
use crate::analysis::KernelFacts;
use crate::passes::{self, Preparation, Segments};
use crate::pipeline::{Pass, Subject, optional, required, routine};
use crate::primitive::Primitive;
use crate::{Error, Result, ir};
use cruller_core::intel::{Features, KERNEL_ALIGNMENT, Platform, payload::Payload};
use cruller_core::program::{BuildOptions, DeviceCode, DeviceData, Flag, KernelCode, KernelSignature};

pub fn passes<'a, 'c>() -> Vec<Pass<Build<'a, 'c>>> {
    vec![
        // LLVM IR.
        required("define", |build| passes::define_all(build.module, &build.preparation)),
        required("inline", |build| passes::inline(build.module, &build.preparation, &Default::default())),
        required("sub-groups", fix_widths),
        required("shuffled-values", |build| build.each_function(legalize::pin_shuffled_values)),
        required("locks", |build| build.each_function(passes::enclose_releases)),
        required("simplify", |build| passes::simplify_all(build.handle(), &build.preparation, |_| Default::default())),
        optional("unroll", |build| build.each_function(legalize::unroll)),
        optional("short-loops", |build| build.each_function(legalize::unroll_in_part)),
        optional("short-branches", |build| build.each_function(legalize::speculate_shuffles)),
        required("long-integers", |build| build.each_function(legalize::lower_long_integers)),
        optional("short-divisions", |build| build.each_function(legalize::try_short_divisions)),
        required("class-tests", |build| build.each_function(legalize::lower_class_tests)),
        required("structure", |build| build.each_function(|kernel| passes::structure(kernel, None))),
        // The machine IR, which is the same for every width.
        required("select", select),
        required("dead-code", |build| build.each_kernel(|function, _| ssa::remove_dead_code(function))),
        required("shuffles", |build| build.each_kernel(|function, _| ssa::copy_at_definitions(function))),
        routine("number-values", |build| build.each_kernel(ssa::number_values)),
        required("uniformity", |build| build.with_features(ssa::classify)),
        required("accesses", |build| build.each_kernel(|function, _| ssa::merge_accesses(function))),
        optional("dot-products", |build| build.with_features(ssa::fuse_dot_products)),
        required("tidy", |build| build.each_kernel(|function, _| ssa::remove_dead_code(function))),
        optional("sums", |build| build.each_kernel(ssa::regroup_sums)),
        routine("hoist", |build| build.each_kernel(|code, nesting| ssa::hoist_invariants(code, nesting, false))),
        routine("renumber-values", |build| build.each_kernel(ssa::number_values)),
        routine("conditions", |build| build.each_kernel(ssa::fuse_conditions)),
        routine("operands", |build| build.with_features(ssa::narrow_operands)),
        required("sweep", |build| build.each_kernel(|function, _| ssa::remove_dead_code(function))),
        // Hardware instructions.
        required("registers", allocate_registers),
        required("explain", explain),
        required("assemble", assemble),
    ]
}

pub fn compile(
    module: &inkwell::module::Module,
    signatures: &[KernelSignature],
    options: &BuildOptions,
    platform: &'static Platform,
    log: &mut String,
) -> Result<DeviceCode> {
    let optimise = !options.has(Flag::OptDisable);
    let (preparation, (widths, kernels, locations, remarks, code)) =
        (Preparation::for_gpu(optimise), Default::default());
    let mut build =
        Build { module, signatures, options, platform, preparation, widths, kernels, locations, remarks, code };
    *log += &crate::pipeline::run(&passes(), &mut build, optimise)?;
    Ok(build.code)
}

pub struct Build<'a, 'c> {
    module: &'a inkwell::module::Module<'c>,
    signatures: &'a [KernelSignature],
    options: &'a BuildOptions,
    platform: &'static Platform,
    preparation: Preparation<'a>,
    /// For each signature, the lanes that its kernel must have.
    widths: Vec<Option<u32>>,
    /// Empty until instructions are selected.
    kernels: Vec<Kernel<'a>>,
    locations: Locations,
    remarks: Vec<String>,
    code: DeviceCode,
}

struct Kernel<'a> {
    function: Function,
    nesting: Nesting,
    signature: &'a KernelSignature,
    facts: KernelFacts,
    needs: Needs,
    /// Its instructions, once they have registers.
    program: Option<machine::Program>,
}

impl Subject for Build<'_, '_> {
    fn listing(&self) -> String {
        let list = |kernel: &Kernel| format!("{}:\n{}", kernel.signature.name, kernel.function);
        if self.kernels.is_empty() { self.handle().listing() } else { self.kernels.iter().map(list).collect() }
    }

    fn verify(&self) -> Result<()> {
        Ok(self.module.verify()?)
    }

    fn take_remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.remarks)
    }
}

impl Build<'_, '_> {
    fn handle(&self) -> ir::Module {
        ir::Module::of(self.module)
    }

    fn each_function(&self, rewrite: impl Fn(ir::Function) -> Result<()>) -> Result<()> {
        self.handle().definitions().try_for_each(rewrite)
    }

    fn each_kernel(&mut self, rewrite: impl Fn(&mut Function, &Nesting)) -> Result<()> {
        self.kernels.iter_mut().for_each(|kernel| rewrite(&mut kernel.function, &kernel.nesting));
        Ok(())
    }

    fn with_features(&mut self, rewrite: impl Fn(&mut Function, &Features)) -> Result<()> {
        let features = &self.platform.features;
        self.each_kernel(|function, _| rewrite(function, features))
    }

    fn body_of(&self, KernelSignature { name, .. }: &KernelSignature) -> Result<ir::Function> {
        self.handle().function(name).ok_or_else(|| format!("kernel '{name}' has no body").into())
    }
}

fn fix_widths(build: &mut Build) -> Result<()> {
    let fix = |signature| width::fix(build.body_of(signature)?, signature).map_err(in_kernel(&signature.name));
    build.widths = build.signatures.iter().map(fix).collect::<Result<_>>()?;
    Ok(())
}

fn in_kernel(name: &str) -> impl Fn(Error) -> Error {
    move |why| format!("in kernel '{name}': {why}").into()
}

fn select(build: &mut Build) -> Result<()> {
    let segments = Segments::lay_out(build.handle(), &mut build.code)?;
    let context = Context { platform: build.platform, options: build.options, segments: &segments };
    for (signature @ KernelSignature { name, .. }, width) in build.signatures.iter().zip(&build.widths) {
        let kernel = build.body_of(signature)?;
        let (facts, width) = (KernelFacts::of(kernel), width.unwrap_or(width::DEFAULT_SUB_GROUP_SIZE));
        let (function, needs) =
            select::select(kernel, signature, width, &context, &mut build.locations).map_err(in_kernel(name))?;
        build.kernels.push(Kernel {
            signature,
            nesting: Nesting::of(&function),
            function,
            facts,
            needs,
            program: None,
        });
    }
    Ok(())
}

fn allocate_registers(Build { platform, options, widths, kernels, remarks, code, .. }: &mut Build) -> Result<()> {
    for (Kernel { signature, function, nesting, facts, needs, program }, fixed) in kernels.iter_mut().zip(widths) {
        let (name, context) = (&signature.name, in_kernel(&signature.name));
        if !platform.features.fp64 && function.instructions().any(|instruction| instruction.ty == isa::Type::F64) {
            return Err(context(
                format!("it uses double precision, which {} does not have", platform.code_name).into(),
            ));
        }
        let chosen = fixed.or(options.lanes.map(|lanes| lanes.clamp(8, 32)));
        let widths = chosen.map_or_else(|| width::worthwhile(function, nesting, signature), |width| vec![width]);
        let (allocated, payload, spills) =
            width::first_that_fits(function, nesting, &widths, platform).map_err(context)?;
        let lanes = program.insert(allocated).lanes;
        if spills > 0 {
            remarks.push(format!("kernel '{name}' does not fit in the registers at SIMD{lanes}, and spills"));
        }
        let (surfaces, samplers) = (needs.surfaces.clone(), needs.samplers.clone());
        code.kernels.push(KernelCode {
            name: name.clone(),
            lanes,
            sub_group_size: lanes,
            local_size: needs.local_size,
            private_size: needs.frames.size + u64::from(spills / lanes),
            arena_fixed: u64::from(spills) + needs.frames.scratch_bytes(lanes),
            has_barriers: facts.has_barriers(),
            prints: facts.calls(Primitive::PrintfBuffer),
            device_data: DeviceData::Gen(Payload {
                surfaces,
                samplers,
                private_per_thread: needs.frames.slot_bytes(),
                ..payload
            }),
            ..KernelCode::default()
        });
    }
    Ok(())
}

fn explain(Build { options, kernels, locations, remarks, code, .. }: &mut Build) -> Result<()> {
    for (kernel, code) in kernels.iter().zip(&code.kernels).filter(|_| options.has(Flag::Explain)) {
        let spills = code.arena_fixed - kernel.needs.frames.scratch_bytes(code.lanes);
        remarks.extend(kernel.program.iter().flat_map(|it| explain::remarks(code, it, spills, locations)));
    }
    Ok(())
}

fn assemble(Build { platform, options, kernels, locations, code, .. }: &mut Build) -> Result<()> {
    let mut rows = Vec::new();
    for (program, kernel) in kernels.iter_mut().filter_map(|kernel| kernel.program.take()).zip(&mut code.kernels) {
        let mut segments = flow::linearize(program, &platform.features);
        workarounds::insert(&mut segments, &platform.features);
        if platform.features.software_scoreboard {
            scoreboard::annotate(&mut segments);
        }
        code.code.resize(code.code.len().next_multiple_of(KERNEL_ALIGNMENT), 0);
        kernel.entry = code.code.len() as u64;
        rows.extend(assemble::assemble(segments, platform, &mut code.code).map_err(in_kernel(&kernel.name))?);
    }
    if options.has(Flag::Debug) {
        code.debug_object = locations.object(code, &rows)?;
    }
    Ok(())
}
