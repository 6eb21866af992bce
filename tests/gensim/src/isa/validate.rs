//! The rules on regions and types. Hardware does not check them: it computes garbage.

use super::file::{GRF_END, REGISTER};
use super::{Detail, Instruction, Location, Math, Opcode, Operand, Shape, Type, gen7_rules};
use crate::report::{Outcome, require};
use crate::{Check, Config, Model};

pub fn validate(instruction: &Instruction, config: &Config) -> Outcome {
    let model = &config.model;
    if !matches!(instruction.detail, Detail::None) || instruction.source_count == 0 {
        return Ok(());
    }
    require!(!instruction.align16 || model.generation < 11, Operand, "Gen{} has no Align16 mode", model.generation);
    check_types(instruction, model)?;
    check_opcode(instruction, model)?;
    for operand in operands(instruction) {
        check_extent(operand, instruction)?;
    }
    if model.generation == 7 {
        gen7_rules::check(instruction, model)?;
    }
    if instruction.align16 || instruction.source_count == 3 {
        return Ok(());
    }
    for (index, source) in instruction.used_sources().iter().enumerate() {
        check_source(source, index, instruction, config)?;
    }
    check_destination(instruction, model)?;
    if model.low_power && model.generation > 7 { check_low_power(instruction) } else { Ok(()) }
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = &Operand> {
    instruction.used_sources().iter().chain([&instruction.destination])
}

/// The size of the type that the operation is done in. Bytes are done as words.
fn execution_size(instruction: &Instruction) -> usize {
    instruction.used_sources().iter().map(|source| source.ty.size()).fold(2, usize::max)
}

fn is_dword_multiply(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::Mul && instruction.used_sources().iter().all(|s| matches!(s.ty, Type::D | Type::Ud))
}

fn mixes_floats(instruction: &Instruction) -> bool {
    [Type::F, Type::Hf].iter().all(|&ty| operands(instruction).any(|operand| operand.ty == ty))
}

fn check_types(instruction: &Instruction, model: &Model) -> Outcome {
    let (sources, destination) = (instruction.used_sources(), instruction.destination.ty);
    let has = |test: fn(Type) -> bool| operands(instruction).any(|operand| test(operand.ty));
    if has(|ty| ty.size() == 8) {
        require!(model.generation > 7, Unknown, "doubles are not simulated on Gen7");
        require!(model.has_64_bit_types(), Operand, "{} has no 64-bit types", model.name);
        let narrow = |ty: Type| ty.size() == 1 || ty == Type::Hf;
        let converts = |source: &Operand| {
            narrow(source.ty) && destination.size() == 8 || narrow(destination) && source.ty.size() == 8
        };
        require!(!sources.iter().any(converts), Operand, "bytes and half floats do not convert to or from 64 bits");
    }
    let float = sources[0].ty.is_float();
    require!(sources.iter().all(|s| s.ty.is_float() == float), Operand, "the sources mix integers and floats");
    let double = sources[0].ty == Type::Df;
    require!(sources.iter().all(|s| (s.ty == Type::Df) == double), Operand, "the sources mix doubles and floats");
    if model.generation == 8 && instruction.opcode != Opcode::Mov && instruction.destination.location != Location::Null
    {
        require!(!mixes_floats(instruction), Operand, "only mov mixes floats and half floats on Gen8");
    }
    if model.generation >= 11 {
        require!(sources[1..].iter().all(|s| s.ty.size() > 1), Operand, "only src0 can be a byte from Gen11 on");
        require!(!is_dword_multiply(instruction), Operand, "there is no dword by dword multiply from Gen11 on");
    }
    Ok(())
}

fn check_opcode(instruction: &Instruction, model: &Model) -> Outcome {
    let (sources, destination) = (instruction.used_sources(), &instruction.destination);
    let integers = !sources[0].ty.is_float();
    match instruction.opcode {
        Opcode::Cmp | Opcode::Cmpn | Opcode::Csel => {
            require!(instruction.condition.is_some(), Operand, "it needs a conditional modifier");
        }
        Opcode::Sel => require!(
            instruction.condition.is_none() || instruction.predicate.is_none(),
            Operand,
            "sel takes a predicate or a conditional modifier, not both"
        ),
        Opcode::Mul if integers => {
            let sizes = (sources[0].ty.size(), sources[1].ty.size());
            require!(sizes.0 < 8 && sizes.1 < 8, Operand, "mul takes no 64-bit integer source");
            require!(
                sizes.1 < 4 || sizes.0 == 4 || sources[1].is_immediate(),
                Operand,
                "in a multiply of a dword by a narrower integer, the dword must be src0"
            );
        }
        Opcode::Mad if integers => require!(model.generation >= 11, Operand, "mad takes no integers before Gen11"),
        Opcode::Math(function) if function.is_integer() => {
            require!(instruction.exec_size <= 8, Operand, "integer division is at most 8 wide");
            require!(!sources.iter().any(Operand::is_modified), Operand, "integer division takes no source modifier");
            require!(operands(instruction).all(|o| o.ty.size() == 4), Operand, "integer division takes only dwords");
        }
        Opcode::Math(Math::Invm | Math::Rsqtm) => {}
        Opcode::Math(_) => require!(sources[0].ty != Type::Df, Operand, "only invm and rsqtm take doubles"),
        opcode if opcode.is_logic() => require!(!destination.ty.is_float(), Operand, "logic cannot write a float"),
        _ => {}
    }
    Ok(())
}

fn check_extent(operand: &Operand, instruction: &Instruction) -> Outcome {
    let Some(offset) = operand.grf() else { return Ok(()) };
    require!(offset.is_multiple_of(operand.ty.size()), Operand, "an operand is not aligned to its type");
    require!(offset + operand.span <= GRF_END, Operand, "an operand runs past r127");
    require!(offset % REGISTER + operand.span <= 2 * REGISTER, Operand, "an operand spans more than two registers");
    require!(instruction.exec_size * operand.ty.size() <= 2 * REGISTER, Operand, "its lanes take more than 64 bytes");
    Ok(())
}

fn check_source(source: &Operand, index: usize, instruction: &Instruction, config: &Config) -> Outcome {
    let model = &config.model;
    let [vertical, width, horizontal] = source.region;
    let lanes = instruction.exec_size;
    match source.location {
        Location::Immediate(_) | Location::Vector(_) => {
            require!(index + 1 == instruction.source_count, Operand, "only the last source can be an immediate");
            require!(index == 0 || source.ty.size() < 8, Operand, "a 64-bit immediate must be the only source");
            return Ok(());
        }
        Location::Indirect { per_row: true, .. } => {
            require!(index == 0 && lanes <= 16, Operand, "only src0, of at most 16 lanes, has an address for each row");
            return Ok(());
        }
        Location::Null => return Ok(()),
        _ if instruction.opcode.is_macro() => return Ok(()),
        _ => {}
    }
    require!(
        index == 0 || !source.is_accumulator() || model.generation >= 11,
        Operand,
        "only src0 can be the accumulator"
    );
    // Beignet's Gen7 code breaks the next two rules, in fields that no lane's address depends on.
    let is_lenient = model.generation == 7 && !config.enforces(Check::Errata);
    require!(width <= lanes || is_lenient, Operand, "src{index} is wider than the execution size");
    require!(
        width != lanes || horizontal == 0 || vertical == width * horizontal || is_lenient,
        Operand,
        "src{index} is one row, so its vertical stride must be its width times its horizontal stride"
    );
    require!(width != 1 || horizontal == 0, Operand, "src{index} has width 1, so its horizontal stride must be 0");
    require!(vertical != 0 || horizontal != 0 || width == 1, Operand, "src{index} is a scalar, so its width must be 1");
    if let Some(offset) = source.grf() {
        let register_of = |lane_offset: u16| (offset + usize::from(lane_offset)) / REGISTER;
        let crosses = |row: &[u16]| register_of(row[0]) != register_of(row[row.len() - 1]);
        require!(
            !source.offsets[..lanes].chunks(width).any(crosses),
            Operand,
            "a row of src{index} crosses a register"
        );
    }
    Ok(())
}

fn check_destination(instruction: &Instruction, model: &Model) -> Outcome {
    let (destination, sources) = (&instruction.destination, instruction.used_sources());
    let (size, stride) = (destination.ty.size(), destination.region[0]);
    if destination.location == Location::Null {
        return Ok(());
    }
    require!(stride != 0, Operand, "the destination's stride is 0");
    let offset = destination.direct().unwrap_or(0);
    if let Some(vector) = sources.iter().find(|source| matches!(source.location, Location::Vector(_))) {
        require!(
            size * stride == vector.ty.size() || destination.span <= 16,
            Operand,
            "a vector immediate needs a destination that steps by the size of its elements"
        );
        require!(offset.is_multiple_of(16), Operand, "a vector immediate needs a destination aligned to 16 bytes");
    }
    if instruction.exec_size == 1 {
        return Ok(());
    }
    let source = &sources[0];
    let half_and_integer = |a: Type, b: Type| a == Type::Hf && !b.is_float();
    if half_and_integer(destination.ty, source.ty) || half_and_integer(source.ty, destination.ty) {
        require!(
            size * stride == 4 && offset.is_multiple_of(4),
            Operand,
            "a conversion between an integer and a half float needs a destination in dword steps"
        );
    }
    let byte_copy = instruction.opcode == Opcode::Mov && source.ty.size() == 1 && !source.is_modified();
    let execution = execution_size(instruction);
    if execution > size && !byte_copy && !(mixes_floats(instruction) && model.generation > 8) {
        require!(
            size * stride == execution || size == 1 && stride == 4,
            Operand,
            "the destination must step by the {execution} bytes of the execution type"
        );
        // A byte or a word may also be the second one of its channel.
        require!(
            offset % execution <= if size <= 2 { size } else { 0 },
            Operand,
            "the destination must be aligned to the {execution} bytes of the execution type"
        );
    }
    if let Some(offset) = destination.grf().filter(|offset| offset % REGISTER + destination.span > REGISTER)
        && (model.generation <= 8 || matches!(instruction.opcode, Opcode::Math(_)))
    {
        let middle = offset % REGISTER + usize::from(destination.offsets[instruction.exec_size / 2]);
        require!(
            (REGISTER..REGISTER + size * stride).contains(&middle),
            Operand,
            "the destination must be split evenly between its two registers"
        );
    }
    Ok(())
}

/// Atom parts have no crossbar in front of their 64-bit pipe, so each lane must stay in its own qword.
fn check_low_power(instruction: &Instruction) -> Outcome {
    if !is_dword_multiply(instruction) && operands(instruction).all(|operand| operand.ty.size() < 8) {
        return Ok(());
    }
    for operand in operands(instruction) {
        require!(
            operand.grf().is_some() || operand.is_immediate() || operand.location == Location::Null,
            Operand,
            "a 64-bit operation on this part takes no indirect operand or architecture register"
        );
    }
    let destination = &instruction.destination;
    let Some(start) = destination.grf() else { return Ok(()) };
    for source in instruction.used_sources().iter().filter(|source| source.shape != Shape::Scalar) {
        let aligned = source.grf().is_some_and(|offset| offset % REGISTER / 8 == start % REGISTER / 8);
        require!(
            aligned && source.offsets == destination.offsets && source.offsets[1].is_multiple_of(8),
            Operand,
            "a 64-bit operation on this part needs each lane's source and destination in the same qword"
        );
    }
    Ok(())
}
