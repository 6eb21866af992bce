//! Joins LLVM's ELF objects into the three segments of a [`DeviceCode`].

use super::architecture::{Architecture, Field, Fixup};
use crate::{Error, Result};
use cruller_core::program::{DeviceCode, Relocation, Segment};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind};
use rustc_hash::FxHashMap;

type File<'a> = ElfFile64<'a, LittleEndian>;
type Place = (Segment, u64);

/// An object, with the place of each section that is loaded.
struct Placed<'a> {
    file: File<'a>,
    sections: FxHashMap<usize, Place>,
}

fn unreadable(error: object::Error) -> Error {
    Error::new(format!("LLVM wrote an object that cannot be read: {error}"))
}

/// Whether an object refers to anything that it does not define.
pub fn has_imports(object: &[u8]) -> bool {
    File::parse(object).is_ok_and(|file| file.symbols().any(|symbol| symbol.is_undefined()))
}

/// Fills the segments and relocations of `code`, and the entries of its kernels.
pub fn link(objects: &[Vec<u8>], architecture: &dyn Architecture, code: &mut DeviceCode) -> Result<()> {
    let mut placed = Vec::new();
    for object in objects {
        placed.push(Placed { file: File::parse(&object[..]).map_err(unreadable)?, sections: FxHashMap::default() });
    }
    // Zeroed sections come last, as they are not stored.
    for zeroed in [false, true] {
        placed.iter_mut().try_for_each(|object| object.place_sections(zeroed, code))?;
    }
    let mut exports = FxHashMap::default();
    for object in &placed {
        let defined = object.file.symbols().filter(|symbol| symbol.is_global());
        exports.extend(defined.filter_map(|symbol| Some((symbol.name().ok()?, object.place_of(&symbol)?))));
    }
    let find = |name: &str| exports.get(name).copied().ok_or_else(|| Error::new(format!("undefined symbol '{name}'")));
    placed.iter().try_for_each(|object| object.relocate(&find, architecture, code))?;
    for kernel in &mut code.kernels {
        kernel.entry = find(&kernel.name)?.1;
    }
    Ok(())
}

impl<'a> Placed<'a> {
    fn place_sections(&mut self, zeroed: bool, code: &mut DeviceCode) -> Result<()> {
        for section in
            self.file.sections().filter(|section| (section.kind() == SectionKind::UninitializedData) == zeroed)
        {
            let alignment = section.align().max(1);
            let (segment, bytes) = match section.kind() {
                SectionKind::Text => (Segment::Code, &mut code.code),
                SectionKind::ReadOnlyData | SectionKind::ReadOnlyString => (Segment::Constants, &mut code.constants),
                SectionKind::Data if section.name().is_ok_and(|name| name.starts_with(".data.rel.ro")) => {
                    (Segment::Constants, &mut code.constants)
                }
                SectionKind::Data => (Segment::Variables, &mut code.variables),
                SectionKind::UninitializedData => {
                    let stored = code.variables.len() as u64;
                    let offset = (stored + code.zeroed_size).next_multiple_of(alignment);
                    code.zeroed_size = offset + section.size() - stored;
                    self.sections.insert(section.index().0, (Segment::Variables, offset));
                    continue;
                }
                _ => continue,
            };
            bytes.resize(bytes.len().next_multiple_of(alignment as usize), 0);
            self.sections.insert(section.index().0, (segment, bytes.len() as u64));
            bytes.extend_from_slice(section.data().map_err(unreadable)?);
        }
        Ok(())
    }

    fn place_of(&self, symbol: &impl ObjectSymbol<'a>) -> Option<Place> {
        let (segment, start) = self.sections.get(&symbol.section_index()?.0)?;
        Some((*segment, start + symbol.address()))
    }

    fn relocate(
        &self,
        find: &dyn Fn(&str) -> Result<Place>,
        architecture: &dyn Architecture,
        code: &mut DeviceCode,
    ) -> Result<()> {
        for section in self.file.sections() {
            let Some(&(segment, start)) = self.sections.get(&section.index().0) else { continue };
            for (offset, relocation) in section.relocations() {
                let fixup = match relocation.flags() {
                    RelocationFlags::Elf { r_type } => architecture.fixup(r_type),
                    _ => None,
                };
                let (Some(fixup), RelocationTarget::Symbol(symbol)) = (fixup, relocation.target()) else {
                    return Err(
                        format!("the code needs a relocation that is not supported: {:?}", relocation.flags()).into()
                    );
                };
                let symbol = self.file.symbol_by_index(symbol).map_err(unreadable)?;
                let (target, address) =
                    self.place_of(&symbol).map_or_else(|| find(symbol.name().map_err(unreadable)?), Ok)?;
                let (offset, addend) = (start + offset, address as i64 + relocation.addend());
                match fixup {
                    Fixup::AtLoad(kind) => code.relocations.push(Relocation { segment, offset, kind, target, addend }),
                    Fixup::Distance(field) if code.code.len() >> (field.width + field.scale - 1) > 0 => {
                        return Err(Error::new("the code is too large for its calls to reach"));
                    }
                    Fixup::Distance(field) => fill(&mut code.code, offset, &field, addend - offset as i64)?,
                    Fixup::PageOffset(field) => fill(&mut code.code, offset, &field, addend & 0xfff)?,
                }
            }
        }
        Ok(())
    }
}

/// Puts `value` into the empty field of the instruction at `offset`.
fn fill(code: &mut [u8], offset: u64, &Field { start, width, scale }: &Field, value: i64) -> Result<()> {
    let instruction = code.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut);
    let instruction = instruction.ok_or_else(|| Error::new("LLVM wrote a relocation outside the code"))?;
    let bits = (value >> scale) as u32 & ((1 << width) - 1);
    *instruction = (u32::from_le_bytes(*instruction) | bits << start).to_le_bytes();
    Ok(())
}
