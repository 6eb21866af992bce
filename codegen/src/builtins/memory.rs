//! `vload*`, `vstore*`, and copies between global and local memory.

use super::conversion::Rounding;
use super::emitter::{Call, Emitter, Operand, lanes_of};
use super::signature::{Element, FLOAT, HALF, ULONG};
use crate::ir::{Type, Value};

/// How a `vload` or `vstore` function finds and converts its elements.
struct VectorAccess {
    is_half: bool,
    /// Whether three elements take the room of four.
    is_padded: bool,
    rounding: Rounding,
}

impl VectorAccess {
    /// Reads what follows `vload` or `vstore` in a name.
    fn parse(suffix: &str) -> Option<VectorAccess> {
        let (suffix, rounding) = Rounding::split_off(suffix);
        let (is_half, is_padded) = match suffix.trim_end_matches(|character: char| character.is_ascii_digit()) {
            "" => (false, false),
            "_half" => (true, false),
            "a_half" => (true, true),
            _ => return None,
        };
        Some(VectorAccess { is_half, is_padded, rounding: rounding.unwrap_or(Rounding::Nearest) })
    }
}

impl Emitter<'_> {
    pub(super) fn memory(&self, call: Call) -> Option<Value> {
        let one = Operand::new(self.context.i64(1), ULONG);
        match (call.name, call.arguments) {
            ("prefetch", [_, _]) => Some(self.nothing()),
            ("async_work_group_copy", &[to, from, count, event]) => {
                self.copy(to, from, count, one).map(|_| event.value)
            }
            ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
                self.copy(to, from, count, stride).map(|_| event.value)
            }
            ("wait_group_events", [_, _]) => self.builtin("wait_for_copies", &[], call.result),
            (name, [offset, base]) => {
                let access = VectorAccess::parse(name.strip_prefix("vload")?)?;
                let stored = if access.is_half { call.result.with_scalar(self.context.half()) } else { call.result };
                let (address, alignment) = self.locate(&access, stored, offset.value, base.value)?;
                let value = self.load(stored, address, alignment);
                Some(if stored == call.result { value } else { self.convert(Operand::new(value, HALF), FLOAT).value })
            }
            (name, &[data, offset, base]) => {
                let access = VectorAccess::parse(name.strip_prefix("vstore")?)?;
                let data = if access.is_half { self.convert_with(data, HALF, false, access.rounding)? } else { data };
                let (address, alignment) = self.locate(&access, data.ty(), offset.value, base.value)?;
                Some(self.store(data.value, address, alignment))
            }
            _ => None,
        }
    }

    /// The address of the `offset`th value of type `stored`, and its alignment.
    fn locate(&self, access: &VectorAccess, stored: Type, offset: Value, base: Value) -> Option<(Value, u32)> {
        let lanes = if access.is_padded { lanes_of(stored).next_power_of_two() } else { lanes_of(stored) };
        let step = stored.scalar().array(lanes.into());
        base.ty().is_pointer().then(|| (self.gep(step, base, &[offset]), stored.scalar_bits() / 8))
    }

    /// Copies elements as words of up to 32 bits, which every target moves well.
    fn copy(&self, to: Operand, from: Operand, count: Operand, stride: Operand) -> Option<Value> {
        let bits = to.element.bits() * to.lanes.next_power_of_two();
        let word = Element::Unsigned(bits.clamp(8, 32));
        let [to, from] = [to, from].map(|pointer| Operand::new(pointer.value, word));
        let [count, stride] = [count, stride].map(|size| self.convert(size, ULONG));
        self.builtin("copy_as_group", &[to, from, count, stride, self.uint(bits / word.bits())], self.context.void())
    }
}
