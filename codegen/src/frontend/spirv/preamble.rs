//! What a module says before its types: capabilities, entry points, names and decorations.

use cruller_core::compiler::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, LinkageType, Op,
};

use super::stream::{Id, Instruction, Operands};
use crate::{Error, Result};

/// The capabilities that some devices lack, with the feature that each needs.
const OPTIONAL: [(Capability, &str); 6] = [
    (Capability::Float64, "__opencl_c_fp64"),
    (Capability::ShaderClockKHR, "__opencl_c_kernel_clock_scope_sub_group"),
    (Capability::Pipes, "__opencl_c_pipes"),
    (Capability::DeviceEnqueue, "__opencl_c_device_enqueue"),
    (Capability::ImageBasic, "__opencl_c_images"),
    (Capability::ImageReadWrite, "__opencl_c_read_write_images"),
];

/// A set of extended instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    OpenCl,
    /// Debug information, or anything else that has no effect.
    Ignored,
}

#[derive(Default)]
pub struct Preamble<'a> {
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    /// Each kernel's name and function.
    pub entry_points: Vec<(String, Id)>,
    pub kernel_names: FxHashSet<String>,
    pub modes: FxHashMap<Id, Vec<(ExecutionMode, &'a [u32])>>,
    pub names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The lists that Khronos's translator keeps in strings such as `kernel_arg_type.saxpy.float*,float,`, by what
    /// precedes the last dot.
    pub argument_lists: FxHashMap<String, String>,
    decorations: FxHashMap<Id, Vec<(u32, &'a [u32])>>,
    groups: FxHashMap<Id, Vec<Id>>,
    pub has_memory_model: bool,
}

impl<'a> Preamble<'a> {
    /// Takes in one instruction. `false` if it belongs to another part of the module.
    pub fn read(&mut self, instruction: Instruction<'a>, target: &Target) -> Result<bool> {
        let operands = Operands::new(instruction.operands);
        match instruction.op {
            Op::Capability => match operands.word()? {
                // SubgroupDispatch brings this with it, also on devices with no queues. So it is checked where it is used.
                word if word == Capability::DeviceEnqueue as u32 => {}
                word => check_capability(word, target)?,
            },
            Op::TypeQueue
            | Op::TypeDeviceEvent
            | Op::GetKernelWorkGroupSize
            | Op::GetKernelPreferredWorkGroupSizeMultiple
            | Op::GetKernelNDrangeSubGroupCount
            | Op::GetKernelNDrangeMaxSubGroupSize
            | Op::GetKernelMaxNumSubgroups
            | Op::GetKernelLocalSizeForSubgroupCount => {
                return check_capability(Capability::DeviceEnqueue as u32, target).map(|()| false);
            }
            Op::ExtInstImport => {
                _ = self.instruction_sets.insert(operands.word()?, instruction_set(&operands.string()?)?)
            }
            Op::MemoryModel => match operands.choice(AddressingModel::from_u32)? {
                AddressingModel::Physical64 => self.has_memory_model = true,
                model => {
                    return Err(format!("the addressing model is {model:?}, and the device's is Physical64").into());
                }
            },
            Op::EntryPoint => {
                if operands.choice(ExecutionModel::from_u32)? != ExecutionModel::Kernel {
                    return Err(Error::new("the entry point is a shader, not a kernel"));
                }
                let (function, name) = (operands.word()?, operands.string()?);
                if !self.kernel_names.insert(name.clone()) {
                    return Err(format!("there are two kernels called '{name}'").into());
                }
                self.entry_points.push((name, function));
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                let modes = self.modes.entry(operands.word()?).or_default();
                modes.push((operands.choice(ExecutionMode::from_u32)?, operands.rest()));
            }
            Op::Name => _ = self.names.insert(operands.word()?, operands.string()?),
            Op::String => {
                let (id, text) = (operands.word()?, operands.string()?);
                let list = text.rsplit_once('.').filter(|_| text.starts_with("kernel_arg_"));
                self.argument_lists.extend(list.map(|(key, list)| (key.to_owned(), list.to_owned())));
                self.strings.insert(id, text);
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.decorations.entry(operands.word()?).or_default().push((operands.word()?, operands.rest()));
            }
            Op::GroupDecorate => {
                let group = operands.word()?;
                operands.rest().iter().for_each(|&target| self.groups.entry(target).or_default().push(group));
            }
            Op::Nop
            | Op::Extension
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::MemberName
            | Op::MemberDecorate
            | Op::MemberDecorateString
            | Op::GroupMemberDecorate
            | Op::AliasDomainDeclINTEL
            | Op::AliasScopeDeclINTEL
            | Op::AliasScopeListDeclINTEL
            | Op::DecorationGroup => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The operands of each `decoration` that `id` has, itself or through a group.
    fn all(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let holders = [id].into_iter().chain(self.groups.get(&id).into_iter().flatten().copied());
        let decorations = holders.filter_map(|holder| self.decorations.get(&holder)).flatten();
        decorations.filter(move |entry| entry.0 == decoration as u32).map(|entry| entry.1)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all(id, decoration).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn literal(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.all(id, decoration).next()?.first().copied()
    }

    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(parameter, Decoration::FuncParamAttr).any(|operands| operands == [attribute as u32])
    }

    /// The name by which other modules know `id`.
    pub fn linkage(&self, id: Id) -> Result<Option<(String, LinkageType)>> {
        let read = |operands: Operands| Ok((operands.string()?, operands.choice(LinkageType::from_u32)?));
        self.all(id, Decoration::LinkageAttributes).next().map(Operands::new).map(read).transpose()
    }
}

pub fn check_alignment(bytes: u32) -> Result<u32> {
    if bytes.is_power_of_two() { Ok(bytes) } else { Err(format!("the alignment {bytes} is no power of two").into()) }
}

fn check_capability(word: u32, target: &Target) -> Result<()> {
    match OPTIONAL.iter().find(|entry| entry.0 as u32 == word) {
        Some((capability, feature)) if !target.features.iter().any(|offered| offered == feature) => {
            Err(format!("the device lacks the capability {capability:?}").into())
        }
        _ => Ok(()),
    }
}

fn instruction_set(name: &str) -> Result<InstructionSet> {
    match name {
        "OpenCL.std" => Ok(InstructionSet::OpenCl),
        "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Ok(InstructionSet::Ignored),
        _ if name.starts_with("NonSemantic.") => Ok(InstructionSet::Ignored),
        _ => Err(format!("the instruction set '{name}' is not supported").into()),
    }
}
