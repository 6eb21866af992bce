//! Turns each `printf` into a record, laid out as [`PrintfHeader`] describes, for the host to format.
//!
//! [`PrintfHeader`]: cruller_core::abi::PrintfHeader

use cruller_core::abi::{PRINTF_ITEM_HEADER, PrintfKind};

use super::emitter::{Call, Emitter, Operand};
use super::library::Library;
use super::signature::{Element, UINT, ULONG};
use crate::ir::{Builder, Function, Type, Value, space};

const WORD: u32 = 4;
const CHAR: Element = Element::Signed(8);

/// One argument, ready to be stored.
struct Item {
    kind: PrintfKind,
    /// Integers of one width.
    elements: Vec<Value>,
    /// For a pointer, itself and the length of the text that is printed from there.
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
    /// The two functions through which `printf.cl` reaches the host.
    pub(super) fn host_call(&self, call: Call) -> Option<Value> {
        let (is_possible, long) = (self.library.target.can_call_host, self.context.int(64));
        match (call.name, call.arguments) {
            ("can_call_host", []) => Some(self.context.i32(is_possible.into())),
            ("call_host", [function, argument]) if is_possible => {
                let function = self.reinterpret(function.value, self.context.pointer(0));
                Some(self.call_pointer(long.function(&[long]), function, &[argument.value]))
            }
            ("call_host", [_, _]) => Some(long.zero()),
            _ => None,
        }
    }

    fn write_record(&self, arguments: &[Value]) -> Option<()> {
        arguments.first().filter(|format| format.ty().is_pointer())?;
        let items: Vec<Item> = (0..arguments.len()).map(|index| self.item(arguments, index)).collect::<Option<_>>()?;
        let lengths: Vec<Value> = items.iter().map(|item| self.payload_length(item)).collect();
        let size_of = |length| {
            let unaligned = self.add(length, self.uint(PRINTF_ITEM_HEADER as u32 + WORD - 1).value);
            self.and(unaligned, self.uint(!(WORD - 1)).value)
        };
        let size = lengths.iter().fold(self.uint(WORD).value, |size, length| self.add(size, size_of(*length)));
        let start = self.builtin("reserve_record", &[Operand::new(size, UINT)], self.context.pointer(space::GLOBAL))?;

        let [full, write] = [(); 2].map(|()| self.new_block());
        self.branch(self.is_nonzero(start), write, full);
        self.move_to_end(write);
        let mut cursor = start;
        for (item, length) in items.iter().zip(lengths) {
            self.write_item(item, length, cursor)?;
            cursor = self.offset(cursor, size_of(length));
        }
        let address = Operand::new(self.reinterpret(start, self.context.int(64)), ULONG);
        self.ret(Some(self.builtin("finish_record", &[address], self.context.int(32))?));
        self.move_to_end(full);
        self.ret(Some(self.context.i32(-1)));
        Some(())
    }

    fn item(&self, arguments: &[Value], index: usize) -> Option<Item> {
        let (value, int) = (arguments[index], self.context.int(32));
        let ty = value.ty();
        if ty.is_pointer() {
            let [format, pointer] = [arguments[0], value].map(|pointer| Operand::new(pointer, CHAR));
            let address = Operand::new(self.reinterpret(value, self.context.int(64)), ULONG);
            let previous = arguments[..index].last().filter(|previous| previous.ty().is_int());
            let previous = Operand::new(previous.map_or(int.zero(), |&number| self.resize(number, int, true)), UINT);
            let length =
                self.builtin("printed_length", &[format, self.uint(index as u32), previous, pointer, address], int)?;
            let text = Some([pointer, Operand::new(length, UINT)]);
            return Some(Item { kind: PrintfKind::Pointer, elements: vec![address.value], text });
        }
        let kind = if ty.scalar().is_float() { PrintfKind::Float } else { PrintfKind::Integer };
        // Anything else, such as a structure, matches no conversion; it only keeps later arguments in their places.
        let is_number = matches!(ty.scalar_bits(), 8 | 16 | 32 | 64);
        let bits = if is_number { self.bitcast(value, self.bits_type(ty)) } else { self.context.i32(0) };
        Some(Item { kind, elements: self.leaves(bits), text: None })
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
