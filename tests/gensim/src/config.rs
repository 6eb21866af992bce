//! The simulator's settings, and how the `gensim` command hands them to the processes that it runs.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Check, Model};

/// The settings of a [`Device`](crate::Device) or a [`Machine`](crate::Machine).
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub model: Model,
    /// Checks that are turned off.
    pub allowed: Vec<Check>,
    pub faults: Vec<Fault>,
    /// Complete batches late, on another thread.
    pub asynchronous: bool,
    /// Ban a context whose batches hang, as Linux does.
    pub bans: bool,
    /// Decode batches on standard error.
    pub trace: bool,
    /// Also print every instruction as it executes.
    pub trace_instructions: bool,
    /// Count messages and cache lines in [`Stats`](crate::Stats), which costs some speed.
    pub count_traffic: bool,
    /// A file that gains one line of JSON for each dispatch.
    pub stats_file: Option<PathBuf>,
    /// A file that gains the text of each violation.
    pub violations_file: Option<PathBuf>,
    /// How long one batch may run before it counts as hung.
    pub watchdog: Duration,
    /// What each instruction adds to its context's clock, which then no longer follows the host's.
    pub instruction_time: Option<Duration>,
}

impl Config {
    /// Every check on but [`Check::Errata`], no faults, and batches that complete inside the call that submits them.
    pub fn new(model: Model) -> Self {
        Config {
            model,
            allowed: vec![Check::Errata],
            faults: Vec::new(),
            asynchronous: false,
            bans: true,
            trace: false,
            trace_instructions: false,
            count_traffic: false,
            stats_file: None,
            violations_file: None,
            watchdog: Duration::from_secs(600),
            instruction_time: None,
        }
    }

    pub(crate) fn enforces(&self, check: Check) -> bool {
        !self.allowed.contains(&check)
    }
}

/// What the `gensim` command tells its preload library, through one environment variable.
#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub config: Config,
    /// The folder that stands in for `/dev/dri`.
    pub nodes: PathBuf,
}

impl Session {
    pub const VARIABLE: &str = "GENSIM_SESSION";
    /// The name of the render node in [`Session::nodes`].
    pub const NODE: &str = "renderD128";

    pub fn encode(&self) -> String {
        let config = &self.config;
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        json!({
            "nodes": text(&self.nodes),
            "device": config.model.name,
            "allowed": config.allowed.iter().map(|check| check.name()).collect::<Vec<_>>(),
            "faults": config.faults.iter().map(Fault::to_string).collect::<Vec<_>>(),
            "async": config.asynchronous,
            "bans": config.bans,
            "trace": config.trace,
            "trace_instructions": config.trace_instructions,
            "count_traffic": config.count_traffic,
            "stats": config.stats_file.as_ref().map(text),
            "violations": config.violations_file.as_ref().map(text),
            "watchdog": config.watchdog.as_secs(),
            "instruction_time": config.instruction_time.map(|time| time.as_nanos() as u64),
        })
        .to_string()
    }

    pub fn decode(text: &str) -> Option<Self> {
        fn list<T: FromStr>(names: &Value) -> Option<Vec<T>> {
            names.as_array()?.iter().map(|name| name.as_str()?.parse().ok()).collect()
        }
        let fields: Value = serde_json::from_str(text).ok()?;
        let path = |key: &str| fields[key].as_str().map(PathBuf::from);
        let config = Config {
            model: fields["device"].as_str()?.parse().ok()?,
            allowed: list(&fields["allowed"])?,
            faults: list(&fields["faults"])?,
            asynchronous: fields["async"].as_bool()?,
            bans: fields["bans"].as_bool()?,
            trace: fields["trace"].as_bool()?,
            trace_instructions: fields["trace_instructions"].as_bool()?,
            count_traffic: fields["count_traffic"].as_bool()?,
            stats_file: path("stats"),
            violations_file: path("violations"),
            watchdog: Duration::from_secs(fields["watchdog"].as_u64()?),
            instruction_time: fields["instruction_time"].as_u64().map(Duration::from_nanos),
        };
        Some(Session { config, nodes: path("nodes")? })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Hang,
    NoMemory,
    NoMemoryToSubmit,
    Interrupt,
    Lost,
}

const FAULT_NAMES: [(&str, FaultKind); 5] = [
    ("hang", FaultKind::Hang),
    ("enomem", FaultKind::NoMemory),
    ("enomem-submit", FaultKind::NoMemoryToSubmit),
    ("eintr", FaultKind::Interrupt),
    ("lost", FaultKind::Lost),
];

/// A failure to inject, parsed from `KIND` (at every chance), `KIND:N` (at the Nth) or `KIND:N+` (from the Nth on).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    kind: FaultKind,
    first: u64,
    repeats: bool,
}

impl Fault {
    /// Whether this fault strikes at the `chance`th opportunity for its kind, counted from one.
    pub(crate) fn strikes(&self, kind: FaultKind, chance: u64) -> bool {
        self.kind == kind && (chance == self.first || self.repeats && chance > self.first)
    }
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, when) = text.split_once(':').unwrap_or((text, "1+"));
        let kind = choose("fault", name, FAULT_NAMES)?;
        match when.strip_suffix('+').unwrap_or(when).parse() {
            Ok(first @ 1..) => Ok(Fault { kind, first, repeats: when.ends_with('+') }),
            _ => Err(format!("`{when}` is not N or N+, with N counted from 1")),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = FAULT_NAMES.iter().find(|entry| entry.1 == self.kind).map_or("", |entry| entry.0);
        write!(f, "{name}:{}{}", self.first, if self.repeats { "+" } else { "" })
    }
}

/// Looks a name up, or says which names there are.
pub(crate) fn choose<T: Copy, const N: usize>(what: &str, name: &str, choices: [(&str, T); N]) -> Result<T, String> {
    let found = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1);
    found.ok_or_else(|| format!("no {what} is called `{name}`; choose from {}", choices.map(|c| c.0).join(", ")))
}
