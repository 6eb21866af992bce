//! The memory of one launch.

use std::{ops::Range, sync::Arc};

use cruller_core::{
    abi::ImageDescriptor,
    intel::{Resources, Tiling, payload::Memory},
    program::{Access, ArgumentKind, KernelSignature},
};

use super::{memory::GpuMemory, object::Object, program::Placement, sampler_cache::Accesses};
use crate::device::{Allocation, Binding};

/// The constants of a program and the `constant` arguments of a launch, in one buffer.
pub struct Gathered {
    pub object: Arc<Object>,
    pub size: usize,
    /// The offset of each argument.
    pub offsets: Vec<(u32, u32)>,
}

pub struct LaunchMemory<'a> {
    pub placement: &'a Placement,
    pub bindings: Vec<(&'a Binding, &'a GpuMemory)>,
    pub printf_buffer: u64,
    pub scratch: Option<Arc<Object>>,
    pub private: Option<Arc<Object>>,
    pub gathered: Option<Gathered>,
    pub foreign_printf: Option<Arc<Object>>,
}

impl LaunchMemory<'_> {
    pub fn of_argument(&self, argument: u32) -> Option<&(&Binding, &GpuMemory)> {
        self.bindings.iter().find(|(binding, _)| binding.argument == Some(argument as usize))
    }

    /// The memory around a pointer, which may point just past its end.
    fn around(&self, pointer: u64) -> Option<&GpuMemory> {
        let all = || self.bindings.iter().map(|binding| binding.1);
        all()
            .find(|memory| memory.addresses().contains(&pointer))
            .or_else(|| all().find(|memory| memory.addresses().end == pointer))
    }

    /// What a kernel with this signature may do to its arguments.
    pub fn accesses(&self, signature: &KernelSignature) -> Accesses {
        let mut accesses = Accesses::default();
        for (binding, memory) in &self.bindings {
            let kind = binding.argument.and_then(|index| signature.arguments.get(index)).map(|argument| argument.kind);
            match (kind, binding.image) {
                (Some(ArgumentKind::Image(_, Access::Read)), Some(image)) => {
                    accesses.sampled.push((memory.object.handle(), [image.channel_order, image.channel_type]));
                }
                _ => accesses.written.push(memory.object.handle()),
            }
        }
        accesses
    }

    pub fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        let own = [
            self.scratch.as_ref(),
            self.private.as_ref(),
            self.foreign_printf.as_ref(),
            self.gathered.as_ref().map(|gathered| &gathered.object),
        ];
        self.bindings
            .iter()
            .map(|binding| &binding.1.object)
            .chain([self.placement.loaded.memory()])
            .chain(own.into_iter().flatten())
    }
}

impl Resources for LaunchMemory<'_> {
    fn buffer(&self, argument: u32, pointer: u64) -> Range<u64> {
        match self.of_argument(argument) {
            Some((Binding { range, .. }, memory)) if memory.exceeds_a_surface() => {
                memory.address() + range.start as u64..memory.address() + range.end as u64
            }
            Some((_, memory)) => memory.addresses(),
            None => self.around(pointer).map_or(0..0, GpuMemory::addresses),
        }
    }

    fn image(&self, argument: u32) -> Option<ImageDescriptor> {
        self.of_argument(argument).and_then(|(binding, memory)| Some(memory.image(binding.image?)))
    }

    fn tiling(&self, argument: u32) -> Tiling {
        self.of_argument(argument).map_or(Tiling::Linear, |binding| binding.1.tiling)
    }

    fn memory(&self, memory: Memory) -> Range<u64> {
        let first = |object: &Object, size: usize| object.address()..object.address() + size as u64;
        let whole = |object: &Option<Arc<Object>>| object.as_ref().map_or(0..0, |object| first(object, object.size()));
        match memory {
            Memory::Constants => self.placement.constants.clone(),
            Memory::Variables => self.placement.variables.clone(),
            Memory::Printf => {
                self.around(self.printf_buffer).map_or(0..0, |memory| self.printf_buffer..memory.addresses().end)
            }
            Memory::Private => whole(&self.private),
            Memory::IntelPrintfByAddress | Memory::IntelPrintfByIndex(_) => whole(&self.foreign_printf),
            Memory::GatheredConstants => self.gathered.as_ref().map_or(0..0, |all| first(&all.object, all.size)),
        }
    }

    fn scratch(&self) -> u64 {
        self.scratch.as_ref().map_or(0, |object| object.address())
    }

    fn gathered_offset(&self, argument: u32) -> Option<u32> {
        let offsets = &self.gathered.as_ref()?.offsets;
        Some(offsets.iter().find(|entry| entry.0 == argument).map_or(0, |entry| entry.1))
    }

    fn is_shared(&self, argument: u32) -> bool {
        self.of_argument(argument).is_some_and(|binding| binding.1.object.is_shared())
    }
}
