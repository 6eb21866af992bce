//! Comparisons, selections and vector shuffles.

use super::emitter::{Call, Emitter, Operand, lanes_of};
use crate::ir::{FloatPredicate::*, IntPredicate, Type, Value};

impl Emitter<'_> {
    pub(super) fn relational(&self, call: Call) -> Option<Value> {
        Some(match (call.name, call.arguments) {
            ("any" | "all", [x]) => {
                let combine =
                    |left, right| if call.name == "any" { self.or(left, right) } else { self.and(left, right) };
                self.truth(self.top_bit(self.leaves(x.value).into_iter().reduce(combine)?), call.result)
            }
            ("select", [if_false, if_true, mask]) => {
                let condition = if mask.lanes == 1 { self.is_nonzero(mask.value) } else { self.top_bit(mask.value) };
                self.select(condition, if_true.value, if_false.value)
            }
            ("bitselect", &[zeros, ones, mask]) => {
                let [zeros, ones, mask] = [zeros, ones, mask].map(|x| self.bitcast(x.value, self.bits_type(x.ty())));
                self.bitcast(self.or(self.and(zeros, self.not(mask)), self.and(ones, mask)), call.result)
            }
            ("shuffle", [x, mask]) => self.pick(self.leaves(x.value), mask.value, call.result),
            ("shuffle2", [x, y, mask]) => {
                self.pick([self.leaves(x.value), self.leaves(y.value)].concat(), mask.value, call.result)
            }
            (_, &[x]) if x.element.is_float() => self.truth(self.classify(call.name, x)?, call.result),
            (_, [x, y]) if x.element.is_float() => {
                let predicate = match call.name {
                    "isequal" => LLVMRealOEQ,
                    "isnotequal" => LLVMRealUNE,
                    "isgreater" => LLVMRealOGT,
                    "isgreaterequal" => LLVMRealOGE,
                    "isless" => LLVMRealOLT,
                    "islessequal" => LLVMRealOLE,
                    "islessgreater" => LLVMRealONE,
                    "isordered" => LLVMRealORD,
                    "isunordered" => LLVMRealUNO,
                    _ => return None,
                };
                self.truth(self.fcmp(predicate, x.value, y.value), call.result)
            }
            _ => return None,
        })
    }

    /// True is 1 in a scalar and -1 in a vector.
    fn truth(&self, condition: Value, result: Type) -> Value {
        self.resize(condition, result, result.is_vector())
    }

    fn top_bit(&self, value: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntSLT, value, value.ty().zero())
    }

    /// Tests the bits, so that the answer holds whatever the floating-point mode and the build options.
    fn classify(&self, name: &str, x: Operand) -> Option<Value> {
        let (bits, ty) = (x.element.bits(), self.bits_type(x.ty()));
        let least_normal: i64 = 1 << super::conversion::fraction_bits(bits);
        let all_but_sign = i64::MAX >> (64 - bits);
        let infinity = all_but_sign & -least_normal;
        let magnitude = || self.and(self.bitcast(x.value, ty), ty.const_int(all_but_sign));
        Some(match name {
            "signbit" => self.top_bit(self.bitcast(x.value, ty)),
            "isnan" => self.below(ty.const_int(infinity), magnitude()),
            "isinf" => self.equal(magnitude(), ty.const_int(infinity)),
            "isfinite" => self.below(magnitude(), ty.const_int(infinity)),
            "isnormal" => {
                self.below(self.sub(magnitude(), ty.const_int(least_normal)), ty.const_int(infinity - least_normal))
            }
            _ => return None,
        })
    }

    /// A tree of selects for each result, one level for each bit of its index. A constant mask folds it away.
    fn pick(&self, sources: Vec<Value>, mask: Value, result: Type) -> Value {
        let pick_one = |lane| {
            let (index, mut candidates, mut bit) = (self.extract(mask, lane), sources.clone(), 1);
            while candidates.len() > 1 {
                let is_odd = self.is_nonzero(self.and(index, index.ty().const_int(bit)));
                candidates =
                    candidates.chunks(2).map(|pair| self.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
                bit *= 2;
            }
            candidates[0]
        };
        self.aggregate(result, (0..lanes_of(result)).map(pick_one))
    }
}
