//! `cruller exec`, and finding the ICD library.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder},
    io::{self, ErrorKind},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::Command,
};

use clap::Args;
use cruller_core::compiler::digest;

use crate::failure::{Failure, Result};

pub const LIBRARY: &str = "libcruller.so";
pub const ICD_FILE: &str = "cruller.icd";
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
        Err(self.cannot_start(&self.prepare()?.exec()))
    }

    /// Runs the application with these variables too, and returns its status as a shell gives it.
    pub fn run_with(&self, variables: &[(&str, &OsStr)]) -> Result<u8> {
        const KILLED: i32 = 128;
        let mut child =
            self.prepare()?.envs(variables.iter().copied()).spawn().map_err(|why| self.cannot_start(&why))?;
        // SAFETY: the action is a valid one. Ctrl-C ends the application, and this command then says what it has found.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        let status = child.wait().map_err(|why| format!("cannot wait for the application: {why}"))?;
        Ok(status.code().unwrap_or_else(|| KILLED + status.signal().unwrap_or(0)) as u8)
    }

    fn cannot_start(&self, error: &io::Error) -> Failure {
        let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
        Failure { message: format!("{}: {error}", self.command[0].display()), status }
    }

    fn prepare(&self) -> Result<Command> {
        let library = library().ok_or(NO_LIBRARY)?;
        let temporary = std::env::temp_dir();
        let vendors = vendors_folder(&temporary, &library)
            .or_else(|why| vendors_folder("/dev/shm".as_ref(), &library).or(Err(why)))
            .map_err(|why| format!("cannot make a folder in {}: {why}; TMPDIR sets the place", temporary.display()))?;
        let mut command = Command::new(&self.command[0]);
        // A folder in the first variable, with the second unset, is the only choice that means the same to every loader.
        // That of the CUDA toolkit needs the final slash.
        command.args(&self.command[1..]).env("OCL_ICD_VENDORS", vendors.join("")).env_remove("OCL_ICD_FILENAMES");
        Ok(command)
    }
}

/// A folder below `parent` whose only `.icd` file names `library`. It stays, as the application takes our place.
fn vendors_folder(parent: &Path, library: &Path) -> io::Result<PathBuf> {
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    let (own, name) = (std::path::absolute(parent)?.join(format!("cruller-{user}")), library.as_os_str().as_bytes());
    DirBuilder::new().recursive(true).mode(0o755).create(&own)?;
    let metadata = own.symlink_metadata()?;
    // Whoever can write there chooses the code that the application loads.
    if metadata.uid() != user || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("another user can change {}", own.display())));
    }
    let folder = own.join(format!("{:032x}", digest(name)));
    write_icd_file(&folder.join(ICD_FILE), library)?;
    Ok(folder)
}

/// Makes `file` name `library`, for every user. An application may be reading the file, so it is replaced whole.
pub fn write_icd_file(file: &Path, library: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(file.with_file_name(""))?;
    let draft = file.with_extension(std::process::id().to_string());
    fs::write(&draft, [library.as_os_str().as_bytes(), b"\n"].concat())
        .and_then(|()| fs::set_permissions(&draft, fs::Permissions::from_mode(0o644)))
        .and_then(|()| fs::rename(&draft, file))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The ICD library that was built or installed with this command.
pub fn library() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let debians = format!("../lib/{}-linux-gnu", std::env::consts::ARCH);
    let places = [".", "../lib", "../lib64", &debians].into_iter();
    places.filter_map(|folder| command.with_file_name(folder).join(LIBRARY).canonicalize().ok()).next()
}
