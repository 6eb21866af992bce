//! Child processes with a folder, a cache and an environment of their own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::paths::{artifact, build_folder};
use crate::startup::{CHILD_VARIABLE, child_token};

/// Runs functions and programs in child processes. They share one scratch folder, which is their working directory
/// and home, and holds their disk cache in `cache`.
pub struct Sandbox {
    folder: TempDir,
    variables: BTreeMap<OsString, Option<OsString>>,
    wrapper: Vec<OsString>,
    limit: Duration,
}

/// How a child ended, and what it printed.
#[derive(Debug)]
pub struct Finished {
    /// Its exit status; SIGKILL if it ran out of time.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Finished {
    /// Panics, showing the output, unless the child exited with 0.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!(self.status.success(), "the child ended with {}\n{}{}", self.status, self.stdout, self.stderr);
        self
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// An empty folder, and five minutes for each child.
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("cruller-test-").expect("a scratch folder");
        let home = folder.path().to_owned();
        Self { folder, variables: BTreeMap::new(), wrapper: Vec::new(), limit: Duration::from_secs(300) }
            .env("CRULLER_CACHE_DIR", home.join("cache"))
            .env("HOME", home)
            .without_env("XDG_CACHE_HOME")
    }

    /// Sets a variable for the children. This is also how a function is given parameters.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), Some(value.as_ref().into()));
        self
    }

    /// Removes a variable for the children.
    pub fn without_env(mut self, name: &str) -> Self {
        self.variables.insert(name.into(), None);
        self
    }

    /// Puts `words` before each child's command line, as in `["valgrind", "-q"]`.
    pub fn under(mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.wrapper.extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    /// Gives the children a simulated GPU as their only device, with every check on. `options` are for `gensim`.
    pub fn gensim(self, device: &str, options: &[&str]) -> Self {
        let simulator = self.env("CRULLER_DEVICES", "gen").under([artifact("gensim")]);
        simulator.under(["--errata", "--device", device]).under(options).under(["--"])
    }

    /// One sandbox for each of these simulated GPUs, for a test that also runs on the CPU. Only x86 machines have such GPUs.
    pub fn gpus_beside_cpu(devices: &[&str]) -> impl Iterator<Item = Self> {
        devices.iter().filter(|_| cfg!(target_arch = "x86_64")).map(|device| Self::new().gensim(device, &[]))
    }

    /// Kills a child that runs for longer than this.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// The scratch folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file into the scratch folder and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        std::fs::create_dir_all(path.parent().expect("a file has a folder")).expect("a writable scratch folder");
        std::fs::write(&path, contents).expect("a writable scratch folder");
        path
    }

    /// Runs `function` as the whole of a new process, and panics unless it returns.
    #[track_caller]
    pub fn run(&self, function: fn()) -> Finished {
        self.try_run(function).success()
    }

    /// Runs `function` as the whole of a new process, however that ends.
    pub fn try_run(&self, function: fn()) -> Finished {
        let this = std::env::current_exe().expect("the running program has a path");
        self.finish(self.command(this).env(CHILD_VARIABLE, child_token(function)))
    }

    /// Runs a program, however that ends.
    pub fn execute(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Finished {
        self.finish(self.command(program).args(arguments))
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // What was built for another architecture cannot start by itself.
        let is_ours = Path::new(&program).starts_with(build_folder());
        let emulator = std::env::var_os("CRULLER_TEST_EMULATOR").filter(|_| is_ours);
        let mut words = self.wrapper.iter().chain(&emulator).map(OsString::as_os_str).chain([program.as_ref()]);
        let mut command = Command::new(words.next().expect("the program is a word"));
        command.args(words).current_dir(self.folder()).stdin(Stdio::null()).process_group(0);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    fn finish(&self, command: &mut Command) -> Finished {
        // Files, not pipes: a grandchild that keeps them open must not hold up the test.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("a scratch file"));
        let share = |file: &File| file.try_clone().expect("a spare descriptor");
        let started = command.stdout(share(&stdout)).stderr(share(&stderr)).spawn();
        let mut child = started.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        let deadline = Instant::now() + self.limit;
        let mut note = String::new();
        while child.try_wait().expect("the child is ours").is_none() {
            if Instant::now() > deadline {
                note = format!("\nkilled after {:?}\n", self.limit);
                // SAFETY: the child has not been reaped, so its id still names the group that it leads.
                unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.wait().expect("the child is ours");
        Finished { status, stdout: contents(stdout), stderr: contents(stderr) + &note }
    }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("a readable scratch file");
    String::from_utf8_lossy(&bytes).into_owned()
}
