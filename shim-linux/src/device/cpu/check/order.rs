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

/// A sub-group's barrier, at which its work-items arrive one right after another.
#[derive(Clone, Copy)]
struct Meeting<'a> {
    site: &'a Site,
    /// The sub-group's first work-item, and a bit for each that has come.
    first: u32,
    present: u64,
}

/// What a work-item does in place of reaching a barrier.
#[derive(Clone, Copy)]
pub enum Absence<'a> {
    Returned,
    WaitsAt(&'a Site),
    /// Only the rest of its sub-group has come.
    LeftSubGroup,
}

/// A barrier that only some work-items reached.
#[derive(Clone, Copy)]
pub struct Divergence<'a> {
    pub site: &'a Site,
    /// One that did, how many did, and how many should have.
    pub item: u32,
    pub count: usize,
    pub expected: usize,
    /// One that did not.
    pub absentee: (u32, Absence<'a>),
}

#[derive(Default)]
pub struct Order<'a> {
    clock: u32,
    items: Vec<Item<'a>>,
    waiting: usize,
    meeting: Option<Meeting<'a>>,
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

    /// Has `item` arrive at a barrier of its sub-group. This may show that an earlier one diverged.
    pub fn meet_sub_group(&mut self, site: &'a Site, item: u32) -> Option<Divergence<'a>> {
        let now = self.tick();
        self.update(item, |own| own.met_sub_group = now);
        let (first, bit) = (item - item % self.sub_group_size, 1 << (item % self.sub_group_size));
        let is_same = |it: Meeting<'_>| std::ptr::eq(it.site, site) && it.first == first && it.present & bit == 0;
        let divergence = if self.meeting.is_some_and(is_same) { None } else { self.end_meeting() };
        self.meeting.get_or_insert(Meeting { site, first, present: 0 }).present |= bit;
        divergence
    }

    /// To be called when anything else happens, after which nobody can join the last sub-group barrier.
    pub fn end_meeting(&mut self) -> Option<Divergence<'a>> {
        let Meeting { site, first, present } = self.meeting.take()?;
        let expected = self.items.len().saturating_sub(first as usize).min(self.sub_group_size as usize);
        let (item, count) = (first + present.trailing_zeros(), present.count_ones() as usize);
        let absentee = (first + present.trailing_ones(), Absence::LeftSubGroup);
        (count < expected && !self.is_lost).then_some(Divergence { site, item, count, expected, absentee })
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
        let (absentee, elsewhere) = barriers().find(|other| !is_there(other))?;
        let absentee = (absentee, elsewhere.map_or(Absence::Returned, Absence::WaitsAt));
        Some(Divergence {
            site,
            item,
            count: barriers().filter(is_there).count(),
            expected: self.items.len(),
            absentee,
        })
    }
}
