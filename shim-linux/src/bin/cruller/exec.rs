//! `cruller exec`, and finding the ICD library.

use std::{ffi::OsString, io::ErrorKind, os::unix::process::CommandExt, path::PathBuf, process::Command};

use clap::Args;

use crate::failure::{Failure, Result};

pub const LIBRARY: &str = "libcruller.so";
pub const NO_LIBRARY: &str = "libcruller.so is not installed with this command, as `cargo install` installs only \
    programs; without it `cruller run` works, but applications cannot use Cruller";

#[derive(Args)]
pub struct Exec {
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Exec {
    pub fn run(self) -> Result<()> {
        let library = library().ok_or(NO_LIBRARY)?;
        let mut command = Command::new(&self.command[0]);
        // ocl-icd takes a library in the first variable, and the Khronos loader in the second.
        command.args(&self.command[1..]).env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
        let error = command.exec();
        let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
        Err(Failure { message: format!("{}: {error}", self.command[0].display()), status })
    }
}

/// The ICD library that was built or installed with this command.
pub fn library() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let places = [".", "../lib", "../lib64", "../lib/x86_64-linux-gnu"].into_iter();
    places.filter_map(|folder| command.with_file_name(folder).join(LIBRARY).canonicalize().ok()).next()
}
