//! The files that clang sees.
//!
//! A relative path names an embedded header and nothing else: the search paths that lead to the disk are absolute.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::{Component, Path, PathBuf};

use cruller_core::compiler::{FileUse, Header, Response, digest};
use rustc_hash::FxHashMap;

use super::text;
use crate::glue::{Entry, Environment};

/// The header that precedes every program.
pub const PRELUDE: &str = "/<cruller>/prelude.h";
/// The declarations of Intel's sub-group extensions, which clang does not have built in.
pub const INTEL_SUB_GROUPS: &str = "/<cruller>/intel_sub_groups.h";
/// The declarations of `atomic_add` and its kin for 64-bit integers, which the specification calls `atom_add`.
pub const LONG_ATOMICS: &str = "/<cruller>/long_atomics.h";
/// The header that declares the device's extensions.
pub const EXTENSIONS: &str = "/<cruller>/extensions.h";

const OWN_HEADERS: [(&str, &[u8]); 4] = [
    (PRELUDE, include_bytes!("prelude.h")),
    (INTEL_SUB_GROUPS, include_bytes!("intel_sub_groups.h")),
    (LONG_ATOMICS, include_bytes!("long_atomics.h")),
    ("/<cruller>/opencl-c-base.h", include_bytes!(env!("CRULLER_OPENCL_BASE_HEADER"))),
];

/// Answers clang's look-ups, each path the same way every time, and remembers those that went to the disk.
#[derive(Default)]
pub struct Files<'a> {
    /// By identity: the text, or `None` for what is no file.
    entries: Vec<Option<Cow<'a, [u8]>>>,
    in_memory: FxHashMap<PathBuf, usize>,
    by_path: FxHashMap<Vec<u8>, usize>,
    by_inode: FxHashMap<(u64, u64), (usize, u128)>,
    uses: Vec<FileUse>,
    /// Until it reads the prelude, clang only checks its search folders. Later a folder may be in a header's place.
    seeks_headers: bool,
    log: String,
}

impl<'a> Files<'a> {
    pub fn new(extensions: &'a str, headers: &[Header<'a>]) -> Self {
        let mut files = Self::default();
        let own = OWN_HEADERS.into_iter().chain([(EXTENSIONS, extensions.as_bytes())]);
        let own = own.map(|(name, text)| (name.as_bytes(), Cow::Borrowed(text)));
        for (name, text) in own.chain(headers.iter().map(|header| (header.name, text::tidy(header.text)))) {
            let identity = files.add(Some(text));
            files.in_memory.entry(without_dots(as_path(name))).or_insert(identity);
        }
        files
    }

    /// Adds the diagnostics and the files that were looked for to `response`.
    pub fn report(self, response: &mut Response) {
        let mut texts = self.entries.iter().skip(OWN_HEADERS.len()).flatten();
        response.volatile |= texts.any(|text| text::names_the_time(text));
        response.files.extend(self.uses);
        response.log += &self.log;
    }

    /// Whether a diagnostic points into one of our own headers.
    pub fn blames(&self, header: &str) -> bool {
        self.log.contains(header)
    }

    fn add(&mut self, text: Option<Cow<'a, [u8]>>) -> usize {
        self.entries.push(text);
        self.entries.len() - 1
    }

    fn find(&mut self, path: &Path) -> usize {
        let plain = without_dots(path);
        if let Some(&identity) = self.in_memory.get(&plain) {
            return identity;
        }
        let is_own = Path::new(PRELUDE).parent().is_some_and(|folder| plain.starts_with(folder));
        if path.is_relative() || is_own || !self.seeks_headers && path.is_dir() {
            return self.add(None);
        }
        let found = self.read(path);
        self.uses.push(FileUse { path: path.as_os_str().as_bytes().to_vec(), digest: found.map(|(_, digest)| digest) });
        found.map_or_else(|| self.add(None), |(identity, _)| identity)
    }

    /// Two names of one file get one identity, which `#pragma once` goes by.
    fn read(&mut self, path: &Path) -> Option<(usize, u128)> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let inode = (metadata.dev(), metadata.ino());
        if !self.by_inode.contains_key(&inode) {
            let bytes = fs::read(path).ok()?;
            let identity = self.add(Some(Cow::Owned(text::tidy(&bytes).into_owned())));
            self.by_inode.insert(inode, (identity, digest(&bytes)));
        }
        self.by_inode.get(&inode).copied()
    }
}

impl Environment for Files<'_> {
    fn look_up(&mut self, path: &[u8]) -> Entry<'_> {
        if path == PRELUDE.as_bytes() && !std::mem::replace(&mut self.seeks_headers, true) {
            self.by_path.retain(|_, identity| self.entries[*identity].is_some());
        }
        let identity = self.by_path.get(path).copied().unwrap_or_else(|| {
            let identity = self.find(as_path(path));
            self.by_path.insert(path.to_vec(), identity);
            identity
        });
        Entry { identity: identity as u64, contents: self.entries[identity].as_deref() }
    }

    fn log(&mut self, text: &[u8]) {
        self.log += &String::from_utf8_lossy(text);
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The path without `.`, and without any `..` that follows a name.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            _ => plain.push(component),
        }
    }
    plain
}
