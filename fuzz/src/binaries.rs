//! Readers never panic, take memory in proportion to the file, and survive running out of it.

use arbitrary::Unstructured;
use cruller_core::Error;
use cruller_core::compiler::{Response, digest, wire};
use cruller_core::format::{self, Format, read_response, write_response};
use cruller_core::program::{Build, Failure};

use crate::heap::in_proportion;
use crate::relocation::check_loading;
use crate::sample;

/// Reads `file` as any format: SPIR-V, bitcode, GENC, patch tokens, zebin, fat archive, link inputs, AMD's ELF or CISA.
/// Whatever code it yields is loaded too.
pub(crate) fn any_binary(file: &[u8]) {
    let contents = in_proportion(file, || format::read(file));
    assert_ne!(contents.as_ref().err(), Some(&Error::OutOfMemory), "the reader's memory is out of proportion");
    for native in contents.iter().flat_map(|contents| &contents.natives) {
        check_loading(&native.code, 0x7000_0000);
        for kernel in native.code.kernels.iter().filter(|_| native.unusable.is_none()) {
            assert!(
                kernel.payload().iter().all(|payload| payload.check(kernel.lanes).is_ok()),
                "a bad payload was taken"
            );
        }
    }
    for machine in sample::machines() {
        let build = in_proportion(file, || Build::adopt(file, &machine));
        assert_ne!(build.result.as_ref().err(), Some(&Failure::OutOfMemory));
        assert!(build.result.is_ok() || !build.log.is_empty(), "a refusal must say why");
        assert!(build.result.is_err() || contents.is_ok(), "a file that cannot be read was taken");
    }
}

/// Writes a container and a worker's message, which must read back; then damages them, behind a mended checksum.
pub fn own_binaries(input: &[u8]) {
    let mut input = Unstructured::new(input);
    let Ok(output) = sample::output(&mut input) else { return };
    let response = Response { output: Some(output), ..Response::default() };
    let mut container = write_response(&response, sample::machines()[0], b"label").expect("a container");
    let mut message = wire::encode_response(&response).expect("a message");
    assert_eq!(read_response(&container), Ok((response.clone(), &b"label"[..])));
    assert_eq!(wire::decode_response(&message).as_ref(), Ok(&response));

    let intact = container.clone();
    for &[low, high, flipped] in input.take_rest().as_chunks().0.iter().take(4) {
        for bytes in [&mut container, &mut message] {
            let place = usize::from(u16::from_le_bytes([low, high])) % bytes.len();
            bytes[place] ^= flipped;
        }
    }
    let format = format::read(&container).map(|contents| contents.format);
    // With its magic damaged, an ELF file may pass for another vendor's, which is refused later.
    assert!(container == intact || format != Ok(Format::Cruller), "damage went unnoticed");
    let (content, checksum) = container.split_last_chunk_mut().expect("a checksum");
    *checksum = digest(content).to_le_bytes();
    any_binary(&container);
    assert_ne!(in_proportion(&container, || read_response(&container)).err(), Some(Error::OutOfMemory));
    assert_ne!(in_proportion(&message, || wire::decode_response(&message)).err(), Some(Error::OutOfMemory));
    assert_ne!(in_proportion(&message, || wire::decode_request(&message)).err(), Some(Error::OutOfMemory));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containers_and_messages() {
        sample::for_random_inputs(1000, own_binaries);
    }
}
