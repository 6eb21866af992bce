//! LLVM IR from elsewhere: SPIR 1.2, Beignet's objects, and clang's and AMD's output, as bitcode or text, of 32 or 64 bits.

use inkwell::{context::Context, memory_buffer::MemoryBuffer, module::Module};
use rustc_hash::FxHashSet;

use super::signature::{UNIFORM_GROUPS, argument_texts};
use super::{amd, link, source};
use crate::ir::{self, Function, Opcode, Type, Value, space};
use crate::{Error, Result, glue};

const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", &0x0b17_c0de_u32.to_le_bytes()];

/// Reads one module and brings it into the front end's form.
pub fn read<'c>(context: &'c Context, bytes: &[u8]) -> Result<Module<'c>> {
    let owner = if BITCODE_MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        super::parse_bitcode(context, bytes)?
    } else {
        let text = MemoryBuffer::create_from_memory_range_copy(bytes, "input.ll");
        context.create_module_from_ir(text).map_err(|why| format!("cannot read the LLVM IR: {why}"))?
    };
    let module = ir::Module::of(&owner);
    let triple = owner.get_triple().as_str().to_string_lossy().into_owned();
    let is_narrow = has_narrow_pointers(&triple)?;
    if amd::wrote(&triple) {
        amd::convert(module)?;
    }
    move_kernel_metadata(module);
    link::separate_called_kernels(module);
    super::verify(&owner).map_err(|why| format!("the LLVM IR is invalid: {why}"))?;
    glue::replace_opaque_types(&owner);
    if is_narrow {
        refuse_pointer_dependent_layout(module)?;
    }
    super::set_target(&owner);
    source::fold_samplers(module);
    source::keep_inline_definitions(module);
    for function in module.functions().filter(|function| !function.is_intrinsic()) {
        prepare_function(function);
    }
    for kernel in module.functions().filter(|function| function.is_kernel()).collect::<Vec<_>>() {
        pass_samplers_as_pointers(kernel);
    }
    Ok(owner)
}

fn has_narrow_pointers(triple: &str) -> Result<bool> {
    match triple.split('-').next().unwrap_or_default() {
        "spir" => Ok(true),
        architecture if amd::wrote(triple) => Ok(!architecture.ends_with("64")),
        architecture if architecture.starts_with("spirv32") => Ok(true),
        architecture if architecture.starts_with("spirv64") || matches!(architecture, "spir64" | "") => Ok(false),
        _ => Err(format!("the LLVM IR is for '{triple}', not for spir or spir64").into()),
    }
}

/// SPIR 1.2 lists each kernel in `!opencl.kernels`, followed by nodes that start with the name of what they hold.
fn move_kernel_metadata(module: ir::Module) {
    let version = module.named_nodes("opencl.ocl.version").first().and_then(|node| node.items().first()?.as_uint());
    for node in module.named_nodes("opencl.kernels") {
        let items = node.items();
        let Some(kernel) = items.first().and_then(|first| first.as_function()) else { continue };
        kernel.set_convention(ir::KERNEL_CONVENTION);
        if version.is_none_or(|major| major < 2) {
            kernel.set_text_attribute(UNIFORM_GROUPS, "true");
        }
        for property in items[1..].iter().map(|property| property.items()) {
            if let Some(kind) = property.first().and_then(|name| name.as_text()) {
                kernel.attach(&kind, &property[1..]);
            }
        }
    }
}

/// Old producers knew no `convergent`, and an unoptimised build marks every function as never to be changed.
fn prepare_function(function: Function) {
    function.add_attribute("convergent", 0);
    for attribute in ["optnone", "noinline"] {
        function.remove_attribute(attribute);
    }
    for attribute in ["target-cpu", "target-features"] {
        function.remove_text_attribute(attribute);
    }
}

/// In SPIR 1.2 a sampler is an `i32`. The built-ins take that too, but a kernel's argument is always a pointer.
fn pass_samplers_as_pointers(kernel: Function) {
    let [types, base_types] = ["kernel_arg_type", "kernel_arg_base_type"].map(|kind| argument_texts(kernel, kind));
    let new_type = |(index, parameter): (usize, Value)| {
        let is_sampler = parameter.ty().is_int() && [&types[index], &base_types[index]].contains(&&"sampler_t".into());
        if is_sampler { parameter.ty().context().pointer(space::CONSTANT) } else { parameter.ty() }
    };
    let new_types: Vec<Type> = kernel.parameters().enumerate().map(new_type).collect();
    if !kernel.is_declaration() && kernel.parameters().map(Value::ty).ne(new_types.iter().copied()) {
        link::wrap_kernel(kernel, &new_types);
    }
}

/// Types grow when their pointers do. Code that has sizes or offsets built in would then be wrong, as would data that
/// the host or another object shares.
fn refuse_pointer_dependent_layout(module: ir::Module) -> Result<()> {
    let mut search = PointerSearch::default();
    let refusal = |what: String| {
        Err(Error::new(format!(
            "this 32-bit module cannot be widened to 64 bits: {what} depends on the size of a pointer"
        )))
    };
    for variable in module.variables().filter(|variable| !variable.name().starts_with("llvm.")) {
        if search.holds_pointer(variable.variable_type()) {
            return refusal(format!("the layout of '{}'", variable.name()));
        }
    }
    for function in module.functions() {
        let mut copied = (0..function.parameters().count() as u32).filter_map(|index| function.by_value_type(index));
        if copied.any(|ty| search.holds_pointer(ty)) || function.instructions().any(|step| search.needs_layout(step)) {
            return refusal(format!("data in '{}'", function.name()));
        }
    }
    Ok(())
}

#[derive(Default)]
struct PointerSearch {
    without_pointers: FxHashSet<Type>,
}

impl PointerSearch {
    fn holds_pointer(&mut self, ty: Type) -> bool {
        if ty.scalar().is_pointer() {
            return true;
        }
        let members = if ty.is_struct() { ty.member_count() } else { ty.is_array().into() };
        if members == 0 || self.without_pointers.contains(&ty) {
            return false;
        }
        let found = (0..members).any(|index| self.holds_pointer(ty.member(index)));
        self.without_pointers.extend((!found).then_some(ty));
        found
    }

    /// A variable that is one pointer may grow: only loads and stores of that pointer see it.
    fn needs_layout(&mut self, instruction: Value) -> bool {
        let is_shared = |address: Value| address.ty().address_space() != space::PRIVATE;
        match instruction.opcode() {
            Some(Opcode::LLVMAlloca) => {
                let ty = instruction.allocated_type();
                !ty.is_pointer() && self.holds_pointer(ty)
            }
            Some(Opcode::LLVMGetElementPtr) => self.holds_pointer(instruction.gep_source_type()),
            Some(Opcode::LLVMLoad) => self.holds_pointer(instruction.ty()) && is_shared(instruction.operand(0)),
            Some(Opcode::LLVMStore) => {
                self.holds_pointer(instruction.operand(0).ty()) && is_shared(instruction.operand(1))
            }
            // The integer may have been cut from a pointer.
            Some(Opcode::LLVMIntToPtr) => !instruction.operand(0).is_constant(),
            _ => false,
        }
    }
}
