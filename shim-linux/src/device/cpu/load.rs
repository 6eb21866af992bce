//! Mapping CPU code. Pages are writable while they are filled, and executable only after that.

use std::ops::Range;

use cruller_core::{
    Allocator, Error,
    load::{self, Loaded},
    program::{DeviceCode, KernelSignature, Segment},
};

use super::debugger::Registration;
use crate::{
    device::LoadedProgram,
    error::Result,
    log::log,
    os::{PAGE_SIZE, Pages},
};

struct HostPages;

impl Allocator for HostPages {
    type Memory = Pages;

    fn page_size(&self) -> usize {
        PAGE_SIZE
    }

    fn allocate(&self, size: usize) -> cruller_core::Result<Pages> {
        Pages::new(size).map_err(|_| Error::OutOfDeviceMemory)
    }

    fn address(&self, pages: &Pages) -> u64 {
        pages.start().expose_provenance() as u64
    }

    fn bytes<'m>(&self, pages: &'m mut Pages) -> &'m mut [u8] {
        // SAFETY: the mapping is this long, and stays writable until `seal`, after which the loader does not call this.
        unsafe { std::slice::from_raw_parts_mut(pages.start(), pages.size()) }
    }

    fn seal(&self, pages: &mut Pages, segment: Segment, range: Range<usize>) -> cruller_core::Result<()> {
        let protection = match segment {
            Segment::Code => libc::PROT_READ | libc::PROT_EXEC,
            Segment::Constants => libc::PROT_READ,
            Segment::Variables => return Ok(()),
        };
        pages.protect(range, protection).map_err(|_| Error::Device("the system does not let this process map code"))
    }
}

struct Placement {
    // First, so that a debugger forgets the code before it is unmapped.
    _registration: Option<Registration>,
    _pages: Loaded<Pages>,
}

pub(super) fn load(code: &DeviceCode, signatures: &[KernelSignature], max_group_size: usize) -> Result<LoadedProgram> {
    let loaded = load::load(code, &HostPages)?;
    let kernels = LoadedProgram::kernels_of(code, signatures, |kernel| (loaded.entry(kernel), max_group_size));
    let debug_object = (!code.debug_object.is_empty()).then(|| load::debug_object(code, &loaded.addresses()));
    let debug_object = debug_object.and_then(|object| object.inspect_err(|error| log!("-g: {error}")).ok());
    let placement = Placement { _registration: debug_object.map(Registration::new), _pages: loaded };
    Ok(LoadedProgram { kernels, placement: Box::new(placement) })
}
