//! Instructions as text, in the syntax of Intel's assembler.

use super::{
    Detail, File, GRF, Instruction, Message, Opcode, Operand, Place, Region, Token, Type, arf, decode, fields,
};
use cruller_core::intel::Generation;
use rustc_hash::FxHashSet;
use std::fmt::{self, Formatter, Write};

/// Shows an instruction that lies at `offset` in its kernel. A label is `L` and a byte offset.
pub struct Syntax<'a> {
    pub instruction: &'a Instruction,
    pub generation: Generation,
    pub offset: u32,
}

/// Lists machine code, one instruction a line, after its offset. Bytes that do not decode are shown as they are.
pub fn disassemble(code: &[u8], generation: Generation) -> String {
    const PADDING_UNIT: usize = 8;
    let (mut lines, mut targets, mut offset) = (Vec::new(), FxHashSet::default(), 0);
    let end = code.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    while offset < end {
        let rest = &code[offset..];
        // No instruction starts with zeros, and the padding between kernels need not be a whole one.
        if rest.starts_with(&[0; PADDING_UNIT]) {
            offset += PADDING_UNIT;
            continue;
        }
        let (start, size) = (offset as u32, rest.len().min(decode::size_at(rest) as usize));
        let line = match decode::decode(rest, generation) {
            Some(instruction) => {
                if let Detail::Branch { distances, .. } = instruction.detail {
                    let distances = &distances[..instruction.opcode.jump_count(generation)];
                    targets.extend(distances.iter().map(|&distance| start.wrapping_add_signed(distance)));
                }
                Syntax { instruction: &instruction, generation, offset: start }.to_string()
            }
            None => format!("// unknown: {:02x?}", &rest[..size]),
        };
        lines.push((start, line));
        offset += size;
    }
    let mut text = String::new();
    for (offset, line) in lines {
        if targets.contains(&offset) {
            _ = writeln!(text, "L{offset}:");
        }
        _ = writeln!(text, "/* {offset:5} */ {line}");
    }
    text
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::U8 => "ub",
        Type::I8 => "b",
        Type::U16 => "uw",
        Type::I16 => "w",
        Type::U32 => "ud",
        Type::I32 => "d",
        Type::U64 => "uq",
        Type::I64 => "q",
        Type::F16 => "hf",
        Type::F32 => "f",
        Type::F64 => "df",
        Type::U4x8 => "uv",
        Type::I4x8 => "v",
        Type::F8x4 => "vf",
    }
}

/// Names of the architecture registers, by the high four bits of their numbers.
const ARCHITECTURE_NAMES: [&str; 16] =
    ["null", "a", "acc", "f", "ce", "msg", "sp", "sr", "cr", "n", "ip", "tdr", "tm", "fc", "reserved", "dbg"];

/// A register's name, and the operand's byte offset in it.
fn register_name(file: File, byte: u32) -> (String, u32) {
    match file {
        File::General => (format!("r{}", byte / GRF), byte % GRF),
        File::Virtual(number) => (format!("v{number}+{}", byte / GRF), byte % GRF),
        File::Architecture(arf::NULL) => ("null".into(), 0),
        File::Architecture(number) => {
            (format!("{}{}", ARCHITECTURE_NAMES[usize::from(number >> 4)], number & 0xf), byte)
        }
    }
}

fn whole_register(operand: &Operand) -> String {
    match operand.place {
        Place::Direct(file, byte) => register_name(file, byte).0,
        _ => place(operand),
    }
}

fn place(operand: &Operand) -> String {
    match operand.place {
        _ if operand.is_null() => "null".into(),
        Place::Direct(file, byte) => {
            let (name, byte) = register_name(file, byte);
            format!("{name}.{}", byte / operand.ty.size())
        }
        Place::Indirect { word, offset } => format!("r[a0.{word},{offset}]"),
        Place::Immediate(value) => match operand.ty {
            Type::I16 => (value as i16).to_string(),
            Type::I32 => (value as i32).to_string(),
            _ => format!("{value:#x}"),
        },
        Place::Within { register, .. } => format!("v{register}[a0.0]"),
        Place::AddressOf(register) => format!("&v{register}"),
        Place::SpillSize => "spill_size".into(),
    }
}

impl Syntax<'_> {
    fn flag(&self) -> String {
        format!("f{}.{}", self.instruction.flag.0 / 2, self.instruction.flag.0 % 2)
    }

    fn prefix(&self) -> String {
        let predicate = self.instruction.predicate.map(|predicate| {
            format!("{}{}{}", if predicate.is_inverted { "~" } else { "" }, self.flag(), predicate.lanes.name())
        });
        match (self.instruction.ignores_mask, predicate) {
            (false, None) => String::new(),
            (false, Some(predicate)) => format!("({predicate})"),
            (true, None) => "(W)".into(),
            (true, Some(predicate)) => format!("(W&{predicate})"),
        }
    }

    fn mnemonic(&self) -> String {
        let name = self.instruction.opcode.name();
        match self.instruction.detail {
            Detail::Math(function) => format!("{name}.{}", function.name()),
            Detail::Sync(wait) => format!("{name}.{}", wait.name()),
            Detail::Message(message) if self.generation >= Generation::Gen12 => {
                format!("{name}.{}", message.unit.name())
            }
            Detail::Branch { is_backward: true, .. } => format!("{name}.b"),
            _ => name.into(),
        }
    }

    /// `position` is `None` for the destination.
    fn operand(&self, operand: &Operand, position: Option<usize>) -> String {
        let Region { vertical, width, horizontal } = operand.region;
        let stride = operand.region.stride();
        let is_ternary = self.instruction.opcode.is_ternary();
        let located = place(operand)
            + &match position {
                _ if operand.is_immediate() => String::new(),
                None => format!("<{}>", stride.max(1)),
                Some(2) => format!("<{stride}>"),
                Some(_) if is_ternary => {
                    let row = if self.generation >= Generation::Gen11 { 8 } else { 2 };
                    format!("<{};{stride}>", row * stride.min(1))
                }
                Some(_) if vertical == Region::OWN_ADDRESS => format!("<{width},{horizontal}>"),
                Some(_) => format!("<{vertical};{width},{horizontal}>"),
            };
        let located = match operand.extra_bits {
            _ if !self.instruction.is_macro() => located,
            Some(accumulator) => format!("{}.mme{accumulator}", whole_register(operand)),
            None => format!("{}.nomme", whole_register(operand)),
        };
        let negation =
            if self.instruction.opcode.is_logic() && self.generation >= Generation::Gen8 { "~" } else { "-" };
        let negation = if operand.is_negated { negation } else { "" };
        format!("{negation}{}{located}:{}", if operand.is_absolute { "(abs)" } else { "" }, type_name(operand.ty))
    }

    fn send(&self, out: &mut Formatter<'_>, message: Message) -> fmt::Result {
        const END_OF_THREAD: u32 = 0x20;
        let Instruction { opcode, destination, sources, .. } = self.instruction;
        let is_gen12 = self.generation >= Generation::Gen12;
        write!(out, " {}", whole_register(destination))?;
        if !is_gen12 {
            write!(out, ":{}", type_name(fields::reply_type(self.generation)))?;
        }
        write!(out, " {}", whole_register(&sources[0]))?;
        if is_gen12 || *opcode == Opcode::Sends {
            write!(out, " {}", whole_register(&sources[1]))?;
        }
        let routing = message.unit as u32 | if message.ends_thread { END_OF_THREAD } else { 0 };
        write!(out, " {:#x}", message.second_length << 6 | if is_gen12 { 0 } else { routing })?;
        match message.descriptor {
            Some(descriptor) => write!(out, " {descriptor:#010x}"),
            None => write!(out, " a0.0"),
        }
    }

    fn arithmetic(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let instruction = self.instruction;
        match instruction.condition {
            Some(condition) => write!(out, " ({}){}", condition.name(), self.flag())?,
            None if instruction.writes_flag() => write!(out, " (eo){}", self.flag())?,
            None => {}
        }
        if instruction.opcode != Opcode::Wait {
            let saturation = if instruction.saturates { "(sat)" } else { "" };
            write!(out, " {saturation}{}", self.operand(&instruction.destination, None))?;
        }
        let mut sources = instruction.used_sources().iter().enumerate();
        sources.try_for_each(|(index, source)| write!(out, " {}", self.operand(source, Some(index))))
    }

    fn options(&self) -> Vec<String> {
        let instruction = self.instruction;
        let distance = instruction.dependency.distance;
        let options = [
            instruction.writes_accumulator.then(|| "AccWrEn".into()),
            instruction.switches_thread.then(|| "Switch".into()),
            instruction.ends_thread().then(|| "EOT".into()),
            (distance > 0).then(|| format!("@{distance}")),
            instruction.dependency.token.map(|token| match token {
                Token::Take(token) => format!("${token}"),
                Token::AwaitResult(token) => format!("${token}.dst"),
                Token::AwaitSources(token) => format!("${token}.src"),
            }),
        ];
        options.into_iter().flatten().collect()
    }
}

impl fmt::Display for Syntax<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let instruction = self.instruction;
        write!(out, "{:<9} {}", self.prefix(), self.mnemonic())?;
        let is_bare = matches!(instruction.opcode, Opcode::Nop | Opcode::Illegal);
        if !is_bare && !matches!(instruction.opcode, Opcode::Jmpi | Opcode::Wait | Opcode::Sync) {
            write!(out, " ({}|M{})", instruction.lanes, instruction.first_lane)?;
        }
        match instruction.detail {
            Detail::Branch { distances, .. } => {
                for &distance in &distances[..instruction.opcode.jump_count(self.generation)] {
                    write!(out, " L{}", self.offset.wrapping_add_signed(distance))?;
                }
            }
            Detail::Message(message) => self.send(out, message)?,
            Detail::Sync(_) => out.write_str(" null")?,
            _ if is_bare => {}
            _ => self.arithmetic(out)?,
        }
        let options = self.options();
        if options.is_empty() { Ok(()) } else { write!(out, " {{{}}}", options.join(",")) }
    }
}
