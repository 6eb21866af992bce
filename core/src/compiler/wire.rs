//! Requests and responses as bytes, for a compiler in another process.
//!
//! Unlike a stored binary, a message is only for a peer of the same release. The transport frames it.

use alloc::vec::Vec;

use super::*;
use crate::record::{Decode, Encode, Family, record, variants};
use crate::types::{BuildOptions, DeviceCode, DeviceData, Directive};
use crate::{Error, Result};

const RELEASE: &[u8] = concat!("cruller ", env!("CARGO_PKG_VERSION")).as_bytes();

variants!(Action { 0 => Compile, 1 => Build, 2 => BuildAndList, 3 => Disassemble });
variants!(Effort { 0 => Thorough, 1 => Quick, 2 => Fitted(fit), 3 => Checked(kernel) });
variants!(Known { 0 => Nothing, 1 => Number(number), 4 => Local(bytes), 2 => Sampler(bits), 3 => Image(order, kind, size) });
variants!(Language { 0 => OpenClC, 1 => SpirV, 2 => Ir, 3 => Llvm, 4 => MachineCode });
variants!(Family { 0 => Cpu, 1 => Gen, 2 => Ptx });
variants!(Directive { 0 => Define, 1 => Undefine, 2 => IncludeDirectory, 3 => Include, 4 => Warning, 5 => Limit });

record!(Target { machine, languages, extensions, features, macros });
record!(BuildOptions { language, directives, source_name, lanes, most_registers, flags, ..BuildOptions::default() });
record!(Fit { kernel, group_size, extent, is_disjoint, has_small_buffers, arguments });
record!(Input<'a> { language, bytes });
record!(Header<'a> { name, text });
record!(Specialization { id, bits });
record!(Request<'a> { action, effort, target, options, inputs, headers, specializations, working_directory });
record!(DeviceCode { code, constants, variables, zeroed_size, relocations, kernels, debug_object });
record!(FileUse { path, digest });
record!(Output { ir, kernels, code, listing });
record!(Response { output, log, files, volatile });

fn decode_message<'a, T: Decode<'a>>(mut message: &'a [u8]) -> Result<T> {
    if <&[u8]>::decode(&mut message)? != RELEASE {
        return Err(Error::Unsupported("the library and the compiler are from different releases"));
    }
    T::decode(&mut message)
}

/// The message that carries `request`.
pub fn encode_request(request: &Request<'_>) -> Result<Vec<u8>> {
    (RELEASE, request).encoded()
}

/// The request in `message`, whose inputs it borrows.
pub fn decode_request(message: &[u8]) -> Result<Request<'_>> {
    decode_message(message)
}

/// The message that carries `response`.
pub fn encode_response(response: &Response) -> Result<Vec<u8>> {
    let kernel = response.output.as_ref().and_then(|output| output.code.as_ref()?.kernels.first());
    let family = kernel.and_then(|kernel| match kernel.device_data {
        DeviceData::Cpu(_) => Some(Family::Cpu),
        DeviceData::Gen(_) => Some(Family::Gen),
        DeviceData::Ptx(_) => Some(Family::Ptx),
        DeviceData::Other(_) => None,
    });
    (RELEASE, (family, response)).encoded()
}

/// The response in `message`.
pub fn decode_response(message: &[u8]) -> Result<Response> {
    let (family, mut response): (Option<Family>, Response) = decode_message(message)?;
    if let (Some(family), Some(Output { code: Some(code), .. })) = (family, &mut response.output) {
        family.interpret(&mut code.kernels)?;
    }
    Ok(response)
}
