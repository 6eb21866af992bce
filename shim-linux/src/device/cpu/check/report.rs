//! Words a fault, and prints it once for each place in the source.

use std::{collections::HashSet, fs::File, io::Write, mem::Discriminant, path::PathBuf, ptr, sync::LazyLock};

use cruller_core::{
    abi::{GroupRun, Launch},
    check::{Object, Site},
};
use rustc_hash::FxHashSet;

use super::{
    Checker,
    hooks::text_at,
    order::{Absence, Divergence, Mark, WHOLE_GROUP},
};
use crate::{
    device::LoadedKernel,
    log::warn,
    os::{Lock, environment, fork::PerProcess, without_signals},
};

/// What the compiler calls a source that has no name.
const UNNAMED_SOURCE: &str = "program.cl";
const LONGEST_QUOTE: usize = 160;

static LOG: LazyLock<Option<PathBuf>> = LazyLock::new(|| environment::path("CRULLER_CHECK_LOG"));
/// The identity of a program, and the kind and the places of a fault in it.
type Key = (u128, String, [String; 2]);
static REPORTED: PerProcess<Lock<HashSet<Key>>> = PerProcess::new(Lock::default);

/// The bytes that an access uses, and the object that its pointer belongs to.
#[derive(Clone, Copy)]
pub struct Use {
    pub address: u64,
    pub bytes: u64,
    pub object: Object,
}

#[derive(Clone, Copy)]
pub enum Fault<'a> {
    Stray(Use),
    /// It leaves a row or a member, but not its object.
    Index {
        access: Use,
        index: i64,
        length: u64,
    },
    ReadOnly(Use),
    Unwritten(Use),
    Race {
        access: Use,
        rival: Mark<'a>,
        is_local: bool,
    },
    /// Only the first `axes` of the position and the size count.
    Pixel {
        name: u64,
        position: [i64; 3],
        size: [i64; 3],
        axes: usize,
    },
    Barrier(Divergence<'a>),
}

pub struct Reporter<'a> {
    checker: &'a Checker,
    pub kernel: &'a LoadedKernel,
    launch: &'a Launch,
    /// With the kernel's leading dimension first.
    pub group: GroupRun,
    /// What this thread has met in this launch, by the addresses of its sites.
    seen: FxHashSet<(Discriminant<Fault<'a>>, usize, usize)>,
    /// Reads of unwritten memory wait for the group's end: one that then races with a write lacks only a barrier.
    held_back: Vec<(&'a Site, u32, Fault<'a>)>,
}

fn address(site: &Site) -> usize {
    ptr::from_ref(site).addr()
}

/// Notes a fault by its own place, and by both places of a race. Returns whether neither has been reported.
fn is_new(keys: [Key; 2]) -> bool {
    let mut reported = REPORTED.get().lock();
    let is_new = !keys.iter().any(|key| reported.contains(key));
    reported.extend(keys.into_iter().filter(|_| is_new));
    is_new
}

fn verb(site: &Site) -> &'static str {
    match (site.is(Site::ATOMIC), site.is(Site::WRITES)) {
        (true, true) => "atomic write",
        (false, true) => "write",
        (_, false) => "read",
    }
}

fn counted(bytes: u64) -> String {
    if bytes == 1 { "1 byte".into() } else { format!("{bytes} bytes") }
}

fn listed<T: ToString>(numbers: &[T], separator: &str) -> String {
    Vec::from_iter(numbers.iter().map(T::to_string)).join(separator)
}

fn place(site: &Site) -> Option<String> {
    (site.line > 0).then(|| format!("{}:{}:{}", text_at(site.file).unwrap_or_default(), site.line, site.column))
}

impl Use {
    fn describe(&self, site: &Site) -> String {
        let (what, Object { start, size, name, traits }) =
            (format!("{} of {}", verb(site), counted(self.bytes)), self.object);
        let offset = self.address.wrapping_sub(start) as i64;
        match text_at(name) {
            Some(name) if traits & Object::UNKNOWN != 0 => {
                format!("{what} through {name} at {:#x}, where nothing is", self.address)
            }
            Some(name) if start == 0 => format!("{what} at offset {offset} of {name}, which is null"),
            Some(name) => format!("{what} at offset {offset} of {name}, which has {}", counted(size)),
            None => format!("{what} at {:#x}, where nothing is", self.address),
        }
    }
}

impl<'a> Reporter<'a> {
    pub fn new(checker: &'a Checker, kernel: &'a LoadedKernel, launch: &'a Launch) -> Self {
        Self { checker, kernel, launch, group: GroupRun::default(), seen: FxHashSet::default(), held_back: Vec::new() }
    }

    #[cold]
    pub fn report(&mut self, site: &'a Site, item: u32, fault: Fault<'a>) {
        let rival = if let Fault::Race { rival, .. } = fault { address(rival.site) } else { 0 };
        if !self.seen.insert((std::mem::discriminant(&fault), address(site), rival)) {
            return;
        }
        self.held_back.retain(|held| address(held.0) != rival);
        if let Fault::Unwritten(_) = fault {
            self.held_back.push((site, item, fault))
        } else {
            self.print(site, item, fault)
        }
    }

    pub fn flush(&mut self) {
        std::mem::take(&mut self.held_back).into_iter().for_each(|(site, item, fault)| self.print(site, item, fault));
    }

    fn print(&self, site: &Site, item: u32, fault: Fault<'_>) {
        let (title, details) = self.describe(site, fault);
        let name = &self.kernel.signature.name;
        let identify =
            |site| place(site).unwrap_or_else(|| format!("{name} {}", address(site) - self.kernel.entry as usize));
        let mut places = [site, if let Fault::Race { rival, .. } = fault { rival.site } else { site }].map(identify);
        let own = [places[0].clone(), places[0].clone()];
        places.sort();
        let keys = [own, places].map(|places| (self.checker.identity, title.clone(), places));
        if !is_new(keys) {
            return;
        }
        let heading =
            format!("{}{title} in kernel `{name}`", place(site).map(|place| place + ": ").unwrap_or_default());
        let lines = [Some(heading), self.quote(site), Some(self.work_item(item)), Some(details)];
        let text = Vec::from_iter(lines.into_iter().flatten()).join("\n").replace('\n', "\n    ");
        warn(format_args!("{text}"));
        let Some(path) = &*LOG else { return };
        let file = File::options().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| without_signals(|| file.write_all((text + "\n").as_bytes()))) {
            warn(format_args!("cannot write to {}: {error}", path.display()));
        }
    }

    /// The title and the details.
    fn describe(&self, site: &Site, fault: Fault<'_>) -> (String, String) {
        let at = |site| place(site).map(|place| format!(" at {place}")).unwrap_or_default();
        let stray = format!("{} out of bounds", if site.is(Site::WRITES) { "write" } else { "read" });
        match fault {
            Fault::Stray(access) => (stray, access.describe(site)),
            Fault::Index { access, index, length } => (
                stray,
                format!("{}\nindex {index} is outside a row or member of {length} elements", access.describe(site)),
            ),
            Fault::ReadOnly(access) => ("write to read-only memory".into(), access.describe(site)),
            Fault::Unwritten(access) => ("read of unwritten local memory".into(), access.describe(site)),
            Fault::Race { access, rival, is_local } => {
                let space = if is_local { "local" } else { "global" };
                let who =
                    if rival.item == WHOLE_GROUP { "an asynchronous copy".into() } else { self.work_item(rival.item) };
                let other = format!("races with the {}{} by {who}", verb(rival.site), at(rival.site));
                (format!("data race on {space} memory"), format!("{}\n{other}", access.describe(site)))
            }
            Fault::Pixel { name, position, size, axes } => {
                let (position, size) = (listed(&position[..axes], ", "), listed(&size[..axes], " x "));
                let details =
                    format!("write at ({position}) of {}, whose size is {size}", text_at(name).unwrap_or_default());
                ("write outside an image".into(), details)
            }
            Fault::Barrier(Divergence { count, expected, absentee: (absentee, absence), .. }) => {
                let fate = match absence {
                    Absence::Returned => "has returned".into(),
                    Absence::WaitsAt(other) => format!("waits at another barrier{}", at(other)),
                    Absence::LeftSubGroup => "is of the same sub-group, and does not".into(),
                };
                let details = format!("{count} of {expected} work-items reach it\n{} {fate}", self.work_item(absentee));
                ("divergent barrier".into(), details)
            }
        }
    }

    /// The line of a source that is in no file.
    fn quote(&self, site: &Site) -> Option<String> {
        let source = String::from_utf8_lossy(&self.checker.source);
        let is_there = text_at(site.file)? == UNNAMED_SOURCE && !source.contains("#line");
        let line = source.lines().nth(site.line.checked_sub(1)? as usize).filter(|_| is_there)?;
        Some(format!("| {}", String::from_iter(line.trim().chars().take(LONGEST_QUOTE)).replace(char::is_control, " ")))
    }

    fn work_item(&self, item: u32) -> String {
        let (GroupRun { first: mut group, mut local_size, .. }, launch) = (self.group, self.launch);
        group.swap(0, self.kernel.code.leading_dimension());
        local_size.swap(0, self.kernel.code.leading_dimension());
        let [width, height, _] = local_size;
        let local = [item % width, item / width % height, item / width / height].map(u64::from);
        let global = [0, 1, 2].map(|axis| {
            launch.global_offset[axis] + group[axis] * u64::from(launch.enqueued_local_size[axis]) + local[axis]
        });
        let [global, local, group] =
            [global, local, group].map(|id| listed(&id[..launch.work_dim.clamp(1, 3) as usize], ", "));
        format!("work-item ({global}), which is ({local}) in group ({group})")
    }
}
