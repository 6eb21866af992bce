//! Running the work-groups of one launch.

use std::{
    ops::Range,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use cruller_core::{
    abi::{CpuEntry, GroupRun, Launch},
    launch::runs,
};

use super::{
    pool::{self, Need},
    share::Shares,
    workspace::{Scratch, Workspace},
};
use crate::{
    device::{Capabilities, Dispatch},
    error::Result,
    os::{Lock, clock},
    printf,
};

/// The least work in a chunk, in nanoseconds, against the cost of claiming it.
const CHUNK_TIME: u64 = 2_000;
/// A launch that is expected to be short is run in this many steps, to notice if it is not.
const CAUTIOUS_STEPS: u64 = 8;
const PICOSECONDS_PER_NANOSECOND: u64 = 1000;
/// How long a sample of groups must take to tell how long the others will, in nanoseconds.
const SAMPLE_TIME: u64 = 100_000;

/// Groups that have already run are a box at the range's origin, given by its size. This is the empty one.
pub const NO_GROUPS: [u64; 3] = [0; 3];

/// What is left of `run` outside the box `done`.
fn outside(done: [u64; 3], mut run: GroupRun) -> Option<GroupRun> {
    if (0..3).all(|axis| run.first[axis] < done[axis]) {
        let inside = u64::from(run.count).min(done[0] - run.first[0]);
        run.first[0] += inside;
        run.count -= inside as u32;
    }
    (run.count > 0).then_some(run)
}

/// A launch, as all threads that work on it see it.
struct Task<'a> {
    entry: CpuEntry,
    arguments: &'a [u8],
    launch: &'a Launch,
    context: usize,
    local_size: usize,
    arena_size: usize,
    /// The groups to run are those of a range like `launch`, or of a corner of it, that are not `done`.
    corner: Launch,
    done: [u64; 3],
}

impl<'a> Task<'a> {
    /// `launch` and `done` have the kernel's leading dimension first.
    fn new(
        &Dispatch { kernel, arguments, local_memory, context, .. }: &Dispatch<'a>,
        launch: &'a Launch,
        done: [u64; 3],
    ) -> Self {
        Task {
            // SAFETY: the CPU's loader sets `entry` to the address of the kernel's code, and the program is alive.
            entry: unsafe {
                std::mem::transmute::<*const (), CpuEntry>(std::ptr::with_exposed_provenance(kernel.entry as usize))
            },
            arguments,
            launch,
            context,
            local_size: local_memory as usize,
            arena_size: kernel.code.arena_size(launch.enqueued_local_size) as usize,
            corner: *launch,
            done,
        }
    }

    /// Runs `chunks` of groups on this thread, and returns how many groups that was.
    fn run(&self, workspace: &mut Workspace, chunks: impl Iterator<Item = Range<u64>>) -> Result<u64> {
        let mut done = 0;
        let run = |Scratch { local_memory, arena }| {
            let counted = chunks.inspect(|chunk| done += chunk.end - chunk.start);
            for groups in counted.flat_map(|chunk| runs(&self.corner, chunk)).filter_map(|run| outside(self.done, run))
            {
                // SAFETY: these are the arguments and sizes that the kernel's calling convention asks for. Beyond
                // that, a kernel is native code that the application vouches for.
                unsafe { (self.entry)(self.arguments.as_ptr(), self.launch, &groups, local_memory, arena) };
            }
        };
        workspace.enter(self.context, self.local_size, self.arena_size, |scratch| match self.launch.printf_buffer {
            0 => run(scratch),
            _ => printf::while_kernels_print(|| run(scratch)),
        })?;
        Ok(done)
    }

    /// Runs the first of `total` groups on this thread for as long as that stays quick, and returns how many.
    fn run_while_quick(&self, workspace: &mut Workspace, total: u64, granule: u64, start: u64) -> Result<u64> {
        let step = total.div_ceil(CAUTIOUS_STEPS).next_multiple_of(granule);
        let steps = (0..total).step_by(step as usize).map(|first| first..total.min(first + step));
        self.run(workspace, steps.take_while(|step| step.start == 0 || clock::now() - start < pool::WORTH_WAKING))
    }

    /// Runs `total` groups that are expected to be quick, where helpers can still come if one waits for another.
    fn run_unless_stalled(&self, workspace: &mut Workspace, total: u64, start: u64) -> Result<(u64, u64)> {
        let next = &AtomicU64::new(0);
        let take = move || {
            let group = Some(next.fetch_add(1, Relaxed)).filter(|group| *group < total)?;
            if group > 0 && clock::now() - start >= pool::WORTH_WAKING {
                pool::call_workers();
            }
            Some(group..group + 1)
        };
        self.run_with_pool(workspace, Need::CompanyIfStalled, total as usize, |_| std::iter::from_fn(take))
    }

    fn run_shared(
        &self,
        workspace: &mut Workspace,
        need: Need,
        groups: Range<u64>,
        granule: u64,
        threads: usize,
    ) -> Result<(u64, u64)> {
        let threads = threads.min((groups.end - groups.start).div_ceil(granule).try_into().unwrap_or(usize::MAX));
        let shares = Shares::new(groups, granule, threads);
        self.run_with_pool(workspace, need, threads, |seat| shares.chunks(seat))
    }

    /// Runs each seat's `chunks` on its thread. Returns how many groups this thread ran, and when it had finished them.
    fn run_with_pool<Chunks: Iterator<Item = Range<u64>>>(
        &self,
        workspace: &mut Workspace,
        need: Need,
        threads: usize,
        chunks: impl Fn(usize) -> Chunks + Sync,
    ) -> Result<(u64, u64)> {
        let leaders_part = Lock::new(Ok((0, 0)));
        pool::run_for(need, threads, workspace, &|seat, workspace| {
            // A worker that is short of memory leaves its share to the others.
            let result = self.run(workspace, chunks(seat));
            let is_used_up = result.is_ok();
            if seat == 0 {
                *leaders_part.lock() = result.map(|done| (done, clock::now()));
            }
            is_used_up
        });
        leaders_part.lock().clone()
    }
}

/// Runs ever more groups of a kernel that leads with dimension 0 on this thread, until that has taken a while. Returns
/// the box that they make, and the time.
pub fn run_sample(dispatch: &Dispatch<'_>) -> Result<([u64; 3], u64)> {
    let (mut task, all) = (Task::new(dispatch, &dispatch.launch, NO_GROUPS), dispatch.launch.group_count);
    task.corner.group_count = [1; 3];
    Workspace::borrow(|workspace| {
        let mut start = None;
        loop {
            let size = task.corner.group_count;
            // Making room for the kernel is no part of its time.
            workspace
                .enter(task.context, task.local_size, task.arena_size, |_| _ = start.get_or_insert_with(clock::now))?;
            task.run(workspace, std::iter::once(0..size.iter().product()))?;
            let time = start.map_or(0, |start| clock::now() - start);
            let Some(axis) = (0..3).find(|&axis| size[axis] < all[axis]).filter(|_| time < SAMPLE_TIME) else {
                return Ok((size, time));
            };
            task.done = size;
            task.corner.group_count[axis] = all[axis].min(2 * size[axis]);
        }
    })
}

/// Runs the groups of a launch that are not `done`, on up to `threads` threads. If it has no more groups than that, they
/// may wait for each other.
pub fn run_rest(dispatch: &Dispatch<'_>, mut done: [u64; 3], limits: &Capabilities, threads: usize) -> Result<()> {
    let (kernel, leading) = (dispatch.kernel, dispatch.kernel.code.leading_dimension().min(2));
    let launch = &dispatch.launch.led_by(leading);
    done.swap(0, leading);
    let task = Task::new(dispatch, launch, done);
    let total: u64 = launch.group_count.iter().product();
    // The arenas of all threads together are no larger than one allocation.
    let threads_with_arena = || limits.max_allocation.checked_div(task.arena_size as u64).unwrap_or(u64::MAX);
    let threads = if total == 1 { 1 } else { threads.min(threads_with_arena() as usize) };
    if threads <= 1 {
        return Workspace::borrow(|workspace| task.run(workspace, std::iter::once(0..total)).map(drop));
    }

    let group_items: u64 = launch.enqueued_local_size.iter().map(|size| u64::from(*size)).product();
    // Picoseconds for a group, going by the last launch.
    let group_cost = Some(kernel.item_cost.load(Relaxed).saturating_mul(group_items)).filter(|cost| *cost > 0);
    // Groups narrower than the lanes fill a vector together, so chunks keep such sets whole.
    let fused = u64::from(kernel.code.lanes.max(1).div_ceil(launch.enqueued_local_size[0]));
    let fused = if kernel.code.has_barriers && launch.enqueued_local_size[0] > 1 {
        1
    } else {
        fused.min(total.div_ceil(threads as u64))
    };
    let cheap_groups = group_cost.map_or(1, |cost| CHUNK_TIME * PICOSECONDS_PER_NANOSECOND / cost);
    let granule = cheap_groups.min(total / threads as u64 / CAUTIOUS_STEPS).max(1).next_multiple_of(fused);
    let expected = group_cost.map_or(u64::MAX, |cost| cost.saturating_mul(total) / PICOSECONDS_PER_NANOSECOND);

    Workspace::borrow(|workspace| {
        let start = clock::now();
        let may_meet = total <= threads as u64;
        let is_worth_sharing = (may_meet && kernel.code.cpu().may_wait) || pool::is_worth_sharing(expected);
        let (done, end) = match (may_meet, is_worth_sharing) {
            (true, true) => task.run_shared(workspace, Need::Company, 0..total, 1, threads)?,
            (true, false) => task.run_unless_stalled(workspace, total, start)?,
            (false, true) => task.run_shared(workspace, Need::Speed, 0..total, granule, threads)?,
            (false, false) => match task.run_while_quick(workspace, total, fused, start)? {
                alone if alone == total => (total, clock::now()),
                alone => {
                    let (shared, end) = task.run_shared(workspace, Need::Speed, alone..total, granule, threads)?;
                    (alone + shared, end)
                }
            },
        };
        let picoseconds = (end - start).saturating_mul(PICOSECONDS_PER_NANOSECOND);
        if let Some(cost) = picoseconds.checked_div(done.saturating_mul(group_items)) {
            kernel.item_cost.store(cost.max(1), Relaxed);
        }
        Ok(())
    })
}
