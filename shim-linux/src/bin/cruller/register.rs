//! `cruller register` and `cruller unregister`, which write and remove the `.icd` file.

use std::{
    ffi::OsStr,
    fs,
    io::{self, ErrorKind},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use clap::Args;

use crate::{
    environment::Environment,
    exec::{self, ICD_FILE, NO_LIBRARY},
    failure::{Failure, Result},
    print,
};

#[derive(Args)]
#[command(
    after_help = "With no option, this is for the active conda or Python environment if that has an ICD loader of\n\
    its own, and otherwise for the system."
)]
pub struct Registration {
    /// Use /etc/OpenCL/vendors, whatever environment is active
    #[arg(long)]
    system: bool,
    /// Use this folder, for OCL_ICD_VENDORS to name
    #[arg(long, conflicts_with = "system", value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

impl Registration {
    fn file(self) -> PathBuf {
        let environment = if self.system { Environment::system } else { Environment::active };
        self.folder.unwrap_or_else(|| environment().vendors).join(ICD_FILE)
    }

    pub fn register(self) -> Result<()> {
        let (library, file) = (exec::library().ok_or(NO_LIBRARY)?, self.file());
        let earlier = named_by(&file).ok().filter(|earlier| !is_library(&file, earlier, &library));
        exec::write_icd_file(&file, &library).map_err(|why| explain(&file, &why))?;
        let replaced = earlier.map(|earlier| format!(", in place of {}", earlier.display())).unwrap_or_default();
        print(format!("{} names {}{replaced}\n", file.display(), library.display()))
    }

    pub fn unregister(self) -> Result<()> {
        let file = self.file();
        let named = match named_by(&file) {
            Err(why) if why.kind() == ErrorKind::NotFound => return print(format!("There is no {}\n", file.display())),
            named => named.map_err(|why| explain(&file, &why))?,
        };
        let is_ours = exec::library().is_some_and(|library| is_library(&file, &named, &library));
        let is_gone = named.is_absolute() && !named.exists();
        if !is_ours && !is_gone {
            return Err(
                format!("{} stays, as it is another installation's: {}", file.display(), named.display()).into()
            );
        }
        fs::remove_file(&file).map_err(|why| explain(&file, &why))?;
        print(format!("Removed {}\n", file.display()))
    }
}

fn named_by(file: &Path) -> io::Result<PathBuf> {
    Ok(OsStr::from_bytes(fs::read(file)?.trim_ascii_end()).into())
}

/// Whether the `name` in `file` stands for `library`. The wheel's file names one beside itself and its loader.
fn is_library(file: &Path, name: &Path, library: &Path) -> bool {
    file.with_file_name("")
        .join(name.strip_prefix("$ORIGIN").unwrap_or(name))
        .canonicalize()
        .is_ok_and(|path| path == library)
}

fn explain(file: &Path, why: &io::Error) -> Failure {
    let is_forbidden = why.kind() == ErrorKind::PermissionDenied;
    let advice = if is_forbidden { "; run this with sudo, or give a --folder of your own" } else { "" };
    format!("{}: {why}{advice}", file.display()).into()
}
