//! Watches the addresses that messages use: to count cache lines, and to catch a dispatch that reads what an earlier
//! one wrote with no stall between them.

use std::collections::HashSet;
use std::ops::Range;

use crate::Stats;
use crate::report::{Outcome, require};

const CACHE_LINE: u64 = 64;
/// Writes past this many separate ranges go unwatched, to bound the memory used.
const MAX_RANGES: usize = 1 << 18;

/// What the dispatches since the last stall have written. Silicon may not have written it yet.
#[derive(Default)]
pub struct Unflushed {
    ranges: Vec<Range<u64>>,
    /// What earlier dispatches wrote, and the sampler may not see yet. It is sorted.
    unsampled: Vec<Range<u64>>,
    /// Whether the data cache has been flushed since that last grew.
    is_flushed: bool,
}

impl Unflushed {
    pub fn stall(&mut self, flushes_data: bool, watches_sampler: bool) {
        if watches_sampler && !self.ranges.is_empty() {
            self.unsampled.append(&mut self.ranges);
            normalize(&mut self.unsampled);
            self.is_flushed = false;
        }
        self.is_flushed |= flushes_data;
        self.ranges.clear();
    }

    pub fn invalidate_sampler(&mut self) {
        if self.is_flushed {
            self.unsampled.clear();
        }
    }
}

/// Sorts the ranges, and joins those that touch.
fn normalize(ranges: &mut Vec<Range<u64>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins { kept.end.max(next.end) } else { kept.end };
        joins
    });
}

fn overlaps(sorted: &[Range<u64>], address: u64, size: usize) -> bool {
    let next = sorted.get(sorted.partition_point(|range| range.end <= address));
    next.is_some_and(|range| range.start < address.saturating_add(size as u64))
}

/// The traffic of one dispatch.
pub struct Traffic<'a> {
    /// Absent when the check is off.
    unflushed: Option<&'a mut Unflushed>,
    /// How many of its ranges, which are sorted, belong to earlier dispatches.
    earlier: usize,
    /// Addresses in those ranges that this dispatch has since written itself, as it does with private memory.
    rewritten: HashSet<u64>,
    counting: bool,
    message_lines: Vec<u64>,
    dispatch_lines: HashSet<u64>,
}

impl<'a> Traffic<'a> {
    pub fn new(mut unflushed: Option<&'a mut Unflushed>, counting: bool) -> Self {
        let earlier = unflushed.as_mut().map_or(0, |unflushed| {
            normalize(&mut unflushed.ranges);
            unflushed.ranges.len()
        });
        let (rewritten, dispatch_lines) = Default::default();
        Traffic { unflushed, earlier, rewritten, counting, message_lines: Vec::new(), dispatch_lines }
    }

    #[inline]
    pub fn touch(&mut self, address: u64) {
        if self.counting && self.message_lines.last() != Some(&(address / CACHE_LINE)) {
            self.message_lines.push(address / CACHE_LINE);
        }
    }

    fn written_earlier(&self, address: u64, size: usize) -> bool {
        self.unflushed.as_ref().is_some_and(|unflushed| overlaps(&unflushed.ranges[..self.earlier], address, size))
    }

    /// Checks that the sampler would see what is at `address`.
    pub fn check_sampled(&self, address: u64, size: usize) -> Outcome {
        require!(
            !self.unflushed.as_ref().is_some_and(|unflushed| overlaps(&unflushed.unsampled, address, size)),
            Errata,
            "it samples {address:#x}, which an earlier walker wrote, with no flush and then an invalidation between them"
        );
        Ok(())
    }

    #[inline(always)]
    pub fn read(&mut self, address: u64, size: usize) -> Outcome {
        self.touch(address);
        require!(
            self.earlier == 0 || !self.written_earlier(address, size) || self.rewritten.contains(&address),
            Flush,
            "it reads {address:#x}, which an earlier walker wrote, and no PIPE_CONTROL between them stalls"
        );
        Ok(())
    }

    #[inline]
    pub fn write(&mut self, address: u64, size: usize) {
        self.touch(address);
        let written = address..address.saturating_add(size as u64);
        if self.earlier != 0 && self.written_earlier(address, size) {
            self.rewritten.extend(written.clone());
        }
        let Some(unflushed) = &mut self.unflushed else { return };
        let room = unflushed.ranges.len() < MAX_RANGES;
        match unflushed.ranges[self.earlier..].last_mut() {
            Some(last) if last.end == address => last.end = written.end,
            _ if room => unflushed.ranges.push(written),
            _ => {}
        }
    }

    pub fn end_message(&mut self, kind: &'static str, stats: &mut Stats) {
        if self.counting {
            *stats.messages.entry(kind).or_default() += 1;
            self.message_lines.sort_unstable();
            self.message_lines.dedup();
            stats.cache_lines += self.message_lines.len() as u64;
            self.dispatch_lines.extend(self.message_lines.drain(..));
            stats.distinct_cache_lines = self.dispatch_lines.len() as u64;
        }
    }
}
