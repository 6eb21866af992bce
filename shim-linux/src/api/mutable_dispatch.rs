//! Recording launches, and changing them afterwards: `cl_khr_command_buffer_mutable_dispatch`.

use std::sync::Arc;

use super::{
    Argument,
    command_buffer::{keeps_group_counts, recording_into},
    kernel::{set_argument, set_execution_info, set_svm_pointer},
    launch::{kernel_for, range, sizes},
    prelude::*,
};
use crate::{
    os::Lock,
    runtime::{Action, CommandBuffer, Kernel, KernelLaunch, LaunchSettings, MutableCommand, Queue},
};

pub const UPDATABLE: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// The arguments of a `clSetKernel*` call: `cl_mutable_dispatch_arg_khr` or `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Setting {
    index_or_name: cl_uint,
    size: usize,
    value: In<c_void>,
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Configuration {
    command: Handle<MutableCommand>,
    argument_count: cl_uint,
    svm_argument_count: cl_uint,
    execution_info_count: cl_uint,
    dimensions: cl_uint,
    arguments: In<Setting>,
    svm_arguments: In<Setting>,
    execution_infos: In<Setting>,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
}

// SAFETY: it has the C structure's fields, each as the view that stands for it.
unsafe impl Argument for Configuration {
    type Raw = cl_mutable_dispatch_config_khr;
}

impl Configuration {
    fn fields(&self) -> cl_mutable_dispatch_fields_khr {
        let changes = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (self.argument_count > 0 || self.svm_argument_count > 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (self.execution_info_count > 0, CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        changes.into_iter().filter(|change| change.0).map(|change| change.1).sum()
    }

    fn apply_to(&self, LaunchSettings { kernel, range }: &mut LaunchSettings) -> Result<()> {
        ensure([0, range.dimensions].contains(&self.dimensions), CL_INVALID_OPERATION, "work_dim cannot change")?;
        for argument in self.arguments.list(self.argument_count, CL_INVALID_VALUE)? {
            set_argument(kernel, argument.index_or_name, argument.size, argument.value)?;
        }
        for argument in self.svm_arguments.list(self.svm_argument_count, CL_INVALID_VALUE)? {
            set_svm_pointer(kernel, argument.index_or_name, argument.value)?;
        }
        for info in self.execution_infos.list(self.execution_info_count, CL_INVALID_VALUE)? {
            set_execution_info(kernel, info.index_or_name, info.size, info.value)?;
        }
        range.offset = sizes(range.dimensions, self.offset, 0).unwrap_or(range.offset);
        range.global = sizes(range.dimensions, self.global, 1).unwrap_or(range.global);
        range.local = sizes(range.dimensions, self.local, 1).or(range.local);
        Ok(())
    }
}

/// What the properties of a recorded launch ask for.
struct Properties {
    updatable: cl_mutable_dispatch_fields_khr,
    keeps_group_counts: bool,
    list: Vec<cl_command_properties_khr>,
}

impl Properties {
    /// Reads no further than the first fault, as a list that has one may have no end either.
    fn read(list: In<cl_command_properties_khr>) -> Result<Self> {
        let (mut updatable, mut keeps, mut index) = (None, None, 0);
        loop {
            let value = || list.at(index + 1).unwrap_or_default();
            match list.at(index).unwrap_or_default() {
                0 => break,
                CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR if updatable.is_none() && value() & !UPDATABLE == 0 => {
                    updatable = Some(value());
                }
                CL_MUTABLE_DISPATCH_ASSERTS_KHR if keeps.is_none() => keeps = Some(keeps_group_counts(value())?),
                _ => return fail(CL_INVALID_VALUE, "a property is unknown or repeated, or has unknown bits"),
            }
            index += 2;
        }
        let (updatable, keeps_group_counts) = (updatable.unwrap_or(UPDATABLE), keeps.unwrap_or_default());
        Ok(Self { updatable, keeps_group_counts, list: list.terminated(2) })
    }
}

#[apply(entry_point)]
fn clCommandNDRangeKernelKHR(
    commands: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: In<cl_command_properties_khr>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    waits: In<cl_sync_point_khr>,
    sync_point: Out<cl_sync_point_khr>,
    mutable_handle: Out<cl_mutable_command_khr>,
) -> Result<()> {
    let (commands, properties) = (recording_into(commands, queue)?, Properties::read(properties)?);
    let (kernel, range) = (kernel_for(&commands.queue, kernel)?, range(dimensions, [offset, global, local])?);
    let keeps_group_counts = commands.settings.keeps_group_counts || properties.keeps_group_counts;
    ensure(!keeps_group_counts || !local.is_null(), CL_INVALID_VALUE, "the assertion needs a local size")?;
    let (device, waits) = (&commands.queue.device, waits.list(count, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)?);
    if mutable_handle.is_null() {
        let launch = KernelLaunch::new(kernel.invocation(device)?, &commands.queue, &range)?;
        sync_point.write(commands.record(Action::Kernel(launch), waits)?);
        return Ok(());
    }

    let Properties { updatable, list, .. } = properties;
    let settings = LaunchSettings { kernel: kernel.duplicate(), range };
    // Arguments may be missing only if an update can supply them.
    if !commands.settings.is_mutable || updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR == 0 {
        settings.kernel.invocation(device)?;
    }
    let (point, command) =
        commands.record_mutable(settings.action(&commands.queue)?, waits, |place| MutableCommand {
            commands: Arc::downgrade(&commands),
            place,
            kernel,
            updatable,
            properties: list,
            settings: Lock::new(settings),
        })?;
    sync_point.write(point);
    mutable_handle.write(command.handle());
    Ok(())
}

#[apply(entry_point)]
fn clUpdateMutableCommandsKHR(
    commands: Handle<CommandBuffer>,
    count: cl_uint,
    types: In<cl_command_buffer_update_type_khr>,
    configurations: In<In<Configuration>>,
) -> Result<()> {
    commands.get()?.update(|update| {
        let types = types.list(count, CL_INVALID_VALUE)?;
        for (&kind, configuration) in types.iter().zip(configurations.list(count, CL_INVALID_VALUE)?) {
            ensure(kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR, CL_INVALID_VALUE, "unknown config type")?;
            let configuration = configuration.read().or_fail(CL_INVALID_VALUE, "a config is null")?;
            let command = configuration.command.get()?;
            let settings = update.settings_of(&command)?;
            let is_allowed = configuration.fields() & !command.updatable == 0;
            ensure(is_allowed, CL_INVALID_OPERATION, "the command was not recorded with that field updatable")?;
            configuration.apply_to(settings)?;
        }
        Ok(())
    })
}

#[apply(entry_point)]
fn clGetMutableCommandInfoKHR(command: Handle<MutableCommand>, name: cl_mutable_command_info_khr) -> Result<Answer> {
    let command = command.get()?;
    let commands = command.commands.upgrade().or_fail(CL_INVALID_MUTABLE_COMMAND_KHR, "its command buffer is gone")?;
    let range = command.settings.lock().range;
    let used = |sizes: [usize; 3]| answer(&sizes[..range.dimensions as usize]);
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => answer(&commands.queue),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => answer(&commands),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => answer(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => answer(&command.properties),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => answer(&command.kernel),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => answer(range.dimensions),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => used(range.offset),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => used(range.global),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => used(range.local.unwrap_or_default()),
        _ => unknown_query(name),
    }
}
