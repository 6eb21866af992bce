//! Builds the body of one built-in, by reducing it to simpler ones until instructions or library calls remain.

use inkwell::llvm_sys::LLVMCallConv;

use super::library::{Library, Symbol};
use super::signature::{Element, FLOAT, HALF, Parameter, Signature, UINT};
use crate::ir::{Builder, Function, Opcode, Type, Value, space};

/// The math functions that store a second result through their last argument.
const WITH_OUTPUT: [&str; 6] = ["fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"];

/// A value, with what its LLVM type leaves out: its signedness, or what it points to.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub element: Element,
    pub lanes: u32,
}

impl Operand {
    /// A number or a vector of numbers, or a pointer to one element.
    pub fn new(value: Value, element: Element) -> Operand {
        Operand { value, element, lanes: lanes_of(value.ty()) }
    }

    /// Another value of the same type.
    pub fn with(self, value: Value) -> Operand {
        Operand { value, ..self }
    }

    pub fn ty(self) -> Type {
        self.value.ty()
    }

    /// The type as the library spells it: an opaque type is a `void` pointer there, and an enumeration a `uint`.
    fn parameter(self) -> Parameter {
        let space = self.ty().is_pointer().then(|| self.ty().address_space());
        let element = match self.element {
            number if number.bits() > 0 => number,
            _ if space.is_some() => Element::Other,
            _ => UINT,
        };
        Parameter { element, lanes: self.lanes, space }
    }
}

pub fn lanes_of(ty: Type) -> u32 {
    if ty.is_vector() { ty.member_count() as u32 } else { 1 }
}

/// One use of a built-in.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Operand],
    pub result: Type,
}

/// Adds instructions to a built-in's body. Its methods return `None` for a function that they do not know.
pub struct Emitter<'a> {
    builder: Builder,
    pub library: &'a Library,
}

impl std::ops::Deref for Emitter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<'a> Emitter<'a> {
    /// Starts the body of `function`, which is to be inlined.
    pub fn start(function: Function, library: &'a Library) -> Emitter<'a> {
        super::mark_built_in(function);
        Emitter { builder: Builder::at_end(function.append_block()), library }
    }

    pub fn define(function: Function, signature: &Signature, library: &'a Library) -> Option<()> {
        let emitter = Emitter::start(function, library);
        let (values, result): (Vec<Value>, _) = (function.parameters().collect(), function.ty().return_type());
        let value = match &signature.parameters {
            None => emitter.call_symbol(library.find_exact(&signature.name)?, &values, result),
            Some(parameters) if parameters.len() == values.len() => {
                let operand = |(&value, &Parameter { element, lanes, .. })| Operand { value, element, lanes };
                let arguments: Vec<Operand> = values.iter().zip(parameters).map(operand).collect();
                emitter.builtin(&signature.name, &arguments, result)?
            }
            Some(_) => return None,
        };
        (result.is_void() || value.ty() == result).then(|| _ = emitter.ret((!result.is_void()).then_some(value)))
    }

    /// The value of a built-in, or of one of the library's own overloaded functions.
    pub fn builtin(&self, name: &str, arguments: &[Operand], result: Type) -> Option<Value> {
        let families = [
            Self::native,
            Self::accurate_estimate,
            Self::native_half,
            Self::place_in_thread,
            Self::library_function,
            Self::work_item,
            Self::host_call,
            Self::relational,
            Self::arithmetic,
            Self::conversion,
            Self::memory,
            Self::atomic_function,
            Self::image,
            Self::group,
            Self::lane_by_lane,
            Self::with_output,
            Self::half_as_float,
        ];
        families.iter().find_map(|family| family(self, Call { name, arguments, result }))
    }

    /// A built-in whose result has the type of its first argument.
    pub fn apply(&self, name: &str, arguments: &[Operand]) -> Option<Operand> {
        let first = arguments.first()?;
        Some(first.with(self.builtin(name, arguments, first.ty())?))
    }

    /// A built-in that takes nothing and returns a `uint`.
    pub fn query(&self, name: &str) -> Option<Value> {
        self.builtin(name, &[], self.context.int(32))
    }

    pub fn uint(&self, value: u32) -> Operand {
        Operand::new(self.context.i32(value.into()), UINT)
    }

    /// The result of a function that returns `void`.
    pub fn nothing(&self) -> Value {
        self.context.bool(false)
    }

    pub fn type_of(&self, element: Element) -> Type {
        match element {
            Element::Float(16) => self.context.half(),
            Element::Float(32) => self.context.float(),
            Element::Float(_) => self.context.double(),
            _ => self.context.int(element.bits().max(8)),
        }
    }

    /// The integer type, scalar or vector, with the same shape as `ty`.
    pub fn bits_type(&self, ty: Type) -> Type {
        ty.with_scalar(self.context.int(ty.scalar_bits()))
    }

    /// `if_true()` or `if_false()`, of which only one runs. The branch goes once inlining makes `condition` constant.
    pub fn either(&self, condition: Value, if_true: impl Fn() -> Value, if_false: impl Fn() -> Value) -> Value {
        self.if_else(condition, || vec![if_true()], || vec![if_false()])[0]
    }

    fn call_symbol(&self, symbol: Symbol, arguments: &[Value], result: Type) -> Value {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let function = self.module.declare(symbol.name, result.function(&types));
        if function.is_declaration() {
            function.set_convention(LLVMCallConv::LLVMSPIRFUNCCallConv as u32);
            self.library.request(symbol);
        }
        self.call(function, arguments)
    }

    fn library_function(&self, call: Call) -> Option<Value> {
        let types: Vec<Parameter> = call.arguments.iter().map(|argument| argument.parameter()).collect();
        let (symbol, parameters) = self.library.find(call.name, &types)?;
        let pass = |(argument, parameter): (&Operand, Parameter)| match parameter.space {
            Some(space) => self.reinterpret(argument.value, self.context.pointer(space)),
            None => argument.value,
        };
        let arguments: Vec<Value> = call.arguments.iter().zip(parameters).map(pass).collect();
        Some(self.call_symbol(symbol, &arguments, call.result))
    }

    /// A vector overload, as the scalar one on each element. Scalar arguments go to every call.
    fn lane_by_lane(&self, call: Call) -> Option<Value> {
        let lanes = lanes_of(call.result);
        if lanes == 1 || call.arguments.iter().any(|argument| argument.lanes != 1 && argument.lanes != lanes) {
            return None;
        }
        call.arguments.iter().find(|argument| argument.lanes == lanes)?;
        let results = (0..lanes).map(|lane| {
            let pick = |&Operand { value, element, lanes }: &Operand| match lanes {
                1 => Operand::new(value, element),
                _ if value.ty().is_vector() => Operand::new(self.extract(value, lane), element),
                _ => Operand::new(self.offset_by(value, (lane * element.bits() / 8).into()), element),
            };
            self.builtin(call.name, &call.arguments.iter().map(pick).collect::<Vec<_>>(), call.result.scalar())
        });
        Some(self.aggregate(call.result, results.collect::<Option<Vec<_>>>()?))
    }

    /// The library stores second results only to private memory, and computes `half` as `float`.
    fn with_output(&self, call: Call) -> Option<Value> {
        let (output, inputs) = call.arguments.split_last().filter(|_| WITH_OUTPUT.contains(&call.name))?;
        let is_half = inputs.first()?.element == HALF;
        let stays_half = call.name == "fract";
        let element = if output.element == HALF && !stays_half { FLOAT } else { output.element };
        if !output.ty().is_pointer() || (output.ty().address_space() == space::PRIVATE && element == output.element) {
            return None;
        }
        let slot = Operand::new(self.alloca(self.type_of(element)), element);
        let arguments = [inputs, &[slot]].concat();
        let value = match is_half && !stays_half {
            true => self.half_as_float(Call { arguments: &arguments, ..call })?,
            false => self.builtin(call.name, &arguments, call.result)?,
        };
        let second = Operand::new(self.load(self.type_of(element), slot.value, element.bits() / 8), element);
        self.store(self.convert(second, output.element).value, output.value, output.element.bits() / 8);
        Some(value)
    }

    /// `float` has over twice the digits of `half`, so rounding its result a second time does no harm.
    fn half_as_float(&self, call: Call) -> Option<Value> {
        let is_half = |argument: &Operand| argument.element == HALF && !argument.ty().is_pointer();
        call.arguments.iter().find(|argument| is_half(argument))?;
        let widen = |argument: &Operand| if is_half(argument) { self.convert(*argument, FLOAT) } else { *argument };
        let arguments: Vec<Operand> = call.arguments.iter().map(widen).collect();
        if call.result.scalar() != self.context.half() {
            return self.builtin(call.name, &arguments, call.result);
        }
        let wide = self.builtin(call.name, &arguments, call.result.with_scalar(self.context.float()))?;
        Some(self.cast(Opcode::LLVMFPTrunc, wide, call.result))
    }
}
