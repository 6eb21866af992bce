//! The manual page and the shell completions, both made from the command line's definition.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::{Command, failure::Result, print};

pub const EXIT_STATUS: &str = "Exit status: 0 on success, 1 if the work failed or doctor found a problem, 2 for a \
    wrong command line. exec, profile and check give the application's status, or 126 or 127 if that cannot be run \
    or found; check gives 1 if it found a fault.";

const VARIABLES: [(&str, &str); 12] = [
    ("CRULLER_DEVICES", "Comma list of cpu, gen and nvidia, in the order to offer them. The default is cpu."),
    ("CRULLER_THREADS", "CPU threads. The default is what the affinity mask and the cgroup quota allow."),
    ("CRULLER_CACHE_DIR", "The cache's folder, or off. The default is $XDG_CACHE_HOME/cruller."),
    ("CRULLER_CACHE_SIZE", "The cache's size cap, such as 200M."),
    ("CRULLER_COMPILER", "The path of cruller-compiler, if it is not installed beside the driver."),
    ("CRULLER_BUILD_TIME_LIMIT, CRULLER_BUILD_MEMORY_LIMIT", "The seconds and the memory, such as 2G, for one build."),
    ("CRULLER_LOG", "If set, says on standard error why a call failed or a device is hidden."),
    ("CRULLER_TRACE", "A file for a timeline of builds and commands, which Perfetto opens."),
    ("CRULLER_CHECK", "If 1, kernels on the CPU report stray accesses, races and divergent barriers."),
    ("CRULLER_CHECK_LOG", "A file to which those reports are also appended."),
    ("CRULLER_PERF", "If 1, perf is told the names of kernels."),
    ("CRULLER_DUMP", "A folder for the IR after each pass, the machine code and decoded batches."),
];

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "cruller", &mut script);
    print(script)
}

pub fn page() -> Result<()> {
    let mut page = Vec::new();
    write_page(&mut page).map_err(|why| why.to_string())?;
    print(page)
}

/// One page for the command and all its subcommands.
fn write_page(page: &mut Vec<u8>) -> io::Result<()> {
    let mut command = Command::command().disable_help_subcommand(true);
    command.build();
    let whole = Man::new(command.clone());
    whole.render_title(page)?;
    whole.render_name_section(page)?;
    whole.render_synopsis_section(page)?;
    for subcommand in command.get_subcommands() {
        let (part, mut text) = (Man::new(subcommand.clone()), Vec::new());
        part.render_synopsis_section(&mut text)?;
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        writeln!(page, ".SH {}", subcommand.get_name().to_uppercase())?;
        writeln!(page, "{}", String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS "))?;
        if let Some(notes) = subcommand.get_after_help() {
            writeln!(page, ".PP\n.nf\n{}\n.fi", notes.to_string().replace('-', "\\-"))?;
        }
    }
    writeln!(page, ".SH ENVIRONMENT")?;
    VARIABLES.iter().try_for_each(|(name, meaning)| writeln!(page, ".TP\n.B {name}\n{meaning}"))?;
    writeln!(page, ".SH NOTES\n{EXIT_STATUS}")
}
