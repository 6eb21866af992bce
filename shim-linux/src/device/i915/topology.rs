//! How a GPU's execution units are arranged.

use cruller_core::intel::Platform;

use super::node::{Node, Parameter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topology {
    pub slice_mask: u32,
    /// The most in any slice.
    pub subslices_per_slice: u32,
    /// The most in any subslice.
    pub units_per_subslice: u32,
    pub execution_units: u32,
}

impl Topology {
    pub fn of(node: &Node, platform: &Platform) -> Option<Self> {
        if let Some([subslices_per_slice, units_per_subslice]) = platform.pipeline.fixed_units {
            let execution_units = subslices_per_slice * units_per_subslice;
            return Some(Self { slice_mask: 1, subslices_per_slice, units_per_subslice, execution_units });
        }
        node.topology().ok().and_then(|bytes| Self::read(&bytes)).or_else(|| Self::from_totals(node))
    }

    /// Reads a `struct drm_i915_query_topology_info`.
    fn read(bytes: &[u8]) -> Option<Self> {
        let (header, masks) = bytes.split_first_chunk::<16>()?;
        let field = |index: usize| usize::from(u16::from_le_bytes(header.as_chunks().0[index]));
        let [subslice_offset, subslice_stride, unit_offset, unit_stride] = [4, 5, 6, 7].map(field);
        let counts = |masks: &[u8], stride: usize| -> Vec<u32> {
            masks.chunks(stride.max(1)).map(|mask| mask.iter().map(|byte| byte.count_ones()).sum()).collect()
        };
        let units = counts(masks.get(unit_offset..)?, unit_stride);
        Some(Self {
            slice_mask: (*masks.first()?).into(),
            subslices_per_slice: counts(masks.get(subslice_offset..unit_offset)?, subslice_stride).into_iter().max()?,
            units_per_subslice: units.iter().copied().max().filter(|&most| most > 0)?,
            execution_units: units.iter().sum(),
        })
    }

    /// For kernels before 4.17.
    fn from_totals(node: &Node) -> Option<Self> {
        /// Those of the largest parts, so that scratch space is large enough.
        const THREE_SLICES: u32 = 0b111;
        let slice_mask = node.nonzero_parameter(Parameter::SliceMask).unwrap_or(THREE_SLICES);
        let execution_units = node.nonzero_parameter(Parameter::ExecutionUnits)?;
        let subslices = node.nonzero_parameter(Parameter::Subslices)?;
        Some(Self {
            slice_mask,
            subslices_per_slice: subslices.div_ceil(slice_mask.count_ones()),
            units_per_subslice: execution_units.div_ceil(subslices),
            execution_units,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Topology;

    #[test]
    fn parts_that_are_fused_off_do_not_count() {
        let header = [0u16, 2, 3, 8, 1, 1, 3, 1].map(u16::to_le_bytes);
        let masks = [0b11, 0b111, 0b101, 0x7f, 0xff, 0xff, 0x3f, 0, 0xff];
        let expected = Topology { slice_mask: 3, subslices_per_slice: 3, units_per_subslice: 8, execution_units: 37 };
        assert_eq!(Topology::read(&[header.as_flattened(), &masks].concat()), Some(expected));
        assert_eq!(Topology::read(header.as_flattened()), None);
    }
}
