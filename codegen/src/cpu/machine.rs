//! What a processor offers, as the back end sees it.

use super::architecture::{self, Architecture};
use super::costs::Costs;
use crate::ir::{Builder, Function, Value};
use crate::{Error, Result};
use cruller_core::compiler::Cpu;
use inkwell::OptimizationLevel;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine, TargetTriple};

#[derive(Clone, Copy)]
pub struct Machine {
    pub(super) cpu: Cpu,
    pub costs: &'static Costs,
    pub register_bits: u32,
    pub registers: u32,
    /// AVX-512: a mask is a register of bits, and every load and store can take one.
    pub has_mask_registers: bool,
    /// AVX: loads and stores of 32 and 64 bits can be masked.
    pub(super) has_masked_words: bool,
    /// Whether it has gathers that beat scalar loads.
    pub has_gather: bool,
    /// Whether they do so only where some lanes are off, as scalar loads then need safe addresses first.
    pub gathers_only_for_masks: bool,
    /// The intrinsic that puts eight words in any order.
    pub permute: Option<&'static str>,
    /// The intrinsic that picks 16 words from the 32 in two registers.
    pub permute_pair: Option<&'static str>,
    /// The most bytes that [`Architecture::shuffle_bytes`] takes, if the processor has that.
    pub widest_byte_shuffle: Option<u32>,
    pub has_fma: bool,
}

impl Machine {
    pub fn new(cpu: Cpu) -> Machine {
        architecture::of(cpu).machine(cpu)
    }

    pub fn architecture(&self) -> &'static dyn Architecture {
        architecture::of(self.cpu)
    }

    /// The 32-bit lanes of one register.
    pub fn native_lanes(&self) -> u32 {
        self.register_bits / 32
    }

    pub fn can_mask(&self, element_bytes: u64) -> bool {
        self.has_mask_registers || (self.has_masked_words && element_bytes >= 4)
    }

    fn features(&self) -> String {
        // We decide where a gather pays; without the flag LLVM would turn each into a branch for every lane.
        let names = self.cpu.features.names().chain(self.has_gather.then_some("fast-gather"));
        names.map(|name| format!("+{name}")).collect::<Vec<_>>().join(",")
    }

    pub fn for_llvm(&self, optimise: bool) -> Result<TargetMachine> {
        let architecture = self.architecture();
        architecture.initialise();
        crate::passes::tune_llvm();
        let (triple, baseline) = (TargetTriple::create(architecture.triple()), architecture.baseline());
        let level = if optimise { OptimizationLevel::Default } else { OptimizationLevel::None };
        Target::from_triple(&triple)?
            .create_target_machine(&triple, baseline, &self.features(), level, RelocMode::PIC, CodeModel::Small)
            .ok_or_else(|| Error::new(format!("LLVM has no back end for {}", architecture.triple())))
    }

    /// Sets what LLVM must know to generate code for `function`.
    pub fn adopt(&self, function: Function) {
        let (width, baseline) = (self.register_bits.to_string(), self.architecture().baseline());
        let is_any_model = self.cpu.model == self.cpu.architecture().name();
        for (key, value) in [
            ("target-cpu", baseline),
            ("tune-cpu", if is_any_model { baseline } else { self.cpu.model }),
            ("target-features", &self.features()),
            ("prefer-vector-width", &width),
            ("min-legal-vector-width", &width),
            ("no-builtins", ""),
            // A large frame must touch the guard page, not step over it.
            ("probe-stack", "inline-asm"),
        ] {
            function.set_text_attribute(key, value);
        }
        function.add_attribute("nounwind", 0);
    }

    /// A vector of 128 bits that LLVM must have complete, and in a register, at this point.
    pub fn pinned(&self, builder: &Builder, vector: Value) -> Value {
        let constraints = format!("={},0", self.architecture().vector_constraint());
        builder.assembly_giving(vector.ty(), "", &constraints, &[vector])
    }

    /// The hardware's estimate, `rsqrt` or `rcp`, of a float or of each float in a vector.
    pub fn estimate(&self, builder: &Builder, operation: &str, value: Value) -> Value {
        self.architecture().estimate(self, builder, operation, value)
    }
}
