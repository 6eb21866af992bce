//! From machine code to [`Instruction`].

use super::layout::{self, Layout, joined, ternary16};
use super::opcode::{FLOAT_TO_HALF, HALF_TO_FLOAT, MATH, SPLIT_SENDS};
use super::{
    Annotation, Combine, Condition, Descriptor, Detail, Instruction, Location, Math, Opcode, Operand, Predicate, Send,
    Sync, TokenUse, Type, compact, file,
};
use crate::Model;
use crate::bits::{Bits, low_lanes, mask_where, sign_extend};
use crate::report::{Outcome, fail, require};

/// The vertical stride that makes an indirect source take one address for each row.
const ADDRESS_PER_ROW: u32 = 0xf;
const A0: u32 = 0x10;
const GEN7_BRANCH_UNIT: i32 = 8;
const SWITCH_THREAD: u32 = 2;
const IDENTITY_SWIZZLE: u32 = 0b11_10_01_00;

/// Whether the instruction that starts with these eight bytes ends with them.
pub fn is_compact(first_half: u64) -> bool {
    first_half.bit(layout::COMPACT)
}

pub fn decode(word: u128, model: &Model) -> Outcome<Instruction> {
    let layout = match model.generation {
        7 => &layout::GEN7,
        12.. => &layout::GEN12,
        _ => &layout::GEN8,
    };
    let mut decoder = Decoder { word, generation: model.generation, layout, has_short_jumps: model.precedes_haswell() };
    let length = if is_compact(word as u64) { 8 } else { 16 };
    if length == 8 {
        decoder.expand()?;
    }
    decoder.instruction(length)
}

struct Decoder {
    word: u128,
    generation: u8,
    layout: &'static Layout,
    /// Whether `jmpi` has the short distances of Gen7's other branches.
    has_short_jumps: bool,
}

/// An encoded stride is 0, or one more than its logarithm.
fn stride(encoded: u32) -> usize {
    (1 << encoded) >> 1
}

fn register(general: bool, number: u32, byte: u32) -> Outcome<Location> {
    let start = if general {
        require!(number < 128, Unknown, "there is no register r{number}");
        Some(number as usize * file::REGISTER)
    } else {
        file::architecture_register(number)?
    };
    Ok(start.map_or(Location::Null, |start| Location::Direct(start + byte as usize)))
}

/// An Align16 source. A swizzle picks dwords, so that a double takes two of its channels.
fn swizzled(location: Location, ty: Type, vertical: usize, swizzle: u32, lanes: usize) -> Operand {
    let pick = |channel: usize| (swizzle >> (2 * channel) & 3) as usize;
    Operand::with_elements(location, ty, [vertical, 4, 1], lanes, |lane| match ty.size() {
        8 => lane / 2 * vertical.min(2) + pick(lane % 2 * 2) / 2,
        _ => lane / 4 * vertical + pick(lane % 4),
    })
}

fn apply_write_mask(instruction: &mut Instruction, write_mask: u32) {
    let channels_per_lane = if instruction.destination.ty.size() == 8 { 2 } else { 1 };
    if !instruction.opcode.is_macro() {
        instruction.lane_mask &= mask_where(32, |lane| write_mask.bit((lane * channels_per_lane % 4) as u32));
    }
}

impl Decoder {
    fn field(&self, field: layout::Field) -> u32 {
        field.of(self.word)
    }

    fn expand(&mut self) -> Outcome {
        let compacted = self.word;
        let number = self.field(layout::OPCODE);
        require!(number != MATH || self.generation < 12, Unknown, "math has no compacted form on Gen12");
        let ternary = number != MATH && Opcode::decode(number, self.generation)?.source_count() == 3;
        let form = match (self.generation, ternary) {
            (12.., true) => &compact::GEN12_TERNARY,
            (12.., false) => &compact::GEN12,
            (11, false) => &compact::GEN11,
            (7, true) => fail!(Unknown, "three-source instructions have no compacted form on Gen7"),
            (7, false) => &compact::GEN7,
            (_, true) => &compact::GEN8_TERNARY,
            (_, false) => &compact::GEN8,
        };
        self.word = form.expand(compacted);
        let immediate = self.layout.sources.iter().find(|source| self.word.bit(source.immediate));
        let Some(source) = immediate.filter(|_| !ternary) else { return Ok(()) };
        let value = if self.generation >= 12 {
            let bits = compact::GEN12_IMMEDIATE.of(compacted);
            match self.immediate_type(self.field(source.register.ty))? {
                (Type::F, false) => bits << 20,
                (Type::Hf, _) => bits << 4,
                (Type::D | Type::W, false) => sign_extend(bits.into(), 12) as u32,
                _ => bits,
            }
        } else {
            sign_extend(joined(compacted, compact::GEN8_IMMEDIATE).into(), 13) as u32
        };
        self.word = self.word & (u128::MAX >> 32) | u128::from(value) << layout::IMMEDIATE.1;
        Ok(())
    }

    fn instruction(&self, length: u32) -> Outcome<Instruction> {
        let layout = self.layout;
        let opcode = match self.field(layout::OPCODE) {
            MATH => Opcode::Math(Math::decode(self.field(layout.condition), self.generation)?),
            number => Opcode::decode(number, self.generation)?,
        };
        let exec_size = 1 << self.field(layout.exec_size);
        let first_channel = 4 * joined(self.word, layout.first_channel);
        require!(exec_size + first_channel <= 32, Unknown, "{exec_size} channels from {first_channel} do not exist");
        let align16 = self.generation < 12 && self.word.bit(layout::GEN8_ALIGN16);
        let mut instruction = Instruction {
            opcode,
            length,
            exec_size: exec_size as usize,
            first_channel,
            no_mask: self.word.bit(layout.no_mask),
            align16,
            lane_mask: low_lanes(exec_size),
            predicate: self.predicate(align16)?,
            flag: self.field(if opcode.source_count() == 3 { layout.ternary_flag } else { layout.flag }),
            condition: None,
            saturate: false,
            writes_accumulator: self.word.bit(layout.writes_accumulator),
            switches_thread: self.generation < 12 && self.field(layout::GEN8_THREAD_CONTROL) == SWITCH_THREAD,
            annotation: Annotation::default(),
            destination: Operand::NULL,
            sources: [Operand::NULL; 3],
            source_count: 0,
            detail: Detail::None,
        };
        if self.generation >= 12 {
            instruction.annotation = self.annotation(instruction.is_unordered())?;
        }
        match opcode {
            Opcode::Nop | Opcode::Wait => {}
            Opcode::Sync => self.sync(&mut instruction)?,
            Opcode::Send => self.send(&mut instruction)?,
            _ if opcode.is_branch() => self.branch(&mut instruction)?,
            _ => self.arithmetic(&mut instruction)?,
        }
        Ok(instruction)
    }

    fn predicate(&self, align16: bool) -> Outcome<Option<Predicate>> {
        let combine = match (self.field(self.layout.predicate), align16) {
            (0, _) => return Ok(None),
            (1, _) => Combine::None,
            (control @ 2..=5, true) => Combine::Replicate(control - 2),
            (2, _) => Combine::AnyVertical,
            (3, _) => Combine::AllVertical,
            (control @ 4..=13, _) if control % 2 == 0 => Combine::Any(1 << (control / 2 - 1)),
            (control @ 4..=13, _) => Combine::All(1 << (control / 2 - 1)),
            (control, _) => fail!(Unknown, "predicate control {control} does not exist"),
        };
        Ok(Some(Predicate { combine, inverted: self.word.bit(self.layout.predicate_inverted) }))
    }

    fn annotation(&self, unordered: bool) -> Outcome<Annotation> {
        let field = self.field(layout::GEN12_ANNOTATION);
        let (distance, token_use) = match field.bits(7, 4) {
            0 if field < 8 => (field, None),
            2 => (0, Some(TokenUse::WaitForDestination)),
            3 => (0, Some(TokenUse::WaitForSources)),
            4 => (0, Some(TokenUse::Set)),
            8.. => (field.bits(6, 4), Some(if unordered { TokenUse::Set } else { TokenUse::WaitForDestination })),
            _ => fail!(Unknown, "dependency annotation {field:#04x} does not exist"),
        };
        Ok(Annotation { distance, token: token_use.map(|token_use| (token_use, field.bits(3, 0) as usize)) })
    }

    fn register_type(&self, number: u32) -> Outcome<Type> {
        use Type::*;
        Ok(match (self.generation, number as usize) {
            (12.., number @ 0..=7) => [Ub, Uw, Ud, Uq, B, W, D, Q][number],
            (12.., number @ 9..12) => [Hf, F, Df][number - 9],
            // The last is the accumulator's own float type.
            (11, number @ 0..12) => [Ud, D, Uw, W, Ub, B, Uq, Q, Hf, F, Df, F][number],
            (..11, number @ 0..11) => [Ud, D, Uw, W, Ub, B, Df, F, Uq, Q, Hf][number],
            _ => fail!(Unknown, "operand type {number} does not exist"),
        })
    }

    /// The true type of an operand that holds half floats if the opcode is `conversion`.
    fn half_if(&self, conversion: u32, ty: Type) -> Outcome<Type> {
        if self.generation != 7 || self.field(layout::OPCODE) != conversion {
            return Ok(ty);
        }
        require!(ty.size() == 2, Operand, "the half floats of a conversion must be given as words");
        Ok(Type::Hf)
    }

    /// The type of an immediate's elements, and whether it is a packed vector.
    fn immediate_type(&self, number: u32) -> Outcome<(Type, bool)> {
        Ok(match (self.generation, number) {
            (12.., 0) | (..12, 4) => (Type::Uw, true),
            (12.., 4) | (11, 5) | (..11, 6) => (Type::W, true),
            (12.., 8) | (11, 11) | (..11, 5) => (Type::F, true),
            (..11, 10) => (Type::Df, false),
            (..11, 11) => (Type::Hf, false),
            _ => (self.register_type(number)?, false),
        })
    }

    /// `byte_mask` clears the low bits of the offset where they hold something else.
    fn location(&self, fields: &layout::Register, byte_mask: u32, per_row: bool) -> Outcome<Location> {
        if !self.word.bit(fields.indirect) {
            let byte = self.field(fields.byte) & byte_mask;
            return register(self.word.bit(fields.general), self.field(fields.number), byte);
        }
        let offset = sign_extend((joined(self.word, fields.address_offset) & byte_mask).into(), 10) as i32;
        Ok(Location::Indirect { index: self.field(fields.address_index) as usize, offset, per_row })
    }

    fn byte_mask(instruction: &Instruction) -> u32 {
        match instruction.align16 {
            true => !0xf,
            false if instruction.opcode.is_macro() => 0,
            false => !0,
        }
    }

    fn destination(&self, instruction: &Instruction) -> Outcome<Operand> {
        let fields = &self.layout.destination;
        let is_message_register = self.generation == 7 && self.word.bit(fields.general + 1);
        require!(!is_message_register, Unknown, "there are no message registers from Gen7 on");
        let location = self.location(fields, Self::byte_mask(instruction), false)?;
        let step = if instruction.align16 { 1 } else { stride(self.field(fields.horizontal_stride)) };
        let ty = self.half_if(FLOAT_TO_HALF, self.register_type(self.field(fields.ty))?)?;
        Ok(Operand::with_stride(location, ty, step, instruction.exec_size))
    }

    fn source(&self, index: usize, instruction: &Instruction) -> Outcome<Operand> {
        let fields = &self.layout.sources[index];
        let type_number = self.field(fields.register.ty);
        if self.word.bit(fields.immediate) {
            let (ty, vector) = self.immediate_type(type_number)?;
            let ty = self.half_if(HALF_TO_FLOAT, ty)?;
            let location = match ty.size() {
                _ if vector => Location::Vector(self.field(layout::IMMEDIATE)),
                8 => Location::Immediate((self.word >> 64) as u64),
                _ => Location::Immediate(self.field(layout::IMMEDIATE).into()),
            };
            return Ok(Operand::scalar(location, ty, 0));
        }
        let (ty, lanes) = (self.half_if(HALF_TO_FLOAT, self.register_type(type_number)?)?, instruction.exec_size);
        let vertical = self.field(fields.vertical_stride);
        let per_row = vertical == ADDRESS_PER_ROW;
        let location = self.location(&fields.register, Self::byte_mask(instruction), per_row)?;
        let vertical = if per_row { 0 } else { stride(vertical.min(6)) };
        let operand = if instruction.opcode.is_macro() {
            Operand::with_stride(location, ty, 1, lanes)
        } else if instruction.align16 {
            swizzled(location, ty, vertical, joined(self.word, fields.swizzle), lanes)
        } else {
            let horizontal = stride(self.field(fields.register.horizontal_stride));
            Operand::with_region(location, ty, [vertical, 1 << self.field(fields.width), horizontal], lanes)
        };
        Ok(Operand { negate: self.word.bit(fields.negate), absolute: self.word.bit(fields.absolute), ..operand })
    }

    fn arithmetic(&self, instruction: &mut Instruction) -> Outcome {
        instruction.saturate = self.word.bit(self.layout.saturate);
        instruction.source_count = instruction.opcode.source_count();
        if !matches!(instruction.opcode, Opcode::Math(_)) {
            instruction.condition = Condition::decode(self.field(self.layout.condition))?;
        }
        match (instruction.source_count, instruction.align16, self.generation) {
            (3, true, _) => self.ternary_align16(instruction),
            (3, false, 11) => self.ternary_align1(instruction, &layout::GEN11_TERNARY),
            (3, false, 12..) => self.ternary_align1(instruction, &layout::GEN12_TERNARY),
            (3, false, _) => fail!(Unknown, "three-source instructions need Align16 mode before Gen11"),
            (count, align16, _) => {
                instruction.destination = self.destination(instruction)?;
                for index in 0..count {
                    instruction.sources[index] = self.source(index, instruction)?;
                }
                if align16 {
                    apply_write_mask(instruction, self.field(layout::GEN8_WRITE_MASK));
                }
                Ok(())
            }
        }
    }

    fn ternary_align16(&self, instruction: &mut Instruction) -> Outcome {
        let decode_type = |field| match self.field(field) as usize {
            number @ 0..5 => Ok([Type::F, Type::D, Type::Ud, Type::Df, Type::Hf][number]),
            number => fail!(Unknown, "three-source operand type {number} does not exist"),
        };
        let lanes = instruction.exec_size;
        let controls = if self.generation == 7 { &ternary16::GEN7 } else { &ternary16::GEN8 };
        let byte = 4 * self.field(ternary16::DESTINATION_DWORD);
        let location = register(true, self.field(ternary16::DESTINATION_NUMBER), byte)?;
        instruction.destination = Operand::with_stride(location, decode_type(controls.destination_type)?, 1, lanes);
        apply_write_mask(instruction, self.field(ternary16::WRITE_MASK));
        for (index, start) in ternary16::SOURCES.into_iter().enumerate() {
            let ty =
                match decode_type(controls.source_type)? {
                    Type::F | Type::Hf if index > 0 && self.generation > 8 => {
                        if self.word.bit(ternary16::HALF[index - 1]) { Type::Hf } else { Type::F }
                    }
                    ty => ty,
                };
            let fields = self.word >> start;
            let byte = 4 * ternary16::DWORD.of(fields) + 2 * u32::from(fields.bit(ternary16::ODD_WORD));
            let location = register(true, ternary16::NUMBER.of(fields), byte)?;
            let operand = if fields.bit(ternary16::REPLICATE) {
                Operand::scalar(location, ty, ty.size())
            } else {
                let swizzle =
                    if instruction.opcode.is_macro() { IDENTITY_SWIZZLE } else { ternary16::SWIZZLE.of(fields) };
                swizzled(location, ty, 4, swizzle, lanes)
            };
            let (negate, absolute) =
                (self.word.bit(controls.absolute[index] + 1), self.word.bit(controls.absolute[index]));
            instruction.sources[index] = Operand { negate, absolute, ..operand };
        }
        Ok(())
    }

    fn ternary_align1(&self, instruction: &mut Instruction, fields: &layout::Ternary) -> Outcome {
        const ACCUMULATOR_FLOAT: u32 = 3;
        let float = self.word.bit(fields.float);
        let decode_type = |field| match (self.generation, float) {
            (11, true) => self.register_type(8 + self.field(field)),
            _ => self.register_type(8 * u32::from(float) + self.field(field)),
        };
        let is_general = |file| self.word.bit(file) == fields.general;
        let (lanes, is_macro) = (instruction.exec_size, instruction.opcode.is_macro());
        let byte = if is_macro { 0 } else { 8 * self.field(fields.destination_qword) };
        let location = register(is_general(fields.destination_file), self.field(fields.destination_number), byte)?;
        let step = if self.word.bit(fields.destination_stride) { 2 } else { 1 };
        instruction.destination = Operand::with_stride(location, decode_type(fields.destination_type)?, step, lanes);
        for (source, operand) in fields.sources.iter().zip(&mut instruction.sources) {
            let ty = decode_type(source.ty)?;
            // Gen11 has one bit for "immediate" and "accumulator", and tells them apart by the type.
            let is_accumulator = float && self.generation == 11 && self.field(source.ty) == ACCUMULATOR_FLOAT;
            if let Some((_, value)) = source.immediate.filter(|&(bit, _)| self.word.bit(bit) && !is_accumulator) {
                *operand = Operand::scalar(Location::Immediate(self.field(value).into()), ty, 0);
                continue;
            }
            let byte = if is_macro { 0 } else { self.field(source.byte) };
            let location = register(is_general(source.file), self.field(source.number), byte)?;
            let horizontal = stride(self.field(source.horizontal_stride));
            let vertical = fields.vertical_strides[joined(self.word, source.vertical_stride) as usize];
            let region = match (vertical, horizontal) {
                _ if is_macro => [1, 1, 0],
                (_, 0) => [vertical, 1, 0],
                (0, _) => [horizontal, 1, 0],
                _ => [vertical, (vertical / horizontal).max(1), horizontal],
            };
            let (negate, absolute) = (self.word.bit(source.negate), self.word.bit(source.absolute));
            *operand = Operand { negate, absolute, ..Operand::with_region(location, ty, region, lanes) };
        }
        Ok(())
    }

    fn branch(&self, instruction: &mut Instruction) -> Outcome {
        let opcode = instruction.opcode;
        let (whole, short) = (|field| self.field(field) as i32, |field| i32::from(self.field(field) as i16));
        instruction.detail = match (self.generation, opcode) {
            (7, Opcode::Jmpi) if !self.has_short_jumps => Detail::Branch { jip: whole(layout::IMMEDIATE), uip: 0 },
            (7, Opcode::Call | Opcode::Calla | Opcode::Ret | Opcode::Brd | Opcode::Brc) => {
                fail!(Unknown, "{opcode:?} is not simulated on Gen7")
            }
            (7, _) => {
                let [jip, uip] = [layout::GEN7_JIP, layout::GEN7_UIP].map(|field| GEN7_BRANCH_UNIT * short(field));
                Detail::Branch { jip, uip }
            }
            _ => Detail::Branch { jip: whole(layout::IMMEDIATE), uip: whole(layout::UIP) },
        };
        let target = match opcode {
            Opcode::Jmpi | Opcode::Call | Opcode::Calla if self.generation < 12 => &self.layout.sources[1],
            Opcode::Jmpi | Opcode::Call | Opcode::Calla | Opcode::Ret => &self.layout.sources[0],
            _ => return Ok(()),
        };
        // A return address is two dwords: the address itself, and the caller's channels.
        if !self.word.bit(target.immediate) {
            let dwords = if opcode == Opcode::Ret { 2 } else { 1 };
            instruction.sources[0] =
                Operand::with_stride(self.location(&target.register, !0, false)?, Type::D, 1, dwords);
            instruction.source_count = 1;
            require!(!self.has_short_jumps, Unknown, "a jump through a register is not simulated before Haswell");
        }
        if matches!(opcode, Opcode::Call | Opcode::Calla) {
            let location = self.location(&self.layout.destination, !0, false)?;
            instruction.destination = Operand::with_stride(location, Type::D, 1, 2);
        }
        Ok(())
    }

    fn sync(&self, instruction: &mut Instruction) -> Outcome {
        instruction.detail = Detail::Sync(match self.field(self.layout.condition) {
            0x0 => Sync::Nop,
            0x2 => Sync::AllReads,
            0x3 => Sync::AllWrites,
            0xe => Sync::Barrier,
            function => fail!(Unknown, "sync function {function:#x} does not exist or is not simulated"),
        });
        if self.word.bit(self.layout.sources[0].immediate) {
            instruction.sources[0].location = Location::Immediate(self.field(layout::IMMEDIATE).into());
            instruction.source_count = 1;
        }
        Ok(())
    }

    fn send(&self, instruction: &mut Instruction) -> Outcome {
        let split = self.generation >= 12 || SPLIT_SENDS.contains(&self.field(layout::OPCODE));
        let fields = if self.generation >= 12 { &layout::GEN12_SEND } else { &layout::GEN9_SEND };
        let destination = &self.layout.destination;
        instruction.destination.location =
            register(self.word.bit(destination.general), self.field(destination.number), 0)?;
        instruction.source_count = 2;
        let mut send = Send {
            function: self.field(self.layout.condition),
            descriptor: Descriptor::Immediate(joined(self.word, fields.descriptor)),
            extended: Descriptor::Immediate(0),
            ends_thread: self.word.bit(fields.ends_thread),
        };
        let descriptor_in_address = if split {
            for (&(general, number), payload) in fields.payloads.iter().zip(&mut instruction.sources) {
                payload.location = register(general.is_none_or(|bit| self.word.bit(bit)), self.field(number), 0)?;
            }
            send.extended = if self.word.bit(fields.extended_in_address) {
                Descriptor::Address(self.field(fields.extended_address_index) as usize)
            } else {
                Descriptor::Immediate(fields.extended.iter().map(|&(piece, low)| self.field(piece) << low).sum())
            };
            self.word.bit(fields.descriptor_in_address)
        } else {
            instruction.sources[0].location = self.location(&self.layout.sources[0].register, 0, false)?;
            // Beignet leaves the register file of a fence's descriptor unset, and silicon takes it as an immediate.
            let source = &self.layout.sources[1];
            !self.word.bit(source.immediate) && self.field(source.register.number) == A0
        };
        if descriptor_in_address {
            send.descriptor = Descriptor::Address(0);
        }
        instruction.detail = Detail::Send(send);
        Ok(())
    }
}
