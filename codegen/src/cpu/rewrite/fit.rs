//! Puts what is known about a kernel's arguments in their place.

use crate::Result;
use crate::analysis::keeps_to_itself;
use crate::builtins::{is_built_in, known_image_property};
use crate::cpu::input::Input;
use crate::ir::{Builder, Function, Linkage, Opcode, Value, space};
use crate::passes::copy::copy_function;
use crate::passes::{self, Place};
use cruller_core::abi::BLOCK_ALIGNMENT;
use cruller_core::compiler::{Fit, Known};
use cruller_core::program::{ArgumentKind, KernelSignature};
use rustc_hash::FxHashMap;

pub fn assume_arguments(kernel: Function, signature: &KernelSignature, fit: &Fit) {
    let builder = Builder::new(kernel.module());
    for (parameter, known) in kernel.parameters().zip(&fit.arguments) {
        match *known {
            Known::Number(number) if parameter.ty().is_int() => {
                parameter.replace_uses_with(parameter.ty().const_int(number.into()))
            }
            Known::Local(bytes) => {
                let ty = builder.context.int(8).array(bytes.into());
                let variable = builder.module.add_variable("local", ty, space::LOCAL);
                variable.set_initializer(ty.undef());
                variable.set_externally_initialized();
                variable.set_linkage(Linkage::LLVMInternalLinkage);
                variable.set_alignment(BLOCK_ALIGNMENT as u32);
                parameter.replace_uses_with(variable);
            }
            Known::Sampler(bits) => {
                parameter.replace_uses_with(builder.reinterpret(builder.context.i64(bits.into()), parameter.ty()))
            }
            _ => {}
        }
    }
    if fit.is_disjoint && keeps_to_itself(kernel) {
        let is_buffer = |index: &u32| matches!(signature.arguments[*index as usize].kind, ArgumentKind::Pointer(_));
        let buffers = (0..signature.arguments.len() as u32).filter(is_buffer);
        buffers.for_each(|index| kernel.add_parameter_attribute(index, "noalias", 0));
    }
}

/// What one call knows about a parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Given {
    Image(u32, u32, u32),
    Constant(Value),
}

/// Gives the functions that take images a copy for each format and sampler that they are called with. Nearly all of an
/// image built-in then folds away, before anything weighs whether to inline it.
#[derive(Default)]
pub struct ImageCalls {
    copies: FxHashMap<(Function, Vec<Option<Given>>), Function>,
}

impl ImageCalls {
    pub fn specialise(&mut self, kernel: Function, signature: &KernelSignature, known: &[Known]) -> Result<()> {
        let format = |index: usize| match known.get(index) {
            Some(&Known::Image(order, kind, size)) => Some(Given::Image(order, kind, size)),
            _ => None,
        };
        let arguments = kernel.parameters().zip(&signature.arguments).enumerate();
        let images = arguments.filter(|(_, (_, argument))| matches!(argument.kind, ArgumentKind::Image(..)));
        self.specialise_calls(kernel, &images.map(|(index, (image, _))| (image, format(index))).collect())
    }

    fn specialise_calls(&mut self, function: Function, images: &FxHashMap<Value, Option<Given>>) -> Result<()> {
        let image_calls = || {
            let calls = function.instructions().filter_map(|call| Some((call, call.defined_callee()?)));
            Vec::from_iter(calls.filter(|(call, _)| call.arguments().any(|argument| images.contains_key(&argument))))
        };
        if images.is_empty() {
            return Ok(());
        }
        for (call, callee) in image_calls() {
            let format = match images.get(&call.operand(0)) {
                Some(&Some(Given::Image(order, kind, size))) => Some([order, kind, size]),
                _ => None,
            };
            known_image_property(callee, format).inspect(|&value| call.replace(call.ty().const_int(value.into())));
        }
        passes::run_on(function, "sccp,simplifycfg", None)?;
        for (call, callee) in image_calls() {
            let is_setting = |value: Value| value.ty().is_pointer() || (is_built_in(callee) && value.ty().is_int());
            let constant = |value: Value| (value.is_constant() && is_setting(value)).then_some(Given::Constant(value));
            let given = call.arguments().map(|value| images.get(&value).copied().unwrap_or_else(|| constant(value)));
            let key = (callee, given.collect());
            let copy = match self.copies.get(&key) {
                Some(&copy) => copy,
                None => {
                    let copy = copy_with(callee, &key.1);
                    let passed = call.arguments().zip(copy.parameters());
                    let own = passed.filter_map(|(argument, parameter)| Some((parameter, *images.get(&argument)?)));
                    self.specialise_calls(copy, &own.collect())?;
                    *self.copies.entry(key).or_insert(copy)
                }
            };
            call.set_operand(call.operand_count() - 1, copy.as_value());
        }
        Ok(())
    }
}

fn copy_with(function: Function, given: &[Option<Given>]) -> Function {
    let copy = copy_function(function);
    copy.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    for (parameter, given) in copy.parameters().zip(given) {
        if let Some(Given::Constant(value)) = *given {
            parameter.replace_uses_with(value);
        }
    }
    copy
}

/// Makes inputs of the fields of a kernel's images, so that a slice can be checked against their edges before it starts.
pub fn read_descriptors_early(kernel: Function, signature: &KernelSignature) {
    let offsets: FxHashMap<Value, u32> =
        kernel.parameters().zip(signature.arguments.iter().map(|slot| slot.offset)).collect();
    for load in
        kernel.instructions().filter(|load| load.is(Opcode::LLVMLoad) && load.metadata("invariant.load").is_some())
    {
        let Place { base, offset: field, terms } = Place::of(kernel.module(), load.operand(0));
        if let (Some(&argument), Ok(field), []) = (offsets.get(&base), u8::try_from(field), &terms[..]) {
            load.replace(Input::ImageField { argument, field }.read(&Builder::before(load), load.ty()));
        }
    }
}
