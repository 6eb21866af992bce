//! Leaves SSA form: gives each value a virtual register, and turns each operation into the hardware instructions that
//! it takes at one SIMD width.

mod across;
mod arithmetic;
mod edges;
mod flags;
mod messages;
mod rows;
mod view;
mod webs;

use super::isa::message::{Addressing, LOCAL_MEMORY};
use super::isa::{File, GRF, Instruction, Opcode, Operand, Type, arf};
use super::machine::{self, Program};
use super::ssa::{self, Function, Nesting, Operation, Source, Term, Value};
use cruller_core::intel::payload::{self, Payload, Slot};
use cruller_core::intel::{Features, Platform};
use flags::Flags;
use messages::Planned;
pub use messages::{THREAD_HEADER, send};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use view::{Home, Span, View};

/// The bits of `cr0` that keep denormal doubles, floats and halves.
const KEEP_DENORMALS: u32 = 1 << 6 | 1 << 7 | 1 << 10;

/// Returns the program and the payload's registers; its tables are left empty.
pub fn expand(function: &Function, nesting: &Nesting, lanes: u32, platform: &Platform) -> (Program, Payload) {
    let mut expander = Expander {
        function,
        nesting,
        features: &platform.features,
        program: Program { lanes, blocks: Vec::new(), registers: Vec::new() },
        homes: vec![None; function.values.len()],
        flags: Flags::default(),
        settled: FxHashSet::default(),
        out: Vec::new(),
        location: 0,
    };
    let payload = expander.place_payload();
    expander.place_webs();
    expander.set_up_thread();
    (0..function.blocks.len()).for_each(|index| expander.block(index));
    (expander.program, payload)
}

struct Expander<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    features: &'a Features,
    program: Program,
    homes: Vec<Option<Home>>,
    flags: Flags<'a>,
    /// The values that keep a register to themselves, so that one of their lanes can serve as a scalar where it lies.
    settled: FxHashSet<Value>,
    out: Vec<Instruction>,
    location: u32,
}

impl<'a> Expander<'a> {
    fn set_up_thread(&mut self) {
        let mut steps = Vec::new();
        if self.features.float_denormals {
            let control = Operand::scalar(File::Architecture(arf::CONTROL), 0, Type::U32);
            steps.push(Instruction::new(
                Opcode::Or,
                1,
                control,
                &[control, Operand::immediate(KEEP_DENORMALS, Type::U16)],
            ));
        }
        if self.features.sets_local_memory_index && self.accesses(|to| to == Addressing::Surface(LOCAL_MEMORY)) {
            // The upper word of `r0.0` has the index where the lower word of `sr0.1` needs it.
            let state = Operand::strided(File::Architecture(arf::STATE), 4, Type::U16, 1);
            steps.push(Instruction::new(Opcode::Mov, 1, state, &[Operand::scalar(File::General, 2, Type::U16)]));
        }
        for step in steps {
            self.push(Instruction { switches_thread: !self.features.software_scoreboard, ..step.unmasked() });
        }
    }

    /// Lays out the slots that the kernel reads. Each register is a virtual one of its own, to be reused once read.
    fn place_payload(&mut self) -> Payload {
        let mut given: Vec<_> =
            self.function.instructions().filter(|instruction| instruction.operation.is_given()).collect();
        given.sort_by_key(|instruction| match instruction.operation {
            Operation::Payload { value, size, .. } => (!value.is_per_lane(), u8::MAX - size),
            _ => (true, u8::MAX),
        });
        let lane_registers = (2 * self.program.lanes).div_ceil(GRF);
        let local_ids =
            given.iter().filter(|instruction| self.function.values[instruction.results[0].index()].size == 2).count();
        // The hardware needs some per-thread data.
        let mut payload =
            Payload { per_thread_registers: (local_ids as u32 * lane_registers).max(1), ..Payload::default() };
        let (mut next_per_thread, mut next_shared) = (0, payload.per_thread_registers * GRF);
        let mut shared_registers = Vec::new();
        for instruction in given {
            let home = match instruction.operation {
                Operation::Payload { value: value @ payload::Value::LocalId(_), .. } => {
                    payload.slots.push(Slot { offset: next_per_thread, size: 2, value });
                    let register = self.payload_register(next_per_thread, lane_registers * GRF);
                    next_per_thread += lane_registers * GRF;
                    Home::packed(register, 2)
                }
                Operation::Payload { value, size, dword } => {
                    let known = payload.slots.iter().find(|slot| slot.value == value).map(|slot| slot.offset);
                    let offset = known.unwrap_or(next_shared);
                    if known.is_none() {
                        payload.slots.push(Slot { offset, size: size.into(), value });
                        next_shared += u32::from(size).max(4);
                        shared_registers.extend(offset.is_multiple_of(GRF).then(|| self.payload_register(offset, GRF)));
                    }
                    let register = shared_registers[(offset / GRF - payload.per_thread_registers) as usize];
                    Home::scalar(register, offset % GRF + 4 * u32::from(dword))
                }
                Operation::ThreadHeader(dword) => Home::scalar(File::General, 4 * u32::from(dword)),
                _ => continue,
            };
            self.homes[instruction.results[0].index()] = Some(home);
        }
        payload.cross_thread_registers = shared_registers.len() as u32;
        payload
    }

    fn payload_register(&mut self, offset: u32, size: u32) -> File {
        let register = self.program.new_register(size);
        self.program.registers[register as usize].fixed = Some(GRF + offset);
        File::Virtual(register)
    }

    /// Gives homes to the values that share one, and to the scalars that need more room than their size.
    fn place_webs(&mut self) {
        let mut room = BTreeMap::new();
        for instruction in self.function.instructions() {
            let bytes = match instruction.operation {
                // A three-source instruction writes four dwords.
                Operation::Plain(opcode) if opcode.is_ternary() => 16,
                // The result must lie where the first product lies in the accumulator.
                Operation::MultiplyHigh => GRF,
                _ => continue,
            };
            room.extend(
                instruction.results.iter().filter(|&&result| self.is_uniform(result)).map(|&result| (result, bytes)),
            );
        }
        for web in webs::find(self.function, self.nesting).into_iter().chain(room.keys().map(|&value| vec![value])) {
            if self.homes[web[0].index()].is_none() {
                let home = match web.iter().filter_map(|value| room.get(value)).max() {
                    Some(&bytes) => self.new_home(bytes, true),
                    None => self.home(web[0]),
                };
                web.iter().for_each(|value| self.homes[value.index()] = Some(home));
            }
        }
    }

    fn block(&mut self, index: usize) {
        let block = &self.function.blocks[index];
        self.flags.start_block(block);
        let cleared = self.place_cleared(block);
        let mut plans = self.plan_messages(block).into_iter();
        self.enter(index);
        for instruction in &block.instructions {
            self.location = instruction.location;
            instruction.results.iter().filter(|result| cleared.contains(result)).for_each(|&result| self.clear(result));
            match instruction.operation {
                Operation::Fence { local, global } => self.fence(local, global),
                Operation::Barrier => self.barrier(),
                operation if operation.is_message() => plans.next().into_iter().for_each(|planned| match planned {
                    Planned::ByLane(plan) => self.message(instruction, &plan),
                    Planned::Rows(plan) => self.transfer_rows(instruction, &plan),
                }),
                operation if operation.is_given() => {}
                operation if operation.is_pure() => self.compute(instruction),
                _ => self.across_lanes(instruction),
            }
        }
        let branch = self.leave(index);
        if block.successors.is_empty() {
            self.end_thread();
        }
        let instructions = std::mem::take(&mut self.out);
        self.program.blocks.push(machine::Block { instructions, branch, successors: block.successors.clone() });
    }

    fn is_uniform(&self, value: Value) -> bool {
        self.function.values[value.index()].is_uniform
    }

    fn new_home(&mut self, size: u32, is_uniform: bool) -> Home {
        let register = File::Virtual(self.program.new_register(if is_uniform {
            size.max(4)
        } else {
            (size * self.program.lanes).max(GRF)
        }));
        if is_uniform { Home::scalar(register, 0) } else { Home::packed(register, size) }
    }

    fn home(&mut self, value: Value) -> Home {
        let ssa::ValueFacts { size, is_uniform } = self.function.values[value.index()];
        let home = self.homes[value.index()].unwrap_or_else(|| self.new_home(size, is_uniform));
        self.homes[value.index()] = Some(home);
        home
    }

    fn view(&mut self, source: Source) -> View {
        match source.term {
            Term::Constant(bits) => View::immediate(bits, source.ty),
            Term::Value(value) => self
                .home(value)
                .view(source.ty)
                .part(source.ty, source.part)
                .modified(source.is_negated, source.is_absolute),
        }
    }

    /// The lanes that a value is computed in.
    fn span(&self, is_uniform: bool) -> Span {
        if is_uniform { Span::SCALAR } else { Span { first: 0, lanes: self.program.lanes, ignores_mask: false } }
    }

    fn push(&mut self, instruction: Instruction) {
        self.out.push(Instruction { location: self.location, ..instruction });
    }

    /// Emits `template` with these operands, in as many pieces as their regions need.
    fn emit_like(&mut self, template: Instruction, span: Span, destination: View, sources: &[View]) {
        let execution_size = sources.iter().map(|source| source.ty().size()).fold(2, u32::max);
        let widest = sources.iter().fold(destination.widest(), |widest, source| widest.min(source.widest()));
        let is_halved = self.takes_eight_lanes(template.opcode, destination, sources);
        for piece in span.pieces(widest.min(if is_halved { 8 } else { 2 * GRF / execution_size })) {
            let operands =
                std::array::from_fn(|index| sources.get(index).map_or(Operand::NULL, |source| source.read(piece)));
            self.push(Instruction {
                lanes: piece.lanes,
                first_lane: piece.first,
                ignores_mask: piece.ignores_mask,
                destination: destination.written(piece, execution_size),
                sources: operands,
                ..template
            });
        }
    }

    /// Whether Gen7 lacks the 16-lane form of an instruction.
    fn takes_eight_lanes(&self, opcode: Opcode, destination: View, sources: &[View]) -> bool {
        let lane_bytes = |view: &View| view.home.map_or(0, |home| home.lane_bytes);
        let is_null = destination.home == Some(Home::NULL);
        let written_bytes = if is_null { destination.ty().size() } else { lane_bytes(&destination) };
        // The first source alone can be words that become dwords.
        let is_short = |(index, source): (usize, &View)| match (lane_bytes(source), source.ty().size()) {
            (2, 2) => index > 0 || destination.ty().size() < 4,
            (bytes, _) => (1..4).contains(&bytes),
        };
        self.features.matched_regions && written_bytes >= 4 && sources.iter().enumerate().any(is_short)
            || !self.features.wide_ternary && opcode.is_ternary()
            || self.features.releases_flags_early && opcode == Opcode::Cmp && !is_null
    }

    fn emit(&mut self, opcode: Opcode, span: Span, destination: View, sources: &[View]) {
        self.emit_like(template(opcode), span, destination, sources);
    }

    /// A copy of a source in a register of its own.
    fn copied(&mut self, source: View, span: Span) -> View {
        let copy = self.new_home(source.ty().size().max(4), span == Span::SCALAR).view(source.ty());
        self.emit(Opcode::Mov, span, copy, &[source]);
        copy
    }
}

fn template(opcode: Opcode) -> Instruction {
    Instruction::new(opcode, 1, Operand::NULL, &[])
}
