//! Calls of the host's [`Hooks`].

use super::objects::Fields;
use super::variables::first_after_variables;
use crate::ir::{Builder, Function, Linkage, Module, Type, Value, space};
use crate::passes::binding::at_entry;
use crate::primitive::{Primitive, Query};
use cruller_core::check::{Elements, Hooks, Object};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::mem::offset_of;

/// The constant that holds each text.
#[derive(Default)]
pub struct Texts(RefCell<FxHashMap<String, Value>>);

/// The host, as one function sees it.
pub struct Host<'a> {
    /// For values that the whole function may use.
    pub prologue: Builder,
    texts: &'a Texts,
    hooks: Value,
    /// The local linear id.
    item: Value,
    variables: RefCell<FxHashMap<Type, Value>>,
}

fn constant(module: Module, contents: Value) -> Value {
    let variable = module.add_variable("check", contents.ty(), 0);
    variable.set_initializer(contents);
    variable.set_read_only(true);
    variable.set_linkage(Linkage::LLVMPrivateLinkage);
    Builder::new(module).reinterpret(variable, module.context().int(64))
}

fn word(builder: &Builder, base: Value, offset: usize) -> Value {
    builder.load(builder.context.int(64), builder.offset_by(base, offset as i64), align_of::<u64>() as u32)
}

fn object_at(builder: &Builder, address: Value) -> Fields {
    let object = builder.reinterpret(address, builder.context.pointer(space::GLOBAL));
    std::array::from_fn(|field| word(builder, object, field * size_of::<u64>()))
}

impl<'a> Host<'a> {
    pub fn new(function: Function, texts: &'a Texts) -> Self {
        let prologue = at_entry(function);
        function.instructions().take(1).for_each(|first| prologue.move_before(first_after_variables(first)));
        let hooks = Primitive::CheckHooks.call(&prologue, &[], prologue.context.pointer(space::GLOBAL));
        let item = [1, 0].into_iter().fold(Query::LocalId.ask(&prologue, 2), |outer, dimension| {
            let rows = prologue.mul(outer, Query::LocalSize.ask(&prologue, dimension));
            prologue.add(rows, Query::LocalId.ask(&prologue, dimension))
        });
        Host { prologue, texts, hooks, item, variables: RefCell::default() }
    }

    /// A variable in which to show the host a value.
    pub fn variable_for(&self, builder: &Builder, ty: Type) -> Value {
        *self.variables.borrow_mut().entry(ty).or_insert_with(|| builder.variable(ty))
    }

    /// The address of `text` with a NUL after it.
    pub fn text(&self, text: &str) -> Value {
        let byte = self.prologue.context.int(8);
        *self.texts.0.borrow_mut().entry(text.to_owned()).or_insert_with(|| {
            let bytes = Vec::from_iter(text.bytes().chain([0]).map(|letter| byte.const_int(letter.into())));
            constant(self.prologue.module, byte.array(bytes.len() as u64).const_aggregate(&bytes))
        })
    }

    /// The address of a new [`Site`](cruller_core::check::Site) for `instruction`.
    pub fn site(&self, instruction: Value, traits: u32, elements: Elements) -> Value {
        let (context, line) = (self.prologue.context, instruction.line());
        let file = self.text(&if line == 0 { String::new() } else { instruction.file_name() });
        let numbers =
            [line, instruction.column(), traits, elements.size, elements.mask].map(|number| context.i32(number.into()));
        let fields = [&[file], &numbers[..]].concat();
        let ty = context.structure(&Vec::from_iter(fields.iter().map(|field| field.ty())), false);
        constant(self.prologue.module, ty.const_aggregate(&fields))
    }

    fn call(&self, builder: &Builder, hook: usize, arguments: &[Value]) -> Value {
        let (long, field) = (builder.context.int(64), |offset| word(builder, self.hooks, offset));
        let arguments = [&[field(offset_of!(Hooks, state))], arguments].concat();
        let function = builder.reinterpret(field(hook), builder.context.pointer(0));
        builder.call_pointer(long.function(&vec![long; arguments.len()]), function, &arguments)
    }

    /// Tells a hook that this work-item has reached `instruction`.
    fn announce(&self, instruction: Value, hook: usize, details: &[Value]) {
        let arguments = [&[self.site(instruction, 0, Elements::default()), self.item], details].concat();
        self.call(&Builder::before(instruction), hook, &arguments);
    }

    pub fn argument(&self, index: usize) -> Fields {
        let builder = &self.prologue;
        let table = word(builder, self.hooks, offset_of!(Hooks, arguments));
        object_at(builder, builder.add(table, builder.context.i64((index * size_of::<Object>()) as i64)))
    }

    pub fn find(&self, builder: &Builder, address: Value) -> Fields {
        object_at(builder, self.call(builder, offset_of!(Hooks, find), &[address]))
    }

    /// Whether the host allows an access. `what` is its address, its bytes and its data.
    pub fn access(&self, builder: &Builder, site: Value, what: [Value; 3], object: Fields) -> Value {
        let arguments = [&[site, self.item][..], &what, &object].concat();
        builder.is_nonzero(self.call(builder, offset_of!(Hooks, access), &arguments))
    }

    /// `what` is the index, the length, and the address and the bytes of the access.
    pub fn stray_index(&self, builder: &Builder, site: Value, what: [Value; 4], object: Fields) {
        self.call(builder, offset_of!(Hooks, stray_index), &[&[site, self.item][..], &what, &object].concat());
    }

    pub fn barrier(&self, call: Value) {
        let flags = Builder::before(call).resize(call.operand(0), self.item.ty(), false);
        self.announce(call, offset_of!(Hooks, barrier), &[flags]);
    }

    pub fn sub_group_barrier(&self, call: Value) {
        self.announce(call, offset_of!(Hooks, sub_group_barrier), &[]);
    }

    /// Replaces the mark before a write to an image. The library itself skips one that is outside.
    pub fn write_pixel(&self, mark: Value) {
        self.announce(mark, offset_of!(Hooks, write_pixel), &Vec::from_iter(mark.arguments()));
        mark.erase();
    }
}
