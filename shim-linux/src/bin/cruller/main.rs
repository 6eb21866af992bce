//! The command `cruller`. It holds the driver itself, so it works with no ICD installed.

mod cache;
mod check;
mod cl;
mod compile;
mod devices;
mod doctor;
mod environment;
mod exec;
mod explain;
mod failure;
mod inspect;
mod loader;
mod manual;
mod profile;
mod register;
mod run;
mod selftest;
mod sources;

use std::{io::Write, process::ExitCode};

use clap::Parser;
use failure::{Failure, Result};

/// Compile, inspect and run OpenCL kernels, and check Cruller's installation
#[derive(Parser)]
#[command(name = "cruller", version, after_help = manual::EXIT_STATUS)]
enum Command {
    /// List the devices
    Devices(devices::Devices),
    /// Check the installation, and say how to mend each problem
    Doctor {
        #[arg(long = loader::LIST_DRIVERS, hide = true)]
        list_drivers: bool,
    },
    /// Let applications find this installation of Cruller
    Register(register::Registration),
    /// Undo register
    Unregister(register::Registration),
    /// Run a graded series of kernels on each Intel GPU, and print a report
    Selftest(selftest::Selftest),
    /// Run an application on Cruller, with nothing installed
    Exec(exec::Exec),
    /// Run an application on the CPU, and report its kernels' stray accesses, races and divergent barriers
    Check(check::Check),
    /// Run an application, and list the time that each of its kernels took
    Profile(profile::Profile),
    /// Say what the compiler makes of each line of a program
    Explain(explain::Explain),
    /// Run one kernel on files and numbers, and time it
    Run(run::Run),
    /// Build a program for a device, which need not be present
    Compile(compile::Compile),
    /// Link objects and libraries
    Link(compile::Link),
    /// Show what a binary of any known format holds
    Inspect(inspect::Inspect),
    /// Show or clear the cache of compiled programs
    Cache(cache::Cache),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Manual,
}

fn main() -> ExitCode {
    // SAFETY: the default action is a valid one. With it, `cruller ... | head` ends quietly.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let outcome = match Command::parse() {
        Command::Devices(command) => command.run(),
        Command::Doctor { list_drivers: true } => loader::print_drivers(),
        Command::Doctor { list_drivers: false } => doctor::run(),
        Command::Register(command) => command.register(),
        Command::Unregister(command) => command.unregister(),
        Command::Selftest(command) => command.run(),
        Command::Exec(command) => command.run(),
        Command::Check(command) => return command.run().map_or_else(Failure::report, ExitCode::from),
        Command::Profile(command) => return command.run().map_or_else(Failure::report, ExitCode::from),
        Command::Explain(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Compile(command) => command.run(),
        Command::Link(command) => command.run(),
        Command::Inspect(command) => command.run(),
        Command::Cache(command) => command.run(),
        Command::Completions { shell } => manual::completions(shell),
        Command::Manual => manual::page(),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

/// Writes to standard output, where a full disk is an error and not a panic.
fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_ref()).and_then(|()| out.flush()).map_err(|why| format!("standard output: {why}").into())
}
