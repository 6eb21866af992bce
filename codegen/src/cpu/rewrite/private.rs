//! Private memory: arrays, and values that outlive a barrier.
//!
//! Neighbouring work-items share a *chunk* of the arena, and a variable at offset `n` of a work-item's memory starts at
//! `n` times the chunk's lanes. Where possible its elements are interleaved, so that one index in all lanes is one
//! vector in memory. Nothing is recursive, so each function's variables have a fixed place, after those of its callees.

use crate::analysis::bottom_up;
use crate::cpu::analyse::interleaving::Family;
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Module, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::passes::variable_size;
use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

/// The private memory of one work-item.
#[derive(Clone, Copy, Default)]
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

    fn covering(self, other: Frame) -> Frame {
        Frame { size: self.size.max(other.size), alignment: self.alignment.max(other.alignment) }
    }
}

/// The address of the `width` bytes at `offset` of the frame, for the work-item at `lane`.
pub fn address(builder: &Builder, offset: Value, width: u64, lane: Input) -> Value {
    let start =
        builder.offset(Input::Chunk.read_address(builder), builder.mul(offset, Input::ChunkLanes.read_number(builder)));
    builder.gep(builder.context.int(8).array(width), start, &[lane.read_number(builder)])
}

fn variables(function: Function) -> Vec<Value> {
    function.instructions().filter(|instruction| instruction.is(Opcode::LLVMAlloca)).collect()
}

/// Moves every variable that is still in memory from the stack to the frame, and returns each function's frame.
pub fn place_variables(module: Module, interleaves: bool) -> Result<FxHashMap<Function, Frame>> {
    let (mut families, mut granules, mut seen) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
    for variable in module.definitions().flat_map(variables).filter(|_| interleaves) {
        if let Some(family) = Family::of(variable, &mut seen) {
            granules.extend(family.variables().map(|member| (member, family.granule)));
            families.push(family);
        }
    }
    let (mut frames, mut starts) = (FxHashMap::<Function, Frame>::default(), FxHashMap::default());
    for function in bottom_up(module.definitions()) {
        let callees = function.instructions().filter_map(Value::defined_callee);
        let mut frame = callees.fold(Frame::default(), |frame, callee| frame.covering(frames[&callee]));
        for variable in variables(function) {
            let size =
                variable_size(module, variable).ok_or_else(|| Error::new("a private array has no fixed size"))?;
            let unit = granules.get(&variable).copied().unwrap_or(variable.alignment().into());
            let width = size.max(1).next_multiple_of(unit);
            let start = module.context().i64(frame.reserve(width, unit) as i64);
            if granules.contains_key(&variable) {
                starts.insert(variable, start);
            } else {
                variable.replace(address(&at_entry(function), start, width, Input::Lane));
            }
        }
        frames.insert(function, frame);
    }
    families.iter().for_each(|family| interleave(family, &starts));
    Ok(frames)
}

/// Replaces each pointer by its offset in the frame, and each access by accesses to the chunk. A call passes the offset
/// in the pointer's place.
fn interleave(family: &Family, starts: &FxHashMap<Value, Value>) {
    let builder = Builder::before(family.pointers[0]);
    let long = builder.context.int(64);
    // Stand-ins first, as phis refer to pointers that come later.
    let stand_in = |&pointer: &Value| {
        let offset = match pointer.parameter_of() {
            Some(function) => at_entry(function).reinterpret(pointer, long),
            None if pointer.is_phi() => Builder::before(pointer).phi(long, &[]),
            None => Builder::before(pointer).freeze(long.zero()),
        };
        (pointer, offset)
    };
    let mut offsets: FxHashMap<Value, Value> = family.pointers.iter().map(stand_in).collect();
    for &user in &family.users {
        builder.move_before(user);
        if let Some(address) = user.address() {
            rewrite_access(&builder, user, offsets[&address], family.granule);
            continue;
        }
        for (index, operand) in (0..).zip(user.operands()).filter(|(_, operand)| offsets.contains_key(operand)) {
            user.set_operand(index, builder.reinterpret(offsets[&operand], operand.ty()));
        }
    }
    let computed = || family.pointers.iter().copied().filter(|pointer| pointer.is_instruction());
    for pointer in computed() {
        builder.move_before(pointer);
        let of = |index: u32| offsets[&pointer.operand(index)];
        let offset = match pointer.opcode() {
            Some(Opcode::LLVMPHI) => {
                pointer.incoming().for_each(|(input, from)| offsets[&pointer].add_incoming(offsets[&input], from));
                continue;
            }
            Some(Opcode::LLVMSelect) => builder.select(pointer.operand(0), of(1), of(2)),
            Some(Opcode::LLVMGetElementPtr) => builder.add(of(0), builder.gep_offset(pointer)),
            Some(Opcode::LLVMAddrSpaceCast) => builder.add(of(0), long.zero()),
            _ => starts[&pointer],
        };
        offsets[&pointer].replace(offset);
        offsets.insert(pointer, offset);
    }
    computed().for_each(|pointer| pointer.replace_uses_with(pointer.ty().poison()));
    computed().collect::<Vec<_>>().into_iter().for_each(Value::erase);
}

fn rewrite_access(builder: &Builder, access: Value, offset: Value, granule: u64) {
    let ty = access.data_type();
    let (element, bytes) = (ty.scalar(), ty.scalar_bits() / 8);
    let number = |value: u64| builder.context.i64(value as i64);
    let element_address = |index: u64| {
        let offset = builder.add(offset, number(index * u64::from(bytes)));
        if u64::from(bytes) == granule {
            return address(builder, offset, granule, Input::Lane);
        }
        let within = builder.and(offset, number(granule - 1));
        builder.offset(address(builder, builder.sub(offset, within), granule, Input::Lane), within)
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
