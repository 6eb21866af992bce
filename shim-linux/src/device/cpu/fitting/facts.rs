//! What a launch has that fitted code can take for granted.

use cruller_core::{
    abi::ImageDescriptor,
    compiler::{Fit, Known},
    program::{AddressSpace, Argument, ArgumentKind},
};

use crate::device::Dispatch;

/// A loop of more passes than this gains little from being known.
const MOST_COUNTED: u64 = 16;

pub fn of(dispatch: &Dispatch<'_>) -> Fit {
    let signature = &dispatch.kernel.signature;
    Fit {
        kernel: signature.name.clone(),
        group_size: group_size(dispatch),
        extent: extent(dispatch),
        is_disjoint: (dispatch.is_disjoint)(),
        has_small_buffers: (dispatch.has_small_buffers)(),
        arguments: (0..signature.arguments.len()).map(|index| known(dispatch, index)).collect(),
    }
}

/// Whether code for `fit` is right for this launch, and suits it. This is asked at each launch, so it allocates nothing.
pub fn hold(fit: &Fit, dispatch: &Dispatch<'_>) -> bool {
    let mut arguments = fit.arguments.iter().enumerate();
    (fit.group_size.is_none() || fit.group_size == group_size(dispatch))
        && fit.extent == extent(dispatch)
        && arguments.all(|(index, &taken)| taken == Known::Nothing || taken == known(dispatch, index))
        && (!fit.is_disjoint || (dispatch.is_disjoint)())
        && (!fit.has_small_buffers || (dispatch.has_small_buffers)())
}

fn group_size(Dispatch { kernel, launch, .. }: &Dispatch<'_>) -> Option<[u32; 3]> {
    let size = launch.enqueued_local_size;
    let is_uniform = || (0..3).all(|axis| launch.group_count[axis] * u64::from(size[axis]) == launch.global_size[axis]);
    (kernel.code.fitting?.sees_groups && is_uniform()).then_some(size)
}

fn extent(dispatch: &Dispatch<'_>) -> [u32; 3] {
    dispatch.launch.global_size.map(|size| size.min(Fit::LONG.into()).next_power_of_two() as u32)
}

/// Leaves out the numbers in which `fit` differs from an `earlier` one. They will probably change again.
pub fn forget_changes(fit: &mut Fit, earlier: &Fit) {
    for (own, earlier) in fit.arguments.iter_mut().zip(&earlier.arguments) {
        if matches!(own, Known::Number(_) | Known::Local(_)) && own != earlier {
            *own = Known::Nothing;
        }
    }
}

fn word(argument: &Argument, block: &[u8]) -> u64 {
    match block[argument.offset as usize..][..argument.size as usize] {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        ref bytes => bytes.try_into().map_or(u64::MAX, u64::from_le_bytes),
    }
}

pub fn is_local(argument: &&Argument) -> bool {
    argument.kind == ArgumentKind::Pointer(AddressSpace::Local)
}

fn known(Dispatch { kernel, arguments: block, local_memory, .. }: &Dispatch<'_>, index: usize) -> Known {
    let arguments = &kernel.signature.arguments;
    let is_count = || kernel.code.fitting.is_some_and(|fitting| fitting.counts.unbounded_shr(index as u32) & 1 == 1);
    let word = word(&arguments[index], block);
    match arguments[index].kind {
        ArgumentKind::Value if word == 1 || (word <= MOST_COUNTED && is_count()) => Known::Number(word as u32),
        ArgumentKind::Pointer(AddressSpace::Local) => {
            let end =
                arguments[index + 1..].iter().find(is_local).map_or(*local_memory, |next| self::word(next, block));
            Known::Local((end - word) as u32)
        }
        ArgumentKind::Sampler => Known::Sampler(word as u32),
        ArgumentKind::Image(..) => {
            // SAFETY: an image's slot has the address of its descriptor, which the launch keeps alive.
            let image = unsafe { *std::ptr::with_exposed_provenance::<ImageDescriptor>(word as usize) };
            let slices = u64::from(image.depth.max(image.layers));
            let bytes = (slices - 1) * image.slice_pitch + u64::from(image.height) * image.row_pitch;
            match i32::try_from(bytes) {
                Ok(_) => Known::Image(image.channel_order, image.channel_type, image.pixel_size),
                Err(_) => Known::Nothing,
            }
        }
        _ => Known::Nothing,
    }
}
