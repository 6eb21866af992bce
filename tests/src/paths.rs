//! Where the build's products and the project's files are.

use std::path::{Path, PathBuf};

/// The folder of the running program's profile, such as `target/debug`.
pub(crate) fn build_folder() -> PathBuf {
    let mut folder = std::env::current_exe().expect("the running program has a path");
    folder.pop();
    if folder.ends_with("deps") || folder.ends_with("examples") {
        folder.pop();
    }
    folder
}

/// A product of this build, such as `libcruller.so` or `gensim`. Panics if it has not been built.
pub fn artifact(name: &str) -> PathBuf {
    let path = build_folder().join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace` with this profile", path.display());
    path
}

/// A file or folder of the project, given relative to its root.
pub fn project_file(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}
