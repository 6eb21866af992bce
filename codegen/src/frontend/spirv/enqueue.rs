//! Pipes and device-side enqueue, as the calls that clang makes for them.

use spirv::{AccessQualifier, Op};

use super::call::{Argument, call_symbol};
use super::composite::check_members;
use super::preamble::check_alignment;
use super::types::Shape;
use super::{Operation, Pointer, Reader, ensure};
use crate::ir::{Builder, Function, Linkage, Type, Value, space};
use crate::{Error, Result};

/// A block literal starts with its size, its alignment and a pointer.
const LITERAL_HEADER_SIZE: u32 = 16;

impl Reader<'_> {
    fn pipe(&self) -> Result<(Value, AccessQualifier)> {
        let (value, ty) = self.typed_value()?;
        let Shape::Pipe(access) = ty.shape else { return Err(Error::new("a pipe is needed")) };
        Ok((value, access))
    }

    /// Calls `name` with a pipe, the `middle` operands, and the packet's size and alignment.
    fn pipe_call(&self, name: &str, middle: &[fn(&Self) -> Result<Value>], result: Type) -> Result<Value> {
        let (pipe, access) = self.pipe()?;
        let mut arguments = vec![pipe];
        for read in middle.iter().chain(&[Self::count as fn(&Self) -> _; 2]) {
            arguments.push(read(self)?);
        }
        let suffix = match access {
            _ if !name.starts_with("get_") => "",
            AccessQualifier::WriteOnly => "_wo",
            _ => "_ro",
        };
        call_symbol(self, &format!("__{name}{suffix}"), &arguments, result)
    }

    fn count(&self) -> Result<Value> {
        self.integer(32)
    }

    fn reservation(&self) -> Result<Value> {
        self.opaque(Shape::ReserveId)
    }

    fn generic_address(&self) -> Result<Value> {
        self.address_in(space::GENERIC)
    }

    fn device_event(&self) -> Result<Argument> {
        Ok(Argument::Named(self.opaque(Shape::DeviceEvent)?, "ocl_clkevent"))
    }

    pub(super) fn pipe_value(&self, Operation { op, .. }: Operation) -> Result<Option<Value>> {
        let (int, reservation) = (self.context.int(32), self.context.pointer(space::PRIVATE));
        let reserved = [Self::reservation, Self::count, Self::generic_address];
        let reserve = |name: &str| self.pipe_call(name, &[Self::count], reservation);
        Ok(Some(match op {
            Op::ReadPipe => self.pipe_call("read_pipe_2", &[Self::generic_address], int)?,
            Op::WritePipe => self.pipe_call("write_pipe_2", &[Self::generic_address], int)?,
            Op::ReservedReadPipe => self.pipe_call("read_pipe_4", &reserved, int)?,
            Op::ReservedWritePipe => self.pipe_call("write_pipe_4", &reserved, int)?,
            Op::ReserveReadPipePackets => reserve("reserve_read_pipe")?,
            Op::ReserveWritePipePackets => reserve("reserve_write_pipe")?,
            Op::GroupReserveReadPipePackets => reserve(&format!("{}_reserve_read_pipe", self.execution_scope()?))?,
            Op::GroupReserveWritePipePackets => reserve(&format!("{}_reserve_write_pipe", self.execution_scope()?))?,
            Op::GetNumPipePackets => self.pipe_call("get_pipe_num_packets", &[], int)?,
            Op::GetMaxPipePackets => self.pipe_call("get_pipe_max_packets", &[], int)?,
            Op::IsValidReserveId => {
                let argument = Argument::Named(self.reservation()?, "ocl_reserveid");
                self.builtin("is_valid_reserve_id", &[argument], self.context.int(1))?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn queue_statement(&self, op: Op) -> Result<Option<Value>> {
        let commit = |name: &str| self.pipe_call(name, &[Self::reservation], self.context.void());
        Ok(Some(match op {
            Op::CommitReadPipe => commit("commit_read_pipe")?,
            Op::CommitWritePipe => commit("commit_write_pipe")?,
            Op::GroupCommitReadPipe => commit(&format!("{}_commit_read_pipe", self.execution_scope()?))?,
            Op::GroupCommitWritePipe => commit(&format!("{}_commit_write_pipe", self.execution_scope()?))?,
            Op::RetainEvent => self.procedure("retain_event", &[self.device_event()?])?,
            Op::ReleaseEvent => self.procedure("release_event", &[self.device_event()?])?,
            Op::SetUserEventStatus => {
                self.procedure("set_user_event_status", &[self.device_event()?, Argument::Signed(self.count()?)])?
            }
            Op::CaptureEventProfilingInfo => {
                let (event, what) = (self.device_event()?, Argument::Signed(self.count()?));
                let target = Pointer { value: self.address_in(space::GLOBAL)?, pointee: self.context.void() };
                self.procedure("capture_event_profiling_info", &[event, what, Argument::Pointer(target, false)])?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn enqueue_value(&self, Operation { op, result, .. }: Operation) -> Result<Option<Value>> {
        let (int, handle) = (self.context.int(32), self.context.pointer(space::PRIVATE));
        let ask = |name: &str, subject: Option<Value>| -> Result<Value> {
            let arguments: Vec<Value> = subject.into_iter().chain(self.enqueued_block()?).collect();
            call_symbol(self, &format!("__get_kernel_{name}_impl"), &arguments, int)
        };
        Ok(Some(match op {
            Op::GetDefaultQueue => self.builtin("get_default_queue", &[], handle)?,
            Op::CreateUserEvent => self.builtin("create_user_event", &[], handle)?,
            Op::IsValidEvent => self.builtin("is_valid_event", &[self.device_event()?], self.context.int(1))?,
            Op::BuildNDRange => self.build_range(result)?,
            Op::EnqueueKernel => self.enqueue_kernel()?,
            Op::EnqueueMarker => {
                let (queue, count) = (Argument::Named(self.opaque(Shape::Queue)?, "ocl_queue"), self.uint()?);
                let events = || self.generic_address().map(|list| Argument::PointerToNamed(list, "ocl_clkevent"));
                self.builtin("enqueue_marker", &[queue, count, events()?, events()?], int)?
            }
            Op::GetKernelWorkGroupSize => ask("work_group_size", None)?,
            Op::GetKernelPreferredWorkGroupSizeMultiple => ask("preferred_work_group_size_multiple", None)?,
            Op::GetKernelNDrangeSubGroupCount => ask("sub_group_count_for_ndrange", Some(self.range()?))?,
            Op::GetKernelNDrangeMaxSubGroupSize => ask("max_sub_group_size_for_ndrange", Some(self.range()?))?,
            Op::GetKernelMaxNumSubgroups => ask("max_num_sub_groups", None)?,
            Op::GetKernelLocalSizeForSubgroupCount => {
                let size = ask("local_size_for_sub_group_count", Some(self.count()?))?;
                self.same_lanes(size, result, false)?
            }
            _ => return Ok(None),
        }))
    }

    /// An `ndrange_t`: the dimensions, then the offset, the global size and the local size.
    fn build_range(&self, result: Type) -> Result<Value> {
        let long = self.context.int(64);
        let sizes = || -> Result<Vec<Value>> {
            let is_short_array =
                |ty: Type| ty.is_array() && ty.member(0) == long && (1..=3).contains(&ty.member_count());
            let value = self.value_that("one to three sizes", |ty| ty == long || is_short_array(ty))?;
            let members = (0..value.ty().member_count() as u32).map(|index| self.extract(value, index));
            Ok(if value.ty() == long { vec![value] } else { members.collect() })
        };
        let (global, local, offset) = (sizes()?, sizes()?, sizes()?);
        let dimensions = self.context.i32(global.len() as i64);
        let padded =
            |sizes: Vec<Value>| self.aggregate(long.array(3), sizes.into_iter().chain([long.zero(); 2]).take(3));
        let members = [dimensions, padded(offset), padded(global), padded(local)];
        check_members(result, &members)?;
        Ok(self.aggregate(result, members))
    }

    /// The address of an `ndrange_t` operand, which some producers pass by value and some by address.
    fn range(&self) -> Result<Value> {
        let range = self.value()?;
        if range.ty().is_pointer() {
            return Ok(self.reinterpret(range, self.context.pointer(space::PRIVATE)));
        }
        let copy = self.temporary(range.ty())?;
        self.store(range, copy, copy.alignment());
        Ok(copy)
    }

    fn enqueue_kernel(&self) -> Result<Value> {
        let mut arguments = vec![self.opaque(Shape::Queue)?, self.count()?, self.range()?, self.count()?];
        arguments.extend([self.generic_address()?, self.generic_address()?]);
        arguments.extend(self.enqueued_block()?);
        let (local_sizes, long) = (self.values()?, self.context.int(64));
        let list = self.temporary(long.array(local_sizes.len() as u64))?;
        for (index, &size) in (0..).zip(&local_sizes) {
            // Khronos's translator passes the address of each size.
            let size = if size.ty().is_pointer() { self.load(long, size, 1) } else { size };
            ensure(size.ty().is_int(), "a local size is no integer")?;
            self.store(
                self.resize(size, long, false),
                self.gep(long, list, &[self.context.i32(index)]),
                list.alignment(),
            );
        }
        arguments.extend([self.context.i32(local_sizes.len() as i64), list]);
        call_symbol(self, "__enqueue_kernel_events_varargs", &arguments, self.context.int(32))
    }

    /// Reads `Invoke`, `Param`, its size and its alignment, and gives a block's kernel and its literal.
    fn enqueued_block(&self) -> Result<[Value; 2]> {
        let (invoke, parameter) = (self.function_operand()?, self.pointer()?.value);
        let small =
            || u16::try_from(self.known_integer()?).map_err(|_| Error::new("the block's parameter is too large"));
        let (size, alignment) = (u32::from(small()?), check_alignment(small()?.into())?);
        let start = LITERAL_HEADER_SIZE.max(alignment);

        let literal = self.temporary(self.context.int(8).array((start + size).into()))?;
        literal.set_alignment(start);
        let header = [start + size, start, 0, 0].map(|word| self.context.i32(word.into()));
        self.store(self.context.int(32).array(4).const_aggregate(&header), literal, start);
        let copy =
            [self.offset_by(literal, start.into()), parameter, self.context.i64(size.into()), self.context.bool(false)];
        self.intrinsic("llvm.memcpy", &[literal.ty(), parameter.ty(), self.context.int(64)], &copy);
        let pointers = [self.block_kernel(invoke, start)?.as_value(), literal];
        Ok(pointers.map(|pointer| self.reinterpret(pointer, self.context.pointer(space::GENERIC))))
    }

    /// A kernel that calls `invoke` with the data that lies `start` bytes into the literal.
    fn block_kernel(&self, invoke: Function, start: u32) -> Result<Function> {
        let mut types: Vec<Type> = invoke.parameters().map(Value::ty).collect();
        ensure(!types.is_empty() && types.iter().all(|ty| ty.is_pointer()), "a block takes one or more pointers")?;
        let data_type = std::mem::replace(&mut types[0], self.context.pointer(space::GENERIC));
        let kernel = self.add_kernel("__block_invoke_kernel", &types);
        kernel.as_value().set_linkage(Linkage::LLVMInternalLinkage);
        let builder = Builder::at_end(kernel.append_block());
        let mut arguments: Vec<Value> = kernel.parameters().collect();
        arguments[0] = builder.reinterpret(builder.offset_by(arguments[0], start.into()), data_type);
        builder.call(invoke, &arguments);
        builder.ret(None);
        Ok(kernel)
    }
}
