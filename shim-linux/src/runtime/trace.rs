//! `CRULLER_TRACE`: builds and commands as a timeline in the Trace Event format, which Perfetto opens.

use std::{
    fmt::Write as _,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use cruller_core::program::{Build, Stage};
use opencl_sys::*;

use super::Action;
use crate::{
    log::log,
    os::{Lock, clock, environment, fork::PerProcess, without_signals},
};

const START: &str = "[";
const END: &str = "\n]\n";

/// The user's trace, and that of `cruller profile`, which all of an application's processes add to.
static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let clear = |file: &File| file.set_len(0).and_then(|()| file.write_all_at([START, END].concat().as_bytes(), 0));
    let own = environment::path("CRULLER_TRACE").filter(|path| edit(path, clear));
    own.into_iter().chain(environment::path("CRULLER_PROFILE_TRACE")).collect()
});

/// In the order of their first events.
static TRACKS: PerProcess<Lock<Vec<Track>>> = PerProcess::new(Lock::default);

#[derive(Clone, Copy, PartialEq)]
enum Track {
    /// The builds of one thread.
    Builds(usize),
    Queue(usize),
}

pub fn is_enabled() -> bool {
    !PATHS.is_empty()
}

/// Records a build by the calling thread, from `start` on [`clock::now`] until now. `was_cached` is `None` for one that
/// needed no compiler.
pub fn build(stage: Stage, build: &Build, was_cached: Option<bool>, start: u64) {
    if !is_enabled() {
        return;
    }
    let times = [start, clock::now()];
    let contents = build.binary().and_then(|binary| cruller_core::format::read(&binary.bytes).ok());
    let kernels = contents.iter().flat_map(|contents| contents.kernels()).filter(|kernel| !kernel.is_block);
    let kernels = Vec::from_iter(kernels.map(|kernel| quoted(&kernel.name))).join(",");
    let cache = was_cached.map_or("unused", |was_cached| if was_cached { "hit" } else { "miss" });
    let details = format!(r#""kernels":[{kernels}],"cache":"{cache}""#);
    let name = ["build", "compile", "link"][stage as usize];
    record(Track::Builds(crate::os::thread::current()), "build", name, times, &details);
}

/// Records a command of the queue at the address `queue`.
pub(super) fn command(queue: usize, command_type: cl_command_type, action: &Action, times: [u64; 2]) {
    if !is_enabled() || times[1] == 0 {
        return;
    }
    let (name, details) = match action {
        Action::Kernel(kernel) => {
            let (global, local) = (kernel.launch.global_size, kernel.launch.enqueued_local_size);
            (
                kernel.invocation.placed.kernel().signature.name.as_str(),
                format!(r#""global":{global:?},"local":{local:?}"#),
            )
        }
        Action::Copy { extent, .. } | Action::Fill { extent, .. } => {
            (command_name(command_type), format!(r#""bytes":{}"#, extent.iter().product::<usize>()))
        }
        _ => (command_name(command_type), String::new()),
    };
    let category = match action {
        Action::Kernel(_) => "kernel",
        Action::Copy { .. } | Action::Fill { .. } | Action::Map(..) | Action::Unmap(..) | Action::Migrate(_) => {
            "transfer"
        }
        Action::Sequence(_) => "command buffer",
        _ => "other",
    };
    record(Track::Queue(queue), category, name, times, &details);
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

fn record(track: Track, category: &str, name: &str, [start, end]: [u64; 2], details: &str) {
    let mut tracks = TRACKS.get().lock();
    let known = tracks.iter().position(|other| *other == track);
    let number = known.unwrap_or(tracks.len()) + 1;
    let place = format!(r#""pid":{},"tid":{number}"#, std::process::id());
    let mut text = String::new();
    if known.is_none() {
        tracks.push(track);
        let title = if matches!(track, Track::Queue(_)) { "queue" } else { "builds" };
        let _ = writeln!(text, r#"{{"name":"thread_name","ph":"M",{place},"args":{{"name":"{title}"}}}},"#);
    }
    let [start, duration] =
        [start, end.saturating_sub(start)].map(|time| format!("{}.{:03}", time / 1000, time % 1000));
    let name = quoted(name);
    let _ = write!(
        text,
        r#"{{"name":{name},"cat":"{category}","ph":"X",{place},"ts":{start},"dur":{duration},"args":{{{details}}}}}"#
    );
    PATHS.iter().for_each(|path| append(path, &text));
}

/// The events replace the closing bracket and add their own, so the file is whole however the process ends.
fn append(path: &Path, text: &str) {
    edit(path, |file| {
        let offset = file.metadata()?.len().saturating_sub(END.len() as u64);
        let separator = match offset {
            0 => START,
            _ if offset == START.len() as u64 => "",
            _ => ",",
        };
        file.write_all_at(format!("{separator}\n{text}{END}").as_bytes(), offset).or_else(|error| {
            // There was room for only a part of it.
            file.set_len(offset)?;
            file.write_all_at(if offset == 0 { b"" } else { END.as_bytes() }, offset).and(Err(error))
        })
    });
}

/// Changes the file under a lock, since child processes inherit the variable. It is opened anew each time, because
/// the application may close descriptors that are not its own. Returns whether that worked.
fn edit(path: &Path, change: impl FnOnce(&File) -> io::Result<()>) -> bool {
    let edited = File::options().write(true).create(true).truncate(false).open(path).and_then(|file| {
        // Some file systems have no locks, which only matters if several processes write.
        let _ = file.lock();
        let changed = without_signals(|| change(&file));
        // Closing would not unlock it if a child was forked meanwhile.
        let _ = file.unlock();
        changed
    });
    edited.inspect_err(|error| log!("cannot write the trace {}: {error}", path.display())).is_ok()
}
