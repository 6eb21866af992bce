//! The debug object of a `-g` build: an ELF file with the code, a symbol for each kernel and a DWARF 4 line table.

use crate::ir;
use cruller_core::program::DeviceCode;
use rustc_hash::FxHashMap;

/// The source locations that instructions refer to by index. Index 0 stands for none.
#[derive(Default)]
pub struct Locations {
    files: Vec<String>,
    /// A file's number, from 1, and a line.
    places: Vec<(usize, u32)>,
    indices: FxHashMap<(usize, u32), u32>,
}

impl Locations {
    pub fn of(&mut self, instruction: ir::Value) -> u32 {
        let line = instruction.line();
        if line == 0 {
            return 0;
        }
        let name = instruction.file_name();
        if !self.files.contains(&name) {
            self.files.push(name.clone());
        }
        let place = (1 + self.files.iter().take_while(|known| **known != name).count(), line);
        *self.indices.entry(place).or_insert_with(|| {
            self.places.push(place);
            self.places.len() as u32
        })
    }

    /// `rows` has the offset and the location of each instruction, in order.
    pub fn object(&self, code: &DeviceCode, rows: &[(u32, u32)]) -> Vec<u8> {
        let (symbols, names) = symbols(code);
        elf(&[
            Section { flags: ALLOCATED_AND_EXECUTABLE, ..Section::new(".text", PROGRAM_BITS, &code.code) },
            Section { link: 3, entry_size: SYMBOL_SIZE, ..Section::new(".symtab", SYMBOL_TABLE, &symbols) },
            Section::new(".strtab", STRING_TABLE, &names),
            Section::new(".debug_abbrev", PROGRAM_BITS, UNIT_ABBREVIATION),
            Section::new(".debug_info", PROGRAM_BITS, &self.unit(code.code.len() as u64)),
            Section::new(".debug_line", PROGRAM_BITS, &self.line_table(rows, code.code.len() as u32)),
        ])
    }

    fn unit(&self, code_size: u64) -> Vec<u8> {
        const ADDRESS_SIZE: u8 = 8;
        let name = self.files.first().map_or("", String::as_str);
        let header = [&DWARF_VERSION.to_le_bytes()[..], &0u32.to_le_bytes(), &[ADDRESS_SIZE]].concat();
        counted(
            &[
                &header,
                &[1][..],
                name.as_bytes(),
                &[0],
                &0u32.to_le_bytes(),
                &0u64.to_le_bytes(),
                &code_size.to_le_bytes(),
            ]
            .concat(),
        )
    }

    fn line_table(&self, rows: &[(u32, u32)], end: u32) -> Vec<u8> {
        const COPY: u8 = 1;
        const ADVANCE_ADDRESS: u8 = 2;
        const ADVANCE_LINE: u8 = 3;
        const SET_FILE: u8 = 4;
        const END_SEQUENCE: [u8; 3] = [0, 1, 1];
        /// Byte addresses, one operation each, all statements; special opcodes, which go unused, from 13.
        const PARAMETERS: [u8; 6] = [1, 1, 1, 0, 1, 13];
        const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
        // No directories; then each file with no directory, time or length.
        let files = self.files.iter().flat_map(|name| name.bytes().chain([0; 4]));
        let header: Vec<u8> = PARAMETERS.into_iter().chain(OPERAND_COUNTS).chain([0]).chain(files).chain([0]).collect();
        let mut program = Vec::new();
        let (mut address, mut line, mut current) = (0, 1, 0);
        for &(offset, location) in rows.iter().filter(|row| row.1 != 0) {
            if std::mem::replace(&mut current, location) != location {
                let (file, next_line) = self.places[location as usize - 1];
                for (opcode, operand) in [
                    (SET_FILE, file as i64),
                    (ADVANCE_ADDRESS, (offset - address).into()),
                    (ADVANCE_LINE, i64::from(next_line) - line),
                ] {
                    program.push(opcode);
                    push_leb128(&mut program, operand);
                }
                program.push(COPY);
                (address, line) = (offset, next_line.into());
            }
        }
        program.push(ADVANCE_ADDRESS);
        push_leb128(&mut program, (end - address).into());
        counted(&[&DWARF_VERSION.to_le_bytes()[..], &counted(&header), &program, &END_SEQUENCE].concat())
    }
}

const DWARF_VERSION: u16 = 4;

/// Abbreviation 1: a compile unit with no children. It has a name, a line table, and its lowest and highest address.
const UNIT_ABBREVIATION: &[u8] = &[1, 0x11, 0, 0x03, 0x08, 0x10, 0x17, 0x11, 0x01, 0x12, 0x07, 0, 0, 0];

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// The signed form, which for a number that is not negative is an unsigned form too.
fn push_leb128(bytes: &mut Vec<u8>, mut number: i64) {
    while !(-0x40..0x40).contains(&number) {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8 & 0x7f);
}

const PROGRAM_BITS: u32 = 1;
const SYMBOL_TABLE: u32 = 2;
const STRING_TABLE: u32 = 3;
const ALLOCATED_AND_EXECUTABLE: u64 = 0x6;
const SYMBOL_SIZE: u64 = 24;

/// The symbol table and its names.
fn symbols(code: &DeviceCode) -> (Vec<u8>, Vec<u8>) {
    const GLOBAL_FUNCTION: u8 = 0x12;
    const TEXT_SECTION: u16 = 1;
    let (mut table, mut names) = (vec![0; SYMBOL_SIZE as usize], vec![0]);
    let ends = code.kernels.iter().skip(1).map(|next| next.entry).chain([code.code.len() as u64]);
    for (kernel, end) in code.kernels.iter().zip(ends) {
        table.extend(
            [&(names.len() as u32).to_le_bytes()[..], &[GLOBAL_FUNCTION, 0], &TEXT_SECTION.to_le_bytes()].concat(),
        );
        table.extend([kernel.entry, end - kernel.entry].map(u64::to_le_bytes).as_flattened());
        names.extend(kernel.name.bytes().chain([0]));
    }
    (table, names)
}

#[derive(Clone, Copy)]
struct Section<'a> {
    name: &'a str,
    kind: u32,
    flags: u64,
    link: u32,
    entry_size: u64,
    bytes: &'a [u8],
}

impl<'a> Section<'a> {
    fn new(name: &'a str, kind: u32, bytes: &'a [u8]) -> Self {
        Self { name, kind, flags: 0, link: 0, entry_size: 0, bytes }
    }
}

fn elf(sections: &[Section]) -> Vec<u8> {
    /// 64 bits, little-endian, version 1.
    const IDENTITY: &[u8; 16] = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0";
    const RELOCATABLE: u16 = 1;
    const INTEL_GRAPHICS: u16 = 205;
    /// Of the file's header, and of each section's.
    const HEADER_SIZE: u16 = 64;
    const ALIGNMENT: usize = 8;
    const NAMES: &str = ".shstrtab";
    let all_names = sections.iter().map(|section| section.name).chain([NAMES]);
    let names: Vec<u8> = std::iter::once(0).chain(all_names.flat_map(|name| name.bytes().chain([0]))).collect();
    let (mut body, mut table, mut name_offset) = (Vec::new(), vec![0; HEADER_SIZE.into()], 1);
    for section in sections.iter().chain([&Section::new(NAMES, STRING_TABLE, &names)]) {
        let (offset, first_global) = (usize::from(HEADER_SIZE) + body.len(), u32::from(section.kind == SYMBOL_TABLE));
        table.extend([name_offset, section.kind].map(u32::to_le_bytes).as_flattened());
        table
            .extend([section.flags, 0, offset as u64, section.bytes.len() as u64].map(u64::to_le_bytes).as_flattened());
        table.extend([section.link, first_global].map(u32::to_le_bytes).as_flattened());
        table.extend([ALIGNMENT as u64, section.entry_size].map(u64::to_le_bytes).as_flattened());
        name_offset += section.name.len() as u32 + 1;
        body.extend(section.bytes);
        body.resize(body.len().next_multiple_of(ALIGNMENT), 0);
    }
    let count = sections.len() as u16 + 2;
    let (version, flags, table_offset) = (1u32, 0u32, u64::from(HEADER_SIZE) + body.len() as u64);
    [
        IDENTITY,
        [RELOCATABLE, INTEL_GRAPHICS].map(u16::to_le_bytes).as_flattened(),
        &version.to_le_bytes(),
        [0, 0, table_offset].map(u64::to_le_bytes).as_flattened(),
        &flags.to_le_bytes(),
        [HEADER_SIZE, 0, 0, HEADER_SIZE, count, count - 1].map(u16::to_le_bytes).as_flattened(),
        &body,
        &table,
    ]
    .concat()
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
