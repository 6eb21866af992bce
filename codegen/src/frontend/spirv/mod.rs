//! SPIR-V, read straight into the form that clang gives OpenCL C.
//!
//! An instruction becomes LLVM instructions or a call to the OpenCL C built-in that means the same. LLVM's builder
//! trusts its operands, so their types are checked here; the verifier then finds what remains, such as a value that
//! does not dominate its use.

mod arithmetic;
mod atomic;
mod call;
mod composite;
mod constant;
mod conversion;
mod enqueue;
mod extended;
mod function;
mod group;
mod image;
mod kernel;
mod memory;
mod odd_width;
mod preamble;
mod stream;
mod types;
mod variable;

use cruller_core::compiler::{Request, Specialization};
use cruller_core::program::Flag;
use inkwell::{context::Context, module::Module};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Op};

use crate::ir::{self, Builder, Function, Lines, Type, Value};
use crate::{Error, Result};
use function::Body;
use preamble::{InstructionSet, Preamble};
use stream::{Id, Instruction, Operands};
use types::{Shape, TypeInfo};

/// Reads one module.
pub fn read<'c>(context: &'c Context, request: &Request, bytes: &[u8]) -> Result<Module<'c>> {
    let module = context.create_module("spirv");
    super::set_target(&module);
    let translate = || {
        translate(ir::Module::of(&module), request, &stream::words(bytes)?)?;
        super::verify(&module)
    };
    translate().map_err(|why| format!("cannot read the SPIR-V module: {why}"))?;
    Ok(module)
}

fn translate(module: ir::Module, request: &Request, words: &[u32]) -> Result<()> {
    let mut preamble = Preamble::default();
    let mut instructions = Vec::new();
    for instruction in stream::instructions(words)? {
        if !preamble.read(instruction, &request.target).map_err(|why| instruction.locate(why))? {
            instructions.push(instruction);
        }
    }
    ensure(preamble.has_memory_model, "it has no OpMemoryModel")?;
    let first_function = instructions.iter().position(|instruction| instruction.op == Op::Function);
    let (declarations, functions) = instructions.split_at(first_function.unwrap_or(instructions.len()));
    let declarations =
        Vec::from_iter(declarations.iter().copied().filter(|it| !matches!(it.op, Op::Line | Op::NoLine)));

    let mut reader = Reader::new(module, &preamble, &request.specializations);
    if request.options.has(Flag::Lines) || request.options.has(Flag::Debug) {
        let first_line = functions.iter().find(|instruction| instruction.op == Op::Line);
        reader.lines =
            first_line.and_then(|it| preamble.strings.get(it.operands.first()?)).map(|file| Lines::new(module, file));
    }
    reader.each(&declarations, Reader::declaration)?;
    reader.variables.iter().try_for_each(|&(id, variable)| reader.align_variable(id, variable))?;
    reader.each(functions, Reader::declare_function)?;
    reader.each(functions, Reader::function_part)?;
    ensure(reader.body.is_none(), "it ends inside a function")?;
    for (name, function) in &preamble.entry_points {
        reader.define_kernel(name, *function).map_err(|why| format!("kernel '{name}': {why}"))?;
    }
    reader.scratch.erase();
    reader.lines.into_iter().for_each(Lines::finish);
    Ok(())
}

fn ensure(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::new(otherwise)) }
}

fn unsupported<T>() -> Result<T> {
    Err(Error::new("the instruction is not supported here"))
}

/// What an id stands for, if not a type or a block.
#[derive(Clone, Copy)]
enum Item {
    Value(Value, TypeInfo),
    /// A variable such as `GlobalInvocationId`, which each function that uses it makes for itself.
    BuiltIn(BuiltIn, TypeInfo),
    Function(Function),
}

/// An instruction that has a result.
#[derive(Clone, Copy)]
struct Operation {
    op: Op,
    info: TypeInfo,
    id: Id,
    result: Type,
}

/// A pointer with the type that LLVM no longer keeps.
#[derive(Clone, Copy)]
struct Pointer {
    value: Value,
    pointee: Type,
}

struct Reader<'a> {
    builder: Builder,
    preamble: &'a Preamble<'a>,
    specializations: &'a [Specialization],
    /// What is left of the current instruction.
    operands: Operands<'a>,
    types: FxHashMap<Id, TypeInfo>,
    items: FxHashMap<Id, Item>,
    /// The program-scope variables that are not built in.
    variables: Vec<(Id, Value)>,
    /// Each function's parameters.
    parameters: FxHashMap<Id, Vec<(Id, TypeInfo)>>,
    /// The function that is being read.
    body: Option<Body<'a>>,
    /// Where the builder stands while it folds constants.
    scratch: Function,
    /// Set if the module has source lines, and they are wanted.
    lines: Option<Lines>,
}

impl std::ops::Deref for Reader<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<'a> Reader<'a> {
    fn new(module: ir::Module, preamble: &'a Preamble<'a>, specializations: &'a [Specialization]) -> Self {
        let scratch = module.add_function("", module.context().void().function(&[]));
        Self {
            builder: Builder::at_end(scratch.append_block()),
            preamble,
            specializations,
            operands: Operands::default(),
            types: FxHashMap::default(),
            items: FxHashMap::default(),
            variables: Vec::new(),
            parameters: FxHashMap::default(),
            body: None,
            scratch,
            lines: None,
        }
    }

    fn each(&mut self, instructions: &[Instruction<'a>], read: fn(&mut Self, Op) -> Result<()>) -> Result<()> {
        for instruction in instructions {
            let set = instruction.operands.get(2).and_then(|id| self.preamble.instruction_sets.get(id));
            let is_extended = matches!(instruction.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
            if !(is_extended && set == Some(&InstructionSet::Ignored)) {
                self.operands = Operands::new(instruction.operands);
                read(self, instruction.op).map_err(|why| instruction.locate(why))?;
            }
        }
        Ok(())
    }

    /// A type, a constant or a program-scope variable.
    fn declaration(&mut self, op: Op) -> Result<()> {
        if format!("{op:?}").starts_with("Type") {
            return self.declare_type(op);
        }
        let (ty, id) = (self.type_info()?, self.operands.word()?);
        let item = if op == Op::Variable { self.global_variable(id, ty)? } else { self.constant(op, id, ty)? };
        self.define(id, item)
    }

    /// An instruction inside a block. Each family of instructions passes on those that it does not know.
    fn execute(&mut self, op: Op) -> Result<()> {
        let statements = [
            Self::memory_statement,
            Self::synchronisation_statement,
            Self::group_statement,
            Self::image_statement,
            Self::queue_statement,
        ];
        for family in statements {
            if family(self, op)?.is_some() {
                return Ok(());
            }
        }
        let ty = self.type_info().map_err(|why| format!("the instruction is not supported, or {why}"))?;
        let id = self.operands.word()?;
        let value = if op == Op::Phi { self.start_phi(ty.data()?)? } else { self.evaluate(op, id, ty)? };
        if ty.llvm.is_void() { Ok(()) } else { self.define(id, Item::Value(value, ty)) }
    }

    fn evaluate(&self, op: Op, id: Id, ty: TypeInfo) -> Result<Value> {
        let families = [
            Self::memory_value,
            Self::arithmetic,
            Self::comparison,
            Self::composite,
            Self::conversion,
            Self::call_value,
            Self::atomic_value,
            Self::image_value,
            Self::group_value,
            Self::pipe_value,
            Self::enqueue_value,
        ];
        let is_call = matches!(op, Op::FunctionCall | Op::ExtInst);
        let operation =
            Operation { op, id, info: ty, result: if is_call && ty.llvm.is_void() { ty.llvm } else { ty.data()? } };
        for family in families {
            if let Some(value) = family(self, operation)? {
                // An address inside a built-in variable is private whatever its type says.
                let is_address = ty.llvm.is_pointer() && self.is_in_built_in_variable(value);
                ensure(value.ty() == operation.result || is_address, "the result type does not suit the operands")?;
                return Ok(value);
            }
        }
        unsupported()
    }

    fn define(&mut self, id: Id, item: Item) -> Result<()> {
        let is_new = self.items.insert(id, item).is_none();
        if is_new { Ok(()) } else { Err(format!("%{id} is defined twice").into()) }
    }

    fn look_up(&self, id: Id) -> Result<(Value, TypeInfo)> {
        match self.items.get(&id) {
            Some(&Item::Value(value, ty)) => Ok((value, ty)),
            Some(&Item::BuiltIn(which, ty)) => Ok((self.built_in_variable(id, which, ty)?, ty)),
            _ => Err(format!("%{id} is not a value that is defined here").into()),
        }
    }

    fn typed_value(&self) -> Result<(Value, TypeInfo)> {
        self.look_up(self.operands.word()?)
    }

    fn value(&self) -> Result<Value> {
        Ok(self.typed_value()?.0)
    }

    /// All the remaining operands.
    fn values(&self) -> Result<Vec<Value>> {
        self.operands.rest().iter().map(|&id| Ok(self.look_up(id)?.0)).collect()
    }

    /// The next operand, whose type must be `what`, as `suits` decides.
    fn value_that(&self, what: &str, suits: impl Fn(Type) -> bool) -> Result<Value> {
        let id = self.operands.word()?;
        let (value, _) = self.look_up(id)?;
        if suits(value.ty()) { Ok(value) } else { Err(format!("%{id} is not {what}").into()) }
    }

    fn value_of(&self, ty: Type) -> Result<Value> {
        self.value_that("of the type that the instruction needs", |own| own == ty)
    }

    /// A scalar or a vector.
    fn integers(&self) -> Result<Value> {
        self.value_that("an integer", |ty| ty.scalar().is_int())
    }

    /// A scalar or a vector.
    fn floats(&self) -> Result<Value> {
        self.value_that("a floating-point number", |ty| ty.scalar().is_float())
    }

    /// A scalar of any width, zero-extended or truncated.
    fn integer(&self, bits: u32) -> Result<Value> {
        Ok(self.resize(self.value_that("a scalar integer", Type::is_int)?, self.context.int(bits), false))
    }

    /// An operand that must be an integer constant.
    fn known_integer(&self) -> Result<u64> {
        self.integer_with_id(self.operands.word()?)
    }

    fn integer_with_id(&self, id: Id) -> Result<u64> {
        self.look_up(id)?.0.as_uint().ok_or_else(|| format!("%{id} is not an integer constant").into())
    }

    /// The number in a decoration that has one form with a literal, and one with the id of a constant.
    fn decoration_number(&self, id: Id, literal: Decoration, by_id: Decoration) -> Result<Option<u64>> {
        let constant = self.preamble.literal(id, by_id).map(|constant| self.integer_with_id(constant)).transpose()?;
        Ok(constant.or(self.preamble.literal(id, literal).map(u64::from)))
    }

    fn alignment(&self, id: Id) -> Result<Option<u32>> {
        let bytes = self.decoration_number(id, Decoration::Alignment, Decoration::AlignmentId)?;
        let check = |bytes| preamble::check_alignment(u32::try_from(bytes).unwrap_or(u32::MAX));
        bytes.filter(|&bytes| bytes != 0).map(check).transpose()
    }

    fn pointer(&self) -> Result<Pointer> {
        let (value, ty) = self.typed_value()?;
        Ok(Pointer { value, pointee: self.pointee(ty)?.llvm })
    }

    fn function_operand(&self) -> Result<Function> {
        self.function_with_id(self.operands.word()?)
    }

    fn function_with_id(&self, id: Id) -> Result<Function> {
        match self.items.get(&id) {
            Some(&Item::Function(function)) => Ok(function),
            _ => Err(format!("%{id} is not a function").into()),
        }
    }

    /// An operand of an opaque type.
    fn opaque(&self, shape: Shape) -> Result<Value> {
        let (value, ty) = self.typed_value()?;
        if ty.shape == shape { Ok(value) } else { Err(format!("an operand is not of the type {shape:?}").into()) }
    }
}
