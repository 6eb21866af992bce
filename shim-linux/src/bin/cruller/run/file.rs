//! The files that hold arrays.

use std::{fs, path::Path};

use super::{array::Array, npy, picture, scalar::Scalar};
use crate::failure::{Failure, InFile, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Npy,
    Png,
}

impl FileKind {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "npy" => Ok(Self::Npy),
            Some(extension) if extension == "png" => Ok(Self::Png),
            _ => Err(Failure::usage(format!("`{}` is not the name of a .npy or .png file", path.display()))),
        }
    }
}

pub fn load(path: &Path) -> Result<Array> {
    let decode = if FileKind::of(path)? == FileKind::Npy { npy::decode } else { picture::decode };
    decode(&fs::read(path).in_file(path)?).in_file(path)
}

/// The contents of the file `path` that would hold `array`. In a picture, floats become `levels`.
pub fn encode(array: &Array, path: &Path, levels: Scalar) -> Result<Vec<u8>> {
    if FileKind::of(path)? == FileKind::Npy {
        Ok(npy::encode(array))
    } else {
        picture::encode(array, levels).in_file(path)
    }
}
