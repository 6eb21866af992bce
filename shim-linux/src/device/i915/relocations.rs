//! Gen7's objects move between batches. Their [addresses](super::addresses) are then only names, and the kernel driver
//! writes the real ones wherever it is told to.

use std::sync::Arc;

use cruller_core::{
    intel,
    load::Addresses,
    program::{DeviceCode, RelocationKind},
};
use opencl_sys::{CL_INVALID_BINARY, CL_OUT_OF_RESOURCES};

use super::{node::Relocation, object::Object};
use crate::error::{OrFail, Result, ensure};

/// Those of a batch, whose addresses all lie in `objects`.
pub fn of_batch<'a>(
    relocations: impl Iterator<Item = intel::Relocation>,
    objects: impl Iterator<Item = &'a Arc<Object>>,
) -> Result<Vec<Relocation>> {
    let mut objects = Vec::from_iter(objects);
    objects.sort_unstable_by_key(|object| object.address());
    let resolve = |intel::Relocation { offset, address }| {
        let below = &objects[..objects.partition_point(|object| object.address() <= address.into())];
        let target = below.last().map(|object| (object, address - object.address() as u32));
        let (object, delta) = target
            .filter(|(object, delta)| *delta as usize <= object.size())
            .or_fail(CL_OUT_OF_RESOURCES, "a kernel's pointer is not in any of its memory objects")?;
        Ok(Relocation::new(offset as u64, object.handle(), delta))
    };
    relocations.map(resolve).collect()
}

/// Those of the pointers that a program has to its own data. It has been loaded into `object`.
pub fn of_program(code: &DeviceCode, addresses: Addresses, object: &Object) -> Result<Vec<Relocation>> {
    let is_address = |kind| matches!(kind, RelocationKind::Absolute64 | RelocationKind::AbsoluteLow32);
    let start_of = |segment| intel::segment_range(code, addresses, segment).start - object.address();
    let slots = code.relocations.iter().filter(|slot| is_address(slot.kind)).map(|slot| {
        let offset = start_of(slot.segment) + slot.offset;
        ensure(offset.is_multiple_of(4), CL_INVALID_BINARY, "Gen7 needs a program's pointers to be aligned")?;
        Ok(Relocation::new(offset, object.handle(), start_of(slot.target).wrapping_add_signed(slot.addend) as u32))
    });
    slots.collect()
}
