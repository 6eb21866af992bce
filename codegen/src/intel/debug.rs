//! The debug object of a `-g` build: an ELF file with the code, a symbol for each kernel and a DWARF 4 line table.

use crate::{Result, ir};
use cruller_core::program::DeviceCode;
use gimli::write::{self as dwarf, Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections};
use object::build::elf::{Builder, SectionData};
use object::elf;
use rustc_hash::FxHashMap;

const EM_INTEL_GRAPHICS: elf::Machine = elf::Machine(205);

/// The files and lines that instructions refer to by number, from 1. Number 0 stands for none.
#[derive(Default)]
pub struct Locations {
    places: Vec<(String, u32)>,
    numbers: FxHashMap<(String, u32), u32>,
}

impl Locations {
    pub fn of(&mut self, instruction: ir::Value) -> u32 {
        let place = Some(instruction.line()).filter(|&line| line > 0).map(|line| (instruction.file_name(), line));
        // DWARF cannot hold such names.
        let Some(place) = place.filter(|(name, _)| !name.is_empty() && !name.contains('\0')) else { return 0 };
        *self.numbers.entry(place).or_insert_with_key(|place| {
            self.places.push(place.clone());
            self.places.len() as u32
        })
    }

    /// The file and the line of a number; line 0 for none.
    pub fn place(&self, number: u32) -> (String, u32) {
        (number as usize).checked_sub(1).map(|index| self.places[index].clone()).unwrap_or_default()
    }

    /// `rows` has the offset and the location of each instruction, in order.
    pub fn object(&self, code: &DeviceCode, rows: &[(u32, u32)]) -> Result<Vec<u8>> {
        let size = code.code.len() as u64;
        let lines = self.dwarf(rows, size).map_err(|why| why.to_string())?;
        let mut file = Builder::new(object::Endianness::Little, true);
        (file.header.e_type, file.header.e_machine) = (elf::ET_REL, EM_INTEL_GRAPHICS);
        let mut add = |name: &'static str, kind, data| {
            let section = file.sections.add();
            (section.name, section.sh_type, section.data, section.sh_addralign) = (name.into(), kind, data, 8);
            section.id()
        };
        let text = add(".text", elf::SHT_PROGBITS, SectionData::Data(code.code[..].into()));
        add(".symtab", elf::SHT_SYMTAB, SectionData::Symbol);
        add(".strtab", elf::SHT_STRTAB, SectionData::String);
        add(".shstrtab", elf::SHT_STRTAB, SectionData::SectionString);
        for section in [gimli::SectionId::DebugAbbrev, gimli::SectionId::DebugInfo, gimli::SectionId::DebugLine] {
            let bytes = lines.get(section).map_or(&[][..], EndianVec::slice);
            add(section.name(), elf::SHT_PROGBITS, SectionData::Data(bytes.into()));
        }
        file.sections.get_mut(text).sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        for (kernel, end) in code.kernels.iter().zip(code.kernels.iter().skip(1).map(|next| next.entry).chain([size])) {
            let symbol = file.symbols.add();
            (symbol.name, symbol.section) = (kernel.name[..].into(), Some(text));
            (symbol.st_value, symbol.st_size) = (kernel.entry, end - kernel.entry);
            symbol.set_st_info(elf::STB_GLOBAL, elf::STT_FUNC);
        }
        let mut bytes = Vec::new();
        file.write(&mut bytes).map_err(|why| why.to_string())?;
        Ok(bytes)
    }

    fn dwarf(&self, rows: &[(u32, u32)], size: u64) -> dwarf::Result<Sections<EndianVec<gimli::LittleEndian>>> {
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };
        let (text, name) = (|text: &str| LineString::String(text.into()), self.places.first().map_or("?", |it| &it.0));
        let mut table = LineProgram::new(encoding, Default::default(), text(""), None, text(name), None);
        table.begin_sequence(Some(Address::Constant(0)));
        let located = Vec::from_iter(rows.iter().filter(|row| row.1 != 0));
        for &(offset, location) in located.chunk_by(|one, next| one.1 == next.1).map(|run| run[0]) {
            let (name, line) = &self.places[location as usize - 1];
            table.row().file = table.add_file(text(name), table.default_directory(), None);
            (table.row().address_offset, table.row().line) = (offset.into(), (*line).into());
            table.generate_row();
        }
        table.end_sequence(size);
        let (mut dwarf, mut sections) = (DwarfUnit::new(encoding), Sections::new(EndianVec::new(gimli::LittleEndian)));
        dwarf.unit.line_program = table;
        let unit = dwarf.unit.get_mut(dwarf.unit.root());
        unit.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        unit.set(gimli::DW_AT_high_pc, AttributeValue::Udata(size));
        dwarf.write(&mut sections).map(|()| sections)
    }
}

#[cfg(test)]
mod tests {
    use cruller_core::intel::Generation;
    use std::process::Command;

    #[test]
    fn addr2line_finds_the_kernel_and_the_line_of_each_store() {
        let source =
            "kernel void first(global int *a) {\n  a[0] = 1;\n}\nkernel void second(global int *a) {\n\n  a[1] = 2;\n}";
        let code = crate::compile(&crate::testing::request("skl", source, "-g")).output.unwrap().code.unwrap();
        let listing = crate::intel::disassemble(&code.code, Generation::Gen9);
        let offsets = listing
            .lines()
            .filter(|line| line.contains("sends"))
            .map(|line| line.split_whitespace().nth(1).unwrap().parse::<u32>().unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &code.debug_object).unwrap();
        let mut addr2line = Command::new("addr2line");
        addr2line.args(["-f", "-j", ".text", "-e"]).arg(file.path()).args(offsets.map(|offset| format!("{offset:#x}")));
        let answer = String::from_utf8(addr2line.output().expect("binutils is installed").stdout).unwrap();
        let found: Vec<_> = answer.lines().map(|line| line.rsplit(':').next().unwrap()).collect();
        assert_eq!(found, ["first", "2", "second", "6"]);
    }
}
