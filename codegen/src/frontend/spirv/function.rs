//! Functions and control flow.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use spirv::{FunctionParameterAttribute, Op};

use super::stream::Id;
use super::{Item, Reader, ensure};
use crate::ir::{Block, Builder, Function, Type, TypeKind, Value};
use crate::{Error, Result};

/// The function that is being read. Its entry block is ours: it takes the variables, and jumps to the module's first.
pub struct Body<'a> {
    id: Id,
    pub function: Function,
    is_imported: bool,
    blocks: RefCell<FxHashMap<Id, Block>>,
    first_block: Option<Block>,
    /// Whether the current block still lacks its terminator.
    is_in_block: bool,
    /// Each phi with its operands, which may be defined later.
    phis: Vec<(Value, &'a [u32])>,
    pub built_ins: RefCell<FxHashMap<Id, Value>>,
}

impl<'a> Reader<'a> {
    pub(super) fn body(&self) -> Result<&Body<'a>> {
        self.body.as_ref().ok_or_else(outside_function)
    }

    fn body_mut(&mut self) -> Result<&mut Body<'a>> {
        self.body.as_mut().ok_or_else(outside_function)
    }

    /// The first pass, as a call may precede its callee.
    pub(super) fn declare_function(&mut self, op: Op) -> Result<()> {
        if op != Op::Function {
            return Ok(());
        }
        let (_result, id, _control) = (self.operands.word()?, self.operands.word()?, self.operands.word()?);
        let ty = self.type_info()?.llvm;
        ensure(ty.kind() == TypeKind::LLVMFunctionTypeKind, "the type is no function type")?;
        self.define(id, Item::Function(super::call::add_function(self.module, "", ty)))
    }

    pub(super) fn function_part(&mut self, op: Op) -> Result<()> {
        match op {
            Op::Function => self.start_function(),
            Op::FunctionParameter => self.add_parameter(),
            Op::Label => self.start_block(),
            Op::FunctionEnd => self.finish_function(),
            Op::Line | Op::NoLine => self.change_line(op),
            _ => {
                ensure(self.body()?.is_in_block, "the instruction is outside a block")?;
                if self.terminator(op)? {
                    self.body_mut()?.is_in_block = false;
                    return Ok(());
                }
                self.execute(op)
            }
        }
    }

    fn start_function(&mut self) -> Result<()> {
        ensure(self.body.is_none(), "the previous function has no end")?;
        let (_result, id) = (self.operands.word()?, self.operands.word()?);
        let function = self.function_with_id(id)?;
        self.parameters.insert(id, Vec::new());
        self.body = Some(Body {
            id,
            function,
            is_imported: self.name_symbol(function.as_value(), id)?,
            blocks: RefCell::default(),
            first_block: None,
            is_in_block: false,
            phis: Vec::new(),
            built_ins: RefCell::default(),
        });
        Ok(())
    }

    fn add_parameter(&mut self) -> Result<()> {
        let (ty, id) = (self.type_info()?, self.operands.word()?);
        let &Body { id: function_id, function, .. } = self.body()?;
        let earlier = self.parameters.entry(function_id).or_default();
        let index = earlier.len();
        earlier.push((id, ty));
        let parameter = function.parameters().nth(index).filter(|parameter| parameter.ty() == ty.llvm);
        let parameter = parameter.ok_or_else(|| Error::new("the function's type has no such parameter"))?;
        if self.preamble.has_attribute(id, FunctionParameterAttribute::ByVal) {
            function.pass_by_value(index as u32, self.pointee(ty)?.data()?);
            if let Some(alignment) = self.alignment(id)? {
                function.add_parameter_attribute(index as u32, "align", alignment.into());
            }
        }
        self.define(id, Item::Value(parameter, ty))
    }

    fn start_block(&mut self) -> Result<()> {
        let body = self.body()?;
        ensure(!body.is_in_block, "the previous block has no terminator")?;
        ensure(!body.is_imported, "an imported function has a body")?;
        let previous = if body.first_block.is_none() { body.function.append_block() } else { self.block() };
        let block = self.label()?;
        ensure(block.instructions().next().is_none(), "the label is defined twice")?;
        block.move_after(previous);
        self.move_to_end(block);
        self.set_location(None);
        let body = self.body_mut()?;
        body.first_block.get_or_insert(block);
        body.is_in_block = true;
        Ok(())
    }

    /// A line holds until the next, or until the end of its block.
    fn change_line(&self, op: Op) -> Result<()> {
        let body = self.body.as_ref().filter(|body| body.is_in_block);
        let Some((lines, body)) = self.lines.as_ref().zip(body) else { return Ok(()) };
        let mut location = None;
        if op == Op::Line {
            let (file, line, column) = (self.operands.word()?, self.operands.word()?, self.operands.word()?);
            location = self.preamble.strings.get(&file).map(|file| lines.location(body.function, file, line, column));
        }
        self.set_location(location);
        Ok(())
    }

    fn label(&self) -> Result<Block> {
        let body = self.body()?;
        Ok(*body.blocks.borrow_mut().entry(self.operands.word()?).or_insert_with(|| body.function.append_block()))
    }

    /// Ends the block if `op` is a terminator.
    fn terminator(&self, op: Op) -> Result<bool> {
        let result = self.body()?.function.ty().return_type();
        match op {
            Op::Branch => _ = self.jump(self.label()?),
            Op::BranchConditional => _ = self.branch(self.value_of(self.context.int(1))?, self.label()?, self.label()?),
            Op::Switch => {
                let selector = self.value_that("a scalar integer", Type::is_int)?;
                let switch = self.switch(selector, self.label()?);
                while !self.operands.is_empty() {
                    switch.add_case(self.literal(selector.ty())?, self.label()?);
                }
            }
            Op::Return => {
                ensure(result.is_void(), "the function must return a value")?;
                self.ret(None);
            }
            Op::ReturnValue => _ = self.ret(Some(self.value_of(result)?)),
            Op::Unreachable => self.unreachable(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn start_phi(&mut self, ty: Type) -> Result<Value> {
        let phi = (self.phi(ty, &[]), self.operands.rest());
        self.body_mut()?.phis.push(phi);
        Ok(phi.0)
    }

    /// LLVM wants an input for each edge, where SPIR-V has one for each predecessor.
    fn finish_phi(&self, phi: Value, operands: &[u32]) -> Result<()> {
        let blocks = self.body()?.blocks.borrow();
        let pairs = operands.as_chunks().0.iter();
        let inputs: FxHashMap<Block, Id> =
            pairs.filter_map(|&[value, label]| Some((*blocks.get(&label)?, value))).collect();
        for predecessor in phi.block().predecessors() {
            let id = inputs.get(&predecessor).ok_or_else(|| Error::new("an OpPhi has no value for a predecessor"))?;
            let (value, _) = self.look_up(*id)?;
            ensure(value.ty() == phi.ty(), "an OpPhi has a value of another type")?;
            phi.add_incoming(value, predecessor);
        }
        Ok(())
    }

    fn finish_function(&mut self) -> Result<()> {
        let body = self.body()?;
        ensure(!body.is_in_block, "the last block has no terminator")?;
        ensure(self.parameters[&body.id].len() == body.function.parameters().count(), "a parameter is missing")?;
        ensure(body.first_block.is_some() || body.is_imported, "the function has no body, and is not imported")?;
        if let Some((label, _)) = body.blocks.borrow().iter().find(|(_, block)| block.instructions().next().is_none()) {
            return Err(format!("%{label} is not a label of this function").into());
        }
        body.phis.iter().try_for_each(|&(phi, operands)| self.finish_phi(phi, operands))?;
        if let Some(first) = body.first_block {
            Builder::at_end(body.function.entry()).jump(first);
        } else {
            super::variable::define_if_built_in(body.function)?;
        }
        self.body = None;
        Ok(())
    }

    /// Private memory that lasts as long as the current call.
    pub(super) fn temporary(&self, ty: Type) -> Result<Value> {
        Ok(Builder::at_end(self.body()?.function.entry()).alloca(ty))
    }
}

fn outside_function() -> Error {
    Error::new("this is allowed only inside a function")
}
