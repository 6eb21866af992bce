//! `cruller check`.

use clap::Args;

use crate::{
    exec::Exec,
    failure::{Failure, InFile, Result},
};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    application: Exec,
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let log = tempfile::NamedTempFile::with_prefix("cruller-check-").in_file(&std::env::temp_dir())?;
        let status = self.application.run_with(&[
            ("CRULLER_CHECK", "1".as_ref()),
            ("CRULLER_CHECK_LOG", log.path().as_os_str()),
            ("CRULLER_DEVICES", "cpu".as_ref()),
        ])?;
        let reports = std::fs::read_to_string(&log).in_file(log.path())?;
        // All but the first line of a report are indented.
        match reports.lines().filter(|line| !line.starts_with(' ')).count() {
            0 => Ok(status),
            1 => Err(Failure::from("1 fault was found")),
            count => Err(format!("{count} faults were found").into()),
        }
    }
}
