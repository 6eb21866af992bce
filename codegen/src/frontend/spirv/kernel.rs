//! Entry points. Each becomes a kernel that calls its function, which other entry points and functions may call too.

use spirv::{AccessQualifier, Decoration, ExecutionMode, FunctionParameterAttribute as Attribute};

use super::stream::Id;
use super::types::{Shape, TypeInfo};
use super::{Reader, ensure};
use crate::frontend::signature::{SIZE_LIMITS, SUB_GROUP_COUNT, WITHOUT_SOURCE, type_name};
use crate::ir::{Builder, Function, KERNEL_CONVENTION, Type, Value, space};
use crate::{Error, Result};

impl Reader<'_> {
    pub(super) fn define_kernel(&self, name: &str, id: Id) -> Result<()> {
        let (function, parameters) = (self.function_with_id(id)?, &self.parameters[&id]);
        ensure(function.ty().return_type().is_void(), "it returns a value")?;
        let is_generic = |ty: Type| ty.is_pointer() && ty.address_space() == space::GENERIC;
        if function.parameters().next().is_some_and(|first| is_generic(first.ty())) {
            // A block, which gets its kernel where it is enqueued.
            return Ok(());
        }
        let is_aggregate = |ty: Type| ty.is_struct() || ty.is_array();
        let passed_as = |ty| if is_aggregate(ty) { self.context.pointer(space::PRIVATE) } else { ty };
        let types: Vec<Type> = function.parameters().map(|parameter| passed_as(parameter.ty())).collect();
        let kernel = self.add_kernel(name, &types);
        ensure(kernel.name() == name, "another symbol has its name")?;

        let builder = Builder::at_end(kernel.append_block());
        let mut arguments = Vec::new();
        for (index, &(id, ty)) in (0..).zip(parameters) {
            let parameter = kernel.parameter(index);
            if let Some(copied) = function.by_value_type(index).or(is_aggregate(ty.llvm).then_some(ty.llvm)) {
                kernel.pass_by_value(index, copied);
                let alignment = function.parameter_alignment(index).unwrap_or(self.module.alignment_of(copied));
                kernel.add_parameter_attribute(index, "align", alignment.into());
            } else if ty.llvm.is_pointer() && self.is_restrict(id) {
                kernel.add_parameter_attribute(index, "noalias", 0);
            }
            arguments.push(if is_aggregate(ty.llvm) { builder.load(ty.llvm, parameter, 1) } else { parameter });
        }
        builder.call(function, &arguments);
        builder.ret(None);
        self.describe_arguments(kernel, parameters);
        self.limit_sizes(kernel, parameters)?;
        kernel.set_text_attribute(WITHOUT_SOURCE, "true");
        let mut modes = self.preamble.modes.get(&id).into_iter().flatten();
        modes.try_for_each(|&(mode, operands)| self.apply_mode(kernel, mode, operands))
    }

    pub(super) fn add_kernel(&self, name: &str, parameters: &[Type]) -> Function {
        let kernel = super::call::add_function(self.module, name, self.context.void().function(parameters));
        kernel.set_convention(KERNEL_CONVENTION);
        kernel
    }

    fn limit_sizes(&self, kernel: Function, parameters: &[(Id, TypeInfo)]) -> Result<()> {
        let mut limits = Vec::new();
        for (index, &(id, _)) in (0..).zip(parameters) {
            if let Some(bytes) = self.decoration_number(id, Decoration::MaxByteOffset, Decoration::MaxByteOffsetId)? {
                limits.extend([index, bytes as i64].map(|number| self.context.i64(number)));
            }
        }
        kernel.attach(SIZE_LIMITS, &limits);
        Ok(())
    }

    fn is_restrict(&self, parameter: Id) -> bool {
        self.preamble.has_attribute(parameter, Attribute::NoAlias) || self.preamble.has(parameter, Decoration::Restrict)
    }

    fn describe_arguments(&self, kernel: Function, parameters: &[(Id, TypeInfo)]) {
        let attach = |kind: &str, describe: &dyn Fn(usize, Id, TypeInfo) -> String| {
            let texts =
                parameters.iter().enumerate().map(|(index, &(id, ty))| self.context.text(&describe(index, id, ty)));
            kernel.attach(&format!("kernel_arg_{kind}"), &texts.collect::<Vec<_>>());
        };
        let kept = |kind: &str| -> Vec<&str> {
            let list = self.preamble.argument_lists.get(&format!("kernel_arg_{kind}.{}", kernel.name()));
            list.into_iter().flat_map(|list| list.split_terminator(',')).collect()
        };
        let (types, qualifiers) = (kept("type"), kept("type_qual"));
        attach("name", &|_, id, _| self.preamble.names.get(&id).cloned().unwrap_or_default());
        attach("base_type", &|_, id, ty| self.spell_type(id, ty));
        attach("type", &|index, id, ty| types.get(index).map_or_else(|| self.spell_type(id, ty), |&kept| kept.into()));
        attach("type_qual", &|index, id, ty| self.qualifiers(id, ty, qualifiers.get(index).copied()));
        attach("access_qual", &|_, _, ty| access(ty).into());
    }

    /// SPIR-V has no signedness, so every integer is spelt as signed.
    fn spell_type(&self, parameter: Id, ty: TypeInfo) -> String {
        let plain = |ty: TypeInfo| {
            type_name(ty.llvm, true).unwrap_or(if ty.llvm.is_struct() { "struct" } else { "void" }.into())
        };
        match (ty.shape, self.pointee(ty)) {
            (Shape::Image(image), _) => format!("{}_t", image.stem()),
            (Shape::Sampler, _) => "sampler_t".into(),
            (Shape::Queue, _) => "queue_t".into(),
            (_, Ok(pointee)) if self.preamble.has_attribute(parameter, Attribute::ByVal) => plain(pointee),
            (_, Ok(pointee)) => format!("{}*", plain(pointee)),
            _ => plain(ty),
        }
    }

    fn qualifiers(&self, parameter: Id, ty: TypeInfo, kept: Option<&str>) -> String {
        let is_constant = matches!(ty.shape, Shape::Pointer(_)) && ty.llvm.address_space() == space::CONSTANT;
        let words = [
            (matches!(ty.shape, Shape::Pipe(_)), "pipe"),
            (is_constant || self.preamble.has_attribute(parameter, Attribute::NoWrite), "const"),
            (self.is_restrict(parameter), "restrict"),
            (self.preamble.has(parameter, Decoration::Volatile), "volatile"),
        ];
        let derived = words.iter().filter(|(applies, word)| *applies && (kept.is_none() || *word == "pipe"));
        let kept = kept.into_iter().flat_map(str::split_whitespace).filter(|&word| word != "pipe");
        derived.map(|entry| entry.1).chain(kept).collect::<Vec<_>>().join(" ")
    }

    fn apply_mode(&self, kernel: Function, mode: ExecutionMode, operands: &[u32]) -> Result<()> {
        let literals = || operands.iter().map(|&number| self.context.i32(number.into())).collect::<Vec<_>>();
        let constants = || operands.iter().map(|&id| self.constant_with_id(id)).collect::<Result<Vec<_>>>();
        match mode {
            ExecutionMode::LocalSize => kernel.attach("reqd_work_group_size", &literals()),
            ExecutionMode::LocalSizeId => kernel.attach("reqd_work_group_size", &constants()?),
            ExecutionMode::LocalSizeHint => kernel.attach("work_group_size_hint", &literals()),
            ExecutionMode::LocalSizeHintId => kernel.attach("work_group_size_hint", &constants()?),
            ExecutionMode::SubgroupSize => kernel.attach("intel_reqd_sub_group_size", &literals()),
            ExecutionMode::SubgroupsPerWorkgroup => kernel.attach(SUB_GROUP_COUNT, &literals()),
            ExecutionMode::SubgroupsPerWorkgroupId => kernel.attach(SUB_GROUP_COUNT, &constants()?),
            ExecutionMode::VecTypeHint => {
                if let Some(ty) = operands.first().and_then(|&hint| self.hinted_type(hint)) {
                    kernel.attach("vec_type_hint", &[ty.poison(), self.context.i32(ty.scalar().is_int().into())]);
                }
            }
            ExecutionMode::Initializer | ExecutionMode::Finalizer => {
                return Err(Error::new("program initialisers and finalisers are not supported"));
            }
            _ => {}
        }
        Ok(())
    }

    fn constant_with_id(&self, id: Id) -> Result<Value> {
        let (value, _) = self.look_up(id)?;
        ensure(value.as_uint().is_some(), "an execution mode needs an integer constant")?;
        Ok(value)
    }

    /// The low half of the hint numbers the scalar type, and the high half counts the components.
    fn hinted_type(&self, hint: u32) -> Option<Type> {
        let context = self.context;
        let [char, short, int, long] = [8, 16, 32, 64].map(|bits| context.int(bits));
        let scalars = [char, short, int, long, context.half(), context.float(), context.double()];
        let scalar = *scalars.get(hint as usize & 0xffff)?;
        Some(if hint >> 16 > 1 { scalar.vector(hint >> 16) } else { scalar })
    }
}

fn access(ty: TypeInfo) -> &'static str {
    let access = match ty.shape {
        Shape::Image(image) => image.access,
        Shape::Pipe(access) => access,
        _ => return "none",
    };
    match access {
        AccessQualifier::ReadOnly => "read_only",
        AccessQualifier::WriteOnly => "write_only",
        AccessQualifier::ReadWrite => "read_write",
    }
}
