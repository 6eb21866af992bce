//! Running a walker's groups. Each runs to its end before the next starts, unless it takes long: it may be waiting for
//! another. Then further groups start beside it, up to what the hardware holds, and they take turns.

use std::collections::VecDeque;

use super::check_watchdog;
use super::walker::Launch;
use crate::Model;
use crate::eu::{Program, Status, TIME_SLICE, Thread, Unit};
use crate::isa::file::{self, REGISTER};
use crate::message::{Barrier, LOCAL_MEMORY_INDEX, Ports};
use crate::report::{Locate, Outcome, require};

const BARRIER_COUNT: u64 = 16;
/// What local memory holds before a group writes it.
const LOCAL_GARBAGE: u8 = 0xa5;

/// What a context has started so far, which decides the hardware threads and the barrier that the next group gets.
#[derive(Default)]
pub struct Started {
    groups: u64,
    threads: u64,
}

impl Started {
    /// Hands threads out from the highest down, so that too small a scratch buffer shows at once.
    fn take_thread(&mut self, is_taken: &mut [bool]) -> usize {
        loop {
            let number = is_taken.len() - 1 - (self.threads % is_taken.len() as u64) as usize;
            self.threads += 1;
            if !std::mem::replace(&mut is_taken[number], true) {
                return number;
            }
        }
    }
}

#[derive(Default)]
struct Group {
    id: [u32; 3],
    threads: Vec<Thread>,
    /// The numbers of their hardware threads.
    numbers: Vec<usize>,
    local: Vec<u8>,
    barrier: Option<Barrier>,
}

impl Group {
    /// Lends its local memory and its barrier to the ports, or takes them back.
    fn trade_with(&mut self, ports: &mut Ports) {
        std::mem::swap(&mut self.local, &mut ports.local);
        std::mem::swap(&mut self.barrier, &mut ports.barrier);
    }
}

impl Launch {
    pub fn run_groups(&self, program: &mut Program, ports: &mut Ports, started: &mut Started) -> Outcome {
        let (descriptor, [xs, ys, zs]) = (&self.descriptor, &self.groups);
        let mut ids = zs.clone().flat_map(|z| ys.clone().flat_map(move |y| xs.clone().map(move |x| [x, y, z])));
        let room = self.model.resident_groups(self.channels.len(), descriptor.local_size, descriptor.has_barrier);
        require!(room > 0, State, "a group has more threads than the GPU");
        let (mut resident, mut spare, mut unit) = (VecDeque::new(), None::<Group>, Unit::default());
        let mut is_taken = vec![false; self.model.threads() as usize];
        loop {
            let new = (resident.len() < room).then(|| ids.next()).flatten().map(|id| {
                ports.stats.groups += 1;
                ports.stats.threads += self.channels.len() as u64;
                self.start_group(Group { id, ..spare.take().unwrap_or_default() }, started, &mut is_taken)
            });
            let Some(mut group) = new.or_else(|| resident.pop_front()) else { return Ok(()) };
            group.trade_with(ports);
            let has_ended = self.take_turn(&mut group.threads, program, &mut unit, ports);
            group.trade_with(ports);
            if has_ended.within(|| format!("group {:?}", group.id))? {
                group.numbers.drain(..).for_each(|number| is_taken[number] = false);
                spare = Some(group);
            } else {
                resident.push_back(group);
            }
        }
    }

    fn start_group(&self, mut group: Group, started: &mut Started, is_taken: &mut [bool]) -> Group {
        let barrier = (started.groups % BARRIER_COUNT) as u32;
        started.groups += 1;
        group.threads.resize_with(self.channels.len(), Thread::new);
        for (index, thread) in group.threads.iter_mut().enumerate() {
            let number = started.take_thread(is_taken);
            group.numbers.push(number);
            self.start_thread(thread, index, group.id, barrier, Slot::new(&self.model, number as u32));
        }
        group.local.clear();
        group.local.resize(self.descriptor.local_size, LOCAL_GARBAGE);
        group.barrier = self.descriptor.has_barrier.then_some(Barrier { id: barrier, arrived: 0 });
        group
    }

    fn start_thread(&self, thread: &mut Thread, index: usize, [x, y, z]: [u32; 3], barrier: u32, slot: Slot) {
        let (descriptor, front_end) = (&self.descriptor, &self.front_end);
        let channels = self.channels[index];
        thread.start(descriptor.kernel as u32, channels);
        let scratch_size = front_end.scratch_size;
        let scratch = front_end.scratch_offset + u64::from(slot.id) * scratch_size;
        thread.scratch.assign(scratch, scratch_size);
        let samplers = descriptor.samplers | front_end.scratch_code;
        let local_index = if self.model.is_haswell() { LOCAL_MEMORY_INDEX << 24 } else { 0 };
        let header =
            [local_index, x, barrier << 24, samplers, descriptor.binding_table, scratch as u32 | slot.id, y, z];
        let registers = &mut thread.registers;
        registers.set_bytes(0, header.map(u32::to_le_bytes).as_flattened());
        let (shared, own) = self.payload.split_at(REGISTER * descriptor.cross_thread);
        let own_size = REGISTER * descriptor.per_thread;
        let own = &own[index * own_size..][..own_size];
        let (first, second) = if self.has_constants { (shared, own) } else { (own, shared) };
        registers.set_bytes(REGISTER, first);
        registers.set_bytes(REGISTER + first.len(), second);
        registers.set_bytes(file::STATE, [slot.position, 0, channels, channels].map(u32::to_le_bytes).as_flattened());
        registers.set_dword(file::CONTROL, descriptor.rounding_mode << 4);
    }

    /// Runs a group until it has ended, which this returns, or a thread has used up its time slice.
    fn take_turn(
        &self,
        threads: &mut [Thread],
        program: &mut Program,
        unit: &mut Unit,
        ports: &mut Ports,
    ) -> Outcome<bool> {
        // A loop with a barrier in it never uses up a slice at one go.
        let end_of_turn = ports.stats.instructions + u64::from(TIME_SLICE) * threads.len() as u64;
        loop {
            let (mut progressed, mut is_interrupted) = (false, false);
            for (index, thread) in threads.iter_mut().enumerate().filter(|(_, thread)| thread.status == Status::Running)
            {
                thread.run(program, unit, ports).within(|| format!("thread {index}"))?;
                (progressed, is_interrupted) = (true, is_interrupted || thread.status == Status::Running);
            }
            if let Some(barrier) = ports.barrier.as_mut().filter(|barrier| barrier.arrived >= threads.len()) {
                barrier.arrived -= threads.len();
                threads.iter_mut().for_each(Thread::notify);
                progressed = true;
            }
            let Some(unfinished) = threads.iter().find(|thread| thread.status != Status::Ended) else {
                return Ok(true);
            };
            let check = || {
                let arrived = ports.barrier.as_ref().map_or(0, |barrier| barrier.arrived);
                require!(progressed, Barrier, "the wait cannot end: {arrived} of {} threads came", threads.len());
                check_watchdog(self.deadline)
            };
            check().within(|| program.describe(unfinished.ip()))?;
            if is_interrupted || ports.stats.instructions >= end_of_turn {
                return Ok(false);
            }
        }
    }
}

/// One of the GPU's hardware threads.
#[derive(Clone, Copy)]
struct Slot {
    /// The fixed-function thread id, which also picks the thread's scratch space.
    id: u32,
    /// Its subslice, EU and thread, as `sr0.0` holds them.
    position: u32,
}

impl Slot {
    fn new(model: &Model, number: u32) -> Self {
        let (global_eu, thread) = (number / model.threads_per_eu, number % model.threads_per_eu);
        let (subslice, eu) = (global_eu / model.eus_per_subslice, global_eu % model.eus_per_subslice);
        match model.generation {
            // Haswell's ids have gaps: they leave room for sixteen EUs of eight threads.
            7 if model.is_haswell() => {
                Slot { id: subslice << 7 | eu << 3 | thread, position: subslice << 12 | eu << 8 | thread }
            }
            ..11 => Slot { id: number, position: subslice << 12 | eu << 8 | thread },
            // From Gen11 on, ids leave room for eight threads an EU, and EUs are numbered in rows of four.
            _ => Slot { id: global_eu * 8 + thread, position: (global_eu / 4 * 8 + global_eu % 4) << 4 | thread },
        }
    }
}
