//! What the simulator reports when a batch breaks a rule of the hardware.

use std::fmt;
use std::str::FromStr;

/// A family of rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// An access outside the batch's objects, local memory or the thread's scratch space, or a misaligned one.
    Memory,
    /// An illegal region or combination of types.
    Operand,
    /// A missing Gen12 dependency annotation.
    Dependency,
    /// The contents of a register that was never written reached memory, an address or control flow.
    Undefined,
    /// A barrier that cannot complete.
    Barrier,
    /// A missing flush or stall.
    Flush,
    /// State that is missing or inconsistent.
    State,
    /// A message whose descriptor, length or payload is wrong.
    Message,
    /// Control flow that leaves channels behind.
    Flow,
    /// An instruction, message or command that does not exist or is not simulated.
    Unknown,
    /// A workaround that silicon needs, but that Intel's older drivers do without.
    Errata,
    /// A batch that Linux's command parser refuses.
    Parser,
    /// A batch that ran past the watchdog's limit.
    Hang,
}

impl Check {
    /// The checks that can be turned off, because a result exists even when the rule is broken.
    const OPTIONAL: [Check; 5] = [Check::Operand, Check::Dependency, Check::Undefined, Check::Flush, Check::Errata];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Check::Memory => "memory",
            Check::Operand => "operand",
            Check::Dependency => "dependency",
            Check::Undefined => "undefined",
            Check::Barrier => "barrier",
            Check::Flush => "flush",
            Check::State => "state",
            Check::Message => "message",
            Check::Flow => "flow",
            Check::Unknown => "unknown",
            Check::Errata => "errata",
            Check::Parser => "parser",
            Check::Hang => "hang",
        }
    }
}

/// Parses the name of a check that can be turned off.
impl FromStr for Check {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        crate::config::choose("optional check", name, Self::OPTIONAL.map(|check| (check.name(), check)))
    }
}

/// A broken rule. The batch that broke it stops there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub check: Check,
    pub detail: String,
    /// Where it happened, from the instruction out to the command.
    pub places: Vec<String>,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} violation: {}", self.check.name(), self.detail)?;
        self.places.iter().try_for_each(|place| write!(f, "\n  in {place}"))
    }
}

impl std::error::Error for Violation {}

/// The error is boxed so that the result stays small on the interpreter's hot paths.
pub(crate) type Outcome<T = ()> = Result<T, Box<Violation>>;

#[cold]
pub(crate) fn violation(check: Check, detail: fmt::Arguments) -> Box<Violation> {
    Box::new(Violation { check, detail: detail.to_string(), places: Vec::new() })
}

pub(crate) trait Locate {
    /// Adds an enclosing place to a violation.
    fn within(self, place: impl FnOnce() -> String) -> Self;
}

impl<T> Locate for Outcome<T> {
    #[inline]
    fn within(self, place: impl FnOnce() -> String) -> Self {
        self.map_err(|mut violation| {
            violation.places.push(place());
            violation
        })
    }
}

/// Returns a violation of the named [`Check`].
macro_rules! fail {
    ($check:ident, $($detail:tt)+) => {
        return Err($crate::report::violation($crate::report::Check::$check, format_args!($($detail)+)))
    };
}

/// Returns a violation of the named [`Check`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $check:ident, $($detail:tt)+) => {
        if !$condition {
            $crate::report::fail!($check, $($detail)+);
        }
    };
}

pub(crate) use {fail, require};
