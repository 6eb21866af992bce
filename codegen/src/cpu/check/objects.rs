//! Computes, beside each pointer that needs it, the fields of its [`Object`].

use super::Writes;
use super::hooks::Host;
use super::origins::{Origins, must_be_looked_up, without_arithmetic};
use super::variables::Variables;
use crate::ir::{Builder, Opcode, Value, space};
use crate::passes::Place;
use cruller_core::check::Object;
use cruller_core::program::{ArgumentKind, KernelSignature};
use rustc_hash::FxHashMap;
use std::array;
use std::cell::RefCell;

pub const OBJECT_FIELDS: usize = size_of::<Object>() / size_of::<u64>();
/// A pointer of unknown origin is compared with at most this many variables.
const MOST_CANDIDATES: usize = 64;

/// The start, the size, the name and the traits.
pub type Fields = [Value; OBJECT_FIELDS];

/// The objects of one function's pointers.
pub struct Objects<'a> {
    host: &'a Host<'a>,
    origins: &'a Origins,
    variables: &'a Variables,
    /// `None` for a function that is handed its parameters' objects.
    signature: Option<&'a KernelSignature>,
    writes: &'a Writes,
    known: RefCell<FxHashMap<Value, Fields>>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(
        host: &'a Host<'a>,
        origins: &'a Origins,
        variables: &'a Variables,
        signature: Option<&'a KernelSignature>,
        writes: &'a Writes,
    ) -> Self {
        Objects { host, origins, variables, signature, writes, known: RefCell::default() }
    }

    /// The object to check an access against, unless it is plainly right and no concern of other work-items.
    pub fn to_check(&self, address: Value, bytes: Value, is_write: bool) -> Option<Fields> {
        let Place { base, offset, terms } = Place::of(self.host.prologue.module, address);
        let fixed = self.fixed_size_and_traits(base).filter(|_| terms.is_empty()).zip(bytes.as_uint());
        let is_right = fixed.is_some_and(|((size, traits), bytes)| {
            let is_allowed = traits == 0 || (traits == Object::READ_ONLY && !is_write);
            is_allowed && Object { size, ..Object::default() }.holds(offset as u64, bytes)
        });
        (!is_right).then(|| self.of(address)).filter(|&fields| fields != self.constant(Object::UNLIMITED))
    }

    /// Fills in the objects of the pointers that `call` passes.
    pub fn hand_to(&self, call: Value) {
        let pointers = Vec::from_iter(call.arguments().filter(|argument| argument.ty().is_pointer()));
        let first = call.arguments().count() - OBJECT_FIELDS * pointers.len();
        let fields = pointers.into_iter().flat_map(|pointer| self.of(pointer));
        (first as u32..).zip(fields).for_each(|(index, field)| call.set_operand(index, field));
    }

    pub fn of(&self, pointer: Value) -> Fields {
        let source = if let [root] = self.origins.roots(pointer)[..] { root } else { without_arithmetic(pointer) };
        if let Some(&fields) = self.known.borrow().get(&source) {
            return fields;
        }
        let fields = match source.opcode() {
            Some(Opcode::LLVMPHI) => self.of_phi(source),
            Some(Opcode::LLVMSelect) => {
                let [one, other] = [1, 2].map(|side| self.of(source.operand(side)));
                choose(&Builder::before(source), source.operand(0), one, other)
            }
            _ if must_be_looked_up(source) => self.look_up(source),
            _ => self.of_root(source),
        };
        self.known.borrow_mut().insert(source, fields);
        fields
    }

    fn of_phi(&self, phi: Value) -> Fields {
        let builder = Builder::before(phi);
        let fields = array::from_fn(|_| builder.phi(builder.context.int(64), &[]));
        self.known.borrow_mut().insert(phi, fields);
        for (pointer, from) in phi.incoming() {
            fields.iter().zip(self.of(pointer)).for_each(|(field, input)| field.add_incoming(input, from));
        }
        fields
    }

    fn of_root(&self, root: Value) -> Fields {
        let builder = &self.host.prologue;
        if let Some((size, traits)) = self.fixed_size_and_traits(root) {
            let variable = self.variables.get(root);
            let name = self.host.text(variable.map_or("a structure argument", |variable| &variable.description));
            let [size, traits] = [size, traits].map(|number| builder.context.i64(number as i64));
            return [builder.reinterpret(root, size.ty()), size, name, traits];
        }
        let Some(function) = root.parameter_of() else {
            let is_number = root.is_constant() && !root.is_variable();
            return self.constant(if is_number {
                Object { traits: Object::UNKNOWN, ..Object::default() }
            } else {
                Object::UNLIMITED
            });
        };
        let index = function.parameters().take_while(|&parameter| parameter != root).count();
        match self.signature.map(|signature| signature.arguments[index].kind) {
            Some(ArgumentKind::Pointer(_)) => {
                let [start, size, name, traits] = self.host.argument(index);
                let is_written = self.writes.anything || self.writes.parameters[index];
                let watched = builder.context.i64(if is_written { Object::WATCHED as i64 } else { 0 });
                [start, size, name, builder.or(traits, watched)]
            }
            Some(_) => self.constant(Object::UNLIMITED),
            None => {
                let later = function.parameters().skip(index).filter(|later| later.ty().is_pointer()).count();
                let first = function.parameters().count() - OBJECT_FIELDS * later;
                array::from_fn(|field| function.parameter((first + field) as u32))
            }
        }
    }

    /// For a variable, or a structure that a kernel takes by value.
    fn fixed_size_and_traits(&self, root: Value) -> Option<(u64, u64)> {
        if let Some(function) = root.parameter_of() {
            let index = function.parameters().position(|parameter| parameter == root)?;
            return Some((function.module().size_of(function.by_value_type(index as u32)?), 0));
        }
        let traits = match root.is_variable() {
            true if root.is_read_only() || root.ty().address_space() == space::CONSTANT => Object::READ_ONLY,
            true => Object::WATCHED,
            false => 0,
        };
        Some((self.variables.get(root)?.size, traits))
    }

    /// The host knows the buffers, and the code its variables. A pointer just past the end belongs to an object too.
    fn look_up(&self, pointer: Value) -> Fields {
        let builder = Builder::before(pointer.next().unwrap_or(pointer));
        let address = builder.reinterpret(pointer, builder.context.int(64));
        let candidates = self.variables.escaping().iter().rev().take(MOST_CANDIDATES);
        candidates.fold(self.host.find(&builder, address), |otherwise, &variable| {
            let fields @ [start, size, ..] = self.of(variable);
            choose(&builder, builder.below(size, builder.sub(address, start)), otherwise, fields)
        })
    }

    fn constant(&self, Object { start, size, name, traits }: Object) -> Fields {
        [start, size, name, traits].map(|field| self.host.prologue.context.i64(field as i64))
    }
}

fn choose(builder: &Builder, condition: Value, if_true: Fields, if_false: Fields) -> Fields {
    array::from_fn(|field| builder.select(condition, if_true[field], if_false[field]))
}
