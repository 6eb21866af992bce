//! Making instructions. Operations on constants fold to constants.

use super::{
    AtomicOp, Block, Context, FloatPredicate, Function, IntPredicate, Module, Opcode, Ordering, Type, UNNAMED, Value,
    array,
};
use inkwell::llvm_sys::{debuginfo, prelude::LLVMBuilderRef};

/// A place to add instructions.
pub struct Builder {
    pub(super) raw: LLVMBuilderRef,
    pub context: Context,
    pub module: Module,
}

macro_rules! binary_operations {
    ($($name:ident: $opcode:ident),*) => {$(
        pub fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(Opcode::$opcode, left, right)
        }
    )*};
}

impl Builder {
    /// A builder that has no place yet.
    pub fn new(module: Module) -> Builder {
        let context = module.context();
        Builder { raw: llvm!(LLVMCreateBuilderInContext(context.0)), context, module }
    }

    pub fn at_end(block: Block) -> Builder {
        let builder = Builder::new(block.function().module());
        builder.move_to_end(block);
        builder
    }

    /// A builder in front of `instruction`, with its source location.
    pub fn before(instruction: Value) -> Builder {
        let builder = Builder::new(instruction.block().function().module());
        builder.move_before(instruction);
        builder
    }

    pub fn move_to_end(&self, block: Block) {
        llvm!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    pub fn move_before(&self, instruction: Value) {
        llvm!(LLVMPositionBuilderBefore(self.raw, instruction.0));
        self.locate_at(instruction);
    }

    /// Gives later instructions the source location of this one.
    pub fn locate_at(&self, instruction: Value) {
        // SAFETY: the instruction is live; a null location means that there is none.
        let location = unsafe { debuginfo::LLVMInstructionGetDebugLoc(instruction.0) };
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, location));
    }

    pub fn block(&self) -> Block {
        Block(llvm!(LLVMGetInsertBlock(self.raw)))
    }

    /// A new, empty block after the current one.
    pub fn new_block(&self) -> Block {
        let block = self.block().function().append_block();
        block.move_after(self.block());
        block
    }

    /// Places a detached or duplicated instruction. It keeps its source location.
    pub fn insert(&self, instruction: Value) -> Value {
        self.locate_at(instruction);
        llvm!(LLVMInsertIntoBuilder(self.raw, instruction.0));
        instruction
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.raw, opcode, left.0, right.0, UNNAMED)))
    }

    binary_operations!(
        add: LLVMAdd, sub: LLVMSub, mul: LLVMMul, udiv: LLVMUDiv, urem: LLVMURem, and: LLVMAnd, or: LLVMOr, xor: LLVMXor,
        shl: LLVMShl, lshr: LLVMLShr, ashr: LLVMAShr, fadd: LLVMFAdd, fsub: LLVMFSub, fmul: LLVMFMul, fdiv: LLVMFDiv
    );

    pub fn not(&self, value: Value) -> Value {
        self.xor(value, value.ty().all_ones())
    }

    pub fn fneg(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.raw, value.0, UNNAMED)))
    }

    pub fn icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn fcmp(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntEQ, left, right)
    }

    pub fn is_nonzero(&self, value: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntNE, value, value.ty().zero())
    }

    /// Unsigned `left < right`.
    pub fn below(&self, left: Value, right: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntULT, left, right)
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.raw, condition.0, if_true.0, if_false.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.raw, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn bitcast(&self, value: Value, to: Type) -> Value {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    /// Truncates or extends an integer, or leaves it as it is.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(llvm!(LLVMBuildIntCast2(self.raw, value.0, to.0, signed.into(), UNNAMED)))
    }

    /// The same bits as another type of the same size: between numbers, pointers and address spaces.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        let address = |ty: Type| ty.with_scalar(self.context.int(64));
        match (value.ty().scalar().is_pointer(), to.scalar().is_pointer()) {
            (true, true) => self.cast(Opcode::LLVMAddrSpaceCast, value, to),
            (true, false) => self.bitcast(self.cast(Opcode::LLVMPtrToInt, value, address(value.ty())), to),
            (false, true) => self.cast(Opcode::LLVMIntToPtr, self.bitcast(value, address(to)), to),
            (false, false) => self.bitcast(value, to),
        }
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED)))
    }

    pub fn load(&self, ty: Type, address: Value, alignment: u32) -> Value {
        let load = Value(llvm!(LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED)));
        load.set_alignment(alignment);
        load
    }

    pub fn store(&self, value: Value, address: Value, alignment: u32) -> Value {
        let store = Value(llvm!(LLVMBuildStore(self.raw, value.0, address.0)));
        store.set_alignment(alignment);
        store
    }

    pub fn gep(&self, source: Type, base: Value, indices: &[Value]) -> Value {
        Value(llvm!(LLVMBuildGEP2(self.raw, source.0, base.0, array(indices), indices.len() as u32, UNNAMED)))
    }

    /// `base` plus a signed number of bytes.
    pub fn offset(&self, base: Value, bytes: Value) -> Value {
        self.gep(self.context.int(8), base, &[bytes])
    }

    /// `base` plus a constant number of bytes.
    pub fn offset_by(&self, base: Value, bytes: i64) -> Value {
        if bytes == 0 { base } else { self.offset(base, self.context.i64(bytes)) }
    }

    pub fn atomic(&self, operation: AtomicOp, address: Value, value: Value, ordering: Ordering) -> Value {
        Value(llvm!(LLVMBuildAtomicRMW(self.raw, operation, address.0, value.0, ordering, 0)))
    }

    /// Returns `{ old value, whether it was swapped }`. `orderings` are for success and for failure.
    pub fn compare_exchange(&self, address: Value, expected: Value, new: Value, orderings: [Ordering; 2]) -> Value {
        Value(llvm!(LLVMBuildAtomicCmpXchg(self.raw, address.0, expected.0, new.0, orderings[0], orderings[1], 0)))
    }

    pub fn fence(&self, ordering: Ordering) {
        llvm!(LLVMBuildFence(self.raw, ordering, 0, UNNAMED));
    }

    /// Inline assembly that has an effect and no result.
    pub fn assembly(&self, text: &str, constraints: &str, arguments: &[Value]) -> Value {
        self.assembly_giving(self.context.void(), text, constraints, arguments)
    }

    pub fn assembly_giving(&self, result: Type, text: &str, constraints: &str, arguments: &[Value]) -> Value {
        let ty = result.function(&Vec::from_iter(arguments.iter().map(|argument| argument.ty())));
        self.call_pointer(ty, ty.assembly(text, constraints, true), arguments)
    }

    pub fn extract_lane(&self, vector: Value, lane: Value) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.raw, vector.0, lane.0, UNNAMED)))
    }

    pub fn insert_lane(&self, vector: Value, lane: Value, value: Value) -> Value {
        Value(llvm!(LLVMBuildInsertElement(self.raw, vector.0, value.0, lane.0, UNNAMED)))
    }

    /// One member of a vector, an array or a structure.
    pub fn extract(&self, aggregate: Value, member: u32) -> Value {
        if aggregate.ty().is_vector() {
            return self.extract_lane(aggregate, self.context.i32(member.into()));
        }
        Value(llvm!(LLVMBuildExtractValue(self.raw, aggregate.0, member, UNNAMED)))
    }

    /// A vector, an array or a structure with one member changed.
    pub fn with_member(&self, aggregate: Value, member: u32, value: Value) -> Value {
        if aggregate.ty().is_vector() {
            return self.insert_lane(aggregate, self.context.i32(member.into()), value);
        }
        Value(llvm!(LLVMBuildInsertValue(self.raw, aggregate.0, value.0, member, UNNAMED)))
    }

    /// A vector, an array or a structure of these members.
    pub fn aggregate(&self, ty: Type, members: impl IntoIterator<Item = Value>) -> Value {
        (0..).zip(members).fold(ty.poison(), |partial, (index, member)| self.with_member(partial, index, member))
    }

    /// Picks lanes from `first` followed by `second`. A negative index gives poison.
    pub fn shuffle(&self, first: Value, second: Value, lanes: impl IntoIterator<Item = i32>) -> Value {
        let int = self.context.int(32);
        let lane = |index: i32| if index < 0 { int.poison() } else { int.const_int(index.into()) };
        let lanes: Vec<Value> = lanes.into_iter().map(lane).collect();
        let mask = int.vector(lanes.len() as u32).const_aggregate(&lanes);
        Value(llvm!(LLVMBuildShuffleVector(self.raw, first.0, second.0, mask.0, UNNAMED)))
    }

    /// Picks lanes from one vector.
    pub fn permute(&self, vector: Value, lanes: impl IntoIterator<Item = i32>) -> Value {
        self.shuffle(vector, vector.ty().poison(), lanes)
    }

    pub fn splat(&self, scalar: Value, lanes: u32) -> Value {
        self.permute(self.with_member(scalar.ty().vector(1).poison(), 0, scalar), (0..lanes).map(|_| 0))
    }

    pub fn call(&self, function: Function, arguments: &[Value]) -> Value {
        let call = self.call_pointer(function.ty(), function.as_value(), arguments);
        call.set_call_convention(function.convention());
        call
    }

    pub fn call_pointer(&self, function_type: Type, callee: Value, arguments: &[Value]) -> Value {
        let count = arguments.len() as u32;
        Value(llvm!(LLVMBuildCall2(self.raw, function_type.0, callee.0, array(arguments), count, UNNAMED)))
    }

    /// Calls an intrinsic that is overloaded on `overloads`.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        self.call(self.module.intrinsic(name, overloads), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument, as most arithmetic ones are.
    pub fn math(&self, name: &str, arguments: &[Value]) -> Value {
        self.intrinsic(name, &[arguments[0].ty()], arguments)
    }

    pub fn phi(&self, ty: Type, inputs: &[(Value, Block)]) -> Value {
        let phi = Value(llvm!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)));
        for &(value, predecessor) in inputs {
            phi.add_incoming(value, predecessor);
        }
        phi
    }

    pub fn jump(&self, target: Block) -> Value {
        Value(llvm!(LLVMBuildBr(self.raw, target.0)))
    }

    pub fn branch(&self, condition: Value, if_true: Block, if_false: Block) -> Value {
        Value(llvm!(LLVMBuildCondBr(self.raw, condition.0, if_true.0, if_false.0)))
    }

    /// A switch with no cases yet.
    pub fn switch(&self, selector: Value, default: Block) -> Value {
        Value(llvm!(LLVMBuildSwitch(self.raw, selector.0, default.0, 2)))
    }

    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => llvm!(LLVMBuildRet(self.raw, value.0)),
            None => llvm!(LLVMBuildRetVoid(self.raw)),
        })
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.raw));
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
