//! What a back end says under `cruller explain`.

use std::collections::BTreeMap;

/// The remarks on one kernel.
#[derive(Default)]
pub struct Remarks {
    /// How often each is made, by file and line. Those that have no line come first.
    counts: BTreeMap<(String, u32), Vec<(String, usize)>>,
}

impl Remarks {
    /// `text` must not contain a colon and a space, which end the place.
    pub fn add(&mut self, (file, line): (String, u32), text: String) {
        let remarks = self.counts.entry((file, line)).or_default();
        match remarks.iter_mut().find(|remark| remark.0 == text) {
            Some((_, count)) => *count += 1,
            None => remarks.push((text, 1)),
        }
    }

    pub fn into_lines(self) -> impl Iterator<Item = String> {
        self.counts.into_iter().flat_map(|((file, line), remarks)| {
            let place = if line == 0 { String::new() } else { format!("{file}:{line}: ") };
            let times = |count| if count > 1 { format!(" ({count} times)") } else { String::new() };
            remarks.into_iter().map(move |(text, count)| format!("{place}{text}{}", times(count)))
        })
    }
}
