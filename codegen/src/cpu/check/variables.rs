//! The variables that checked code knows by name.
//!
//! Each is padded, so that a pointer just past the end of one is never taken for a pointer to the next.

use super::prepare::is_of_library;
use crate::ir::{Builder, Function, Linkage, Module, Opcode, Type, Value, space};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub struct Variable {
    /// Its bytes, without the padding.
    pub size: u64,
    pub description: String,
}

#[derive(Clone, Default)]
pub struct Variables {
    by_address: FxHashMap<Value, Variable>,
    /// Those whose address may be kept in memory or as a number.
    escaping: Vec<Value>,
}

impl Variables {
    /// Those at program scope and in local memory.
    pub fn pad(module: Module) -> Variables {
        let is_of_program = |variable: &Value| !is_of_library(*variable) && !variable.name().starts_with("llvm.");
        let mut variables = Variables::default();
        for variable in module.variables().filter(is_of_program).collect::<Vec<_>>() {
            let Some(start) = variable.initializer() else { continue };
            let (ty, space, name) = (start.ty(), variable.ty().address_space(), variable.name());
            let padded = module.add_variable(&name, with_padding(ty), space);
            padded.set_initializer(with_padding(ty).const_aggregate(&[start, module.context().int(8).zero()]));
            padded.set_alignment(variable.alignment().max(module.alignment_of(ty)));
            padded.set_read_only(variable.is_read_only());
            padded.set_linkage(Linkage::LLVMInternalLinkage);
            if space == space::LOCAL {
                padded.set_externally_initialized();
            }
            variable.replace_uses_with(padded);
            variable.erase_variable();
            // Clang calls one that is declared in a function `FUNCTION.NAME`, and its own `.str` and the like.
            let own_name =
                name.rsplit('.').find(|part| part.parse::<u32>().is_err()).filter(|_| !name.starts_with('.'));
            let kind = if space == space::LOCAL { "local" } else { "program" };
            variables.add(padded, module.size_of(ty), describe(kind, ty, own_name.unwrap_or_default()));
        }
        variables
    }

    /// These and the private variables of `function`, which are moved to its start.
    pub fn with_those_of(&self, function: Function) -> Variables {
        let (mut variables, builder) = (self.clone(), Builder::at_end(function.entry()));
        // Naming another kernel's `local` variable would take room in this one.
        let is_here = |user: &Value| user.is_instruction() && user.block().function() == function;
        variables.escaping.retain(|&it| it.ty().address_space() != space::LOCAL || derived(it).iter().any(is_here));
        let is_single = |variable: &Value| variable.is(Opcode::LLVMAlloca) && variable.operand(0).as_uint() == Some(1);
        for variable in function.instructions().filter(is_single).collect::<Vec<_>>() {
            let (ty, name) = (variable.allocated_type(), variable.name());
            let padded = builder.variable(with_padding(ty));
            padded.set_alignment(variable.alignment());
            variable.replace(padded);
            let own_name = name.split('.').next().unwrap_or_default();
            variables.add(padded, builder.module.size_of(ty), describe("private", ty, own_name));
        }
        variables
    }

    fn add(&mut self, address: Value, size: u64, description: String) {
        self.by_address.insert(address, Variable { size, description });
        self.escaping.extend(may_escape(address).then_some(address));
    }

    pub fn get(&self, address: Value) -> Option<&Variable> {
        self.by_address.get(&address)
    }

    pub fn escaping(&self) -> &[Value] {
        &self.escaping
    }
}

fn with_padding(ty: Type) -> Type {
    ty.context().structure(&[ty, ty.context().int(8)], false)
}

fn describe(kind: &str, ty: Type, name: &str) -> String {
    let noun = if ty.is_array() { "array" } else { "variable" };
    if name.is_empty() { format!("a {kind} {noun}") } else { format!("the {kind} {noun} `{name}`") }
}

/// `address`, and the pointers that are computed from it.
fn pointers_from(address: Value) -> FxHashSet<Value> {
    use Opcode::*;
    let (mut pending, mut found) = (vec![address], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        let is_step = |user: &Value| {
            matches!(user.operation(), Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect))
        };
        if found.insert(pointer) {
            pending.extend(pointer.users().filter(is_step));
        }
    }
    found
}

/// All that uses a pointer into the variable at `address`.
fn derived(address: Value) -> Vec<Value> {
    pointers_from(address).into_iter().flat_map(Value::users).collect()
}

fn may_escape(address: Value) -> bool {
    let pointers = pointers_from(address);
    let is_harmless = |pointer: Value, user: Value| {
        pointers.contains(&user)
            || user.is(Opcode::LLVMICmp)
            || user.intrinsic().is_some()
            || (user.address() == Some(pointer) && !user.data_type().is_pointer())
    };
    pointers.iter().any(|&pointer| !pointer.users().all(|user| is_harmless(pointer, user)))
}

pub fn holds_pointers(ty: Type) -> bool {
    let members = if ty.is_struct() { ty.member_count() } else { u64::from(ty.is_array()) };
    ty.is_pointer() || (0..members).any(|member| holds_pointers(ty.member(member)))
}

/// The first instruction from `start` on that is no variable.
pub fn first_after_variables(start: Value) -> Value {
    std::iter::successors(Some(start), |step| step.next()).find(|step| !step.is(Opcode::LLVMAlloca)).unwrap_or(start)
}
