//! Control flow on Gen7, where lanes part only in `if` and `while`, and those must nest.
//!
//! Blocks keep their order. A jump ahead is an `if` around the blocks that it skips, or a `break` if it leaves a loop.
//! One that would pass the end of the construct around it stops there. Its lanes first note their goal, and where they
//! stop, a test sends on those whose goal is still ahead. `jmpi` serves the uniform jumps that nest with all of that.

use super::{Edge, Guard, Layout, Segment, branch};
use crate::intel::isa::{
    Condition, Detail, File, Flag, GRF, GRF_COUNT, Instruction, Opcode, Operand, Predicate, Region, Type,
};
use crate::intel::machine::Program;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

/// A block has a body, a guarded jump and a last jump.
const BLOCK_PARTS: usize = 3;
/// The goals that one register holds.
const GOALS_IN_REGISTER: u32 = GRF / 2;

/// Where each lane has a word for its goal, which is the number of a block.
pub fn goal_register(lanes: u32) -> u32 {
    GRF_COUNT - lanes.div_ceil(GOALS_IN_REGISTER)
}

struct Loop {
    blocks: RangeInclusive<usize>,
    /// The edge that closes it.
    back: usize,
    /// The edges that leave it from before that one.
    exits: Vec<usize>,
}

/// Which edges move lanes and not the thread.
struct Plan {
    edges: Vec<Edge>,
    /// Outer loops come before those within them.
    loops: Vec<Loop>,
    is_by_lane: Vec<bool>,
}

impl Plan {
    fn new(edges: Vec<Edge>) -> Self {
        let backward = (0..edges.len()).rev().filter(|&index| edges[index].to <= edges[index].from);
        let loops = Vec::from_iter(backward.map(|back| {
            let Edge { from: latch, to: header, .. } = edges[back];
            let exits = (0..back).filter(|&index| edges[index].from >= header && edges[index].to > latch).collect();
            Loop { blocks: header..=latch, back, exits }
        }));
        let mut plan = Self { is_by_lane: edges.iter().map(|edge| !edge.is_uniform).collect(), edges, loops };
        let mut unsettled = Vec::from_iter((0..plan.edges.len()).filter(|&index| plan.is_by_lane[index]));
        while let Some(index) = unsettled.pop() {
            let parking = plan.parking(index);
            let crossing = (0..plan.edges.len()).filter(|&other| cross(&parking, &skipped(&plan.edges[other])));
            for other in crossing.chain(plan.sharing_a_loop(index)) {
                if !std::mem::replace(&mut plan.is_by_lane[other], true) {
                    unsettled.push(other);
                }
            }
        }
        plan
    }

    /// The code that may run while an edge's lanes wait.
    fn parking(&self, index: usize) -> Range<usize> {
        let skipped = skipped(&self.edges[index]);
        let outermost = self.loops.iter().find(|around| around.exits.contains(&index));
        outermost.map_or(skipped.start, |left| BLOCK_PARTS * left.blocks.start())..skipped.end
    }

    /// The edges that must move lanes if this one does, since `jmpi` cannot close or leave a `while`.
    fn sharing_a_loop(&self, index: usize) -> Vec<usize> {
        let mut edges = Vec::new();
        for around in self.loops.iter().filter(|around| around.back == index || around.exits.contains(&index)) {
            edges.extend(around.exits.iter().chain([&around.back]));
            edges.extend(self.last_exit(around));
        }
        edges
    }

    /// The latch's own jump out of a loop, if the lanes of other exits wake in front of it.
    fn last_exit(&self, around: &Loop) -> Option<usize> {
        let follows = self.edges.get(around.back + 1).is_some_and(|edge| edge.from == *around.blocks.end());
        (follows && !around.exits.is_empty()).then_some(around.back + 1)
    }
}

/// The code that an edge jumps over, in parts of blocks.
fn skipped(&Edge { from, to, guard, .. }: &Edge) -> Range<usize> {
    if to <= from { 0..0 } else { BLOCK_PARTS * from + 1 + usize::from(guard.is_none())..BLOCK_PARTS * to }
}

fn cross(first: &Range<usize>, second: &Range<usize>) -> bool {
    let ends_within = |early: &Range<usize>, late: &Range<usize>| {
        early.start < late.start && late.start < early.end && early.end < late.end
    };
    ends_within(first, second) || ends_within(second, first)
}

/// An index into [`Writer::labels`].
type Label = usize;

/// An `if` or a `while` that is still open.
#[derive(Clone, Copy)]
struct Construct {
    /// The block that it ends in front of.
    end: usize,
    /// Its next `else`, `endif` or `while`, to which the thread skips when no lane is left on.
    skip: Label,
    /// Its `endif` or `while`.
    close: Label,
    /// For an `if` with no `else` yet, where its other lanes go on.
    otherwise: Option<Label>,
    is_loop: bool,
}

/// A `jmpi` whose target is still to come.
struct Leap {
    to: usize,
    label: Label,
    /// How the construct around it closes.
    within: Option<Label>,
}

#[derive(Default)]
struct Writer {
    lanes: u32,
    segments: Vec<Segment>,
    /// The segment of each label.
    labels: Vec<usize>,
    open: Vec<Construct>,
    /// For each block, the goals of lanes that stop in front of it on their way.
    stops: BTreeMap<usize, BTreeSet<usize>>,
    leaps: Vec<Leap>,
    /// The last segment that tests the goals.
    last_test: Option<usize>,
    location: u32,
}

pub fn linearize(mut program: Program) -> Vec<Segment> {
    let Layout { kept, edges } = Layout::of(&program);
    let number = |block| kept.partition_point(|&other| other < block);
    let plan = Plan::new(
        edges.into_iter().map(|edge| Edge { from: number(edge.from), to: number(edge.to), ..edge }).collect(),
    );
    let mut writer = Writer { lanes: program.lanes, segments: vec![Vec::new(); 2], ..Writer::default() };
    let (mut starts, mut edges) = (Vec::new(), plan.edges.iter().enumerate().peekable());
    for (block, &index) in kept.iter().enumerate() {
        writer.arrive(block);
        for around in plan.loops.iter().filter(|around| *around.blocks.start() == block) {
            starts.push(writer.open_loop(around, plan.is_by_lane[around.back]));
        }
        std::mem::take(&mut program.blocks[index].instructions).into_iter().for_each(|it| writer.push(it));
        // The lanes that the block's guarded edge has not taken.
        let mut rest = None;
        while let Some((index, &edge)) = edges.next_if(|(_, edge)| edge.from == block) {
            let is_by_lane = plan.is_by_lane[index];
            if let Some(around) = plan.loops.iter().find(|around| around.back == index) {
                if let Some((_, exit)) = edges.next_if(|&(next, _)| is_by_lane && plan.last_exit(around) == Some(next))
                {
                    writer.note_goal(exit.to, block + 1, edge.guard.map(inverted));
                }
                writer.close_loop(starts.pop().expect("a latch has a header"), edge.guard, is_by_lane);
            } else if !is_by_lane {
                writer.leap(edge);
            } else {
                writer.jump_ahead(edge, rest);
                rest = edge.guard.map(inverted);
            }
        }
    }
    writer.finish()
}

fn inverted((flag, predicate): Guard) -> Guard {
    (flag, predicate.inverted())
}

fn guarded(instruction: Instruction, guard: Option<Guard>) -> Instruction {
    guard.map_or(instruction, |(flag, predicate)| instruction.predicated(flag, predicate))
}

impl Writer {
    fn push(&mut self, instruction: Instruction) {
        self.location = instruction.location;
        self.segments.last_mut().into_iter().for_each(|segment| segment.push(instruction));
    }

    fn new_label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn place(&mut self, label: Label) {
        self.labels[label] = self.segments.len();
        self.segments.push(Vec::new());
    }

    fn branch(&mut self, opcode: Opcode, targets: [Label; 2], guard: Option<Guard>) {
        let instruction = match opcode {
            Opcode::Jmpi => branch(opcode, 1, targets, false).unmasked(),
            _ => branch(opcode, self.lanes, targets, false),
        };
        self.push(Instruction { location: self.location, ..guarded(instruction, guard) });
        self.segments.push(Vec::new());
    }

    /// An instruction for each register of goals, which `make` is given as a source.
    fn on_goals(&self, make: impl Fn(u32, Operand) -> Instruction) -> Vec<Instruction> {
        let (start, lanes) = (goal_register(self.lanes) * GRF, self.lanes.min(GOALS_IN_REGISTER));
        let piece = |first_lane| {
            let goals = Operand::strided(File::General, start + 2 * first_lane, Type::U16, 1);
            Instruction { first_lane, location: self.location, ..make(lanes, goals) }
        };
        (0..self.lanes).step_by(lanes as usize).map(piece).collect()
    }

    fn setting_goals(&self, goal: usize, guard: Option<Guard>) -> Vec<Instruction> {
        let goal = Operand::immediate(goal as u32, Type::U16);
        self.on_goals(|lanes, goals| guarded(Instruction::new(Opcode::Mov, lanes, goals, &[goal]), guard))
    }

    /// Has lanes remember their goal, if they will stop short of it.
    fn note_goal(&mut self, goal: usize, stop: usize, guard: Option<Guard>) {
        if stop < goal {
            self.setting_goals(goal, guard).into_iter().for_each(|instruction| self.push(instruction));
            self.stops.entry(stop).or_default().insert(goal);
        }
    }

    /// The lanes whose goal is after a block.
    fn going_past(&mut self, block: usize) -> Guard {
        let test = self.on_goals(|lanes, goals| {
            let goals = Operand { region: Region { vertical: 8, width: 8, horizontal: 1 }, ..goals };
            let sources = [goals, Operand::immediate(block as u32, Type::U16)];
            Instruction::new(Opcode::Cmp, lanes, Operand::NULL.retyped(Type::U16), &sources)
                .testing(Flag(0), Condition::Greater)
        });
        test.into_iter().for_each(|instruction| self.push(instruction));
        self.last_test = Some(self.segments.len() - 1);
        (Flag(0), Predicate::when(true))
    }

    /// The innermost `while`, if a block lies outside it.
    fn loop_left(&self, block: usize) -> Option<Construct> {
        self.open.iter().rfind(|construct| construct.is_loop).copied().filter(|around| around.end <= block)
    }

    /// How far lanes get towards a block, from within these constructs and without leaving a loop.
    fn stop_within(open: &[Construct], goal: usize) -> usize {
        open.last().map_or(goal, |around| around.end.min(goal))
    }

    fn leave_loop(&mut self, around: Construct, guard: Option<Guard>) {
        let skip = self.open.last().unwrap_or(&around).skip;
        self.branch(Opcode::Break, [skip, around.close], guard);
    }

    fn open_if(&mut self, end: usize, leaving: Guard) {
        let [skip, close, otherwise] = [(); 3].map(|()| self.new_label());
        self.branch(Opcode::If, [otherwise, close], Some(inverted(leaving)));
        self.open.push(Construct { end, skip, close, otherwise: Some(otherwise), is_loop: false });
    }

    /// `rest` picks out the lanes of an edge with no guard from those that took the edge before it.
    fn jump_ahead(&mut self, Edge { from, to, guard, .. }: Edge, rest: Option<Guard>) {
        if let Some(around) = self.loop_left(to) {
            let leaving = guard.or(rest);
            self.note_goal(to, around.end, leaving);
            return self.leave_loop(around, leaving);
        }
        let (stop, next) = (Self::stop_within(&self.open, to), from + 1);
        if stop > next {
            self.note_goal(to, stop, guard);
            return self.open_if(stop, guard.expect("lanes come to the next block, so an `if` ends there"));
        }
        let outer = &self.open[..self.open.len() - 1];
        let (last, farther) = (self.open[outer.len()], Self::stop_within(outer, to));
        let takes_all = guard.or(rest).is_none() && !self.stops.contains_key(&next);
        match last.otherwise.filter(|_| takes_all && farther > next) {
            Some(otherwise) => {
                self.note_goal(to, farther, None);
                self.place(last.skip);
                self.branch(Opcode::Else, [last.close; 2], None);
                self.place(otherwise);
                self.open.pop();
                self.open.push(Construct { end: farther, skip: last.close, otherwise: None, ..last });
            }
            None => self.note_goal(to, next, guard.or(rest)),
        }
    }

    fn leap(&mut self, Edge { to, guard, .. }: Edge) {
        let label = self.new_label();
        self.leaps.push(Leap { to, label, within: self.open.last().map(|around| around.close) });
        self.branch(Opcode::Jmpi, [label; 2], guard);
    }

    /// Closes each `if` that ends in front of a block, and sends on the lanes that only stop there.
    fn arrive(&mut self, block: usize) {
        loop {
            let within = self.open.last().map(|around| around.close);
            let landing = Vec::from_iter(self.leaps.extract_if(.., |leap| (leap.to, leap.within) == (block, within)));
            landing.into_iter().for_each(|leap| self.place(leap.label));
            let Some(done) = self.open.pop_if(|around| around.end == block) else { break };
            [done.skip, done.close].into_iter().chain(done.otherwise).for_each(|label| self.place(label));
            let next = self.new_label();
            self.branch(Opcode::Endif, [self.open.last().map_or(next, |around| around.skip); 2], None);
            self.place(next);
        }
        let mut goals = self.stops.remove(&block).unwrap_or_default();
        if let Some(around) = goals.last().and_then(|&farthest| self.loop_left(farthest)) {
            let leaving = self.going_past(around.end - 1);
            self.leave_loop(around, Some(leaving));
            self.stop_at(around.end, goals.split_off(&around.end));
        }
        if let Some(&nearest) = goals.first() {
            let (leaving, stop) = (self.going_past(block), Self::stop_within(&self.open, nearest));
            self.open_if(stop, leaving);
            self.stop_at(stop, goals);
        }
    }

    fn stop_at(&mut self, stop: usize, goals: BTreeSet<usize>) {
        for &goal in goals.range(stop + 1..) {
            self.stops.entry(stop).or_default().insert(goal);
        }
    }

    /// Returns where the loop starts, which is a segment kept empty.
    fn open_loop(&mut self, around: &Loop, is_by_lane: bool) -> Label {
        let [start, close] = [(); 2].map(|()| self.new_label());
        self.place(start);
        self.segments.push(Vec::new());
        let end = around.blocks.end() + 1;
        self.open.extend(is_by_lane.then_some(Construct { end, skip: close, close, otherwise: None, is_loop: true }));
        start
    }

    fn close_loop(&mut self, start: Label, guard: Option<Guard>, is_by_lane: bool) {
        self.forget_goals(self.labels[start]);
        if let Some(done) = self.open.pop_if(|_| is_by_lane) {
            self.place(done.close);
        }
        self.branch(if is_by_lane { Opcode::While } else { Opcode::Jmpi }, [start; 2], guard);
    }

    /// Fills an empty segment, if a test follows it that must not see the goals of an earlier turn or thread.
    fn forget_goals(&mut self, segment: usize) {
        if self.last_test > Some(segment) {
            self.segments[segment] = self.setting_goals(0, None);
        }
    }

    fn finish(mut self) -> Vec<Segment> {
        assert!(self.open.is_empty() && self.leaps.is_empty(), "the jumps do not nest");
        self.forget_goals(0);
        for instruction in self.segments.iter_mut().flatten() {
            if let Detail::Branch { distances, .. } = &mut instruction.detail {
                *distances = distances.map(|label| self.labels[label as usize] as i32);
            }
        }
        self.segments
    }
}
