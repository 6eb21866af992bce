//! `CRULLER_DUMP`: each batch as text.

use std::{
    fmt::Write,
    path::PathBuf,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use cruller_core::intel::decode_commands;

use crate::{
    log::log,
    os::{environment, without_signals},
};

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| environment::path("CRULLER_DUMP"));

pub fn batch(commands: &[u8]) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let Some(folder) = &*FOLDER else { return };
    let mut text = String::new();
    for (name, dwords) in decode_commands(commands) {
        let _ = write!(text, "{name:31}");
        dwords.for_each(|dword| _ = write!(text, " {dword:08x}"));
        text.push('\n');
    }
    let path = folder.join(format!("batch-{}-{:04}.txt", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
    if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| without_signals(|| std::fs::write(&path, text))) {
        log!("cannot write {}: {error}", path.display());
    }
}
