//! Integer built-ins on widths that OpenCL C has no type for. Producers make those from `i128`, or by narrowing.

use super::call::Argument;
use crate::ir::{Builder, IntPredicate, Value};

/// The built-in `name` as plain instructions, if its arguments are such integers.
pub fn builtin(builder: &Builder, name: &str, arguments: &[Argument]) -> Option<Value> {
    let first = *arguments.first()?;
    let (ty, is_signed) = (first.value().ty(), matches!(first, Argument::Signed(_)));
    let bits = ty.scalar().int_bits().filter(|bits| ![8, 16, 32, 64].contains(bits))?;
    let values: Vec<Value> = arguments.iter().map(|argument| argument.value()).collect();
    if values.iter().any(|value| value.ty() != ty) {
        return None;
    }
    let order = if is_signed { IntPredicate::LLVMIntSLT } else { IntPredicate::LLVMIntULT };
    let pick = |x, y, if_less, otherwise| builder.select(builder.icmp(order, x, y), if_less, otherwise);
    let trailing_zeros = |x| count_ones(builder, builder.and(builder.not(x), builder.sub(x, ty.const_int(1))));
    Some(match (name, &values[..]) {
        ("min", &[x, y]) => pick(x, y, x, y),
        ("max", &[x, y]) => pick(x, y, y, x),
        ("abs", &[x]) => pick(x, ty.zero(), builder.sub(ty.zero(), x), x),
        ("popcount", &[x]) => count_ones(builder, x),
        ("ctz", &[x]) => trailing_zeros(x),
        ("clz", &[x]) => {
            let shifts = (0..bits.next_power_of_two().ilog2()).map(|step| ty.const_int(1 << step));
            let smeared = shifts.fold(x, |x, by| builder.or(x, builder.lshr(x, by)));
            count_ones(builder, builder.not(smeared))
        }
        ("mul_hi", &[x, y]) => {
            let double = ty.with_scalar(builder.context.int(2 * bits));
            let [x, y] = [x, y].map(|factor| builder.resize(factor, double, is_signed));
            builder.resize(builder.lshr(builder.mul(x, y), double.const_int(bits.into())), ty, false)
        }
        _ => return None,
    })
}

/// Counts 32 bits at a time, which every device can.
pub fn count_ones(builder: &Builder, value: Value) -> Value {
    let (ty, word) = (value.ty(), value.ty().with_scalar(builder.context.int(32)));
    if [8, 16, 32, 64].contains(&ty.scalar_bits()) {
        return builder.math("llvm.ctpop", &[value]);
    }
    let count = (0..ty.scalar_bits()).step_by(32).fold(word.zero(), |count, place| {
        let bits = builder.resize(builder.lshr(value, ty.const_int(place.into())), word, false);
        builder.add(count, builder.math("llvm.ctpop", &[bits]))
    });
    builder.resize(count, ty, false)
}
