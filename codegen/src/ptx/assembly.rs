//! The program's own inline PTX.

use crate::ir::{Function, Type};

pub fn is_in(kernel: Function) -> bool {
    kernel.instructions().any(|call| call.called_assembly().is_some())
}

/// Gives each register operand the class of its type, as the front end knows only one class.
pub fn choose_registers(function: Function) {
    for (call, assembly) in function.instructions().filter_map(|call| Some((call, call.called_assembly()?))) {
        let [text, constraints] = assembly.assembly_parts();
        let outputs = Vec::from_iter(call.ty().leaves().into_iter().filter(|ty| !ty.is_void()));
        let (mut outputs, mut inputs) = (outputs.into_iter(), call.arguments().map(|input| input.ty()));
        let with_class = |rule: &str| {
            let ty = if rule.starts_with('=') && !rule.contains('*') { outputs.next() } else { inputs.next() };
            let is_register = matches!(rule.trim_start_matches(['=', '&']), "c" | "h" | "r" | "l" | "f" | "d");
            match ty.filter(|_| is_register) {
                Some(ty) => format!("{}{}", &rule[..rule.len() - 1], class_of(ty)),
                None => rule.to_owned(),
            }
        };
        let constraints = Vec::from_iter(constraints.split(',').map(with_class)).join(",");
        let chosen = call.called_type().assembly(&text, &constraints, assembly.has_effects());
        call.set_operand(call.operand_count() - 1, chosen);
    }
}

fn class_of(ty: Type) -> char {
    match (ty.float_bits(), u64::from(ty.scalar_bits()) * ty.member_count()) {
        (Some(32), _) => 'f',
        (Some(64), _) => 'd',
        (_, ..=16) => 'h',
        (_, ..=32) => 'r',
        _ => 'l',
    }
}
