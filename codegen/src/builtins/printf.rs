//! Turns each `printf` into a record in the launch's buffer, laid out as [`PrintfHeader`] describes. The host formats it.
//!
//! [`PrintfHeader`]: cruller_core::abi::PrintfHeader

use cruller_core::abi::{PRINTF_ITEM_HEADER, PrintfKind};

use super::emitter::{Emitter, Operand};
use super::library::Library;
use super::signature::{Element, UINT};
use crate::ir::{Builder, Function, Type, Value, space};

const WORD: u32 = 4;
const CHAR: Element = Element::Signed(8);

/// One argument, ready to be stored.
struct Item {
    kind: PrintfKind,
    /// Integers of one width.
    elements: Vec<Value>,
    /// For a pointer to a string, the pointer and the length of its text.
    text: Option<[Operand; 2]>,
}

impl Item {
    fn element_size(&self) -> u32 {
        self.elements[0].ty().scalar_bits() / 8
    }

    fn number_size(&self) -> u32 {
        self.element_size() * self.elements.len() as u32
    }
}

/// Replaces every call of `printf` with one of a function made for its argument types.
pub fn lower_calls(printf: Function, library: &Library) -> Option<()> {
    let module = printf.module();
    let mut writers: Vec<Function> = Vec::new();
    for call in printf.calls() {
        let arguments: Vec<Value> = call.arguments().collect();
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let ty = module.context().int(32).function(&types);
        let writer = match writers.iter().find(|writer| writer.ty() == ty) {
            Some(writer) => *writer,
            None => {
                let writer = module.add_function("builtin.printf", ty);
                Emitter::start(writer, library).write_record(&writer.parameters().collect::<Vec<_>>())?;
                writers.push(writer);
                writer
            }
        };
        let status = Builder::before(call).call(writer, &arguments);
        if call.ty() == status.ty() { call.replace(status) } else { call.erase() }
    }
    (!printf.as_value().is_used()).then(|| printf.erase())
}

impl Emitter<'_> {
    fn write_record(&self, arguments: &[Value]) -> Option<()> {
        let format = Operand::new(*arguments.first()?, CHAR);
        let items: Vec<Item> =
            (0..).zip(arguments).map(|(index, x)| self.item(*x, format, index)).collect::<Option<_>>()?;
        let lengths: Vec<Value> = items.iter().map(|item| self.payload_length(item)).collect();
        let size_of = |length| {
            let unaligned = self.add(length, self.uint(PRINTF_ITEM_HEADER as u32 + WORD - 1).value);
            self.and(unaligned, self.uint(!(WORD - 1)).value)
        };
        let size = lengths.iter().fold(self.uint(WORD).value, |size, length| self.add(size, size_of(*length)));
        let mut cursor =
            self.builtin("reserve_record", &[Operand::new(size, UINT)], self.context.pointer(space::GLOBAL))?;

        let [full, write] = [(); 2].map(|()| self.new_block());
        self.branch(self.is_nonzero(cursor), write, full);
        self.move_to_end(write);
        for (item, length) in items.iter().zip(lengths) {
            self.write_item(item, length, cursor)?;
            cursor = self.offset(cursor, size_of(length));
        }
        self.ret(Some(self.context.i32(0)));
        self.move_to_end(full);
        self.ret(Some(self.context.i32(-1)));
        Some(())
    }

    fn item(&self, value: Value, format: Operand, index: u32) -> Option<Item> {
        let ty = value.ty();
        if ty.is_pointer() {
            let pointer = Operand::new(value, CHAR);
            let length = || self.builtin("printed_length", &[format, self.uint(index), pointer], self.context.int(32));
            let is_string = index == 0 || ty.address_space() == space::CONSTANT;
            let text = if is_string { Some([pointer, Operand::new(length()?, UINT)]) } else { None };
            return Some(Item {
                kind: PrintfKind::Pointer,
                elements: vec![self.reinterpret(value, self.context.int(64))],
                text,
            });
        }
        let kind = if ty.scalar().is_float() { PrintfKind::Float } else { PrintfKind::Integer };
        // Anything else, such as a structure, matches no conversion; it only keeps later arguments in their places.
        let is_number = matches!(ty.scalar_bits(), 8 | 16 | 32 | 64);
        let bits = if is_number { self.bitcast(value, self.bits_type(ty)) } else { self.context.i32(0) };
        Some(Item { kind, elements: self.elements(bits), text: None })
    }

    fn payload_length(&self, item: &Item) -> Value {
        let numbers = self.uint(item.number_size()).value;
        item.text.map_or(numbers, |[_, length]| self.add(numbers, length.value))
    }

    fn write_item(&self, item: &Item, length: Value, start: Value) -> Option<()> {
        let at = |offset: u32| self.offset_by(start, offset.into());
        self.store(self.uint(item.kind as u32 | item.element_size() << 16).value, start, WORD);
        self.store(length, at(WORD), WORD);
        let mut offset = PRINTF_ITEM_HEADER as u32;
        for &element in &item.elements {
            self.store(element, at(offset), item.element_size().min(WORD));
            offset += item.element_size();
        }
        if let Some([text, length]) = item.text {
            self.builtin("copy_text", &[Operand::new(at(offset), CHAR), text, length], self.context.void())?;
        }
        Some(())
    }
}
