//! Copies of a kernel for the launches that most programs make, of which the host picks the first that suits.
//!
//! Each copy costs build time, so a kernel gets only those that promise it something.

use rustc_hash::FxHashSet;

use super::entry::base_of;
use super::{assembly, private, wide};
use crate::Result;
use crate::analysis::{Cfg, keeps_to_itself};
use crate::ir::{Block, Function, Opcode, Value, space};
use crate::passes::{self, copy::copy_function};
use crate::primitive::Primitive;
use cruller_core::program::{Access, AddressSpace, ArgumentKind, FreeGroups, KernelSignature, PtxEntry};

/// Larger kernels get a copy only for textures, which leaves most of their code behind.
const MOST_INSTRUCTIONS: usize = 3000;

/// A kernel before it becomes an entry.
#[derive(Clone)]
pub struct Version<'a> {
    pub kernel: Function,
    pub signature: &'a KernelSignature,
    pub free_groups: Option<FreeGroups>,
    pub needs: PtxEntry,
}

impl Version<'_> {
    fn copy(&self) -> Self {
        Self { kernel: copy_function(self.kernel), ..self.clone() }
    }

    fn arguments(&self, is_wanted: fn(ArgumentKind) -> bool) -> impl Iterator<Item = u32> {
        (0..).zip(&self.signature.arguments).filter(move |(_, it)| is_wanted(it.kind)).map(|(index, _)| index)
    }

    fn buffers(&self) -> impl Iterator<Item = u32> {
        self.arguments(|kind| matches!(kind, ArgumentKind::Pointer(AddressSpace::Global | AddressSpace::Constant)))
    }

    /// The images that a texture could fetch from.
    fn fetched_images(&self) -> Vec<u32> {
        let is_fetch = |user| Primitive::called_by(user) == Some(Primitive::Texels);
        let images = self.arguments(|kind| matches!(kind, ArgumentKind::Image(_, Access::Read)));
        images.filter(|&index| self.kernel.parameter(index).users().any(is_fetch)).collect()
    }

    fn assume_disjoint(&mut self) -> Result<()> {
        self.needs.needs_disjoint = true;
        self.buffers().for_each(|index| self.kernel.add_parameter_attribute(index, "noalias", 0));
        passes::expose_restricted_memory(self.kernel);
        // The entry has no parameters to keep that promise on, so it is put to use now.
        passes::run_on(self.kernel, "early-cse<memssa>,loop-mssa(licm<allowspeculation>),gvn,dse", None)
    }
}

/// The versions of a kernel, fastest first, and `general` last.
pub fn of(general: Version) -> Result<Vec<Version>> {
    let (kernel, textures) = (general.kernel, general.fetched_images());
    if assembly::is_in(kernel) || private::needs_arena(kernel) {
        return Ok(vec![general]);
    }
    let is_small = kernel.instructions().count() <= MOST_INSTRUCTIONS;
    let wants_disjoint = is_small && keeps_to_itself(kernel) && loads_after_stores(kernel);
    let mut versions = vec![general];
    if wants_disjoint || !textures.is_empty() {
        let mut usual = versions[0].copy();
        usual.needs.textures = textures;
        wants_disjoint.then(|| usual.assume_disjoint()).transpose()?;
        versions.insert(0, usual);
    }
    let is_plain = is_small && versions[0].needs.textures.is_empty() && versions[0].buffers().next().is_some();
    if let Some(strides) = is_plain.then(|| wide::strides_that_align(versions[0].kernel)).flatten() {
        let mut aligned = versions[0].copy();
        aligned.needs.multiples = wide::multiples(aligned.buffers(), strides);
        versions.insert(0, aligned);
    }
    Ok(versions)
}

/// Whether it may read one buffer after it has written another, which keeps those accesses in order.
fn loads_after_stores(kernel: Function) -> bool {
    let buffer_of = |access: Value, opcode| {
        let address = access.address().filter(|_| access.is(opcode))?;
        (address.ty().address_space() == space::GLOBAL).then(|| base_of(address))
    };
    let (mut written, mut later, mut pending) = (FxHashSet::default(), Vec::new(), Vec::<Block>::new());
    for block in Cfg::order_from(kernel.entry(), |_| true) {
        let rest =
            Vec::from_iter(block.instructions().skip_while(|&step| buffer_of(step, Opcode::LLVMStore).is_none()));
        written.extend(rest.iter().filter_map(|&step| buffer_of(step, Opcode::LLVMStore)));
        pending.extend(block.successors().filter(|_| !rest.is_empty()));
        later.extend(rest);
    }
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            later.extend(block.instructions());
            pending.extend(block.successors());
        }
    }
    let mut read = later.into_iter().filter_map(|step| buffer_of(step, Opcode::LLVMLoad));
    read.any(|buffer| written.iter().any(|&other| other != buffer))
}
