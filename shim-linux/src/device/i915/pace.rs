//! How long a kernel takes, so that launches can be cut into parts and batches stay short.
//!
//! Gen7 and Gen8 cannot preempt a batch, so a long one freezes the desktop and is then reset. On every generation, the
//! kernel driver cancels a batch that has not ended 20 s after it was submitted.

use std::time::Duration;

use crate::os::Lock;

/// What a batch should take.
pub const BATCH_TIME: Duration = Duration::from_millis(32);
/// The least that a launch counts as, which bounds the harm when launches are much longer than they were.
const LEAST_TIME: Duration = Duration::from_micros(400);
/// How many times larger a part may be than any that has been measured. The first groups may be the easy ones.
const MOST_GROWTH: u64 = 16;

/// Some work-items of one launch.
#[derive(Clone, Copy)]
pub struct Load {
    pub items: u64,
    /// The work-items that the GPU runs at once. Fewer take no less time.
    pub resident_items: u64,
    /// A hash of the arguments that are passed by value, since they may count the turns of a loop.
    pub arguments: u64,
}

#[derive(Clone, Copy)]
struct Measurement {
    load: Load,
    time: Duration,
    most_items: u64,
    /// Whether the arguments have changed without making the kernel much slower.
    is_steady: bool,
}

impl Measurement {
    fn time_for(&self, items: u64) -> Duration {
        let items = items.max(self.load.items.min(self.load.resident_items));
        let seconds = self.time.as_secs_f64() * items as f64 / self.load.items as f64;
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX).max(LEAST_TIME)
    }
}

/// What is known of one kernel, on any queue.
#[derive(Default)]
pub struct Pace(Lock<Option<Measurement>>);

/// The most work-items for the next part, and the time that they count as.
pub struct Estimate {
    pub most_items: u64,
    known: Option<Measurement>,
}

impl Estimate {
    /// A part that is a guess counts as a whole batch, so that its result comes in before much more is submitted.
    pub fn time_for(&self, items: u64) -> Duration {
        self.known.map_or(BATCH_TIME, |known| known.time_for(items))
    }
}

impl Pace {
    /// For the next part of a launch that has `remaining` left. Groups that could run at once are never parted, so
    /// they may wait for each other.
    pub fn estimate(&self, remaining: Load) -> Estimate {
        let least = 2 * remaining.resident_items;
        let applies = |known: &Measurement| known.is_steady || known.load.arguments == remaining.arguments;
        let Some(known) = self.0.lock().filter(applies) else { return Estimate { most_items: least, known: None } };
        let in_one_batch = (known.load.items as f64 * BATCH_TIME.div_duration_f64(known.time)) as u64;
        let trusted = known.most_items.max(least).saturating_mul(MOST_GROWTH);
        let is_guess = trusted < in_one_batch.min(remaining.items);
        Estimate { most_items: in_one_batch.min(trusted).max(least), known: (!is_guess).then_some(known) }
    }

    pub fn note(&self, load: Load, time: Duration) {
        let mut known = self.0.lock();
        let mut new =
            Measurement { load, time: time.max(Duration::from_nanos(1)), most_items: load.items, is_steady: false };
        if let Some(old) = known.filter(|old| time / 2 <= old.time_for(load.items)) {
            new.most_items = old.most_items.max(load.items);
            new.is_steady = old.is_steady || old.load.arguments != load.arguments;
            // A short part is mostly overhead, and says little about longer ones.
            if load.items < old.load.items && old.time_for(load.items) == LEAST_TIME {
                (new.load.items, new.time) = (old.load.items, old.time);
            }
        }
        *known = Some(new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(items: u64, arguments: u64) -> Load {
        Load { items, resident_items: 100, arguments }
    }

    /// The size and the time of the next part of a huge launch.
    fn next(pace: &Pace, arguments: u64) -> (u64, u128) {
        let estimate = pace.estimate(load(1 << 40, arguments));
        (estimate.most_items, estimate.time_for(estimate.most_items).as_millis())
    }

    #[test]
    fn parts_grow_until_they_fill_a_batch_and_never_part_resident_groups() {
        let pace = Pace::default();
        let parts = [(); 4].map(|()| {
            let (items, time) = next(&pace, 0);
            pace.note(load(items, 0), Duration::from_nanos(items * 15625 / 16));
            (items.next_multiple_of(8), time >= 31)
        });
        assert_eq!(parts, [200, 3200, 32768, 32768].map(|items| (items, true)));
        pace.note(load(100, 0), Duration::from_secs(1));
        assert_eq!(next(&pace, 0), (200, 2000));
    }

    #[test]
    fn new_arguments_are_tried_with_care_until_they_have_proved_harmless() {
        let pace = Pace::default();
        pace.note(load(8000, 1), BATCH_TIME);
        assert_eq!([next(&pace, 1).0, next(&pace, 2).0], [8000, 200]);
        pace.note(load(8000, 2), BATCH_TIME);
        assert_eq!(next(&pace, 3).0, 8000);
        pace.note(load(8000, 3), 4 * BATCH_TIME);
        assert_eq!([next(&pace, 3).0, next(&pace, 4).0], [2000, 200]);
    }
}
