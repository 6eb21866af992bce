//! What instructions have.

use super::{Block, Function, Type, Value};
pub use inkwell::llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate,
    LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
};

impl Value {
    /// The operation, if this is an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction().then(|| llvm!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_phi(self) -> bool {
        self.is(Opcode::LLVMPHI)
    }

    pub fn is_terminator(self) -> bool {
        !llvm!(LLVMIsATerminatorInst(self.0)).is_null()
    }

    pub fn is_binary(self) -> bool {
        !llvm!(LLVMIsABinaryOperator(self.0)).is_null()
    }

    pub fn is_cast(self) -> bool {
        !llvm!(LLVMIsACastInst(self.0)).is_null()
    }

    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetNextInstruction(self.0)))
    }

    pub fn previous(self) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetPreviousInstruction(self.0)))
    }

    /// Removes an instruction that has no uses.
    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Hands this instruction's uses to `replacement`, and removes it.
    pub fn replace(self, replacement: Value) {
        self.replace_uses_with(replacement);
        self.erase();
    }

    /// Takes this instruction out of its block, for [`Builder::insert`](super::Builder::insert).
    pub fn detach(self) -> Value {
        llvm!(LLVMInstructionRemoveFromParent(self.0));
        self
    }

    /// A copy that is in no block yet, for [`Builder::insert`](super::Builder::insert).
    pub fn duplicate(self) -> Value {
        Value(llvm!(LLVMInstructionClone(self.0)))
    }

    /// The function that this calls, if it is a direct call.
    pub fn callee(self) -> Option<Function> {
        self.is(Opcode::LLVMCall).then(|| Value(llvm!(LLVMGetCalledValue(self.0))).as_function()).flatten()
    }

    /// The function that this calls, if that has a body.
    pub fn defined_callee(self) -> Option<Function> {
        self.callee().filter(|callee| !callee.is_declaration())
    }

    /// The name of the intrinsic that this calls, without its type suffixes.
    pub fn intrinsic(self) -> Option<String> {
        self.callee().and_then(Function::intrinsic_name)
    }

    /// The arguments of a call.
    pub fn arguments(self) -> impl Iterator<Item = Value> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.0)) as usize)
    }

    pub fn set_call_convention(self, convention: u32) {
        llvm!(LLVMSetInstructionCallConv(self.0, convention));
    }

    /// Removes a function attribute, such as `noinline`, from a call.
    pub fn remove_call_attribute(self, name: &str) {
        llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, super::function::WHOLE_FUNCTION, attribute_kind(name)));
    }

    pub fn remove_argument_attribute(self, argument: u32, name: &str) {
        llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, argument + 1, attribute_kind(name)));
    }

    /// The alignment that a call states for a pointer argument; 1 if it states none.
    pub fn argument_alignment(self, argument: u32) -> u32 {
        let attribute = llvm!(LLVMGetCallSiteEnumAttribute(self.0, argument + 1, attribute_kind("align")));
        if attribute.is_null() { 1 } else { llvm!(LLVMGetEnumAttributeValue(attribute)) as u32 }
    }

    /// States the alignment of a call's pointer argument.
    pub fn set_argument_alignment(self, argument: u32, bytes: u32) {
        llvm!(LLVMSetInstrParamAlignment(self.0, argument + 1, bytes));
    }

    /// The value and the predecessor of each input of a phi.
    pub fn incoming(self) -> impl Iterator<Item = (Value, Block)> {
        (0..llvm!(LLVMCountIncoming(self.0))).map(move |index| {
            (Value(llvm!(LLVMGetIncomingValue(self.0, index))), Block(llvm!(LLVMGetIncomingBlock(self.0, index))))
        })
    }

    pub fn incoming_from(self, predecessor: Block) -> Option<Value> {
        self.incoming().find(|(_, block)| *block == predecessor).map(|(value, _)| value)
    }

    pub fn add_incoming(self, mut value: Value, mut predecessor: Block) {
        llvm!(LLVMAddIncoming(self.0, &mut value.0, &mut predecessor.0, 1));
    }

    /// The condition of a two-way branch, whose successor 0 is taken when it is true, or the selector of a switch.
    pub fn condition(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::LLVMBr if llvm!(LLVMIsConditional(self.0)) != 0 => Some(Value(llvm!(LLVMGetCondition(self.0)))),
            Opcode::LLVMSwitch => Some(self.operand(0)),
            _ => None,
        }
    }

    /// Points one edge of a terminator elsewhere. Phis are not updated.
    pub fn set_successor(self, index: u32, target: Block) {
        llvm!(LLVMSetSuccessor(self.0, index, target.0));
    }

    pub fn add_case(self, constant: Value, target: Block) {
        llvm!(LLVMAddCase(self.0, constant.0, target.0));
    }

    pub fn int_predicate(self) -> IntPredicate {
        llvm!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_predicate(self) -> FloatPredicate {
        llvm!(LLVMGetFCmpPredicate(self.0))
    }

    /// The type that a `getelementptr`, instruction or constant, steps over with its first index.
    pub fn gep_source_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn allocated_type(self) -> Type {
        Type(llvm!(LLVMGetAllocatedType(self.0)))
    }

    /// The indices of `extractvalue` or `insertvalue`.
    pub fn member_path(self) -> Vec<u32> {
        let (start, count) = (llvm!(LLVMGetIndices(self.0)), llvm!(LLVMGetNumIndices(self.0)));
        // SAFETY: LLVM keeps `count` indices at `start`, and there is always at least one.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.to_vec()
    }

    /// The source lane of each result lane of a `shufflevector`; negative where it is poison.
    pub fn shuffle_mask(self) -> Vec<i32> {
        (0..llvm!(LLVMGetNumMaskElements(self.0))).map(|lane| llvm!(LLVMGetMaskValue(self.0, lane))).collect()
    }

    /// The address of a load, a store or an atomic instruction.
    pub fn address(self) -> Option<Value> {
        match self.opcode()? {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(self.operand(0)),
            Opcode::LLVMStore => Some(self.operand(1)),
            _ => None,
        }
    }

    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn set_volatile(self, volatile: bool) {
        llvm!(LLVMSetVolatile(self.0, volatile.into()));
    }

    /// The ordering of a load, a store, a fence or an `atomicrmw`, or that of a `cmpxchg` that succeeds.
    pub fn ordering(self) -> Ordering {
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            llvm!(LLVMGetCmpXchgSuccessOrdering(self.0))
        } else {
            llvm!(LLVMGetOrdering(self.0))
        }
    }

    pub fn set_ordering(self, ordering: Ordering) {
        llvm!(LLVMSetOrdering(self.0, ordering));
    }

    /// Drops the order of an atomic access, and keeps it atomic.
    pub fn relax(self) {
        let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
        if self.is(Opcode::LLVMAtomicCmpXchg) {
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.0, relaxed));
            llvm!(LLVMSetCmpXchgFailureOrdering(self.0, relaxed));
        } else {
            self.set_ordering(relaxed);
        }
    }

    /// Makes a relaxed read-modify-write acquire and release.
    pub fn order_unless_ordered(self) {
        use Ordering::{LLVMAtomicOrderingAcquire, LLVMAtomicOrderingAcquireRelease, LLVMAtomicOrderingMonotonic};
        if !self.is(Opcode::LLVMAtomicCmpXchg) {
            if self.ordering() == LLVMAtomicOrderingMonotonic {
                self.set_ordering(LLVMAtomicOrderingAcquireRelease);
            }
        } else if llvm!(LLVMGetCmpXchgSuccessOrdering(self.0)) == LLVMAtomicOrderingMonotonic {
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.0, LLVMAtomicOrderingAcquireRelease));
            llvm!(LLVMSetCmpXchgFailureOrdering(self.0, LLVMAtomicOrderingAcquire));
        }
    }

    /// Limits an atomic access or a fence to the threads of one of the target's scopes.
    pub fn set_scope(self, scope: &str) {
        let id = llvm!(LLVMGetSyncScopeID(self.ty().context().0, scope.as_ptr().cast(), scope.len()));
        llvm!(LLVMSetAtomicSyncScopeID(self.0, id));
    }

    /// Whether a memory access is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        !self.is_volatile() && self.ordering() == Ordering::LLVMAtomicOrderingNotAtomic
    }

    pub fn atomic_op(self) -> AtomicOp {
        llvm!(LLVMGetAtomicRMWBinOp(self.0))
    }

    /// `nsw`, on add, sub, mul, shl or trunc.
    pub fn has_no_signed_wrap(self) -> bool {
        llvm!(LLVMGetNSW(self.0)) != 0
    }

    /// `nuw`, on add, sub, mul, shl or trunc.
    pub fn has_no_unsigned_wrap(self) -> bool {
        llvm!(LLVMGetNUW(self.0)) != 0
    }

    /// `disjoint`, on or.
    pub fn is_disjoint(self) -> bool {
        llvm!(LLVMGetIsDisjoint(self.0)) != 0
    }

    /// `nneg`, on zext or uitofp.
    pub fn is_non_negative_cast(self) -> bool {
        llvm!(LLVMGetNNeg(self.0)) != 0
    }

    /// Marks add, sub, mul or shl as `nsw` and `nuw`. A constant, which the builder may have folded it to, is left alone.
    pub fn with_no_wrap(self, signed: bool, unsigned: bool) -> Value {
        if matches!(self.opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul | Opcode::LLVMShl)) {
            llvm!(LLVMSetNSW(self.0, signed.into()));
            llvm!(LLVMSetNUW(self.0, unsigned.into()));
        }
        self
    }

    /// The `LLVMFastMath` bits; 0 for a value that cannot have any.
    pub fn fast_math_flags(self) -> u32 {
        if self.takes_fast_math_flags() { llvm!(LLVMGetFastMathFlags(self.0)) } else { 0 }
    }

    /// Adds `LLVMFastMath` bits, if this value can have any.
    pub fn with_fast_math_flags(self, flags: u32) -> Value {
        if flags != 0 && self.takes_fast_math_flags() {
            llvm!(LLVMSetFastMathFlags(self.0, flags));
        }
        self
    }

    /// Takes all `LLVMFastMath` bits away.
    pub fn clear_fast_math_flags(self) {
        if self.takes_fast_math_flags() {
            crate::glue::clear_fast_math_flags(self);
        }
    }

    fn takes_fast_math_flags(self) -> bool {
        self.is_instruction() && llvm!(LLVMCanValueUseFastMathFlags(self.0)) != 0
    }

    /// The metadata of this kind, such as `tbaa`, wrapped as a value.
    pub fn metadata(self, kind: &str) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetMetadata(self.0, self.ty().context().metadata_kind(kind))))
    }

    pub fn set_metadata(self, kind: &str, node: Option<Value>) {
        let node = node.map_or(std::ptr::null_mut(), |node| node.0);
        llvm!(LLVMSetMetadata(self.0, self.ty().context().metadata_kind(kind), node));
    }

    /// Marks a load as one from memory that never changes while the kernel runs.
    pub fn with_invariance(self) -> Value {
        let context = self.ty().context().0;
        let empty = llvm!(LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
        self.set_metadata("invariant.load", Some(Value(llvm!(LLVMMetadataAsValue(context, empty)))));
        self
    }

    /// The source line under `-g`; otherwise 0.
    pub fn line(self) -> u32 {
        llvm!(LLVMGetDebugLocLine(self.0))
    }

    /// The source file of an instruction that has a line.
    pub fn file_name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetDebugLocFilename(self.0, &mut length));
        super::borrowed_text(start, length as usize)
    }
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}
