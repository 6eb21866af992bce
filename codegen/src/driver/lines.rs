//! Source lines in assembly text.

use std::collections::BTreeMap;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, read::elf::ElfFile64};

/// Puts a comment `// FILE:LINE` before each instruction of `listing` at which the debug object starts another line.
pub fn annotate(listing: &str, debug_object: &[u8]) -> String {
    let places = line_table(debug_object).and_then(|table| places(&table).ok()).unwrap_or_default();
    let (mut text, mut last) = (String::new(), None);
    for line in listing.lines() {
        if let Some(place) = offset_of(line).and_then(|offset| places.get(&offset)).filter(|&place| last != Some(place))
        {
            text += &format!("// {place}\n");
            last = Some(place);
        }
        text.extend([line, "\n"]);
    }
    text
}

/// The offset before an instruction: `/* DECIMAL */` for Gen, and `HEX:` for x86.
fn offset_of(line: &str) -> Option<u64> {
    match line.strip_prefix("/*") {
        Some(rest) => rest.split_whitespace().next()?.parse().ok(),
        None => u64::from_str_radix(line.split_once(':')?.0.trim(), 16).ok(),
    }
}

/// The section `.debug_line`, with its addresses as offsets in the code.
fn line_table(debug_object: &[u8]) -> Option<Vec<u8>> {
    let file = ElfFile64::<object::LittleEndian>::parse(debug_object).ok()?;
    let section = file.section_by_name(".debug_line")?;
    let mut table = section.data().ok()?.to_vec();
    for (offset, relocation) in
        section.relocations().filter(|(_, relocation)| u32::from(relocation.size()) == u64::BITS)
    {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
        let address = file.symbol_by_index(symbol).ok()?.address().wrapping_add_signed(relocation.addend());
        *table.get_mut(offset as usize..)?.first_chunk_mut()? = address.to_le_bytes();
    }
    Some(table)
}

/// The `FILE:LINE` that starts at each offset.
fn places(table: &[u8]) -> gimli::Result<BTreeMap<u64, String>> {
    let (mut places, mut start) = (BTreeMap::new(), 0);
    while start < table.len() {
        let program =
            DebugLine::new(table, LittleEndian).program(DebugLineOffset(start), size_of::<u64>() as u8, None, None)?;
        start += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            let (Some(file), Some(line), false) = (row.file(header), row.line(), row.end_sequence()) else { continue };
            let text = |value| match value {
                Some(AttributeValue::String(text)) => gimli::EndianSlice::to_string_lossy(&text).into_owned(),
                _ => String::new(),
            };
            let path = std::path::Path::new(&text(file.directory(header))).join(text(Some(file.path_name())));
            places.insert(row.address(), format!("{}:{line}", path.display().to_string().escape_debug()));
        }
    }
    Ok(places)
}
