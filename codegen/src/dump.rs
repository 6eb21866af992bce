//! `CRULLER_DUMP`: a folder that receives the IR after each pass, and the machine code.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, process};

use crate::ir::Module;

static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| env::var_os("CRULLER_DUMP").filter(|folder| !folder.is_empty()).map(PathBuf::from));

pub fn is_on() -> bool {
    FOLDER.is_some()
}

/// Writes `PID-NUMBER-name`, so that a listing shows one worker's files in order.
pub fn file<Contents: AsRef<[u8]>>(name: &str, contents: impl FnOnce() -> Contents) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let Some(folder) = &*FOLDER else { return };
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    let path = folder.join(format!("{}-{number:04}-{}", process::id(), name.replace('/', "_")));
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, contents())) {
        eprintln!("CRULLER_DUMP: cannot write {}: {error}", path.display());
    }
}

/// Writes the module as it is after `stage`.
pub fn module(stage: &str, module: Module) {
    file(&format!("{stage}.ll"), || module.listing());
}
