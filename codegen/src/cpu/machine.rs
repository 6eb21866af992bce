//! What an x86-64 processor offers, as the back end sees it.

use super::costs::{self, Costs};
use crate::ir::{Builder, Function, Value};
use crate::{Error, Result};
use cruller_core::compiler::Cpu;
use inkwell::OptimizationLevel;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine, TargetTriple};

/// AMD's first gathers are microcode, and Intel's have been slow on these since the microcode against Downfall.
const SLOW_GATHERS: [&str; 10] = [
    "znver1",
    "znver2",
    "skylake",
    "skylake-avx512",
    "cascadelake",
    "cooperlake",
    "icelake-client",
    "icelake-server",
    "tigerlake",
    "rocketlake",
];

#[derive(Clone, Copy)]
pub struct Machine {
    cpu: Cpu,
    pub costs: &'static Costs,
    pub register_bits: u32,
    pub registers: u32,
    /// AVX-512: a mask is a register of bits, and every load and store can take one.
    pub has_mask_registers: bool,
    /// AVX: loads and stores of 32 and 64 bits can be masked.
    has_masked_words: bool,
    /// Whether it has gathers that beat scalar loads.
    pub has_gather: bool,
    /// AVX2: the words of a register can be put in any order.
    pub has_permute: bool,
    pub has_fma: bool,
}

impl Machine {
    pub fn new(cpu: Cpu) -> Machine {
        let has = |name| cpu.features.has(name);
        let is_avx512 = ["avx512f", "avx512vl", "avx512bw", "avx512dq"].into_iter().all(has);
        let has_gather = has("avx2") && !SLOW_GATHERS.contains(&cpu.model);
        Machine {
            cpu,
            costs: if has_gather { &costs::MODERN } else { &costs::WITHOUT_GATHERS },
            register_bits: if is_avx512 {
                512
            } else if has("avx") {
                256
            } else {
                128
            },
            registers: if is_avx512 { 32 } else { 16 },
            has_mask_registers: is_avx512,
            has_masked_words: has("avx"),
            has_gather,
            has_permute: has("avx2"),
            has_fma: has("fma"),
        }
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
        Target::initialize_x86(&InitializationConfig::default());
        crate::passes::tune_llvm();
        let triple = TargetTriple::create("x86_64-unknown-linux-gnu");
        let level = if optimise { OptimizationLevel::Default } else { OptimizationLevel::None };
        Target::from_triple(&triple)?
            .create_target_machine(&triple, "x86-64", &self.features(), level, RelocMode::PIC, CodeModel::Small)
            .ok_or_else(|| Error::new("LLVM has no x86-64 back end"))
    }

    /// Sets what LLVM must know to generate code for `function`.
    pub fn adopt(&self, function: Function) {
        let width = self.register_bits.to_string();
        for (key, value) in [
            ("target-cpu", "x86-64"),
            ("tune-cpu", self.cpu.model),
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

    /// The time-stamp counter, which all cores share, read once earlier instructions have ended.
    pub fn read_clock(&self, builder: &Builder) -> Value {
        builder.intrinsic("llvm.x86.sse2.lfence", &[], &[]);
        builder.intrinsic("llvm.readcyclecounter", &[], &[])
    }

    /// A vector of 128 bits that LLVM must have complete, and in a register, at this point.
    pub fn pinned(&self, builder: &Builder, vector: Value) -> Value {
        builder.assembly_giving(vector.ty(), "", "=x,0", &[vector])
    }

    /// The hardware's estimate, `rsqrt` or `rcp`, of a float or of each float in a vector.
    pub fn estimate(&self, builder: &Builder, operation: &str, value: Value) -> Value {
        if !value.ty().is_vector() {
            return builder.extract(self.estimate(builder, operation, builder.splat(value, 4)), 0);
        }
        let lanes = value.ty().member_count() as i32;
        let piece_lanes = lanes.clamp(4, self.native_lanes() as i32);
        let pieces = (0..lanes).step_by(piece_lanes as usize).map(|first| {
            let piece = builder.permute(value, (first..first + piece_lanes).map(|lane| lane % lanes));
            // AVX-512 has a finer estimate. Code of any width must use the same one.
            if self.has_mask_registers {
                let all_lanes = builder.context.int(piece_lanes.max(8) as u32).all_ones();
                let name = format!("llvm.x86.avx512.{operation}14.ps.{}", 32 * piece_lanes);
                builder.intrinsic(&name, &[], &[piece, piece, all_lanes])
            } else if piece_lanes == 8 {
                builder.intrinsic(&format!("llvm.x86.avx.{operation}.ps.256"), &[], &[piece])
            } else {
                builder.intrinsic(&format!("llvm.x86.sse.{operation}.ps"), &[], &[piece])
            }
        });
        builder.permute(builder.concatenate(&pieces.collect::<Vec<_>>()), 0..lanes)
    }
}
