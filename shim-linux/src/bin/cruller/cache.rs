//! `cruller cache`.

use clap::{Args, ValueEnum};
use cruller::tool::cache;

use crate::{
    failure::{InFile, Result},
    print,
};

#[derive(Args)]
pub struct Cache {
    /// What to do
    #[arg(default_value = "show")]
    action: Action,
}

#[derive(Clone, PartialEq, ValueEnum)]
enum Action {
    /// Print the folder and how full it is
    Show,
    /// Remove every cached program, and no other file
    Clear,
}

impl Cache {
    pub fn run(self) -> Result<()> {
        let Some(folder) = cache::folder() else { return print("The cache is off.\n") };
        let usage = cache::usage().in_file(folder)?;
        let plural = if usage.entries == 1 { "" } else { "s" };
        let contents = format!("{} program{plural}, {}", usage.entries, byte_size(usage.bytes));
        if self.action == Action::Clear {
            cache::clear().in_file(folder)?;
            return print(format!("Removed from {}: {contents}\n", folder.display()));
        }
        print(format!("{}: {contents} of {}\n", folder.display(), byte_size(usage.limit)))
    }
}

pub fn byte_size(bytes: u64) -> String {
    let step = (bytes.max(1).ilog2() / 10).min(3);
    let unit = ["bytes", "KiB", "MiB", "GiB"][step as usize];
    format!("{:.*} {unit}", usize::from(step > 0), bytes as f64 / f64::from(1 << (10 * step)))
}
