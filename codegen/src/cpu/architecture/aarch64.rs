//! AArch64, with NEON's registers of 128 bits as the lanes.

use cruller_core::compiler::Cpu;
use cruller_core::program::RelocationKind;
use inkwell::targets::{InitializationConfig, Target};
use object::elf;

use super::{Architecture, Field, Fixup, Listing};
use crate::cpu::{costs, machine::Machine};
use crate::ir::{Builder, FloatPredicate, Opcode, Type, Value};
use crate::passes::conversions;

pub struct AArch64;

impl Architecture for AArch64 {
    fn machine(&self, cpu: Cpu) -> Machine {
        Machine {
            cpu,
            // No Arm processor has been measured.
            costs: &costs::WITHOUT_GATHERS,
            register_bits: 128,
            registers: 32,
            has_mask_registers: false,
            has_masked_words: false,
            has_gather: false,
            gathers_only_for_masks: false,
            permute: None,
            permute_pair: None,
            widest_byte_shuffle: Some(16),
            has_fma: true,
        }
    }

    fn initialise(&self) {
        Target::initialize_aarch64(&InitializationConfig::default());
    }

    fn triple(&self) -> &'static str {
        "aarch64-unknown-linux-gnu"
    }

    fn baseline(&self) -> &'static str {
        "generic"
    }

    fn native_widths(&self) -> &'static str {
        "n32:64"
    }

    fn vector_constraint(&self) -> char {
        'w'
    }

    fn listing(&self) -> Listing {
        Listing { uses_second_syntax: false, least_length: 4 }
    }

    fn fixup(&self, relocation: elf::RelocationType) -> Option<Fixup> {
        let page_offset = |scale| Fixup::PageOffset(Field { start: 10, width: 12, scale });
        Some(match relocation {
            elf::R_AARCH64_ABS64 => Fixup::AtLoad(RelocationKind::Absolute64),
            elf::R_AARCH64_PREL32 => Fixup::AtLoad(RelocationKind::Relative32),
            elf::R_AARCH64_ADR_PREL_PG_HI21 => Fixup::AtLoad(RelocationKind::RelativePage),
            elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => Fixup::Distance(Field { start: 0, width: 26, scale: 2 }),
            elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => page_offset(0),
            elf::R_AARCH64_LDST16_ABS_LO12_NC => page_offset(1),
            elf::R_AARCH64_LDST32_ABS_LO12_NC => page_offset(2),
            elf::R_AARCH64_LDST64_ABS_LO12_NC => page_offset(3),
            elf::R_AARCH64_LDST128_ABS_LO12_NC => page_offset(4),
            _ => return None,
        })
    }

    /// NEON's estimates have 8 bits, and the library counts on x86's 12.
    fn estimate(&self, _: &Machine, builder: &Builder, operation: &str, value: Value) -> Value {
        let divisor = if operation == "rsqrt" { builder.math("llvm.sqrt", &[value]) } else { value };
        builder.binary(Opcode::LLVMFDiv, value.ty().const_float(1.0), divisor)
    }

    fn shuffle_bytes(&self, builder: &Builder, rows: Value, columns: Value) -> Value {
        builder.math("llvm.aarch64.neon.tbl1", &[rows, columns])
    }

    fn read_clock(&self, builder: &Builder) -> Value {
        const FULL_SYSTEM: i64 = 15;
        builder.intrinsic("llvm.aarch64.isb", &[], &[builder.context.i32(FULL_SYSTEM)]);
        builder.intrinsic("llvm.readcyclecounter", &[], &[])
    }

    fn mend(&self, instruction: Value) -> Option<Value> {
        let builder = || Builder::before(instruction);
        match instruction.opcode()? {
            // OpenCL C 1.x has only relaxed atomics, and its programs build locks of them, which x86 lets work.
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => instruction.order_unless_ordered(),
            Opcode::LLVMFPToSI if matches!(instruction.ty().scalar_bits(), 32 | 64) => {
                return Some(convert(&builder(), instruction.operand(0), instruction.ty()));
            }
            Opcode::LLVMCall if conversions::is_stand_in(&instruction) => {
                let rounded = builder().math("llvm.roundeven", &[instruction.operand(0)]);
                return Some(convert(&builder(), rounded, instruction.ty()));
            }
            _ => {}
        }
        None
    }
}

/// Gives the least integer for a float out of range, as [`conversions`] does for a constant. The instruction saturates.
fn convert(builder: &Builder, number: Value, ty: Type) -> Value {
    let top_bit = ty.scalar_bits() - 1;
    let is_below =
        builder.fcmp(FloatPredicate::LLVMRealOLT, number, number.ty().const_float(2f64.powi(top_bit as i32)));
    let saturated = builder.intrinsic("llvm.fptosi.sat", &[ty, number.ty()], &[number]);
    builder.select(is_below, saturated, ty.const_int(1 << top_bit))
}
