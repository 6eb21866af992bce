//! Mapping CPU code. Pages are writable while they are filled, and executable only after that.

use std::io;

use cruller_core::{
    load::{self, Addresses},
    program::{DeviceCode, KernelSignature, Segment},
};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::{code_space::Room, debugger::Registration, perf};
use crate::{
    device::{self, LoadedProgram},
    error::{Error, Result},
    log::log,
    os::{PAGE_SIZE, architecture},
};

pub struct Placement {
    // First, so that a debugger forgets the code before it is unmapped.
    _registration: Option<Registration>,
    _room: Option<Room>,
}

fn refusal(error: io::Error) -> Error {
    Error::new(CL_OUT_OF_RESOURCES, format!("the program's code cannot be mapped: {error}"))
}

fn place(code: &DeviceCode) -> Result<(Room, Addresses)> {
    let constants_offset = code.code.len().next_multiple_of(PAGE_SIZE);
    let variables_size = code.size(Segment::Variables) as usize;
    let room = Room::new(constants_offset + code.constants.len(), variables_size).map_err(refusal)?;
    let offsets = [room.sealed.start, room.sealed.start + constants_offset, room.variables.start];
    let starts = offsets.map(|offset| room.block.start().wrapping_add(offset));
    let [code_start, constants, variables] = starts.map(|start| start.expose_provenance() as u64);
    let addresses = Addresses { code: code_start, constants, variables };
    for (segment, start) in [Segment::Code, Segment::Constants, Segment::Variables].into_iter().zip(starts) {
        // SAFETY: the room was sized for the segments, is this program's alone, and is not sealed yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, code.size(segment) as usize) };
        load::place(code, segment, &addresses, bytes)?;
    }
    room.block.make_executable(room.sealed.clone()).map_err(refusal)?;
    // SAFETY: the code was placed there, and nothing writes it any more.
    architecture::publish_code(unsafe { std::slice::from_raw_parts(starts[0], code.code.len()) });
    Ok((room, addresses))
}

pub(super) fn load(code: &DeviceCode, signatures: &[KernelSignature], max_group_size: usize) -> Result<LoadedProgram> {
    let (room, addresses) = place(code)?;
    let kernels = LoadedProgram::kernels_of(code, signatures, |kernel| (addresses.code + kernel.entry, max_group_size));
    let debug_object = load::debug_object(code, &addresses).inspect_err(|error| log!("no symbols: {error}")).ok();
    let mut placement = Placement { _registration: debug_object.map(Registration::new), _room: Some(room) };
    if perf::announce(code, addresses.code) {
        std::mem::forget(placement._room.take());
    }
    Ok(LoadedProgram { kernels, placement: device::Placement::Cpu { _mapped: placement } })
}
