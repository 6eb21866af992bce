//! Short sequences and control-flow shapes that passes build again and again.

use super::{Block, Builder, IntPredicate, Opcode, Type, Value};
use rustc_hash::FxHashSet;

impl Type {
    /// The numbers and pointers that a value of this type consists of, in order.
    pub fn leaves(self) -> Vec<Type> {
        if !self.has_members() {
            return vec![self];
        }
        (0..self.member_count()).flat_map(|member| self.member(member).leaves()).collect()
    }

    pub fn has_members(self) -> bool {
        self.is_vector() || self.is_array() || self.is_struct()
    }
}

impl Block {
    pub fn first_after_phis(self) -> Value {
        self.instructions().find(|instruction| !instruction.is_phi()).unwrap_or(self.terminator())
    }
}

impl Value {
    /// The block in which an operand is read: for a phi, the predecessor that it comes from.
    pub fn block_of_use(self, operand: u32) -> Block {
        if self.is_phi() { Block(llvm!(LLVMGetIncomingBlock(self.0, operand))) } else { self.block() }
    }

    /// `roots`, and all that is computed from them.
    pub fn dependents(roots: impl Iterator<Item = Value>) -> FxHashSet<Value> {
        let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(value.users());
            }
        }
        found
    }

    /// The type of what a store writes, or of any other value.
    pub fn data_type(self) -> Type {
        if self.is(Opcode::LLVMStore) { self.operand(0).ty() } else { self.ty() }
    }

    pub fn is_division(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMUDiv | Opcode::LLVMSDiv | Opcode::LLVMURem | Opcode::LLVMSRem))
    }
}

impl Builder {
    pub fn after_phis(block: Block) -> Builder {
        Builder::before(block.first_after_phis())
    }

    /// A builder at the end of all that precedes `instruction` in its block. What it builds must end in a jump to that
    /// block, which now starts with the instruction.
    pub fn splitting_at(instruction: Value) -> Builder {
        let head = instruction.block().split_off_head(instruction);
        head.terminator().erase();
        Builder::at_end(head)
    }

    /// Takes a value apart, in the order of [`Type::leaves`].
    pub fn leaves(&self, value: Value) -> Vec<Value> {
        if !value.ty().has_members() {
            return vec![value];
        }
        (0..value.ty().member_count() as u32).flat_map(|member| self.leaves(self.extract(value, member))).collect()
    }

    /// Puts together what [`leaves`](Self::leaves) took apart.
    #[allow(clippy::wrong_self_convention, reason = "it builds a value, not a builder")]
    pub fn from_leaves(&self, ty: Type, mut leaves: &[Value]) -> Value {
        if !ty.has_members() {
            return leaves[0];
        }
        let members = (0..ty.member_count()).map(|member| {
            let own;
            (own, leaves) = leaves.split_at(ty.member(member).leaves().len());
            self.from_leaves(ty.member(member), own)
        });
        self.aggregate(ty, members)
    }

    /// Joins vectors of one type, end to end.
    pub fn concatenate(&self, vectors: &[Value]) -> Value {
        if let [only] = vectors {
            return *only;
        }
        let (front, back) = vectors.split_at(vectors.len().next_power_of_two() / 2);
        let (front, back) = (self.concatenate(front), self.concatenate(back));
        let [front_lanes, back_lanes] = [front, back].map(|vector| vector.ty().member_count() as i32);
        let padded = if back_lanes == front_lanes {
            back
        } else {
            self.permute(back, (0..front_lanes).map(|lane| if lane < back_lanes { lane } else { -1 }))
        };
        self.shuffle(front, padded, 0..front_lanes + back_lanes)
    }

    pub fn is_negative(&self, value: Value) -> Value {
        self.icmp(IntPredicate::LLVMIntSLT, value, value.ty().zero())
    }

    /// An integer plus `distance`, or a pointer plus that many bytes.
    pub fn advance(&self, value: Value, distance: Value) -> Value {
        if value.ty().scalar().is_pointer() {
            self.offset(value, distance)
        } else {
            self.add(value, self.resize(distance, value.ty(), true))
        }
    }

    /// The bytes that a scalar `getelementptr` adds to its base.
    pub fn gep_offset(&self, gep: Value) -> Value {
        let (constant, terms) = self.module.gep_terms(gep);
        terms.into_iter().fold(self.context.i64(constant), |sum, (index, scale)| {
            self.add(self.mul(self.resize(index, sum.ty(), true), self.context.i64(scale)), sum)
        })
    }

    /// A variable in the entry block of the current function.
    pub fn variable(&self, ty: Type) -> Value {
        let entry = self.block().function().entry();
        let builder = Builder::at_end(entry);
        entry.instructions().take(1).for_each(|first| builder.move_before(first));
        builder.alloca(ty)
    }

    /// Reads a [`variable`](Self::variable).
    pub fn get(&self, variable: Value) -> Value {
        self.load(variable.allocated_type(), variable, variable.alignment())
    }

    /// Writes a [`variable`](Self::variable).
    pub fn set(&self, variable: Value, value: Value) {
        self.store(value, variable, variable.alignment());
    }

    /// Marks a condition as nearly always true. The pass `lower-expect` must follow.
    pub fn likely(&self, condition: Value) -> Value {
        self.math("llvm.expect", &[condition, self.context.bool(true)])
    }

    /// Builds `if condition { then } else { otherwise }` at the end of a block, and merges the values that they give.
    pub fn if_else(
        &self,
        condition: Value,
        then: impl FnOnce() -> Vec<Value>,
        otherwise: impl FnOnce() -> Vec<Value>,
    ) -> Vec<Value> {
        let (join, else_block, then_block) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(condition, then_block, else_block);
        self.move_to_end(then_block);
        let (then_values, then_end) = (then(), self.jump(join).block());
        self.move_to_end(else_block);
        let (else_values, else_end) = (otherwise(), self.jump(join).block());
        self.move_to_end(join);
        let merge = |(a, b): (Value, Value)| self.phi(a.ty(), &[(a, then_end), (b, else_end)]);
        then_values.into_iter().zip(else_values).map(merge).collect()
    }

    /// [`if_else`](Self::if_else) for branches that give no values.
    pub fn either(&self, condition: Value, then: impl FnOnce(), otherwise: impl FnOnce()) {
        fn without_values(build: impl FnOnce()) -> Vec<Value> {
            build();
            Vec::new()
        }
        self.if_else(condition, || without_values(then), || without_values(otherwise));
    }

    /// Builds `if condition { then }` at the end of a block.
    pub fn when(&self, condition: Value, then: impl FnOnce()) {
        let (join, then_block) = (self.new_block(), self.new_block());
        self.branch(condition, then_block, join);
        self.move_to_end(then_block);
        then();
        self.jump(join);
        self.move_to_end(join);
    }

    /// Builds a loop that runs at least once. `body` takes its state and returns the next, and whether to go on.
    pub fn repeat(&self, initial: Value, body: impl FnOnce(Value) -> (Value, Value)) {
        let (before, after, header) = (self.block(), self.new_block(), self.new_block());
        self.jump(header);
        self.move_to_end(header);
        let state = self.phi(initial.ty(), &[(initial, before)]);
        let (next, goes_on) = body(state);
        state.add_incoming(next, self.block());
        self.branch(goes_on, header, after);
        self.move_to_end(after);
    }

    /// Builds a loop from 0 while below `end`, which is not 0. `body` returns how far to step.
    pub fn count_up(&self, end: Value, body: impl FnOnce(Value) -> Value) {
        self.repeat(end.ty().zero(), |position| {
            let next = self.add(position, body(position)).with_no_wrap(true, true);
            (next, self.below(next, end))
        });
    }
}
