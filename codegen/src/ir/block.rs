//! Basic blocks.

use super::{Builder, Function, Value, list};

handle! {
    /// A basic block.
    Block(LLVMBasicBlockRef), nullable
}

impl Block {
    pub fn function(self) -> Function {
        Function(llvm!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn as_value(self) -> Value {
        Value(llvm!(LLVMBasicBlockAsValue(self.0)))
    }

    /// The instructions in order. The one last returned may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        list(Value::nullable(llvm!(LLVMGetFirstInstruction(self.0))), Value::next)
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|instruction| instruction.is_phi())
    }

    /// The last instruction of a finished block.
    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetLastInstruction(self.0)))
    }

    /// The target of each edge that leaves this block.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let terminator = self.terminator();
        (0..llvm!(LLVMGetNumSuccessors(terminator.0)))
            .map(move |index| Block(llvm!(LLVMGetSuccessor(terminator.0, index))))
    }

    /// The source of each edge that enters this block.
    pub fn predecessors(self) -> impl Iterator<Item = Block> {
        self.as_value().users().filter(|user| user.is_terminator()).map(Value::block)
    }

    /// Whether the source marked the branch to `target` as taken less than once in a hundred times.
    pub fn seldom_leads_to(self, target: Block) -> bool {
        let Some(weights) = self.terminator().metadata("prof") else { return false };
        let weights: Vec<u64> = weights.operands().filter_map(Value::as_uint).collect();
        let own = self.successors().zip(&weights).find(|&(successor, _)| successor == target);
        own.is_some_and(|(_, own)| own * 100 < weights.iter().sum())
    }

    pub fn move_after(self, other: Block) {
        llvm!(LLVMMoveBasicBlockAfter(self.0, other.0));
    }

    /// Stops LLVM from merging this block into the one before, by taking its address.
    pub fn keep_apart(self) {
        llvm!(LLVMBlockAddress(self.function().0, self.0));
    }

    /// Moves all that comes before `instruction`, which is no phi, to a new block that takes over the incoming edges
    /// and jumps to this one. The outgoing edges keep their source, so no phi changes. Returns the new block.
    pub fn split_off_head(self, instruction: Value) -> Block {
        let head = self.function().append_block();
        llvm!(LLVMMoveBasicBlockBefore(head.0, self.0));
        for predecessor in self.predecessors().collect::<Vec<_>>() {
            predecessor.redirect(self, head);
        }
        let builder = Builder::at_end(head);
        for moved in self.instructions().take_while(|&moved| moved != instruction) {
            builder.insert(moved.detach());
        }
        builder.jump(self);
        head
    }

    /// Puts a new, empty block on the way from this one to `target`, and returns it.
    pub fn split_edge_to(self, target: Block) -> Block {
        let middle = Builder::at_end(self).new_block();
        Builder::at_end(middle).jump(target);
        self.redirect(target, middle);
        for phi in target.phis() {
            let inputs = phi.incoming().map(|(value, from)| (value, if from == self { middle } else { from }));
            phi.replace(Builder::before(phi).phi(phi.ty(), &inputs.collect::<Vec<_>>()));
        }
        middle
    }

    /// Points this block's edges to `old` at `new`. Phis are not updated.
    pub fn redirect(self, old: Block, new: Block) {
        for (index, _) in self.successors().enumerate().filter(|&(_, target)| target == old) {
            self.terminator().set_successor(index as u32, new);
        }
    }
}

impl std::fmt::Debug for Block {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.as_value().fmt(formatter)
    }
}
