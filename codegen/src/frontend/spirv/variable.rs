//! Program-scope variables, the built-in ones among them.

use spirv::{BuiltIn, Decoration, LinkageType, StorageClass};

use super::call::{Argument, call_builtin};
use super::stream::Id;
use super::types::{TypeInfo, address_space};
use super::{Item, Reader, ensure};
use crate::Result;
use crate::frontend::{link::KERNEL_BODY, mangle::unmangled};
use crate::ir::{Builder, Function, Linkage, Opcode, Type, Value, space};

const SIZES: [BuiltIn; 4] =
    [BuiltIn::GlobalSize, BuiltIn::WorkgroupSize, BuiltIn::EnqueuedWorkgroupSize, BuiltIn::NumWorkgroups];

/// How a built-in variable's value comes from an OpenCL C function.
#[derive(Clone, Copy)]
enum Source {
    /// A `size_t` for each dimension.
    PerDimension,
    /// An integer of this many bits.
    Scalar(u32),
    /// A `uint4`.
    Mask,
}

const BUILT_INS: [(BuiltIn, &str, Source); 22] = [
    (BuiltIn::GlobalInvocationId, "get_global_id", Source::PerDimension),
    (BuiltIn::LocalInvocationId, "get_local_id", Source::PerDimension),
    (BuiltIn::WorkgroupId, "get_group_id", Source::PerDimension),
    (BuiltIn::GlobalSize, "get_global_size", Source::PerDimension),
    (BuiltIn::GlobalOffset, "get_global_offset", Source::PerDimension),
    (BuiltIn::WorkgroupSize, "get_local_size", Source::PerDimension),
    (BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size", Source::PerDimension),
    (BuiltIn::NumWorkgroups, "get_num_groups", Source::PerDimension),
    (BuiltIn::GlobalLinearId, "get_global_linear_id", Source::Scalar(64)),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id", Source::Scalar(64)),
    (BuiltIn::WorkDim, "get_work_dim", Source::Scalar(32)),
    (BuiltIn::SubgroupSize, "get_sub_group_size", Source::Scalar(32)),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", Source::Scalar(32)),
    (BuiltIn::NumSubgroups, "get_num_sub_groups", Source::Scalar(32)),
    (BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups", Source::Scalar(32)),
    (BuiltIn::SubgroupId, "get_sub_group_id", Source::Scalar(32)),
    (BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id", Source::Scalar(32)),
    (BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask", Source::Mask),
    (BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask", Source::Mask),
    (BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask", Source::Mask),
    (BuiltIn::SubgroupLeMask, "get_sub_group_le_mask", Source::Mask),
    (BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask", Source::Mask),
];

fn source_of(variable: BuiltIn) -> Result<(&'static str, Source)> {
    let entry = BUILT_INS.iter().find(|entry| entry.0 == variable);
    entry
        .map(|entry| (entry.1, entry.2))
        .ok_or_else(|| format!("kernels have no built-in variable {variable:?}").into())
}

/// The built-in variable that a symbol such as `__spirv_BuiltInWorkgroupId` stands for.
fn built_in_called(symbol: &str) -> Option<BuiltIn> {
    let name = unmangled(symbol).unwrap_or(symbol).strip_prefix("__spirv_BuiltIn")?;
    BUILT_INS.iter().map(|entry| entry.0).find(|variable| format!("{variable:?}") == name)
}

/// Gives a body to an imported function that stands for a built-in variable, and takes the dimension if there is one.
pub fn define_if_built_in(function: Function) -> Result<()> {
    let Some(variable) = built_in_called(&function.name()) else { return Ok(()) };
    let (builder, result) = (Builder::at_end(function.append_block()), function.ty().return_type());
    let value = match (source_of(variable)?, &function.parameters().collect::<Vec<_>>()[..]) {
        (_, []) => built_in_value(&builder, variable, result)?,
        ((name, Source::PerDimension), &[dimension]) if dimension.ty().is_int() && result.is_int() => {
            let dimension = Argument::Unsigned(builder.resize(dimension, builder.context.int(32), false));
            builder.resize(call_builtin(&builder, name, &[dimension], builder.context.int(64))?, result, false)
        }
        _ => return Err(format!("the function for {variable:?} has the wrong type").into()),
    };
    builder.ret(Some(value));
    function.as_value().set_linkage(Linkage::LLVMInternalLinkage);
    Ok(())
}

fn built_in_value(builder: &Builder, variable: BuiltIn, ty: Type) -> Result<Value> {
    let (name, source) = source_of(variable)?;
    let context = builder.context;
    let value = match source {
        Source::Scalar(bits) => call_builtin(builder, name, &[], context.int(bits))?,
        Source::Mask => call_builtin(builder, name, &[], context.int(32).vector(4))?,
        Source::PerDimension => {
            let ask =
                |dimension| call_builtin(builder, name, &[Argument::Unsigned(context.i32(dimension))], context.int(64));
            builder.aggregate(context.int(64).vector(3), [ask(0)?, ask(1)?, ask(2)?])
        }
    };
    ensure(
        value.ty().with_scalar(ty.scalar()) == ty && ty.scalar().is_int(),
        "a built-in variable has the wrong type",
    )?;
    Ok(builder.resize(value, ty, false))
}

impl Reader<'_> {
    pub(super) fn global_variable(&mut self, id: Id, pointer: TypeInfo) -> Result<Item> {
        let ty = self.pointee(pointer)?.data()?;
        if let Some(number) = self.preamble.literal(id, Decoration::BuiltIn) {
            let variable =
                BuiltIn::from_u32(number).ok_or_else(|| format!("there is no built-in variable {number}"))?;
            return Ok(Item::BuiltIn(variable, pointer));
        }
        if let Some(variable) = self.preamble.linkage(id)?.and_then(|(symbol, _)| built_in_called(&symbol)) {
            return Ok(Item::BuiltIn(variable, pointer));
        }
        let space = address_space(self.operands.choice(StorageClass::from_u32)?)?;
        ensure(space == pointer.llvm.address_space(), "the storage class is not that of the type")?;
        ensure(
            !matches!(space, space::PRIVATE | space::GENERIC),
            "a program-scope variable cannot have this storage class",
        )?;
        let initializer = (!self.operands.is_empty()).then(|| self.value_of(ty)).transpose()?;

        let variable = self.module.add_variable("", ty, space);
        self.variables.push((id, variable));
        variable.set_read_only(space == space::CONSTANT);
        if !self.name_symbol(variable, id)? {
            variable.set_initializer(if space == space::LOCAL { ty.undef() } else { initializer.unwrap_or(ty.zero()) });
        }
        Ok(Item::Value(variable, pointer))
    }

    /// This waits for all declarations, as the alignment may be a constant that follows the variable.
    pub(super) fn align_variable(&self, id: Id, variable: Value) -> Result<()> {
        variable
            .set_alignment(self.alignment(id)?.unwrap_or(1).max(self.module.alignment_of(variable.variable_type())));
        Ok(())
    }

    /// Whether `pointer` points into the current function's copy of a built-in variable.
    pub(super) fn is_in_built_in_variable(&self, mut pointer: Value) -> bool {
        while pointer.is(Opcode::LLVMGetElementPtr) {
            pointer = pointer.operand(0);
        }
        self.body.as_ref().is_some_and(|body| body.built_ins.borrow().values().any(|&copy| copy == pointer))
    }

    /// Gives a function or a variable its name and linkage, and says whether it is imported.
    pub(super) fn name_symbol(&self, symbol: Value, id: Id) -> Result<bool> {
        let Some((mut name, linkage)) = self.preamble.linkage(id)? else {
            // The suffix keeps the name from any symbol that has linkage.
            symbol.set_name(&format!("{}.{id}", self.preamble.names.get(&id).map_or("unnamed", String::as_str)));
            symbol.set_linkage(Linkage::LLVMInternalLinkage);
            return Ok(false);
        };
        if self.preamble.kernel_names.contains(&name) {
            name.insert_str(0, KERNEL_BODY);
        }
        symbol.set_name(&name);
        if symbol.name() != name {
            return Err(format!("the symbol '{name}' is declared twice").into());
        }
        if linkage == LinkageType::LinkOnceODR {
            symbol.set_linkage(Linkage::LLVMWeakODRLinkage);
        }
        Ok(linkage == LinkageType::Import)
    }

    /// Whether `value` was loaded from a built-in variable that holds a size for each dimension.
    pub(super) fn is_built_in_size(&self, value: Value) -> bool {
        let (Some(body), Some(address)) = (&self.body, value.address()) else { return false };
        let is_size = |id| matches!(self.items.get(id), Some(Item::BuiltIn(variable, _)) if SIZES.contains(variable));
        value.ty().scalar().is_int() && body.built_ins.borrow().iter().any(|(id, &copy)| copy == address && is_size(id))
    }

    /// The current function's private copy of a built-in variable. Early producers declare the variable in constant
    /// memory, so the copy's address space may not be that of its type.
    pub(super) fn built_in_variable(&self, id: Id, variable: BuiltIn, pointer: TypeInfo) -> Result<Value> {
        let body = self.body()?;
        if let Some(&copy) = body.built_ins.borrow().get(&id) {
            return Ok(copy);
        }
        let (ty, prologue) = (self.pointee(pointer)?.data()?, Builder::at_end(body.function.entry()));
        let copy = prologue.alloca(ty);
        prologue.store(built_in_value(&prologue, variable, ty)?, copy, copy.alignment());
        body.built_ins.borrow_mut().insert(id, copy);
        Ok(copy)
    }
}
