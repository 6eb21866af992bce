//! Turns a `local` array of vectors or structures into one plane for each of their numbers.
//!
//! Neighbouring work-items then access plain vectors, with nothing to transpose, and a plane that nobody reads is not
//! written either. An array of `uchar4` is a plain vector already, so it is split only if it is a
//! tile whose readers take the words apart.

use crate::cpu::analyse::packing::is_word;
use crate::cpu::input::is_pure;
use crate::ir::{Builder, Function, Module, Opcode, Value, space};
use crate::passes::{Place, variable_size};
use rustc_hash::{FxHashMap, FxHashSet};

/// Wider elements are more likely rows of a matrix, which lanes run along.
const WIDEST_ELEMENT: i64 = 64;
/// Splitting a word costs its store about as much as it saves this many loads.
const LEAST_READS_OF_TILE: usize = 4;

pub fn split(kernel: Function, keeps_words: bool) {
    let module = kernel.module();
    let mut accesses: Vec<(Value, Vec<(Value, Place)>)> = Vec::new();
    let mut escaped = FxHashSet::default();
    for user in kernel.instructions().filter(|user| !user.is(Opcode::LLVMGetElementPtr)) {
        let is_local = |pointer: &Value| pointer.ty().is_pointer() && pointer.ty().address_space() == space::LOCAL;
        for (pointer, place) in user.operands().filter(is_local).map(|pointer| (pointer, scaled_place(module, pointer)))
        {
            let is_access = matches!(user.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore));
            if !is_access || !user.is_plain_access() || user.data_type().is_pointer() || user.address() != Some(pointer)
            {
                escaped.insert(place.base);
            } else if let Some((_, own)) = accesses.iter_mut().find(|(variable, _)| *variable == place.base) {
                own.push((user, place));
            } else {
                accesses.push((place.base, vec![(user, place)]));
            }
        }
    }
    let mut planes = FxHashMap::default();
    for (variable, accesses) in &accesses {
        let are_words = accesses.iter().all(|(access, _)| is_word(access.data_type()));
        if variable.is_variable()
            && !escaped.contains(variable)
            && (!are_words || (!keeps_words && is_tile(kernel, accesses)))
        {
            split_variable(module, *variable, accesses, &mut planes);
        }
    }
    if !planes.is_empty() {
        drop_unread_planes(kernel, &planes);
    }
}

/// Whether an array is read several times for each write, and only at places that the ids decide.
fn is_tile(kernel: Function, accesses: &[(Value, Place)]) -> bool {
    let stores = accesses.iter().filter(|(access, _)| access.is(Opcode::LLVMStore)).count();
    let loads = kernel.instructions().filter(|load| load.is(Opcode::LLVMLoad));
    let from_memory = Value::dependents(loads);
    accesses.len() - stores >= LEAST_READS_OF_TILE * stores
        && !accesses.iter().flat_map(|(_, place)| &place.terms).any(|(index, _)| from_memory.contains(index))
}

/// A place whose scales include the shifts and multiplications of its indices.
fn scaled_place(module: Module, pointer: Value) -> Place {
    let mut place = Place::of(module, pointer);
    for (index, scale) in place.terms.iter_mut().filter(|(index, _)| index.ty().scalar_bits() == 64) {
        let factor = match index.opcode() {
            Some(Opcode::LLVMShl) => index.operand(1).as_uint().filter(|&shift| shift < 16).map(|shift| 1 << shift),
            Some(Opcode::LLVMMul) => index.operand(1).as_int().filter(|factor| (1..1 << 16).contains(factor)),
            _ => None,
        };
        factor.inspect(|factor| (*index, *scale) = (index.operand(0), scale.wrapping_mul(*factor)));
    }
    place
}

fn common_divisor(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}

/// Notes the variable and the plane of each new access in `planes`.
fn split_variable(
    module: Module,
    variable: Value,
    accesses: &[(Value, Place)],
    planes: &mut FxHashMap<Value, (Value, i64)>,
) {
    let size = variable_size(module, variable).unwrap_or(0) as i64;
    let unit = i64::from(accesses[0].0.data_type().scalar_bits() / 8);
    let scales = accesses.iter().flat_map(|(_, place)| &place.terms).map(|&(_, scale)| scale);
    let element = scales.fold(size, common_divisor);
    let is_regular = |(access, place): &(Value, Place)| {
        i64::from(access.data_type().scalar_bits()) == 8 * unit && place.offset % unit == 0
    };
    if unit == 0
        || !(2 * unit..=WIDEST_ELEMENT).contains(&element)
        || element % unit != 0
        || !accesses.iter().all(is_regular)
    {
        return;
    }
    // All addresses first, as an index may be a load that is about to be replaced.
    let start_of = |(access, place): &(Value, Place)| {
        let (builder, long) = (Builder::before(*access), module.context().int(64));
        let step = |address, &(index, scale): &(Value, i64)| {
            builder.gep(
                long.context().int(8).array((scale / element * unit) as u64),
                address,
                &[builder.resize(index, long, true)],
            )
        };
        place.terms.iter().fold(variable, step)
    };
    let starts: Vec<Value> = accesses.iter().map(start_of).collect();
    for ((access, place), start) in accesses.iter().zip(starts) {
        let (builder, ty) = (Builder::before(*access), access.data_type());
        let stored = if access.is(Opcode::LLVMStore) { builder.leaves(access.operand(0)) } else { Vec::new() };
        let mut access_number = |at: u64| {
            let offset = place.offset + at as i64 * unit;
            let plane = offset.rem_euclid(element) / unit;
            let address = builder.offset_by(start, (plane * (size / element) + offset.div_euclid(element)) * unit);
            let own = match stored.get(at as usize) {
                Some(&number) => builder.store(number, address, unit as u32),
                None => builder.load(ty.scalar(), address, unit as u32),
            };
            planes.insert(own, (variable, plane));
            own
        };
        let numbers: Vec<Value> = (0..ty.member_count()).map(&mut access_number).collect();
        if stored.is_empty() {
            access.replace_uses_with(builder.from_leaves(ty, &numbers));
        }
        access.erase();
    }
}

/// The number that `value` takes out of a vector that was only just put together.
fn seen_through(value: Value) -> Option<Value> {
    let index = value.is(Opcode::LLVMExtractElement).then(|| value.operand(1).as_uint())??;
    let is_insertion = |vector: &Value| vector.is(Opcode::LLVMInsertElement) && vector.operand(2).as_uint().is_some();
    let insertions = std::iter::successors(Some(value.operand(0)).filter(is_insertion), |last| {
        Some(last.operand(0)).filter(is_insertion)
    });
    insertions.into_iter().find(|insertion| insertion.operand(2).as_uint() == Some(index)).map(|found| found.operand(1))
}

/// Erases the stores to planes from which nothing that matters is loaded.
fn drop_unread_planes(kernel: Function, planes: &FxHashMap<Value, (Value, i64)>) {
    for extraction in kernel.instructions() {
        seen_through(extraction).inspect(|&number| extraction.replace(number));
    }
    let mut unread: FxHashMap<(Value, i64), Vec<Value>> = FxHashMap::default();
    for store in kernel.instructions().filter(|store| store.is(Opcode::LLVMStore)) {
        planes.get(&store).inspect(|&&plane| unread.entry(plane).or_default().push(store));
    }
    let has_effect = |step: &Value| !is_pure(*step) && !step.is_phi() && !planes.contains_key(step);
    let (mut pending, mut needed) = (Vec::from_iter(kernel.instructions().filter(has_effect)), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value.is_instruction() && needed.insert(value) {
            pending.extend(value.operands());
            pending.extend(planes.get(&value).and_then(|plane| unread.remove(plane)).into_iter().flatten());
        }
    }
    unread.into_values().flatten().for_each(Value::erase);
}
