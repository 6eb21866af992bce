//! Finds a function's accesses to memory, and puts each behind its check.

use super::elements;
use super::hooks::Host;
use super::objects::{Fields, Objects};
use super::prepare::is_part_of_copy;
use crate::ir::{AtomicOp, Builder, Function, Module, Opcode, Ordering, Value};
use crate::passes::{Place, variable_size};
use cruller_core::check::{Elements, Object, Site};

/// An instruction that reads or writes memory.
pub struct Access {
    instruction: Value,
    /// Each operand that is an address, with the traits of its [`Site`].
    addresses: Vec<(u32, u32)>,
}

/// An access, with the operand, the traits and the object of each address that must be checked.
pub struct Check {
    instruction: Value,
    addresses: Vec<(u32, u32, Fields)>,
    elements: Elements,
}

/// What says how a function's work-items synchronise.
struct Habits {
    waits: bool,
    has_fences: bool,
    /// The places that it compares and swaps.
    swapped: Vec<Place>,
}

fn module_of(instruction: Value) -> Module {
    instruction.block().function().module()
}

/// The count of bytes at each of an access's addresses.
pub fn bytes_of(access: Value) -> Value {
    let ty = match access.opcode() {
        Some(Opcode::LLVMCall) => return access.operand(2),
        Some(Opcode::LLVMAtomicCmpXchg) => access.operand(1).ty(),
        _ => access.data_type(),
    };
    ty.context().i64(module_of(access).store_size_of(ty) as i64)
}

impl Habits {
    fn traits_of(&self, access: Value) -> u32 {
        let direction = match access.opcode() {
            Some(Opcode::LLVMLoad) => Site::READS,
            Some(Opcode::LLVMStore) => Site::WRITES,
            Some(Opcode::LLVMAtomicRMW) if access.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg => Site::WRITES,
            _ => Site::READS | Site::WRITES,
        };
        // OpenCL C 1.2 has no atomic load or store, so programs poll with `volatile` and start a swap with a plain read.
        let is_atomic = access.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
            || (access.is_volatile() && self.waits)
            || (direction == Site::READS && self.is_swapped(access));
        let is_ordered =
            !matches!(access.ordering(), Ordering::LLVMAtomicOrderingNotAtomic | Ordering::LLVMAtomicOrderingMonotonic);
        let acquires = is_atomic && access.is_used() && (is_ordered || self.waits || self.has_fences);
        let traits = [(is_atomic, Site::ATOMIC), (acquires, Site::ACQUIRES), (is_part_of_copy(access), Site::BY_GROUP)];
        traits.into_iter().filter(|pair| pair.0).fold(direction, |all, pair| all | pair.1)
    }

    fn is_swapped(&self, load: Value) -> bool {
        let is_same = |other: &Place| {
            let own = Place::of(module_of(load), load.operand(0));
            (own.base, own.offset, &own.terms) == (other.base, other.offset, &other.terms)
        };
        self.swapped.iter().any(is_same)
    }
}

impl Access {
    /// `waits` says that the function's work-items may wait for each other.
    pub fn all_in(function: Function, waits: bool) -> Vec<Access> {
        let swaps = function.instructions().filter(|swap| swap.is(Opcode::LLVMAtomicCmpXchg));
        let habits = Habits {
            waits,
            has_fences: function.instructions().any(|fence| fence.is(Opcode::LLVMFence)),
            swapped: swaps.map(|swap| Place::of(function.module(), swap.operand(0))).collect(),
        };
        let describe = |instruction: Value| {
            let addresses = match instruction.address() {
                Some(_) => vec![(instruction.is(Opcode::LLVMStore).into(), habits.traits_of(instruction))],
                None => match instruction.intrinsic()?.trim_end_matches(".inline") {
                    "llvm.memset" => vec![(0, Site::WRITES | Site::FILLS)],
                    "llvm.memcpy" | "llvm.memmove" => {
                        vec![(1, Site::READS | Site::COPIES), (0, Site::WRITES | Site::COPIES)]
                    }
                    _ => return None,
                },
            };
            Some(Access { instruction, addresses })
        };
        function.instructions().filter_map(describe).collect()
    }

    pub fn written_address(&self) -> Option<Value> {
        let (operand, _) = self.addresses.iter().find(|(_, traits)| traits & Site::WRITES != 0)?;
        Some(self.instruction.operand(*operand))
    }

    /// The variables that it copies, or strays from by a constant.
    pub fn variables_needed_in_memory(&self) -> Vec<Value> {
        let module = module_of(self.instruction);
        let needed = |&(operand, traits): &(u32, u32)| {
            let Place { base, offset, .. } = Place::of(module, self.instruction.operand(operand));
            let variable = Object { size: variable_size(module, base)?, ..Object::default() };
            let is_inside = variable.holds(offset as u64, bytes_of(self.instruction).as_uint()?);
            (!is_inside || traits & Site::COPIES != 0).then_some(base)
        };
        self.addresses.iter().filter_map(needed).collect()
    }

    /// `None` if there is nothing to check.
    pub fn with_objects(self, objects: &Objects) -> Option<Check> {
        let Access { instruction, addresses } = self;
        let with_object = |(operand, traits): (u32, u32)| {
            let is_write = traits & Site::WRITES != 0;
            Some((operand, traits, objects.to_check(instruction.operand(operand), bytes_of(instruction), is_write)?))
        };
        let addresses = Vec::from_iter(addresses.into_iter().filter_map(with_object));
        (!addresses.is_empty()).then(|| Check { instruction, addresses, elements: elements::of(instruction) })
    }
}

/// A builder that may make branches before `instruction`. It must end with a jump to that instruction's block.
pub fn open_before(instruction: Value) -> Builder {
    let (builder, head) = (Builder::before(instruction), instruction.block().split_off_head(instruction));
    head.terminator().erase();
    builder.move_to_end(head);
    builder
}

impl Check {
    /// Has the access made only if it is allowed. Otherwise a read gives zero, and a swap seems to succeed.
    pub fn guard(self, host: &Host) {
        let (access, builder) = (self.instruction, open_before(self.instruction));
        let mut is_allowed = builder.context.bool(true);
        // The host reads what a copy writes, so it hears of the write only if the read is allowed.
        for &(operand, traits, object) in &self.addresses {
            let ask = || vec![self.is_allowed(&builder, host, access.operand(operand), traits, object)];
            let refuse = || vec![builder.context.bool(false)];
            is_allowed = if is_allowed.is_constant() { ask() } else { builder.if_else(is_allowed, ask, refuse) }[0];
        }
        let is_allowed = builder.likely(is_allowed);
        if access.ty().is_void() {
            builder.when(is_allowed, || _ = builder.insert(access.duplicate()));
        } else {
            let instead = || match access.is(Opcode::LLVMAtomicCmpXchg) {
                true => vec![builder.aggregate(access.ty(), [access.operand(1), builder.context.bool(true)])],
                false => vec![access.ty().zero()],
            };
            access.replace_uses_with(
                builder.if_else(is_allowed, || vec![builder.insert(access.duplicate())], instead)[0],
            );
        }
        builder.jump(access.block());
        access.erase();
    }

    fn is_allowed(&self, builder: &Builder, host: &Host, address: Value, traits: u32, object: Fields) -> Value {
        let (long, [start, size, _, object_traits]) = (builder.context.int(64), object);
        let (address, bytes) =
            (builder.reinterpret(address, long), builder.resize(bytes_of(self.instruction), long, false));
        let offset = builder.sub(address, start);
        let strays = builder.or(builder.below(size, offset), builder.below(builder.sub(size, offset), bytes));
        let concerns = Object::WATCHED | if traits & Site::WRITES == 0 { 0 } else { Object::READ_ONLY };
        let concerns_host = builder.is_nonzero(builder.and(object_traits, long.const_int(concerns as i64)));
        let ask = || {
            let site = host.site(self.instruction, traits, self.elements);
            vec![host.access(builder, site, [address, bytes, self.data(builder, host, traits)], object)]
        };
        builder.if_else(builder.or(strays, concerns_host), ask, || vec![builder.context.bool(true)])[0]
    }

    /// The address of what a plain write is about to store, by which the host tells writes of the same value.
    fn data(&self, builder: &Builder, host: &Host, traits: u32) -> Value {
        let (access, long) = (self.instruction, builder.context.int(64));
        let value = match traits & (Site::WRITES | Site::ATOMIC | Site::COPIES | Site::FILLS) {
            Site::WRITES => access.operand(0),
            fill if fill == Site::WRITES | Site::FILLS => access.operand(1),
            copy if copy == Site::WRITES | Site::COPIES => return builder.reinterpret(access.operand(1), long),
            _ => return long.zero(),
        };
        let variable = host.variable_for(builder, value.ty());
        builder.set(variable, value);
        builder.reinterpret(variable, long)
    }
}
