//! Kernels and their arguments.

use std::{collections::BTreeMap, sync::Arc};

use cruller_core::program::{
    AddressSpace, Argument, ArgumentBlock, ArgumentKind, KernelSignature, Origin, Refusal, Value,
};
use opencl_sys::*;

use super::{
    Context, Device, Invocation, Memory, Object, Program, Queue, Reach, Shared, Unowned, invocation::Placed,
    program::Built,
};
use crate::{
    device::LoadedKernel,
    error::{OrFail, Result, ensure, fail},
    os::Lock,
};

/// The value of one argument. It does not keep an object alive.
#[derive(Clone)]
pub enum ArgumentValue {
    Bytes(Vec<u8>),
    /// A buffer, an image or a pipe.
    Memory(Unowned<Memory>),
    /// A pointer into shared memory, or null.
    Address(u64),
    /// The size of a `local` argument.
    Local(u64),
    Sampler(u32),
    Queue(Unowned<Queue>),
}

/// What `clSetKernelExecInfo` says of the shared memory that a kernel uses beside its arguments.
#[derive(Clone)]
pub enum ExecutionHint {
    Pointers(Vec<usize>),
    MayUseAny(bool),
}

/// Keeps a program from being rebuilt while a kernel of it exists.
struct Attachment(Shared<Program>);

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.model.detach_kernel();
    }
}

#[derive(Clone)]
struct Arguments {
    values: Vec<Option<ArgumentValue>>,
    hints: BTreeMap<cl_kernel_exec_info, ExecutionHint>,
    /// The last snapshot and the number of its device, until an argument changes.
    snapshot: Option<(usize, Arc<Invocation>)>,
}

impl Arguments {
    fn reach(&self) -> Reach {
        let mut reach = Reach::default();
        for value in self.values.iter().flatten() {
            if let &ArgumentValue::Address(address @ 1..) = value {
                reach.addresses.push(address as usize);
            }
        }
        for hint in self.hints.values() {
            match hint {
                ExecutionHint::Pointers(addresses) => {
                    reach.addresses.extend(addresses);
                    reach.is_listed = true;
                }
                ExecutionHint::MayUseAny(may) => reach.is_unlimited |= may,
            }
        }
        reach
    }
}

pub struct Kernel {
    attachment: Arc<Attachment>,
    /// By the program's device numbers; none where that device has no executable.
    placed: Vec<Option<Placed>>,
    /// The first of `placed`, whose arguments all the others share.
    first: Placed,
    arguments: Lock<Arguments>,
}

/// A program's executables, held still while kernels are made from them.
struct Executables {
    attachment: Arc<Attachment>,
    builds: Vec<Option<Built>>,
}

impl Executables {
    fn of(program: Shared<Program>) -> Result<Self> {
        let builds = program.model.attach_kernel()?;
        Ok(Self { attachment: Arc::new(Attachment(program)), builds })
    }

    fn kernel(&self, name: &str) -> Result<Shared<Kernel>> {
        let place = |built: &Built| {
            let placed = Placed { index: built.build.executable()?.find(name)?, program: built.loaded.clone()? };
            Some(placed).filter(|placed| !placed.kernel().signature.is_block)
        };
        let placed: Vec<_> = self.builds.iter().map(|built| place(built.as_ref()?)).collect();
        let Some(first) = placed.iter().flatten().next().cloned() else {
            return fail(CL_INVALID_KERNEL_NAME, format!("the program has no kernel called `{name}`"));
        };
        let arguments_of = |placed: &Placed| -> Vec<_> {
            placed.kernel().signature.arguments.iter().map(|argument| (argument.kind, argument.size)).collect()
        };
        let built_devices = self.builds.iter().flatten().count();
        let agreeing = placed.iter().flatten().filter(|other| arguments_of(other) == arguments_of(&first)).count();
        // Built-in kernels differ among devices by design.
        let is_built_in = matches!(self.attachment.0.model.origin(), Origin::BuiltIn);
        let is_alike = agreeing == built_devices || is_built_in;
        ensure(is_alike, CL_INVALID_KERNEL_DEFINITION, "the kernel differs among devices")?;

        let values = vec![None; first.kernel().signature.arguments.len()];
        let arguments = Arguments { values, hints: BTreeMap::new(), snapshot: None };
        Ok(Object::new(Kernel { attachment: self.attachment.clone(), placed, first, arguments: Lock::new(arguments) }))
    }
}

impl Kernel {
    pub fn create(program: Shared<Program>, name: &str) -> Result<Shared<Self>> {
        Executables::of(program)?.kernel(name)
    }

    /// Every kernel that is the same on all devices.
    pub fn create_all(program: Shared<Program>) -> Result<Vec<Shared<Self>>> {
        let executables = Executables::of(program)?;
        let first = executables.builds.iter().flatten().find_map(|built| built.build.executable());
        let signatures = first.ok_or(Refusal::NoExecutable)?.signatures();
        Ok(signatures.iter().filter_map(|signature| executables.kernel(&signature.name).ok()).collect())
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Shared<Self> {
        let (attachment, arguments) = (self.attachment.clone(), Lock::new(self.arguments.lock().clone()));
        Object::new(Self { attachment, placed: self.placed.clone(), first: self.first.clone(), arguments })
    }

    pub fn program(&self) -> &Shared<Program> {
        &self.attachment.0
    }

    pub fn context(&self) -> &Shared<Context> {
        &self.program().context
    }

    pub fn signature(&self) -> &KernelSignature {
        &self.first.kernel().signature
    }

    pub fn argument(&self, index: cl_uint) -> Result<&Argument> {
        self.signature().arguments.get(index as usize).or_fail(CL_INVALID_ARG_INDEX, "the kernel has fewer arguments")
    }

    fn placed_on(&self, device: &Shared<Device>) -> Option<(usize, &Placed)> {
        self.program().serving(device).find_map(|number| Some((number, self.placed[number].as_ref()?)))
    }

    /// The kernel as `device` has it, if the program was built for that.
    pub fn on(&self, device: &Shared<Device>) -> Option<&LoadedKernel> {
        self.placed_on(device).map(|(_, placed)| placed.kernel())
    }

    /// The devices that the kernel was built for.
    pub fn devices(&self) -> impl Iterator<Item = &Shared<Device>> {
        self.program().devices.iter().zip(&self.placed).filter(|(_, placed)| placed.is_some()).map(|(device, _)| device)
    }

    /// Sets an [argument](Self::argument) to a value of its kind.
    pub fn set(&self, index: cl_uint, value: ArgumentValue) {
        let mut arguments = self.arguments.lock();
        arguments.values[index as usize] = Some(value);
        arguments.snapshot = None;
    }

    pub fn set_hint(&self, name: cl_kernel_exec_info, hint: ExecutionHint) {
        let mut arguments = self.arguments.lock();
        arguments.hints.insert(name, hint);
        arguments.snapshot = None;
    }

    /// The local memory that a launch would take now. A `local` argument that is not set counts as empty.
    pub fn local_memory_size(&self, kernel: &LoadedKernel) -> u64 {
        let arguments = self.arguments.lock();
        let all = kernel.signature.arguments.iter().zip(&arguments.values);
        let locals = all.filter(|pair| pair.0.kind == ArgumentKind::Pointer(AddressSpace::Local));
        kernel.code.local_memory_size(locals.map(|(_, value)| match value {
            Some(ArgumentValue::Local(size)) => *size,
            _ => 0,
        }))
    }

    /// The kernel and its present arguments, for a launch on `device`.
    pub fn invocation(&self, device: &Shared<Device>) -> Result<Arc<Invocation>> {
        let (number, placed) = self
            .placed_on(device)
            .or_fail(CL_INVALID_PROGRAM_EXECUTABLE, "the program was not built for the device")?;
        let mut arguments = self.arguments.lock();
        match &arguments.snapshot {
            Some((device, snapshot)) if *device == number => Ok(snapshot.clone()),
            _ => {
                let snapshot = Arc::new(snapshot(placed, &arguments.values, arguments.reach())?);
                arguments.snapshot = Some((number, snapshot.clone()));
                Ok(snapshot)
            }
        }
    }
}

fn snapshot(placed: &Placed, values: &[Option<ArgumentValue>], reach: Reach) -> Result<Invocation> {
    let kernel = placed.kernel();
    if let Some(index) = values.iter().position(Option::is_none) {
        return fail(CL_INVALID_KERNEL_ARGS, format!("argument {index} of `{}` is not set", kernel.signature.name));
    }
    let (mut memory, mut queues, mut local_sizes) = (Vec::new(), Vec::new(), Vec::new());
    let values = values.iter().flatten().enumerate().map(|(index, value)| match value {
        ArgumentValue::Bytes(bytes) => Value::Bytes(bytes),
        ArgumentValue::Address(address) => Value::Address(*address),
        ArgumentValue::Local(size) => {
            local_sizes.extend(kernel.checker.as_ref().map(|_| *size));
            Value::Local(*size)
        }
        ArgumentValue::Sampler(bits) => Value::Sampler(*bits),
        ArgumentValue::Memory(object) => {
            memory.push((index, object.clone()));
            Value::Address(0)
        }
        ArgumentValue::Queue(queue) => {
            queues.push(queue.clone());
            Value::Address(queue.as_ptr().expose_provenance() as u64)
        }
    });
    let block = ArgumentBlock::pack(&kernel.signature, &kernel.code, values)?;
    Ok(Invocation {
        placed: placed.clone(),
        arguments: block.bytes().to_vec(),
        local_memory: block.local_memory_size(),
        local_sizes,
        memory,
        queues,
        reach,
    })
}
