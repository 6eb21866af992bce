//! Turns instructions into bits.

use super::fields::{self, Layout, OperandFields, align1, align16, dependency, scatter, split_send};
use super::{
    Dependency, Detail, File, GRF, INSTRUCTION_SIZE, Instruction, Message, Opcode, Operand, Place, Region, Token, Type,
    arf, compact,
};
use cruller_core::intel::Generation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoded {
    Native(u128),
    Compacted(u64),
}

impl Encoded {
    pub fn size(self) -> u32 {
        if matches!(self, Self::Native(_)) { INSTRUCTION_SIZE } else { INSTRUCTION_SIZE / 2 }
    }

    pub fn append_to(self, code: &mut Vec<u8>) {
        match self {
            Self::Native(word) => code.extend(word.to_le_bytes()),
            Self::Compacted(word) => code.extend(word.to_le_bytes()),
        }
    }
}

type Result<T> = std::result::Result<T, &'static str>;

/// Encodes an instruction in the shortest form that it has. A branch is never compacted, so that its size does not
/// depend on its distances.
pub fn encode(instruction: &Instruction, generation: Generation) -> Result<Encoded> {
    let word = native(instruction, generation)?;
    let may_compact = match instruction.detail {
        Detail::None | Detail::Sync(_) => !instruction.is_macro(),
        Detail::Math(_) => !instruction.is_macro() && generation < Generation::Gen12,
        Detail::Message(_) | Detail::Branch { .. } => false,
    };
    let compacted = if may_compact { compact::compact(word, generation) } else { None };
    Ok(compacted.map_or(Encoded::Native(word), Encoded::Compacted))
}

pub(super) fn native(instruction: &Instruction, generation: Generation) -> Result<u128> {
    let encoder = Encoder { instruction, generation, layout: fields::layout(generation) };
    let operands = match instruction.detail {
        Detail::Branch { distances, .. } => encoder.branch(distances)?,
        Detail::Message(message) => encoder.send(message)?,
        Detail::Sync(_) => encoder.layout.destination.horizontal.with(1),
        _ if instruction.opcode == Opcode::Nop => 0,
        _ if instruction.opcode.is_ternary() => match align1::layout(generation) {
            Some(layout) => encoder.ternary_align1(layout)?,
            None => encoder.ternary_align16()?,
        },
        _ if instruction.is_macro() => encoder.macro_start()?,
        _ => encoder.operands(&instruction.destination, instruction.used_sources())?,
    };
    Ok(encoder.controls()? | operands)
}

fn code_of<T: PartialEq>(table: &[T], entry: T, complaint: &'static str) -> Result<u32> {
    table.iter().position(|known| *known == entry).map(|code| code as u32).ok_or(complaint)
}

fn stride_code(stride: u8) -> Result<u32> {
    code_of(&fields::STRIDES, stride, "a stride has no encoding")
}

/// Whether a direct operand is a general register, its number, and the byte within it.
fn locate(operand: &Operand) -> Result<(bool, u32, u32)> {
    match operand.place {
        Place::Direct(File::General, byte) => Ok((true, byte / GRF, byte % GRF)),
        Place::Direct(File::Architecture(number), byte) => Ok((false, number.into(), byte)),
        _ => Err("an operand is not a register"),
    }
}

fn extra_bits(operand: &Operand) -> u32 {
    operand.extra_bits.map_or(align16::NO_EXTRA_BITS, u32::from)
}

struct Encoder<'a> {
    instruction: &'a Instruction,
    generation: Generation,
    layout: &'static Layout,
}

impl Encoder<'_> {
    fn is_gen12(&self) -> bool {
        self.generation >= Generation::Gen12
    }

    fn controls(&self) -> Result<u128> {
        let (instruction, layout) = (self.instruction, self.layout);
        let function = match instruction.detail {
            Detail::Math(function) => function as u32,
            Detail::Sync(wait) => wait as u32,
            Detail::Message(message) => message.unit as u32,
            _ => instruction.condition.map_or(0, |condition| condition as u32),
        };
        let is_backward = matches!(instruction.detail, Detail::Branch { is_backward: true, .. });
        let scheduling = if self.is_gen12() {
            fields::DEPENDENCY.with(self.dependency()?)
        } else {
            fields::THREAD_CONTROL.with(if instruction.switches_thread { fields::SWITCH_THREAD } else { 0 })
        };
        Ok(fields::OPCODE.with(instruction.opcode.code(self.generation).ok_or("the operation does not exist")?)
            | scheduling
            | layout.log_lanes.with(instruction.lanes.ilog2())
            | scatter(layout.lane_group, (instruction.first_lane / 4).into())
            | layout.ignores_mask.with(instruction.ignores_mask.into())
            | instruction.predicate.map_or(0, |predicate| {
                layout.predicate.with(predicate.lanes as u32)
                    | layout.inverts_predicate.with(predicate.is_inverted.into())
            })
            | layout.condition.with(function)
            | layout.flag_of(instruction.opcode).with(instruction.flag.0.into())
            | layout.saturate.with(instruction.saturates.into())
            | layout.writes_accumulator.with((instruction.writes_accumulator || is_backward).into()))
    }

    fn dependency(&self) -> Result<u32> {
        let Dependency { distance, token } = self.instruction.dependency;
        let distance = u32::from(distance);
        match (distance, token, self.instruction.is_out_of_order()) {
            (0..8, None, _) => Ok(distance),
            (0, Some(Token::Take(token)), true) => Ok(dependency::TAKE | u32::from(token)),
            (0, Some(Token::AwaitResult(token)), _) => Ok(dependency::AWAIT_RESULT | u32::from(token)),
            (0, Some(Token::AwaitSources(token)), _) => Ok(dependency::AWAIT_SOURCES | u32::from(token)),
            (1..8, Some(Token::Take(token)), true) | (1..8, Some(Token::AwaitResult(token)), false) => {
                Ok(dependency::COMBINED | distance << 4 | u32::from(token))
            }
            _ => Err("the dependency has no encoding"),
        }
    }

    fn type_code(&self, operand: &Operand) -> Result<u32> {
        code_of(fields::types(self.generation, operand.is_immediate()), operand.ty, "a type has no encoding")
    }

    /// The type and the place of an operand that is no immediate.
    fn register(&self, fields: &OperandFields, operand: &Operand) -> Result<u128> {
        let place = if let Place::Indirect { word, offset } = operand.place {
            fields.is_general.with((!self.is_gen12()).into())
                | fields.is_indirect.with(1)
                | fields.address_word.with(word.into())
                | scatter(fields.address_offset, offset as u64)
        } else {
            let (is_general, number, byte) = locate(operand)?;
            fields.is_general.with(is_general.into()) | fields.register.with(number) | fields.byte.with(byte)
        };
        Ok(place | fields.ty.with(self.type_code(operand)?))
    }

    fn immediate(&self, index: usize, operand: &Operand, value: u64) -> Result<u128> {
        let source = &self.layout.sources[index];
        let (low, high) = (value as u32, (value >> 32) as u32);
        let value = match operand.ty {
            Type::U16 | Type::I16 | Type::F16 => fields::IMMEDIATE.with(low << 16 | low & 0xffff),
            ty if ty.size() == 8 => fields::IMMEDIATE.with(high) | fields::SECOND_IMMEDIATE.with(low),
            _ => fields::IMMEDIATE.with(low),
        };
        Ok(value
            | source.is_immediate.with(1)
            | source.operand.is_general.with((!self.is_gen12()).into())
            | source.operand.ty.with(self.type_code(operand)?))
    }

    fn source(&self, index: usize, operand: &Operand) -> Result<u128> {
        if let Place::Immediate(value) = operand.place {
            return self.immediate(index, operand, value);
        }
        let (source, region) = (&self.layout.sources[index], operand.region);
        let vertical =
            if region.vertical == Region::OWN_ADDRESS { fields::OWN_ADDRESS } else { stride_code(region.vertical)? };
        Ok(self.register(&source.operand, operand)?
            | source.vertical.with(vertical)
            | source.width.with(region.width.ilog2())
            | source.operand.horizontal.with(stride_code(region.horizontal)?)
            | source.negate.with(operand.is_negated.into())
            | source.absolute.with(operand.is_absolute.into()))
    }

    fn operands(&self, destination: &Operand, sources: &[Operand]) -> Result<u128> {
        let fields = &self.layout.destination;
        let stride = fields.horizontal.with(stride_code(destination.region.stride().max(1) as u8)?);
        let start = self.register(fields, destination)? | stride;
        sources.iter().enumerate().try_fold(start, |word, (index, source)| Ok(word | self.source(index, source)?))
    }

    /// The `math` that starts a macro. It is in Align16 form, with accumulators in place of sub-register offsets.
    fn macro_start(&self) -> Result<u128> {
        let reshape = |operand: &Operand| {
            let place = Place::Direct(File::General, operand.byte() + extra_bits(operand));
            Operand { place, region: Region::strided(2), ..*operand }
        };
        let destination = Operand { region: Region::strided(1), ..reshape(&self.instruction.destination) };
        let sources: Vec<_> = self.instruction.used_sources().iter().map(reshape).collect();
        Ok(fields::ALIGN16.with(1) | self.operands(&destination, &sources)?)
    }

    fn branch(&self, [first, second]: [i32; 2]) -> Result<u128> {
        let distance = |bytes: i32| Operand::immediate(bytes as u32, Type::I32);
        let [source0, source1] = &self.layout.sources;
        let has_second = self.instruction.opcode.jump_count(self.generation) == 2;
        let second = if has_second { second } else { 0 };
        let short = |bytes: i32| {
            i16::try_from(bytes / fields::DISTANCE_UNIT).map_err(|_| "a branch can span at most 256 KiB of code")
        };
        if self.instruction.opcode == Opcode::Jmpi && !self.is_gen12() {
            // It adds to the address of the next instruction.
            let pointer = Operand::scalar(File::Architecture(arf::INSTRUCTION_POINTER), 0, Type::U32);
            let bytes = first - INSTRUCTION_SIZE as i32;
            let step = if self.generation == Generation::Gen7 { short(bytes)?.into() } else { bytes };
            self.operands(&pointer, &[pointer, distance(step)])
        } else if self.generation < Generation::Gen8 {
            let null = Operand { region: Region::SCALAR, ..Operand::NULL.retyped(Type::I32) };
            let [first_field, second_field] = fields::SHORT_DISTANCES;
            Ok(self.operands(&null, &[null, distance(0)])?
                | first_field.with(short(first)? as u32)
                | second_field.with(short(second)? as u32))
        } else if self.is_gen12() {
            let files = source0.is_immediate.with(1) | source1.is_immediate.with(has_second.into());
            Ok(files | fields::IMMEDIATE.with(first as u32) | fields::SECOND_IMMEDIATE.with(second as u32))
        } else {
            let stride = self.layout.destination.horizontal.with(1);
            Ok(stride
                | self.source(usize::from(!has_second), &distance(first))?
                | fields::SECOND_IMMEDIATE.with(second as u32))
        }
    }

    fn send(&self, message: Message) -> Result<u128> {
        let Instruction { destination, sources: [first, second, _], .. } = self.instruction;
        let descriptor = message.descriptor.ok_or("a descriptor is not an immediate")?;
        let split = split_send::layout(self.generation);
        let end = split.ends_thread.with(message.ends_thread.into());
        if self.instruction.opcode == Opcode::Send && !self.is_gen12() {
            let payload = Operand { region: Region::SCALAR, ..first.retyped(Type::U32) };
            let sources = [payload, Operand::immediate(descriptor, Type::U32)];
            let reply =
                Operand { region: Region::strided(1), ..destination.retyped(fields::reply_type(self.generation)) };
            return Ok(end | self.operands(&reply, &sources)?);
        }
        let (has_reply, reply, _) = locate(destination)?;
        let (has_second, second, _) = locate(second)?;
        let (fields, first_fields) = (&self.layout.destination, &self.layout.sources[0].operand);
        Ok(end
            | scatter(split.descriptor, descriptor.into())
            | fields.is_general.with(has_reply.into())
            | fields.register.with(reply)
            | first_fields.is_general.with(self.is_gen12().into())
            | first_fields.register.with(locate(first)?.1)
            | split.second_is_general.with(has_second.into())
            | split.second_register.with(second)
            | split.second_length.with(message.second_length))
    }

    fn ternary_align16(&self) -> Result<u128> {
        let Instruction { destination, sources, .. } = self.instruction;
        let type_code = |operand: &Operand| code_of(&align16::TYPES, operand.ty, "a type has no three-source encoding");
        let (is_macro, layout) = (self.instruction.is_macro(), align16::layout(self.generation));
        let (_, number, byte) = locate(destination)?;
        let has_halves = sources[0].ty == Type::F16 && self.generation > Generation::Gen8;
        let mut word = fields::ALIGN16.with(1)
            | align16::LATER_SOURCES_ARE_HALVES.with(if has_halves { !0 } else { 0 })
            | layout.destination_type.with(type_code(destination)?)
            | layout.source_type.with(type_code(&sources[0])?)
            | align16::REGISTER.with(number)
            | align16::DWORD.with(byte / 4)
            | align16::WRITE_MASK.with(if is_macro { extra_bits(destination) } else { align16::ALL_CHANNELS });
        for (fields, source) in layout.sources.iter().zip(sources) {
            let (_, number, byte) = locate(source)?;
            word |= fields.register.with(number)
                | fields.dword.with(byte / 4)
                | fields.is_upper.with(byte / 2)
                | fields.swizzle.with(if is_macro { extra_bits(source) } else { align16::IDENTITY_SWIZZLE })
                | fields.replicates.with(source.is_scalar().into())
                | fields.negate.with(source.is_negated.into())
                | fields.absolute.with(source.is_absolute.into());
        }
        Ok(word)
    }

    fn ternary_align1(&self, layout: &align1::Layout) -> Result<u128> {
        let Instruction { destination, sources, .. } = self.instruction;
        let is_float = destination.ty.is_float();
        let types = layout.types[usize::from(is_float)];
        let type_code = |operand: &Operand| code_of(types, operand.ty, "a type has no three-source encoding");
        let (_, number, byte) = locate(destination)?;
        let mut word = layout.is_float.with(is_float.into())
            | layout.file.with(layout.general)
            | layout.ty.with(type_code(destination)?)
            | layout.register.with(number)
            | layout.byte.with(byte / layout.byte_scale)
            | layout.has_stride_2.with((destination.region.stride() == 2).into());
        for (fields, source) in layout.sources.iter().zip(sources) {
            let (_, number, byte) = locate(source)?;
            let stride = source.region.stride() as u8;
            let vertical = code_of(&layout.verticals, 8 * stride.min(1), "a stride has no encoding")?;
            word |= fields.file.with(layout.general)
                | fields.ty.with(type_code(source)?)
                | fields.register.with(number)
                | fields.byte.with(byte)
                | scatter(fields.vertical, vertical.into())
                | fields.horizontal.with(stride_code(stride)?)
                | fields.negate.with(source.is_negated.into())
                | fields.absolute.with(source.is_absolute.into());
        }
        Ok(word)
    }
}
