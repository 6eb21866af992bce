//! The hardware's rules for one instruction. An assembler accepts much that the hardware silently gets wrong, so
//! every instruction that we emit passes through here.

use super::{
    Detail, File, GRF, GRF_COUNT, Instruction, Math, Message, Opcode, Operand, Place, Region, Type, Unit, arf,
    registers_of,
};
use cruller_core::intel::{Features, Platform};
use std::iter::once;

type Verdict = Result<(), &'static str>;

/// The first register that a thread's last message may be sent from.
const FIRST_FINAL_REGISTER: u32 = 112;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

/// Returns the first rule that an allocated instruction breaks.
pub fn validate(instruction: &Instruction, platform: &Platform) -> Verdict {
    let Instruction { lanes, first_lane, .. } = *instruction;
    require(instruction.opcode.code(platform.generation).is_some(), "the operation must exist on this generation")?;
    require(lanes.is_power_of_two() && first_lane + lanes <= 32, "the lanes must be among the thread's 32")?;
    require(first_lane % lanes.max(4) == 0, "the first lane must be a multiple of the execution size")?;
    for (file, bytes) in instruction.reads().chain(instruction.written()) {
        require(!matches!(file, File::Virtual(_)), "every register must be allocated")?;
        require(bytes.end <= GRF_COUNT * GRF, "an operand must end within the register file")?;
    }
    match instruction.detail {
        Detail::Message(message) => send(instruction, message, &platform.features),
        Detail::Branch { .. } => require(
            instruction.opcode != Opcode::Jmpi || !platform.features.fused_units,
            "fused units must branch by lane",
        ),
        _ if instruction.source_count() == 0 => Ok(()),
        _ => {
            types(instruction, platform)?;
            immediates(instruction)?;
            destination(instruction)?;
            instruction.used_sources().iter().try_for_each(|operand| source(operand, lanes))?;
            operation(instruction, &platform.features)?;
            matched_regions(instruction, &platform.features)?;
            wide_regions(instruction, &platform.features)
        }
    }
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = &Operand> {
    once(&instruction.destination).chain(instruction.used_sources())
}

/// The size of the type that the sources are converted to.
fn execution_size(instruction: &Instruction) -> u32 {
    instruction.used_sources().iter().map(|source| source.ty.size()).fold(2, u32::max)
}

fn send(instruction: &Instruction, message: Message, features: &Features) -> Verdict {
    require(features.second_data_port || message.unit != Unit::DataPort1, "this device has no data port 1")?;
    require(instruction.lanes <= 16, "a message has at most 16 lanes")?;
    require(message.first_length() > 0, "a message must have a payload")?;
    require(message.reply_length() <= 16, "a reply has at most 16 registers")?;
    require(instruction.destination.is_null() == (message.reply_length() == 0), "a reply must have a destination")?;
    let parts = [instruction.read(0), instruction.read(1), instruction.written()];
    for (index, (file, bytes)) in parts.iter().flatten().enumerate() {
        require(*file == File::General && bytes.start % GRF == 0, "a payload must be whole general registers")?;
        require(
            !message.ends_thread || bytes.start >= FIRST_FINAL_REGISTER * GRF,
            "a thread must end from r112 or above",
        )?;
        let mut earlier = parts.iter().flatten().take(index);
        let is_apart = earlier.all(|(_, other)| other.end <= bytes.start || bytes.end <= other.start);
        require(is_apart, "the payloads and the reply must not overlap")?;
    }
    Ok(())
}

fn types(instruction: &Instruction, platform: &Platform) -> Verdict {
    let has = |wanted: &[Type]| operands(instruction).any(|operand| wanted.contains(&operand.ty));
    let (sources, result) = (instruction.used_sources(), instruction.destination.ty);
    require(platform.features.fp64 || !has(&[Type::F64]), "this device has no doubles")?;
    require(platform.features.half_type || !has(&[Type::F16]), "this device has no type for halves")?;
    require(platform.features.int64 || !has(&[Type::U64, Type::I64]), "this device has no 64-bit integers")?;
    require(
        !(has(&[Type::U64, Type::I64, Type::F64]) && has(&[Type::U8, Type::I8, Type::F16])),
        "64-bit types do not convert to or from bytes and halves",
    )?;
    require(
        sources.iter().all(|source| source.ty.is_float() == sources[0].ty.is_float()),
        "sources must not mix integers and floats",
    )?;
    require(
        matches!(instruction.opcode, Opcode::Mov | Opcode::F32To16)
            || !sources[0].ty.is_float()
            || sources.iter().all(|source| source.ty == result),
        "only a move converts a float",
    )?;
    require(
        (sources[0].ty, result) != (Type::F16, Type::F32) || instruction.lanes <= 8,
        "at most eight halves widen at once",
    )?;
    require(
        platform.features.second_source_bytes || sources.iter().skip(1).all(|source| source.ty.size() > 1),
        "only the first source can be a byte",
    )
}

fn immediates(instruction: &Instruction) -> Verdict {
    let sources = instruction.used_sources();
    for (index, source) in sources.iter().enumerate().filter(|(_, source)| source.is_immediate()) {
        require(index + 1 == sources.len() && index < 2, "only the last of one or two sources can be an immediate")?;
        require(source.ty.size() < 8 || sources.len() == 1, "a 64-bit immediate must be the only source")?;
        require(source.ty.size() > 1, "there are no byte immediates")?;
        require(!source.has_modifier(), "an immediate takes no modifier")?;
        if matches!(source.ty, Type::U4x8 | Type::I4x8 | Type::F8x4) {
            let destination = &instruction.destination;
            let is_packed = destination.region.stride() * destination.ty.size() == source.ty.size();
            require(
                is_packed && destination.byte().is_multiple_of(16),
                "an immediate vector needs an aligned, packed destination",
            )?;
        }
    }
    Ok(())
}

fn destination(instruction: &Instruction) -> Verdict {
    let (destination, lanes) = (&instruction.destination, instruction.lanes);
    let (size, stride) = (destination.ty.size(), destination.region.stride().max(1));
    let execution_size = execution_size(instruction);
    require(!destination.is_immediate() && !destination.has_modifier(), "a destination must be a plain register")?;
    require(stride <= 4, "a destination's stride is 1, 2 or 4")?;
    require(lanes * execution_size.max(size * stride) <= 2 * GRF, "an instruction works on at most two registers")?;
    require(destination.byte().is_multiple_of(size), "an operand must be aligned to its type")?;
    let is_byte_copy = instruction.opcode == Opcode::Mov && size == 1 && instruction.sources[0].ty == destination.ty;
    if size < execution_size && !is_byte_copy {
        require(size * stride == execution_size, "a narrow destination must be spaced as the execution type is")?;
        require(
            destination.byte().is_multiple_of(execution_size),
            "a narrow destination must be aligned as the execution type is",
        )?;
    }
    let source = instruction.sources[0].ty;
    if (source == Type::F16 || destination.ty == Type::F16) && source.is_float() != destination.ty.is_float() {
        require(size * stride == 4, "converting between halves and integers needs a dword for each result")?;
    }
    let registers = registers_of(&(destination.byte()..destination.byte() + destination.span(lanes)));
    require(registers.len() <= 2, "an operand spans at most two registers")?;
    let in_first = (GRF - destination.byte() % GRF).div_ceil(size * stride);
    require(registers.len() == 1 || 2 * in_first == lanes, "a destination must be split evenly between its registers")
}

fn source(operand: &Operand, lanes: u32) -> Verdict {
    require(!operand.is_null(), "a source must not be null")?;
    let Place::Direct(_, start) = operand.place else { return Ok(()) };
    let Region { vertical, width, horizontal } = operand.region;
    let (width, size) = (u32::from(width), operand.ty.size());
    require(start.is_multiple_of(size), "an operand must be aligned to its type")?;
    require(width <= lanes.min(16), "a region must be no wider than the execution size")?;
    require(
        width != lanes || horizontal == 0 || u32::from(vertical) == width * u32::from(horizontal),
        "a single row's vertical stride must be its length",
    )?;
    require(width > 1 || horizontal == 0, "a region of width 1 has no horizontal stride")?;
    require(lanes > 1 || vertical == 0, "a single channel has no strides")?;
    require(vertical != 0 || horizontal != 0 || width == 1, "a scalar region has width 1")?;
    require(registers_of(&(start..start + operand.span(lanes))).len() <= 2, "an operand spans at most two registers")?;
    let register_of = |channel| (start + operand.region.element(channel) * size) / GRF;
    let mut rows = (0..lanes).step_by(width as usize);
    require(rows.all(|first| register_of(first) == register_of(first + width - 1)), "a row must lie in one register")
}

fn operation(instruction: &Instruction, features: &Features) -> Verdict {
    use Opcode::*;
    let (sources, opcode) = (instruction.used_sources(), instruction.opcode);
    let is_float = sources[0].ty.is_float();
    let has_modifier = sources.iter().any(Operand::has_modifier);
    match opcode {
        Not | And | Or | Xor => {
            require(!is_float && sources.iter().all(|s| !s.is_absolute), "logic takes plain integers")
        }
        F32To16 => require(is_float && instruction.destination.ty == Type::I16, "a float becomes a signed word"),
        F16To32 => require(
            sources[0].ty == Type::I16 && instruction.destination.ty == Type::F32,
            "a signed word becomes a float",
        ),
        Mach => {
            require(
                !features.mach_in_first_quarter || instruction.first_lane == 0,
                "mach must run as the first lanes",
            )?;
            require(instruction.destination.byte().is_multiple_of(GRF), "mach must be aligned with the accumulator")
        }
        Shl | Shr | Asr | Lzd => require(!is_float, "the operation takes integers"),
        Rol | Ror | Bfrev | Bfi1 | Cbit | Fbl | Fbh | Addc | Subb => {
            require(!is_float && !has_modifier, "the operation takes plain integers")
        }
        Rndd | Rnde | Rndu | Rndz | Frc => require(sources[0].ty == Type::F32, "only floats can be rounded"),
        Cmp => {
            let is_safe = !features.releases_flags_early || instruction.lanes <= 8 || instruction.destination.is_null();
            require(is_safe, "a comparison with a destination has at most eight lanes")?;
            require(instruction.condition.is_some(), "a comparison needs a condition")
        }
        Sel => {
            require(instruction.condition.is_some() != instruction.predicate.is_some(), "sel needs one way to choose")
        }
        Mul if !is_float => {
            let sizes = [sources[0].ty.size(), sources[1].ty.size()];
            let starts_mach = features.mach_follows_dwords
                && matches!(instruction.destination.place, Place::Direct(File::Architecture(arf::ACCUMULATOR), _));
            require(
                features.dword_multiply || starts_mach || sizes != [4, 4],
                "this device cannot multiply two dwords",
            )?;
            require(sizes[0] == 4 || sizes[1] < 4, "a dword factor must come first")?;
            require(sizes[0] == sizes[1] || !has_modifier, "factors of different sizes take no modifiers")
        }
        Dp4a if has_modifier => Err("a sum of products takes no modifiers"),
        Math => math(instruction, features),
        _ if opcode.is_ternary() => ternary(instruction, features),
        _ => Ok(()),
    }?;
    let uses_accumulator = opcode == Mach || instruction.writes_accumulator;
    require(!uses_accumulator || is_float || instruction.lanes <= 8, "the accumulator holds eight integers")
}

fn math(instruction: &Instruction, features: &Features) -> Verdict {
    let is_integer = matches!(instruction.detail, Detail::Math(Math::Quotient | Math::Remainder));
    let ty = instruction.destination.ty;
    require(operands(instruction).all(|operand| operand.ty == ty), "math does not convert")?;
    require(ty.is_float() != is_integer && (ty.size() == 4 || instruction.is_macro()), "math has no such type")?;
    require(!is_integer || instruction.lanes <= 8, "integer division has at most eight lanes")?;
    require(!is_integer || !operands(instruction).any(Operand::has_modifier), "integer division takes no modifiers")?;
    require(
        features.float_divide || instruction.detail != Detail::Math(Math::Divide),
        "this device cannot divide floats",
    )?;
    let stride = instruction.destination.region.stride();
    let is_regular = |source: &Operand| {
        source.is_scalar()
            || source.region.stride() == stride && source.byte() % GRF == instruction.destination.byte() % GRF
    };
    require(instruction.used_sources().iter().all(is_regular), "math's sources must be laid out as its destination is")
}

fn ternary(instruction: &Instruction, features: &Features) -> Verdict {
    for operand in operands(instruction) {
        require(
            matches!(operand.place, Place::Direct(File::General, _)),
            "three-source operands are general registers",
        )?;
        require(operand.region.stride() <= 1, "three-source operands are packed or scalar")?;
        require(
            operand.is_scalar() || operand.byte().is_multiple_of(16),
            "three-source vectors are aligned to 16 bytes",
        )?;
        require(
            features.align1_ternary || !operand.is_scalar() || operand.ty.size() < 8,
            "a double cannot be replicated",
        )?;
        require(features.half_arithmetic || operand.ty != Type::F16, "this device has no three-source halves")?;
    }
    require(features.wide_ternary || instruction.lanes <= 8, "a three-source instruction has at most eight lanes")?;
    require(instruction.destination.byte().is_multiple_of(16), "a three-source destination is aligned to 16 bytes")?;
    require(features.align1_ternary || instruction.lanes >= 4, "an Align16 instruction has at least four channels")
}

fn matched_regions(instruction: &Instruction, features: &Features) -> Verdict {
    let Instruction { destination, lanes, .. } = *instruction;
    for (index, source) in instruction.used_sources().iter().enumerate().filter(|(_, source)| !source.is_scalar()) {
        if source.region.vertical == Region::OWN_ADDRESS {
            require(lanes <= features.indirect_lanes, "each lane needs a word of the address register")?;
        } else if features.matched_regions && destination.span(lanes) > GRF && source.span(lanes) <= GRF {
            let widens_words = index == 0 && source.ty.size() == 2 && destination.ty.size() == 4;
            require(
                widens_words && source.region.stride() == 1,
                "a destination of two registers needs sources of two",
            )?;
        }
    }
    Ok(())
}

/// On low-power parts, no channel of a 64-bit operation may move within its register.
fn wide_regions(instruction: &Instruction, features: &Features) -> Verdict {
    if !features.restricted_64_bit_regions || operands(instruction).all(|operand| operand.ty.size() < 8) {
        return Ok(());
    }
    let destination = &instruction.destination;
    let spacing = |operand: &Operand| operand.region.stride() * operand.ty.size();
    for source in instruction.used_sources().iter().filter(|source| !source.is_scalar()) {
        let is_in_step = spacing(source) == spacing(destination) && source.byte() % GRF == destination.byte() % GRF;
        require(is_in_step, "a 64-bit operation's sources must be laid out as its destination is")?;
        let Region { vertical, width, horizontal } = source.region;
        require(vertical == width * horizontal, "a 64-bit operation's rows must follow each other")?;
    }
    require(
        operands(instruction).all(|operand| {
            matches!(operand.place, Place::Direct(File::General, _) | Place::Immediate(_)) || operand.is_null()
        }),
        "a 64-bit operation takes direct general registers",
    )
}
