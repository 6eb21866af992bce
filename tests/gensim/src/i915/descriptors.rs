//! File descriptors that stand for things in the simulator.
//!
//! Each is a real descriptor, known by its inode, so that `dup`, `fcntl`, `poll`, `lseek` and `close` need no help.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use super::object::Object;
use super::sync::SyncObject;
use super::{Answer, Errno, Node, ensure};

#[derive(Clone)]
pub enum Referent {
    Node(Node),
    /// A dma-buf.
    Buffer(Arc<Object>),
    /// A sync file for the batch with this number.
    Fence(u64),
    SyncObject(Arc<SyncObject>),
}

/// Device and inode.
type Identity = (u64, u64);

#[derive(Default)]
pub struct Descriptors {
    referents: HashMap<Identity, Referent>,
    /// The number of referents at which to look for closed ones again.
    next_collection: usize,
}

fn identity(descriptor: RawFd) -> Option<Identity> {
    let mut status = std::mem::MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills the structure when it succeeds.
    let status = unsafe { (libc::fstat(descriptor, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev, status.st_ino))
}

impl Descriptors {
    pub fn find(&self, descriptor: RawFd) -> Option<Referent> {
        self.referents.get(&identity(descriptor)?).cloned()
    }

    /// Makes a descriptor that is an empty file, or one of a dma-buf's size.
    pub fn create(&mut self, referent: Referent, close_on_exec: bool) -> Answer<OwnedFd> {
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"gensim".as_ptr(), if close_on_exec { libc::MFD_CLOEXEC } else { 0 }) };
        ensure(descriptor >= 0, Errno::last())?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        if let Referent::Buffer(object) = &referent {
            file.set_len(object.size).map_err(|_| Errno::last())?;
        }
        self.register(descriptor, referent)?;
        Ok(file.into())
    }

    pub fn register(&mut self, descriptor: RawFd, referent: Referent) -> Answer {
        if self.referents.len() >= self.next_collection {
            self.forget_closed();
        }
        self.referents.insert(identity(descriptor).ok_or(Errno(libc::EBADF))?, referent);
        Ok(())
    }

    fn forget_closed(&mut self) {
        if let Ok(entries) = std::fs::read_dir("/proc/self/fd") {
            let files = entries.flatten().filter_map(|entry| std::fs::metadata(entry.path()).ok());
            let open: HashSet<Identity> = files.map(|file| (file.dev(), file.ino())).collect();
            self.referents.retain(|identity, _| open.contains(identity));
        }
        self.next_collection = 2 * self.referents.len() + 4;
    }
}
