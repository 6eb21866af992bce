//! Integer and floating-point built-ins that take only a few instructions.

use super::LibraryTarget;
use super::conversion::Rounding;
use super::emitter::{Call, Emitter, Operand, lanes_of};
use super::signature::{Element, FLOAT, HALF, INT, Parameter, Signature};
use crate::ir::{FloatPredicate, Function, Value};
use crate::primitive::{Estimate, Primitive};

/// Under relaxed math, turns a call into one of the `native_` function, which is within the looser bounds.
pub fn relax(signature: &mut Signature) {
    let is_float = signature.parameters.iter().flatten().all(|parameter| parameter.element == FLOAT);
    let name = match signature.name.as_str() {
        "cos" | "exp" | "exp2" | "exp10" | "rsqrt" | "sin" => format!("native_{}", signature.name),
        "pow" => "relaxed_pow".to_owned(),
        _ => return,
    };
    if is_float && signature.parameters.is_some() {
        signature.name = name;
    }
}

/// The built-in to use for an intrinsic that LLVM would turn into a call to the C library, as `__builtin_expf` makes.
pub fn replacement_for_intrinsic(function: Function, target: &LibraryTarget) -> Option<Signature> {
    let intrinsic = function.intrinsic_name()?;
    let name = match intrinsic.strip_prefix("llvm.")? {
        name @ ("acos" | "asin" | "atan" | "atan2" | "cos" | "cosh" | "exp" | "exp2" | "exp10" | "ldexp" | "log"
        | "log2" | "log10" | "pow" | "round" | "sin" | "sinh" | "tan" | "tanh") => name,
        "powi" => "pown",
        "rint" | "nearbyint" => "rint",
        "fma" if !target.has_fma => "fma",
        name @ ("ceil" | "floor" | "trunc") if !target.has_rounding => name,
        "roundeven" if !target.has_rounding => "rint",
        _ => return None,
    };
    let parameters = function.parameters().map(Value::ty).map(|ty| Parameter {
        element: ty.scalar().float_bits().map_or(INT, Element::Float),
        lanes: lanes_of(ty),
        space: None,
    });
    Some(Signature { name: name.to_owned(), parameters: Some(parameters.collect()) })
}

impl Emitter<'_> {
    /// A `native_` function that the device has an instruction for.
    pub(super) fn native(&self, call: Call) -> Option<Value> {
        let primitive = match call.name {
            "estimate_rsqrt" => Primitive::Native(Estimate::Rsqrt),
            name if self.library.target.has_estimates && name.starts_with("native_") => Primitive::named(name)?,
            _ => return None,
        };
        let [x] = call.arguments else { return None };
        (x.ty() == self.context.float()).then(|| primitive.call(self, &[x.value], x.ty()))
    }

    /// A function that the device's estimate is good enough for.
    pub(super) fn accurate_estimate(&self, call: Call) -> Option<Value> {
        let [x] = call.arguments else { return None };
        let float = self.context.float();
        let Primitive::Accurate(function) = Primitive::named(&format!("accurate_{}", call.name))? else { return None };
        (x.ty().scalar() == float && self.library.target.accurate_estimates.contains(&function)).then(|| {
            let estimate = |lane| Primitive::Accurate(function).call(self, &[lane], float);
            self.from_leaves(x.ty(), &Vec::from_iter(self.leaves(x.value).into_iter().map(estimate)))
        })
    }

    /// The functions of halves that need not take the long way through floats.
    pub(super) fn native_half(&self, call: Call) -> Option<Value> {
        let target = &self.library.target;
        call.arguments.first().filter(|first| first.element == HALF && target.has_half_arithmetic)?;
        match (call.name, call.arguments) {
            ("fma", [_, _, _]) => self.arithmetic(call),
            // A float's estimate has twice the digits that a half needs.
            ("exp" | "exp2" | "exp10", &[x]) if target.has_estimates => {
                let estimate = self.apply(&format!("native_{}", call.name), &[self.convert(x, FLOAT)])?;
                Some(self.convert(estimate, HALF).value)
            }
            _ => None,
        }
    }

    pub(super) fn arithmetic(&self, call: Call) -> Option<Value> {
        let first = *call.arguments.first()?;
        if call.arguments.iter().any(|argument| argument.ty().is_pointer()) {
            return None;
        }
        // Scalar arguments of vector overloads, as in `clamp(float4, float, float)`, apply to each element.
        let spread = |argument: &Operand| match (argument.lanes, first.lanes) {
            (1, 2..)
                if matches!(call.name, "min" | "max" | "clamp" | "fmin" | "fmax") || first.element.is_integer() =>
            {
                self.splat(argument.value, first.lanes)
            }
            _ => argument.value,
        };
        let values: Vec<Value> = call.arguments.iter().map(spread).collect();
        match first.element {
            Element::Float(_) if values.iter().all(|value| value.ty() == first.ty()) => {
                self.float_arithmetic(call.name, first.element, &values)
            }
            Element::Signed(_) | Element::Unsigned(_) => self.integer_arithmetic(call.name, first, &values),
            _ => None,
        }
    }

    fn float_arithmetic(&self, name: &str, element: Element, values: &[Value]) -> Option<Value> {
        let target = &self.library.target;
        let less = |left, right| self.fcmp(FloatPredicate::LLVMRealOLT, left, right);
        let unless_nan =
            |takes_y, x, y| self.select(self.or(takes_y, self.fcmp(FloatPredicate::LLVMRealUNO, x, x)), y, x);
        let is_emulated = element == HALF && !target.has_half_arithmetic;
        let intrinsic = match (name, values) {
            ("mad", [_, _, _]) => "llvm.fmuladd",
            // These two are undefined for a NaN.
            ("min", [_, _]) if target.has_clamping => "llvm.minnum",
            ("max", [_, _]) if target.has_clamping => "llvm.maxnum",
            ("min", &[x, y]) => return Some(self.select(less(y, x), y, x)),
            ("max", &[x, y]) => return Some(self.select(less(x, y), y, x)),
            // LLVM would narrow `minnum` of widened halves, and on x86 then call the C library for it.
            ("fmin", &[x, y]) if is_emulated => return Some(unless_nan(less(y, x), x, y)),
            ("fmax", &[x, y]) if is_emulated => return Some(unless_nan(less(x, y), x, y)),
            ("clamp", &[x, low, high]) if is_emulated => {
                return self.float_arithmetic("fmin", HALF, &[self.float_arithmetic("fmax", HALF, &[x, low])?, high]);
            }
            _ if is_emulated => return None,
            ("clamp", &[x, low, high]) => {
                return Some(self.math("llvm.minnum", &[self.math("llvm.maxnum", &[x, low]), high]));
            }
            ("fabs", [_]) => "llvm.fabs",
            ("sqrt", [_]) => "llvm.sqrt",
            ("copysign", [_, _]) => "llvm.copysign",
            ("fmin", [_, _]) => "llvm.minnum",
            ("fmax", [_, _]) => "llvm.maxnum",
            ("fma" | "fused", [_, _, _]) if target.has_fma => "llvm.fma",
            ("ceil", [_]) if target.has_rounding => "llvm.ceil",
            ("floor", [_]) if target.has_rounding => "llvm.floor",
            ("trunc", [_]) if target.has_rounding => "llvm.trunc",
            ("rint", [_]) if target.has_rounding => "llvm.roundeven",
            _ => return None,
        };
        Some(self.math(intrinsic, values))
    }

    fn integer_arithmetic(&self, name: &str, first: Operand, values: &[Value]) -> Option<Value> {
        let (element, ty) = (first.element, first.ty());
        let (bits, signed) = (element.bits(), element.is_signed());
        let sign = if signed { 's' } else { 'u' };
        let by_sign = |operation: &str, x, y| self.math(&format!("llvm.{sign}{operation}"), &[x, y]);
        let shift_right = |x: Value, count: u32| {
            let count = x.ty().const_int(count.into());
            if signed { self.ashr(x, count) } else { self.lshr(x, count) }
        };
        let widen = |x, signed| self.resize(x, ty.with_scalar(self.context.int(2 * bits)), signed);
        let wide_product = |x, y| self.mul(widen(x, signed), widen(y, signed));
        let is_defined_everywhere = self.context.bool(false);
        Some(match (name, values) {
            ("abs", &[x]) if signed => self.math("llvm.abs", &[x, is_defined_everywhere]),
            ("abs", &[x]) => x,
            ("clz", &[x]) => self.math("llvm.ctlz", &[x, is_defined_everywhere]),
            ("ctz", &[x]) => self.math("llvm.cttz", &[x, is_defined_everywhere]),
            ("popcount", [_]) => self.math("llvm.ctpop", values),
            ("bit_reverse", [_]) => self.math("llvm.bitreverse", values),
            ("min" | "max", &[x, y]) => by_sign(name, x, y),
            ("clamp", &[x, low, high]) => by_sign("min", by_sign("max", x, low), high),
            ("abs_diff", &[x, y]) => self.sub(by_sign("max", x, y), by_sign("min", x, y)),
            ("add_sat", &[x, y]) => by_sign("add.sat", x, y),
            ("sub_sat", &[x, y]) => by_sign("sub.sat", x, y),
            ("hadd", &[x, y]) => self.add(self.and(x, y), shift_right(self.xor(x, y), 1)),
            ("rhadd", &[x, y]) => self.sub(self.or(x, y), shift_right(self.xor(x, y), 1)),
            ("rotate", &[x, count]) => self.math("llvm.fshl", &[x, x, count]),
            ("mul24", &[x, y]) => self.mul(x, y).with_no_wrap(signed, false),
            ("mad24", &[x, y, z]) => {
                self.add(self.mul(x, y).with_no_wrap(signed, false), z).with_no_wrap(signed, false)
            }
            ("mad_hi", &[x, y, z]) => self.add(self.apply("mul_hi", &[first.with(x), first.with(y)])?.value, z),
            ("mul_hi", &[x, y]) if bits < 64 => self.resize(shift_right(wide_product(x, y), bits), ty, signed),
            ("mad_sat", &[x, y, z]) if bits < 64 => {
                let exact = Operand::new(self.add(wide_product(x, y), widen(z, signed)), element.with_bits(2 * bits));
                self.convert_with(exact, element, true, Rounding::Zero)?.value
            }
            ("upsample", &[high, low]) if bits < 64 => {
                let high = widen(high, false);
                self.or(self.shl(high, high.ty().const_int(bits.into())), widen(low, false))
            }
            _ => return self.bit_field(name.strip_prefix("bitfield_")?, values),
        })
    }

    /// `cl_khr_extended_bit_ops`. A field may be empty or fill the word, and no shift here reaches the word's width.
    fn bit_field(&self, name: &str, values: &[Value]) -> Option<Value> {
        let &[base, .., offset, count] = values else { return None };
        let ty = base.ty();
        let [offset, count] = [offset, count].map(|value| self.resize(value, ty, false));
        let width = ty.const_int(ty.scalar_bits().into());
        let wrap = |amount| self.and(amount, self.sub(width, ty.const_int(1)));
        let (unused, offset) = (wrap(self.sub(width, count)), wrap(offset));
        let at_top = || self.shl(base, wrap(self.sub(unused, offset)));
        let (if_empty, otherwise) = match (name, values) {
            ("insert", &[_, field, _, _]) => {
                let mask = self.shl(self.lshr(ty.all_ones(), unused), offset);
                (base, self.or(self.and(base, self.not(mask)), self.and(self.shl(field, offset), mask)))
            }
            ("extract_signed", _) => (ty.zero(), self.ashr(at_top(), unused)),
            ("extract_unsigned", _) => (ty.zero(), self.lshr(at_top(), unused)),
            _ => return None,
        };
        Some(self.select(self.is_nonzero(count), otherwise, if_empty))
    }
}
