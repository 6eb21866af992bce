//! Arrays of scalars.

use super::scalar::Scalar;
use crate::failure::Result;

/// An array whose last axis is the contiguous one.
#[derive(Debug, PartialEq)]
pub struct Array {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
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
}
