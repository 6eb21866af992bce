//! `cruller inspect`. The text is rendered from the JSON, so the two cannot disagree.

use std::{fs, path::PathBuf};

use clap::Args;
use cruller_core::{
    compiler::{Action, Language},
    format::{self, Contents, Native},
    program::{Access, Argument, ArgumentKind, KernelCode, KernelSignature, Relocation},
};
use serde_json::{Value, json};

use crate::{
    compile::{ask, listing},
    failure::{InFile, Result},
    print,
};

#[derive(Args)]
pub struct Inspect {
    /// A binary of Cruller, Beignet, Intel or AMD, SPIR-V, LLVM bitcode or CISA
    file: PathBuf,
    /// Show the machine code as assembly text too
    #[arg(short, long)]
    disassemble: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let file = fs::read(&self.file).in_file(&self.file)?;
        let mut contents = format::read(&file).in_file(&self.file)?;
        if contents.natives.is_empty() && contents.declared.is_empty() && !contents.inputs.is_empty() {
            match kernels_by_compiling(&contents) {
                Ok(kernels) => contents.declared = kernels,
                Err(why) => eprintln!("cruller: the kernels are unknown: {}", why.message),
            }
        }
        let mut report = describe(&contents);
        for (index, native) in contents.natives.iter().enumerate().filter(|_| self.disassemble) {
            report["devices"][index]["disassembly"] = listing(native.machine, &native.code)?.into();
        }
        print(if self.json { format!("{report:#}\n") } else { render(&report) })
    }
}

/// Only the compiler reads bitcode.
fn kernels_by_compiling(contents: &Contents<'_>) -> Result<Vec<KernelSignature>> {
    let target = cruller::tool::target_named("cpu").ok_or("there is no CPU target")?;
    Ok(ask(Action::Compile, target, contents.inputs.clone())?.kernels)
}

fn lower_case(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn describe(contents: &Contents<'_>) -> Value {
    let kernels = |signature| describe_kernel(signature, contents.natives.first());
    let sections = contents.sections.iter().map(|section| json!({ "name": section.name, "size": section.bytes.len() }));
    json!({
        "format": contents.format.name(),
        "kind": lower_case(contents.kind),
        "options": String::from_utf8_lossy(contents.options),
        "rebuildable_from": contents.inputs.iter().map(|input| language_name(input.language)).collect::<Value>(),
        "not_rebuildable_because": contents.no_inputs,
        "kernels": contents.kernels().iter().map(kernels).collect::<Value>(),
        "sections": sections.collect::<Value>(),
        "devices": contents.natives.iter().map(describe_native).collect::<Value>(),
    })
}

fn language_name(language: Language) -> &'static str {
    match language {
        Language::OpenClC => "source",
        Language::SpirV => "SPIR-V",
        Language::Ir | Language::Llvm => "LLVM IR",
        Language::MachineCode => "machine code",
    }
}

fn describe_kernel(kernel: &KernelSignature, native: Option<&Native>) -> Value {
    let code = native.and_then(|native| native.code.kernels.iter().find(|code| code.name == kernel.name));
    json!({
        "name": kernel.name,
        "arguments": kernel.arguments.iter().map(describe_argument).collect::<Value>(),
        "attributes": kernel.attributes,
        "required_work_group_size": kernel.required_group_size,
        "lanes": code.map(|code| code.lanes),
    })
}

/// What an argument is, in the words of OpenCL C.
pub fn kind_name(kind: ArgumentKind) -> String {
    let access = |access| match access {
        Access::Read => "read_only",
        Access::Write => "write_only",
        Access::ReadWrite => "read_write",
    };
    match kind {
        ArgumentKind::Pointer(space) => format!("{} pointer", lower_case(space)),
        ArgumentKind::Image(_, mode) => format!("{} image", access(mode)),
        ArgumentKind::Pipe(mode) => format!("{} pipe", access(mode)),
        ArgumentKind::Value | ArgumentKind::Sampler | ArgumentKind::Queue => lower_case(kind),
    }
}

fn describe_argument(argument: &Argument) -> Value {
    let Argument { name, type_name, offset, size, .. } = argument;
    json!({ "name": name, "type": type_name, "kind": kind_name(argument.kind), "offset": offset, "size": size })
}

fn describe_native(native: &Native) -> Value {
    let code = &native.code;
    let kernel = |kernel: &KernelCode| {
        json!({
            "name": kernel.name,
            "entry": kernel.entry,
            "lanes": kernel.lanes,
            "sub_group_size": kernel.sub_group_size,
            "local_size": kernel.local_size,
            "private_size": kernel.private_size,
            "has_barriers": kernel.has_barriers,
        })
    };
    let relocation = |&Relocation { segment, offset, kind, target, addend }: &Relocation| {
        json!({
            "segment": lower_case(segment),
            "offset": offset,
            "kind": format!("{kind:?}"),
            "target": lower_case(target),
            "addend": addend,
        })
    };
    json!({
        "machine": native.machine.to_string(),
        "unusable_because": native.unusable,
        "code_size": code.code.len(),
        "constants_size": code.constants.len(),
        "variables_size": code.zeroed_size.saturating_add(code.variables.len() as u64),
        "kernels": code.kernels.iter().map(kernel).collect::<Value>(),
        "relocations": code.relocations.iter().map(relocation).collect::<Value>(),
    })
}

/// Puts the fields of `object` in the place of each `{name}` in `template`.
fn fill(template: &str, object: &Value) -> String {
    let mut pieces = template.split(['{', '}']);
    let mut text = String::new();
    while let Some(literal) = pieces.next() {
        text += literal;
        text.extend(pieces.next().map(|field| plain(&object[field])));
    }
    text
}

/// A value as text. Names come from the file, and must not reach the terminal as control sequences.
fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace(|letter: char| letter.is_control() && !letter.is_ascii_whitespace(), "?"),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn render(report: &Value) -> String {
    let optional = |label: &str, value: &Value| match plain(value) {
        text if text.is_empty() => text,
        text => format!("{label}{text}\n"),
    };
    let each = |list: &Value, item: &dyn Fn(&Value) -> String| -> String {
        list.as_array().into_iter().flatten().map(item).collect()
    };
    let argument = |argument: &Value| {
        let declaration = fill("{type} {name}", argument);
        format!("    {:28}{}\n", fill("{kind}, {size} bytes", argument), declaration.trim()).trim_end().to_owned()
            + "\n"
    };
    let kernel = |kernel: &Value| {
        fill("\nKernel {name}\n", kernel)
            + &optional("    ", &kernel["attributes"])
            + &each(&kernel["arguments"], &argument)
    };
    let device = |device: &Value| {
        const KERNEL: &str =
            "    {name}: at {entry}, {lanes} lanes, {local_size} bytes local, {private_size} bytes private\n";
        const RELOCATION: &str = "    relocation {kind} at {segment} + {offset} to {target} + {addend}\n";
        fill(
            "\nCode for {machine}: {code_size} bytes, {constants_size} of constants, {variables_size} of variables\n",
            device,
        ) + &optional("    Cruller cannot run it: ", &device["unusable_because"])
            + &each(&device["kernels"], &|kernel| fill(KERNEL, kernel))
            + &each(&device["relocations"], &|relocation| fill(RELOCATION, relocation))
            + &optional("\n", &device["disassembly"])
    };
    let sections =
        each(&report["sections"], &|section| format!("\n{:>10}  {}", plain(&section["size"]), plain(&section["name"])));
    fill("{format}, {kind}\n", report)
        + &optional("Options: ", &report["options"])
        + &optional("Can be rebuilt from: ", &report["rebuildable_from"])
        + &optional("Cannot be rebuilt: ", &report["not_rebuildable_because"])
        + &each(&report["kernels"], &kernel)
        + &each(&report["devices"], &device)
        + &optional("\nSections", &sections.into())
}
