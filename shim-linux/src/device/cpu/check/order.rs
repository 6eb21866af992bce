//! Which accesses of a work-group are ordered by its barriers and atomics.
//!
//! One thread runs the group, so one clock serves. It ticks at each barrier and at each atomic that may hand over data.

use cruller_core::check::Site;

const CLK_LOCAL_MEM_FENCE: u64 = 1;
const CLK_GLOBAL_MEM_FENCE: u64 = 2;

/// The work-item of an asynchronous copy.
pub const WHOLE_GROUP: u32 = u32::MAX;

/// An access that has been made.
#[derive(Clone, Copy)]
pub struct Mark<'a> {
    pub site: &'a Site,
    pub item: u32,
    pub time: u32,
}

#[derive(Clone, Copy, Default)]
struct Item<'a> {
    /// The barrier at which it waits.
    barrier: Option<&'a Site>,
    /// The times of its last atomic write, its last atomic that acquires, and its last sub-group barrier.
    released: u32,
    acquired: u32,
    met_sub_group: u32,
}

/// A barrier that only some work-items reached.
pub struct Divergence<'a> {
    pub site: &'a Site,
    /// One that did, and how many.
    pub item: u32,
    pub count: usize,
    /// One that did not, and the barrier at which it waits if it has not returned.
    pub absentee: (u32, Option<&'a Site>),
}

#[derive(Default)]
pub struct Order<'a> {
    clock: u32,
    items: Vec<Item<'a>>,
    waiting: usize,
    sub_group_size: u32,
    /// The times of the last barriers that fenced global and local memory.
    fenced: [u32; 2],
    /// Set once the group has diverged, or the clock has run out. Nothing about its order is then known.
    pub is_lost: bool,
}

impl<'a> Order<'a> {
    pub fn restart(&mut self, items: usize, sub_group_size: u32) {
        self.items.clear();
        self.items.resize(items, Item::default());
        *self =
            Self { items: std::mem::take(&mut self.items), sub_group_size: sub_group_size.max(1), ..Self::default() };
    }

    pub fn can_race(&self) -> bool {
        self.items.len() > 1 && !self.is_lost
    }

    fn tick(&mut self) -> u32 {
        self.clock = self.clock.saturating_add(1);
        self.is_lost |= self.clock == u32::MAX;
        self.clock
    }

    fn item(&self, item: u32) -> Item<'a> {
        self.items.get(item as usize).copied().unwrap_or_default()
    }

    fn update(&mut self, item: u32, change: impl FnOnce(&mut Item<'a>)) {
        self.items.get_mut(item as usize).map(change);
    }

    /// Notes an access that is made now.
    pub fn mark(&mut self, site: &'a Site, item: u32) -> Mark<'a> {
        let mark = Mark { site, item: if site.is(Site::BY_GROUP) { WHOLE_GROUP } else { item }, time: self.clock };
        if site.is(Site::ATOMIC) {
            let now = self.tick();
            self.update(item, |own| {
                own.released = if site.is(Site::WRITES) { now } else { own.released };
                own.acquired = if site.is(Site::ACQUIRES) { now } else { own.acquired };
            });
        }
        mark
    }

    /// Whether an `earlier` access comes before all that `item` does from now on, however the group is run. Any atomic
    /// write counts as seen by any later atomic that acquires, which may hide a race but never invents one.
    pub fn precedes(&self, earlier: Mark<'_>, item: u32, is_local: bool) -> bool {
        earlier.item == item || earlier.time < self.fenced[usize::from(is_local)] || {
            let (own, other) = (self.item(item), self.item(earlier.item));
            let is_of_sub_group = earlier.item / self.sub_group_size == item / self.sub_group_size;
            (is_of_sub_group && earlier.time < own.met_sub_group) || earlier.time < own.acquired.min(other.released)
        }
    }

    pub fn meet_sub_group(&mut self, item: u32) {
        let now = self.tick();
        self.update(item, |own| own.met_sub_group = now);
    }

    /// Has `item` wait at a barrier.
    pub fn arrive(&mut self, site: &'a Site, item: u32, flags: u64) -> Option<Divergence<'a>> {
        self.update(item, |own| own.barrier = Some(site));
        self.waiting += 1;
        if self.waiting < self.items.len() {
            return None;
        }
        let now = self.tick();
        for (time, flag) in self.fenced.iter_mut().zip([CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE]) {
            *time = if flags & flag != 0 { now } else { *time };
        }
        self.release()
    }

    /// To be called whenever `item` does anything. If it was waiting, it has gone on without some others.
    pub fn notice(&mut self, item: u32) -> Option<Divergence<'a>> {
        if self.waiting > 0 && self.item(item).barrier.is_some() { self.release() } else { None }
    }

    /// Ends all waiting.
    pub fn release(&mut self) -> Option<Divergence<'a>> {
        if std::mem::take(&mut self.waiting) == 0 {
            return None;
        }
        let divergence = self.divergence().filter(|_| !self.is_lost);
        self.is_lost |= divergence.is_some();
        self.items.iter_mut().for_each(|item| item.barrier = None);
        divergence
    }

    fn divergence(&self) -> Option<Divergence<'a>> {
        let barriers = || (0..).zip(self.items.iter().map(|item| item.barrier));
        let (item, site) = barriers().find_map(|(item, barrier)| Some((item, barrier?)))?;
        let is_there = |(_, barrier): &(u32, Option<&Site>)| barrier.is_some_and(|other| std::ptr::eq(other, site));
        let absentee = barriers().find(|other| !is_there(other))?;
        Some(Divergence { site, item, count: barriers().filter(is_there).count(), absentee })
    }
}
