//! `CRULLER_TRACE`: builds and commands as a timeline in the Trace Event format, which Perfetto opens.

use std::{
    fmt::Write as _,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use opencl_sys::*;

use super::Action;
use crate::{
    log::log,
    os::{Lock, clock, environment, fork::PerProcess, without_signals},
};

const START: &str = "[";
const END: &str = "\n]\n";

static PATH: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let path = environment::path("CRULLER_TRACE")?;
    edit(&path, |file| file.set_len(0).and_then(|()| file.write_all_at([START, END].concat().as_bytes(), 0)))
        .then_some(path)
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
    PATH.is_some()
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
    let Some(path) = &*PATH else { return };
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
    let _ = write!(text, r#"{{"name":{name},"ph":"X",{place},"ts":{start},"dur":{duration},"args":{{{details}}}}}"#);
    // The event replaces the closing bracket and adds its own, so the file is whole however the process ends.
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
