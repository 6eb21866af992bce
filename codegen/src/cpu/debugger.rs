//! Lets a debugger show variables under `-g -cl-opt-disable`.
//!
//! LLVM's own records of variables do not survive being cut into regions and copied. So each variable stays in memory,
//! and a *mark*, a call that takes its address, stands for its record. In the end each mark stores that address in a
//! slot on the stack, through which the debugger finds the variable of the work-item that is running.

use crate::Result;
use crate::analysis::is_shared_access;
use crate::cpu::input::is_pure;
use crate::frontend::KERNEL_BODY;
use crate::ir::{Builder, Declaration, Describer, Description, Function, Module, Opcode, Value};
use crate::passes::binding::at_entry;
use crate::passes::{self, Place};
use crate::primitive::Query;
use rustc_hash::{FxHashMap, FxHashSet};

const MARK: &str = "cpu.variable";
/// The metadata of a mark that describes its variable.
const VARIABLE: &str = "cruller.variable";

/// The variable that every function gets, and its fields. Its marks have the address 0 until it is made.
const WORK_ITEM: &str = "work_item";
const IDS: [(&str, Query); 3] =
    [("global_id", Query::GlobalId), ("local_id", Query::LocalId), ("group_id", Query::GroupId)];

fn marks(function: Function) -> Vec<Value> {
    function.instructions().filter(|call| call.callee().is_some_and(|callee| callee.name() == MARK)).collect()
}

fn mark(builder: &Builder, Declaration { address, variable, location }: Declaration) {
    let long = builder.context.int(64);
    let function = builder.module.declare(MARK, builder.context.void().function(&[long]));
    let call = builder.call(function, &[builder.reinterpret(address, long)]);
    call.set_metadata(VARIABLE, Some(variable.as_value(builder.context)));
    call.set_location(Some(location));
}

pub fn mark_variables(module: Module) {
    let describer = Describer::new(module);
    let ids = describer.triples(&IDS.map(|(name, _)| name));
    let names = FxHashMap::from_iter(module.variables().filter_map(|it| Some((it, it.take_source_name_and_type()?))));
    // `break KERNEL` also stops where a run of groups starts, before any slot is filled.
    let only_calls_body = |function: &Function| {
        function.is_kernel() && module.function(&format!("{KERNEL_BODY}{}", function.name())).is_some()
    };
    for function in module.definitions().filter(|function| !only_calls_body(function)).collect::<Vec<_>>() {
        let mut seen = FxHashSet::default();
        for instruction in function.instructions().collect::<Vec<_>>() {
            // What a block captures is declared at the address of its literal, and takes further steps to find.
            let own = instruction.declarations().into_iter().filter(|declaration| seen.insert(declaration.address));
            own.for_each(|declaration| mark(&Builder::before(instruction), declaration));
        }
        // A `local` variable is a global one to LLVM, and the debugger is not told where a program's data is.
        let operands = function.instructions().flat_map(Value::operands).map(|operand| Place::of(module, operand).base);
        let globals = Vec::from_iter(operands.filter(|&base| base.is_variable() && seen.insert(base)));
        let named = globals.into_iter().filter_map(|global| Some((names.get(&global)?.clone(), global)));
        let start = Builder::before(function.entry().terminator());
        for ((name, ty), address) in named.chain([((WORK_ITEM.to_owned(), ids), module.context().i64(0))]) {
            describer
                .variable(function, &name, ty, address)
                .into_iter()
                .for_each(|declaration| mark(&start, declaration));
        }
    }
}

/// Loops that wait are recognised only in registers. So a kernel that may have one works on copies of its variables.
pub fn copy_to_registers(kernel: Function) -> Result<()> {
    let may_wait = kernel.instructions().any(|access| is_shared_access(access) && access.is_used());
    let is_plain = |variable: &Value| {
        let is_direct = |user: Value| {
            user.address() == Some(*variable) || user.is(Opcode::LLVMPtrToInt) || user.intrinsic().is_some()
        };
        let is_only_marked = |number: Value| number.users().all(|user| user.metadata(VARIABLE).is_some());
        variable.is(Opcode::LLVMAlloca)
            && !variable.allocated_type().has_members()
            && variable.users().all(is_direct)
            && variable.users().any(|user| user.is(Opcode::LLVMLoad) && user.is_plain_access())
            && variable.users().any(|user| user.is(Opcode::LLVMPtrToInt))
            && variable.users().filter(|user| user.is(Opcode::LLVMPtrToInt)).all(is_only_marked)
    };
    // A variable whose address was kept in another is plain once that is in a register.
    while let variables @ [_, ..] = &kernel.instructions().filter(|it| may_wait && is_plain(it)).collect::<Vec<_>>()[..]
    {
        for &variable in variables {
            let copy = at_entry(kernel).alloca(variable.allocated_type());
            for access in variable.users().filter(|user| user.address().is_some()).collect::<Vec<_>>() {
                match access.is(Opcode::LLVMLoad) {
                    true => access.set_operand(0, copy),
                    false => Builder::before(access).insert(access.duplicate()).set_operand(1, copy),
                }
            }
        }
        passes::run_on(kernel, "sroa,instsimplify,dce", None)?;
    }
    Ok(())
}

pub fn store_ids(kernel: Function) {
    let builder = at_entry(kernel);
    let ids =
        Vec::from_iter(IDS.iter().flat_map(|(_, query)| [0, 1, 2].map(|dimension| query.ask(&builder, dimension))));
    let variable = builder.variable(builder.context.int(64).array(ids.len() as u64));
    for (index, id) in (0..).zip(ids) {
        builder.store(id, builder.gep(id.ty(), variable, &[builder.context.i64(index)]), variable.alignment());
    }
    let address = builder.reinterpret(variable, builder.context.int(64));
    marks(kernel).into_iter().filter(|mark| mark.operand(0).is_zero()).for_each(|mark| mark.set_operand(0, address));
}

/// Starts each region of `kernel` with all marks, as another work-item has run since the last.
pub fn repeat_in_regions(kernel: Function, regions: &[Function]) {
    let originals = marks(kernel);
    for (number, &region) in (0..).zip(regions) {
        let (old, builder, mut copies) = (marks(region), at_entry(region), FxHashMap::default());
        for &mark in &originals {
            if let Some(address) = recompute(&builder, mark.operand(0), &mut copies) {
                builder.insert(mark.duplicate()).set_operand(0, address);
            }
        }
        old.into_iter().for_each(Value::erase);
        // Of the copies of a line in one scope, GDB would stop only at the first.
        for instruction in region.instructions() {
            instruction.set_location(instruction.location().map(|location| location.in_copy(builder.context, number)));
        }
    }
}

/// Computes a value that follows from a region's inputs.
fn recompute(builder: &Builder, value: Value, copies: &mut FxHashMap<Value, Value>) -> Option<Value> {
    if let Some(known) = copies.get(&value).copied().or(value.is_constant().then_some(value)) {
        return Some(known);
    }
    let operands = is_pure(value).then(|| value.operands().map(|operand| recompute(builder, operand, copies)))?;
    let operands: Vec<Value> = operands.collect::<Option<_>>()?;
    let copy = builder.insert(value.duplicate());
    (0..).zip(operands).for_each(|(index, operand)| copy.set_operand(index, operand));
    copy.set_location(None);
    copies.insert(value, copy);
    Some(copy)
}

pub fn replace_marks(entry: Function) {
    let (describer, mut slots) = (Describer::new(entry.module()), FxHashMap::default());
    for mark in marks(entry) {
        let builder = Builder::before(mark);
        if let Some((variable, location)) = mark.metadata(VARIABLE).map(Description::of).zip(mark.location()) {
            let slot = *slots.entry((variable, location)).or_insert_with(|| {
                let address = builder.variable(builder.context.int(64));
                describer.declare_indirectly(Declaration { address, variable, location }, entry.entry().terminator());
                address
            });
            builder.store(mark.operand(0), slot, slot.alignment()).set_location(None);
        }
        mark.erase();
    }
}
