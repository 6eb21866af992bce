//! Puts into words what the passes have decided about a kernel, and the shapes that they went by.

use crate::analysis::{Node, Rules, Shape, Shapes, Stride, Structure};
use crate::cpu::analyse::access::{Access, Pattern};
use crate::cpu::analyse::tables::LookUp;
use crate::cpu::decide::plan::Plan;
use crate::cpu::decide::traversal::Traversal;
use crate::cpu::input::{self, Input};
use crate::cpu::machine::Machine;
use crate::cpu::pipeline::Kernel;
use crate::ir::{Opcode, Value};
use crate::passes::Place;
use crate::remarks::Remarks;
use rustc_hash::FxHashSet;

/// How far back a value is followed for a line, or for the cause of a gather.
const DEEPEST_SEARCH: usize = 64;

pub fn remarks(kernel: &Kernel, machine: &Machine) -> Vec<String> {
    let (name, regions) = (&kernel.signature.name, &kernel.regions);
    let mut lines = vec![format!("kernel '{name}' {}", lanes_of(kernel))];
    let (count, bytes) = (regions.list.len(), kernel.frame.size());
    lines.extend(
        (count > 1).then(|| format!("kernel '{name}' is cut at its barriers into {count} loops over the group")),
    );
    lines.extend((bytes > 0).then(|| format!("kernel '{name}' keeps {bytes} bytes in memory for each work-item")));
    let mut remarks = Remarks::default();
    for (region, plan) in regions.list.iter().zip(&kernel.plans) {
        if plan.lanes() == 1 && kernel.code.lanes > 1 && !region.is_shared_work() {
            let first = region.structure.cfg.instructions().find(|it| it.line() > 0 && it.address().is_some());
            let text = format!("the stretch between barriers runs one work-item at a time, as {}", plan.why_scalar);
            first.into_iter().for_each(|first| remarks.add(place_of(first), text.clone()));
        }
        explain_region(&region.structure, plan, machine, &mut remarks);
    }
    for &(value, is_shared) in &regions.carried {
        let bytes = kernel.function.module().size_of(value.ty());
        let cost = if is_shared { "once for the group" } else { "in memory, for each work-item" };
        remarks.add(place_of(value), format!("a value of {bytes} bytes is kept across a barrier {cost}"));
    }
    lines.extend(remarks.into_lines());
    lines
}

fn lanes_of(kernel: &Kernel) -> String {
    let (most, dimension) = (kernel.code.lanes, kernel.leading_dimension);
    let at_work = kernel.regions.list.iter().zip(&kernel.plans).filter(|(region, _)| !region.is_shared_work());
    let least = at_work.map(|(_, plan)| plan.lanes()).min().unwrap_or(most);
    let count = if least == most { most.to_string() } else { format!("{least} to {most}") };
    match kernel.traversal {
        _ if most == 1 => format!("runs one work-item at a time, as {}", kernel.plans[0].why_scalar),
        _ if kernel.facts.has_sub_groups() => format!("runs in {count} lanes, which are a sub-group"),
        Some(Traversal::FlatGroups) => format!("runs in {count} lanes, across the rows of a group"),
        _ => format!("runs in {count} lanes, along dimension {dimension}"),
    }
}

/// The line of an instruction, or else that of something that it is computed from.
fn place_of(value: Value) -> (String, u32) {
    let has_line = |value: &Value| value.is_instruction() && value.line() > 0;
    let source =
        |value: &Value| value.operands().find(has_line).or_else(|| value.operands().find(|it| it.is_instruction()));
    let located = std::iter::successors(Some(value), source).take(DEEPEST_SEARCH).find(has_line);
    located.map_or_else(Default::default, |value| (value.file_name(), value.line()))
}

fn explain_region(structure: &Structure, plan: &Plan, machine: &Machine, remarks: &mut Remarks) {
    let Some(version) = plan.full.as_ref().or(plan.masked.as_ref()) else {
        // What spoke against lanes.
        let lanes = machine.native_lanes();
        let shapes = Shapes::new(structure, &Rules { seed: &input::across_lanes, lanes, assume: &|_, _| true });
        let accesses = structure.cfg.instructions().filter_map(|access| Access::of(access, &shapes, lanes));
        for access in accesses.filter(|access| access.pattern == Pattern::Scattered && access.instruction.line() > 0) {
            remarks.add(place_of(access.instruction), format!("in lanes, {}", scattered(&access, &shapes, "would be")));
        }
        return explain_control(structure, &shapes, "in lanes, ", remarks);
    };
    let (shapes, lanes) = (&version.shapes, version.lanes);
    for instruction in structure.cfg.instructions().filter(|instruction| instruction.line() > 0) {
        let remark = match Access::of(instruction, shapes, lanes) {
            Some(access) if is_private(access.address) && access.pattern != Pattern::Scattered => None,
            Some(access) => Some(explain_access(&access, shapes, lanes, machine)),
            None if instruction.address().is_some_and(|address| !shapes.of(address).is_uniform()) => {
                Some(format!("an atomic or volatile access is made {lanes} times, once for each lane"))
            }
            None => instruction.defined_callee().map(|_| "a function is called, not inlined".into()),
        };
        remark.into_iter().for_each(|remark| remarks.add(place_of(instruction), remark));
    }
    explain_control(structure, shapes, "", remarks);
}

/// Whether this is in a private array, or where the back end keeps a value of its own.
fn is_private(address: Value) -> bool {
    let base = address.is_instruction().then(|| Place::of(address.block().function().module(), address).base);
    matches!(base.and_then(Input::of), Some(Input::Chunk | Input::SharedAddress(_) | Input::Schedule))
}

fn explain_access(access: &Access, shapes: &Shapes, lanes: u32, machine: &Machine) -> String {
    let noun = if access.is_load() { "load" } else { "store" };
    match access.pattern {
        Pattern::Shared => format!("one {noun} serves all lanes"),
        Pattern::Dense(_) if shapes.of(access.address).stride() == Some(Stride::Dynamic) => {
            let other = if access.is_load() { "gather" } else { "scatter" };
            format!(
                "a {noun} is a {other} of {lanes} places, unless its stride, which only the launch gives, is one element"
            )
        }
        Pattern::Dense(step) if step.abs() == 1 => format!("a {noun} is one vector {noun}"),
        Pattern::Dense(step) => {
            format!("a {noun} takes vector {noun}s and shuffles, as the lanes are {} bytes apart", step * access.size)
        }
        Pattern::Scattered if LookUp::of(access, shapes, lanes, machine).is_some() => {
            "a load is a look-up in a short table, which takes shuffles and no gather".into()
        }
        Pattern::Scattered => {
            let slow =
                if access.is_load() && !machine.has_gather { ", and this processor has no fast gather" } else { "" };
            format!("{}; it touches {lanes} places{slow}", scattered(access, shapes, "is"))
        }
    }
}

fn scattered(access: &Access, shapes: &Shapes, verb: &str) -> String {
    let [noun, kind] = if access.is_load() { ["load", "gather"] } else { ["store", "scatter"] };
    let why = match shapes.usual_stride(access.address) {
        Some(stride) => format!("neighbouring work-items are {} bytes apart", stride.abs()),
        None => format!("its address {}", cause(access.address, shapes)),
    };
    format!("a {noun} {verb} a {kind}, as {why}")
}

/// Where an address lost its stride.
fn cause(address: Value, shapes: &Shapes) -> String {
    let earlier = |value: &Value| {
        let is_origin = value.is_phi() || value.address().is_some();
        value.operands().find(|&operand| !is_origin && operand.is_instruction() && shapes.of(operand) == Shape::Varying)
    };
    let origin = std::iter::successors(Some(address), earlier).take(DEEPEST_SEARCH).last().unwrap_or(address);
    let what = match origin.opcode() {
        _ if origin.address().is_some() => "depends on a value that is read from memory",
        Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => "depends on a loop or a choice that differs between work-items",
        _ if origin.is_division() => "goes through a division or a remainder",
        _ => "is not linear in the work-item's id",
    };
    match place_of(origin) {
        (_, 0) => what.into(),
        (_, line) => format!("{what} (line {line})"),
    }
}

fn explain_control(structure: &Structure, shapes: &Shapes, condition: &str, remarks: &mut Remarks) {
    let place = |node: Node| place_of(structure.cfg.blocks[node.number()].terminator());
    let mut exits = FxHashSet::<Node>::default();
    for node in structure.nodes().filter(|&node| shapes.diverges(node)) {
        if node.is_loop() {
            let leavers = structure[node].leavers.iter().filter(|&&leaver| shapes.diverges(leaver));
            exits.extend(leavers.clone());
            let text = "a loop diverges, so all lanes run as long as the slowest";
            remarks.add(place(leavers.copied().next().unwrap_or(node)), format!("{condition}{text}"));
        } else if !exits.contains(&node) {
            remarks.add(
                place(node),
                format!("{condition}a branch diverges, so each side runs under a mask if any lane takes it"),
            );
        }
    }
}
