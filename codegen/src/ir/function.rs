//! Functions and their attributes.

use super::instruction::attribute_kind;
use super::{Block, Module, Type, UNNAMED, Value, list};
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMCallConv, debuginfo};

pub(super) const WHOLE_FUNCTION: u32 = LLVMAttributeFunctionIndex;

handle! {
    /// A function, defined or declared.
    Function(LLVMValueRef), nullable
}

impl Function {
    pub fn as_value(self) -> Value {
        Value(self.0)
    }

    pub fn name(self) -> String {
        self.as_value().name()
    }

    pub fn module(self) -> Module {
        Module(llvm!(LLVMGetGlobalParent(self.0)))
    }

    pub fn ty(self) -> Type {
        self.as_value().variable_type()
    }

    pub fn is_declaration(self) -> bool {
        self.as_value().is_declaration()
    }

    pub fn is_intrinsic(self) -> bool {
        llvm!(LLVMGetIntrinsicID(self.0)) != 0
    }

    /// An intrinsic's name without its type suffixes, such as `llvm.fma`.
    pub fn intrinsic_name(self) -> Option<String> {
        let id = llvm!(LLVMGetIntrinsicID(self.0));
        (id != 0).then(|| {
            let mut length = 0;
            let start = llvm!(LLVMIntrinsicGetName(id, &mut length));
            super::borrowed_text(start, length)
        })
    }

    pub fn is_kernel(self) -> bool {
        self.convention() == LLVMCallConv::LLVMSPIRKERNELCallConv as u32
    }

    pub fn convention(self) -> u32 {
        llvm!(LLVMGetFunctionCallConv(self.0))
    }

    pub fn set_convention(self, convention: u32) {
        llvm!(LLVMSetFunctionCallConv(self.0, convention));
    }

    pub fn parameter(self, index: u32) -> Value {
        Value(llvm!(LLVMGetParam(self.0, index)))
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        (0..llvm!(LLVMCountParams(self.0))).map(move |index| self.parameter(index))
    }

    pub fn entry(self) -> Block {
        Block(llvm!(LLVMGetEntryBasicBlock(self.0)))
    }

    /// The blocks in order. The one last returned may be erased.
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        let first = Block::nullable(llvm!(LLVMGetFirstBasicBlock(self.0)));
        list(first, |block| Block::nullable(llvm!(LLVMGetNextBasicBlock(block.0))))
    }

    /// All instructions, block by block. The one last returned may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The calls of this function.
    pub fn calls(self) -> Vec<Value> {
        self.as_value().users().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn append_block(self) -> Block {
        Block(llvm!(LLVMAppendBasicBlockInContext(self.ty().context().0, self.0, UNNAMED)))
    }

    /// Moves every block of `other`, and its debug information, to the end of this function.
    pub fn take_body_of(self, other: Function) {
        for block in other.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.0));
            llvm!(LLVMAppendExistingBasicBlock(self.0, block.0));
        }
        self.take_debug_info_of(other);
    }

    /// Makes this the function that `other`'s source locations belong to.
    pub fn take_debug_info_of(self, other: Function) {
        // SAFETY: both functions are live, and a null subprogram means that there is none.
        unsafe {
            debuginfo::LLVMSetSubprogram(self.0, debuginfo::LLVMGetSubprogram(other.0));
            debuginfo::LLVMSetSubprogram(other.0, std::ptr::null_mut());
        }
    }

    /// Removes a function that has no uses.
    pub fn erase(self) {
        llvm!(LLVMDeleteFunction(self.0));
    }

    /// Adds one of LLVM's own attributes, such as `nounwind`. `value` is 0 for those that take none.
    pub fn add_attribute(self, name: &str, value: u64) {
        self.add_attribute_at(WHOLE_FUNCTION, name, value);
    }

    pub fn add_parameter_attribute(self, parameter: u32, name: &str, value: u64) {
        self.add_attribute_at(parameter + 1, name, value);
    }

    fn add_attribute_at(self, place: u32, name: &str, value: u64) {
        let attribute = llvm!(LLVMCreateEnumAttribute(self.ty().context().0, attribute_kind(name), value));
        llvm!(LLVMAddAttributeAtIndex(self.0, place, attribute));
    }

    /// States that the integer result is at least `start` and below `end`.
    pub fn set_result_range(self, start: i64, end: i64) {
        let (context, bits) = (self.ty().context(), self.ty().return_type().scalar_bits());
        let bounds = [start as u64, end as u64];
        let range =
            llvm!(LLVMCreateConstantRangeAttribute(context.0, attribute_kind("range"), bits, &bounds[0], &bounds[1]));
        llvm!(LLVMAddAttributeAtIndex(self.0, inkwell::llvm_sys::LLVMAttributeReturnIndex, range));
    }

    pub fn remove_attribute(self, name: &str) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, WHOLE_FUNCTION, attribute_kind(name)));
    }

    pub fn remove_parameter_attribute(self, parameter: u32, name: &str) {
        llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, parameter + 1, attribute_kind(name)));
    }

    pub fn has_attribute(self, name: &str) -> bool {
        !llvm!(LLVMGetEnumAttributeAtIndex(self.0, WHOLE_FUNCTION, attribute_kind(name))).is_null()
    }

    pub fn has_parameter_attribute(self, parameter: u32, name: &str) -> bool {
        !llvm!(LLVMGetEnumAttributeAtIndex(self.0, parameter + 1, attribute_kind(name))).is_null()
    }

    /// The type of the structure that a `byval` parameter points to.
    pub fn by_value_type(self, parameter: u32) -> Option<Type> {
        let attribute = llvm!(LLVMGetEnumAttributeAtIndex(self.0, parameter + 1, attribute_kind("byval")));
        (!attribute.is_null()).then(|| Type(llvm!(LLVMGetTypeAttributeValue(attribute))))
    }

    /// Sets an attribute of the `"key"="value"` kind.
    pub fn set_text_attribute(self, key: &str, value: &str) {
        let attribute = llvm!(LLVMCreateStringAttribute(
            self.ty().context().0,
            key.as_ptr().cast(),
            key.len() as u32,
            value.as_ptr().cast(),
            value.len() as u32
        ));
        llvm!(LLVMAddAttributeAtIndex(self.0, WHOLE_FUNCTION, attribute));
    }

    pub fn remove_text_attribute(self, key: &str) {
        llvm!(LLVMRemoveStringAttributeAtIndex(self.0, WHOLE_FUNCTION, key.as_ptr().cast(), key.len() as u32));
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.as_value().fmt(formatter)
    }
}
