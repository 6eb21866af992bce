//! Cuts a kernel at its barriers into regions, each a function that one work-item runs from one barrier to the next.
//!
//! A kernel whose work-items wait for each other is also cut at the pauses of its loops (see [`super::pauses`]). The
//! regions after those take turns until no work-item is left in any, and only then does the group pass a barrier.

use super::carried::{self, Slot};
use super::pauses::Stop;
use super::private::Frame;
use crate::Result;
use crate::analysis::{Cfg, Rules, Shape, Shapes, Structure};
use crate::cpu::analyse::contested;
use crate::cpu::input::{self, Input};
use crate::ir::{Block, Builder, Function, Opcode, Type, Value};
use crate::passes;
use crate::passes::copy::copy_blocks;
use crate::primitive::Primitive;
use inkwell::targets::TargetMachine;
use rustc_hash::{FxHashMap, FxHashSet};

/// Code after a join is copied into each region that reaches it, up to these limits. Past them the join is cut too.
const MOST_COPIES: usize = 4;
const MOST_COPIED_INSTRUCTIONS: usize = 150;

pub struct Region {
    pub function: Function,
    pub structure: Structure,
    /// The regions that can follow; one past the last stands for the kernel's end.
    pub successors: Vec<usize>,
}

/// How the loop around the regions learns which comes next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Schedule {
    /// All work-items provably agree, and store the number at [`Input::Schedule`].
    #[default]
    Agreed,
    /// Each work-item keeps its own place, and sets that region's byte at [`Input::Schedule`]. This is right for
    /// barriers under conditions that only look divergent, and kind to kernels in which some work-items return early.
    ByWorkItem,
}

#[derive(Default)]
pub struct Regions {
    pub list: Vec<Region>,
    pub schedule: Schedule,
    /// The type of each [`Input::Shared`].
    pub shared: Vec<Type>,
    /// How many regions, from number 1 on, take turns.
    pub taking_turns: usize,
    /// The kernel's values that outlive a barrier, and whether the group shares each.
    pub carried: Vec<(Value, bool)>,
}

impl Regions {
    /// A kernel that has no barriers.
    pub fn whole(kernel: Function) -> Regions {
        let whole = Region { function: kernel, structure: Structure::new(kernel), successors: vec![1] };
        Regions { list: vec![whole], ..Regions::default() }
    }

    /// Cuts a kernel that is in the form that [`Structure`] needs. The kernel is of no use afterwards.
    pub fn cut(kernel: Function, frame: &mut Frame, usual_lanes: u32, llvm: &TargetMachine) -> Result<Regions> {
        let barriers: Vec<Value> = kernel.instructions().filter(|&call| Stop::at(call).is_some()).collect();
        let has_pauses = barriers.iter().any(|&call| Stop::at(call) == Some(Stop::Pause));
        let mut starts = FxHashSet::default();
        // From the last, as each split leaves what follows in the block that it was in.
        for &barrier in barriers.iter().rev() {
            starts.insert(barrier.block());
            barrier.block().split_off_head(barrier);
        }
        let mut kinds = FxHashMap::from_iter(barriers.iter().filter_map(|&call| Some((call.block(), Stop::at(call)?))));
        let structure = Structure::new(kernel);
        let group = Shapes::new(&structure, &Rules::certain(&input::across_group));
        let convergent = group.convergent_blocks(&structure);
        let contested = contested::loads(&structure.cfg, &starts, &group, &convergent);
        let [group, lanes] = [input::across_group, input::across_lanes].map(|seed| {
            let seed = |value| if contested.contains(&value) { Some(Shape::Varying) } else { seed(value) };
            Shapes::new(&structure, &Rules::certain(&seed))
        });
        let guesses = Shapes::new(&structure, &Rules { lanes: usual_lanes, ..Rules::certain(&input::across_lanes) });
        let is_agreed = !has_pauses && starts.iter().all(|&start| convergent[structure.cfg.number(start)]);
        barriers.into_iter().for_each(Value::erase);
        cut_costly_joins(&structure.cfg, &convergent, &mut starts);
        kinds.insert(kernel.entry(), Stop::Start);
        // A lock may be held where a join is cut.
        let kind_of =
            |start: &Block| kinds.get(start).copied().unwrap_or(if has_pauses { Stop::Pause } else { Stop::Barrier });

        let cfg = Cfg::new(kernel);
        carried::recompute_cheap_values(&cfg, &starts, &group);
        let builder = Builder::new(kernel.module());
        let (mut shared, mut carried) = (Vec::new(), Vec::new());
        let mut slots = FxHashMap::default();
        let mut live: FxHashMap<Block, Vec<Value>> = FxHashMap::default();
        for (value, crossed) in carried::find(&cfg, &starts) {
            // Work-items that pause may be in different passes of one loop.
            let slot = if group.of(value).is_uniform() && !has_pauses {
                shared.push(value.ty());
                Slot::Shared(shared.len() as u32 - 1)
            } else {
                let shape = if is_agreed { lanes.of(value) } else { Shape::Varying };
                Slot::private(&builder, value.ty(), shape, guesses.usual_stride(value), frame)
            };
            carried.push((value, matches!(slot, Slot::Shared(_))));
            slots.insert(value, slot);
            crossed.into_iter().for_each(|start| live.entry(start).or_default().push(value));
        }
        let place = (!is_agreed).then(|| Slot::private(&builder, builder.context.int(32), Shape::Varying, None, frame));
        let mut entries: Vec<Block> =
            cfg.blocks.iter().copied().filter(|block| *block == kernel.entry() || starts.contains(block)).collect();
        entries.sort_by_key(kind_of);
        let numbers = entries.iter().copied().zip(0..).collect();
        let cutter = Cutter { builder, numbers, slots, live, place };
        Ok(Regions {
            list: entries.iter().map(|entry| cutter.extract(*entry, kind_of(entry), llvm)).collect::<Result<_>>()?,
            schedule: if is_agreed { Schedule::Agreed } else { Schedule::ByWorkItem },
            shared,
            carried,
            taking_turns: entries.iter().filter(|entry| matches!(kind_of(entry), Stop::Pause | Stop::Meeting)).count(),
        })
    }
}

/// Starts a region at each join that would otherwise be copied too often, so that code size stays linear.
fn cut_costly_joins(cfg: &Cfg, convergent: &[bool], starts: &mut FxHashSet<Block>) {
    let loops_with_barriers: FxHashSet<usize> =
        starts.iter().flat_map(|&start| cfg.loops.around(cfg.number(start))).collect();
    // For each block, the last block at which the set of regions that reach it changed; for that block, their number.
    let (mut origin, mut copies) = (vec![0; cfg.blocks.len()], vec![1; cfg.blocks.len()]);
    for (number, &block) in cfg.blocks.iter().enumerate().skip(1) {
        let earlier = cfg.graph.predecessors[number].iter().filter(|&&source| source < number);
        let sources: FxHashSet<usize> = earlier.map(|&source| origin[source]).collect();
        let repeats = usize::from(loops_with_barriers.contains(&number));
        if starts.contains(&block) {
            origin[number] = number;
        } else if sources.len() + repeats == 1 {
            origin[number] = sources.into_iter().next().unwrap_or(0);
        } else {
            origin[number] = number;
            copies[number] = sources.iter().fold(repeats, |sum, &source| sum.saturating_add(copies[source]));
            if convergent[number] && (copies[number] > MOST_COPIES || is_long(block, starts)) {
                copies[number] = 1;
                block.split_off_head(block.first_after_phis());
                starts.insert(block);
            }
        }
    }
}

fn is_long(start: Block, barriers: &FxHashSet<Block>) -> bool {
    let blocks = Cfg::order_from(start, |block| !barriers.contains(&block));
    blocks.into_iter().flat_map(Block::instructions).nth(MOST_COPIED_INSTRUCTIONS).is_some()
}

struct Cutter {
    builder: Builder,
    /// The number of the region that starts at a block.
    numbers: FxHashMap<Block, usize>,
    slots: FxHashMap<Value, Slot>,
    /// The carried values that are live at a region's start.
    live: FxHashMap<Block, Vec<Value>>,
    /// Under [`Schedule::ByWorkItem`], where a work-item keeps the number of its next region.
    place: Option<Slot>,
}

impl Cutter {
    /// Copies a region into a function of its own. A carried value becomes a variable there, for LLVM to promote.
    fn extract(&self, start: Block, kind: Stop, llvm: &TargetMachine) -> Result<Region> {
        let builder = &self.builder;
        let function = builder.module.add_function("region", builder.context.void().function(&[]));
        let prologue = function.append_block();
        let blocks = Cfg::order_from(start, |block| !self.numbers.contains_key(&block));
        let copies = copy_blocks(&blocks, function, |value| self.slots.contains_key(&value));

        builder.move_to_end(prologue);
        let mut variables: FxHashMap<Value, Value> = FxHashMap::default();
        for value in blocks.iter().flat_map(|block| block.instructions()).flat_map(|user| user.operands().chain([user]))
        {
            if self.slots.contains_key(&value) {
                variables.entry(value).or_insert_with(|| builder.alloca(value.ty()));
            }
        }
        for value in self.live_at(start).filter(|value| variables.contains_key(value)) {
            builder.store(self.slots[&value].restore(builder, value.ty()), variables[&value], 1);
        }
        self.enter(self.numbers[&start], kind, copies.blocks[&start]);

        let originals = || blocks.iter().flat_map(|block| block.instructions());
        for original in originals().filter(|original| variables.contains_key(original)) {
            let copy = copies.values[&original];
            builder.move_before(if copy.is_phi() {
                copy.block().first_after_phis()
            } else {
                copy.next().unwrap_or(copy)
            });
            builder.store(copy, variables[&original], 1);
        }
        for copy in originals().map(|original| copies.values[&original]) {
            for (index, value) in (0..).zip(copy.operands()).filter(|(_, value)| variables.contains_key(value)) {
                builder.move_before(if copy.is_phi() { copy.block_of_use(index).terminator() } else { copy });
                copy.set_operand(index, builder.load(value.ty(), variables[&value], 1));
            }
        }

        let mut successors = Vec::new();
        for block in &blocks {
            // A region's start has one predecessor, which goes nowhere else.
            let target = block.successors().next().filter(|target| self.numbers.contains_key(target));
            if target.is_none() && !block.terminator().is(Opcode::LLVMRet) {
                continue;
            }
            copies.blocks[block].terminator().erase();
            builder.move_to_end(copies.blocks[block]);
            for value in
                target.iter().flat_map(|&target| self.live_at(target)).filter(|value| copies.values.contains_key(value))
            {
                self.slots[&value].save(builder, builder.load(value.ty(), variables[&value], 1));
            }
            let next = target.map_or(self.numbers.len(), |target| self.numbers[&target]);
            self.leave_for(next);
            successors.extend((!successors.contains(&next)).then_some(next));
        }
        passes::run_on(function, "sroa,early-cse,adce,simplifycfg", Some(llvm))?;
        passes::structure(function, Some(llvm))?;
        Ok(Region { function, structure: Structure::new(function), successors })
    }

    fn live_at(&self, start: Block) -> impl Iterator<Item = Value> {
        self.live.get(&start).into_iter().flatten().copied()
    }

    fn enter(&self, number: usize, kind: Stop, body: Block) {
        let (builder, int) = (&self.builder, self.builder.context.int(32));
        let Some(place) = self.place.as_ref().filter(|_| kind != Stop::Start) else {
            builder.jump(body);
            return;
        };
        let (place, own, elsewhere) = (place.restore(builder, int), int.const_int(number as i64), builder.new_block());
        input::mark_place(place);
        let mut may_run = builder.equal(place, own);
        if kind == Stop::Meeting {
            let is_behind = builder.resize(builder.below(place, own), int, false);
            let must_wait = builder.is_nonzero(Primitive::Ballot.call(builder, &[is_behind], int));
            builder.when(builder.and(may_run, must_wait), || self.ask_for(number));
            may_run = builder.and(may_run, builder.not(must_wait));
        }
        builder.branch(may_run, body, elsewhere);
        builder.move_to_end(elsewhere);
        builder.ret(None);
    }

    /// Under [`Schedule::ByWorkItem`], notes that some work-item waits for a region.
    fn ask_for(&self, region: usize) {
        let builder = &self.builder;
        let flag = builder.offset_by(Input::Schedule.read_address(builder), region as i64);
        builder.store(builder.context.int(8).const_int(1), flag, 1);
    }

    fn leave_for(&self, next: usize) {
        let builder = &self.builder;
        let number = builder.context.i32(next as i64);
        if let Some(place) = &self.place {
            place.save(builder, number);
            self.ask_for(next);
        } else {
            builder.store(number, Input::Schedule.read_address(builder), 4);
        }
        builder.ret(None);
    }
}

impl Region {
    /// Whether the region only updates what the group shares, so that one work-item can run it for all.
    pub fn is_shared_work(&self) -> bool {
        let is_shared_store = |store: Value| {
            store.is(Opcode::LLVMStore)
                && matches!(Input::of(store.operand(1)), Some(Input::SharedAddress(_) | Input::Schedule))
        };
        self.function.instructions().all(|instruction| match input::across_group(instruction) {
            Some(shape) => shape.is_uniform(),
            None => {
                let is_read = instruction.is(Opcode::LLVMLoad) && instruction.is_plain_access();
                is_read
                    || input::is_pure(instruction)
                    || instruction.is_phi()
                    || instruction.is_terminator()
                    || is_shared_store(instruction)
            }
        })
    }
}
