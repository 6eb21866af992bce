//! What a launch has that fitted code can take for granted.

use cruller_core::{
    abi::ImageDescriptor,
    compiler::{Fit, Known},
    program::{Argument, ArgumentKind},
};

use crate::device::Dispatch;

pub fn of(dispatch: &Dispatch<'_>) -> Fit {
    let signature = &dispatch.kernel.signature;
    Fit {
        kernel: signature.name.clone(),
        group_size: group_size(dispatch),
        extent: extent(dispatch),
        is_disjoint: (dispatch.is_disjoint)(),
        arguments: signature.arguments.iter().map(|argument| known(argument, dispatch.arguments)).collect(),
    }
}

/// Whether code for `fit` is right for this launch, and suits it. This is asked at each launch, so it allocates nothing.
pub fn hold(fit: &Fit, dispatch: &Dispatch<'_>) -> bool {
    let mut arguments = fit.arguments.iter().zip(&dispatch.kernel.signature.arguments);
    (fit.group_size.is_none() || fit.group_size == group_size(dispatch))
        && fit.extent == extent(dispatch)
        && arguments.all(|(&taken, argument)| taken == Known::Nothing || taken == known(argument, dispatch.arguments))
        && (!fit.is_disjoint || (dispatch.is_disjoint)())
}

fn group_size(Dispatch { kernel, launch, .. }: &Dispatch<'_>) -> Option<[u32; 3]> {
    let size = launch.enqueued_local_size;
    let is_uniform = || (0..3).all(|axis| launch.group_count[axis] * u64::from(size[axis]) == launch.global_size[axis]);
    (kernel.code.fitting?.sees_groups && is_uniform()).then_some(size)
}

fn extent(dispatch: &Dispatch<'_>) -> [u32; 3] {
    dispatch.launch.global_size.map(|size| size.min(Fit::LONG.into()).next_power_of_two() as u32)
}

fn known(argument: &Argument, block: &[u8]) -> Known {
    let word = match block[argument.offset as usize..][..argument.size as usize] {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        ref bytes => bytes.try_into().map_or(0, u64::from_le_bytes),
    };
    match argument.kind {
        ArgumentKind::Value if word == 1 => Known::One,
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
