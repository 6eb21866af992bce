//! Quotes the lines of source files.

use std::collections::HashMap;

/// The lines of the files that have been read.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

fn split(place: &str) -> Option<(&str, usize)> {
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

impl Sources {
    /// Whether this is `FILE:LINE`.
    pub fn is_place(text: &str) -> bool {
        split(text).is_some()
    }

    /// The place, and then its text if the file can be read.
    pub fn quote(&mut self, place: &str) -> String {
        let text = split(place).and_then(|(file, line)| {
            // The name may come from a binary, and a device or a pipe would never end.
            let read = || std::fs::metadata(file).ok().filter(|it| it.is_file()).and_then(|_| std::fs::read(file).ok());
            let lines = || String::from_utf8_lossy(&read().unwrap_or_default()).lines().map(String::from).collect();
            self.0.entry(file.into()).or_insert_with(lines).get(line.checked_sub(1)?)
        });
        text.map_or(place.into(), |text| format!("{place}: {}", text.trim())).replace(char::is_control, " ")
    }
}
