//! Which private variables can have their elements interleaved with those of other work-items.

use crate::analysis::LowZeros;
use crate::ir::{Opcode, Value};
use rustc_hash::FxHashSet;

/// Variables whose addresses may meet, in any function, and everything that is done with those addresses.
pub struct Family {
    /// The first is a variable.
    pub pointers: Vec<Value>,
    /// The loads, stores, calls and comparisons.
    pub users: Vec<Value>,
    /// The size of the largest number that is loaded or stored: the unit of interleaving.
    pub granule: u64,
}

impl Family {
    /// `None` if an address goes where it cannot be followed, or if `variable` has been `seen` with another.
    pub fn of(variable: Value, seen: &mut FxHashSet<Value>) -> Option<Family> {
        let mut family = Family {
            pointers: Vec::from_iter(seen.insert(variable).then_some(variable)),
            users: Vec::new(),
            granule: 1,
        };
        let (mut next, mut is_closed, mut users) = (0, !family.pointers.is_empty(), FxHashSet::default());
        while let Some(&pointer) = family.pointers.get(next) {
            next += 1;
            let mut related = sources(pointer).unwrap_or_else(|| {
                is_closed = false;
                Vec::new()
            });
            // The users of a constant such as null lie all over the module, and have nothing to do with it.
            for user in pointer.users().filter(|_| !pointer.is_constant()) {
                match follow(user, pointer) {
                    Some(onward) if onward == [user] => related.push(user),
                    Some(onward) => {
                        related.extend(onward);
                        family.users.extend(users.insert(user).then_some(user));
                    }
                    None => is_closed = false,
                }
            }
            is_closed &= !related.iter().any(|pointer| pointer.is_constant());
            family
                .pointers
                .extend(related.into_iter().filter(|&pointer| !pointer.is_constant() && seen.insert(pointer)));
        }
        let accesses = family.users.iter().filter(|user| user.address().is_some());
        family.granule = accesses.map(|access| u64::from(access.data_type().scalar_bits() / 8)).fold(1, u64::max);
        (is_closed && family.is_aligned()).then_some(family)
    }

    pub fn variables(&self) -> impl Iterator<Item = Value> {
        self.pointers.iter().copied().filter(|pointer| pointer.is(Opcode::LLVMAlloca))
    }

    /// Whether no access can straddle two granules. Programs cast pointers, so the alignment that they claim is no proof.
    fn is_aligned(&self) -> bool {
        let members: FxHashSet<Value> = self.pointers.iter().copied().collect();
        let module = self.pointers[0].block().function().module();
        let given =
            |value: Value| value.parameter_of().filter(|_| members.contains(&value)).map(|_| self.granule.ilog2());
        let zeros = LowZeros::new(module, self.pointers.iter().copied(), given);
        self.users.iter().all(|&user| match user.address() {
            Some(address) => zeros.of(address) >= (user.data_type().scalar_bits() / 8).ilog2(),
            None if user.is(Opcode::LLVMCall) => {
                user.arguments().all(|passed| !members.contains(&passed) || zeros.of(passed) >= self.granule.ilog2())
            }
            None => true,
        })
    }
}

fn is_derived(pointer: Value) -> bool {
    use Opcode::*;
    pointer.ty().is_pointer()
        && matches!(pointer.opcode(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMAddrSpaceCast))
}

fn pointer_operands(user: Value) -> Vec<Value> {
    user.operands().filter(|operand| operand.ty().is_pointer()).collect()
}

/// The pointers that `pointer` is made from, if they can be told.
fn sources(pointer: Value) -> Option<Vec<Value>> {
    if let Some(function) = pointer.parameter_of() {
        let index =
            function.parameters().position(|parameter| parameter == pointer).filter(|_| !function.is_kernel())?;
        return Some(function.calls().into_iter().map(|call| call.operand(index as u32)).collect());
    }
    (is_derived(pointer) || pointer.is(Opcode::LLVMAlloca)).then(|| pointer_operands(pointer))
}

/// The pointers that `user` ties to `pointer`, if it does nothing that interleaving would break.
fn follow(user: Value, pointer: Value) -> Option<Vec<Value>> {
    match user.opcode()? {
        _ if is_derived(user) => Some(vec![user]),
        Opcode::LLVMStore if user.operand(0) == pointer => None,
        Opcode::LLVMLoad | Opcode::LLVMStore => {
            matches!(user.data_type().scalar_bits(), 8 | 16 | 32 | 64).then(Vec::new)
        }
        Opcode::LLVMICmp => Some(pointer_operands(user)),
        Opcode::LLVMCall => {
            let passed = user.arguments().zip(user.defined_callee()?.parameters());
            Some(passed.filter(|&(argument, _)| argument == pointer).map(|(_, parameter)| parameter).collect())
        }
        _ => None,
    }
}
