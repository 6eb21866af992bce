//! What all values have, and what constants and globals have.

use super::{Function, Linkage, Opcode, Type, borrowed_text, list, owned_text};
use std::fmt;

handle! {
    /// An instruction, a parameter, a constant or a global.
    Value(LLVMValueRef), nullable
}

impl Value {
    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn is_instruction(self) -> bool {
        !llvm!(LLVMIsAInstruction(self.0)).is_null()
    }

    /// True of globals and functions too.
    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    pub fn is_variable(self) -> bool {
        !llvm!(LLVMIsAGlobalVariable(self.0)).is_null()
    }

    /// True of `undef` and of `poison`.
    pub fn is_undef(self) -> bool {
        llvm!(LLVMIsUndef(self.0)) != 0
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.0)) != 0
    }

    pub fn as_function(self) -> Option<Function> {
        Function::nullable(llvm!(LLVMIsAFunction(self.0)))
    }

    fn is_small_int(self) -> bool {
        !llvm!(LLVMIsAConstantInt(self.0)).is_null() && self.ty().int_bits().is_some_and(|bits| bits <= 64)
    }

    /// A scalar integer constant, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        self.is_small_int().then(|| llvm!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// A scalar integer constant, zero-extended.
    pub fn as_uint(self) -> Option<u64> {
        self.is_small_int().then(|| llvm!(LLVMConstIntGetZExtValue(self.0)))
    }

    /// The operation of a constant expression.
    pub fn constant_opcode(self) -> Option<Opcode> {
        (!llvm!(LLVMIsAConstantExpr(self.0)).is_null()).then(|| llvm!(LLVMGetConstOpcode(self.0)))
    }

    /// The operation of an instruction or of a constant expression.
    pub fn operation(self) -> Option<Opcode> {
        self.opcode().or_else(|| self.constant_opcode())
    }

    /// One member of a constant vector, array or structure.
    pub fn constant_member(self, index: u32) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetAggregateElement(self.0, index)))
    }

    /// The operands of an instruction or a constant. A call's last operand is its callee.
    pub fn operand_count(self) -> u32 {
        llvm!(LLVMGetNumOperands(self.0)) as u32
    }

    pub fn operand(self, index: u32) -> Value {
        Value(llvm!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: u32, value: Value) {
        llvm!(LLVMSetOperand(self.0, index, value.0));
    }

    /// The user of each use. LLVM keeps no uses of plain numbers.
    pub fn users(self) -> impl Iterator<Item = Value> {
        let nullable = |raw: inkwell::llvm_sys::prelude::LLVMUseRef| (!raw.is_null()).then_some(raw);
        list(nullable(llvm!(LLVMGetFirstUse(self.0))), move |current| nullable(llvm!(LLVMGetNextUse(current))))
            .map(|current| Value(llvm!(LLVMGetUser(current))))
    }

    /// The function whose parameter this is, if it is one.
    pub fn parameter_of(self) -> Option<Function> {
        (!llvm!(LLVMIsAArgument(self.0)).is_null()).then(|| Function(llvm!(LLVMGetParamParent(self.0))))
    }

    pub fn is_used(self) -> bool {
        self.users().next().is_some()
    }

    pub fn replace_uses_with(self, replacement: Value) {
        llvm!(LLVMReplaceAllUsesWith(self.0, replacement.0));
    }

    /// The alignment of a global, an alloca or a memory access; 0 where a global states none.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.0))
    }

    pub fn set_alignment(self, bytes: u32) {
        llvm!(LLVMSetAlignment(self.0, bytes));
    }

    /// The type of what a global holds.
    pub fn variable_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn initializer(self) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetInitializer(self.0)))
    }

    pub fn set_initializer(self, constant: Value) {
        llvm!(LLVMSetInitializer(self.0, constant.0));
    }

    /// Whether a global variable is marked as never written.
    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn set_read_only(self, read_only: bool) {
        llvm!(LLVMSetGlobalConstant(self.0, read_only.into()));
    }

    /// Stops LLVM from drawing conclusions from a global variable's initializer.
    pub fn set_externally_initialized(self) {
        llvm!(LLVMSetExternallyInitialized(self.0, 1));
    }

    /// Whether a global or a function has no definition.
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> Linkage {
        llvm!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetLinkage(self.0, linkage));
    }

    /// Lets code reach this global directly, with no table of addresses between.
    pub fn set_hidden(self) {
        llvm!(LLVMSetVisibility(self.0, inkwell::llvm_sys::LLVMVisibility::LLVMHiddenVisibility));
    }

    /// Removes a global variable that has no uses.
    pub fn erase_variable(self) {
        llvm!(LLVMDeleteGlobal(self.0));
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(owned_text(llvm!(LLVMPrintValueToString(self.0))).trim())
    }
}
