//! `CRULLER_TRACE`: builds and commands as a timeline in the Trace Event format, which Perfetto opens.

use std::{fmt::Write as _, fs::File, io::Write, os::unix::fs::FileExt, path::PathBuf, sync::LazyLock};

use opencl_sys::*;

use super::Action;
use crate::{
    log::log,
    os::{Lock, clock, fork::PerProcess},
};

const START: &str = "[";
const END: &str = "\n]\n";

/// Each event replaces the closing bracket and adds its own, so the file is whole however the process ends. It is
/// opened anew each time, because the application may close descriptors that are not its own.
struct Trace {
    path: PathBuf,
    /// The process that made the file. A child that was forked from it writes nothing.
    process: u32,
}

static TRACE: LazyLock<Option<Trace>> = LazyLock::new(|| {
    let name = std::env::var_os("CRULLER_TRACE").filter(|name| !name.is_empty())?;
    let created = std::path::absolute(&name).and_then(|path| {
        File::create(&path)?.write_all([START, END].concat().as_bytes())?;
        Ok(Trace { path, process: std::process::id() })
    });
    created.inspect_err(|error| log!("cannot write the trace {}: {error}", name.display())).ok()
});

/// The offset of the closing bracket's line, and the tracks in the order of their first events.
static STATE: PerProcess<Lock<(usize, Vec<Track>)>> = PerProcess::new(|| Lock::new((START.len(), Vec::new())));

#[derive(Clone, Copy, PartialEq)]
enum Track {
    /// The builds of one thread.
    Builds(usize),
    Queue(usize),
}

pub fn is_enabled() -> bool {
    TRACE.is_some()
}

/// Records work of the calling thread, such as a build, from `start` on [`clock::now`] until now.
pub fn span(name: &str, start: u64) {
    record(Track::Builds(crate::os::thread::current()), name, [start, clock::now()], "");
}

/// Records a command of the queue at the address `queue`.
pub(super) fn command(queue: usize, command_type: cl_command_type, action: &Action, times: [u64; 2]) {
    if !is_enabled() || times[1] == 0 {
        return;
    }
    let (name, details) = match action {
        Action::Kernel(kernel) => {
            let (global, local) = (kernel.launch.global_size, kernel.launch.enqueued_local_size);
            (kernel.invocation.kernel().signature.name.as_str(), format!(r#""global":{global:?},"local":{local:?}"#))
        }
        Action::Copy { extent, .. } | Action::Fill { extent, .. } => {
            (command_name(command_type), format!(r#""bytes":{}"#, extent.iter().product::<usize>()))
        }
        _ => (command_name(command_type), String::new()),
    };
    record(Track::Queue(queue), name, times, &details);
}

fn command_name(command_type: cl_command_type) -> &'static str {
    match command_type {
        CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE => "read",
        CL_COMMAND_WRITE_BUFFER | CL_COMMAND_WRITE_BUFFER_RECT | CL_COMMAND_WRITE_IMAGE => "write",
        CL_COMMAND_FILL_BUFFER | CL_COMMAND_FILL_IMAGE | CL_COMMAND_SVM_MEMFILL | CL_COMMAND_MEMFILL_INTEL => "fill",
        CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP => "map",
        CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP => "unmap",
        CL_COMMAND_MIGRATE_MEM_OBJECTS | CL_COMMAND_SVM_MIGRATE_MEM | CL_COMMAND_MIGRATEMEM_INTEL => "migrate",
        CL_COMMAND_MARKER => "marker",
        CL_COMMAND_BARRIER => "barrier",
        CL_COMMAND_NATIVE_KERNEL => "native kernel",
        CL_COMMAND_SVM_FREE => "free",
        CL_COMMAND_MEMADVISE_INTEL => "advise",
        CL_COMMAND_COMMAND_BUFFER_KHR => "command buffer",
        _ => "copy",
    }
}

fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn record(track: Track, name: &str, [start, end]: [u64; 2], details: &str) {
    let Some(trace) = TRACE.as_ref().filter(|trace| trace.process == std::process::id()) else { return };
    let (offset, tracks) = &mut *STATE.get().lock();
    let known = tracks.iter().position(|other| *other == track);
    let number = known.unwrap_or(tracks.len()) + 1;
    let place = format!(r#""pid":{},"tid":{number}"#, trace.process);
    let mut text = String::from(if *offset == START.len() { "\n" } else { ",\n" });
    if known.is_none() {
        tracks.push(track);
        let title = if matches!(track, Track::Queue(_)) { "queue" } else { "builds" };
        let _ = writeln!(text, r#"{{"name":"thread_name","ph":"M",{place},"args":{{"name":"{title}"}}}},"#);
    }
    let [start, duration] =
        [start, end.saturating_sub(start)].map(|time| format!("{}.{:03}", time / 1000, time % 1000));
    let name = quoted(name);
    let _ =
        write!(text, r#"{{"name":{name},"ph":"X",{place},"ts":{start},"dur":{duration},"args":{{{details}}}}}{END}"#);
    match File::options()
        .write(true)
        .open(&trace.path)
        .and_then(|file| file.write_all_at(text.as_bytes(), *offset as u64))
    {
        Ok(()) => *offset += text.len() - END.len(),
        Err(error) => log!("cannot write the trace {}: {error}", trace.path.display()),
    }
}
