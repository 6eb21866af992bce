//! Calls: to the module's functions, and to OpenCL C's built-ins by their mangled names.

use spirv::{AccessQualifier, Op};

use super::types::Image;
use super::{Operation, Pointer, Reader, ensure};
use crate::frontend::mangle::{mangle_name, mangle_number};
use crate::ir::{Builder, FUNCTION_CONVENTION, Function, Module, Type, Value, space};
use crate::{Error, Result};

/// An argument of a built-in, with what selects among its overloads.
#[derive(Clone, Copy)]
pub enum Argument {
    /// A number or a vector, signed if it is an integer.
    Signed(Value),
    /// A number or a vector, unsigned if it is an integer.
    Unsigned(Value),
    /// A pointer to numbers, and whether they are signed.
    Pointer(Pointer, bool),
    Image(Value, Image),
    /// A value of a type with this name, such as `ocl_sampler` or `memory_scope`.
    Named(Value, &'static str),
    /// A pointer to such values.
    PointerToNamed(Value, &'static str),
}

impl Argument {
    pub fn number(value: Value, is_signed: bool) -> Self {
        if is_signed { Self::Signed(value) } else { Self::Unsigned(value) }
    }

    pub fn value(self) -> Value {
        match self {
            Self::Pointer(pointer, _) => pointer.value,
            Self::Signed(value)
            | Self::Unsigned(value)
            | Self::Image(value, _)
            | Self::Named(value, _)
            | Self::PointerToNamed(value, _) => value,
        }
    }

    /// The Itanium mangling, without substitutions.
    fn mangle(self) -> Option<String> {
        let pointer_to = |pointee: String| match self.value().ty().address_space() {
            space::PRIVATE => format!("P{pointee}"),
            space => format!("PU3AS{space}{pointee}"),
        };
        Some(match self {
            Self::Signed(value) => mangle_number(value.ty(), true)?,
            Self::Unsigned(value) => mangle_number(value.ty(), false)?,
            Self::Pointer(pointer, _) if pointer.pointee.is_void() => pointer_to("v".into()),
            Self::Pointer(pointer, is_signed) => pointer_to(mangle_number(pointer.pointee, is_signed)?),
            Self::Named(_, name) => mangle_name(name),
            Self::PointerToNamed(_, name) => pointer_to(mangle_name(name)),
            Self::Image(_, image) => {
                let access = match image.access {
                    AccessQualifier::ReadOnly => "ro",
                    AccessQualifier::WriteOnly => "wo",
                    AccessQualifier::ReadWrite => "rw",
                };
                mangle_name(&format!("ocl_{}_{access}", image.stem()))
            }
        })
    }
}

/// What ends the name of a built-in for a vector of this type: the 4 of `vload4`.
pub fn lane_suffix(ty: Type) -> String {
    if ty.is_vector() { ty.member_count().to_string() } else { String::new() }
}

/// Adds a function that, like all in OpenCL, may hold a barrier.
pub fn add_function(module: Module, name: &str, ty: Type) -> Function {
    let function = module.add_function(name, ty);
    function.set_convention(FUNCTION_CONVENTION);
    function.add_attribute("convergent", 0);
    function.add_attribute("nounwind", 0);
    function
}

/// Calls the function `symbol`, declaring it as `ty` if the module does not yet have it.
pub fn call_typed(builder: &Builder, symbol: &str, ty: Type, arguments: &[Value]) -> Result<Value> {
    let function = builder.module.function(symbol).unwrap_or_else(|| add_function(builder.module, symbol, ty));
    ensure(function.ty() == ty, "the types differ from those of the built-in function")?;
    Ok(builder.call(function, arguments))
}

/// Calls a function whose name is not mangled.
pub fn call_symbol(builder: &Builder, symbol: &str, arguments: &[Value], result: Type) -> Result<Value> {
    let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
    call_typed(builder, symbol, result.function(&types), arguments)
}

pub fn call_builtin(builder: &Builder, name: &str, arguments: &[Argument], result: Type) -> Result<Value> {
    let types: Option<String> = arguments.iter().map(|argument| argument.mangle()).collect();
    let types = types.ok_or_else(|| Error::new(format!("{name} takes no operand of this type")))?;
    let symbol = format!("_Z{}{}", mangle_name(name), if types.is_empty() { "v" } else { &types });
    call_symbol(builder, &symbol, &arguments.iter().map(|argument| argument.value()).collect::<Vec<_>>(), result)
}

impl Reader<'_> {
    pub(super) fn builtin(&self, name: &str, arguments: &[Argument], result: Type) -> Result<Value> {
        let odd = super::odd_width::builtin(self, name, arguments);
        odd.map_or_else(|| call_builtin(self, name, arguments, result), Ok)
    }

    /// Calls a built-in that returns nothing.
    pub(super) fn procedure(&self, name: &str, arguments: &[Argument]) -> Result<Value> {
        self.builtin(name, arguments, self.context.void())
    }

    /// The next operand as a `uint`.
    pub(super) fn uint(&self) -> Result<Argument> {
        Ok(Argument::Unsigned(self.integer(32)?))
    }

    /// The next operand as a `size_t`.
    pub(super) fn size(&self) -> Result<Argument> {
        Ok(Argument::Unsigned(self.integer(64)?))
    }

    /// The next operand, a pointer of any address space, in `space`.
    pub(super) fn address_in(&self, space: u32) -> Result<Value> {
        Ok(self.reinterpret(self.value_that("a pointer", Type::is_pointer)?, self.context.pointer(space)))
    }

    pub(super) fn call_value(&self, operation: Operation) -> Result<Option<Value>> {
        Ok(Some(match operation.op {
            Op::ExtInst => self.extended(operation.result)?,
            Op::FunctionCall => {
                let function = self.function_operand()?;
                let arguments = function.parameters().map(|parameter| self.value_of(parameter.ty()));
                let arguments = arguments.collect::<Result<Vec<_>>>()?;
                ensure(self.operands.is_empty(), "the function takes fewer arguments")?;
                self.call(function, &arguments)
            }
            _ => return Ok(None),
        }))
    }
}
