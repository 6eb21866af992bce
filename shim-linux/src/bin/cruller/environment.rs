//! Where applications look for drivers: the system's ICD loader, or one that a conda or Python environment brings.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::exec;

/// The folder of `.icd` files, below the root or a prefix.
pub const VENDORS: &str = "etc/OpenCL/vendors";
/// The folder of a `site-packages` in which pyopencl's wheel keeps its loader, and that loader looks for drivers.
const PYOPENCL_LIBRARIES: &str = "pyopencl/.libs";
const LOADER: &str = "libOpenCL.so.1";

pub struct Environment {
    /// The folder of `.icd` files that its loader reads.
    pub vendors: PathBuf,
    /// What `dlopen` finds its loader by.
    pub loader: PathBuf,
}

/// A variable's value as a path, unless it is empty.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The entries of a folder whose names start with `start`.
fn entries(folder: &Path, start: &str) -> impl Iterator<Item = PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    all.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path())
}

impl Environment {
    pub fn system() -> Self {
        Self { vendors: Path::new("/").join(VENDORS), loader: LOADER.into() }
    }

    /// The innermost active environment that has a loader of its own. A wheel's command counts as inside its own.
    pub fn active() -> Self {
        let of_wheel = || Self::of_pyopencl(exec::library()?.parent()?.to_owned());
        let of_conda = || {
            let prefix = path_variable("CONDA_PREFIX")?;
            let loader = Some(prefix.join("lib").join(LOADER)).filter(|loader| loader.exists());
            Self::of_python(&prefix).or_else(|| Some(Self { vendors: prefix.join(VENDORS), loader: loader? }))
        };
        let of_python = path_variable("VIRTUAL_ENV").and_then(|prefix| Self::of_python(&prefix));
        of_python.or_else(of_wheel).or_else(of_conda).unwrap_or_else(Self::system)
    }

    fn of_python(prefix: &Path) -> Option<Self> {
        entries(&prefix.join("lib"), "python")
            .find_map(|python| Self::of_pyopencl(python.join("site-packages").join(PYOPENCL_LIBRARIES)))
    }

    fn of_pyopencl(vendors: PathBuf) -> Option<Self> {
        let loader = entries(&vendors, "libOpenCL").next().filter(|_| vendors.ends_with(PYOPENCL_LIBRARIES))?;
        Some(Self { vendors, loader })
    }

    pub fn is_system(&self) -> bool {
        self.vendors == Self::system().vendors
    }

    /// What pyopencl sets so that its loader finds `vendors`.
    pub fn loader_variable(&self) -> Option<(&'static str, &Path)> {
        Some(("PYOPENCL_HOME", self.vendors.parent().filter(|_| self.vendors.ends_with(PYOPENCL_LIBRARIES))?))
    }
}
