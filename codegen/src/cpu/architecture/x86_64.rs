//! x86-64, from SSE2 to AVX-512.

use cruller_core::compiler::Cpu;
use cruller_core::program::RelocationKind;
use inkwell::targets::{InitializationConfig, Target};
use object::elf;

use super::{Architecture, Fixup, Listing};
use crate::cpu::{costs, machine::Machine};
use crate::ir::{Builder, Value};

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

pub struct X86_64;

impl Architecture for X86_64 {
    fn machine(&self, cpu: Cpu) -> Machine {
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
            // AMD's gathers of 16 lanes are long microcode. Measured on Zen 5.
            gathers_only_for_masks: is_avx512 && cpu.model.starts_with("znver"),
            permute: has("avx2").then_some("llvm.x86.avx2.permd"),
            permute_pair: is_avx512.then_some("llvm.x86.avx512.vpermi2var.d.512"),
            widest_byte_shuffle: [(is_avx512, 64), (has("avx2"), 32), (has("ssse3"), 16)]
                .into_iter()
                .find_map(|(has_it, bytes)| has_it.then_some(bytes)),
            has_fma: has("fma"),
        }
    }

    fn initialise(&self) {
        Target::initialize_x86(&InitializationConfig::default());
    }

    fn triple(&self) -> &'static str {
        "x86_64-unknown-linux-gnu"
    }

    fn baseline(&self) -> &'static str {
        "x86-64"
    }

    fn native_widths(&self) -> &'static str {
        "n8:16:32:64"
    }

    fn vector_constraint(&self) -> char {
        'x'
    }

    /// In Intel's syntax.
    fn listing(&self) -> Listing {
        Listing { uses_second_syntax: true, least_length: 1 }
    }

    fn fixup(&self, relocation: elf::RelocationType) -> Option<Fixup> {
        Some(Fixup::AtLoad(match relocation {
            elf::R_X86_64_64 => RelocationKind::Absolute64,
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => RelocationKind::Relative32,
            _ => return None,
        }))
    }

    fn shuffle_bytes(&self, builder: &Builder, rows: Value, columns: Value) -> Value {
        let name = match rows.ty().member_count() {
            16 => "llvm.x86.ssse3.pshuf.b.128",
            32 => "llvm.x86.avx2.pshuf.b",
            _ => "llvm.x86.avx512.pshuf.b.512",
        };
        builder.intrinsic(name, &[], &[rows, columns])
    }

    fn read_clock(&self, builder: &Builder) -> Value {
        builder.intrinsic("llvm.x86.sse2.lfence", &[], &[]);
        builder.intrinsic("llvm.readcyclecounter", &[], &[])
    }

    fn estimate(&self, machine: &Machine, builder: &Builder, operation: &str, value: Value) -> Value {
        if !value.ty().is_vector() {
            return builder.extract(self.estimate(machine, builder, operation, builder.splat(value, 4)), 0);
        }
        let lanes = value.ty().member_count() as i32;
        let piece_lanes = lanes.clamp(4, machine.native_lanes() as i32);
        let pieces = (0..lanes).step_by(piece_lanes as usize).map(|first| {
            let piece = builder.permute(value, (first..first + piece_lanes).map(|lane| lane % lanes));
            // AVX-512 has a finer estimate. Code of any width must use the same one.
            if machine.has_mask_registers {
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
