//! A thread's registers. Beside each bit is another that says whether it is undefined: never written, or computed
//! from something that was never written.

use std::ops::Range;

use super::rounding;
use crate::bits::{Bits, lanes, low_lanes};
use crate::isa::{Instruction, Location, Operand, Shape, Type, file};
use crate::report::{Outcome, require};
use crate::{Check, Config};

/// Offsets are masked to this, which spares the inner loops their bounds checks.
const OFFSET_MASK: usize = 0x1fff;
/// What a register holds before it is written. Silicon leaves there whatever the last thread did.
const GARBAGE: u8 = 0xcd;

/// The bytes of all registers, with room for the widest operand to start at any offset.
pub struct Plane([u8; OFFSET_MASK + 1 + 32 * 8]);

impl Plane {
    #[inline(always)]
    fn element<const SIZE: usize>(&self, offset: usize) -> u64 {
        widen::<SIZE>(&self.0[offset & OFFSET_MASK..][..SIZE])
    }

    #[inline(always)]
    fn gather<const SIZE: usize, T: Copy>(
        &self,
        start: usize,
        operand: &Operand,
        out: &mut [T],
        map: impl Fn(u64) -> T,
    ) {
        match operand.shape {
            Shape::Scalar => out.fill(map(self.element::<SIZE>(start))),
            Shape::Packed => {
                for (out, bytes) in out.iter_mut().zip(self.0[start & OFFSET_MASK..][..32 * SIZE].as_chunks::<SIZE>().0)
                {
                    *out = map(widen::<SIZE>(bytes));
                }
            }
            Shape::Other => {
                for (out, &offset) in out.iter_mut().zip(&operand.offsets) {
                    *out = map(self.element::<SIZE>(start + usize::from(offset)));
                }
            }
        }
    }

    /// Reads each lane as an integer. A float is read as its bits.
    #[inline(always)]
    pub fn integers<const N: usize>(&self, start: usize, operand: &Operand, out: &mut [i64; N]) {
        match operand.ty {
            Type::Ub => self.gather::<1, _>(start, operand, out, |bits| bits as i64),
            Type::B => self.gather::<1, _>(start, operand, out, |bits| (bits as i8).into()),
            Type::Uw | Type::Hf => self.gather::<2, _>(start, operand, out, |bits| bits as i64),
            Type::W => self.gather::<2, _>(start, operand, out, |bits| (bits as i16).into()),
            Type::Ud | Type::F => self.gather::<4, _>(start, operand, out, |bits| bits as i64),
            Type::D => self.gather::<4, _>(start, operand, out, |bits| (bits as i32).into()),
            Type::Uq | Type::Q | Type::Df => self.gather::<8, _>(start, operand, out, |bits| bits as i64),
        }
    }

    #[inline(always)]
    pub fn floats<const N: usize>(&self, start: usize, operand: &Operand, out: &mut [f64; N]) {
        match operand.ty {
            Type::Hf => self.gather::<2, _>(start, operand, out, |bits| rounding::widen(Type::Hf, bits)),
            Type::F => self.gather::<4, _>(start, operand, out, |bits| rounding::widen(Type::F, bits)),
            _ => self.gather::<8, _>(start, operand, out, f64::from_bits),
        }
    }

    #[inline(always)]
    fn scatter<const SIZE: usize>(&mut self, start: usize, operand: &Operand, mask: u32, values: &[i64]) {
        if operand.shape == Shape::Packed && mask == low_lanes(values.len() as u32) {
            for (bytes, value) in
                self.0[start & OFFSET_MASK..][..32 * SIZE].as_chunks_mut::<SIZE>().0.iter_mut().zip(values)
            {
                bytes.copy_from_slice(&value.to_le_bytes()[..SIZE]);
            }
        } else {
            for lane in lanes(mask) {
                let offset = (start + usize::from(operand.offsets[lane])) & OFFSET_MASK;
                self.0[offset..][..SIZE].copy_from_slice(&values[lane].to_le_bytes()[..SIZE]);
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, start: usize, operand: &Operand, mask: u32, values: &[i64]) {
        match operand.ty.size() {
            1 => self.scatter::<1>(start, operand, mask, values),
            2 => self.scatter::<2>(start, operand, mask, values),
            4 => self.scatter::<4>(start, operand, mask, values),
            _ => self.scatter::<8>(start, operand, mask, values),
        }
    }

    #[inline]
    pub fn dword(&self, offset: usize) -> u32 {
        self.element::<4>(offset) as u32
    }

    #[inline]
    fn set_dword(&mut self, offset: usize, value: u32) {
        self.0[offset & OFFSET_MASK..][..4].copy_from_slice(&value.to_le_bytes());
    }

    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.0[range]
    }
}

#[inline(always)]
fn widen<const SIZE: usize>(bytes: &[u8]) -> u64 {
    let mut wide = [0; 8];
    wide[..SIZE].copy_from_slice(bytes);
    u64::from_le_bytes(wide)
}

pub struct Registers {
    pub values: Plane,
    pub undefined: Plane,
    /// False for each register that is known to be wholly defined, which is the common case and a quick one.
    doubtful: [bool; 512],
    /// The integer accumulators have 64 bits a channel, which only `mac` and `mach` see. Indexed by word.
    wide_accumulator: [i64; 256],
}

impl Registers {
    pub fn new() -> Self {
        let plane = || Plane([0; _]);
        Registers { values: plane(), undefined: plane(), doubtful: [true; _], wide_accumulator: [0; _] }
    }

    /// The general, accumulator, address and flag registers become undefined, and the rest zero.
    pub fn reset(&mut self) {
        self.values.0[..file::STATE].fill(GARBAGE);
        self.undefined.0[..file::STATE].fill(0xff);
        self.values.0[file::STATE..file::END].fill(0);
        self.undefined.0[file::STATE..file::END].fill(0);
        self.doubtful[..file::END / file::REGISTER].fill(true);
    }

    #[inline]
    pub fn dword(&self, offset: usize) -> u32 {
        self.values.dword(offset)
    }

    /// A dword that steers the thread, and so must be defined if `strict`.
    pub fn defined_dword(&self, offset: usize, strict: bool) -> Outcome<u32> {
        require!(
            !strict || self.undefined.dword(offset) == 0,
            Undefined,
            "{} was never written",
            file::name(offset, 4)
        );
        Ok(self.dword(offset))
    }

    #[inline]
    pub fn set_dword(&mut self, offset: usize, value: u32) {
        self.set_dword_partly_defined(offset, value, 0);
    }

    #[inline]
    pub fn set_dword_partly_defined(&mut self, offset: usize, value: u32, undefined: u32) {
        self.values.set_dword(offset, value);
        self.undefined.set_dword(offset, undefined);
        self.doubtful[(offset & OFFSET_MASK) / file::REGISTER] |= undefined != 0;
    }

    pub fn set_bytes(&mut self, offset: usize, bytes: &[u8]) {
        self.values.0[offset..][..bytes.len()].copy_from_slice(bytes);
        self.undefined.0[offset..][..bytes.len()].fill(0);
        self.review(offset, bytes.len());
    }

    #[inline]
    fn registers_of(start: usize, span: usize) -> Range<usize> {
        let start = start & OFFSET_MASK;
        start / file::REGISTER..(start + span).div_ceil(file::REGISTER)
    }

    /// Notes which of the registers in a range have become wholly defined.
    #[inline]
    pub fn review(&mut self, start: usize, span: usize) {
        for register in Self::registers_of(start, span) {
            self.doubtful[register] = self.undefined.0.as_chunks().0.get(register) != Some(&[0; file::REGISTER]);
        }
    }

    #[inline]
    fn is_doubtful(&self, start: usize, span: usize) -> bool {
        let Range { start: first, end } = Self::registers_of(start, span);
        // Only indirect operands reach over more than two registers.
        self.doubtful[first] | self.doubtful[(end - 1) % self.doubtful.len()] | (end - first > 2)
    }

    /// Whether any lane of the operand might be undefined.
    #[inline]
    pub fn may_be_undefined(&self, operand: &Operand) -> bool {
        operand.direct().is_some_and(|start| {
            self.is_doubtful(start, operand.span)
                && (operand.shape != Shape::Scalar || operand.ty.extend(self.undefined.element::<8>(start)) != 0)
        })
    }

    /// Writes the lanes in `mask`. `undefined` is `None` when they are wholly defined.
    #[inline(always)]
    pub fn write(&mut self, operand: &Operand, mask: u32, values: &[i64], undefined: Option<&[i64]>) {
        let Some(start) = operand.direct() else { return };
        self.values.write(start, operand, mask, values);
        if let Some(undefined) = undefined {
            self.mark(operand, mask, undefined);
        } else if self.is_doubtful(start, operand.span) {
            self.undefined.write(start, operand, mask, &[0; 32][..values.len()]);
            self.review(start, operand.span);
        }
        if operand.is_accumulator() {
            for lane in lanes(mask) {
                self.wide_accumulator[Self::accumulator_word(start, operand, lane)] = values[lane];
            }
        }
    }

    /// Sets which bits of the lanes in `mask` are undefined.
    pub fn mark(&mut self, operand: &Operand, mask: u32, undefined: &[i64]) {
        if let Some(start) = operand.direct() {
            self.undefined.write(start, operand, mask, undefined);
            self.review(start, operand.span);
        }
    }

    fn accumulator_word(start: usize, operand: &Operand, lane: usize) -> usize {
        (start - file::ACCUMULATOR + usize::from(operand.offsets[lane])) / 2 % 256
    }

    /// Reads an integer accumulator at its full width.
    pub fn accumulated(&self, operand: &Operand, out: &mut [i64]) {
        let start = operand.direct().unwrap_or(file::ACCUMULATOR);
        for (lane, out) in out.iter_mut().enumerate() {
            *out = self.wide_accumulator[Self::accumulator_word(start, operand, lane)];
        }
    }

    /// A copy of the instruction in which indirect operands name the registers that `a0` now points at.
    pub fn resolve(&self, instruction: &Instruction, enabled: u32, config: &Config) -> Outcome<Instruction> {
        let (strict, words) = (config.enforces(Check::Undefined), if config.model.generation == 7 { 8 } else { 16 });
        let mut resolved = instruction.clone();
        for operand in resolved.sources.iter_mut().chain([&mut resolved.destination]) {
            let Location::Indirect { index, offset, per_row } = operand.location else { continue };
            let mut addresses = [0; 32];
            for lane in lanes(enabled) {
                let index = if per_row { index + lane / operand.region[1] } else { index };
                require!(index < words, Operand, "the region needs a0.{index}, which does not exist");
                let place = file::ADDRESS + 2 * index;
                require!(!strict || self.undefined.element::<2>(place) == 0, Undefined, "a0.{index} was never written");
                let row = (self.dword(place).bits(15, 0) as i32 + offset) as u16;
                let address = usize::from(row) + usize::from(operand.offsets[lane]);
                require!(
                    address + operand.ty.size() <= file::GRF_END,
                    Operand,
                    "a0.{index} makes lane {lane} address byte {address}, which is past r127"
                );
                addresses[lane] = address;
            }
            let start = lanes(enabled).map(|lane| addresses[lane]).min();
            operand.location = start.map_or(Location::Null, Location::Direct);
            operand.offsets = addresses.map(|address| address.saturating_sub(start.unwrap_or(0)) as u16);
            operand.span = operand.offsets.iter().copied().max().map_or(0, usize::from) + operand.ty.size();
            operand.shape = Shape::Other;
        }
        Ok(resolved)
    }
}
