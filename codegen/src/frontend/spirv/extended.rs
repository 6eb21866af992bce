//! The OpenCL.std instruction set.

use spirv::OpenclStd100Op as Std;

use super::call::{Argument, call_typed, lane_suffix};
use super::conversion::rounding_suffix;
use super::preamble::InstructionSet;
use super::{Pointer, Reader, ensure};
use crate::Result;
use crate::ir::{Type, Value, space};

impl Reader<'_> {
    pub(super) fn extended(&self, result: Type) -> Result<Value> {
        let set = self.preamble.instruction_sets.get(&self.operands.word()?);
        ensure(set == Some(&InstructionSet::OpenCl), "the instruction set is not imported")?;
        let instruction = self.operands.choice(Std::from_u32)?;
        // The variants are spelt as in the specification.
        let name = format!("{instruction:?}");
        match instruction {
            Std::printf => self.printf(),
            // A hint, whose operand may point to any type.
            Std::prefetch => self.procedure("prefetch", &[self.byte_pointer()?, self.size()?]),
            _ if name.starts_with("vload") => {
                let name = name.trim_end_matches('n').to_owned() + &lane_suffix(result);
                self.builtin(&name, &[self.size()?, Argument::Pointer(self.pointer()?, true)], result)
            }
            _ if name.starts_with("vstore") => {
                let data = self.value()?;
                let arguments = [Argument::Signed(data), self.size()?, Argument::Pointer(self.pointer()?, true)];
                let (stem, rounding) = match name.strip_suffix("_r") {
                    Some(stem) => (stem, rounding_suffix(self.operands.word()?)?),
                    None => (name.as_str(), ""),
                };
                self.procedure(
                    &format!("{}{}{rounding}", stem.trim_end_matches('n'), lane_suffix(data.ty())),
                    &arguments,
                )
            }
            _ => self.overloaded(instruction, &name, result),
        }
    }

    fn byte_pointer(&self) -> Result<Argument> {
        Ok(Argument::Pointer(Pointer { pointee: self.context.int(8), ..self.pointer()? }, true))
    }

    /// An instruction whose operands are the arguments of the OpenCL C function.
    fn overloaded(&self, instruction: Std, name: &str, result: Type) -> Result<Value> {
        let function = match instruction {
            Std::fclamp => "clamp",
            Std::fmax_common => "max",
            Std::fmin_common => "min",
            _ => name.strip_prefix("s_").or(name.strip_prefix("u_")).unwrap_or(name),
        };
        let mut arguments = Vec::new();
        while !self.operands.is_empty() {
            let is_signed = match instruction {
                Std::nan | Std::shuffle | Std::shuffle2 => false,
                Std::s_upsample => arguments.is_empty(),
                _ => !name.starts_with("u_"),
            };
            let (value, ty) = self.typed_value()?;
            arguments.push(match self.pointee(ty) {
                Ok(pointee) => Argument::Pointer(Pointer { value, pointee: pointee.llvm }, is_signed),
                Err(_) => Argument::number(value, is_signed),
            });
        }
        self.builtin(function, &arguments, result)
    }

    fn printf(&self) -> Result<Value> {
        let format = self.address_in(space::CONSTANT)?;
        let ty = self.context.int(32).variadic_function(&[format.ty()]);
        call_typed(self, "printf", ty, &[vec![format], self.values()?].concat())
    }
}
