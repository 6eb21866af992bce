//! The readers of other drivers' formats, each as a target of its own.

use cruller_core::format::{self, Format};

use crate::binaries::any_binary;

/// Bytes at an offset.
type Mark = (usize, &'static [u8]);

const ELF: Mark = (0, b"\x7fELF");
const ELF_LITTLE_ENDIAN: Mark = (5, &[1]);
const ELF_CLASS: usize = 4;
/// The type, and after it the machine.
const ELF_TYPE: usize = 16;

/// A reader, by the marks that lead to it.
pub struct Reader {
    /// Each is enough by itself.
    signatures: &'static [&'static [Mark]],
    formats: &'static [Format],
}

macro_rules! elf {
    ($class:literal, $type_and_machine:literal) => {
        &[ELF, (ELF_CLASS, &[$class]), ELF_LITTLE_ENDIAN, (ELF_TYPE, $type_and_machine)]
    };
}

impl Reader {
    pub const AMD: Self = Self {
        signatures: &[elf!(2, b"\x02\0\xd4\x07"), elf!(1, b"\x02\0\xd4\x07"), elf!(1, b"\0\0\xe9\x03")],
        formats: &[Format::Amd],
    };
    pub const BITCODE: Self = Self {
        signatures: &[
            &[(0, b"BC\xc0\xde")],
            &[(0, b"\xde\xc0\x17\x0b")],
            &[(0, b"\x01BC\xc0\xde")],
            &[(0, b"\x02BC\xc0\xde")],
        ],
        formats: &[Format::Bitcode, Format::BeignetBitcode],
    };
    pub const CISA: Self = Self { signatures: &[&[(0, b"CISA")]], formats: &[Format::Cisa] };
    pub const FAT_ARCHIVE: Self = Self { signatures: &[&[(0, b"!<arch>\n")]], formats: &[Format::Fat] };
    pub const GENC: Self = Self { signatures: &[&[(0, b"\x01GENC")]], formats: &[Format::Genc] };
    pub const LINK_INPUTS: Self =
        Self { signatures: &[elf!(2, b"\x02\xff\0\0"), elf!(2, b"\x03\xff\0\0")], formats: &[Format::LinkInputs] };
    pub const PATCH_TOKENS: Self =
        Self { signatures: &[elf!(2, b"\x04\xff\0\0"), &[(0, b"CTNI")]], formats: &[Format::PatchTokens] };
    pub const SPIRV: Self =
        Self { signatures: &[&[(0, b"\x03\x02\x23\x07")], &[(0, b"\x07\x23\x02\x03")]], formats: &[Format::SpirV] };
    pub const ZEBIN: Self = Self {
        signatures: &[elf!(2, b"\x01\0\xcd\0"), elf!(1, b"\x01\0\xcd\0"), elf!(2, b"\x12\xff\0\0")],
        formats: &[Format::Zebin],
    };

    fn takes(&self, file: &[u8]) -> bool {
        let has = |&(offset, bytes): &Mark| file.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
        self.signatures.iter().any(|marks| marks.iter().all(has))
    }

    /// Gives `input` one of the reader's signatures if it has none, so that no run is spent on another reader.
    fn signed(&self, input: &[u8]) -> Vec<u8> {
        let mut file = input.to_vec();
        if !self.takes(input) {
            for &(offset, bytes) in self.signatures[input.len() % self.signatures.len()] {
                file.resize(file.len().max(offset + bytes.len()), 0);
                file[offset..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        file
    }

    /// Reads `input` as this format.
    pub fn check(&self, input: &[u8]) {
        let file = self.signed(input);
        any_binary(&file);
        // Our own container is told by a mark further in, and comes first.
        let format = format::read(&file).map_or(Format::Cruller, |contents| contents.format);
        assert!(format == Format::Cruller || self.formats.contains(&format), "it was read as {format:?}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const READERS: [Reader; 9] = [
        Reader::AMD,
        Reader::BITCODE,
        Reader::CISA,
        Reader::FAT_ARCHIVE,
        Reader::GENC,
        Reader::LINK_INPUTS,
        Reader::PATCH_TOKENS,
        Reader::SPIRV,
        Reader::ZEBIN,
    ];

    #[test]
    fn every_signature_leads_to_a_reader() {
        let unknown = format::read(b"").err();
        for reader in READERS {
            for length in 0..reader.signatures.len() {
                assert_ne!(format::read(&reader.signed(&vec![0; length])).err(), unknown, "{:?}", reader.formats);
            }
        }
    }

    #[test]
    fn damaged_samples_of_every_format() {
        let mut rng = fastrand::Rng::with_seed(1);
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/binaries")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| !matches!(path.extension().and_then(|text| text.to_str()), Some("cl" | "ll" | "md")));
        paths.sort();
        assert!(paths.len() >= 20);
        let mut samples: Vec<_> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
        let contents: Vec<_> = samples.iter().map(|file| format::read(file).unwrap()).collect();
        let inputs = contents.iter().flat_map(|contents| &contents.inputs).map(|input| input.bytes.to_vec());
        let module = inputs.into_iter().find(|bytes| Reader::SPIRV.takes(bytes));
        samples.extend(module);

        for reader in &READERS {
            assert!(samples.iter().any(|file| reader.takes(file)), "there is no sample of {:?}", reader.formats);
        }
        for intact in samples {
            let reader = READERS.iter().find(|reader| reader.takes(&intact));
            for _ in 0..300 {
                let mut file = intact.clone();
                for _ in 0..rng.u32(1..4) {
                    let place = rng.usize(..file.len());
                    file[place] = [0, 0xff, rng.u8(..)][rng.usize(..3)];
                }
                file.truncate(rng.usize(..8 * file.len()));
                match reader {
                    Some(reader) => reader.check(&file),
                    None => any_binary(&file),
                }
            }
        }
    }
}
