//! The faults that a kernel file says it has, and whether a checking device has reported just those.

use std::collections::BTreeSet;

/// What follows this on a line of source is the title of the report that the line gets.
const MARK: &str = "// FAULT ";

const UNWRITTEN: &str = "read of unwritten local memory";
/// Each kind of fault, with the words by which Cruller and Oclgrind report it.
const KINDS: [(&str, &[&str]); 6] = [
    (
        "out of bounds",
        &["out of bounds", "outside an image", "Invalid read of size", "Invalid write of size", "exceeds static array"],
    ),
    ("read-only", &["write to read-only"]),
    (UNWRITTEN, &[UNWRITTEN, "Uninitialized value", "uninitialized value", "uninitialized address"]),
    ("local race", &["data race on local", "data race at local"]),
    ("global race", &["data race on global", "data race at global"]),
    ("divergent barrier", &["divergent barrier", "Work-group divergence"]),
];

#[derive(Debug, Default)]
pub(super) struct Faults {
    /// The line and the title of each report.
    reports: Vec<(usize, String)>,
    /// What Cruller's reports must contain besides.
    pub phrases: Vec<String>,
}

fn kinds_in(text: &str) -> BTreeSet<&'static str> {
    let found = KINDS.iter().filter(|(_, signs)| signs.iter().any(|sign| text.contains(sign)));
    let mut kinds = BTreeSet::from_iter(found.map(|(kind, _)| *kind));
    // Oclgrind also reports the unset values that other faults lead to.
    if kinds.len() > 1 {
        kinds.remove(UNWRITTEN);
    }
    kinds
}

impl Faults {
    pub fn in_source(source: &str) -> Self {
        let marks = |(number, line): (usize, &str)| {
            Vec::from_iter(line.split(MARK).skip(1).map(|title| (number, title.trim().to_owned())))
        };
        Self { reports: (1..).zip(source.lines()).flat_map(marks).collect(), phrases: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    /// For another implementation's reports.
    pub fn judge_kinds(&self, log: &str) -> Result<(), String> {
        let expected = kinds_in(&String::from_iter(self.reports.iter().map(|(_, title)| format!("{title}\n"))));
        let is_right = kinds_in(log) == expected && log.is_empty() == expected.is_empty();
        if is_right { Ok(()) } else { Err(format!("the faults are {expected:?}, but the reports are:\n{log}")) }
    }

    /// For a program that may have lost its names.
    pub fn judge_lines(&self, log: &str) -> Result<(), String> {
        let read = |heading: &str| {
            let (place, rest) = heading.split_once(": ")?;
            Some((place.split(':').nth(1)?.parse().ok()?, rest.split_once(" in kernel ")?.0.to_owned()))
        };
        let mut found = Vec::from_iter(log.lines().filter(|line| !line.starts_with(' ')).map(read));
        let mut expected = Vec::from_iter(self.reports.iter().cloned().map(Some));
        [&mut found, &mut expected].into_iter().for_each(|reports| reports.sort());
        let differ = || Err(format!("the faults are {:?}, but the reports are:\n{log}", self.reports));
        if found == expected { Ok(()) } else { differ() }
    }

    pub fn judge(&self, log: &str) -> Result<(), String> {
        self.judge_lines(log)?;
        match self.phrases.iter().find(|phrase| !log.contains(phrase.as_str())) {
            Some(phrase) => Err(format!("no report says `{phrase}`:\n{log}")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_must_be_made_once_and_on_its_line() {
        let faults = Faults::in_source("\np[9] = 0; // FAULT write out of bounds\n");
        let report = |line| format!("program.cl:{line}:6: write out of bounds in kernel `test`\n    details\n");
        assert_eq!(faults.judge(&report(2)), Ok(()));
        assert!([String::new(), report(3), report(2) + &report(2)].iter().all(|log| faults.judge(log).is_err()));
        assert_eq!(faults.judge_kinds("Invalid write of size 4"), Ok(()));
        assert!(faults.judge_kinds("Read-write data race at local").is_err());
        assert!(Faults::default().judge_kinds("anything at all").is_err());
    }
}
