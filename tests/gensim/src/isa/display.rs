//! Instructions as text, close to the syntax of Intel's assembler.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Combine, Descriptor, Detail, Instruction, Location, Opcode, Operand, TokenUse, file};
use crate::bits::low_bytes;

fn lower_case(name: impl Debug) -> String {
    format!("{name:?}").to_lowercase().replace(['(', ')'], "")
}

fn place(operand: &Operand) -> String {
    match operand.location {
        Location::Null => "null".into(),
        Location::Direct(offset) => file::name(offset, operand.ty.size()),
        Location::Indirect { index, offset, .. } => format!("r[a0.{index},{offset}]"),
        Location::Immediate(bits) => format!("{:#x}", bits & low_bytes(operand.ty.size())),
        Location::Vector(bits) => format!("vector({bits:#x})"),
    }
}

fn source(operand: &Operand) -> String {
    let [vertical, width, horizontal] = operand.region;
    let region = match operand.location {
        Location::Indirect { per_row: true, .. } => format!("<{width},{horizontal}>"),
        _ if operand.is_immediate() => String::new(),
        _ => format!("<{vertical};{width},{horizontal}>"),
    };
    let (negate, absolute) = (if operand.negate { "-" } else { "" }, if operand.absolute { "(abs)" } else { "" });
    format!("{negate}{absolute}{}{region}:{}", place(operand), lower_case(operand.ty))
}

impl Display for Descriptor {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Descriptor::Immediate(bits) => write!(f, "{bits:#x}"),
            Descriptor::Address(index) => write!(f, "a0.{index}"),
        }
    }
}

impl Instruction {
    fn flag_name(&self) -> String {
        format!("f{}.{}", self.flag / 2, self.flag % 2)
    }

    fn write_guard(&self, f: &mut Formatter) -> fmt::Result {
        let predicate = self.predicate.map(|predicate| {
            let combine = match predicate.combine {
                Combine::None => String::new(),
                combine => format!(".{}", lower_case(combine)),
            };
            format!("{}{}{combine}", if predicate.inverted { "~" } else { "" }, self.flag_name())
        });
        let parts: Vec<String> = self.no_mask.then(|| "W".to_owned()).into_iter().chain(predicate).collect();
        if parts.is_empty() { Ok(()) } else { write!(f, "({}) ", parts.join("&")) }
    }

    fn write_operands(&self, f: &mut Formatter) -> fmt::Result {
        let destination = &self.destination;
        match self.detail {
            Detail::Send(send) => {
                let [first, second, _] = self.sources.each_ref().map(place);
                let (function, extended, descriptor) = (send.function, send.extended, send.descriptor);
                return write!(
                    f,
                    " {} {first} {second} sfid={function:#x} {extended} {descriptor}",
                    place(destination)
                );
            }
            Detail::Branch { jip, uip } if self.source_count == 0 => {
                use Opcode::{Brc, Break, Cont, Else, Goto, Halt, If};
                write!(f, " {jip:+}")?;
                if matches!(self.opcode, If | Else | Break | Cont | Halt | Goto | Brc) {
                    write!(f, " {uip:+}")?;
                }
            }
            Detail::Sync(function) => write!(f, " {}", lower_case(function))?,
            Detail::None if self.source_count > 0 => {
                if let Some(condition) = self.condition {
                    write!(f, " ({}){}", lower_case(condition), self.flag_name())?;
                }
                let saturate = if self.saturate { "(sat)" } else { "" };
                write!(
                    f,
                    " {saturate}{}<{}>:{}",
                    place(destination),
                    destination.region[0],
                    lower_case(destination.ty)
                )?;
            }
            _ => {}
        }
        self.used_sources().iter().try_for_each(|operand| write!(f, " {}", source(operand)))
    }

    fn options(&self) -> Vec<String> {
        let switches = [
            (self.align16, "Align16"),
            (self.writes_accumulator, if self.opcode.is_branch() { "BranchCtrl" } else { "AccWrEn" }),
            (matches!(self.detail, Detail::Send(send) if send.ends_thread), "EOT"),
        ];
        let mut options: Vec<String> =
            switches.iter().filter(|(on, _)| *on).map(|(_, name)| name.to_string()).collect();
        if self.annotation.distance != 0 {
            options.push(format!("@{}", self.annotation.distance));
        }
        options.extend(self.annotation.token.map(|(token_use, token)| match token_use {
            TokenUse::Set => format!("${token}"),
            TokenUse::WaitForSources => format!("${token}.src"),
            TokenUse::WaitForDestination => format!("${token}.dst"),
        }));
        options
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_guard(f)?;
        match self.opcode {
            Opcode::Math(function) => write!(f, "math.{}", lower_case(function))?,
            opcode => write!(f, "{}", lower_case(opcode))?,
        }
        write!(f, " ({}|M{})", self.exec_size, self.first_channel)?;
        self.write_operands(f)?;
        let options = self.options();
        if options.is_empty() { Ok(()) } else { write!(f, " {{{}}}", options.join(",")) }
    }
}
