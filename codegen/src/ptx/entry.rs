//! Turns a kernel into a PTX entry, whose one parameter is laid out as [`Grid`] says.

use std::mem::offset_of;

use super::{private::Arena, versions::Version};
use crate::Result;
use crate::ir::{Builder, Function, Module, Opcode, Type, Value, space};
use crate::passes::{Place, Segments, binding, copy::copy_function};
use crate::primitive::Primitive;
use cruller_core::abi::{BLOCK_ALIGNMENT, GRID_LOCAL_MEMORY_GAP, Grid, GridTail};
use cruller_core::program::{ArgumentKind, Derived, FreeGroups, KernelSignature, PtxEntry, Segment};
use inkwell::llvm_sys::LLVMCallConv;
use rustc_hash::FxHashSet;

/// That of PTX's widest load.
const PARAMETER_ALIGNMENT: u32 = 16;
const MAX_GROUP_SIZE: u64 = 1024;
const LOCAL_MEMORY: &str = "$local_memory";

pub struct Entry<'a> {
    pub function: Function,
    pub signature: &'a KernelSignature,
    pub free_groups: Option<FreeGroups>,
    pub needs: PtxEntry,
    pub arena: Option<Arena>,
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
fn symbol(name: &str, needs: &PtxEntry) -> String {
    let escape = |byte: u8| match byte {
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("${byte:02x}"),
    };
    let conditions = [
        ("$disjoint", needs.needs_disjoint),
        ("$textures", !needs.textures.is_empty()),
        ("$aligned", !needs.multiples.is_empty()),
        ("$coarse", needs.items_per_thread > 1),
    ];
    let suffix: String = conditions.iter().filter(|condition| condition.1).map(|condition| condition.0).collect();
    name.bytes().map(escape).collect::<String>() + "$kernel" + &suffix
}

impl<'a> Entry<'a> {
    pub fn replace_kernel(version: Version<'a>, segments: &Segments) -> Result<Self> {
        let Version { kernel, signature, free_groups, mut needs } = version;
        needs.symbol = symbol(&signature.name, &needs);
        let function = Self::declare(kernel.module(), &needs.symbol, signature);
        let entry = Self { function, signature, free_groups, needs, arena: None };
        mark_invariant_loads(kernel);
        entry.bind_textures(kernel)?;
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

    pub fn copy(&self) -> Self {
        Self { function: copy_function(self.function), needs: self.needs.clone(), ..*self }
    }

    pub fn set_items_per_thread(&mut self, count: u32) {
        self.needs.items_per_thread = count;
        self.needs.symbol = symbol(&self.signature.name, &self.needs);
        self.function.as_value().set_name(&self.needs.symbol);
    }

    fn declare(module: Module, symbol: &str, signature: &KernelSignature) -> Function {
        let context = module.context();
        let function = module.add_function(symbol, context.void().function(&[context.pointer(0)]));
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
        function
    }

    fn read(&self, builder: &Builder, offset: usize, ty: Type) -> Value {
        let alignment = 1 << (offset as u32 | PARAMETER_ALIGNMENT).trailing_zeros();
        builder.load(ty, builder.offset_by(self.function.parameter(0), offset as i64), alignment)
    }

    /// The field at `offset` of the [`Grid`].
    pub fn read_grid(&self, builder: &Builder, offset: usize, ty: Type) -> Value {
        self.read(builder, Grid::offset(self.signature) + offset, ty)
    }

    /// The field at `offset` of the [`GridTail`].
    pub fn read_tail(&self, builder: &Builder, offset: usize, ty: Type) -> Value {
        self.read(builder, Grid::tail_offset(self.signature) + offset, ty)
    }

    /// A word that the host is to work out; none if the tail is full.
    pub fn read_derived(&mut self, builder: &Builder, wanted: Derived) -> Option<Value> {
        let known = &mut self.needs.derived;
        if !known.contains(&wanted) && known.len() < GridTail::MOST_DERIVED {
            known.push(wanted);
        }
        let offset = offset_of!(GridTail, derived) + known.iter().position(|&it| it == wanted)? * size_of::<u64>();
        Some(self.read_tail(builder, offset, builder.context.int(64)))
    }

    /// The index of the argument that `value` is the whole of.
    pub fn argument_read_by(&self, value: Value) -> Option<u32> {
        let module = self.function.module();
        let place = Place::of(module, value.address().filter(|_| value.is(Opcode::LLVMLoad))?);
        let bytes = (place.offset, module.store_size_of(value.ty()));
        let mut arguments = self.signature.arguments.iter();
        let index = arguments.position(|argument| (argument.offset.into(), argument.size.into()) == bytes)?;
        (place.base == self.function.parameter(0) && place.terms.is_empty()).then_some(index as u32)
    }

    /// Settles which images are fetched through the texture in their argument's slot.
    fn bind_textures(&self, kernel: Function) -> Result<()> {
        let is_question = |call: &Value| Primitive::called_by(*call) == Some(Primitive::Texels);
        let questions = Vec::from_iter(kernel.instructions().filter(is_question));
        for &call in &questions {
            let (builder, ty) = (Builder::before(call), call.ty());
            let index = self.needs.textures.iter().find(|&&index| kernel.parameter(index) == call.operand(0));
            let texture =
                index.map(|&index| self.read(&builder, self.signature.arguments[index as usize].offset as usize, ty));
            // The optimiser must see that a texture is not 0.
            call.replace(texture.map_or(ty.zero(), |texture| builder.math("llvm.umax", &[texture, ty.const_int(1)])));
        }
        if questions.is_empty() { Ok(()) } else { crate::passes::run_on(kernel, "instsimplify,simplifycfg", None) }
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
