//! Turns `llvm.is.fpclass` into tests of ranges of bits.
//!
//! LLVM makes such calls from pairs of comparisons. Gen has no instruction for them, and LLVM's own x86 code tests each
//! class by itself, where one subtraction and one comparison serve all classes that lie side by side.

use crate::ir::{Builder, Function, Value};

/// The call's bit for each class, in the order of the floats' own bits: from +0 up to the quiet NaNs, then from -0.
const CLASSES: [u32; 12] = [6, 7, 8, 9, 0, 1, 5, 4, 3, 2, 0, 1];

const HALF_DIGITS: u32 = 11;

pub fn lower(function: Function) {
    let is_test = |call: &Value| call.intrinsic().is_some_and(|name| name == "llvm.is.fpclass");
    for call in function.instructions().filter(is_test).collect::<Vec<_>>() {
        let wanted = call.operand(1).as_uint().expect("the classes are a constant");
        call.replace(is_in(&Builder::before(call), call.operand(0), CLASSES.map(|class| wanted >> class & 1 != 0)));
    }
}

fn is_in(builder: &Builder, float: Value, is_wanted: [bool; 12]) -> Value {
    let width = float.ty().scalar_bits();
    let ty = float.ty().with_scalar(builder.context.int(width));
    let digits = match width {
        16 => HALF_DIGITS,
        32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let (sign, normal) = (1u64 << (width - 1), 1u64 << (digits - 1));
    let starts = [0, 1, normal, sign - normal, sign - normal + 1, sign - normal / 2];
    let start = |class: usize| starts[class % 6].wrapping_add(sign.wrapping_mul(class as u64 / 6));

    let (mut bits, mut is_wanted) = (builder.bitcast(float, ty), &is_wanted[..]);
    if is_wanted[..6] == is_wanted[6..] {
        (bits, is_wanted) = (builder.and(bits, ty.const_int((sign - 1) as i64)), &is_wanted[..6]);
    }
    let (mut result, mut class) = (ty.with_scalar(builder.context.int(1)).zero(), 0);
    for run in is_wanted.chunk_by(bool::eq) {
        let (first, end) = (start(class), start(class + run.len()));
        if run[0] {
            let distance = builder.sub(bits, ty.const_int(first as i64));
            result = builder.or(builder.below(distance, ty.const_int(end.wrapping_sub(first) as i64)), result);
        }
        class += run.len();
    }
    result
}
