//! Turns a kernel into a PTX entry, whose one parameter is laid out as [`Grid`] says.

use std::mem::offset_of;

use crate::Result;
use crate::ir::{Builder, Function, Module, Opcode, Type, Value, space};
use crate::passes::{Segments, binding};
use cruller_core::abi::{BLOCK_ALIGNMENT, GRID_LOCAL_MEMORY_GAP, Grid};
use cruller_core::program::{ArgumentKind, KernelSignature, Segment};
use inkwell::llvm_sys::LLVMCallConv;
use rustc_hash::FxHashSet;

/// That of PTX's widest load.
const PARAMETER_ALIGNMENT: u32 = 16;
const MAX_GROUP_SIZE: u64 = 1024;
const LOCAL_MEMORY: &str = "$local_memory";

pub struct Entry<'a> {
    pub function: Function,
    pub signature: &'a KernelSignature,
}

/// All of a group's local memory is CUDA's dynamic shared memory, which unlike the static kind can exceed 48 KiB.
pub fn local_memory(builder: &Builder) -> Value {
    let variable = builder.module.variable(LOCAL_MEMORY).unwrap_or_else(|| {
        let variable = builder.module.add_variable(LOCAL_MEMORY, builder.context.int(8).array(0), space::LOCAL);
        variable.set_alignment(BLOCK_ALIGNMENT as u32);
        variable
    });
    builder.offset_by(variable, GRID_LOCAL_MEMORY_GAP as i64)
}

/// A name that PTX allows and does not reserve.
fn symbol(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("${byte:02x}"),
    };
    name.bytes().map(escape).collect::<String>() + "$kernel"
}

impl<'a> Entry<'a> {
    pub fn replace_kernel(module: Module, signature: &'a KernelSignature, segments: &Segments) -> Result<Self> {
        let kernel =
            module.function(&signature.name).ok_or_else(|| format!("kernel '{}' has no body", signature.name))?;
        let entry = Self::declare(module, signature);
        mark_invariant_loads(kernel);
        entry.bind_images(kernel)?;
        let read = |builder: &Builder, offset: u32, ty| entry.read(builder, offset as usize, ty);
        binding::bind_arguments(kernel, signature, |_| entry.function.parameter(0), read, local_memory)?;
        binding::replace_variables(kernel, |builder, variable| {
            let (segment, offset) = segments.place_of(variable)?;
            let field =
                if segment == Segment::Constants { offset_of!(Grid, constants) } else { offset_of!(Grid, variables) };
            Some(builder.offset_by(entry.read_grid(builder, field, variable.ty()), offset as i64))
        });
        entry.function.take_body_of(kernel);
        kernel.as_value().replace_uses_with(kernel.as_value().ty().poison());
        kernel.erase();
        Ok(entry)
    }

    fn declare(module: Module, signature: &'a KernelSignature) -> Self {
        let context = module.context();
        let function = module.add_function(&symbol(&signature.name), context.void().function(&[context.pointer(0)]));
        function.set_convention(LLVMCallConv::LLVMPTXKernelCallConv as u32);
        function.pass_by_value(0, context.int(8).array(Grid::parameter_size(signature) as u64));
        function.add_parameter_attribute(0, "align", PARAMETER_ALIGNMENT.into());
        for attribute in ["convergent", "nounwind"] {
            function.add_attribute(attribute, 0);
        }
        // Lets ptxas use as many registers as a group of this size can have, and no more.
        let items = |size: [u32; 3]| size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        if let Some([x, y, z]) = signature.required_group_size.filter(|&size| items(size) <= MAX_GROUP_SIZE) {
            function.set_text_attribute("nvvm.maxntid", &format!("{x},{y},{z}"));
        }
        Self { function, signature }
    }

    fn read(&self, builder: &Builder, offset: usize, ty: Type) -> Value {
        let alignment = 1 << (offset as u32 | PARAMETER_ALIGNMENT).trailing_zeros();
        builder.load(ty, builder.offset_by(self.function.parameter(0), offset as i64), alignment)
    }

    /// The field at `offset` of the [`Grid`].
    pub fn read_grid(&self, builder: &Builder, offset: usize, ty: Type) -> Value {
        self.read(builder, Grid::offset(self.signature) + offset, ty)
    }

    /// An image becomes the offset of its descriptor in the parameter, where reading a field costs no instruction.
    fn bind_images(&self, kernel: Function) -> Result<()> {
        let arguments = kernel.parameters().zip(&self.signature.arguments).enumerate();
        let images: Vec<_> = arguments.filter(|(_, (_, it))| matches!(it.kind, ArgumentKind::Image(..))).collect();
        let loads = loads_through(images.iter().map(|(_, (image, _))| *image));
        let loads = loads.ok_or_else(|| format!("kernel '{}' keeps an image in memory", self.signature.name))?;
        for load in loads {
            let builder = Builder::before(load);
            let offset = builder.reinterpret(load.operand(0), builder.context.int(64));
            load.set_operand(0, builder.offset(self.function.parameter(0), offset));
        }
        let builder = binding::at_entry(kernel);
        for (index, (image, _)) in images {
            let offset = builder.context.i64(Grid::descriptor_offset(self.signature, index) as i64);
            image.replace_uses_with(builder.reinterpret(offset, image.ty()));
        }
        Ok(())
    }
}

/// The loads through `pointers` and what is derived from them; none if they are used in any other way.
fn loads_through(pointers: impl IntoIterator<Item = Value>) -> Option<Vec<Value>> {
    use Opcode::*;
    let (mut pending, mut seen, mut loads) = (Vec::from_iter(pointers), FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user)) {
            match user.opcode()? {
                LLVMLoad => loads.push(user),
                LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze => pending.push(user),
                LLVMICmp => {}
                _ => return None,
            }
        }
    }
    Some(loads)
}

/// Marks the loads from `constant` memory and from `restrict` buffers that are only read, for the read-only cache.
fn mark_invariant_loads(kernel: Function) {
    let is_from = |load: Value, space| load.is(Opcode::LLVMLoad) && load.operand(0).ty().address_space() == space;
    let mut loads: Vec<_> = kernel.instructions().filter(|&load| is_from(load, space::CONSTANT)).collect();
    for (index, parameter) in (0..).zip(kernel.parameters()) {
        if kernel.has_parameter_attribute(index, "noalias") {
            // A phi or a select may bring in another buffer.
            let is_own = |&load: &Value| is_from(load, space::GLOBAL) && base_of(load.operand(0)) == parameter;
            loads.extend(loads_through([parameter]).into_iter().flatten().filter(is_own));
        }
    }
    for load in loads.into_iter().filter(|load| load.is_plain_access()) {
        load.with_invariance();
    }
}

pub fn base_of(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    pointer
}
