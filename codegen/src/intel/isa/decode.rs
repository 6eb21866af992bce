//! Turns bits into instructions, whoever wrote them.

use super::fields::{self, Field, Layout, OperandFields, align1, align16, dependency, gather, split_send};
use super::{
    Condition, Dependency, Detail, File, Flag, GRF, INSTRUCTION_SIZE, Instruction, Lanes, Math, Message, Opcode,
    Operand, Place, Predicate, Region, Token, Type, Unit, Wait, compact,
};
use cruller_core::intel::Generation;

/// The size of the instruction that starts `code`.
pub fn size_at(code: &[u8]) -> u32 {
    let start = code.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
    INSTRUCTION_SIZE >> fields::COMPACTED.get(start.into())
}

/// Decodes the instruction that starts `code`; `None` if it is cut short or has a form that is not known here.
pub fn decode(code: &[u8], generation: Generation) -> Option<Instruction> {
    let size = size_at(code);
    let word = if size == INSTRUCTION_SIZE {
        u128::from_le_bytes(*code.first_chunk()?)
    } else {
        compact::expand(u64::from_le_bytes(*code.first_chunk()?), generation)?
    };
    Decoder { word, size, generation, layout: fields::layout(generation) }.instruction()
}

pub(super) fn opcode(word: u128, generation: Generation) -> Option<Opcode> {
    Opcode::ALL.iter().copied().find(|opcode| opcode.code(generation) == Some(fields::OPCODE.get(word)))
}

fn with_code<T: Copy + Into<u32>>(all: &[T], code: u32) -> Option<T> {
    all.iter().copied().find(|&known| known.into() == code)
}

fn direct(is_general: bool, number: u32, byte: u32) -> Place {
    if is_general {
        Place::Direct(File::General, number * GRF + byte)
    } else {
        Place::Direct(File::Architecture(number as u8), byte)
    }
}

fn extra_bits(code: u32) -> Option<u8> {
    (code < align16::NO_EXTRA_BITS).then_some(code as u8)
}

struct Decoder {
    word: u128,
    size: u32,
    generation: Generation,
    layout: &'static Layout,
}

impl Decoder {
    fn get(&self, field: Field) -> u32 {
        field.get(self.word)
    }

    fn has(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    fn look_up<T: Copy>(&self, table: &[T], field: Field) -> Option<T> {
        table.get(self.get(field) as usize).copied()
    }

    fn is_gen12(&self) -> bool {
        self.generation >= Generation::Gen12
    }

    fn instruction(&self) -> Option<Instruction> {
        let layout = self.layout;
        let opcode = opcode(self.word, self.generation)?;
        let is_inverted = self.has(layout.inverts_predicate);
        let mut instruction = Instruction {
            first_lane: gather(layout.lane_group, self.word) as u32 * 4,
            ignores_mask: self.has(layout.ignores_mask),
            predicate: with_code(Lanes::ALL, self.get(layout.predicate)).map(|lanes| Predicate { lanes, is_inverted }),
            flag: Flag(self.get(layout.flag_of(opcode)) as u8),
            switches_thread: !self.is_gen12() && self.get(fields::THREAD_CONTROL) == fields::SWITCH_THREAD,
            ..Instruction::bare(opcode, 1 << self.get(layout.log_lanes), Detail::None)
        };
        if self.is_gen12() {
            instruction.dependency = self.dependency(instruction.is_out_of_order());
        }
        match opcode {
            Opcode::Illegal | Opcode::Nop => {}
            Opcode::Sync => instruction.detail = Detail::Sync(with_code(Wait::ALL, self.get(layout.condition))?),
            _ if opcode.jump_count(self.generation) > 0 => instruction.detail = self.branch(opcode),
            _ if opcode.is_send() => self.send(&mut instruction)?,
            _ => self.arithmetic(&mut instruction)?,
        }
        Some(instruction)
    }

    fn dependency(&self, is_out_of_order: bool) -> Dependency {
        let code = self.get(fields::DEPENDENCY);
        let token = code as u8 & 0xf;
        let (distance, token) = match code & 0xf0 {
            dependency::AWAIT_RESULT => (0, Some(Token::AwaitResult(token))),
            dependency::AWAIT_SOURCES => (0, Some(Token::AwaitSources(token))),
            dependency::TAKE => (0, Some(Token::Take(token))),
            dependency::COMBINED.. if is_out_of_order => (code >> 4, Some(Token::Take(token))),
            dependency::COMBINED.. => (code >> 4, Some(Token::AwaitResult(token))),
            _ => (code, None),
        };
        Dependency { distance: distance as u8 & 7, token }
    }

    fn branch(&self, opcode: Opcode) -> Detail {
        let origin = if opcode == Opcode::Jmpi && !self.is_gen12() { self.size } else { 0 };
        let is_short =
            self.generation == Generation::Gen7 || self.generation == Generation::Gen75 && opcode != Opcode::Jmpi;
        let [first, second] = match is_short {
            true => fields::SHORT_DISTANCES.map(|field| i32::from(self.get(field) as i16) * fields::DISTANCE_UNIT),
            false => [fields::IMMEDIATE, fields::SECOND_IMMEDIATE].map(|field| self.get(field) as i32),
        };
        let has_second = opcode.jump_count(self.generation) == 2;
        Detail::Branch {
            distances: [first.wrapping_add_unsigned(origin), if has_second { second } else { 0 }],
            is_backward: has_second && self.has(self.layout.writes_accumulator),
        }
    }

    fn send(&self, instruction: &mut Instruction) -> Option<()> {
        let split = split_send::layout(self.generation);
        let is_split = self.is_gen12() || instruction.opcode == Opcode::Sends;
        let whole = |is_general, number| Operand { place: direct(is_general, self.get(number), 0), ..Operand::NULL };
        let destination = &self.layout.destination;
        instruction.destination = whole(self.has(destination.is_general), destination.register);
        instruction.sources[0] = whole(true, self.layout.sources[0].operand.register);
        let is_immediate = if is_split {
            instruction.sources[1] = whole(self.has(split.second_is_general), split.second_register);
            !self.has(split.descriptor_is_in_register)
        } else {
            self.has(self.layout.sources[1].is_immediate)
        };
        instruction.detail = Detail::Message(Message {
            unit: with_code(Unit::ALL, self.get(self.layout.condition))?,
            descriptor: is_immediate.then(|| gather(split.descriptor, self.word) as u32),
            second_length: if is_split { self.get(split.second_length) } else { 0 },
            ends_thread: self.has(split.ends_thread),
        });
        Some(())
    }

    fn arithmetic(&self, instruction: &mut Instruction) -> Option<()> {
        let function = self.get(self.layout.condition);
        if instruction.opcode == Opcode::Math {
            instruction.detail = Detail::Math(with_code(Math::ALL, function)?);
        } else {
            instruction.condition = with_code(Condition::ALL, function);
        }
        instruction.saturates = self.has(self.layout.saturate);
        instruction.writes_accumulator = self.has(self.layout.writes_accumulator);
        let is_align16 = !self.is_gen12() && self.has(fields::ALIGN16);
        if instruction.opcode.is_ternary() {
            return match align1::layout(self.generation) {
                Some(layout) if !is_align16 => self.ternary_align1(layout, instruction),
                _ => self.ternary_align16(instruction),
            };
        }
        let fields = &self.layout.destination;
        instruction.destination =
            self.register(fields, Region::strided(self.look_up(&fields::STRIDES, fields.horizontal)?))?;
        for index in 0..instruction.source_count() {
            instruction.sources[index] = self.source(index)?;
        }
        if is_align16 && instruction.is_macro() {
            let count = instruction.source_count();
            for operand in std::iter::once(&mut instruction.destination).chain(&mut instruction.sources[..count]) {
                operand.extra_bits = extra_bits(operand.byte() % 16);
                operand.place = Place::Direct(File::General, operand.byte() / 16 * 16);
                operand.region = Region::strided(1);
            }
        }
        (is_align16 == instruction.is_macro()).then_some(())
    }

    fn register(&self, fields: &OperandFields, region: Region) -> Option<Operand> {
        let place = if self.has(fields.is_indirect) {
            let offset = (gather(fields.address_offset, self.word) as i16) << 6 >> 6;
            Place::Indirect { word: self.get(fields.address_word) as u8, offset }
        } else {
            direct(self.has(fields.is_general), self.get(fields.register), self.get(fields.byte))
        };
        Some(Operand::at(place, self.look_up(fields::types(self.generation, false), fields.ty)?, region))
    }

    fn source(&self, index: usize) -> Option<Operand> {
        let source = &self.layout.sources[index];
        if self.has(source.is_immediate) {
            let ty = self.look_up(fields::types(self.generation, true), source.operand.ty)?;
            let value = match ty {
                Type::U16 | Type::I16 | Type::F16 => u64::from(self.get(fields::IMMEDIATE) as u16),
                _ if ty.size() == 8 => gather(&[fields::IMMEDIATE, fields::SECOND_IMMEDIATE], self.word),
                _ => self.get(fields::IMMEDIATE).into(),
            };
            return Some(Operand::at(Place::Immediate(value), ty, Region::SCALAR));
        }
        let has_own_address = self.get(source.vertical) == fields::OWN_ADDRESS;
        let region = Region {
            vertical: if has_own_address {
                Region::OWN_ADDRESS
            } else {
                self.look_up(&fields::STRIDES, source.vertical)?
            },
            width: 1 << self.get(source.width),
            horizontal: self.look_up(&fields::STRIDES, source.operand.horizontal)?,
        };
        let (is_negated, is_absolute) = (self.has(source.negate), self.has(source.absolute));
        Some(Operand { is_negated, is_absolute, ..self.register(&source.operand, region)? })
    }

    fn ternary_align16(&self, instruction: &mut Instruction) -> Option<()> {
        let (is_macro, layout) = (instruction.is_macro(), align16::layout(self.generation));
        let operand = |register, dword, ty, stride, channels| {
            let byte = self.get(register) * GRF + self.get(dword) * 4;
            let extra_bits = extra_bits(self.get(channels) & 0xf).filter(|_| is_macro);
            Some(Operand {
                extra_bits,
                ..Operand::strided(File::General, byte, self.look_up(&align16::TYPES, ty)?, stride)
            })
        };
        instruction.destination =
            operand(align16::REGISTER, align16::DWORD, layout.destination_type, 1, align16::WRITE_MASK)?;
        for (fields, source) in layout.sources.iter().zip(&mut instruction.sources) {
            let stride = u8::from(!self.has(fields.replicates));
            let aligned = operand(fields.register, fields.dword, layout.source_type, stride, fields.swizzle)?;
            *source = Operand {
                place: Place::Direct(File::General, aligned.byte() + 2 * self.get(fields.is_upper)),
                is_negated: self.has(fields.negate),
                is_absolute: self.has(fields.absolute),
                ..aligned
            };
        }
        // Intel's compiler spells a scalar operation as four channels, of which it writes one.
        let mask = self.get(align16::WRITE_MASK);
        if !is_macro && mask.is_power_of_two() {
            instruction.lanes = 1;
            instruction.destination.place =
                Place::Direct(File::General, instruction.destination.byte() + 4 * mask.ilog2());
        }
        Some(())
    }

    fn ternary_align1(&self, layout: &align1::Layout, instruction: &mut Instruction) -> Option<()> {
        let types = layout.types[self.get(layout.is_float) as usize];
        let is_general = |file| self.get(file) == layout.general;
        let place =
            direct(is_general(layout.file), self.get(layout.register), self.get(layout.byte) * layout.byte_scale);
        let stride = 1 << self.get(layout.has_stride_2);
        instruction.destination = Operand::at(place, self.look_up(types, layout.ty)?, Region::strided(stride));
        for (fields, source) in layout.sources.iter().zip(&mut instruction.sources) {
            let ty = self.look_up(types, fields.ty)?;
            if let Some([_, value]) = fields.immediate.filter(|&[is_immediate, _]| self.has(is_immediate)) {
                *source = Operand::immediate(self.get(value), ty);
                continue;
            }
            let place = direct(is_general(fields.file), self.get(fields.register), self.get(fields.byte));
            let stride = match self.look_up(&fields::STRIDES, fields.horizontal)? {
                0 => layout.verticals[gather(fields.vertical, self.word) as usize],
                horizontal => horizontal,
            };
            let (is_negated, is_absolute) = (self.has(fields.negate), self.has(fields.absolute));
            *source = Operand { is_negated, is_absolute, ..Operand::at(place, ty, Region::strided(stride)) };
        }
        Some(())
    }
}
