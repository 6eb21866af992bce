//! What all arithmetic and logic instructions share: reading sources, and delivering results and flags.

use super::flags::Flags;
use super::float::{self, FloatMode};
use super::program::Step;
use super::{Registers, integer, rounding, undefined};
use crate::bits::{Bits, mask_where, sign_extend};
use crate::isa::{Condition, Instruction, Location, Math, Opcode, Operand, Type, file};
use crate::report::Outcome;

/// The lanes of the instruction in progress.
#[derive(Default)]
pub struct Alu {
    pub integers: [[i64; 32]; 3],
    pub floats: [[f64; 32]; 3],
    pub float_result: [f64; 32],
    /// Finally the destination's bits, sign-extended or not.
    pub result: [i64; 32],
    /// What goes to the accumulator or the next register, where that differs from the result.
    pub second_result: [i64; 32],
    pub undefined: [[i64; 32]; 3],
    /// The lanes in which a `sel` or a `csel` takes its first source.
    pub choice: u32,
    /// The lanes in which the conditional modifier holds.
    pub flags: u32,
}

/// One execution of an instruction, on `N` lanes.
pub struct Operation<'a, const N: usize> {
    pub instruction: &'a Instruction,
    pub accumulator: &'a Operand,
    pub registers: &'a Registers,
    pub generation: u8,
}

/// Works on `N` lanes, which must be at least the execution size. A constant lets the host's compiler unroll, and
/// all the loops over lanes are inlined here so that they can use AVX2 where the host has it.
#[multiversion::multiversion(targets("x86_64+avx2+fma+bmi2"))]
pub fn execute<const N: usize>(
    alu: &mut Alu,
    step: &Step,
    instruction: &Instruction,
    registers: &mut Registers,
    enabled: u32,
    predicate: Flags,
    generation: u8,
) -> Outcome {
    let (opcode, accumulator) = (instruction.opcode, &step.accumulator);
    let operation = Operation::<N> { instruction, accumulator, registers, generation };
    alu.choice = predicate.set;
    if instruction.sources[0].ty.is_float() {
        // Gen7 has no bits that keep denormals.
        let known_bits = if generation == 7 { 0x3f } else { u32::MAX };
        float::compute(alu, &operation, FloatMode::of(registers.dword(file::CONTROL) & known_bits)?)?;
    } else {
        integer::compute(alu, &operation)?;
    }
    let undefined_lanes = undefined::propagate(alu, &operation);
    let undefined = undefined_lanes.map(|_| &alu.undefined[0][..N]);

    let written = if opcode == Opcode::Sel { enabled } else { enabled & predicate.set };
    let second = &alu.second_result[..N];
    registers.write(&instruction.destination, written, &alu.result[..N], undefined);
    match opcode {
        Opcode::Addc | Opcode::Subb | Opcode::Mach if instruction.writes_accumulator => {
            registers.write(accumulator, written, second, undefined);
        }
        Opcode::Math(Math::Idiv) => {
            let next = instruction.destination.grf().map(|start| Location::Direct(start + file::REGISTER));
            let remainder = Operand { location: next.unwrap_or(Location::Null), ..instruction.destination };
            registers.write(&remainder, written, second, undefined);
        }
        _ if instruction.writes_accumulator => {
            registers.write(accumulator, written, &alu.result[..N], undefined);
        }
        _ => {}
    }

    let uncertain = enabled & predicate.undefined;
    if uncertain != 0 {
        registers.mark(&instruction.destination, uncertain, &[-1; 32][..N]);
    }
    let selects = matches!(opcode, Opcode::Sel | Opcode::Csel);
    if instruction.condition.is_some() && !selects || matches!(opcode, Opcode::Math(Math::Invm | Math::Rsqtm)) {
        let flags = Flags { set: alu.flags, undefined: undefined_lanes.unwrap_or(0) | uncertain };
        flags.write(instruction, written, registers);
    }
    Ok(())
}

impl Alu {
    /// Fills the result with the first or the second of the integer sources, by `choice`.
    #[inline(always)]
    pub fn select_integers<const N: usize>(&mut self) {
        let [first, second, _] = &self.integers;
        for (lane, result) in self.result[..N].iter_mut().enumerate() {
            *result = if self.choice >> lane & 1 != 0 { first[lane] } else { second[lane] };
        }
    }

    /// Makes the result of a comparison: the flags, and all ones in the destination where they are set.
    #[inline(always)]
    pub fn deliver_comparison<const N: usize>(&mut self, operation: &Operation<N>, flags: u32) {
        self.flags = flags;
        if operation.instruction.destination.location != Location::Null {
            for (lane, result) in self.result[..N].iter_mut().enumerate() {
                *result = -i64::from(flags >> lane & 1);
            }
        }
    }
}

impl<const N: usize> Operation<'_, N> {
    /// Reads a source without its modifiers. A float is read as its bits.
    #[inline(always)]
    pub fn read_integers(&self, source: &Operand, out: &mut [i64; 32]) {
        let out = first_lanes::<_, N>(out);
        match source.location {
            Location::Direct(start) => self.registers.values.integers(start, source, out),
            Location::Immediate(bits) => out.fill(source.ty.extend(bits)),
            Location::Vector(bits) => {
                for (out, &offset) in out.iter_mut().zip(&self.instruction.destination.offsets) {
                    *out = vector_element(bits, source.ty, offset.into());
                }
            }
            Location::Null | Location::Indirect { .. } => out.fill(0),
        }
    }

    /// Reads a float source without its modifiers.
    #[inline(always)]
    pub fn read_floats(&self, source: &Operand, out: &mut [f64; 32]) {
        let out = first_lanes::<_, N>(out);
        match source.location {
            Location::Direct(start) => self.registers.values.floats(start, source, out),
            Location::Immediate(bits) => out.fill(rounding::widen(source.ty, bits)),
            Location::Vector(bits) => {
                for (out, &offset) in out.iter_mut().zip(&self.instruction.destination.offsets) {
                    *out = rounding::widen(Type::F, vector_element(bits, Type::F, offset.into()) as u64);
                }
            }
            Location::Null | Location::Indirect { .. } => out.fill(0.0),
        }
    }

    /// The lanes in which the conditional modifier holds between the two values that `pair` gives.
    #[inline]
    pub fn compare<T: PartialOrd>(&self, pair: impl Fn(usize) -> (T, T)) -> u32 {
        #[inline(always)]
        fn lanes_where<T, const N: usize>(pair: impl Fn(usize) -> (T, T), test: impl Fn(&T, &T) -> bool) -> u32 {
            mask_where(N, |lane| {
                let (a, b) = pair(lane);
                test(&a, &b)
            })
        }
        match self.instruction.condition {
            Some(Condition::Eq) => lanes_where::<T, N>(pair, T::eq),
            Some(Condition::Ne) => lanes_where::<T, N>(pair, T::ne),
            Some(Condition::Gt) => lanes_where::<T, N>(pair, T::gt),
            Some(Condition::Ge) => lanes_where::<T, N>(pair, T::ge),
            Some(Condition::Lt) => lanes_where::<T, N>(pair, T::lt),
            Some(Condition::Le) => lanes_where::<T, N>(pair, T::le),
            Some(Condition::Unordered) => lanes_where::<T, N>(pair, |a, b| a.partial_cmp(b).is_none()),
            Some(Condition::Overflow) | None => 0,
        }
    }
}

#[inline(always)]
pub fn first_lanes<T, const N: usize>(lanes: &mut [T; 32]) -> &mut [T; N] {
    lanes.first_chunk_mut().expect("an instruction has at most 32 lanes")
}

/// An element of a packed immediate: a four-bit integer, or the bits of the float that an eight-bit float stands for.
///
/// The immediate expands to 16 bytes, and a lane gets the element at the same `offset` as its destination has.
fn vector_element(bits: u32, ty: Type, offset: u32) -> i64 {
    let nibble = u64::from(bits >> (offset / 2 % 8 * 4) & 0xf);
    match ty {
        Type::F => {
            const EXPONENT_REBIAS: u32 = (127 - 3) << 23;
            let byte = bits >> (offset / 4 % 4 * 8);
            let magnitude = if byte.bits(6, 0) == 0 { 0 } else { (byte.bits(6, 0) << 19) + EXPONENT_REBIAS };
            (byte.bits(7, 7) << 31 | magnitude).into()
        }
        Type::W => sign_extend(nibble, 4),
        _ => nibble as i64,
    }
}
