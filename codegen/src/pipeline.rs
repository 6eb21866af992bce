//! Runs a back end's list of passes, and lets a developer see, check, time and skip each one.

use std::sync::OnceLock;
use std::time::Instant;

use crate::{Error, Result, dump};

/// What a list of passes works on.
pub trait Subject {
    fn listing(&self) -> String;
    fn verify(&self) -> Result<()>;
    /// What the last pass has to tell the user.
    fn take_remarks(&mut self) -> Vec<String> {
        Vec::new()
    }
}

pub struct Pass<S> {
    name: &'static str,
    /// Whether the code is right without it.
    is_optional: bool,
    /// Whether it also runs in a build that is not optimised.
    is_routine: bool,
    run: fn(&mut S) -> Result<()>,
}

pub fn required<S>(name: &'static str, run: fn(&mut S) -> Result<()>) -> Pass<S> {
    Pass { name, is_optional: false, is_routine: true, run }
}

pub fn optional<S>(name: &'static str, run: fn(&mut S) -> Result<()>) -> Pass<S> {
    Pass { name, is_optional: true, is_routine: false, run }
}

/// An optional pass that no build goes without.
pub fn routine<S>(name: &'static str, run: fn(&mut S) -> Result<()>) -> Pass<S> {
    Pass { name, is_optional: true, is_routine: true, run }
}

/// The name of each pass, and whether it is optional.
pub fn outline<S>(passes: Vec<Pass<S>>) -> Vec<(&'static str, bool)> {
    passes.into_iter().map(|pass| (pass.name, pass.is_optional)).collect()
}

// What the command line of `cruller-compiler` asks of the passes.
#[derive(clap::Args, Default)]
pub struct Controls {
    /// Leave out an optional pass
    #[arg(long = "skip", value_name = "PASS")]
    skipped: Vec<String>,
    /// Print the IR after a pass, in place of the assembly
    #[arg(long = "show", value_name = "PASS")]
    pub shown: Option<String>,
    /// Check the IR after each pass
    #[arg(long = "verify")]
    verifies: bool,
    /// Print how long each pass takes
    #[arg(long = "time")]
    times: bool,
}

impl Controls {
    /// Refuses a name that is not in the [`outline`] of the passes.
    pub fn check(&self, passes: &[(&str, bool)]) -> Result<()> {
        for name in self.skipped.iter().chain(&self.shown) {
            let pass = passes.iter().find(|pass| pass.0 == name);
            let (_, is_optional) =
                pass.ok_or_else(|| format!("this target has no pass called '{name}'; see --passes"))?;
            if !is_optional && self.skipped.contains(name) {
                return Err(format!("the pass '{name}' is required, and cannot be skipped").into());
            }
        }
        Ok(())
    }
}

pub static CONTROLS: OnceLock<Controls> = OnceLock::new();

/// Runs the passes, and returns their remarks as lines of a build log.
pub fn run<S: Subject>(passes: &[Pass<S>], subject: &mut S, optimise: bool) -> Result<String> {
    let (controls, mut log) = (CONTROLS.get_or_init(Controls::default), String::new());
    for pass in passes {
        let start = Instant::now();
        if (optimise || pass.is_routine) && !controls.skipped.iter().any(|name| name == pass.name) {
            (pass.run)(subject)?;
            log.extend(subject.take_remarks().into_iter().map(|remark| format!("remark: {remark}\n")));
        }
        if controls.times {
            eprintln!("{:9.2} ms  {}", start.elapsed().as_secs_f64() * 1e3, pass.name);
        }
        if controls.shown.as_deref() == Some(pass.name) {
            println!("{}", subject.listing());
        }
        dump::file(&format!("{}.ir", pass.name), || subject.listing());
        if controls.verifies {
            subject.verify().map_err(|why| Error::new(format!("after the pass {}: {why}", pass.name)))?;
        }
    }
    Ok(log)
}
