//! The `gensim` command: runs a program with a simulated render node in place of any real one.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, io};

use clap::Parser;
use gensim::{Check, Config, Fault, Model, Session};

const LIBRARY: &str = "libgensim_preload.so";
/// The exit status when the program succeeded but one of its batches broke a rule.
const VIOLATION_STATUS: u8 = 70;
/// The exit status when `gensim` itself fails, as for `env` and `timeout`.
const FAILURE_STATUS: u8 = 125;

/// Runs COMMAND with a simulated Intel GPU as /dev/dri/renderD128.
///
/// The exit status is COMMAND's, or 70 if COMMAND succeeded although a batch broke a rule of the hardware.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// bdw, skl, kbl, bxt, icl, tgl or adl
    #[arg(long, default_value = "skl")]
    device: Model,
    /// Write one line of JSON for each dispatch
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Keep the report of every broken rule in this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Decode each batch on standard error
    #[arg(long)]
    trace: bool,
    /// Also print each instruction as it executes
    #[arg(long)]
    trace_instructions: bool,
    /// Inject hang, enomem, enomem-submit, eintr or lost: always, at the Nth chance, or from the Nth on
    #[arg(long, value_name = "KIND[:N[+]]", value_delimiter = ',')]
    fault: Vec<Fault>,
    /// Complete batches late, on another thread
    #[arg(long = "async")]
    asynchronous: bool,
    /// Never ban a context, so that a test suite can go on after its batches break rules
    #[arg(long)]
    no_ban: bool,
    /// Also require the workarounds that Intel's older drivers do without
    #[arg(long)]
    errata: bool,
    /// Drive the GPU's clock by this time for each instruction, and enforce Linux's time limits by that clock
    #[arg(long, value_name = "NANOSECONDS")]
    instruction_time: Option<u64>,
    /// Turn off a check: operand, dependency, undefined, flush or errata
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    allow: Vec<Check>,
    /// Treat a batch that runs longer than this as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    watchdog: u64,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn main() -> ExitCode {
    ExitCode::from(run(Arguments::parse()).unwrap_or_else(|message| {
        eprintln!("gensim: {message}");
        FAILURE_STATUS
    }))
}

fn about(subject: impl AsRef<Path>) -> impl FnOnce(io::Error) -> String {
    move |error| format!("{}: {error}", subject.as_ref().display())
}

/// Makes an empty file, and returns a path to it that holds in any working directory.
fn create_empty(path: &Path) -> Result<PathBuf, String> {
    fs::write(path, "").and_then(|()| std::path::absolute(path)).map_err(about(path))
}

fn run(arguments: Arguments) -> Result<u8, String> {
    let folder = tempfile::Builder::new().prefix("gensim-").tempdir().map_err(about(env::temp_dir()))?;
    let nodes = folder.path().join("dri");
    create_nodes(&nodes).map_err(about(&nodes))?;
    let violations = create_empty(&arguments.report.unwrap_or_else(|| folder.path().join("violations")))?;
    let config = Config {
        model: arguments.device,
        allowed: arguments.allow.into_iter().chain((!arguments.errata).then_some(Check::Errata)).collect(),
        faults: arguments.fault,
        asynchronous: arguments.asynchronous,
        bans: !arguments.no_ban,
        trace: arguments.trace || arguments.trace_instructions,
        trace_instructions: arguments.trace_instructions,
        count_traffic: arguments.stats.is_some(),
        stats_file: arguments.stats.as_deref().map(create_empty).transpose()?,
        violations_file: Some(violations.clone()),
        watchdog: Duration::from_secs(arguments.watchdog),
        instruction_time: arguments.instruction_time.map(Duration::from_nanos),
    };
    let mut child = Command::new(&arguments.command[0])
        .args(&arguments.command[1..])
        .env("LD_PRELOAD", preload_list()?)
        .env(Session::VARIABLE, Session { config, nodes }.encode())
        .spawn()
        .map_err(about(&arguments.command[0]))?;
    forward_signals(child.id());
    let status = child.wait().map_err(about(&arguments.command[0]))?;
    let status = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8;
    Ok(match summarize(&fs::read_to_string(&violations).map_err(about(&violations))?) {
        Some(summary) => {
            eprintln!("{summary}");
            if status == 0 { VIOLATION_STATUS } else { status }
        }
        None => status,
    })
}

fn create_nodes(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("by-path"))?;
    fs::write(folder.join(Session::NODE), "")?;
    std::os::unix::fs::symlink(Path::new("..").join(Session::NODE), folder.join("by-path/pci-0000:00:02.0-render"))
}

/// Our library, after any that are preloaded already: a sanitizer's runtime must stay first.
fn preload_list() -> Result<OsString, String> {
    let library = env::current_exe().map_err(about("/proc/self/exe"))?.with_file_name(LIBRARY);
    if !library.is_file() {
        return Err(format!("{} is missing; `cargo build -p gensim-preload` makes it", library.display()));
    }
    if library.to_string_lossy().contains([' ', ':']) {
        return Err(format!("{} cannot be preloaded, because its path has a space or a colon", library.display()));
    }
    let mut list = env::var_os("LD_PRELOAD").unwrap_or_default();
    list.push(if list.is_empty() { "" } else { ":" });
    list.push(library);
    Ok(list)
}

/// Passes requests to stop on to the program, so that we outlive it and clean up.
fn forward_signals(child: u32) {
    static CHILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn forward(signal: libc::c_int) {
        // SAFETY: `kill` may be called in a signal handler.
        unsafe { libc::kill(CHILD.load(Relaxed), signal) };
    }
    CHILD.store(child as i32, Relaxed);
    // SAFETY: the handler does nothing that is unsafe in a handler.
    unsafe {
        libc::signal(libc::SIGTERM, forward as extern "C" fn(_) as libc::sighandler_t);
        libc::signal(libc::SIGHUP, forward as extern "C" fn(_) as libc::sighandler_t);
        // The terminal sends this one to the program itself.
        libc::signal(libc::SIGINT, libc::SIG_IGN);
    }
}

/// Repeats the first report, because the program may have hidden its standard error.
fn summarize(reports: &str) -> Option<String> {
    let mut reports = reports.split("gensim: ").skip(1);
    let first = reports.next()?.trim_end();
    Some(format!("gensim: batches that broke a rule: {}. The first:\n{first}", 1 + reports.count()))
}
