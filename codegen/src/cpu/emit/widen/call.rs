//! Calls from code with lanes. The callee gets a copy that takes lanes too, and a mask unless all are on.

use super::{Emitted, Mask, Widener};
use crate::cpu::analyse::forms::{Callees, Form};
use crate::cpu::decide::plan::Version;
use crate::cpu::machine::Machine;
use crate::ir::{Builder, Function, Linkage, Type, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// What all the emission for a module shares.
pub struct Emission<'a> {
    pub machine: &'a Machine,
    callees: &'a Callees,
    /// The copy for each form, without a mask and with one.
    copies: RefCell<FxHashMap<(Form, bool), Function>>,
}

impl<'a> Emission<'a> {
    pub fn new(machine: &'a Machine, callees: &'a Callees) -> Self {
        Emission { machine, callees, copies: RefCell::default() }
    }
}

impl Widener<'_> {
    /// Returns `None` if this calls nothing that has a body.
    pub(super) fn emit_call(&self, call: Value) -> Option<Vec<Value>> {
        let (form, mask) = (self.emission.callees.form(call, self.shapes, self.lanes)?, self.mask.get());
        let passed = call.arguments().zip(&form.arguments).flat_map(|(argument, shape)| match shape.is_linear() {
            true => vec![self.base(argument)],
            false => self.vectors(argument),
        });
        let arguments: Vec<Value> = passed.chain(mask.0).collect();
        let key = (form, mask.is_full());
        let known = self.emission.copies.borrow().get(&key).copied();
        let copy = known.unwrap_or_else(|| {
            let copy = self.copy_callee(&key.0, &Vec::from_iter(arguments.iter().map(|argument| argument.ty())));
            *self.emission.copies.borrow_mut().entry(key).or_insert(copy)
        });
        let results = self.builder.call(copy, &arguments);
        Some((0..results.ty().member_count() as u32).map(|leaf| self.builder.extract(results, leaf)).collect())
    }

    fn copy_callee(&self, form: &Form, parameter_types: &[Type]) -> Function {
        let (builder, callees) = (Builder::new(self.builder.module), self.emission.callees);
        let returned = Some(form.callee.ty().return_type()).filter(|ty| !ty.is_void());
        let leaves = Vec::from_iter(returned.into_iter().flat_map(Type::leaves).map(|leaf| self.vector_type(leaf)));
        let result = builder.context.structure(&leaves, false);
        let copy = builder.module.add_function(&form.callee.name(), result.function(parameter_types));
        copy.as_value().set_linkage(Linkage::LLVMInternalLinkage);
        builder.move_to_end(copy.append_block());

        let version = Version { lanes: form.lanes, shapes: callees.shapes(form), ..Version::default() };
        let no_inputs = |_, _| unreachable!("a callee is handed its inputs as arguments");
        let mut body = Widener::new(&builder, self.emission, &callees.structures[&form.callee], &version, &no_inputs);
        body.results = leaves.iter().map(|&ty| builder.variable(ty)).collect();
        let mut own = copy.parameters();
        for (parameter, shape) in form.callee.parameters().zip(&form.arguments) {
            let emitted = match shape.is_linear() {
                true => Emitted { base: own.next(), ..Emitted::default() },
                false => Emitted {
                    vectors: own.by_ref().take(parameter.ty().leaves().len()).collect(),
                    ..Emitted::default()
                },
            };
            body.record(parameter, emitted);
        }
        body.emit(Mask(own.next()));
        builder.ret(Some(builder.aggregate(result, body.results.iter().map(|&variable| builder.get(variable)))));
        copy
    }

    /// Notes the value that the lanes of `mask` return.
    pub(super) fn return_value(&self, value: Value, mask: Mask) {
        for (&variable, leaf) in self.results.iter().zip(self.vectors(value)) {
            self.builder.set(variable, self.blend(mask, leaf, self.builder.get(variable)));
        }
    }
}
