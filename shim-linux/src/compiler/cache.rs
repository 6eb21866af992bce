//! The disk cache of compiled programs. Whatever goes wrong here costs only time.
//!
//! An entry is our binary container, named by the digest of its request and renamed into place when it is whole, so
//! processes need no lock. The compiler's identity is not in the name but inside, because entries must be found with no
//! compiler installed.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, File, Metadata, OpenOptions},
    io::{self, Read, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use cruller_core::{
    compiler::{Action, Effort, FileUse, Machine, Request, Response, digest, wire},
    format,
    program::Flag,
};

use super::{settings::SETTINGS, worker_path};
use crate::{
    log::log,
    os::{clock, without_signals},
};

/// A file with one byte for each [`BLOCK`] in use. Appending is atomic, so it counts for all processes with no lock, and
/// a store need not list the folder.
const TALLY: &str = "tally";
const BLOCK: u64 = 4096;
/// A hit renews its entry's time stamp at most this often.
const RENEWAL: Duration = Duration::from_secs(60);

/// Identifies a compiler: the size and time of its program, then those of each library with its path, between nulls.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Stamp(Vec<u8>);

impl Stamp {
    pub fn of(file: &Path) -> Self {
        let describe = |file: Metadata| format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec());
        Self(file.metadata().map(describe).unwrap_or_default().into_bytes())
    }

    pub fn add_library(&mut self, library: &Path) {
        self.0.extend([&[], library.as_os_str().as_bytes(), &Self::of(library).0].join(&0));
    }

    /// Whether `worker` and the libraries that `stored` lists are as they were when it was made.
    fn is_current(stored: &[u8], worker: &Path) -> bool {
        let mut now = Self::of(worker);
        let libraries = stored.split(|&byte| byte == 0).skip(1).step_by(2);
        libraries.for_each(|library| now.add_library(OsStr::from_bytes(library).as_ref()));
        now.0 == stored
    }
}

/// The place of one request in the cache.
pub(super) struct Entry {
    folder: &'static Path,
    machine: Machine,
    /// The key for a result that is the same from any working directory, and the key for one that may not be.
    anywhere: Option<u128>,
    here: u128,
}

impl Entry {
    pub fn of(request: &Request<'_>) -> Option<Self> {
        // Listings and checked code are not stored, and a dump needs the compiler to run.
        let is_stored = matches!(request.action, Action::Compile | Action::Build);
        if !is_stored || matches!(request.effort, Effort::Checked(_)) || SETTINGS.dump_folder.is_some() {
            return None;
        }
        let folder = folder()?;
        let anywhere = digest(&wire::encode_request(&Request { working_directory: &[], ..request.clone() }).ok()?);
        let here = digest(&[&anywhere.to_le_bytes(), request.working_directory].concat());
        // Debug information names the directory.
        let anywhere = Some(anywhere).filter(|_| !request.options.has(Flag::Debug));
        Some(Self { folder, machine: request.target.machine, anywhere, here })
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}"))
    }

    pub fn fetch(&self) -> Option<Response> {
        self.anywhere.into_iter().chain([self.here]).find_map(|key| self.read(key))
    }

    fn read(&self, key: u128) -> Option<Response> {
        let mut file = private_file().read(true).open(self.path(key)).ok()?;
        let metadata = file.metadata().ok().filter(is_private)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (response, label) = format::read_response(&bytes).ok()?;
        let stamp = label.strip_prefix(&key.to_le_bytes())?;
        let is_valid = worker_path().is_none_or(|worker| Stamp::is_current(stamp, worker))
            && response.files.iter().all(is_unchanged);
        if is_valid && metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RENEWAL)) {
            let _ = file.set_modified(SystemTime::now());
        }
        is_valid.then_some(response)
    }

    pub fn store(&self, response: &Response, made_by: &Stamp) {
        if response.output.is_none() || response.volatile {
            return;
        }
        let key = self.anywhere.filter(|_| response.files.is_empty()).unwrap_or(self.here);
        let label = [&key.to_le_bytes(), made_by.0.as_slice()].concat();
        let entry = format::write_response(response, self.machine, &label).map_err(io::Error::other);
        if let Err(error) = entry.and_then(|entry| without_signals(|| self.write(key, &entry))) {
            log!("the cache in {} did not take a program: {error}", self.folder.display());
        }
    }

    fn write(&self, key: u128, entry: &[u8]) -> io::Result<()> {
        let size = entry.len() as u64;
        if size > SETTINGS.cache_size {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder)?;
        // Counted first, so that what a killed process leaves half written is evicted in its turn.
        let mut tally = private_file().append(true).create(true).open(self.folder.join(TALLY))?;
        let is_new = tally.metadata()?.len() == 0;
        tally.write_all(&vec![0; size.div_ceil(BLOCK) as usize])?;

        let draft = self.path(key).with_extension(format!("{}-{}", std::process::id(), clock::now()));
        let mut file = private_file().write(true).create_new(true).open(&draft)?;
        if let Err(error) = file.write_all(entry).and_then(|()| fs::rename(&draft, self.path(key))) {
            let _ = fs::remove_file(draft);
            return Err(error);
        }
        if is_new || tally.metadata()?.len() * BLOCK > SETTINGS.cache_size {
            evict(self.folder, &tally)?;
        }
        Ok(())
    }
}

/// Opens neither a link nor, for long, a pipe that someone has put in an entry's place.
fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// An entry is native code, so it counts only if nobody else can have written it.
fn is_private(file: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    file.is_file() && file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

fn is_unchanged(file: &FileUse) -> bool {
    let path = Path::new(OsStr::from_bytes(&file.path));
    match file.digest {
        Some(then) => path.is_file() && fs::read(path).is_ok_and(|content| digest(&content) == then),
        None => !path.is_file(),
    }
}

/// The entries and drafts in `folder`, which may also hold files that are not ours.
fn entries(folder: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let is_key = |stem: &OsStr| stem.len() == 32 && stem.as_bytes().iter().all(u8::is_ascii_hexdigit);
    let is_draft_mark = |mark: &OsStr| mark.as_bytes().iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?.flatten().filter_map(|file| Some((file.path(), file.metadata().ok()?))),
    };
    let is_ours = |path: &Path| path.file_stem().is_some_and(is_key) && path.extension().is_none_or(is_draft_mark);
    Ok(files.filter(|(path, metadata)| is_ours(path) && metadata.is_file()).collect())
}

/// Removes the entries that were used longest ago, down to three quarters of the cap, and corrects the tally.
fn evict(folder: &Path, tally: &File) -> io::Result<()> {
    let mut entries = entries(folder)?;
    entries.sort_by_key(|(_, file)| std::cmp::Reverse((file.mtime(), file.mtime_nsec())));
    let (mut seen, mut kept) = (0, 0);
    for (path, file) in entries {
        seen += file.len().div_ceil(BLOCK);
        if kept == 0 || seen * BLOCK <= SETTINGS.cache_size / 4 * 3 {
            kept = seen;
        } else {
            // Another process may be evicting too.
            let _ = fs::remove_file(path);
        }
    }
    tally.set_len(kept)
}

/// The cache's folder, which need not exist yet; none if the cache is off.
pub fn folder() -> Option<&'static Path> {
    SETTINGS.cache_folder.as_deref()
}

/// What the cache holds.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
    /// The size cap in bytes.
    pub limit: u64,
}

pub fn usage() -> io::Result<Usage> {
    let entries = folder().map_or(Ok(Vec::new()), entries)?;
    Ok(Usage {
        entries: entries.len(),
        bytes: entries.iter().map(|(_, file)| file.len()).sum(),
        limit: SETTINGS.cache_size,
    })
}

/// Removes every entry, and no other file.
pub fn clear() -> io::Result<()> {
    let Some(folder) = folder() else { return Ok(()) };
    let paths = entries(folder)?.into_iter().map(|(path, _)| path).chain([folder.join(TALLY)]);
    paths.map(fs::remove_file).try_for_each(|removed| match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    })
}
