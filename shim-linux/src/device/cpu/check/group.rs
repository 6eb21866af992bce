//! Judges what the work-items of one group do.

use std::ops::Range;

use cruller_core::{
    abi::{GroupRun, ImageDescriptor},
    check::{Object, Site},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    history::{History, Touch},
    objects::{Arguments, Buffers, UNKNOWN, address_of},
    order::{Divergence, Order},
    report::{Fault, Reporter, Use},
};
use crate::os::{PAGE_SIZE, is_mapped};

/// One thread's view of a launch. It serves one group after another.
pub struct Group<'a> {
    buffers: &'a Buffers<'a>,
    /// What [`Hooks::arguments`](cruller_core::check::Hooks::arguments) points to.
    pub arguments: Vec<Object>,
    local_memory: Range<u64>,
    /// Whether each byte of local memory has been written.
    written: Vec<bool>,
    order: Order<'a>,
    history: History<'a>,
    reporter: Reporter<'a>,
    /// The objects that kernels have been given the addresses of.
    found: FxHashMap<Object, Box<Object>>,
    mapped_pages: FxHashSet<u64>,
}

impl<'a> Group<'a> {
    pub fn new(buffers: &'a Buffers<'a>, reporter: Reporter<'a>) -> Self {
        let (arguments, local_memory, written, order, history, found, mapped_pages) = Default::default();
        Self { buffers, arguments, local_memory, written, order, history, reporter, found, mapped_pages }
    }

    pub fn start(&mut self, group: &GroupRun, arguments: &Arguments, local_memory: u64) {
        self.arguments.clear();
        self.arguments.extend(arguments.objects(local_memory));
        self.local_memory = local_memory..local_memory + arguments.local_memory;
        self.written.clear();
        self.written.resize(arguments.local_memory as usize, false);
        let items = group.local_size.iter().product::<u32>() as usize;
        self.order.restart(items, self.reporter.kernel.code.sub_group_size);
        self.history.clear();
        self.reporter.group = *group;
    }

    pub fn finish(&mut self) {
        self.end_meeting();
        let divergence = self.order.release();
        self.diverge(divergence);
        self.reporter.flush();
    }

    fn diverge(&mut self, divergence: Option<Divergence<'a>>) {
        if let Some(divergence) = divergence {
            self.reporter.report(divergence.site, divergence.item, Fault::Barrier(divergence));
        }
    }

    fn end_meeting(&mut self) {
        let divergence = self.order.end_meeting();
        self.diverge(divergence);
    }

    /// To be called whenever `item` does anything but meet its sub-group.
    fn notice(&mut self, item: u32) {
        self.end_meeting();
        let divergence = self.order.notice(item);
        self.diverge(divergence);
    }

    /// The object of a pointer that is to none of the variables that the code knows.
    fn object_of(&self, pointer: u64) -> Option<Object> {
        let Range { start, end } = self.local_memory;
        let object = match start < end && (start..=end).contains(&pointer) {
            true => {
                let is_holder = |object: &&Object| object.start >= start && object.holds(pointer, 0);
                let whole = Object { start, size: end - start, name: address_of(c"local memory"), traits: 0 };
                *self.arguments.iter().find(is_holder).unwrap_or(&whole)
            }
            false => self.buffers.find(pointer)?,
        };
        Some(Object { traits: if object.traits == 0 { Object::WATCHED } else { object.traits }, ..object })
    }

    pub fn find(&mut self, pointer: u64) -> &Object {
        let object = self.object_of(pointer).unwrap_or(UNKNOWN);
        self.found.entry(object).or_insert_with(|| Box::new(object))
    }

    /// Kernels may use any of the application's memory, so an unknown address is a fault only if nothing is there.
    fn is_mapped(&mut self, address: u64, bytes: u64) -> bool {
        let mut pages = [address, address.wrapping_add(bytes - 1)].into_iter().map(|at| at & !(PAGE_SIZE as u64 - 1));
        pages.all(|page| self.mapped_pages.contains(&page) || (is_mapped(page) && self.mapped_pages.insert(page)))
    }

    /// Returns whether the access is to be made. `data` is what a plain write stores.
    pub fn access(&mut self, site: &'a Site, item: u32, mut access: Use, data: &[u8]) -> bool {
        let Use { address, bytes, .. } = access;
        self.notice(item);
        if bytes == 0 {
            return true;
        }
        if access.object.traits & Object::UNKNOWN != 0 {
            match self.object_of(address).filter(|object| object.holds(address, bytes)) {
                Some(object) => access.object = object,
                None if self.is_mapped(address, bytes) => return true,
                None => {}
            }
        }
        let is_read_only = access.object.traits & Object::READ_ONLY != 0;
        if !access.object.holds(address, bytes) {
            self.reporter.report(site, item, Fault::Stray(access));
            return false;
        }
        if is_read_only && site.is(Site::WRITES) {
            self.reporter.report(site, item, Fault::ReadOnly(access));
            return false;
        }
        let is_local = self.local_memory.contains(&address);
        if is_local && !self.use_local_memory(site, address, bytes) && !self.order.is_lost {
            self.reporter.report(site, item, Fault::Unwritten(access));
        }
        if self.order.can_race() {
            let mark = self.order.mark(site, item);
            for part in site.elements.ranges(bytes as usize) {
                let (address, bytes) = (address + part.start as u64, part.len() as u64);
                let touch = Touch { mark, address, bytes, is_local, data: data.get(part).unwrap_or(data) };
                if let Some(rival) = self.history.record(&touch, &self.order) {
                    let access = Use { address, bytes, ..access };
                    self.reporter.report(site, item, Fault::Race { access, rival, is_local });
                }
            }
        }
        true
    }

    /// Returns whether all that the access reads has been written.
    fn use_local_memory(&mut self, site: &Site, address: u64, bytes: u64) -> bool {
        let offset = (address - self.local_memory.start) as usize;
        let Some(written) = self.written.get_mut(offset..offset + bytes as usize) else { return true };
        let parts = || site.elements.ranges(bytes as usize);
        let is_defined = !site.is(Site::READS)
            || if site.is(Site::COPIES) {
                written.contains(&true)
            } else {
                parts().all(|part| !written[part].contains(&false))
            };
        if site.is(Site::WRITES) {
            parts().for_each(|part| written[part].fill(true));
        }
        is_defined
    }

    /// An access that also leaves its object gets its own report.
    pub fn stray_index(&mut self, site: &'a Site, item: u32, access: Use, index: i64, length: u64) {
        if access.object.name != 0 && access.object.holds(access.address, access.bytes) {
            self.reporter.report(site, item, Fault::Index { access, index, length });
        }
    }

    /// Of `position`, the first `dimensions` are coordinates, and the next is the layer of an array.
    pub fn write_pixel(
        &mut self,
        site: &'a Site,
        item: u32,
        image: &ImageDescriptor,
        shape: (usize, bool),
        position: [i64; 3],
    ) {
        let (dimensions, is_array) = shape;
        self.notice(item);
        let mut size = [image.width, image.height, image.depth].map(i64::from);
        size.iter_mut().skip(dimensions).for_each(|layers| *layers = image.layers.into());
        let axes = (dimensions + usize::from(is_array)).min(size.len());
        if !(0..axes).all(|axis| (0..size[axis]).contains(&position[axis])) {
            let name = self.buffers.name_of_image(std::ptr::from_ref(image).addr() as u64);
            self.reporter.report(site, item, Fault::Pixel { name, position, size, axes });
        }
    }

    pub fn barrier(&mut self, site: &'a Site, item: u32, flags: u64) {
        self.notice(item);
        let divergence = self.order.arrive(site, item, flags);
        self.diverge(divergence);
    }

    pub fn sub_group_barrier(&mut self, site: &'a Site, item: u32) {
        let divergences = [self.order.notice(item), self.order.meet_sub_group(site, item)];
        divergences.into_iter().for_each(|divergence| self.diverge(divergence));
    }
}
