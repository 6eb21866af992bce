//! What a command does.

use std::{ops::Range, sync::Arc};

use cruller_core::program::KernelCode;

use super::{HostPointer, KernelLaunch, Mapping, Memory, Shared, Use};
use crate::device::{Extent, Layout};

#[derive(Clone)]
pub enum Base {
    Host(HostPointer),
    Memory(Shared<Memory>),
}

impl Base {
    /// The first byte in the host's memory.
    pub fn address(&self) -> *mut u8 {
        match self {
            Self::Host(pointer) => pointer.get(),
            Self::Memory(memory) => memory.host_address(),
        }
    }
}

/// The source or the destination of a transfer. Its box has been checked to lie inside the memory object.
#[derive(Clone)]
pub struct Region {
    pub base: Base,
    pub layout: Layout,
}

impl Region {
    pub fn memory(&self) -> Option<&Shared<Memory>> {
        if let Base::Memory(memory) = &self.base { Some(memory) } else { None }
    }
}

/// A range of a memory object, and what is done with it.
pub struct Visit {
    pub memory: Shared<Memory>,
    pub range: Range<usize>,
    pub usage: Use,
}

impl Visit {
    pub fn whole(memory: Shared<Memory>, usage: Use) -> Self {
        Self { range: 0..memory.size, memory, usage }
    }
}

pub enum Action {
    /// Only takes its place in the order.
    Nothing,
    /// In an out-of-order queue, waits for all earlier commands if it names no events.
    Marker,
    /// As a marker, and holds back all later commands.
    Barrier,
    Kernel(KernelLaunch),
    Copy {
        from: Region,
        to: Region,
        extent: Extent,
    },
    Fill {
        to: Region,
        extent: Extent,
        pattern: Vec<u8>,
    },
    /// Brings memory to the host, then calls the function if there is one.
    OnHost(Vec<Visit>, Option<Box<dyn Fn() + Send + Sync>>),
    /// Hands a mapping to the host. The base keeps its memory object alive.
    Map(Arc<Mapping>, Base),
    /// Takes back a mapping for writing.
    Unmap(Arc<Mapping>, Base),
    /// Brings memory to the queue's device.
    Migrate(Vec<Visit>),
    /// Gives imported objects to others, who are to read them, or takes them back as overwritten.
    HandOver(Vec<Shared<Memory>>, Use),
    /// The actions of a command buffer, in order.
    Sequence(Arc<Vec<Arc<Action>>>),
}

impl Action {
    /// Whether it launches a kernel that passes `test`.
    pub fn any_kernel(&self, test: fn(&KernelCode) -> bool) -> bool {
        match self {
            Self::Kernel(launch) => test(&launch.invocation.placed.kernel().code),
            Self::Sequence(actions) => actions.iter().any(|action| action.any_kernel(test)),
            _ => false,
        }
    }
}
