//! Arrays of scalars, and the files that hold them.

use std::{fs, path::Path};

use super::{npy, picture, scalar::Scalar};
use crate::failure::{Failure, InFile, Result};

/// An array whose last axis is the contiguous one.
#[derive(Debug, PartialEq)]
pub struct Array {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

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

impl Array {
    /// The bytes that an array takes; `None` if that overflows.
    pub fn size(scalar: Scalar, shape: &[usize]) -> Option<usize> {
        shape.iter().try_fold(scalar.size, |size, &length| size.checked_mul(length))
    }

    pub fn zeros(scalar: Scalar, shape: Vec<usize>) -> Result<Self> {
        let mut bytes = Vec::new();
        let size = Self::size(scalar, &shape).filter(|&size| bytes.try_reserve_exact(size).is_ok());
        bytes.resize(size.ok_or_else(|| format!("there is no memory for an array of shape {shape:?}"))?, 0);
        Ok(Self { scalar, shape, bytes })
    }

    pub fn load(path: &Path) -> Result<Self> {
        let decode = if FileKind::of(path)? == FileKind::Npy { npy::decode } else { picture::decode };
        decode(&fs::read(path).in_file(path)?).in_file(path)
    }

    /// The contents of the file `path` that would hold this array. In a picture, floats become `levels`.
    pub fn encode(&self, path: &Path, levels: Scalar) -> Result<Vec<u8>> {
        if FileKind::of(path)? == FileKind::Npy {
            Ok(npy::encode(self))
        } else {
            picture::encode(self, levels).in_file(path)
        }
    }
}
