//! Random programs go through the allocator, with the checker as their judge; and the checker is shown to object.

use super::*;
use crate::intel::isa::GRF_COUNT;
use crate::intel::isa::{Opcode, Operand, Type};
use crate::intel::machine::Block;
use cruller_core::intel::Platform;
use proptest::prelude::*;

fn operand(register: u32) -> Operand {
    Operand::strided(File::Virtual(register), 0, Type::U32, 1)
}

fn define(register: u32, lanes: u32) -> Instruction {
    Instruction::new(Opcode::Mov, lanes, operand(register), &[Operand::immediate(1, Type::U32)])
}

fn read(register: u32, lanes: u32) -> Instruction {
    Instruction::new(Opcode::Mov, lanes, Operand::NULL, &[operand(register)])
}

#[derive(Clone, Debug)]
enum Statement {
    Define {
        lanes: u32,
        count: usize,
    },
    Read(prop::sample::Index),
    /// Runs for some lanes only.
    If(Vec<Statement>),
    /// What it defines stays visible after it, as a loop's results do.
    Loop(Vec<Statement>),
}

fn statement() -> impl Strategy<Value = Statement> {
    let definition = (prop::sample::select(&[1, 8, 16][..]), 1..24usize)
        .prop_map(|(lanes, count)| Statement::Define { lanes, count });
    prop_oneof![definition, any::<prop::sample::Index>().prop_map(Statement::Read)].prop_recursive(3, 40, 6, |inner| {
        let body = prop::collection::vec(inner, 1..6);
        prop_oneof![body.clone().prop_map(Statement::If), body.prop_map(Statement::Loop)]
    })
}

/// Appends statements to the last block, and to new ones after it. `visible` has the registers that may be read.
fn build(statements: &[Statement], program: &mut Program, visible: &mut Vec<(u32, u32)>) {
    let start_block = |program: &mut Program| {
        let next = program.blocks.len();
        program.blocks[next - 1].successors.push(next);
        program.blocks.push(Block::default());
        next
    };
    for statement in statements {
        let current = program.blocks.len() - 1;
        match statement {
            &Statement::Define { lanes, count } => {
                for _ in 0..count {
                    let register = program.new_register(4 * lanes);
                    program.blocks[current].instructions.push(define(register, lanes));
                    visible.push((register, lanes));
                }
            }
            Statement::Read(first) => {
                let chosen = visible.iter().skip(first.index(visible.len() + 1)).step_by(2);
                program.blocks[current].instructions.extend(chosen.map(|&(register, lanes)| read(register, lanes)));
            }
            Statement::If(body) => {
                start_block(program);
                build(body, program, &mut visible.clone());
                let join = start_block(program);
                program.blocks[current].successors.push(join);
            }
            Statement::Loop(body) => {
                let header = start_block(program);
                build(body, program, visible);
                let exit = start_block(program);
                program.blocks[exit - 1].successors.push(header);
            }
        }
    }
}

fn empty_program() -> Program {
    Program { lanes: 16, blocks: vec![Block::default()], registers: Vec::new() }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_program_is_allocated_soundly(statements in prop::collection::vec(statement(), 1..10), name in prop::sample::select(&["hsw", "bdw", "skl"][..])) {
        let (mut program, mut visible) = (empty_program(), Vec::new());
        build(&statements, &mut program, &mut visible);
        program.blocks.last_mut().unwrap().instructions.extend(visible.iter().map(|&(register, lanes)| read(register, lanes)));
        let spill_size = allocate(&mut program, &Platform::named(name).unwrap().features, true).unwrap().unwrap();
        let vectors: u32 = visible.iter().filter(|(_, lanes)| *lanes > 1).map(|(_, lanes)| 4 * lanes).sum();
        prop_assert!(vectors <= GRF_COUNT * GRF + spill_size);
        prop_assert!(program.blocks.iter().flat_map(|block| &block.instructions).all(|instruction| virtual_registers(instruction).count() == 0));
    }
}

/// Checks blocks over two registers, first apart and then in one place.
fn verdicts(blocks: &[(&[Instruction], &[usize])]) -> [bool; 2] {
    let block = |&(code, successors): &(&[Instruction], &[usize])| Block {
        instructions: code.to_vec(),
        branch: None,
        successors: successors.to_vec(),
    };
    let mut program = Program { blocks: blocks.iter().map(block).collect(), ..empty_program() };
    (0..2).for_each(|_| _ = program.new_register(GRF));
    [[GRF, 2 * GRF], [GRF, GRF]].map(|addresses| check::check(&program, &program.nesting(), &addresses).is_ok())
}

#[test]
fn the_checker_lets_values_share_a_register_only_one_after_the_other() {
    let [first, second] = [0, 1].map(|register| [define(register, 8), read(register, 8)]);
    assert_eq!(verdicts(&[(&[first, second].concat(), &[])]), [true, true]);
    assert_eq!(verdicts(&[(&[first[0], second[0], first[1]], &[])]), [true, false]);
    // The lanes of the second arm wait while the first arm runs.
    assert_eq!(verdicts(&[(&first[..1], &[1, 2]), (&second, &[3]), (&first[1..], &[3]), (&[], &[])]), [true, false]);
    // Lanes that have left a loop wait while its start runs again.
    assert_eq!(
        verdicts(&[(&[], &[1]), (&[second[0], second[1], first[0]], &[1, 2]), (&first[1..], &[])]),
        [true, false]
    );
}
