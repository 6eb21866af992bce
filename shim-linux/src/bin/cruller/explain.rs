//! `cruller explain`: the compiler's remarks, beside the lines that they are about.

use std::path::PathBuf;

use clap::Args;
use cruller_core::{
    compiler::Machine,
    program::{Flag, Stage},
};

use crate::{
    compile::{Options, TargetName, conclude, run_build},
    failure::{Failure, Result},
    print,
    sources::Sources,
};

#[derive(Args)]
pub struct Explain {
    /// OpenCL C; or SPIR-V, LLVM IR or an object, which may have no lines
    file: PathBuf,
    #[command(flatten)]
    target: TargetName,
    #[command(flatten)]
    options: Options,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let (target, mut options) = (self.target.find()?, self.options.parse(Stage::Build)?);
        if !matches!(target.machine, Machine::Cpu(_) | Machine::Gen(_)) {
            return Err(Failure::usage(
                "only code for a CPU or a Gen GPU is explained: NVIDIA's driver finishes the rest",
            ));
        }
        [Flag::Lines, Flag::Explain].into_iter().for_each(|flag| options.set(flag));
        let mut build = run_build(&self.file, &target, Stage::Build, options)?;
        let log = std::mem::take(&mut build.log);
        let (remarks, rest): (Vec<_>, Vec<_>) = log.split_inclusive('\n').partition(|line| line.starts_with(REMARK));
        build.log = rest.concat();
        conclude(build).map_err(|failure| failure.about(self.file.display()))?;
        if remarks.is_empty() {
            return Err(format!("{} has no kernel to compile; give the source of one", self.file.display()).into());
        }
        print(render(remarks.iter().map(|line| line[REMARK.len()..].trim_end())))
    }
}

const REMARK: &str = "remark: ";

/// A remark is about a whole kernel, or starts with `FILE:LINE: `.
fn render<'a>(remarks: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut sources, mut last_place) = (String::new(), Sources::default(), None);
    for remark in remarks {
        let (place, said) = match remark.rsplit_once(": ").filter(|(place, _)| Sources::is_place(place)) {
            Some((place, said)) => (Some(place), said),
            None => (None, remark),
        };
        text += &match place {
            None if last_place.is_some() => format!("\n{said}\n"),
            None => format!("{said}\n"),
            Some(place) if Some(place) != last_place => format!("\n{}\n    {said}\n", sources.quote(place)),
            Some(_) => format!("    {said}\n"),
        };
        last_place = place;
    }
    text
}
