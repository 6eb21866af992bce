//! Private memory: arrays, and values that outlive a barrier.
//!
//! Neighbouring work-items share a *chunk* of the arena, and a variable at offset `n` of a work-item's memory starts at
//! `n` times the chunk's lanes. Where possible its elements are interleaved, so that one index in all lanes is one
//! vector in memory.

use crate::analysis::LowZeros;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

/// The private memory of one work-item.
#[derive(Default)]
pub struct Frame {
    size: u64,
    pub alignment: u64,
}

impl Frame {
    /// Makes room for a variable, and returns its offset.
    pub fn reserve(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.size.next_multiple_of(alignment);
        self.size = offset.saturating_add(size).min(1 << 48);
        self.alignment = self.alignment.max(alignment);
        offset
    }

    pub fn size(&self) -> u64 {
        self.size.next_multiple_of(self.alignment.max(1))
    }
}

/// The address of the `width` bytes at `offset` of the frame, for the work-item at `lane`.
pub fn address(builder: &Builder, offset: Value, width: u64, lane: Input) -> Value {
    let start =
        builder.offset(Input::Chunk.read_address(builder), builder.mul(offset, Input::ChunkLanes.read_number(builder)));
    builder.gep(builder.context.int(8).array(width), start, &[lane.read_number(builder)])
}

/// Moves every variable that is still in memory from the stack to the frame.
pub fn place_variables(kernel: Function, frame: &mut Frame) -> Result<()> {
    let variables: Vec<Value> =
        kernel.instructions().filter(|instruction| instruction.is(Opcode::LLVMAlloca)).collect();
    for variable in variables {
        let count = variable.operand(0).as_uint().ok_or_else(|| Error::new("a private array has no fixed size"))?;
        let size = kernel.module().size_of(variable.allocated_type()).saturating_mul(count).max(1);
        let builder = at_entry(kernel);
        if let Some(uses) = Uses::of(variable) {
            let offset = frame.reserve(size.next_multiple_of(uses.granule), uses.granule);
            uses.interleave(variable, offset);
        } else {
            let alignment = u64::from(variable.alignment());
            let width = size.next_multiple_of(alignment);
            let offset = builder.context.i64(frame.reserve(width, alignment) as i64);
            variable.replace(address(&builder, offset, width, Input::Lane));
        }
    }
    Ok(())
}

/// Everything that is done with a variable whose address goes nowhere else.
struct Uses {
    pointers: Vec<Value>,
    accesses: Vec<Value>,
    /// The size of the largest number that is loaded or stored: the unit of interleaving.
    granule: u64,
}

impl Uses {
    fn of(variable: Value) -> Option<Uses> {
        let mut uses = Uses { pointers: vec![variable], accesses: Vec::new(), granule: 1 };
        let mut seen = FxHashSet::from_iter([variable]);
        let mut next = 0;
        while let Some(&pointer) = uses.pointers.get(next) {
            next += 1;
            for user in pointer.users() {
                match user.opcode()? {
                    Opcode::LLVMStore if user.operand(0) == pointer => return None,
                    Opcode::LLVMLoad | Opcode::LLVMStore => uses.add_access(user)?,
                    Opcode::LLVMGetElementPtr | Opcode::LLVMPHI | Opcode::LLVMSelect if user.ty().is_pointer() => {
                        uses.pointers.extend(seen.insert(user).then_some(user));
                    }
                    _ => return None,
                }
            }
        }
        let mut sources = uses.pointers.iter().flat_map(|pointer| pointer.operands());
        sources
            .all(|source| !source.ty().is_pointer() || seen.contains(&source))
            .then_some(uses)
            .filter(Uses::is_aligned)
    }

    /// Whether no access can straddle two granules. Programs cast pointers, so the alignment that they claim is no proof.
    fn is_aligned(&self) -> bool {
        let zeros = LowZeros::new(
            self.pointers[0].block().function().module(),
            self.accesses.iter().filter_map(|access| access.address()),
            |_| None,
        );
        let fits = |access: &Value| {
            access.address().is_some_and(|address| zeros.of(address) >= (access.data_type().scalar_bits() / 8).ilog2())
        };
        self.accesses.iter().all(fits)
    }

    fn add_access(&mut self, access: Value) -> Option<()> {
        let bits = access.data_type().scalar_bits();
        self.granule = self.granule.max((bits / 8).into());
        self.accesses.push(access);
        matches!(bits, 8 | 16 | 32 | 64).then_some(())
    }

    /// Replaces each pointer by its offset in the variable, and each access by accesses to the chunk.
    fn interleave(&self, variable: Value, frame_offset: u64) {
        let builder = Builder::before(variable);
        let long = builder.context.int(64);
        // Stand-ins first, as phis refer to pointers that come later.
        let mut offsets: FxHashMap<Value, Value> = FxHashMap::default();
        for &pointer in &self.pointers {
            builder.move_before(pointer);
            offsets
                .insert(pointer, if pointer.is_phi() { builder.phi(long, &[]) } else { builder.freeze(long.zero()) });
        }
        for &access in &self.accesses {
            self.rewrite_access(access, offsets[&access.address().unwrap_or(variable)], frame_offset);
        }
        for &pointer in &self.pointers {
            builder.move_before(pointer);
            let of = |index: u32| offsets[&pointer.operand(index)];
            let offset = match pointer.opcode() {
                Some(Opcode::LLVMPHI) => {
                    pointer.incoming().for_each(|(input, from)| offsets[&pointer].add_incoming(offsets[&input], from));
                    continue;
                }
                Some(Opcode::LLVMSelect) => builder.select(pointer.operand(0), of(1), of(2)),
                Some(Opcode::LLVMGetElementPtr) => builder.add(of(0), builder.gep_offset(pointer)),
                _ => long.zero(),
            };
            offsets[&pointer].replace(offset);
            offsets.insert(pointer, offset);
        }
        self.pointers.iter().for_each(|pointer| pointer.replace_uses_with(pointer.ty().poison()));
        self.pointers.iter().for_each(|pointer| pointer.erase());
    }

    fn rewrite_access(&self, access: Value, offset: Value, frame_offset: u64) {
        let builder = Builder::before(access);
        let ty = access.data_type();
        let (element, bytes) = (ty.scalar(), ty.scalar_bits() / 8);
        let number = |value: u64| builder.context.i64(value as i64);
        let element_address = |index: u64| {
            let offset = builder.add(offset, number(frame_offset + index * u64::from(bytes)));
            if u64::from(bytes) == self.granule {
                return address(&builder, offset, self.granule, Input::Lane);
            }
            let within = builder.and(offset, number(self.granule - 1));
            builder.offset(address(&builder, builder.sub(offset, within), self.granule, Input::Lane), within)
        };
        if access.is(Opcode::LLVMLoad) {
            let load = |index| builder.load(element, element_address(index), bytes);
            let elements: Vec<Value> = (0..ty.member_count()).map(load).collect();
            access.replace(builder.from_leaves(ty, &elements));
        } else {
            for (index, value) in (0..).zip(builder.leaves(access.operand(0))) {
                builder.store(value, element_address(index), bytes);
            }
            access.erase();
        }
    }
}
