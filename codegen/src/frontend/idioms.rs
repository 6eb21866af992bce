//! Puts the habits of C on a host in OpenCL's terms: its math library, and empty assembly.

use super::mangle::{mangle_name, mangle_number};
use crate::Result;
use crate::ir::{Builder, FUNCTION_CONVENTION, Function, Module, Opcode, Ordering, Type, Value};

/// The functions of C's math library that take only numbers, and mean the same in OpenCL C. `__builtin_erff` and the
/// like become calls of them.
const C_MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log10 log1p log2 logb nextafter pow remainder rint \
    round sin sinh sqrt tan tanh tgamma trunc";

pub fn translate(module: Module) -> Result<()> {
    for function in module.functions().collect::<Vec<_>>() {
        if function.intrinsic_name().is_some_and(|name| name == "llvm.is.constant") {
            function.calls().into_iter().for_each(|call| call.replace(module.context().bool(false)));
        } else if function.is_declaration() {
            function.calls().into_iter().for_each(|call| translate_math(call, function));
        }
        for instruction in function.instructions() {
            if instruction.is(Opcode::LLVMFRem) {
                let operands: Vec<Value> = instruction.operands().collect();
                let remainder = call_builtin(&Builder::before(instruction), "fmod", &operands, instruction.ty());
                instruction.replace(remainder.ok_or_else(|| "OpenCL has no remainder of this type".to_owned())?);
            } else if let Some(assembly) = instruction.operands().find(|operand| operand.is_assembly()) {
                remove_if_empty(instruction, assembly);
            }
        }
    }
    Ok(())
}

fn call_builtin(builder: &Builder, name: &str, arguments: &[Value], result: Type) -> Option<Value> {
    let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
    let mangle = |&argument: &Value| match argument.is(Opcode::LLVMAlloca) {
        true => Some(format!("P{}", mangle_number(argument.allocated_type(), true)?)),
        false => mangle_number(argument.ty(), true),
    };
    let parameters: String = arguments.iter().map(mangle).collect::<Option<_>>()?;
    let function = builder.module.declare(&format!("_Z{}{parameters}", mangle_name(name)), result.function(&types));
    function.set_convention(FUNCTION_CONVENTION);
    (function.ty() == result.function(&types)).then(|| builder.call(function, arguments))
}

/// The pair of what a built-in returns, and what it stores through its last argument.
fn with_second_result(builder: &Builder, name: &str, number: Value, pair: Type) -> Option<Value> {
    let second = builder.variable(pair.member(1));
    let first = call_builtin(builder, name, &[number, second], pair.member(0))?;
    Some(builder.aggregate(pair, [first, builder.get(second)]))
}

/// Replaces a call of the C library, or of an intrinsic that LLVM would turn into one, by the built-in.
fn translate_math(call: Value, callee: Function) {
    let Some(first) = call.arguments().next().filter(|first| first.ty().scalar().is_float()) else { return };
    let (builder, symbol) = (Builder::before(call), callee.intrinsic_name().unwrap_or_else(|| callee.name()));
    let to_integer = |name| {
        call_builtin(&builder, name, &[first], first.ty())
            .map(|whole| builder.cast(Opcode::LLVMFPToSI, whole, call.ty()))
    };
    let replacement = match &*symbol {
        "llvm.lround" | "llvm.llround" => to_integer("round"),
        "llvm.lrint" | "llvm.llrint" => to_integer("rint"),
        "llvm.frexp" => with_second_result(&builder, "frexp", first, call.ty()),
        "llvm.modf" => with_second_result(&builder, "modf", first, call.ty()),
        "llvm.sincos" => with_second_result(&builder, "sincos", first, call.ty()),
        "scalbn" | "scalbnf" => call_builtin(&builder, "ldexp", &call.arguments().collect::<Vec<_>>(), call.ty()),
        symbol => {
            let name = if first.ty() == builder.context.float() { symbol.strip_suffix('f') } else { Some(symbol) };
            let name = name.filter(|&name| C_MATH.split_whitespace().any(|known| known == name));
            name.and_then(|name| call_builtin(&builder, name, &call.arguments().collect::<Vec<_>>(), call.ty()))
        }
    };
    replacement.inspect(|&replacement| call.replace(replacement));
}

/// Assembly with no text only steers a compiler, as in `asm volatile("" : "+r"(x) :: "memory")`. Each output is the
/// input that is tied to it.
fn remove_if_empty(call: Value, assembly: Value) {
    let [text, constraints] = assembly.assembly_parts();
    if !call.is(Opcode::LLVMCall) || !text.trim().is_empty() {
        return;
    }
    let builder = Builder::before(call);
    let takes_argument = |rule: &&str| !rule.starts_with(['=', '~']) || rule.contains('*');
    let inputs: Vec<_> = constraints.split(',').filter(takes_argument).zip(call.arguments()).collect();
    let output = |index: u64, ty: Type| {
        let tied = inputs.iter().find(|&&(rule, input)| rule.parse() == Ok(index) && input.ty() == ty);
        tied.map_or(ty.zero(), |&(_, input)| input)
    };
    if constraints.contains("~{memory}") {
        builder.fence(Ordering::LLVMAtomicOrderingAcquireRelease);
    }
    match call.ty() {
        ty if ty.is_void() => call.erase(),
        ty if ty.is_struct() => {
            call.replace(builder.aggregate(ty, (0..ty.member_count()).map(|index| output(index, ty.member(index)))))
        }
        ty => call.replace(output(0, ty)),
    }
}
