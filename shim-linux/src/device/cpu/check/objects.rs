//! The memory that a checked launch may use.

use std::ffi::CString;

use cruller_core::{
    abi::BLOCK_ALIGNMENT,
    check::Object,
    program::{AddressSpace, Argument, ArgumentKind, KernelSignature},
};

use crate::device::Dispatch;

/// The bytes of a memory object or of a shared allocation.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: u64,
    pub size: u64,
    pub is_read_only: bool,
}

/// What the runtime knows about a launch's memory.
pub struct Memories<'a> {
    /// The buffers, images and pipes, each with the index of its argument.
    pub arguments: Vec<(usize, Span)>,
    /// The bytes of each `local` argument.
    pub local_sizes: &'a [u64],
    /// The shared allocation, or the buffer that is known by its address, that holds an address.
    pub shared: &'a (dyn Fn(u64) -> Option<Span> + Sync),
}

pub const UNKNOWN: Object = Object { start: 0, size: 0, name: 0, traits: Object::UNKNOWN };

impl Span {
    fn object(self, name: &std::ffi::CStr) -> Object {
        let traits = if self.is_read_only { Object::READ_ONLY } else { 0 };
        Object { start: self.start, size: self.size, name: address_of(name), traits }
    }
}

pub fn address_of(name: &std::ffi::CStr) -> u64 {
    name.as_ptr().expose_provenance() as u64
}

fn names_of(signature: &KernelSignature) -> Vec<CString> {
    let describe = |(index, Argument { name, .. }): (usize, &Argument)| match name.is_empty() {
        true => format!("argument {index}"),
        false => format!("argument {index} (`{name}`)"),
    };
    signature
        .arguments
        .iter()
        .enumerate()
        .map(|argument| CString::new(describe(argument)).unwrap_or_default())
        .collect()
}

fn word_of(argument: &Argument, block: &[u8]) -> u64 {
    block.get(argument.offset as usize..).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word))
}

/// The global memory of a launch by the host, which the kernels that it enqueues may use too.
pub struct Buffers<'a> {
    memories: &'a Memories<'a>,
    names: Vec<CString>,
    /// For each argument that points to global or constant memory.
    objects: Vec<Option<Object>>,
    /// The address of each image's descriptor, with the index of its argument.
    images: Vec<(u64, usize)>,
}

impl<'a> Buffers<'a> {
    pub fn new(signature: &KernelSignature, block: &[u8], memories: &'a Memories<'a>) -> Self {
        let mut buffers = Self { memories, names: names_of(signature), objects: Vec::new(), images: Vec::new() };
        for ((index, argument), name) in signature.arguments.iter().enumerate().zip(&buffers.names) {
            let word = word_of(argument, block);
            if matches!(argument.kind, ArgumentKind::Image(..)) {
                buffers.images.push((word, index));
            }
            let is_global =
                matches!(argument.kind, ArgumentKind::Pointer(AddressSpace::Global | AddressSpace::Constant));
            let object = is_global.then(|| {
                let buffer = memories.arguments.iter().find(|buffer| buffer.0 == index).map(|buffer| buffer.1);
                let null = (word == 0).then_some(Span { start: 0, size: 0, is_read_only: false });
                let span = buffer.or(null).or_else(|| buffers.shared(word));
                span.map_or(Object { name: address_of(name), ..UNKNOWN }, |span| span.object(name))
            });
            buffers.objects.push(object);
        }
        buffers
    }

    /// The shared allocation that `pointer` points into, or just past.
    fn shared(&self, pointer: u64) -> Option<Span> {
        (self.memories.shared)(pointer).or_else(|| (self.memories.shared)(pointer.checked_sub(1)?))
    }

    /// The object of a pointer whose origin is lost. If that could be any of several, it gets the room of them all.
    pub fn find(&self, pointer: u64) -> Option<Object> {
        let holders = self.objects.iter().flatten().filter(|object| object.size > 0 && object.holds(pointer, 0));
        let both = |one: Object, other: Object| {
            let start = one.start.min(other.start);
            let size = (one.start + one.size).max(other.start + other.size) - start;
            Object { start, size, traits: one.traits & other.traits, ..if start == one.start { one } else { other } }
        };
        let shared = self.shared(pointer).map(|span| span.object(c"a shared allocation"));
        holders.copied().chain(shared).reduce(both)
    }

    /// An argument's object. One that overlaps another may be written through that.
    fn of_argument(&self, index: usize) -> Option<Object> {
        let own = (*self.objects.get(index)?)?;
        let overlaps = |other: &&Object| {
            other.traits & Object::READ_ONLY == 0
                && other.start < own.start + own.size
                && own.start < other.start + other.size
        };
        let is_aliased = self.objects.iter().flatten().filter(overlaps).count() > usize::from(overlaps(&&own));
        Some(Object { traits: own.traits | if is_aliased { Object::WATCHED } else { 0 }, ..own })
    }

    pub fn name_of_image(&self, descriptor: u64) -> u64 {
        let index = self.images.iter().find(|image| image.0 == descriptor).map(|image| image.1);
        address_of(index.map_or(c"an image", |index| &self.names[index]))
    }
}

/// The arguments of one launch, with its local memory laid out anew: checked code has larger variables, and a gap must
/// follow each argument.
pub struct Arguments {
    pub block: Vec<u8>,
    pub local_memory: u64,
    /// For each argument: its object, and whether the start of that is an offset into local memory.
    objects: Vec<(Object, bool)>,
    _names: Vec<CString>,
}

impl Arguments {
    pub fn new(dispatch: &Dispatch<'_>, buffers: &Buffers<'_>) -> Self {
        let signature = &dispatch.kernel.signature;
        let (mut block, names) = (dispatch.arguments.to_vec(), names_of(signature));
        let is_local = |argument: &&Argument| argument.kind == ArgumentKind::Pointer(AddressSpace::Local);
        let offsets = signature.arguments.iter().filter(is_local).map(|argument| word_of(argument, dispatch.arguments));
        // Of a block's `local` arguments, only the offsets are left by now.
        let ends = offsets.clone().skip(1).chain([dispatch.local_memory]);
        let rooms = Vec::from_iter(offsets.zip(ends).map(|(start, end)| end - start));
        let mut sizes = if signature.is_block { &rooms } else { buffers.memories.local_sizes }.iter();
        let (mut objects, mut used) = (Vec::new(), dispatch.kernel.code.local_size);
        for ((index, argument), name) in signature.arguments.iter().enumerate().zip(&names) {
            objects.push(match is_local(&argument).then(|| sizes.next()).flatten() {
                Some(&size) => {
                    let start = (used + 1).next_multiple_of(BLOCK_ALIGNMENT as u64);
                    block[argument.offset as usize..][..size_of::<u64>()].copy_from_slice(&start.to_le_bytes());
                    used = start + size;
                    (Object { start, size, name: address_of(name), traits: Object::WATCHED }, true)
                }
                None => {
                    (buffers.of_argument(index).filter(|_| !signature.is_block).unwrap_or(Object::UNLIMITED), false)
                }
            });
        }
        Self { block, local_memory: used, objects, _names: names }
    }

    /// Their objects, for a thread whose local memory starts at `local_memory`.
    pub fn objects(&self, local_memory: u64) -> impl Iterator<Item = Object> {
        let place = move |&(object, is_local): &(Object, bool)| Object {
            start: object.start + if is_local { local_memory } else { 0 },
            ..object
        };
        self.objects.iter().map(place)
    }
}
