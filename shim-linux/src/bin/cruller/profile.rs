//! `cruller profile`: sums up the events of an application's trace.

use std::{
    collections::HashMap,
    fmt::Write,
    io::{BufRead, BufReader},
    time::Instant,
};

use clap::Args;
use serde_json::Value;

use crate::{
    exec::Exec,
    failure::{InFile, Result},
};

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    application: Exec,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    microseconds: f64,
}

/// By category, and for kernels by name.
#[derive(Default)]
struct Sums {
    kernels: HashMap<String, Sum>,
    others: HashMap<String, Sum>,
}

/// The categories that get a row after the kernels, and whether they do even if they have no events.
const OTHER_ROWS: [(&str, &str, bool); 3] =
    [("build", "builds", true), ("transfer", "transfers", true), ("command buffer", "command buffers", false)];

impl Profile {
    pub fn run(self) -> Result<u8> {
        let trace = tempfile::NamedTempFile::with_prefix("cruller-profile-").in_file(&std::env::temp_dir())?;
        let start = Instant::now();
        let status = self.application.run_with(&[("CRULLER_PROFILE_TRACE", trace.path().as_os_str())])?;
        let (seconds, mut sums) = (start.elapsed().as_secs_f64(), Sums::default());
        // Each event has a line of its own, so a long trace need not be in memory.
        for line in BufReader::new(trace.as_file()).lines() {
            if let Ok(event) = serde_json::from_str(line.in_file(trace.path())?.trim_end_matches(',')) {
                sums.add(&event);
            }
        }
        eprint!("\n{}The application ran for {seconds:.3} s.\n", sums.table());
        Ok(status)
    }
}

impl Sums {
    fn add(&mut self, event: &Value) {
        let (table, name) = match (event["cat"].as_str(), event["name"].as_str()) {
            (Some("kernel"), Some(name)) => (&mut self.kernels, name),
            (Some(category), _) => (&mut self.others, category),
            _ => return,
        };
        let sum = table.entry(name.escape_debug().to_string()).or_default();
        sum.count += 1;
        sum.microseconds += event["dur"].as_f64().unwrap_or(0.0);
    }

    fn table(&self) -> String {
        let mut rows = Vec::from_iter(self.kernels.iter().map(|(name, sum)| (name.as_str(), *sum)));
        rows.sort_by(|one, other| other.1.microseconds.total_cmp(&one.1.microseconds).then(one.0.cmp(other.0)));
        let other = |(category, title, is_shown): (&str, &'static str, bool)| {
            self.others.get(category).copied().or(is_shown.then(Sum::default)).map(|sum| (title, sum))
        };
        rows.extend(OTHER_ROWS.into_iter().filter_map(other));
        let total = rows.iter().map(|row| row.1.microseconds).sum::<f64>().max(f64::MIN_POSITIVE);
        let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
        let mut text =
            format!("{:width$}  {:>8}  {:>10}  {:>10}  {:>6}\n", "kernel", "launches", "total ms", "each ms", "share");
        for (index, (name, Sum { count, microseconds })) in rows.into_iter().enumerate() {
            let (all, share) = (microseconds / 1e3, 100.0 * microseconds / total);
            let (each, gap) = (all / count.max(1) as f64, if index == self.kernels.len() { "\n" } else { "" });
            _ = writeln!(text, "{gap}{name:width$}  {count:8}  {all:10.3}  {each:10.3}  {share:5.1}%");
        }
        text
    }
}
