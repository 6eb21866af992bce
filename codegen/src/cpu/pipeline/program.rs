//! What the passes work on.

use crate::analysis::{Cfg, KernelFacts, Rules, Shapes, Structure};
use crate::cpu::Settings;
use crate::cpu::analyse::forms::Callees;
use crate::cpu::decide::plan::Plan;
use crate::cpu::decide::traversal::Traversal;
use crate::cpu::input;
use crate::cpu::rewrite::private::Frame;
use crate::cpu::rewrite::regions::Regions;
use crate::ir::{self, Function};
use crate::passes::{Preparation, Whole};
use crate::pipeline::Subject;
use crate::{Error, Result};
use cruller_core::compiler::Fit;
use cruller_core::program::{KernelCode, KernelSignature};
use inkwell::module::Module;
use inkwell::targets::TargetMachine;

/// The groups in a bundle: their floats fill a line of the cache.
pub const BUNDLE: u32 = 16;

pub struct Program<'a, 'c> {
    pub module: &'a Module<'c>,
    pub settings: &'a Settings,
    pub llvm: &'a TargetMachine,
    pub kernels: Vec<Kernel<'a>>,
    pub callees: Callees,
    pub remarks: Vec<String>,
}

/// A kernel, and what the passes so far have learnt and decided about it.
pub struct Kernel<'a> {
    pub signature: &'a KernelSignature,
    /// Its code, until that is cut into `regions`; in the end its entry point.
    pub function: Function,
    /// What it needed before it was bound.
    pub facts: KernelFacts,
    /// Which of its own vectors stay whole, rather than being split into their elements.
    pub whole: Whole,
    pub frame: Frame,
    pub leading_dimension: usize,
    /// The size of every group if that is known, with the dimension of the lanes first.
    pub group_size: Option<[u32; 3]>,
    pub is_woven: bool,
    /// Whether it has local memory whose size only the launch gives.
    pub has_local_arguments: bool,
    /// Whether a loop may repeat until another work-item acts.
    pub may_wait: bool,
    /// `None` until it is chosen, or a rewrite needs one.
    pub traversal: Option<Traversal>,
    pub regions: Regions,
    pub plans: Vec<Plan>,
    pub code: KernelCode,
}

impl<'a> Kernel<'a> {
    pub fn new(module: ir::Module, signature: &'a KernelSignature, settings: &Settings) -> Result<Self> {
        const DEFAULT_SUB_GROUP_SIZE: u32 = 8;
        const SUB_GROUP_SIZES: [u32; 4] = [4, 8, 16, 32];
        let name = &signature.name;
        let sub_group_size = signature.required_sub_group_size.unwrap_or(DEFAULT_SUB_GROUP_SIZE);
        if !SUB_GROUP_SIZES.contains(&sub_group_size) {
            return Err(
                format!("kernel '{name}' requires a sub-group size that is not one of {SUB_GROUP_SIZES:?}").into()
            );
        }
        let (facts, frame, traversal, regions, plans) = Default::default();
        Ok(Kernel {
            signature,
            function: module.function(name).ok_or_else(|| format!("kernel '{name}' has no body"))?,
            facts,
            whole: settings.whole(),
            frame,
            leading_dimension: 0,
            group_size: signature.required_group_size.filter(|_| signature.uniform_groups),
            is_woven: false,
            has_local_arguments: false,
            may_wait: false,
            traversal,
            regions,
            plans,
            code: KernelCode { name: name.clone(), sub_group_size, ..KernelCode::default() },
        })
    }

    /// How long rows are, if that is known.
    pub fn row_length(&self, extent: [u32; 3]) -> Option<u32> {
        let declared = self.signature.required_group_size.map(|size| size[self.leading_dimension]);
        match self.traversal? {
            Traversal::Bundles => Some(BUNDLE),
            Traversal::FlatGroups => self.group_size.map(|size| size.iter().product()),
            Traversal::Groups | Traversal::Tiles => self.group_size.map(|size| size[0]).or(declared),
            _ => Some(extent[self.leading_dimension]).filter(|&length| length < Fit::LONG && !self.is_woven),
        }
    }
}

impl Subject for Program<'_, '_> {
    fn listing(&self) -> String {
        let plans = self.kernels.iter().flat_map(|kernel| kernel.plans.iter().map(|plan| (&kernel.code.name, plan)));
        let walks = self.kernels.iter().filter_map(|Kernel { code, traversal, leading_dimension, .. }| {
            Some(format!("; {} is walked as {:?}, along dimension {leading_dimension}\n", code.name, (*traversal)?))
        });
        walks.chain(plans.map(|(name, plan)| format!("; a region of {name}: {plan}\n"))).collect::<String>()
            + &self.handle().listing()
    }

    fn verify(&self) -> Result<()> {
        self.module.verify().map_err(Error::from)
    }

    fn take_remarks(&mut self) -> Vec<String> {
        std::mem::take(&mut self.remarks)
    }
}

impl Program<'_, '_> {
    pub fn handle(&self) -> ir::Module {
        ir::Module::of(self.module)
    }

    pub fn preparation(&self) -> Preparation<'_> {
        Preparation { optimise: self.settings.optimise, on_cpu: true, machine: Some(self.llvm) }
    }

    pub fn each_function(&self, rewrite: impl Fn(Function)) -> Result<()> {
        self.handle().definitions().for_each(rewrite);
        Ok(())
    }

    pub fn each_entry(&self, rewrite: impl Fn(Function, &TargetMachine) -> Result<()>) -> Result<()> {
        self.handle().definitions().try_for_each(|entry| rewrite(entry, self.llvm))
    }

    pub fn each_region(&self, rewrite: impl Fn(&Structure)) -> Result<()> {
        self.kernels.iter().flat_map(|kernel| &kernel.regions.list).for_each(|region| rewrite(&region.structure));
        self.callees.structures.values().for_each(rewrite);
        Ok(())
    }

    pub fn each_region_with_shapes(&self, rewrite: impl Fn(&Cfg, &Shapes)) -> Result<()> {
        let lanes = self.settings.machine.native_lanes();
        let rules = Rules { seed: &input::across_lanes, lanes, assume: &|_, _| true };
        self.each_region(|region| rewrite(&region.cfg, &Shapes::new(region, &rules)))
    }
}
