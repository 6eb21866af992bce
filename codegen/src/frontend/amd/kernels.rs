//! Kernels and their arguments, which AMD's front end describes in variables and not in metadata.

use rustc_hash::FxHashMap;

use crate::frontend::signature::UNIFORM_GROUPS;
use crate::ir::{Function, KERNEL_CONVENTION, Linkage, Module, Value, space};
use crate::{Error, Result};

/// What surrounds a kernel's name in the names of its function, of the CPU's description, and of the CPU's entry point.
const PREFIX: &str = "__OpenCL_";
const KERNEL: &str = "_kernel";
const DESCRIPTION: &str = "_metadata";
const STUB: &str = "_stub";

/// An argument's qualifiers, as the CPU's description has them. A GPU's images have the first two as well.
const READ: u64 = 1;
const WRITE: u64 = 2;
const CONST: u64 = 4;
const RESTRICT: u64 = 8;
const VOLATILE: u64 = 16;

#[derive(Default)]
struct Argument {
    name: String,
    type_name: String,
    qualifiers: u64,
    is_sampler: bool,
}

#[derive(Default)]
struct Description {
    arguments: Vec<Argument>,
    required_group_size: Option<[u64; 3]>,
    group_size_hint: Option<[u64; 3]>,
}

/// Turns each function `__OpenCL_NAME_kernel` into the kernel `NAME`, and removes what described it.
pub fn mark(module: Module) -> Result<()> {
    let attributes: FxHashMap<Value, String> = members(contents(module, "llvm.global.annotations"))
        .filter_map(|entry| Some((entry.constant_member(0)?, text(entry.constant_member(1)?)?)))
        .collect();
    let name_of = |function: Function| Some(function.name().strip_prefix(PREFIX)?.strip_suffix(KERNEL)?.to_owned());
    let kernels = Vec::from_iter(module.functions().filter_map(|function| Some((function, name_of(function)?))));
    for (kernel, name) in kernels {
        let for_cpu = module.variable(&format!("{PREFIX}{name}{DESCRIPTION}"));
        let description = match for_cpu.and_then(Value::initializer) {
            Some(fields) => describe_for_cpu(fields),
            None => describe_for_gpu(kernel, attributes.get(&kernel.as_value()).map_or("", String::as_str)),
        };
        if !kernel.is_declaration() {
            attach(kernel, &description).map_err(|why| format!("kernel '{name}': {why}"))?;
        }
        kernel.as_value().set_name(&name);
        for_cpu.filter(|variable| !variable.is_used()).inspect(|variable| variable.erase_variable());
        let stub = module.function(&format!("{PREFIX}{name}{STUB}"));
        stub.filter(|stub| !stub.as_value().is_used()).inspect(|stub| stub.erase());
    }
    remove_annotations(module);
    Ok(())
}

/// Removes the lists about kernels and arguments, and those of each kernel's `local` and `region` variables.
fn remove_annotations(module: Module) {
    let is_list = |variable: &Value| {
        let (name, is_internal) = (variable.name(), variable.linkage() == Linkage::LLVMInternalLinkage);
        let lists_variables = is_internal && ["lvgv", "rvgv"].iter().any(|start| name.starts_with(start));
        variable.ty().address_space() == space::PRIVATE && (lists_variables || name.contains(".annotations"))
    };
    for variable in Vec::from_iter(module.variables().filter(is_list)) {
        variable.replace_uses_with(variable.ty().poison());
        variable.erase_variable();
    }
}

fn contents(module: Module, variable: &str) -> Option<Value> {
    module.variable(variable)?.initializer()
}

/// The members of a constant array or structure. One that is all zeros says nothing, and may be of any length.
fn members(aggregate: Option<Value>) -> impl Iterator<Item = Value> {
    let aggregate = aggregate.filter(|aggregate| !aggregate.is_zero() && !aggregate.is_undef());
    (0..).map_while(move |index| aggregate?.constant_member(index))
}

/// The C string that a constant points to, through any casts.
fn text(mut pointer: Value) -> Option<String> {
    while !pointer.is_variable() {
        pointer = pointer.constant_opcode().map(|_| pointer.operand(0))?;
    }
    let bytes = members(pointer.initializer()).map_while(|byte| byte.as_uint().filter(|&byte| byte != 0));
    String::from_utf8(bytes.map(|byte| byte as u8).collect()).ok()
}

/// Reads a size, a size of local memory, two sizes of groups, and a list of types, address spaces, qualifiers and names.
/// There an argument has entries for itself and for each of its members, and then one whose name is that of its type.
fn describe_for_cpu(fields: Value) -> Description {
    const SAMPLER: u64 = 38;
    let sizes =
        |field| members(fields.constant_member(field)).map_while(Value::as_uint).collect::<Vec<_>>().try_into().ok();
    let (mut entries, mut arguments) = (members(fields.constant_member(4)), Vec::new());
    let name_in = |entry: Value| entry.constant_member(3).and_then(text);
    while let Some(entry) = entries.next()
        && let Some(name) = name_in(entry)
    {
        let number = |field| entry.constant_member(field).and_then(Value::as_uint).unwrap_or_default();
        let of_type = entries.find(|later| later.constant_member(3) != entry.constant_member(3));
        let type_name = of_type.and_then(name_in).unwrap_or_default();
        arguments.push(Argument { name, type_name, qualifiers: number(2), is_sampler: number(0) == SAMPLER });
    }
    Description { arguments, required_group_size: sizes(2), group_size_hint: sizes(3) }
}

/// Reads the list of types, the lists that name the arguments with some property, and `attributes` such as `RWG8,8,1`.
fn describe_for_gpu(kernel: Function, attributes: &str) -> Description {
    let list = |property| members(contents(kernel.module(), &format!("llvm.{property}.annotations.{}", kernel.name())));
    let mut arguments =
        Vec::from_iter(kernel.parameters().map(|own| Argument { name: own.name(), ..Argument::default() }));
    let places: FxHashMap<String, usize> = arguments.iter().map(|argument| argument.name.clone()).zip(0..).collect();
    let place_of = |name: Value| places.get(&text(name)?).copied();

    arguments
        .iter_mut()
        .zip(list("argtypename"))
        .for_each(|(own, name)| own.type_name = text(name).unwrap_or_default());
    list("sampler").filter_map(place_of).for_each(|place| arguments[place].is_sampler = true);
    for (property, qualifier) in [("argtypeconst", CONST), ("restrictpointer", RESTRICT), ("volatilepointer", VOLATILE)]
    {
        list(property).filter_map(place_of).for_each(|place| arguments[place].qualifiers |= qualifier);
    }
    let image = |entry: Value| Some((place_of(entry.constant_member(0)?)?, entry.constant_member(1)?.as_uint()?));
    list("image").filter_map(image).for_each(|(place, access)| arguments[place].qualifiers |= access & (READ | WRITE));

    let sizes = |mark| {
        let numbers = attributes.split_once(mark)?.1.split(char::is_alphabetic).next()?.split(',');
        numbers.map_while(|number| number.parse().ok()).collect::<Vec<_>>().try_into().ok()
    };
    Description { arguments, required_group_size: sizes("RWG"), group_size_hint: sizes("WGH") }
}

/// Gives a kernel the metadata that clang would.
fn attach(
    kernel: Function,
    Description { arguments, required_group_size, group_size_hint }: &Description,
) -> Result<()> {
    if arguments.len() != kernel.parameters().count() {
        return Err(Error::new("its description does not agree with its parameters"));
    }
    let is_image_in_disguise =
        |own: &&Argument| own.qualifiers & (READ | WRITE) != 0 && !own.type_name.starts_with("image");
    if let Some(Argument { name, .. }) = arguments.iter().find(is_image_in_disguise) {
        return Err(format!("the file gives the type of the image '{name}' only as a typedef").into());
    }
    let context = kernel.module().context();
    kernel.set_convention(KERNEL_CONVENTION);
    kernel.set_text_attribute(UNIFORM_GROUPS, "true");
    let attach = |kind: &str, describe: fn(&Argument) -> String| {
        let texts = Vec::from_iter(arguments.iter().map(|argument| context.text(&describe(argument))));
        kernel.attach(&format!("kernel_arg_{kind}"), &texts);
    };
    attach("name", |own| own.name.clone());
    attach("type", |own| own.type_name.clone());
    attach("base_type", |own| if own.is_sampler { "sampler_t".into() } else { own.type_name.clone() });
    attach("access_qual", |own| {
        ["none", "read_only", "write_only", "read_write"][(own.qualifiers & (READ | WRITE)) as usize].into()
    });
    attach("type_qual", |own| {
        let words = [(CONST, "const "), (RESTRICT, "restrict "), (VOLATILE, "volatile ")];
        words.into_iter().filter(|word| own.qualifiers & word.0 != 0).map(|word| word.1).collect()
    });
    for (kind, sizes) in [("reqd_work_group_size", required_group_size), ("work_group_size_hint", group_size_hint)] {
        sizes.inspect(|sizes| kernel.attach(kind, &sizes.map(|size| context.i32(size as i64))));
    }
    Ok(())
}
