//! The option parser takes any text, and a quoted operand is never taken for options.

use cruller_core::program::{BuildOptions, Directive, OptionError, Stage};

use crate::heap::in_proportion;

/// Parses `text` as the options of each stage, and as the name of a folder.
pub fn options(text: &[u8]) {
    for stage in [Stage::Build, Stage::Compile, Stage::Link] {
        match in_proportion(text, || BuildOptions::parse(text, stage)) {
            Ok(options) => assert_eq!(options.text(), text),
            Err(error) => assert!(matches!(error, OptionError::Invalid(why) if !why.is_empty())),
        }
    }

    let plain = text.iter().copied().filter(|byte| !b"\"\\\0".contains(byte));
    let folder: Vec<u8> = [b'/'].into_iter().chain(plain).collect();
    let quoted = BuildOptions::parse(&[b"-I \"", &folder[..], b"\""].concat(), Stage::Build).expect("a quoted folder");
    assert_eq!(quoted.directives, [(Directive::IncludeDirectory, folder)]);
}

#[cfg(test)]
mod tests {
    #[test]
    fn jumbled_pieces_of_options() {
        crate::sample::for_random_inputs(3000, |input| {
            let pieces: Vec<_> = include_str!("../options.dict").lines().map(|line| &line[1..line.len() - 1]).collect();
            let chosen = input.iter().take(input.len() % 12).map(|&byte| pieces[usize::from(byte) % pieces.len()]);
            super::options(chosen.collect::<String>().replace("\\\"", "\"").replace("\\\\", "\\").as_bytes());
        });
    }
}
